"""Random forests and extra trees. scikit-learn reads parameters from each class's signature."""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.sparse import hstack
from sklearn import ensemble as namesakes
from sklearn.base import MetaEstimatorMixin, MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from spinney.base.arrays import Array, Floats, Ints
from spinney.base.messages import warn
from spinney.base.progress import progress_bar
from spinney.core import bootstrap
from spinney.estimators.arguments import in_time
from spinney.estimators.base import Classifier, ModelMethods, Regressor
from spinney.estimators.parameters import (
    check_fit_options,
    parameter_names,
    public_estimator,
    saved_parameters,
    with_cut_off,
    with_parameters,
)
from spinney.estimators.tree_view import paths_to
from spinney.estimators.trees import CartTree, DecisionTreeClassifier, DecisionTreeRegressor
from spinney.learn.bags import Bags
from spinney.learn.cart import Cart
from spinney.learn.forest import ExtraTrees, Forest
from spinney.learn.learner import Fitted, refusal
from spinney.learn.warm_start import has_trees_to_add
from spinney.model.model import Model
from spinney.scoring.metrics import r2_score
from spinney.tables.pairing import require_paired
from spinney.tables.target import Target

# One fit's draws: the fields of its `bags`, and the `first` tree that it grew. Each warm start
# adds one.
Draws = dict[str, Any]
Metric = Callable[[Array, Array], float]


