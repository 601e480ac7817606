import numpy as np
import pytest
import sklearn
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingRegressor
from sklearn.feature_selection import RFE
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spinney
from tests.estimators.examples import mixed, numeric, small

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_a_search_in_processes_over_a_pipeline():
    forest = small(spinney.RandomForestRegressor)
    grid = {"randomforestregressor__max_depth": [1, 6]}
    pipeline = make_pipeline(StandardScaler(), forest)
    here, there = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs).fit(*numeric(forest)) for jobs in (1, 2)
    )
    assert there.best_params_ == {"randomforestregressor__max_depth": 6}
    assert there.best_score_ == here.best_score_


def test_boosted_stumps_are_scikit_learns():
    X, y = numeric(spinney.DecisionTreeClassifier())
    ours, theirs = (
        AdaBoostClassifier(module.DecisionTreeClassifier(max_depth=1), n_estimators=10).fit(X, y)
        for module in (spinney, sklearn.tree)
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


def test_bagging():
    tree = spinney.DecisionTreeRegressor()
    bagged = BaggingRegressor(tree, random_state=0).fit(*numeric(tree))
    assert bagged.score(*numeric(tree, seed=1)) > 0.9


@pytest.mark.parametrize("kind", [spinney.RandomForestClassifier, spinney.C45Classifier])
def test_calibration_on_a_table_with_text(kind):
    X, y = mixed(kind(), rows=400)
    calibrated = CalibratedClassifierCV(small(kind), cv=2).fit(X.to_pandas(), y)
    assert calibrated.score(*mixed(kind(), seed=1)) > 0.7


def test_selection_and_importance_find_the_columns_that_matter():
    forest = small(spinney.ExtraTreesRegressor)
    X, y = numeric(forest)
    assert_array_equal(RFE(forest).fit(X, y).support_, [True, True, False, False])
    found = permutation_importance(forest.fit(X, y), *numeric(forest, seed=1), random_state=0)
    assert_array_equal(np.argsort(-found.importances_mean)[:2], [0, 1])


def test_a_forests_partial_dependence_is_its_mean_prediction():
    forest = small(spinney.RandomForestRegressor)
    X, y = mixed(forest)
    reordered = X.to_pandas().iloc[:, ::-1]
    found = partial_dependence(forest.fit(X, y), reordered, ["wood"], categorical_features=["wood"])
    means = [forest.predict(reordered.assign(wood=wood)).mean() for wood in ("ash", "elm", "oak")]
    assert_allclose(found.average[0], means)


def test_a_trees_partial_dependence_is_scikit_learns():
    X, y = numeric(spinney.DecisionTreeRegressor(), rows=600)
    ours, theirs = (
        partial_dependence(
            module.DecisionTreeRegressor(min_samples_leaf=20).fit(X, y),
            X,
            [1, 3],
            grid_resolution=7,
        )
        for module in (spinney, sklearn.tree)
    )
    assert_allclose(ours.average, theirs.average)


def test_a_trees_partial_dependence_on_text():
    X = np.array([["ash", 0], ["elm", 0], ["ash", 1], ["elm", 1]], dtype=object)
    tree = spinney.DecisionTreeRegressor().fit(X, [1, 2, 11, 14])
    assert_allclose(partial_dependence(tree, X, [0], categorical_features=[0]).average, [[6, 8]])


def test_groups_are_routed_to_a_forest_only_on_request():
    forest = small(spinney.RandomForestRegressor)
    X, y = numeric(forest)

    def draws_whole_groups():
        params = {"groups": np.arange(200) // 2}
        run = cross_validate(forest, X, y, cv=GroupKFold(2), params=params, return_estimator=True)
        counts = np.bincount(run["estimator"][0].estimators_samples_[0], minlength=100)
        return (counts[::2] == counts[1::2]).all()

    with sklearn.config_context(enable_metadata_routing=True):
        assert not draws_whole_groups()
        forest.set_fit_request(groups=True)
        assert draws_whole_groups()
        tree = spinney.DecisionTreeClassifier().get_metadata_routing()
        assert "check_input" not in str(tree)
