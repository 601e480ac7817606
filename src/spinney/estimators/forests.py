"""Random forests and extra trees. scikit-learn reads parameters from each class's signature."""

from collections.abc import Callable
from typing import Any, Literal

from sklearn import ensemble as namesakes

from spinney.estimators.docstrings import with_parameters_described
from spinney.estimators.ensemble import ForestClassifier, ForestRegressor


@with_parameters_described
class RandomForestClassifier(ForestClassifier):
    """A random forest for classes: the mean of exact CART trees, each on its own draw of rows.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    _learner = "forest"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[[Any, Any], float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        shrinkage: float | Literal["auto"] = 0,
    ) -> None:
        self._keep(locals())


@with_parameters_described
class RandomForestRegressor(ForestRegressor):
    """A random forest for numbers: the mean of exact CART trees, each on its own draw of rows.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    _learner = "forest"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[[Any, Any], float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        shrinkage: float | Literal["auto"] = 0,
        quantiles: bool = False,
    ) -> None:
        self._keep(locals())


@with_parameters_described
class ExtraTreesClassifier(ForestClassifier):
    """Extremely randomised trees for classes: each node takes the best of some random cuts.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    _learner = "extra-trees"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Any, Any], float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        shrinkage: float | Literal["auto"] = 0,
    ) -> None:
        self._keep(locals())


@with_parameters_described
class ExtraTreesRegressor(ForestRegressor):
    """Extremely randomised trees for numbers: each node takes the best of some random cuts.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    _learner = "extra-trees"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Any, Any], float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        shrinkage: float | Literal["auto"] = 0,
        quantiles: bool = False,
    ) -> None:
        self._keep(locals())


# The shap package asks `isinstance` before it reads `estimators_`, and reads both kinds of forest
# alike. Neither regressor passes for a RandomForestRegressor, since `partial_dependence` would
# then skip `predict`, and with it the matching of columns by name.
namesakes.RandomForestClassifier.register(RandomForestClassifier)
namesakes.ExtraTreesClassifier.register(ExtraTreesClassifier)
namesakes.ExtraTreesRegressor.register(ForestRegressor)
