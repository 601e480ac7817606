"""Each added method reaches its implementation, whose own tests go deeper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import spinney
from tests.estimators.examples import ALL, mixed, numeric, small, values


@pytest.mark.parametrize("kind", ALL)
def test_every_estimator_can_be_read_explained_and_exported(kind):
    X, y = mixed(kind())
    fitted = small(kind).fit(X, y)
    root = fitted.to_dict(max_depth=1)["nodes"][0]["column"]
    for write in (fitted.to_text, fitted.to_rules, fitted.to_svg, fitted.to_dot):
        assert root in write(tree=0, max_depth=1)
    total = fitted.shap_values(X).sum(axis=1) + fitted.expected_value_
    assert_allclose(total, values(fitted, X), atol=1e-9)
    assert "prediction" in fitted.to_sql("homes", dialect="sqlite")
    assert [given.name for given in fitted.to_onnx().graph.input] == X.columns


@pytest.mark.parametrize("name", ["to_text", "to_svg", "to_onnx", "get_depth"])
def test_an_unfitted_estimator_says_so(name):
    with pytest.raises(NotFittedError):
        getattr(spinney.C45Classifier(), name)()


def test_quantiles_and_intervals():
    forest = small(spinney.RandomForestRegressor, quantiles=True, n_estimators=40)
    X, y = numeric(forest)
    quantiles = forest.fit(X, y).predict_quantiles(X, [0.1, 0.5, 0.9])
    assert (np.diff(quantiles) >= 0).all()
    assert (quantiles.shape, forest.predict_interval(X).shape) == ((200, 3), (200, 2))


def test_the_pruning_path_ends_at_the_root_and_fits_nothing():
    tree = spinney.DecisionTreeRegressor(ccp_alpha=9.0)
    X, y = numeric(tree)
    path = tree.cost_complexity_pruning_path(X, y)
    assert_allclose(path.impurities[[0, -1]], [0, y.var()], atol=1e-12)
    assert path.ccp_alphas[0] == 0
    assert not hasattr(tree, "tree_")


def test_an_infinite_category_is_ready_for_json():
    tree = spinney.ID3Classifier(categorical_features=[0]).fit([[1.0], [np.inf]], ["a", "b"])
    assert tree.to_dict()["nodes"][0]["categories"] == [[1.0], ["inf"]]
