"""Gradient boosting. scikit-learn reads parameters from each class's signature."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from spinney.base.arrays import Array, Floats
from spinney.base.messages import listing
from spinney.base.progress import progress_bar
from spinney.estimators.arguments import in_time
from spinney.estimators.base import Classifier, ModelMethods, Regressor
from spinney.estimators.parameters import (
    check_fit_options,
    jobs_or_all_cores,
    public_estimator,
)
from spinney.estimators.round_scorer import round_scorer
from spinney.learn.boost import Boost
from spinney.learn.learner import Fitted
from spinney.model.boosted import Boosted
from spinney.model.model import Model
from spinney.tables.dataset import Dataset, new_rows
from spinney.tables.pairing import require_paired
from spinney.tables.target import Outputs

_MEANINGS = {
    "loss": 'For classes "log_loss". For numbers "squared_error", "absolute_error", "quantile", '
    '"poisson" or "gamma".',
    "quantile": 'The quantile to predict with loss="quantile", between 0 and 1.',
    "learning_rate": "The factor on each tree's values.",
    "max_iter": "The most rounds. A round adds a tree, or with three classes or more one for each.",
    "max_leaf_nodes": "The most leaves in a tree, or None for no limit.",
    "min_samples_leaf": 'The fewest rows in a leaf. "auto" is 5, or fewer on a small table.',
    "l2_regularization": "Added to each leaf's hessian, which shrinks the values of small leaves. "
    "With more classes than rows for each, it is at least a row's mean weight.",
    "max_features": "The share of the columns that each node tries.",
    "max_bins": "The most bins for a column of numbers, up to 255. Missing values have one more.",
    "interaction_cst": 'Which columns one path may test together: "pairwise", "no_interactions", '
    "or a list of groups, by position or name. The columns in no group are one more group.",
    "warm_start": "Whether `fit` keeps the rounds it has, and adds more up to `max_iter`.",
    "early_stopping": "Whether to stop once the score no longer improves, and keep the rounds up "
    'to the best. "auto" does with more than 10,000 rows, or with `X_val`.',
    "scoring": 'What early stopping judges by: "loss", a scorer or its name, or None for `score`.',
    "validation_fraction": "The share or number of rows held out for early stopping, or None to "
    "judge by the training rows.",
    "n_iter_no_change": "Stop after so many rounds without an improvement.",
    "tol": "The least change that counts as an improvement.",
    "class_weight": 'A weight for each class: a dict, or "balanced" for equal totals.',
    "subsample": "The share of the rows that each round learns from.",
    "n_jobs": "The number of threads: None or -1 is all cores. It never changes the result.",
}


class BoostEstimator(ModelMethods):
    # With routing on, `groups` meant for a splitter must not be an error here.
    __metadata_request__fit: ClassVar = {"groups": False, "time": False}

    _learner_type = Boost
    _meanings = _MEANINGS

    n_jobs: int | None
    scoring: Any
    verbose: int
    warm_start: bool

    def _learner(self) -> Boost:
        check_fit_options(self.warm_start, self.verbose)
        learner = super()._learner()
        assert isinstance(learner, Boost)
        return learner

    @property
    def _threads(self) -> int:
        return jobs_or_all_cores(self.n_jobs)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Grow the rounds.

        `X` is an array, a list of rows, a sparse matrix, or a pandas, polars or Arrow table, with
        its text, dates and gaps as they are. Early stopping judges by `X_val` and `y_val`, or else
        by rows that it holds out: whole `groups`, or the latest by `time`, which is an array or a
        column's name.
        """
        learner, threads = self._learner(), self._threads
        earlier = self.model_ if self.warm_start and self.__sklearn_is_fitted__() else None
        require_paired(X, y)
        table = self._encoded(X) if earlier is None else self._table(X)
        data = self._dataset_on(table, y, sample_weight, groups)
        data = in_time(data, X, groups, time)
        outputs = data.outputs if earlier is None else earlier.outputs
        validation = _validation(learner, data, outputs, X_val, y_val, sample_weight_val)
        scorer = round_scorer(self.scoring, learner.loss_for(data).link, outputs)
        if earlier is not None:
            # One seed throughout gives the rounds that a single fit would have grown.
            learner = replace(learner, seed=earlier.settings.get("seed", learner.seed))
        with progress_bar("Boosting", bool(self.verbose)) as progress:
            model = learner.boost(
                data, threads, progress, validation=validation, scorer=scorer, earlier=earlier
            )
        return self._adopt(Fitted(model, data))

    def _attributes_of(self, model: Model) -> dict[str, Any]:
        part = _boosters(model)[0]
        train, validation, *_ = *part.history, np.zeros(0), np.zeros(0)
        return super()._attributes_of(model) | {
            "n_iter_": max(one.rounds for one in _boosters(model)),
            "n_trees_per_iteration_": len(part.start),
            "do_early_stopping_": bool(len(train)),
            "train_score_": train,
            "validation_score_": validation,
        }

    def _stages(self, X: Any, *, linked: bool = True) -> Iterator[Floats]:
        """After each round: the prediction, or the scores. A part that has ended stays as it is."""
        table = self._model.features.of(self._table(X))
        threads, parts = self._threads, _boosters(self._model)
        stages = [part.staged_scores(table, threads) for part in parts]
        latest: list[Floats] = [np.zeros(0)] * len(parts)
        for _ in range(max(part.rounds for part in parts)):
            for place, part in enumerate(parts):
                if (scores := next(stages[place], None)) is not None:
                    latest[place] = part.weight * (part.linked(scores) if linked else scores)
            yield sum(latest[1:], latest[0])


