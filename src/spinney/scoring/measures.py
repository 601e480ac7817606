"""A scorecard's figures, worked out from held-out predictions."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spinney.base import sums
from spinney.base.arrays import Array, Floats
from spinney.base.sums import Level, Wide
from spinney.model.cut_off import checked_threshold, likeliest, require_class_to_flag, winners
from spinney.scoring.cautions import score_cautions
from spinney.scoring.held_out import HeldOut
from spinney.scoring.interval import Losses, skill
from spinney.scoring.ranking import Ranking, ranking_of
from spinney.scoring.scorecard import Block, Scorecard, held_out_of, with_warnings
from spinney.tables.positive import rarer_class, with_positive

if TYPE_CHECKING:
    import polars as pl

_CUT_OFFS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# How far a model's mean may be from the baseline's, relative to their size and their spread.
_ROUNDING, _SUMMING = 2.0**-48, 1e-9


def make_scorecard(held: HeldOut) -> Scorecard:
    estimate = skill(held.losses)
    if len(held.target.outputs.labels) > 1:
        measures = mean_class_measures(held)
    elif held.target.classes is None:
        measures = {
            "r2_oos": estimate.value,
            **regression_measures(held),
            **_interval_measures(held),
        }
    else:
        measures = class_measures(held)
    card = Scorecard(
        skill=estimate.value,
        interval=(estimate.low, estimate.high),
        p_value=estimate.p_value,
        design=held.design.name,
        n=len(held.distinct_rows),
        warnings=[],
        predictions=held.in_row_order(),
        blocks=_blocks(held) if held.design.periods else None,
        baseline=None if held.given is None else held.given.name or "given",
        _held_out=held,
        **measures,
    )
    return with_warnings(card, [*held.design.notes, *score_cautions(card, held)])


def with_cut_off(card: Scorecard, threshold: Any, positive: Any) -> Scorecard:
    """The card of the same model with this cut-off and positive class. Either may be None."""
    held, threshold = held_out_of(card), checked_threshold(threshold)
    target = replace(held.target, outputs=with_positive(held.target.outputs, positive))
    if (threshold, target.outputs.positive) == (held.threshold, held.target.outputs.positive):
        return card
    held = replace(held, target=target, threshold=threshold)
    if threshold is not None:
        require_class_to_flag(held.trained_outputs, held.training_mean)
    return replace(card, _held_out=held, **class_measures(held))


def _blocks(held: HeldOut) -> list[Block]:
    units, counts = np.unique(held.design.units[held.distinct_rows], return_counts=True)
    pairs = zip(held.losses.model[:, None], held.losses.baseline[:, None], strict=True)
    periods = [held.design.periods[unit] for unit in units]
    return [
        Block(start, end, int(count), 1 - Losses(*pair).ratio())
        for (start, end), count, pair in zip(periods, counts, pairs, strict=True)
    ]


def regression_measures(held: HeldOut) -> dict[str, Any]:
    """Each is the plain average over outputs; `rmse` is the root of that `mse`."""
    weights = held.scored.row_weights
    outputs = list(zip(held.scored.values.T, held.predicted.T, strict=True))
    errors = [sums.mean_square(y, Level(p), weights) for y, p in outputs]
    spreads = [sums.mean_square(y, sums.mean_level(y, weights), weights) for y, _ in outputs]
    pairs = [
        (_beyond(y, level), _beyond(p, level))
        for (y, p), level in zip(outputs, held.baseline.T, strict=True)
    ]
    return {
        "r2": 1 - float(np.mean(list(map(Wide.over, errors, spreads)))),
        "mse": float(Wide.mean_of(errors)),
        "rmse": Wide.mean_of(errors).root(),
        "mae": float(Wide.mean_of([sums.mean_distance(y, Level(p), weights) for y, p in outputs])),
        "pearson": float(np.mean([sums.correlation(y, p, weights) for y, p in pairs])),
        "spearman": float(np.mean([sums.rank_correlation(y, p, weights) for y, p in pairs])),
    }


def _interval_measures(held: HeldOut) -> dict[str, float]:
    if held.bounds is None:
        return {}
    known = ~np.isnan(held.bounds[:, 0])
    if not known.any():
        return {"coverage": math.nan, "width": math.nan}
    actual, weights = held.scored.values[known, 0], held.scored.row_weights[known]
    low, high = held.bounds[known].T
    return {
        "coverage": float(np.average((low <= actual) & (actual <= high), weights=weights)),
        "width": float(sums.mean_distance(high, Level(low), weights)),
    }


def _beyond(values: Floats, baseline: Floats) -> Floats:
    """The values less their baselines, for figures that compare rows of different folds.

    Leaving a high row out lowers its own baseline, so pooled predictions that only follow the
    baseline would seem to know the opposite of the truth. Equal values stay equal, since the
    baseline would break their ties in the truth's favour.
    """
    if baseline.min() == baseline.max():
        return values
    ties = np.unique(values, return_inverse=True)[1]
    # Quarters can't overflow.
    levels = baseline / 4
    offsets = levels - levels[0]
    beyond = values / 4 - levels[0] - np.bincount(ties, offsets / np.bincount(ties)[ties])[ties]
    rounding = _ROUNDING * np.abs(levels).max() + _SUMMING * np.abs(offsets).max()
    return np.where(np.abs(beyond) > rounding, beyond, 0.0)


def class_measures(held: HeldOut) -> dict[str, Any]:
    scored, weights = held.scored, held.scored.row_weights
    actual, count = scored.codes, scored.outputs.width
    chosen = winners(held.predicted, held.positive, held.threshold)
    shares = np.einsum("r,rk->k", weights / weights.sum(), held.baseline)
    # Leaving a row out of even classes makes its own class the rarest, so the commonest class
    # of each fold would always be wrong, and flatter the model.
    pooled = held.design.mixes_rows and held.given is None
    unskilled = likeliest(shares if pooled else held.to_beat)
    with np.errstate(divide="ignore"):
        surprise = 0.0 - np.log(held.predicted[np.arange(len(actual)), actual])
    measures: dict[str, Any] = {
        "classes": scored.classes,
        "accuracy": float(np.average(actual == chosen, weights=weights)),
        "baseline_accuracy": float(np.average(actual == unskilled, weights=weights)),
        "log_loss": float(np.average(surprise, weights=weights)),
        "auc": _mean_auc(held, weights),
        "confusion": np.bincount(actual * count + chosen, scored.weights, count**2).reshape(
            count, count
        ),
    }
    if count == 2 and scored.classes is not None:
        measures["rarer_class"] = scored.classes[rarer_class(shares)]
    if (positive := held.positive) is not None and scored.classes is not None:
        ranking = ranking_of(held)
        measures["positive"] = scored.classes[positive]
        measures["thresholds"] = _thresholds(ranking.at(*_CUT_OFFS))
        measures["average_precision"] = ranking.average_precision
        measures["threshold"] = held.threshold
    return measures


def mean_class_measures(held: HeldOut) -> dict[str, Any]:
    """For several columns of classes: the plain average of each figure that is one number."""
    each = [class_measures(output) for output in held.by_output()]
    names = ("accuracy", "baseline_accuracy", "log_loss", "auc")
    return {name: float(np.mean([measures[name] for measures in each])) for name in names}


def _mean_auc(held: HeldOut, weights: Floats) -> float:
    """Each class against the rest, averaged over the classes that occur."""
    actual = held.scored.codes
    present = np.unique(actual)
    if len(present) < 2:
        return math.nan
    if held.target.outputs.width == 2:
        present = present[1:]
    scores = (
        _beyond(_log_odds(held.predicted[:, k]), _log_odds(held.baseline[:, k])) for k in present
    )
    pairs = zip(present, scores, strict=True)
    return float(np.mean([_auc(actual == k, own, weights) for k, own in pairs]))


def _log_odds(chances: Floats) -> Floats:
    """A baseline taken from the chances themselves would swamp those near 0 or 1."""
    least = np.finfo(np.float64).tiny
    return np.asarray(np.log(np.maximum(chances, least)) - np.log(np.maximum(1 - chances, least)))


def _auc(positive: Array, scores: Floats, weights: Floats) -> float:
    others = np.where(positive, 0, weights)
    below = np.average(sums.midranks(scores, others)[positive], weights=weights[positive])
    return float(below / others.sum())


def _thresholds(ranking: Ranking) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(
        {
            "threshold": ranking.cut_offs,
            "flagged": ranking.share,
            "precision": ranking.precision,
            "recall": ranking.recall,
            "lift": ranking.lift,
        }
    )
