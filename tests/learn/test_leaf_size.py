"""min_samples_leaf="auto", with the sizes at which it starts scaled down."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import spinney
from spinney.learn import leaf_size
from spinney.learn.forest import ExtraTrees, Forest
from spinney.learn.workers import Workers
from spinney.model.file import load_model, to_bytes
from spinney.tables.dataset import Placing
from spinney.tables.times import Times
from tests.cli.running import card_of, run
from tests.fitting import dataset_of

ROWS = 20_000


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr("spinney.learn.forest.LARGE_ROWS", ROWS // 2)
    monkeypatch.setattr(leaf_size, "LARGE_TREE_NODES", 1_000)


def default(kind=Forest, classify=False, **settings):
    return kind(**kind.recommended(classify=classify) | settings)


def noisy(rows=ROWS, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((rows, 2))
    return X, np.sin(6 * X[:, 0]) + 0.3 * random.normal(size=rows)


def look_up(keys=ROWS // 4):
    """The target is a random number for each key, which later rows might ask for again."""
    random = np.random.default_rng(0)
    key = random.integers(keys, size=ROWS)
    return random.random((keys, 2))[key], random.normal(size=keys)[key], key


def test_noise_gets_larger_leaves_that_are_as_good_on_new_rows():
    new = dataset_of(*noisy(seed=1))
    data, skills = dataset_of(*noisy()), []
    models = [default(min_samples_leaf=size).fit(data).model for size in ("auto", 1)]
    for model in models:
        errors = model.predict(new.table) - new.target.values
        skills.append(1 - np.mean(errors**2) / new.target.values.var())
    size = models[0].settings["min_samples_leaf"]
    assert size >= 8
    assert min(tree.records.rows.min() for tree in models[0].part.trees) == size
    assert skills[0] > skills[1] - 0.002


def test_a_target_without_noise_keeps_full_trees():
    X = noisy()[0]
    settled = default().settled(dataset_of(X, np.sin(6 * X[:, 0]) * X[:, 1]))
    assert (settled.min_samples_leaf, settled.leaf_size_chosen) == (1, True)


def test_a_look_up_keeps_full_trees_though_its_rows_are_copies():
    data = dataset_of(*look_up()[:2])
    assert data.related is not None
    assert default().settled(data).min_samples_leaf == 1


def test_a_look_up_is_no_use_for_new_groups_or_later_times():
    X, y, key = look_up()
    X = np.column_stack([X, np.random.default_rng(1).random(ROWS)])
    y = 0.1 * y + (X[:, 2] > 0.5)
    data = dataset_of(X, y)
    for placing in (Placing.of(ROWS, key), Placing(times=Times.of(key))):
        assert default().settled(replace(data, placing=placing)).min_samples_leaf > 1


def test_small_tables_and_small_trees_need_no_choice(monkeypatch):
    X, y = noisy()
    rare = default(classify=True).settled(dataset_of(X, X.sum(axis=1) < 0.1, classify=True))
    assert (rare.min_samples_leaf, rare.leaf_size_chosen) == (1, False)
    monkeypatch.setattr(leaf_size.Pilot, "leaf_size", None)
    for data in (dataset_of(X[:500], y[:500]), dataset_of(X, y, np.arange(ROWS) < 500)):
        auto, full = (default(n_estimators=3, min_samples_leaf=size) for size in ("auto", 1))
        assert to_bytes(auto.fit(data).model) == to_bytes(full.fit(data).model)


def test_a_few_trees_foretell_the_loss_of_many():
    trees = np.random.default_rng(0).normal(0.5, 2, size=(50, 200_000))
    mean, excess = leaf_size.mean_and_excess(trees[:4], 50)
    assert np.mean(mean**2 - excess) == pytest.approx(np.mean(trees.mean(axis=0) ** 2), abs=0.02)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Forest, {"quantiles": True}),
        (Forest, {"monotonic_cst": [0, 1]}),
        (Forest, {"log_target": True, "shrinkage": 3}),
        (Forest, {"classify": True, "class_weight": "balanced"}),
        (ExtraTrees, {}),
    ],
)
def test_threads_change_nothing(kind, settings):
    X, y = noisy()
    classify = "classify" in settings
    weights = np.random.default_rng(0).integers(4, size=ROWS)
    data = dataset_of(X, y > 0.5 if classify else y + 9, weights, classify=classify)
    learner = default(kind, n_estimators=4, **settings)
    one, two = (learner.fit(data, Workers(threads)).model for threads in (1, 2))
    assert one.settings["leaf_size_chosen"]
    assert to_bytes(one) == to_bytes(two)


def test_the_unit_of_the_target_changes_nothing():
    X, y = noisy()
    sizes = {default().settled(dataset_of(X, v)).min_samples_leaf for v in (y, y * 1e200, y + 1e6)}
    assert len(sizes) == 1


def test_a_warm_start_keeps_the_first_choice():
    X, y = noisy()
    forest = spinney.RandomForestRegressor(3, min_samples_leaf="auto", warm_start=True).fit(X, y)
    size = forest.estimators_[0].min_samples_leaf
    forest.set_params(n_estimators=4).fit(X[:500], y[:500])
    assert 1 < size <= forest.model_.part.trees[3].records.rows.min()


@pytest.mark.parametrize("scoring", [[], ["--folds", 2]])
def test_the_command_line_chooses_once_and_says_so(tmp_path, monkeypatch, scoring):
    X, y = noisy()
    pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).write_csv(table := tmp_path / "t.csv")
    words = ["fit", table, "--target", "y", "--trees", 8, "--jobs", 1, *scoring]
    calls, choose = [], leaf_size.Pilot.leaf_size
    monkeypatch.setattr(leaf_size.Pilot, "leaf_size", lambda *a: calls.append(1) or choose(*a))
    said = run(*words, "--out", tmp_path / "m").out
    size = load_model(tmp_path / "m").settings["min_samples_leaf"]
    assert size > 1
    assert f"Leaves: min_samples_leaf={size}," in said
    assert "Leaves" not in run(*words, "--set", "min_samples_leaf=1").out
    assert len(calls) == 1
    assert card_of(*words)["min_samples_leaf"] == spinney.load(tmp_path / "m").min_samples_leaf
