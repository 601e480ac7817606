import json
import re

import numpy as np
import polars as pl
import pytest

from spinney.explain import readable
from spinney.explain.wording import cell
from spinney.model.file import from_bytes, to_bytes
from spinney.tables.conforming import conform
from tests.explain.mixed import HOSTILE, SIZES, mixed_table, model_of, three_classes
from tests.explain.printed import outcome_by_rules, rules_of, value_by_dict

LEARNERS = {
    "cart": {},
    "pruned cart": {"learner": "cart", "ccp_alpha": 0.004},
    "random cuts": {"learner": "cart", "splitter": "random"},
    "id3": {"learner": "id3"},
    "c45": {"learner": "c45"},
    "forest": {"learner": "forest", "n_estimators": 1, "max_features": 3},
    "shrunk": {"learner": "forest", "n_estimators": 1, "shrinkage": 20.0},
    "extra-trees": {"learner": "extra-trees", "n_estimators": 1},
}
FORMATS = [readable.to_text, readable.to_rules, readable.to_svg, readable.to_dot, readable.to_dict]


def predicted(model, X):
    return model.predict(conform(X, model.schema))


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("name", LEARNERS)
def test_printed_rules_give_the_models_predictions(name, gaps):
    X, y = mixed_table(200, gaps=gaps)
    model = from_bytes(to_bytes(model_of(X, three_classes(y), **LEARNERS[name])))
    # C4.5 shares a row with a gap among its rules. The others say where it goes.
    rows = X.drop_nulls() if name == "c45" else X
    rules = rules_of(readable.to_rules(model))
    assert len(rules) > 5
    by_rules = [outcome_by_rules(rules, row, {"size": SIZES}) for row in rows.to_dicts()]
    assert by_rules == model.labels(predicted(model, rows))[0].tolist()


def test_printed_rules_give_a_regressions_predictions():
    X, y = mixed_table(200)
    model = model_of(X, y, min_samples_leaf=3)
    rules = rules_of(readable.to_rules(model))
    by_rules = [float(outcome_by_rules(rules, row, {"size": SIZES})) for row in X.to_dicts()]
    assert by_rules == pytest.approx(predicted(model, X)[:, 0], rel=1e-3)
    means = [float(outcome) for _, _, outcome in rules]
    assert means == sorted(means, reverse=True)


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("name", LEARNERS)
def test_the_dict_routes_new_rows_as_the_model_does(name, gaps):
    X, y = mixed_table(80, gaps=gaps)
    model = model_of(X, three_classes(y), **LEARNERS[name])
    tree = json.loads(json.dumps(readable.to_dict(model), allow_nan=False))
    new = mixed_table(seed=1, gaps=0.15)[0]
    table = conform(new, model.schema)
    rows = new.with_columns(
        pl.Series(name, table.column(new.columns.index(name)), nan_to_null=True)
        for name in ("day", "moment", "wait")
    )
    by_dict = np.array([value_by_dict(tree, row) for row in rows.to_dicts()])
    np.testing.assert_allclose(by_dict, model.predict(table), atol=1e-12)
    assert tree["classes"] == ["high", "low", "mid"]


def test_text_and_rules_of_a_small_tree():
    X = pl.DataFrame({"x": [1.2, 2.7, 3.9, 5.1, 6.6, 6.9, 7.8, 9.0, 9.5]})
    model = model_of(X, pl.Series("sick", ["no"] * 2 + ["yes"] * 4 + ["no"] * 3))
    assert readable.to_text(model).splitlines() == [
        "CART tree for sick: 3 leaves, depth 2",
        "",
        "all rows: no 55.6% (9 rows)",
        "|   x <= 7.35: yes 66.7% (6 rows)",
        "|   |   x <= 3.3 -> no 100% (2 rows)",
        "|   |   x > 3.3 -> yes 100% (4 rows)",
        "|   x > 7.35 -> no 100% (3 rows)",
    ]
    assert rules_of(readable.to_rules(model)) == [
        ("Rule 1: 4 rows, 100% yes, lift 2.25", ["3.3 < x <= 7.35"], "yes"),
        ("Rule 2: 3 rows, 0% yes, lift 0.00", ["x > 7.35"], "no"),
        ("Rule 3: 2 rows, 0% yes, lift 0.00", ["x <= 3.3"], "no"),
    ]


def test_a_split_on_gaps_alone_says_so():
    model = model_of(pl.DataFrame({"x": [1.0, 2.0, None, None]}), list("aabb"))
    assert "x is not missing -> a" in readable.to_text(model)
    assert "x is missing -> b" in readable.to_text(model)
    assert ">not missing<" in readable.to_svg(model)


