"""Quantiles and intervals from a quantile forest (Meinshausen, 2006)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinney.base.arrays import Floats, Ints
from spinney.base.messages import warn
from spinney.base.threads import map_in_order
from spinney.core.predict.quantiles import Mixture
from spinney.model.averaged import Averaged
from spinney.model.link import Exp
from spinney.tables.table import Table

# A level this close to a step of the distribution counts as on it, whichever way sums round.
_ROUNDING = 1e-11
# Rows x trees x levels in one call of the kernel: little memory, and Ctrl-C gets in between.
_SEARCHES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class LeafTargets:
    """The training targets that each leaf drew. Nodes are numbered on from tree to tree."""

    # The distinct targets, rising.
    targets: Floats
    # Node n has the entries `starts[n]:starts[n + 1]`; an inner node has none.
    starts: NDArray[np.int64]
    # Each entry's position in `targets`, rising within its leaf.
    ranks: Ints
    # The weight of the leaf's entries up to and including this one.
    running: Floats

    def mixture(self, part: Averaged) -> Mixture:
        first_nodes = np.cumsum([0, *map(len, part.trees)], dtype=np.int64)
        if first_nodes[-1] + 1 != len(self.starts):
            raise ValueError("The quantiles belong to the whole forest, not to some of its trees.")
        return Mixture(self, first_nodes[:-1])


@dataclass(frozen=True, eq=False)
class Calibration:
    """How far into its predicted distribution each held-out row's target lay.

    A row's depth is the largest `a` for which the quantiles `a` and `1 - a` enclose its target.
    If none do, it is minus the target's distance from the widest pair. Depths are distinct and
    falling, each with the weight of its rows.
    """

    depths: Floats
    weights: Floats
    # The rows, or groups, that were held out.
    units: int

    @property
    def most_coverage(self) -> float:
        """A new row is one more among the held-out ones, and might be the least covered of all."""
        return self.units / (self.units + 1)


@dataclass(frozen=True, eq=False)
class Horizons:
    """Calibrations for rows later than the training rows, by how much later they are."""

    # The column that tells the time, and its last value in training. Without one, every new row
    # is taken to be later, and there is one band.
    column: int | None
    last: float
    # Each band's greatest distance from `last`, rising, and its calibration.
    ends: Floats
    calibrations: tuple[Calibration, ...]

    def distances(self, table: Table) -> Floats:
        if self.column is None:
            return np.full(len(table), self.ends[0])
        return table.column(self.column) - self.last


@dataclass(frozen=True, eq=False)
class Quantiles:
    """What a forest keeps in order to predict quantiles."""

    leaves: LeafTargets
    calibration: Calibration
    horizons: Horizons | None = None

    def at(self, part: Averaged, table: Table, q: Any, threads: int) -> Floats:
        """Rows x len(q). Each is a training target: the least with a share `q` at or below it."""
        return _at_levels(part, self.leaves, table, _levels(q) - _ROUNDING, threads)

    def interval(self, part: Averaged, table: Table, coverage: float, threads: int) -> Floats:
        """Rows x 2: the narrowest pair of quantiles that held this share of held-out targets.

        Deep trees on few columns give a row so few neighbours that no pair does. The widest is
        then pushed outwards by as much as the held-out rows needed.
        """
        tail, margin = tail_and_margin(self.calibration, coverage)
        bounds = self._bounds(part, table, tail, margin, threads)
        np.clip(bounds, self.leaves.targets[0], self.leaves.targets[-1], out=bounds)
        if self.horizons is not None and math.isfinite(margin):
            self._widen_later_rows(bounds, part, table, coverage, threads)
        return bounds

    def _bounds(
        self, part: Averaged, table: Table, tail: float, margin: Any, threads: int
    ) -> Floats:
        bounds = _at_levels(part, self.leaves, table, levels_of_tail(tail), threads)
        return widened(bounds, margin, logs=isinstance(part.link, Exp))

    def _widen_later_rows(
        self, bounds: Floats, part: Averaged, table: Table, coverage: float, threads: int
    ) -> None:
        """A target that drifts can leave its range in training, so these bounds may too."""
        horizons = self.horizons
        assert horizons is not None
        distances = horizons.distances(table)
        bands = np.searchsorted(horizons.ends[:-1], distances)
        for band, (end, found) in enumerate(zip(horizons.ends, horizons.calibrations, strict=True)):
            rows = np.flatnonzero((bands == band) & (distances > 0) & np.isfinite(distances))
            if not len(rows):
                continue
            tail, margin = tail_and_margin(found, min(coverage, found.most_coverage))
            margins = margin * reach_in_band(distances[rows], end)
            low, high = self._bounds(part, table.take(rows), tail, margins, threads).T
            bounds[rows, 0] = np.minimum(bounds[rows, 0], low)
            bounds[rows, 1] = np.maximum(bounds[rows, 1], high)


def levels_of_tail(tail: float) -> Floats:
    return np.array([tail - _ROUNDING, 1 - tail + _ROUNDING])


def widened(bounds: Floats, margin: Any, *, logs: bool) -> Floats:
    """A forest that fits the logarithm was calibrated on that scale."""
    with np.errstate(over="ignore"):
        margins: Floats = np.multiply.outer(margin, [-1, 1])
        return bounds * np.exp(margins) if logs else bounds + margins


def reach_in_band(distances: Floats, ends: Floats | float) -> Floats:
    """A row's margin as a share of that at its band's end: a drift goes on at a steady rate."""
    return np.maximum(distances / ends, 0.5)


def _levels(q: Any) -> Floats:
    fault = f"q must be one or more numbers from 0 to 1, such as [0.1, 0.5, 0.9]. Got {q!r}."
    try:
        levels = np.atleast_1d(np.asarray(q, dtype=np.float64))
    except (TypeError, ValueError):
        raise ValueError(fault) from None
    if levels.ndim != 1 or not len(levels) or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(fault)
    return levels


def tail_and_margin(calibration: Calibration, coverage: float) -> tuple[float, float]:
    """The share to cut from each end of a row's distribution, and the distance to add to each."""
    if not calibration.units:
        raise ValueError(
            "The forest had no rows to hold out, so its intervals can't be calibrated. Fit it on "
            "more rows or groups, or use predict_quantiles."
        )
    most = calibration.most_coverage
    running, depths = np.cumsum(calibration.weights), calibration.depths
    if coverage > most:
        warn(
            f"Only {calibration.units:,} rows or groups were held out, which can vouch for a "
            f"coverage of {most:.3%} but not {coverage:.3%}. Each interval is the whole range of "
            "the training targets. Ask for less, or fit on more rows.",
        )
        return 0.0, np.inf
    depth = depths[np.searchsorted(running / running[-1], coverage / most)]
    if depth > 0:
        return min(depth, 0.5), 0.0
    # The whole forest reaches further than a row's few held-out trees, so its very ends are cut.
    return (min(depths[depths > 0][-1], 0.5) if depths[0] > 0 else 0.0), -depth


def _at_levels(
    part: Averaged, leaves: LeafTargets, table: Table, levels: Floats, threads: int
) -> Floats:
    mixture = leaves.mixture(part)
    size = max(1, _SEARCHES_AT_ONCE // (len(part) * len(levels)))
    size = min(size, max(64, -(-len(table) // threads)))
    quantiles = np.empty((len(table), len(levels)))

    def fill(first: int) -> None:
        rows = Table(table.schema, table.values[first : first + size])
        quantiles[first : first + size] = mixture.quantiles(part.apply(rows), levels)

    firsts = range(0, len(table), size)
    list(map_in_order(fill, firsts, threads if len(firsts) > 1 else 1))
    return quantiles
