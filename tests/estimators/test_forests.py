import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import clone, is_classifier

import spinney
from tests.estimators.examples import FORESTS, mixed, numeric, small, values

pytestmark = pytest.mark.filterwarnings("error")


def by_trees_that_left_out(forest, X):
    left_out = [np.bincount(rows, minlength=len(X)) == 0 for rows in forest.estimators_samples_]
    total = sum(values(tree, X).T * out for tree, out in zip(forest, left_out, strict=True))
    with np.errstate(invalid="ignore"):
        return (total / sum(left_out)).T


def assert_trees_grew_on_their_samples(forest, y):
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert tree.tree_.n_node_samples[0] == len(set(rows))
        assert_allclose(tree.tree_.value[0, 0, 0], y[rows].mean())


@pytest.mark.parametrize("kind", FORESTS)
def test_out_of_bag_rows_are_scored_by_the_trees_that_left_them_out(kind):
    forest = small(kind, bootstrap=True, oob_score=True, n_estimators=3)
    X, y = numeric(forest)
    with pytest.warns(UserWarning, match="Some inputs do not have OOB scores") as seen:
        forest.fit(X, y)
    assert [warning.filename for warning in seen] == [__file__]
    expected = by_trees_that_left_out(forest, X)
    scored = ~np.isnan(expected.reshape(len(X), -1)[:, 0])
    if is_classifier(forest):
        assert_allclose(forest.oob_decision_function_, expected)
        assert forest.oob_score_ == np.mean(expected.argmax(axis=1)[scored] == y[scored])
    else:
        assert_allclose(forest.oob_prediction_, expected)
        assert_allclose(forest.oob_score_, metrics.r2_score(y[scored], expected[scored]))


def test_oob_score_may_be_a_function_and_goes_with_the_next_fit():
    forest = small(spinney.RandomForestRegressor, oob_score=metrics.max_error, n_estimators=40)
    X, y = numeric(forest)
    assert forest.fit(X, y).oob_score_ == np.abs(y - forest.oob_prediction_).max()
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_out_of_bag_with_several_outputs():
    X, y = numeric(spinney.RandomForestRegressor())
    options = {"oob_score": True, "n_estimators": 40}
    numbers = small(spinney.RandomForestRegressor, **options).fit(X, np.c_[y, -y])
    assert_allclose(numbers.oob_prediction_[:, 0], -numbers.oob_prediction_[:, 1])
    labels = small(spinney.RandomForestClassifier, **options).fit(X, X[:, :3] > 0.5)
    assert labels.oob_decision_function_.shape == (200, 2, 3)
    right = labels.oob_decision_function_.argmax(axis=1) == (X[:, :3] > 0.5)
    assert labels.oob_score_ == right.all(axis=1).mean()


def test_samples_follow_weights_groups_and_max_samples():
    forest = small(spinney.RandomForestRegressor, max_samples=0.5)
    X, y = numeric(forest)
    forest.fit(X, y, sample_weight=np.arange(200) % 2 * 1000)
    assert all(len(rows) == 100 and (rows % 2).all() for rows in forest.estimators_samples_)
    assert_trees_grew_on_their_samples(forest, y)
    forest.fit(X, y, groups=np.arange(200) // 10)
    for rows in forest.estimators_samples_:
        assert not np.ptp(np.bincount(rows, minlength=200).reshape(20, 10), axis=1).any()
    assert_trees_grew_on_their_samples(forest, y)


@pytest.mark.parametrize("kind", FORESTS)
def test_a_warm_start_gives_the_forest_of_a_single_fit(kind):
    X, y = mixed(kind())
    options = {"bootstrap": True, "oob_score": True, "shrinkage": "auto"}
    whole = small(kind, **options, n_estimators=40).fit(X, y)
    warm = small(kind, **options, n_estimators=30, warm_start=True).fit(X, y)
    warm.set_params(n_estimators=40).fit(X, y)
    assert_array_equal(values(warm, X), values(whole, X))
    assert_array_equal(warm.estimators_samples_, whole.estimators_samples_)
    assert warm.oob_score_ == whole.oob_score_


def test_samples_stay_right_when_a_warm_start_draws_otherwise():
    forest = spinney.RandomForestRegressor(2, warm_start=True)
    X, y = numeric(forest)
    forest.fit(X, y).set_params(n_estimators=5, max_samples=30).fit(X, y)
    assert [len(rows) for rows in forest.estimators_samples_] == [200, 200, 30, 30, 30]
    assert_trees_grew_on_their_samples(forest, y)


def test_a_warm_start_codes_new_rows_as_the_first_were():
    forest = spinney.ExtraTreesClassifier(1, warm_start=True)
    forest.fit([["ash"], ["elm"], ["oak"]], ["a", "e", "o"])
    forest.set_params(n_estimators=2).fit([["oak"], ["elm"]], ["o", "e"])
    assert_array_equal(forest.predict_proba([["elm"], ["oak"]]), [[0, 1, 0], [0, 0, 1]])


@pytest.mark.parametrize(
    ("change", "rows", "shift", "message"),
    [
        ({"n_estimators": 9}, slice(None), 0, "must be larger or equal"),
        ({"criterion": "entropy"}, slice(None), 0, "criterion"),
        ({}, slice(None), 1, "classes that the forest lacks: 3"),
        ({"oob_score": True}, slice(None, None, -1), 0, "drew others"),
        ({"oob_score": True, "max_samples": 9}, slice(None), 0, "drew others"),
    ],
)
def test_a_warm_start_that_cannot_join_leaves_the_forest_as_it_was(change, rows, shift, message):
    forest = small(spinney.RandomForestClassifier, warm_start=True)
    X, y = numeric(forest)
    model = forest.fit(X, y).model_
    with pytest.raises(ValueError, match=message):
        forest.set_params(**{"n_estimators": 20} | change).fit(X[rows], y[rows] + shift)
    assert forest.model_ is model


def test_a_warm_start_with_no_more_trees_warns_but_can_add_a_score():
    forest = small(spinney.RandomForestRegressor, warm_start=True, n_estimators=40)
    X, y = numeric(forest)
    with pytest.warns(UserWarning, match="does not fit new trees"):
        forest.fit(X, y).set_params(oob_score=True).fit(X, y)
    assert_allclose(forest.oob_prediction_, by_trees_that_left_out(forest, X))


def test_only_verbose_prints_and_only_to_standard_error(capfd):
    forest = small(spinney.RandomForestRegressor)
    forest.fit(*numeric(forest))
    assert tuple(capfd.readouterr()) == ("", "")
    forest.set_params(verbose=1).fit(*numeric(forest))
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "10/10" in printed.err


@pytest.mark.parametrize("kind", [spinney.RandomForestClassifier, spinney.ExtraTreesRegressor])
def test_a_trees_clone_grows_it_again_from_its_rows(kind):
    X = np.random.default_rng(0).normal(size=(200, 8))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    forest = kind(3, max_features=0.5, bootstrap=True, random_state=0).fit(X, y)
    tree, rows = forest[1], forest.estimators_samples_[1]
    again = clone(tree).fit(X[rows], y[rows])
    assert_array_equal(again.tree_.feature, tree.tree_.feature)
    assert_array_equal(again.predict(X), tree.predict(X))


def test_a_name_for_groups_is_refused_with_advice():
    with pytest.raises(ValueError, match=r"Give X\['shop'\]"):
        spinney.RandomForestRegressor(2).fit([[0], [1]], [0.0, 1.0], groups="shop")