class ForestEstimator(MultiOutputMixin, MetaEstimatorMixin, ModelMethods):
    # With routing on, `groups` meant for a splitter must not be an error here.
    __metadata_request__fit: ClassVar = {"groups": False, "time": False}

    _meanings: ClassVar = {
        "min_samples_leaf": 'The fewest rows in a leaf: a count, or a share of all. "auto" is 1, '
        "or more on a large table where that costs no skill on held-out rows."
    }
    _tree_class: ClassVar[type[CartTree]]

    bootstrap: bool
    oob_score: bool | Callable[[Any, Any], float]
    verbose: int
    warm_start: bool
    _draws_: list[Draws]

    def _learner(self) -> Forest:
        if not (isinstance(self.oob_score, bool | np.bool_) or callable(self.oob_score)):
            raise refusal("oob_score", "True, False or a function", self.oob_score)
        check_fit_options(self.warm_start, self.verbose)
        learner = super()._learner()
        if self.oob_score and not self.bootstrap:
            raise ValueError("Out of bag estimation only available if bootstrap=True.")
        assert isinstance(learner, Forest)
        return learner

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Grow the forest.

        `X` is an array, a list of rows, a sparse matrix, or a pandas, polars or Arrow table, with
        its text, dates and gaps as they are. A bootstrap draws rows in proportion to
        `sample_weight`. With `groups` it draws whole groups, so that out-of-bag rows are from
        groups that the tree never saw. With `time`, an array or a column's name, intervals are
        calibrated for later rows.
        """
        learner, workers = self._learner(), self._workers()
        warm = self.warm_start and self.__sklearn_is_fitted__()
        if warm and not self._has_work(learner):
            return self
        require_paired(X, y)
        table = self._table(X) if warm else self._encoded(X)
        data = self._dataset_on(table, y, sample_weight, groups)
        data = in_time(data, X, groups, time)
        if learner.out_of_bag:
            _require_scorable(data.target)
        with progress_bar("Growing trees", bool(self.verbose)) as progress:
            if not warm:
                return self._adopt(learner.fit(data, workers, progress))
            first, draws = len(self), self._draws_
            self._adopt(learner.add_trees(self.model_, data, workers, progress))
        self._draws_ = draws + [{**entry, "first": first} for entry in self._draws_]
        return self

    def _has_work(self, learner: Forest) -> bool:
        """Whether there are trees to add, or an out-of-bag score that wasn't asked for before."""
        unscored = learner.out_of_bag and not hasattr(self, "oob_score_")
        return has_trees_to_add(self.model_, learner.n_estimators) or unscored

    def _adopt(self, fitted: Fitted) -> Self:
        state: dict[str, Any] = {"_draws_": _draws_of(fitted.bags)}
        if self.oob_score and fitted.out_of_bag is not None:
            metric = self.oob_score if callable(self.oob_score) else None
            deciding = replace(fitted, model=with_cut_off(fitted.model, vars(self)))
            state |= _out_of_bag_attributes(deciding, metric)
        return self._become(with_parameters(fitted.model, vars(self)), state)

    def _restore(self, model: Model) -> Self:
        return self._become(model, {"_draws_": []})

    @property
    def estimator(self) -> CartTree:
        """The kind of tree that the forest grows, unfitted."""
        parameters = {
            "splitter": "random" if issubclass(self._learner_type, ExtraTrees) else "best"
        }
        return self._tree_class(**parameters)

    @property
    def estimator_(self) -> CartTree:
        """`estimator`, once the forest is fitted."""
        check_is_fitted(self)
        return self.estimator

    @property
    def estimator_params(self) -> tuple[str, ...]:
        """The parameters that the forest passes to its trees. Class weights act on its draws."""
        shared = set(parameter_names(type(self))) & set(parameter_names(self._tree_class))
        return tuple(sorted(shared - {"class_weight", "n_jobs", "threshold"}))

    @property
    def estimators_(self) -> tuple[CartTree, ...]:
        """The fitted trees, as read-only views. The forest predicts their mean.

        With `log_target`, that is their geometric mean.
        """
        model = self._model
        if "trees" not in self._views_:
            saved = saved_parameters(model)
            parameters = self.estimator.get_params()
            parameters |= {name: saved[name] for name in self.estimator_params if name in saved}
            seeds = (bootstrap.tree_seed(saved.get("seed", 0), tree) for tree in range(len(self)))
            self._views_["trees"] = tuple(
                self._tree_class(**parameters | {"random_state": seed})._become(
                    model.one_tree(tree, Cart.name), {}
                )
                for tree, seed in enumerate(seeds)
            )
        trees: tuple[CartTree, ...] = self._views_["trees"]
        return trees

    @property
    def estimators_samples_(self) -> list[Ints]:
        """For each tree the rows that it drew, in rising order and with their repeats."""
        trees = self._model.tree_count
        return _drawn_rows(self._draws_, trees)

    def apply(self, X: Any) -> Array:
        """Rows x trees: the leaf that each row reaches, as numbered in that tree's `tree_`."""
        ends = self._ends(X).astype(np.intp)
        for tree, leaves in zip(self, ends.T, strict=True):
            leaves[:] = tree.tree_.numbers[leaves]
        return ends

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """A sparse rows x nodes matrix of the nodes visited, and where each tree's nodes start."""
        model = self._model
        paths = [
            paths_to(model.nodes(tree), self[tree].tree_.numbers, leaves)
            for tree, leaves in enumerate(self._ends(X).T)
        ]
        return hstack(paths, format="csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    def __len__(self) -> int:
        return self._model.tree_count

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[CartTree]:
        return iter(self.estimators_)


class ForestClassifier(Classifier, ForestEstimator):
    _tree_class = DecisionTreeClassifier

    def _attributes_of(self, model: Model) -> dict[str, Any]:
        attributes = super()._attributes_of(model)
        if len(model.outputs) > 1:
            # scikit-learn's trees give an array here, and its forests a list.
            attributes["n_classes_"] = list(model.outputs.class_counts)
        return attributes


class ForestRegressor(Regressor, ForestEstimator):
    _tree_class = DecisionTreeRegressor

    def predict_quantiles(self, X: Any, q: Any) -> Floats:
        """Rows x len(q): the target's quantiles `q`, each from 0 to 1. Needs `quantiles=True`."""
        return self._model.predict_quantiles(self._table(X), q, self._threads)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Rows x 2: bounds that hold the target at the rate `coverage`. Needs `quantiles=True`."""
        return self._model.predict_interval(self._table(X), coverage, self._threads)


@public_estimator
class RandomForestClassifier(ForestClassifier):
    """A random forest for classes: the mean of exact CART trees, each on its own draw of rows.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    _learner_type = Forest

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float | Literal["auto"] = 1,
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
        calibrate: bool = False,
        positive: Any = None,
        threshold: float | None = None,
        derive: bool = False,
    ) -> None:
        self._keep(locals())


