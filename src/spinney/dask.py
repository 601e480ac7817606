"""Fitting and predicting on a Dask cluster. It needs the extra `spinney[dask]`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from spinney.cluster import require_dask

if TYPE_CHECKING:
    from spinney.estimators.base import Estimator
    from spinney.learn.learner import Learner

__all__ = ["fit", "predict"]

_Fitted = TypeVar("_Fitted", bound="Estimator")


def fit(estimator: _Fitted, X: Any, y: Any, client: Any = None) -> _Fitted:
    """Fit a Spinney estimator on the workers of `client`, or of the current client, and return it.

    A table in memory gives the very model that `estimator.fit` would. So does a Dask DataFrame or
    array with one partition, or with at most 2**21 cells. A larger one is never gathered: its rows
    are shuffled into parts about the size of its partitions, and each tree grows on one part.
    Boosting gives a booster for each part, and predicts their mean.
    """
    require_dask("spinney.dask")
    from dask.base import is_dask_collection

    from spinney.cluster.workers import DaskWorkers

    _require_spinney(estimator)
    learner, client = estimator._learner(), _client(client)
    if getattr(estimator, "warm_start", False) and estimator.__sklearn_is_fitted__():
        raise ValueError("A cluster can't add trees to a fitted model. Set warm_start=False.")
    if is_dask_collection(X):
        return _fit_collection(estimator, learner, X, y, client)
    data = estimator._dataset(X, client.compute(y).result() if is_dask_collection(y) else y)
    return estimator._fit_on(data, DaskWorkers(estimator._threads, client))


def _fit_collection(estimator: _Fitted, learner: Learner, X: Any, y: Any, client: Any) -> _Fitted:
    from spinney.cluster.census import Coding, surveyed, take_census
    from spinney.cluster.frames import gathered, partitions_of
    from spinney.cluster.parts import Partitioned
    from spinney.estimators.base import Classifier
    from spinney.model.cut_off import checked_threshold, require_class_to_flag
    from spinney.tables.encoding import warn_of_ignored

    partitions = partitions_of(client, X, y)
    positive = getattr(estimator, "positive", None)
    coding = Coding(isinstance(estimator, Classifier), estimator.categorical_features, positive)
    coding = surveyed(client, partitions, coding)
    census = take_census(client, partitions, coding)
    if census.parts == 1:
        return fit(estimator, *gathered(client, partitions), client)
    if checked_threshold(getattr(estimator, "threshold", None)) is not None:
        require_class_to_flag(census.outputs, None)
    warn_of_ignored(coding.settled.ignored)
    fitted = Partitioned(client, partitions, coding, census).fit(learner, estimator._threads)
    # Whatever is row by row is for the rows of a sample, and so would not line up with y.
    estimator._adopt(replace(fitted, bags=None))
    for name in ("oob_prediction_", "oob_decision_function_"):
        estimator.__dict__.pop(name, None)
    return estimator


def predict(estimator: Estimator, X: Any) -> Any:
    """Predict partition by partition, computing nothing yet.

    A DataFrame gives a Dask Series with the same index, or a DataFrame for several outputs. An
    array gives a Dask array.
    """
    require_dask("spinney.dask")
    from spinney.cluster.frames import predictions

    _require_spinney(estimator)
    return predictions(estimator._model, X)


def _require_spinney(estimator: object) -> None:
    from spinney.estimators.base import Estimator

    if not isinstance(estimator, Estimator):
        raise TypeError(f"estimator must be one of Spinney's, not a {type(estimator).__name__}.")


def _client(given: Any) -> Any:
    import distributed

    if given is None:
        try:
            return distributed.get_client()
        except ValueError:
            raise ValueError(
                "There is no Dask client. Make one with dask.distributed.Client(), or pass client=."
            ) from None
    if not isinstance(given, distributed.Client):
        raise TypeError(f"client must be a dask.distributed.Client, not {given!r}.")
    return given
