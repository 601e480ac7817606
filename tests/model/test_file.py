import datetime as dt
import json
import os
import threading
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from spinney.learn.forest import Forest
from spinney.learn.workers import Workers
from spinney.model import file as model_file
from spinney.model.file import from_bytes, load_model, save_model, to_bytes
from spinney.model.tree import Missing, Test
from spinney.tables.conforming import conform
from spinney.tables.dataset import Dataset
from spinney.tables.encoding import encode
from spinney.tables.target import Outputs, encode_target
from tests.fitting import learner_named, with_part
from tests.model import zoo
from tests.model.file_helpers import assert_identical

SAMPLES = Path(__file__).parent / "format_1"


def fitted(X, y, *, classify=False, weights=None, **settings):
    table = encode(X)
    training = Dataset(table, encode_target(y, len(table), classify=classify, weights=weights))
    return learner_named(**settings).fit(training).model


def assert_survives(model, loaded=None):
    assert_identical(loaded or from_bytes(to_bytes(model)), model)


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_a_loaded_model_is_identical(kind, tmp_path):
    model = zoo.model_of_kind(kind)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_survives(model, loaded)
    assert (tmp_path / "model").read_bytes() == to_bytes(model) == to_bytes(loaded)


@pytest.mark.parametrize("scale", [1e-310, 1e-200, 1, 1e200, 4e307])
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_extreme_targets_weights_and_thresholds(scale, criterion):
    random = np.random.default_rng(0)
    X, y = random.uniform(-1, 1, (60, 2)) * scale, random.uniform(1, 4, 60) * scale
    X[:6, 0] = [np.inf, -np.inf, np.nan, np.nan, -0.0, 0.0]
    for weights in (None, random.uniform(size=60) ** 20 * min(scale, 1e300)):
        for learner in ("cart", "forest"):
            settings = {"learner": learner, "criterion": criterion, "min_samples_leaf": 2}
            assert_survives(fitted(X, y, weights=weights, n_estimators=2, **settings))


@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced_subsample"},
        {"max_leaf_nodes": 5},
        {"ccp_alpha": 0.01},
        {"ccp_alpha": 10.0},
        {"learner": "cart", "ccp_alpha": "cv"},
        {"learner": "cart", "splitter": "random"},
    ],
)
def test_other_ways_to_grow(settings):
    X = zoo.frame(200, 3)
    y = (X["size"].fill_null(0) > 0) ^ X["colour"].is_in(["red", "灰"]).fill_null(True)
    assert_survives(fitted(X, y, classify=True, n_estimators=3, **settings))


def test_a_constrained_forest_keeps_every_record():
    X = zoo.frame(200, 3)
    y = (X["size"].fill_null(0) > 0) ^ (X["count"] == 2)
    model = fitted(X, y, classify=True, n_estimators=3, monotonic_cst=[1, 0, 0, 0])
    loaded, table = from_bytes(to_bytes(model)), encode(X)
    assert_identical(*([tree.records for tree in one.part.trees] for one in (loaded, model)))
    assert_identical(loaded.predict(table), model.predict(table))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-3, 7], dtype=np.int8),
        np.array([1, 2**64 - 1], dtype=np.uint64),
        np.array([0.5, 2], dtype=np.float32),
        np.array([1, 2], dtype=">i4"),
        np.array(["", "é灰"], dtype="U9"),
        np.array([b"a", b"\xff"]),
        np.array(["a\0", "\ud800"], dtype=object),
        np.array(["a", "b"], dtype="T"),
        np.array(["2020-01-01", "2021-01-01"], dtype="M8[D]"),
        np.array([1, 2], dtype="m8[15m]"),
        np.array([1, 10**30], dtype=object),
        np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
        np.array([dt.datetime(2020, 1, 1, tzinfo=dt.UTC), dt.datetime(2021, 1, 1, tzinfo=dt.UTC)]),
        np.array([dt.time(1), dt.time(2)]),
        np.array([dt.timedelta(-1), dt.timedelta(microseconds=1)]),
        np.array([Decimal("1.10"), Decimal(2)]),
    ],
    ids=lambda labels: f"{labels.dtype}-{type(labels[0]).__name__}",
)
def test_class_labels_keep_their_type(labels):
    model = fitted([[0], [1]], [0, 1], classify=True, learner="cart")
    outputs = Outputs(("y",), (labels,))
    assert_survives(replace(with_part(model, outputs=outputs), outputs=outputs))