@public_estimator
class RandomForestRegressor(ForestRegressor):
    """A random forest for numbers: the mean of exact CART trees, each on its own draw of rows.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    _learner_type = Forest

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float | Literal["auto"] = 1,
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
        derive: bool = False,
        log_target: bool = False,
    ) -> None:
        self._keep(locals())


@public_estimator
class ExtraTreesClassifier(ForestClassifier):
    """Extremely randomised trees for classes: each node takes the best of some random cuts.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    _learner_type = ExtraTrees

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float | Literal["auto"] = 1,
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
        calibrate: bool = False,
        positive: Any = None,
        threshold: float | None = None,
        derive: bool = False,
    ) -> None:
        self._keep(locals())


@public_estimator
class ExtraTreesRegressor(ForestRegressor):
    """Extremely randomised trees for numbers: each node takes the best of some random cuts.

    It stands in for scikit-learn's class of this name, and also takes text and dates.
    """

    _learner_type = ExtraTrees

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float | Literal["auto"] = 1,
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
        derive: bool = False,
        log_target: bool = False,
    ) -> None:
        self._keep(locals())


# The shap package asks `isinstance` before it reads `estimators_`, and reads both kinds of forest
# alike. Neither regressor passes for a RandomForestRegressor, since `partial_dependence` would
# then skip `predict`, and with it the matching of columns by name.
namesakes.RandomForestClassifier.register(RandomForestClassifier)
namesakes.ExtraTreesClassifier.register(ExtraTreesClassifier)
namesakes.ExtraTreesRegressor.register(ForestRegressor)


def _draws_of(bags: Bags | None) -> list[Draws]:
    if bags is None:
        return []
    return [{"first": 0, "bags": {entry.name: getattr(bags, entry.name) for entry in fields(bags)}}]


def _drawn_rows(draws: list[Draws], trees: int) -> list[Ints]:
    if not draws or draws[0]["first"] > 0:
        raise AttributeError(
            "estimators_samples_ is unknown for a forest that was loaded from a model file, or "
            "fitted in parts. A pickle keeps it."
        )
    samples = []
    stops = [entry["first"] for entry in draws[1:]] + [trees]
    for entry, stop in zip(draws, stops, strict=True):
        bags = Bags(**entry["bags"])
        rows = np.arange(bags.rows, dtype=np.int32)
        samples += [rows.repeat(bags.counts(tree)) for tree in range(entry["first"], stop)]
    return samples


def _require_scorable(target: Target) -> None:
    counts = target.outputs.class_counts
    if len(counts) > 1 and set(counts) != {2}:
        raise ValueError(
            "The type of target cannot be used to compute OOB estimates: with several outputs, "
            f"each must have two classes, but they have {counts}. Set oob_score=False."
        )


def _out_of_bag_attributes(fitted: Fitted, metric: Metric | None) -> dict[str, Any]:
    """Rows that every tree drew stay NaN, and out of the score."""
    model, target, values = fitted.model, fitted.data.target, fitted.out_of_bag
    assert values is not None
    scored = ~np.isnan(values[:, 0])
    if not scored.all():
        warn(
            f"Some inputs do not have OOB scores: every tree drew {(~scored).sum():,} of the "
            f"{len(scored):,} rows. They get NaN, and oob_score_ leaves them out. Grow more trees."
        )
    if model.outputs.classes is None:
        name, shaped, predicted, metric = "oob_prediction_", values, values, metric or r2_score
    else:
        shares = model.outputs.per_output(values)
        name, shaped, metric = "oob_decision_function_", np.stack(shares, -1), metric or _accuracy
        predicted = np.column_stack([model.winners(output) for output in shares])
    actual, predicted = _squeezed(target.values[scored]), _squeezed(predicted[scored])
    score = metric(actual, predicted) if scored.any() else math.nan
    return {name: _squeezed(shaped), "oob_score_": score}


def _squeezed(by_output: Array) -> Array:
    return by_output[..., 0] if by_output.shape[-1] == 1 else by_output


def _accuracy(actual: Array, predicted: Array) -> float:
    return float((actual == predicted).reshape(len(actual), -1).all(axis=1).mean())