def test_category_lists_are_narrowed_by_the_ancestors():
    X = pl.DataFrame({"c": list("aabbccdd")})
    nodes = readable.to_dict(model_of(X, np.repeat([0.0, 1, 10, 11], 2)))["nodes"]
    lists = sorted(sorted(node["categories"]) for node in nodes if "categories" in node)
    assert lists == [[["a"], ["b"]], [["a", "b"], ["c", "d"]], [["c"], ["d"]]]


def test_an_empty_leaf_is_marked():
    X = pl.DataFrame({"a": list("ppppqqqq"), "b": list("uuvvuvww")})
    text = readable.to_text(model_of(X, list("xxyyzzzz"), "id3"))
    assert "b = w -> x (no rows)" in text
    assert "outcome of its parent" in text


@pytest.mark.parametrize("render", FORMATS)
def test_a_forests_tree_is_headed_as_such(render):
    X, y = mixed_table(40)
    model = model_of(X, y, "forest", n_estimators=3)
    assert "tree 2 of 3, not the whole model" in str(render(model, 2))
    with pytest.raises(ValueError, match="tree is 3, but the model has 3 trees"):
        render(model, 3)
    with pytest.raises(ValueError, match="max_depth is -1"):
        render(model, 0, -1)


def test_max_depth_cuts_every_format():
    X, y = mixed_table(100)
    model = model_of(X, y)
    hidden = map(int, re.findall(r"(\d+) leaves below", readable.to_text(model, max_depth=1)))
    assert sum(hidden) == 100
    assert len(rules_of(readable.to_rules(model, max_depth=2))) == 4
    assert readable.to_svg(model, max_depth=2).count('class="node"') == 7
    assert readable.to_dot(model, max_depth=2).count(" -> ") == 6
    assert readable.to_dict(model, max_depth=0)["nodes"] == [
        {"weight": 100, "value": [pytest.approx(y.mean())], "prediction": pytest.approx(y.mean())}
    ]


@pytest.mark.parametrize("classify", [False, True])
def test_several_outputs_are_named(classify):
    Y = pl.DataFrame({"p": [1.0, 1, 3, 3], "q": [5.0, 5, 2, 2]})
    model = model_of([[0], [1], [2], [3]], Y.cast(pl.Int64) if classify else Y)
    assert re.search(r"x0 > 1.* -> p = 3( 100%)?, q = 2", readable.to_text(model))
    assert "then p = 1, q = 5" in readable.to_rules(model)
    assert "q = 5" in readable.to_svg(model)
    assert readable.to_dict(model)["nodes"][2]["prediction"] == [3, 2]


def test_means_far_from_zero_keep_the_digits_that_differ():
    text = readable.to_text(model_of([[0], [1]], np.array([1e9 + 0.25, 1e9 + 0.5])))
    assert "-> 1,000,000,000.25 " in text


def test_weights_are_shown_beside_rows():
    model = model_of([[0], [1], [2]], list("aab"), weights=np.array([1, 1.5, 5]))
    assert "-> a 100% (2 rows, weight 2.5)" in readable.to_text(model)


def test_a_tree_thousands_deep():
    model = model_of(np.arange(2500.0)[:, None], np.arange(2500) % 2)
    assert model.nodes().depth.max() > 2000
    text = readable.to_text(model)
    assert text.count(" -> ") == 2500
    assert len(text) < 1_000_000
    assert all(len(tests) == 1 for _, tests, _ in rules_of(readable.to_rules(model)))
    assert len(json.loads(json.dumps(readable.to_dict(model)))["nodes"]) == 4999
    assert readable.to_dot(model).count(" -> ") == 4998
    assert "Shown to depth 100 of 2499" in readable.to_svg(model)


@pytest.mark.parametrize("render", [readable.to_text, readable.to_rules, readable.to_dot])
@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(render, name):
    model = model_of(pl.DataFrame({name: [name, "b"]}), pl.Series(name, [name, "z"]))
    lines = render(model).split("\n")
    assert all(line.isprintable() for line in lines)
    if render is readable.to_dot:
        bare = [re.sub(r'"(?:[^"\\]|\\.)*"', "", line) for line in lines[1:-2]]
        assert all(re.fullmatch(r"  (\w+|\d -> \d) \[[\w=, ]+\];", line) for line in bare)


@pytest.mark.parametrize(
    ("seconds", "kind", "text"),
    [
        (0, "date", "1970-01-01"),
        (-60, "date", "1969-12-31 23:59"),
        (1_600_000_000.25, "date", "2020-09-13 12:26:40.25"),
        (-0.5, "date", "1969-12-31 23:59:59.5"),
        (0, "duration", "0s"),
        (-1 + 0.9, "duration", "-0.1s"),
        (1 + 0.14, "duration", "1.14s"),
        (-90_061.5, "duration", "-1d 1h 1min 1.5s"),
        (-0.0, "number", "0"),
    ],
)
def test_dates_and_durations(seconds, kind, text):
    assert cell(seconds, kind) == text
