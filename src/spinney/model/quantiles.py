"""Quantiles and intervals from a quantile forest (Meinshausen, 2006)."""

import warnings
from numbers import Real
from typing import Any

import numpy as np

from spinney.core.arrays import Floats
from spinney.core.mixtures import Mixture
from spinney.core.threads import map_in_order
from spinney.model.model import Model
from spinney.model.spread import Calibration, LeafTargets, Spread
from spinney.tables.table import Table

# A level this close to a step of the distribution counts as on it, whichever way sums round.
_ROUNDING = 1e-11
# Rows x trees x levels in one call of the kernel: little memory, and Ctrl-C gets in between.
_SEARCHES_AT_ONCE = 2**21
_TOLERATED_SHORTFALL = 0.01


def predict_quantiles(model: Model, table: Table, q: Any, threads: int = 1) -> Floats:
    """Rows x len(q). Each is a training target: the least with a share `q` at or below it."""
    return _at_levels(model, table, _levels(q) - _ROUNDING, threads)


def predict_interval(model: Model, table: Table, coverage: float = 0.9, threads: int = 1) -> Floats:
    """Rows x 2: the narrowest pair of quantiles that held this share of held-out targets."""
    if not (isinstance(coverage, Real) and 0 < coverage < 1):
        raise ValueError(f"coverage must lie between 0 and 1, such as 0.9. Got {coverage!r}.")
    tail = _tail_for(_spread_of(model).calibration, float(coverage))
    return _at_levels(model, table, np.array([tail - _ROUNDING, 1 - tail + _ROUNDING]), threads)


def mixture_of(model: Model, leaves: LeafTargets) -> Mixture:
    first_nodes = np.cumsum([0, *map(len, model.trees)], dtype=np.int64)
    if first_nodes[-1] + 1 != len(leaves.starts):
        raise ValueError("The quantiles belong to the whole forest, not to some of its trees.")
    return Mixture(leaves, first_nodes[:-1])


def _spread_of(model: Model) -> Spread:
    if model.spread is None:
        raise ValueError(
            "This model keeps no quantiles. Fit a regression forest with quantiles=True."
        )
    return model.spread


def _levels(q: Any) -> Floats:
    fault = f"q must be one or more numbers from 0 to 1, such as [0.1, 0.5, 0.9]. Got {q!r}."
    try:
        levels = np.atleast_1d(np.asarray(q, dtype=np.float64))
    except (TypeError, ValueError):
        raise ValueError(fault) from None
    if levels.ndim != 1 or not len(levels) or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(fault)
    return levels


def _tail_for(calibration: Calibration, coverage: float) -> float:
    """The share to cut from each end of a row's distribution."""
    if not calibration.units:
        raise ValueError(
            "The forest had no rows to hold out, so its intervals can't be calibrated. Fit it on "
            "more rows or groups, or use predict_quantiles."
        )
    # A new row is one more among the held-out ones, and might be the least covered of all.
    scale = calibration.units / (calibration.units + 1) / calibration.weights.sum()
    covered = np.cumsum(calibration.weights) * scale
    widest = float(covered[calibration.depths > 0].max(initial=0))
    if widest >= coverage:
        return min(float(calibration.depths[np.searchsorted(covered, coverage)]), 0.5)
    if widest < coverage - _TOLERATED_SHORTFALL:
        warnings.warn(
            f"Held-out rows vouch for a coverage of only {widest:.1%}, not {coverage:.1%}, even "
            "for the widest intervals, which these are. Grow more trees, raise min_samples_leaf, "
            "or fit on more rows.",
            stacklevel=4,
        )
    return 0.0


def _at_levels(model: Model, table: Table, levels: Floats, threads: int) -> Floats:
    mixture = mixture_of(model, _spread_of(model).leaves)
    size = max(1, _SEARCHES_AT_ONCE // (len(model.trees) * len(levels)))
    size = min(size, max(64, -(-len(table) // threads)))
    quantiles = np.empty((len(table), len(levels)))

    def fill(first: int) -> None:
        part = Table(table.schema, table.values[first : first + size])
        quantiles[first : first + size] = mixture.quantiles(model.apply(part), levels)

    firsts = range(0, len(table), size)
    list(map_in_order(fill, firsts, threads if len(firsts) > 1 else 1))
    return quantiles
