import datetime as dt
import io
import itertools
import re

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import spinney
from spinney.explain.shap import shap_values
from spinney.model import model as model_module
from tests.cli.running import refusal, run
from tests.explain.mixed import mixed_table, three_classes
from tests.prose import reviews

pytestmark = pytest.mark.filterwarnings("ignore:.*over half missing")
X, Y = mixed_table(150, gaps=0.1)
X = X.rename({"a <= b": "ab"})
CUBE = pl.DataFrame(list(itertools.product([0, 1], repeat=3)), ["a", "b", "c"], orient="row")


def parsed(reason):
    name, effect = re.fullmatch(r"(\w+) = .* \(([-+][\d.,e-]+)%?\)", reason).groups()
    return name, float(effect.replace(",", "")) / (100 if reason.endswith("%)") else 1)


def test_an_additive_target_gives_its_own_terms_and_none_of_no_effect():
    tree = spinney.DecisionTreeRegressor().fit(CUBE, 10.0 * CUBE["a"] + 50_000 * CUBE["b"])
    found = tree.reasons({"a": 1, "b": 0, "c": 1}, n=4)
    assert found.schema == {f"reason_{at}": pl.String for at in (1, 2, 3, 4)}
    assert found.rows() == [("b = 0 (-25,000)", "a = 1 (+5)", None, None)]
    assert tree.reasons(CUBE[:0]).shape == (0, 3)


def test_a_flagged_row_starts_with_what_is_in_its_favour():
    # The rate is 10%, and 20 points more with a, and 60 more with b.
    rows = CUBE[np.repeat(np.arange(8), 10)]
    y = np.tile(np.arange(10), 8) < 1 + 2 * rows["a"].to_numpy() + 6 * rows["b"].to_numpy()
    row = {"a": 1, "b": 0, "c": 0}
    plain, keen = (spinney.DecisionTreeClassifier(threshold=at).fit(rows, y) for at in (None, 0.25))
    assert plain.reasons(row, 2).row(0) == ("b = 0 (-30%)", "a = 1 (+10%)")
    assert keen.reasons(row, 2).row(0) == ("a = 1 (+10%)", "b = 0 (-30%)")


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (spinney.RandomForestRegressor(4, derive=True, log_target=True), np.exp(Y / 3 + 9)),
        (spinney.RandomForestClassifier(4, calibrate=True), np.where(Y > 8, "buys", "stays")),
        (spinney.HistGradientBoostingClassifier(max_iter=4), three_classes(Y)),
        (spinney.C45Classifier(positive="mid"), three_classes(Y)),
    ],
)
def test_effects_are_shap_values_in_any_size_of_block(estimator, y, monkeypatch):
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    values = estimator.fit(X, y).shap_values(X)
    if values.ndim == 3:
        named = {"buys", estimator.positive} & set(y)
        labels = [*named] * len(X) or estimator.predict(X)
        values = values[np.arange(len(X)), :, np.searchsorted(estimator.classes_, labels)]
    monkeypatch.setattr(model_module, "_CELLS_AT_ONCE", 1000)
    for row, own in zip(estimator.reasons(X, X.width).rows(), values, strict=True):
        effects = dict(map(parsed, filter(None, row)))
        found = [effects.get(name, 0) for name in X.columns]
        np.testing.assert_allclose(found, own, rtol=0.05, atol=1e-6)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([0.1 + 0.2, 1234567.5, 98052, None], ["0.3", "1234567.50", "98052", "missing"]),
        (["admin.", "missing", "北京", None], ["admin.", '"missing"', "北京", "missing"]),
        (["7%", "12.5%"], ["7%", "12.5%"]),
        ([True, False], ["True", "False"]),
        ([dt.date(2024, 2, 29), dt.date(1960, 1, 1)], ["2024-02-29", "1960-01-01"]),
        ([dt.timedelta(minutes=90), dt.timedelta(2)], ["1h 30min", "2d"]),
        (
            pl.Series([dt.datetime(2024, 1, 1, 9), dt.datetime(2024, 7, 1)]).dt.replace_time_zone(
                "America/Chicago"
            ),
            ["2024-01-01 09:00", "2024-07-01"],
        ),
    ],
)
def test_values_are_as_the_user_wrote_them(cells, words):
    rows = pl.DataFrame({"v": cells})
    tree = spinney.DecisionTreeRegressor().fit(rows, 3.0 ** np.arange(len(rows)))
    found = tree.reasons(rows, 1)["reason_1"]
    assert [reason.rpartition(" (")[0] for reason in found] == [f"v = {word}" for word in words]


def test_an_unseen_category_and_free_text_are_not_called_missing():
    tree = spinney.DecisionTreeRegressor().fit(pl.DataFrame({"town": list("aab")}), [0, 0, 3.0])
    with pytest.warns(UserWarning, match="unseen"):
        found = tree.reasons({"town": ["Paris", None]}, 1)["reason_1"]
    assert found.to_list() == ["town = Paris (-1)", "town = missing (-1)"]
    texts, liked = reviews(300)
    forest = spinney.RandomForestRegressor(3, derive=True, random_state=0)
    forest.fit(pl.DataFrame({"review": texts}), 1.0 * liked)
    reason = forest.reasons({"review": texts[0] * 5})[0, 0]
    assert reason.startswith(f"review = {texts[0][:20]}")
    assert len(reason) < 65


def test_a_sparse_matrix():
    tree = spinney.DecisionTreeRegressor().fit(csr_array([[0.0], [2]]), [0, 4.0])
    assert tree.reasons(csr_array([[0.0], [2]]), 1).rows() == [("x0 = 0 (-2)",), ("x0 = 2 (+2)",)]


def test_refusals():
    tree = spinney.DecisionTreeRegressor().fit(CUBE, np.arange(8.0))
    for n in (0, 1.5, True, None, 10**9):
        with pytest.raises(ValueError, match=f"n is {n}"):
            tree.reasons(CUBE, n)
    with pytest.raises(ValueError, match="one target"):
        tree.fit(CUBE, CUBE).reasons(CUBE)


def test_progress_adds_up_to_the_rows():
    forest, steps = spinney.RandomForestRegressor(4, random_state=0).fit(X, Y), []
    shap_values(forest.model_, forest._table(X), advance=steps.append)
    assert steps == [len(X) / 4] * 4


def test_the_command_gives_pythons_reasons_and_no_formula(tmp_path, monkeypatch):
    rows = X.select("town", "day", pl.col("x").alias("@x"))
    tree = spinney.DecisionTreeClassifier(max_depth=5, random_state=0).fit(rows, Y > 8)
    model, table = tmp_path / "m.spinney", tmp_path / "t.csv"
    tree.save(model)
    rows.write_csv(table)
    monkeypatch.setattr(model_module, "_CELLS_AT_ONCE", 200)
    result = run("predict", model, table, "--reasons", 2, "--shap")
    found = pl.read_csv(io.StringIO(result.out))
    assert found.columns[:4] == ["prediction", "reason_1", "reason_2", "expected_value"]
    assert found["reason_1"].str.starts_with("'@x = ").any()
    inert = tree.reasons(rows, 2).select(pl.all().str.replace("^@", "'@"))
    assert found.select(inert.columns).equals(inert)
    assert "reasons and shap columns explain the probability of True" in result.err
    assert "--reasons is 0" in refusal("predict", model, table, "--reasons", 0)
