"""Out-of-sample R2 as a scorer for scikit-learn's searches."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import check_is_fitted

from spinney.estimators.any_estimator import predictions
from spinney.model.model import Model
from spinney.scoring.cautions import UNDEFINED
from spinney.scoring.new_rows import Placing, hold_out_rows
from spinney.scoring.truth import Truth, encode_new_target, labels_of
from spinney.tables.target import encode_weights
from spinney.tables.warning import warn


def r2_oos_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """For `scoring=`: the skill of a fitted Spinney model against its own training mean.

    The model may end a pipeline. For a classifier this is the Brier skill.
    """
    model = fitted_model(estimator)[0]
    predicted = predictions(estimator, X, labels_of(model.outputs))
    target = encode_new_target(y, len(predicted), model.outputs)
    truth = Truth.of(target, encode_weights(sample_weight, len(predicted)))
    losses = hold_out_rows(truth, predicted, model.baseline, Placing()).losses
    if not losses.defined:
        warn(UNDEFINED)
    return 1 - losses.ratio()


def _request_for_weights() -> MetadataRequest:
    request = MetadataRequest(owner="r2_oos_scorer")
    request.score.add_request(param="sample_weight", alias=True)
    return request


# A search asks a scorer whether it takes weights: with metadata routing on, and with it off.
vars(r2_oos_scorer).update(
    get_metadata_routing=_request_for_weights, _accept_sample_weight=lambda: True
)


def fitted_model(estimator: Any) -> tuple[Model, list[Any]]:
    """The Spinney model at the end of pipelines and searches, and the transformers before it."""
    check_is_fitted(estimator)
    transformers = []
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        if isinstance(estimator, Pipeline):
            *steps, estimator = (step for _, step in estimator.steps)
            transformers += [step for step in steps if hasattr(step, "transform")]
        else:
            estimator = estimator.best_estimator_
    model = getattr(estimator, "model_", None)
    if not isinstance(model, Model):
        raise TypeError(
            f"{type(estimator).__name__} doesn't keep its training mean, as Spinney's models do. "
            "Use evaluate(estimator, X_train, y_train, test=(X_test, y_test)), or r2_oos."
        )
    return model, transformers
