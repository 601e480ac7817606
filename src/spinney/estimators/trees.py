"""The single trees: CART for classes and for numbers, ID3 and C4.5."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn import tree as namesakes
from sklearn.base import MultiOutputMixin
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from spinney.base.arrays import Array, Floats
from spinney.estimators.base import Classifier, ModelMethods, Regressor
from spinney.estimators.parameters import public_estimator
from spinney.estimators.sklearn_private import DependenceByWeight
from spinney.estimators.tree_view import TreeView, paths_to
from spinney.learn.cart import Cart
from spinney.learn.exact import columns_per_split
from spinney.learn.multiway import C45, ID3
from spinney.learn.pruning import pruning_path


class SingleTree(ModelMethods):
    # scikit-learn's ensembles pass `check_input`. Checking is cheap here, and always done.
    __metadata_request__fit: ClassVar = {"check_input": UNUSED}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree.

        `X` is an array, a list of rows, a sparse matrix, or a pandas, polars or Arrow table, with
        its text, dates and gaps as they are. A row of weight 0 is left out.
        """
        learner, workers = self._learner(), self._workers()
        return self._adopt(learner.fit(self._dataset(X, y, sample_weight), workers))

    @property
    def tree_(self) -> TreeView:
        """The nodes as read-only arrays, named as in scikit-learn and numbered depth first."""
        model = self._model
        if "tree" not in self._views_:
            self._views_["tree"] = TreeView(model)
        view: TreeView = self._views_["tree"]
        return view

    def get_depth(self) -> int:
        """The most tests on the way to any leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The node of `tree_` at which each row ends.

        That is a leaf, unless ID3 or C4.5 meets a value that has no single branch.
        """
        return self.tree_.numbers[self._ends(X)[:, 0]].astype(np.intp)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse rows x nodes matrix, with a 1 for each node of `tree_` that the row visits."""
        return paths_to(self._model.nodes(0), self.tree_.numbers, self._ends(X)[:, 0])


class CartTree(MultiOutputMixin, SingleTree):
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}

    _learner_type = Cart
    _warns_of_column_y = False

    @property
    def max_features_(self) -> int:
        """The number of columns that `max_features` came to."""
        model = self._model
        return columns_per_split(model.settings.get("max_features"), len(model.schema))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the full tree loses branches, and its leaves' `impurities`."""
        unpruned = self._learner_type.of(self._learner().settings() | {"ccp_alpha": 0.0})
        model = unpruned.fit(self._dataset(X, y, sample_weight), self._workers()).model
        alphas, impurities = pruning_path(model.nodes(0))
        return Bunch(ccp_alphas=alphas, impurities=impurities)


@public_estimator
class DecisionTreeClassifier(Classifier, CartTree):
    """A CART tree for classes, with exact splits on numbers, dates and sets of categories.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float | Literal["cv"] = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        positive: Any = None,
        threshold: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Each row's likeliest class, or its class by `threshold`; rows x outputs for several."""
        return super().predict(X)

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Rows x classes, in the order of `classes_`; a list of those for several outputs."""
        return super().predict_proba(X)


@public_estimator
class DecisionTreeRegressor(DependenceByWeight, Regressor, CartTree):
    """A CART tree for numbers, with exact splits on numbers, dates and sets of categories.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float | Literal["cv"] = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def predict(self, X: Any, check_input: bool = True) -> Floats:
        """A number for each row; rows x outputs for several outputs."""
        return super().predict(X)


@public_estimator
class ID3Classifier(Classifier, SingleTree):
    """Quinlan's ID3: an unpruned tree by information gain, with one branch for each category."""

    _learner_type = ID3
    # scikit-learn's pictures ask what `tree_.impurity` is.
    criterion = "entropy"

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        categorical_features: Any = None,
        positive: Any = None,
        threshold: float | None = None,
    ) -> None:
        self._keep(locals())


@public_estimator
class C45Classifier(Classifier, SingleTree):
    """Quinlan's C4.5, as Weka's J48 grows it: gain ratio, then pruning by estimated error.

    A row with a missing value goes down every branch, by the branch's share of the weight.
    """

    _learner_type = C45
    criterion = "entropy"

    def __init__(
        self,
        confidence: float = 0.25,
        min_cases: int = 2,
        prune: bool = True,
        subtree_raising: bool = True,
        *,
        max_depth: int | None = None,
        categorical_features: Any = None,
        positive: Any = None,
        threshold: float | None = None,
    ) -> None:
        self._keep(locals())


# `export_text`, `plot_tree` and the shap package ask `isinstance` before they read `tree_`.
namesakes.DecisionTreeClassifier.register(DecisionTreeClassifier)
namesakes.DecisionTreeRegressor.register(DecisionTreeRegressor)
# The shap package can't explain these, but only thus does its error point to `shap_values`.
namesakes.DecisionTreeClassifier.register(ID3Classifier)
namesakes.DecisionTreeClassifier.register(C45Classifier)
