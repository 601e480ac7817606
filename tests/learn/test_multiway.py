import datetime as dt
import signal
import threading

import numpy as np
import polars as pl
import pytest
import scipy.sparse

from spinney.learn import multiway
from spinney.learn.multiway import C45
from spinney.tables.conforming import conform
from tests.learn.multiway_helpers import assert_same_tree, fitted, training_of
from tests.learn.slow_multiway import SlowC45, SlowID3

both = pytest.mark.parametrize("learner", ["id3", "c45"])


def random_training(seed, rows=None):
    """Numbers with few and many values, and categories; gaps and weights in half the tables."""
    random = np.random.default_rng(seed)
    rows = rows or int(random.integers(20, 140))
    sizes = [2, 4, 9, rows // 2, 3, 12, 5000]
    X = np.column_stack([random.integers(size, size=rows) for size in sizes]).astype(float)
    score = X[:, 0] + X[:, 1] % 2 + X[:, 5] / 6 + X[:, 6] / 2500 + random.normal(0, 0.6, rows)
    y = np.floor(score).astype(int) % random.integers(2, 6)
    if seed % 2:
        X[random.random(X.shape) < 0.15] = np.nan
    weights = random.uniform(0.3, 4, rows) if seed % 4 >= 2 else None
    return training_of(X, y, weights, categorical=[0, 1, 2, 3])


def predict(model, X):
    return model.predict(conform(X, model.schema))


def assert_alike(model, other):
    for name in ("column", "number", "weight", "value"):
        np.testing.assert_allclose(getattr(model.nodes(), name), getattr(other.nodes(), name))


@pytest.mark.parametrize(
    "options",
    [{}, {"prune": False}, {"subtree_raising": False}, {"confidence": 0.05, "min_cases": 1}],
)
def test_c45_matches_the_slow_one(options):
    raised = [0, 0]
    for seed in range(40):
        training = random_training(seed)
        slow = SlowC45(training, C45(**options))
        assert_same_tree(fitted(training, "c45", **options), slow.tree())
        raised[seed % 2] += slow.raised
    # Raising takes one path in tables with gaps and another without, so both must have come up.
    assert all(raised) == (options.get("prune", True) and options.get("subtree_raising", True))


def test_c45_matches_the_slow_one_where_sides_need_more_than_min_cases():
    training = random_training(6, rows=420)
    assert_same_tree(fitted(training, "c45"), SlowC45(training, C45()).tree())


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("columns", [slice(None), [0, 4, 5, 6]])
def test_id3_matches_the_slow_one(seed, columns):
    whole = random_training(seed)
    X, y = whole.table.values[:, columns], whole.target.values[:, 0]
    training = training_of(X, y, whole.weights, categorical=range(X.shape[1] - 3))
    assert_same_tree(fitted(training, "id3"), SlowID3(training).tree())


def test_c45_shares_missing_and_unseen_values():
    model = fitted(training_of(pl.DataFrame({"c": list("aaaaaabb")}), list("xxxxxxyy")), "c45")
    with pytest.warns(UserWarning, match="unseen"):
        shares = predict(model, pl.DataFrame({"c": [None, "z", "b"]}))
    np.testing.assert_allclose(shares, [[0.75, 0.25], [0.75, 0.25], [0, 1]])


def test_id3_answers_empty_branches_and_new_gaps_with_the_nodes_proportions():
    X = pl.DataFrame({"a": [*"ppp", *"qqqqqq", None], "b": [*"uuv", *"uuuuvw", "u"]})
    model = fitted(training_of(X, list("xxy" + "zzzzzz" + "y")), "id3")
    shares = predict(model, pl.DataFrame({"a": ["p", "p", None], "b": ["w", None, "v"]}))
    np.testing.assert_allclose(shares, [[2 / 3, 1 / 3, 0], [2 / 3, 1 / 3, 0], [0, 1, 0]])


@both
def test_whole_weights_are_repeated_rows_and_zero_drops_one(learner):
    random = np.random.default_rng(0)
    X, counts = random.normal(size=(200, 3)), random.integers(4, size=200)
    y = np.where(counts == 0, 2, X[:, 0] + random.normal(size=200) > 0)
    X[random.random(X.shape) < 0.1] = np.nan
    weighted = fitted(training_of(X, y, counts), learner)
    repeated = fitted(training_of(X.repeat(counts, axis=0), y.repeat(counts)), learner)
    assert len(weighted.nodes()) == len(repeated.nodes()) > 5
    np.testing.assert_allclose(predict(weighted, X)[:, :2], predict(repeated, X))


@both
@pytest.mark.parametrize("weight", [1 / 300, 1e-300])
def test_small_weights_are_scaled_up(learner, weight):
    X = np.random.default_rng(1).normal(size=(300, 3))
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0
    assert_alike(fitted(training_of(X, y, weight), learner), fitted(training_of(X, y), learner))


@both
@pytest.mark.parametrize(
    "values",
    [
        [1e-9, 2e-9],
        [-np.inf, np.inf],
        [0, np.inf],
        [-np.inf, 0],
        [1.6e308, 1.7e308],
        [1, np.nextafter(1, 2)],
        [0, 5e-324],
    ],
)
def test_extreme_values_are_told_apart(learner, values):
    X, y = np.repeat(values, 5)[:, None], np.repeat([0, 1], 5)
    model = fitted(training_of(X, y, 1e306), learner)
    np.testing.assert_array_equal(predict(model, X)[:, 1], y)


def test_c45_does_not_cut_between_close_values_of_a_wide_column():
    X = np.repeat([0, 1, 1 + 5e-6], 6)[:, None]
    assert len(fitted(training_of(X, np.repeat([0, 0, 1], 6)), "c45").nodes()) == 1


@pytest.mark.parametrize(("first", "second"), [(1.0, 1 + 5e-7), (1 + 5e-7, 1.0)])
def test_c45_names_the_first_of_two_nearly_equal_values(first, second):
    X = pl.DataFrame({"c": [*"a" * 20, *"b" * 12], "x": [first, second] * 10 + [0, 9] * 6})
    nodes = fitted(training_of(X, [2] * 20 + [0, 1] * 6), "c45").nodes()
    assert nodes.number[nodes.column == 1].tolist() == [first]


def test_a_threshold_never_drops_below_the_rows_that_went_left():
    X, y = np.repeat([1, 1 + 5e-7, 9], 4)[:, None], np.repeat([0, 0, 1], 4)
    np.testing.assert_array_equal(predict(fitted(training_of(X, y), "c45"), X)[:, 1], y)


@both
@pytest.mark.parametrize(
    "column",
    [
        pl.Series(["low", "mid", "high"] * 4, dtype=pl.Enum(["low", "mid", "high"])),
        pl.Series([dt.date(2020, 1, 1), dt.date(2020, 1, 2), dt.date(2021, 1, 1)] * 4),
    ],
)
def test_ordered_categories_and_dates_are_cut_in_two(learner, column):
    X = pl.DataFrame({"x": column})
    model = fitted(training_of(X, [0, 0, 1] * 4), learner)
    assert model.nodes().weight.tolist() == [12, 8, 4]
    assert predict(model, X)[:, 1].tolist() == [0, 0, 1] * 4


@both
def test_tables_with_nothing_to_learn_give_a_leaf(learner):
    for X, y in [([[1.0]], [0]), ([[np.nan, 1]] * 6, [0, 1] * 3), ([[1], [2]], [0, 0])]:
        assert len(fitted(training_of(np.array(X), y), learner).nodes()) == 1


@both
def test_sparse_is_dense_until_too_large(learner, monkeypatch):
    X = scipy.sparse.random_array((200, 6), density=0.4, random_state=0)
    y = X.toarray()[:, :2].sum(axis=1) > 0.5
    assert_alike(fitted(training_of(X, y), learner), fitted(training_of(X.toarray(), y), learner))
    monkeypatch.setattr(multiway, "_MAX_SPARSE_CELLS", 1000)
    with pytest.raises(ValueError, match="sparse X of 200 rows"):
        fitted(training_of(X, y), learner)


@both
def test_regression_and_several_outputs_are_refused(learner):
    with pytest.raises(ValueError, match="predicts classes"):
        fitted(training_of(np.eye(3), [1, 2, 3], classify=False), learner)
    with pytest.raises(ValueError, match="y has 3 columns"):
        fitted(training_of(np.eye(3), np.eye(3)), learner)


def test_too_many_branches_names_the_column(monkeypatch):
    monkeypatch.setattr("spinney.learn.multiway.MAX_NODES", 50)
    X = pl.DataFrame({"x": [0] * 120, "code": [f"c{row}" for row in range(60)] * 2})
    with pytest.raises(ValueError, match="column 'code', which has 60 categories"):
        fitted(training_of(X, [0, 1] * 60), "id3")


@both
def test_a_tree_deeper_than_pythons_stack(learner):
    X, y = np.arange(1200.0)[:, None], np.arange(1200) % 2
    model = fitted(training_of(X, y, 100), learner)
    assert model.nodes().depth.max() == 1199
    np.testing.assert_array_equal(predict(model, X)[:, 1], y)


@both
def test_many_classes_are_stored_sparsely(learner):
    y = np.repeat(np.arange(2000), 4)
    model = fitted(training_of(y[:, None] * 1.0, y), learner, prune=False)
    assert model.nodes().leaf.sum() == 2000
    assert len(model.part.trees[0].records.values) < 2000 * 15


@both
def test_ctrl_c_stops_a_fit_that_would_take_minutes(learner):
    training = training_of(np.arange(2e5)[:, None], np.arange(200_000) % 2, 100)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    # A job that a shell starts in the background ignores the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            fitted(training, learner)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
