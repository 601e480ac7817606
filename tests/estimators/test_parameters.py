import inspect

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import spinney
from tests.estimators.examples import ALL, NAMESAKES, numeric, small


def namesake(kind):
    return getattr(sklearn.tree, kind.__name__, None) or getattr(sklearn.ensemble, kind.__name__)


@pytest.mark.parametrize("kind", NAMESAKES)
def test_parameters_and_defaults_are_scikit_learns(kind):
    def described(cls):
        return [(p.name, p.kind, p.default) for p in inspect.signature(cls).parameters.values()]

    theirs = described(namesake(kind))
    assert described(kind)[: len(theirs)] == theirs


@pytest.mark.parametrize("kind", NAMESAKES)
def test_every_method_and_fitted_attribute_of_scikit_learn_is_there(kind):
    bagged = {"bootstrap": True, "oob_score": True, "n_estimators": 30}
    options = bagged if hasattr(kind(), "bootstrap") else {}
    X, y = numeric(kind())
    ours, theirs = (cls(**options).fit(X, y) for cls in (kind, namesake(kind)))
    wanted = [name for name in dir(theirs) if not name.startswith("_")]
    # scikit-learn's regressors hold a class_weight that is no parameter of theirs.
    assert [name for name in wanted if not hasattr(ours, name)] in ([], ["class_weight"])


@pytest.mark.parametrize("kind", ALL)
def test_the_docstring_describes_each_parameter(kind):
    assert all(f"\n{name} : default=" in kind.__doc__ for name in kind().get_params())


@pytest.mark.parametrize(
    "wrong",
    [
        {"n_estimators": 0},
        {"max_depth": 2.5},
        {"criterion": "gini"},
        {"random_state": -1},
        {"random_state": "0"},
        {"oob_score": "yes"},
        {"warm_start": "no"},
        {"verbose": -1},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_parameter_out_of_range_is_named_and_leaves_no_fit(wrong):
    forest = spinney.RandomForestRegressor(**wrong)
    X, y = numeric(forest)
    with pytest.raises(ValueError, match=f"The '{next(iter(wrong))}' parameter must be"):
        forest.fit(X, y)
    with pytest.raises(NotFittedError):
        forest.predict(X)
    assert vars(forest).keys() == forest.get_params().keys()


@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_a_random_state_is_drawn_from(source):
    forest = small(spinney.RandomForestRegressor, random_state=source(5))
    X, y = numeric(forest)
    first, second = (forest.fit(X, y).predict(X) for _ in range(2))
    assert (first != second).any()
    assert_array_equal(forest.set_params(random_state=source(5)).fit(X, y).predict(X), first)


def test_without_a_seed_numpys_global_one_decides():
    forest = spinney.RandomForestRegressor(5)
    X, y = numeric(forest)
    results = []
    for seed in (1, 2, 1):
        np.random.seed(seed)
        results.append(forest.fit(X, y).predict(X).tobytes())
    assert results[0] == results[2] != results[1]


def test_friedman_mse_is_squared_error_with_a_warning():
    with pytest.warns(FutureWarning, match="friedman_mse"):
        assert spinney.ExtraTreesRegressor(criterion="friedman_mse").criterion == "squared_error"


@pytest.mark.parametrize("wanted", [None, "sqrt", "log2", 3, 0.01, 0.55, 1.0])
def test_max_features_resolves_as_in_scikit_learn(wanted):
    X, y = np.eye(40), np.arange(40.0)
    ours = spinney.DecisionTreeRegressor(max_features=wanted).fit(X, y)
    theirs = sklearn.tree.DecisionTreeRegressor(max_features=wanted).fit(X, y)
    assert ours.max_features_ == theirs.max_features_


def test_a_plain_tree_prunes_alike_without_a_seed():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    y = 2 * X[:, 0] + random.normal(size=200)
    tree = spinney.DecisionTreeRegressor(ccp_alpha="cv")
    assert len({tree.fit(X, y).get_n_leaves() for _ in range(20)}) == 1