def test_columns_keep_their_kinds_and_categories():
    X = pd.DataFrame(
        {
            "": pd.Categorical([10**18, 2, 3]),
            'q"\n': pd.Categorical([0.5, np.inf, 1.0]),
            "grade": pd.Categorical(["hi", "lo", "lo"], ["lo", "mid", "hi"], ordered=True),
            "flag": [True, False, True],
            "day": pd.to_datetime(["2020-01-01", None, "2021-01-01"]),
            "wait": pd.to_timedelta([1, 2, 3], unit="s"),
            "empty": pd.Series([None] * 3, dtype="str"),
        }
    )
    model = fitted(X, [1, 2, 3], n_estimators=2)
    assert_survives(replace(model, origin={"sep": ";", "nested": [1, None, {"a": 0.1}]}))


@pytest.mark.parametrize("min_samples_leaf", [1, 5])
@pytest.mark.parametrize("classes", [0, 2, 10])
def test_a_node_takes_at_most_14_bytes(classes, min_samples_leaf):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 300 if classes else 20))
    y = random.integers(0, classes, 4000) if classes else X[:, 0] + random.normal(size=4000)
    settings = {"min_samples_leaf": min_samples_leaf, "max_features": 3, "n_estimators": 10}
    model = fitted(X, y, classify=classes > 0, **settings)
    model = replace(model, sketch=None)
    size = len(to_bytes(model))
    assert size <= 14 * sum(map(len, model.part.trees))
    assert len(to_bytes(with_part(model, shrinkage=3.0))) == size


def test_unnamed_columns_take_two_bits_each():
    X = sparse.random_array((30, 50_000), density=0.001, random_state=0)
    model = fitted(X, np.arange(30), learner="cart")
    assert len(to_bytes(model)) < 50_000 // 4 + 4000
    assert from_bytes(to_bytes(model)).schema == model.schema


def test_the_bytes_do_not_depend_on_threads():
    training = zoo.training_for("number", rows=3000)
    settings = Forest(n_estimators=6, shrinkage="auto", quantiles=True)
    one, two = (to_bytes(settings.fit(training, Workers(n)).model) for n in (1, 2))
    assert one == two


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outputs": Outputs(("y",), (np.array([{1}, {2}, {3}]),))}, "can't hold the label"),
        ({"settings": {"long": "x" * 2**24}}, "header holds"),
    ],
)
def test_a_failed_save_leaves_the_old_file(change, message, tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        save_model(replace(zoo.model_of_kind("c45"), **change), path)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_a_model_past_a_limit_is_not_saved(monkeypatch):
    monkeypatch.setitem(model_file.LIMITS, "trees", 2)
    with pytest.raises(ValueError, match="has 3 trees, but a model file holds at most 2"):
        to_bytes(zoo.model_of_kind("forest-shrunk"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_loading_from_a_pipe(tmp_path):
    model, pipe = zoo.model_of_kind("c45"), tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_bytes, args=(to_bytes(model),))
    writer.start()
    assert_survives(model, load_model(pipe))
    writer.join()


@pytest.mark.parametrize("kind", zoo.IN_FORMAT_1)
def test_files_of_format_1_predict_as_when_they_were_written(kind):
    recorded = json.loads((SAMPLES / "predictions.json").read_text(encoding="utf-8"))
    model = load_model(SAMPLES / f"{kind}.spinney")
    table = conform(pl.DataFrame(recorded["rows"]), model.schema)
    predictions = model.predict(table)
    found = {
        "values": predictions.tolist(),
        "labels": [labels.tolist() for labels in model.labels(predictions)],
    }
    if model.quantiles:
        found["quantiles"] = model.predict_quantiles(table, [0.1, 0.5, 0.9]).tolist()
        found["interval"] = model.predict_interval(table, 0.5).tolist()
    assert found == recorded[kind]


def test_the_samples_cover_every_kind_of_node():
    models = [load_model(path) for path in SAMPLES.glob("*.spinney")]
    nodes = [model.nodes(0) for model in models]
    assert {test for tree in nodes for test in tree.test} == set(Test)
    assert {route for tree in nodes for route in tree.missing} == set(Missing)
    assert any(tree.tree.orders for tree in nodes)
    assert any(tree.tree.roundable is not None for tree in nodes)


def test_a_forest_of_clipped_and_unclipped_trees():
    X = zoo.frame(200, 3)
    y = (X["size"].fill_null(0) > 0) ^ (X["count"] == 2)
    free, bound = (
        fitted(X, y, classify=True, n_estimators=2, monotonic_cst=[sign, 0, 0, 0])
        for sign in (0, 1)
    )
    model = with_part(free, trees=(free.part.trees[0], *bound.part.trees, free.part.trees[1]))
    loaded = from_bytes(to_bytes(model))
    assert_identical(*([tree.records for tree in one.part.trees] for one in (loaded, model)))
