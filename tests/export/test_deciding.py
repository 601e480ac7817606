"""Probabilities in SQL, and cut-offs in SQL and ONNX."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import spinney
from spinney.export.onnx import to_onnx
from spinney.export.sql import to_sql
from spinney.export.sql.sqlite import SQLite
from tests.auto.tables import KINDS, fitted, new_rows
from tests.export.engines import TABLE, Engine, awkward_rows
from tests.export.test_derived import engine as engine
from tests.export.test_onnx import run
from tests.fitting import with_part
from tests.random_models import (
    blended_model,
    boosted_model,
    calibrated_model,
    fitted_model,
    quietly_conformed,
    random_frame,
)

rng = np.random.default_rng(0)
X = pl.DataFrame(
    {
        "x": np.where(rng.random(150) < 0.15, np.nan, rng.integers(12, size=150)),
        "shop": rng.choice(["a", "b", "c", "d", ""], 150),
    }
)
Y = np.where(rng.random(150) < 0.2 + 0.4 * (X["shop"] == "a").to_numpy(), "yes", "no")
CLASSIFIERS = {
    "tree": lambda: spinney.DecisionTreeClassifier(max_leaf_nodes=8),
    "id3": spinney.ID3Classifier,
    "c45": lambda: spinney.C45Classifier(prune=False),
    "forest": lambda: spinney.RandomForestClassifier(5, max_leaf_nodes=6, random_state=0),
    "calibrated": lambda: spinney.RandomForestClassifier(
        20, max_leaf_nodes=3, calibrate=True, random_state=0
    ),
    "booster": lambda: spinney.HistGradientBoostingClassifier(max_iter=4, random_state=0),
}


def scored(engine, model, frame, *, proba=True):
    """The names and the cells of the columns that the query adds."""
    engine.store(frame)
    names, rows = engine.run(to_sql(model, TABLE, engine.dialect, proba))
    assert names[: frame.width] == frame.columns
    return names[frame.width :], np.array([row[frame.width :] for row in rows], object)


def check_probabilities(engine, model, frame):
    names, found = scored(engine, model, frame)
    wanted, outputs = model.predict(quietly_conformed(frame, model)), len(model.outputs)
    assert found[:, :outputs].T.tolist() == [own.tolist() for own in model.labels(wanted)]
    assert {type(cell) for cell in found[:, outputs:].flat} == {float}
    np.testing.assert_allclose(found[:, outputs:].astype(float), wanted, rtol=0, atol=1e-13)
    return names


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_every_classifier_gives_probabilities_and_obeys_a_cut_off(engine, form, kind):
    estimator = CLASSIFIERS[kind]().fit(X, Y)
    chances = estimator.predict_proba(X)
    # Some rows lie exactly on it.
    threshold = float(np.sort(chances[:, 1])[100])
    model = estimator._model.with_threshold(threshold)
    wanted = np.where(chances[:, 1] >= threshold, "yes", "no").tolist()
    names, found = scored(engine, model, X)
    assert names == ["prediction", "proba_no", "proba_yes"]
    np.testing.assert_allclose(found[:, 1:].astype(float), chances, rtol=0, atol=1e-13)
    assert found[:, 0].tolist() == wanted
    assert scored(engine, model, X, proba=False)[1][:, 0].tolist() == wanted


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_onnx_obeys_a_cut_off_and_says_so(kind, positive):
    estimator = CLASSIFIERS[kind]().set_params(positive=positive).fit(X, Y)
    chances = estimator.predict_proba(X)[:, int(positive == "yes")]
    for threshold in (0.0, *np.sort(chances)[[30, 100]].tolist(), 1.0):
        exported = to_onnx(estimator._model.with_threshold(threshold))
        flagged = run(exported, X)["prediction"] == positive
        assert flagged.tolist() == (chances >= threshold).tolist()
        notes = {entry.key: json.loads(entry.value) for entry in exported.metadata_props}
        assert (notes["threshold"], notes["positive"]) == (threshold, positive)


def test_random_classifiers_give_their_probabilities(engine, form):
    frame = random_frame(0, 40, 4)
    models = [fitted_model("forest", seed, frame, max_leaf_nodes=5) for seed in range(6)]
    models += [calibrated_model(0, frame), *(blended_model(seed, frame) for seed in range(3))]
    models += [boosted_model(seed, frame) for seed in range(5)]
    for model in models:
        if model.outputs.classes is not None:
            check_probabilities(engine, model, awkward_rows(model, frame))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_auto_gives_its_probabilities(engine):
    models = (fitted(kind).model_ for kind in KINDS)
    model = next(model for model in models if model.outputs.classes is not None)
    check_probabilities(engine, model, new_rows().head(30))


def voting(shares):
    """A forest whose trees give "yes" these shares of ten, in this order."""
    frame = pl.DataFrame({"x": np.zeros(10)})

    def tree(tenths):
        weights = np.repeat([tenths, 10 - tenths], 5)
        labels = np.repeat(["yes", "no"], 5)
        return spinney.DecisionTreeClassifier().fit(frame, labels, sample_weight=weights)._model

    models = {tenths: tree(tenths) for tenths in {5, *shares}}
    trees = tuple(models[tenths].part.trees[0] for tenths in shares)
    return with_part(models[5], "forest", trees=trees), frame.head(1)


@pytest.mark.parametrize("shares", [[10] * 30 + [0] * 70, [1, 2, 7, 3] * 15, [3] * 10])
def test_a_forest_meets_a_cut_off_to_the_bit(engine, form, shares):
    forest, frame = voting(shares)
    chance = float(forest.predict(quietly_conformed(frame, forest))[0, 1])
    cases = [(chance, "yes"), (float(np.nextafter(chance, 1)), "no")]
    if (engine.dialect, form) == ("sqlite", "walk") and 10 not in shares:
        cases[1] = (chance + 1e-11, "no")
    for threshold, wanted in cases:
        model = forest.with_threshold(threshold)
        for proba in (False, True):
            assert scored(engine, model, frame, proba=proba)[1][0, 0] == wanted
        assert run(to_onnx(model), frame)["prediction"].tolist() == [wanted]


def test_several_outputs_are_named_as_predict_names_them(engine, form):
    targets = pl.DataFrame({"buys": Y, "size": np.arange(150) % 3})
    model = spinney.DecisionTreeClassifier(max_leaf_nodes=8).fit(X, targets)._model
    assert check_probabilities(engine, model, X) == [
        *("prediction_buys", "prediction_size", "proba_buys_no", "proba_buys_yes"),
        *("proba_size_0", "proba_size_1", "proba_size_2"),
    ]


def test_many_classes(engine):
    frame = pl.DataFrame({"x": np.arange(300.0)})
    forest = spinney.RandomForestClassifier(2, random_state=0).fit(frame, np.arange(300) // 2)
    assert len(check_probabilities(engine, forest._model, frame.head(9))) == 151


def labelled(*labels, column="x"):
    frame = pl.DataFrame({column: np.arange(len(labels), dtype=float)})
    model = spinney.DecisionTreeClassifier().fit(frame, np.arange(len(labels)))._model
    outputs = replace(model.outputs, classes=(np.array(labels, object),), positive=0)
    return replace(model, outputs=outputs), frame


def test_class_names_stay_text(engine, form):
    labels = ['a"\n; DROP TABLE t; --\r', "it's */ top"]
    model, frame = labelled(*labels)
    model = model.with_threshold(0.25)
    assert check_probabilities(engine, model, frame)[1:] == [f"proba_{own}" for own in labels]
    assert to_sql(model, TABLE, engine.dialect).splitlines()[1] == (
        f"-- Cut-off: predicts {labels[0]!r} where its probability is at least 0.25"
    )


def test_names_give_way_to_columns_and_fit_the_engine(engine):
    long = "é" * 40
    model, frame = labelled("A", "a", "b", f"{long}1", f"{long}2", column="proba_b")
    with pytest.warns(UserWarning, match="so that output is called"):
        names = check_probabilities(engine, model, frame)[1:]
    if engine.dialect == "postgres":
        ends = ["A", "a", "b_", long[:28], f"{long[:27]}_2"]
    else:
        ends = ["A", "a_", "b_", f"{long}1", f"{long}2"]
    assert names == [f"proba_{end}" for end in ends]


@pytest.mark.parametrize("depth", range(SQLite.deepest_case - 3, SQLite.deepest_case + 1))
def test_bushy_trees_with_probabilities_fit_in_a_view(sqlite, depth):
    bits = np.arange(2**depth)[:, None] >> np.arange(depth) & 1
    frame = pl.DataFrame(bits.astype(str), orient="row")
    tree = spinney.DecisionTreeClassifier().fit(frame, bits.sum(axis=1) % 2)._model
    engine = Engine("sqlite", sqlite)
    engine.store(frame)
    query = to_sql(with_part(tree, "forest", trees=tree.part.trees * 2), TABLE, "sqlite", True)
    sqlite.execute(f"CREATE VIEW chances AS SELECT proba_1 FROM ({query})")
    assert engine.run("SELECT sum(proba_1) FROM chances")[1] == [(2 ** (depth - 1),)]
    sqlite.execute("DROP VIEW chances")


def test_refusals_name_the_cause(monkeypatch):
    with pytest.raises(ValueError, match=r"proba=True is for classes.*regression"):
        spinney.DecisionTreeRegressor().fit(X, np.arange(150)).to_sql("t", proba=True)
    model, _ = labelled("a", "b", "c")
    with pytest.raises(TypeError, match="proba is 'no'"):
        to_sql(model, "t", proba="no")
    monkeypatch.setattr(SQLite, "most_columns", 4)
    with pytest.raises(ValueError, match=r"needs 5 columns.*without proba"):
        to_sql(model, "t", "sqlite", proba=True)


def test_duckdb_scores_a_csv_file_whose_yes_and_no_it_takes_for_booleans(duckdb, form, tmp_path):
    frame = pl.DataFrame({"loan": ["yes", "no", None] * 2, "card": ["T"] * 3 + ["F"] * 3})
    tree = spinney.DecisionTreeClassifier().fit(frame, list("abcdef"))
    frame.write_csv(path := tmp_path / "rows.csv")
    rows = duckdb.execute(tree.to_sql(str(path))).fetchall()
    assert rows[0][0] is True
    assert [row[-1] for row in rows] == list("abcdef")


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_a_boolean_is_its_one_category_or_is_refused(request, dialect):
    engine = Engine(dialect, request.getfixturevalue(dialect))
    frame = pl.DataFrame({"x": ["no", "y", "yes"]})
    model = spinney.DecisionTreeClassifier().fit(frame, list("abc"))._model
    assert scored(engine, model, pl.DataFrame({"x": [False]}))[1][0, 0] == "a"
    with pytest.raises(Exception, match="could be y or yes"):
        scored(engine, model, pl.DataFrame({"x": [True]}))
