"""What a plot is given, checked: a scorecard of the right kind, or a fitted Spinney model."""

from typing import Any

from spinney.base.threads import thread_count
from spinney.model.model import Model
from spinney.scoring.held_out import HeldOut
from spinney.scoring.scorecard import Scorecard, held_out_of
from spinney.tables.conforming import conform
from spinney.tables.table import Table


def _held_out(card: Any, plot: str) -> HeldOut:
    if not isinstance(card, Scorecard):
        raise TypeError(
            f"plot.{plot} takes a scorecard, but card is a {type(card).__name__}. Get one with "
            "spinney.evaluate(model, X, y)."
        )
    return held_out_of(card)


def held_numbers(card: Any, plot: str) -> HeldOut:
    held = _held_out(card, plot)
    if held.target.outputs.classes is not None:
        raise ValueError(
            f"plot.{plot} is for a regression, but this card scores classes. Use plot.calibration, "
            "roc, precision_recall or lift."
        )
    return held


def held_classes(card: Any, plot: str) -> HeldOut:
    held = _held_out(card, plot)
    if held.target.outputs.classes is None:
        raise ValueError(
            f"plot.{plot} is for a classifier, but this card scores a regression. Use "
            "plot.predictions, residuals or over_time."
        )
    return held


def model_of(estimator: Any, plot: str) -> Model:
    if isinstance(model := getattr(estimator, "model_", None), Model):
        return model
    if not isinstance(estimator, type) and hasattr(estimator, "to_rules"):
        # Asking for a fitted attribute raises scikit-learn's NotFittedError.
        _ = estimator.expected_value_
    kind = type(estimator)
    advice = "Fit one of Spinney's estimators, or read one with spinney.load."
    if hasattr(estimator, "steps"):
        advice = "If it ends in one, give pipeline[-1], with rows from pipeline[:-1].transform(X)."
    elif hasattr(estimator, "best_estimator_"):
        advice = "If it tuned one, give its best_estimator_."
    raise TypeError(
        f"plot.{plot} takes a fitted Spinney model, but model is a {kind.__name__} from "
        f"{kind.__module__.partition('.')[0]}. {advice}"
    )


def rows_for(estimator: Any, X: Any) -> Table:
    return conform(X, estimator.model_.schema, type(estimator).__name__)


def threads_of(estimator: Any) -> int:
    return thread_count(getattr(estimator, "n_jobs", None))
