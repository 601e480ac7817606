"""The public metrics. Each takes weights and several outputs."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from spinney.core.arrays import Array, Floats
from spinney.scoring import sums
from spinney.scoring.arrays import (
    Scored,
    as_matrix,
    as_numbers,
    paired,
    require_finite,
    require_outputs,
    scored,
)
from spinney.scoring.sums import Level

Multioutput = Literal["uniform_average", "variance_weighted", "raw_values"]


@dataclass(frozen=True)
class SumsOfSquares:
    """`sst = ssr + sse + cross`. With several outputs, each field has one value per output."""

    sst: float | Floats
    ssr: float | Floats
    sse: float | Floats
    cross: float | Floats


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Classic R2: the share of squared error removed, against the scored rows' own mean.

    Several outputs are averaged. `multioutput="variance_weighted"` pools their errors instead,
    and `"raw_values"` gives an array of their scores in place of a float. A constant target gives
    NaN (no error) or minus infinity, with a warning.
    """
    pair = paired(y_true, y_pred, sample_weight)
    return _r2(pair, pair.actual, partial(sums.mean_level, weights=pair.weights), multioutput)


def r2_oos(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    y_train: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Out-of-sample R2: the share of squared error removed, against the training mean.

    Give either `y_train`, or `baseline`: a number, one per output, or one per scored value.
    `sample_weight` weighs the scored rows; after weighted training, pass the weighted training
    mean as `baseline`. `multioutput` is as in `r2_score`.
    """
    if (y_train is None) == (baseline is None):
        raise ValueError(
            "Give exactly one of y_train (the training targets) and baseline (their mean, "
            "or any forecast to beat). To score against the rows' own mean, use r2_score."
        )
    pair = paired(y_true, y_pred, sample_weight)
    if baseline is not None:
        return _r2(pair, _baseline_by_row(baseline, pair), Level, multioutput)
    train = as_matrix(np.asarray(y_train), "y_train")
    require_outputs(train, pair.actual.shape[1], "y_train")
    return _r2(pair, train, sums.mean_level, multioutput)


def mse(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """The mean squared error, averaged over outputs."""
    errors = _errors(scored(y_true, y_pred, sample_weight)).tolist()
    return float(sum(error * error / len(errors) for error in errors))


def pearson(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Pearson's r, averaged over outputs. NaN, with a warning, if either side is constant."""
    return _mean_correlation(scored(y_true, y_pred, sample_weight), sums.correlation)


def spearman(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Pearson's r of the ranks. Ties share their mean rank, and a weight counts as repeats."""
    return _mean_correlation(scored(y_true, y_pred, sample_weight), sums.rank_correlation)


def sums_of_squares(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> SumsOfSquares:
    """The total, regression and error sums of squares, and the cross term that links them."""
    pair = scored(y_true, y_pred, sample_weight)
    weights = 1.0 if sample_weight is None else np.asarray(sample_weight, float).ravel()[pair.kept]
    columns = []
    for actual, predicted in pair.outputs():
        level = sums.mean_level(actual, pair.weights)
        total, explained = sums.deviations(actual, level), sums.deviations(predicted, level)
        error = sums.difference(actual, predicted)
        factors = (total, total), (explained, explained), (error, error), (2 * error, explained)
        columns.append([float((weights * left * right).sum()) for left, right in factors])
    return SumsOfSquares(*(columns[0] if len(columns) == 1 else np.transpose(columns)))


def _errors(pair: Scored) -> Floats:
    return np.array([sums.root_mean_square(y, Level(p), pair.weights) for y, p in pair.outputs()])


def _baseline_by_row(baseline: ArrayLike, pair: Scored) -> Array:
    values = as_numbers(np.atleast_1d(baseline), "baseline")
    outputs = pair.actual.shape[1]
    if values.shape == (pair.given_rows, outputs):
        return values[pair.kept]
    if values.size in (1, outputs):
        return np.broadcast_to(values.ravel(), pair.actual.shape)
    raise ValueError(
        f"baseline has shape {np.shape(baseline)}. Give one number, one for each output, "
        f"or one for each value in the {pair.given_rows} rows of y_true."
    )


def _r2(
    pair: Scored,
    source: Array,
    level_of: Callable[[Array], Level],
    multioutput: Multioutput,
) -> float | Floats:
    """R2 against the baseline that `level_of` makes of each column of `source`."""
    if multioutput not in get_args(Multioutput):
        raise ValueError(
            f"multioutput is {multioutput!r}. "
            "Give 'uniform_average', 'variance_weighted' or 'raw_values'."
        )
    with np.errstate(all="ignore"):
        errors = _errors(pair)
        spreads = np.array(
            [
                sums.root_mean_square(actual, level_of(column), pair.weights)
                for actual, column in zip(pair.actual.T, source.T, strict=True)
            ]
        )
        if not np.isfinite([errors, spreads]).all():
            pair.finite()
            require_finite(source, "y_train")
            # All is finite, so differences of the very largest floats overflowed. R2 has no unit.
            smaller = replace(pair, actual=pair.actual / 8, predicted=pair.predicted / 8)
            return _r2(smaller, source / 8, level_of, multioutput)
        if multioutput == "variance_weighted":
            errors, spreads = np.array([math.hypot(*errors)]), np.array([math.hypot(*spreads)])
        scores: Floats = 1 - np.square(errors / spreads)
    if not spreads.all():
        warnings.warn(
            "R2 is undefined: the baseline makes no error, as when the target is constant.",
            stacklevel=3,
        )
    return scores if multioutput == "raw_values" else float(scores.mean())


def _mean_correlation(
    pair: Scored, measure: Callable[[Array, Array, Floats | None], float]
) -> float:
    result = float(np.mean([measure(y, p, pair.weights) for y, p in pair.outputs()]))
    if math.isnan(result):
        warnings.warn("The correlation is undefined: y_true or y_pred is constant.", stacklevel=3)
    return result
