"""On float32 values, with leaves too large for ties, a tree is scikit-learn's."""

import pickle

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose
from scipy import sparse

import spinney
from tests.estimators.examples import target_for, values
from tests.versions import require_sklearn

CRITERIA = [
    *(("DecisionTreeClassifier", name) for name in ("gini", "entropy", "log_loss")),
    *(("DecisionTreeRegressor", name) for name in ("squared_error", "absolute_error", "poisson")),
]


def table(estimator, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 5)).astype(np.float32)
    y = np.exp(X[:, 0] / 2 + np.sin(2 * X[:, 1]) + rng.normal(size=1500))
    # Weights that are all different keep class counts, and medians, from tying.
    return X, target_for(estimator, y), rng.uniform(0.5, 2, 1500)


def assert_same_tree(name, X, y, weights, **parameters):
    ours, theirs = (
        getattr(module, name)(min_samples_leaf=20, **parameters).fit(X, y, weights)
        for module in (spinney, sklearn.tree)
    )
    assert_allclose(values(ours, X), values(theirs, X), atol=1e-12)
    return ours, theirs


@pytest.mark.parametrize(("name", "criterion"), CRITERIA)
@pytest.mark.parametrize(
    "limit",
    [
        {},
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.003},
        {"min_weight_fraction_leaf": 0.05, "min_samples_split": 0.15},
        {"ccp_alpha": 0.004},
    ],
    ids=str,
)
def test_each_criterion_under_each_limit(name, criterion, limit):
    if criterion == "absolute_error":
        require_sklearn("1.8", "finds other cuts for weighted absolute error")
    rows = table(getattr(spinney, name)())
    ours, theirs = assert_same_tree(name, *rows, criterion=criterion, **limit)
    assert_allclose(ours.tree_.impurity[0], theirs.tree_.impurity[0])


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
@pytest.mark.parametrize("form", ["gaps", "sparse", "outputs"])
def test_each_form_of_table(name, form):
    X, y, weights = table(getattr(spinney, name)())
    if form == "gaps":
        require_sklearn("1.8", "finds other cuts where there are gaps")
        X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    elif form == "sparse":
        X = sparse.csr_array(X * (abs(X) > 0.7))
    else:
        y = np.c_[y, y[::-1]]
    assert_same_tree(name, X, y, weights)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.3, 2: 0.4}], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_class_weights(class_weight, weighted):
    X, y, weights = table(spinney.DecisionTreeClassifier())
    weights = weights * (1 + y) if weighted else None
    assert_same_tree(
        "DecisionTreeClassifier", X, y, weights, class_weight=class_weight, max_depth=3
    )


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {0: 3.3}], ids=str)
def test_class_weights_in_a_forest_that_draws_nothing(class_weight):
    if isinstance(class_weight, str):
        require_sklearn("1.9", "balances a forest's classes without the rows' weights")
    X, y, weights = table(spinney.RandomForestClassifier())
    settings = {"bootstrap": False, "max_features": None, "min_samples_leaf": 20, "max_depth": 3}
    ours, theirs = (
        module.RandomForestClassifier(1, class_weight=class_weight, **settings)
        .fit(X, y, weights * (1 + y))
        .predict_proba(X)
        for module in (spinney, sklearn.ensemble)
    )
    assert_allclose(ours, theirs, atol=1e-12)


def test_monotonic_constraints_and_importances():
    rows = table(spinney.DecisionTreeRegressor())
    ours, theirs = assert_same_tree("DecisionTreeRegressor", *rows, monotonic_cst=[1, -1, 0, 1, 0])
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("ccp_alpha", [0, 0.001])
def test_constraints_clip_a_classifiers_shares_but_not_its_impurity(criterion, ccp_alpha):
    X, y, weights = table(spinney.DecisionTreeRegressor())
    settings = {"criterion": criterion, "ccp_alpha": ccp_alpha, "monotonic_cst": [1, 1, 0, 0, -1]}
    ours, theirs = assert_same_tree("DecisionTreeClassifier", X, y > 1, weights, **settings)
    for tree in (ours, pickle.loads(pickle.dumps(ours))):
        assert_allclose(tree.feature_importances_, theirs.feature_importances_, atol=1e-12)
