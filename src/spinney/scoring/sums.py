"""Means, distances and ranks that stay accurate at any dtype, offset and scale."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from spinney.core.arrays import Array, Floats

# Temporaries of this many rows stay in the processor's cache.
_BLOCK = 1 << 16
# Without their low 11 bits, 64-bit integers are exact in float64.
_LOW_BITS = (1 << 11) - 1
# Squares that underflowed can't matter to a sum above this.
_SAFE_SUM = 1e-250


class Level(NamedTuple):
    """The number, or numbers row by row, `origin + shift`, which one float might round."""

    origin: Any
    shift: float = 0.0


def difference(left: Array, right: Any) -> Floats:
    """`left - right` in a new float64 array, rounded only after the subtraction."""
    left_high, left_low = _halves(left)
    right_high, right_low = _halves(np.asarray(right))
    result: Floats = left_high - right_high
    if np.ndim(left_low) or np.ndim(right_low) or right_low:
        result += left_low - right_low
    return result


def mean_level(values: Array, weights: Floats | None = None) -> Level:
    """The weighted mean. Measured from one of the values, that of a constant is exact."""
    origin = values[0 if weights is None else weights.argmax()]
    total = len(values) if weights is None else float(weights.sum())
    shift = 0.0
    for rows in _blocks(len(values)):
        offsets = difference(values[rows], origin)
        factors = () if weights is None else (weights[rows],)
        part = _sum_of_products(offsets, *factors) / total
        shift += part if math.isfinite(part) else _sum_of_products(offsets / total, *factors)
    return Level(origin, shift)


def mean(values: Array, weights: Floats | None = None) -> float:
    level = mean_level(values, weights)
    return float(level.origin) + level.shift


def deviations(values: Array, level: Level) -> Floats:
    result = difference(values, level.origin)
    if level.shift:
        result -= level.shift
    return result


def root_mean_square(values: Array, level: Level, weights: Floats | None = None) -> float:
    """The typical distance from `level`. A root stays in range where its square would not."""
    by_row = np.ndim(level.origin) > 0
    root_total = math.sqrt(len(values) if weights is None else weights.sum())
    lengths = []
    for rows in _blocks(len(values)):
        part = deviations(values[rows], Level(level.origin[rows], level.shift) if by_row else level)
        lengths.append(_length(part, None if weights is None else weights[rows], root_total))
    return math.hypot(*lengths)


def correlation(left: Array, right: Array, weights: Floats | None = None) -> float:
    """Pearson's r, or NaN if either side is constant."""
    standardised = []
    for values in (left, right):
        level = mean_level(values, weights)
        spread = root_mean_square(values, level, weights)
        if spread == 0:
            return math.nan
        standardised.append(deviations(values, level) / spread)
    return float(np.clip(np.average(standardised[0] * standardised[1], weights=weights), -1, 1))


def rank_correlation(left: Array, right: Array, weights: Floats | None = None) -> float:
    return correlation(midranks(left, weights), midranks(right, weights), weights)


def midranks(values: Array, weights: Floats | None = None) -> Floats:
    """For each value, the weight below it plus half the weight tied with it."""
    codes = np.unique(values, return_inverse=True)[1]
    tied = np.bincount(codes, weights)
    ranks: Floats = (np.cumsum(tied) - tied / 2)[codes]
    return ranks


def sums_by(codes: Array, values: Floats, count: int = 0) -> Floats:
    """Add up the rows of `values` that share a code."""
    return np.column_stack([np.bincount(codes, column, count) for column in values.T])


def sums_of_others(values: Floats) -> Floats:
    """For each row the sum of all other rows. Subtracting it from the total could cancel."""
    others = np.zeros_like(values)
    others[1:] += np.cumsum(values[:-1], axis=0)
    others[:-1] += np.cumsum(values[:0:-1], axis=0)[::-1]
    return others


def _blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK))


def _halves(values: Array) -> tuple[Floats, Any]:
    """Two float64 parts that add up to `values` exactly."""
    if values.dtype.kind in "iu" and values.itemsize == 8:
        low = values & _LOW_BITS
        return (values - low).astype(np.float64), low.astype(np.float64)
    high = values.astype(np.float64, copy=False)
    return high, (values - high).astype(np.float64) if values.itemsize > 8 else 0.0


def _sum_of_products(*factors: Floats) -> float:
    # One pass, and unlike BLAS the same bits for any number of threads.
    return float(np.einsum(",".join("i" * len(factors)) + "->", *factors))


def _length(vector: Floats, weights: Floats | None, divisor: float) -> float:
    squares = _sum_of_products(vector, vector, *(() if weights is None else (weights,)))
    if _SAFE_SUM < squares < math.inf:
        return math.sqrt(squares) / divisor
    vector = vector if weights is None else vector * np.sqrt(weights)
    largest = float(np.abs(vector).max())
    if largest in (0, math.inf):
        return largest
    return largest * (math.sqrt(np.square(vector / largest).sum()) / divisor)