def _boosters(model: Model) -> list[Boosted]:
    return [part for part in model.parts if isinstance(part, Boosted)]


def _validation(
    learner: Boost, data: Dataset, outputs: Outputs, X: Any, y: Any, weights: Any
) -> Dataset | None:
    if X is None and y is None:
        return None
    if X is None or y is None:
        given, absent = ("X_val", "y_val") if y is None else ("y_val", "X_val")
        raise ValueError(f"{given} is provided, but {absent} was not provided.")
    if not learner.early_stopping:
        raise ValueError(
            "X_val and y_val are passed to fit while at the same time early_stopping is False. "
            "Set it to True, or leave them out."
        )
    require_paired(X, y)
    rows = new_rows(data.schema, outputs, X, y, weights)
    if rows.outputs.width > outputs.width:
        unseen = rows.outputs.labels[0][outputs.width :]
        raise ValueError(f"y_val has classes that y lacks: {listing(unseen)}. Drop those rows.")
    return rows


@public_estimator
class HistGradientBoostingClassifier(Classifier, BoostEstimator):
    """Gradient boosting for classes: a sum of small trees on binned columns.

    It stands in for scikit-learn's class of this name, and also takes text and dates.

    After `fit`, `n_iter_` is the number of rounds kept, and `n_trees_per_iteration_` the trees in
    each. If `do_early_stopping_`, `train_score_` and `validation_score_` have the scores by round.
    """

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int | Literal["auto"] = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | Literal["auto"] = "auto",
        scoring: Any = "loss",
        validation_fraction: int | float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        class_weight: Any = None,
        subsample: float = 1.0,
        splitter: str = "best",
        n_jobs: int | None = None,
        positive: Any = None,
        threshold: float | None = None,
        derive: bool = False,
    ) -> None:
        self._keep(locals())

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second of two classes; or rows x classes, before the softmax."""
        table, threads, parts = self._table(X), self._threads, _boosters(self._model)
        if len(parts) > 1:
            return _scores_of(self._model.predict(table, threads))
        return _squeezed(parts[0].scores(self._model.features.of(table), threads))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        if len(self._model.parts) > 1:
            return map(_scores_of, self._stages(X))
        return map(_squeezed, self._stages(X, linked=False))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return self._stages(X)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return (self._model.labels(shares)[0] for shares in self._stages(X))


def _squeezed(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _scores_of(probabilities: Floats) -> Floats:
    """Scores that give these, for a mean of several boosters."""
    with np.errstate(divide="ignore"):
        logs = np.log(probabilities)
    return np.asarray(logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs)


@public_estimator
class HistGradientBoostingRegressor(Regressor, BoostEstimator):
    """Gradient boosting for numbers: a sum of small trees on binned columns.

    It stands in for scikit-learn's class of this name, and also takes text and dates.

    After `fit`, `n_iter_` is the number of rounds kept, and `n_trees_per_iteration_` the trees in
    each. If `do_early_stopping_`, `train_score_` and `validation_score_` have the scores by round.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int | Literal["auto"] = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | Literal["auto"] = "auto",
        scoring: Any = "loss",
        validation_fraction: int | float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        subsample: float = 1.0,
        splitter: str = "best",
        n_jobs: int | None = None,
        derive: bool = False,
        log_target: bool = False,
    ) -> None:
        self._keep(locals())

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        return map(_squeezed, self._stages(X))
