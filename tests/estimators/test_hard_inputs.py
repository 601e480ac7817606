"""Inputs at the edges of floating point, size and meaning. Each answer follows by construction."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import spinney
from tests.estimators.examples import ALL, CLASSIFIERS, REGRESSORS, mixed, numeric, small, values

pytestmark = pytest.mark.filterwarnings("error")

LARGEST = np.finfo(np.float64).max
STEPS = np.repeat([0.0, 1, 2, 3], 30)[:, None]
LEVELS = np.repeat([3.0, -5, 1, 7], 30)


@pytest.mark.parametrize("kind", [*CLASSIFIERS, spinney.ID3Classifier, spinney.C45Classifier])
@pytest.mark.parametrize(
    "pair",
    [
        (2**24, 2**24 + 1),
        (1.0, np.nextafter(1, 2)),
        (np.nextafter(1, 0), 1.0),
        (0.0, 5e-324),
        (1e-300, 3e-300),
        (LARGEST / 1.5, LARGEST),
        (-LARGEST, LARGEST),
        (np.float32(3e38), np.float32(3.4e38)),
        (LARGEST, np.inf),
        (-np.inf, -LARGEST),
        (-np.inf, np.inf),
        (np.datetime64("2031-05-06T07:08:09.001"), np.datetime64("2031-05-06T07:08:09.002")),
    ],
    ids=str,
)
def test_any_two_different_values_are_told_apart(kind, pair):
    X, y = np.repeat(pair, 30)[:, None], np.repeat([1, 0], 30)
    assert_array_equal(small(kind).fit(X, y).predict(X), y)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("cell", [0.0, np.inf, "oak"])
def test_being_missing_can_be_the_only_signal(kind, cell):
    X, y = [[cell], [None]] * 30, [0, 1] * 30
    assert_array_equal(small(kind).fit(X, y).predict(X), y)


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-300, 1e-299), (1e307, 6e307), (1, 1e15)])
def test_targets_of_any_scale_and_offset_are_fitted(kind, criterion, scale, offset):
    y = LEVELS * scale + offset
    fitted = small(kind, criterion=criterion).fit(STEPS, y)
    assert_allclose(fitted.predict(STEPS), y, rtol=1e-15)
    assert_array_equal(fitted.feature_importances_, [1])


@pytest.mark.parametrize("constant", [0.1, 1e-200, 1e300 / 3])
def test_a_constant_target_is_one_leaf_whose_r2_is_undefined(constant):
    y, weights = np.full(120, constant), np.linspace(0.1, 3, 120)
    tree = spinney.DecisionTreeRegressor().fit(STEPS, y, weights)
    assert tree.get_n_leaves() == 1
    assert_array_equal(tree.predict(STEPS), y)
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(tree.score(STEPS, y))


@pytest.mark.parametrize("kind", REGRESSORS)
def test_rows_of_no_weight_do_not_count(kind):
    weights = np.arange(120) % 50 == 0
    fitted = small(kind, n_jobs=2).fit(STEPS, np.where(weights, 2.0, 1e300), weights)
    assert_array_equal(fitted.predict(STEPS), np.full(120, 2.0))


@pytest.mark.parametrize("light", [1e-20, 1e-150])
def test_light_rows_still_get_their_own_leaves(light):
    tree = spinney.DecisionTreeRegressor().fit(
        STEPS, LEVELS, np.repeat([light, 1, light, light], 30)
    )
    assert_allclose(tree.predict(STEPS), LEVELS)


@pytest.mark.parametrize("kind", [*CLASSIFIERS, *REGRESSORS])
@pytest.mark.parametrize("weight", [0.7, 1e-200, 1e200])
def test_the_scale_of_the_weights_decides_no_tie(kind, weight):
    rng = np.random.default_rng(0)
    X, y, new = rng.integers(0, 3, (120, 5)), rng.integers(0, 3, 120), rng.integers(0, 3, (300, 5))
    plain, weighted = small(kind).fit(X, y), small(kind).fit(X, y, np.full(120, weight))
    assert_allclose(values(weighted, new), values(plain, new), atol=1e-12)


def test_a_tie_goes_to_the_first_column_and_a_split_of_no_gain_is_made():
    tied = spinney.DecisionTreeClassifier().fit([[0, 0, 0], [1, 1, 1]], [0, 1])
    assert tied.tree_.feature[0] == 0
    X = np.indices((2, 2, 2)).reshape(3, -1).T
    parity = X.sum(axis=1) % 2
    assert_array_equal(spinney.DecisionTreeRegressor().fit(X, parity, 0.1).predict(X), parity)


@pytest.mark.parametrize("kind", ALL)
def test_columns_and_categories_are_known_by_name(kind):
    X, y = mixed(kind())
    fitted = small(kind).fit(X, y)
    other = X.to_pandas().iloc[:, ::-1].assign(note="extra")
    other["wood"] = pd.Categorical(other["wood"], ["yew", "oak", "elm", "ash"])
    assert_array_equal(values(fitted, other), values(fitted, X))
    other.loc[0, "wood"] = "yew"
    with pytest.warns(UserWarning, match="'wood'.*'yew'"):
        unseen = values(fitted, other)
    other.loc[0, "wood"] = None
    assert_array_equal(unseen, values(fitted, other))


@pytest.mark.parametrize("kind", ALL)
def test_layout_and_sparseness_change_nothing(kind):
    X, y = numeric(kind())
    X = np.where(X < 0.3, 0, X - 0.5).astype(np.float32)
    expected = values(small(kind).fit(X, y), X)
    strided = np.repeat(X[::-1], 2, axis=1)[::-1, ::2]
    strided.flags.writeable = False
    for form in (strided, np.asfortranarray(X, float), X.tolist(), sparse.csc_array(X)):
        assert_allclose(values(small(kind).fit(form, y), form), expected, rtol=1e-12)


def test_depth_categories_and_classes_have_no_hidden_limit():
    X, y = np.arange(2500.0)[:, None], np.arange(2500) % 2
    deep = spinney.DecisionTreeClassifier().fit(X, y)
    assert deep.get_depth() == deep.decision_path(X).sum(axis=1).max() - 1 == 2499
    assert_array_equal(copy.deepcopy(deep).predict(X), y)
    ids, y = np.arange(70_000)[:, None], np.random.default_rng(0).integers(0, 2, 70_000)
    stump = spinney.DecisionTreeRegressor(max_depth=1, categorical_features=[0]).fit(ids, y)
    assert_array_equal(stump.predict(ids), y)
    labels = np.arange(2500) // 5
    assert_array_equal(spinney.DecisionTreeClassifier().fit(X, labels).predict(X), labels)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_several_outputs_keep_their_own_labels(kind):
    y = pd.DataFrame({"wood": np.repeat(["NA", "é", "NA", "b"], 30), "age": LEVELS.astype(int)})
    fitted = small(kind).fit(STEPS, y)
    assert fitted.predict(STEPS).tolist() == y.to_numpy().tolist()
    assert [shares.shape for shares in fitted.predict_log_proba(STEPS)] == [(120, 3), (120, 4)]


def test_a_failed_refit_keeps_the_earlier_fit():
    tree = spinney.DecisionTreeRegressor().fit(STEPS, LEVELS)
    with pytest.raises(ValueError, match="y contains NaN"):
        tree.fit(np.eye(2), [1, np.nan])
    assert tree.n_features_in_ == 1
    assert_array_equal(tree.predict(STEPS), LEVELS)
