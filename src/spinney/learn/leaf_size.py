"""Choosing larger leaves for a large table, where held-out rows show that they cost no skill.

For each leaf size a pilot grows a few trees, whose loss is corrected to that of the whole forest.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spinney.base.arrays import Floats
from spinney.learn.early_stopping import held_rows
from spinney.learn.shrinkage import output_scales, scaled_actual, strengths_for
from spinney.learn.validation import Bagged, held_sample
from spinney.model.bagging import predict_by_shrinkage
from spinney.tables.dataset import Dataset

# Below either size, a forest is small enough as it is.
LARGE_ROWS, LARGE_TREE_NODES = 100_000, 50_000
_FIRST_SIZE = 4
_PILOT_TREES = 6
_HELD_SHARE, _MOST_HELD_ROWS, _MOST_HELD_CELLS = 0.1, 100_000, 2**19
# Larger leaves may cost this much skill, and this share of the loss, which can be far less.
_SKILL_TOLERANCE, _LOSS_TOLERANCE = 0.001, 0.02
_SLOPES = (0.2, 3.0)


class _Trial(NamedTuple):
    # Each held row's, as a share of the mean's loss.
    losses: Floats
    nodes: float


@dataclass(frozen=True)
class Pilot:
    """For a forest of so many `trees`. `shrinkage` is None if that will be chosen."""

    # `grow(rows, leaf size, count)` gives each tree as a forest of its own.
    grow: Callable[[Dataset, int, int], Iterable[Bagged]]
    trees: int
    shrinkage: float | None
    calibrated: bool
    seed: int

    def leaf_size(self, data: Dataset, weights: Floats | None) -> int | None:
        """None if there is no call for a choice. `weights` include those of the classes."""
        # Holding out related rows hides what full trees know of them, and they are only a guess.
        guessed = data.related is not None and data.placing.times is None
        size = self._largest(data.ungrouped() if guessed else data, weights, math.inf)
        if guessed and size not in (None, 1):
            size = self._largest(data, weights, size) or 1
        return size

    def _largest(self, data: Dataset, weights: Floats | None, most: float) -> int | None:
        if (held_out := held_rows(data, _HELD_SHARE, self.seed)) is None:
            return None
        learnt = data.take(np.flatnonzero(~held_out)).narrowed()
        weighted = data.grouped().with_weights(weights)
        if not len(rows := weighted.target.weighted(np.flatnonzero(held_out))):
            return None
        wanted = min(_MOST_HELD_ROWS, _MOST_HELD_CELLS // data.outputs.width + 1)
        rows, shares = held_sample(weighted.target, rows, self.seed, wanted)
        held = weighted.take(rows).with_weights(shares)
        held = replace(held, table=held.table.under(learnt.schema))
        full = trial = self._trial(learnt, held, 1)
        if full.nodes <= LARGE_TREE_NODES:
            return None
        size = 1
        while trial.nodes > LARGE_TREE_NODES and size < most:
            larger = max(_FIRST_SIZE, 2 * size)
            trial = self._trial(learnt, held, larger)
            if not _costs_nothing(trial.losses, full.losses, held):
                break
            size = larger
        return size

    def _trial(self, learnt: Dataset, held: Dataset, size: int) -> _Trial:
        scales, importance = output_scales(learnt.target)
        actual, weights = scaled_actual(held.target, scales), held.target.row_weights
        centre, undrawn, nodes = _mean(actual, weights), np.zeros(len(held), dtype=np.bool_), []

        def predictions() -> Iterator[Floats]:
            for tree in self.grow(learnt, size, _PILOT_TREES):
                nodes.append(tree.part.node_count)
                strengths = strengths_for(tree, self.shrinkage)
                found = predict_by_shrinkage(
                    tree.part, held.table, lambda _: undrawn, strengths, scales, 1
                )
                yield found[0] - centre[:, None]

        actual -= centre
        mean, excess = mean_and_excess(predictions(), self.trees)
        losses = _mean((mean - actual[:, :, None]) ** 2 - excess, weights)
        best = np.argmin((losses * importance[:, None]).sum(axis=0))
        mean, excess = mean[:, :, best], excess[:, :, best]
        if self.calibrated:
            mean, excess = _stretched(mean, excess, actual, weights)
        baseline = (_mean(actual**2, weights) * importance).sum()
        own = (((mean - actual) ** 2 - excess) * importance).sum(axis=1)
        return _Trial(own / baseline if baseline > 0 else own * np.nan, float(np.mean(nodes)))


def _mean(values: Floats, weights: Floats) -> Floats:
    """Over rows. A matrix product's bits could depend on threads."""
    return np.asarray(np.einsum("r...,r->...", values, weights) / weights.sum())


def mean_and_excess(predictions: Iterable[Floats], trees: int) -> tuple[Floats, Floats]:
    """The mean of a few trees, and how far its squared error exceeds that of so many `trees`.

    Without this, a few trees would flatter large leaves, which vary less.
    """
    first, count = next(others := iter(predictions)), 1
    sums, squares = first.copy(), first**2
    for values in others:
        sums += values
        squares += values**2
        count += 1
    variance = (squares - sums**2 / count) / (count - 1)
    return sums / count, variance * (1 / count - 1 / trees)


def _stretched(
    mean: Floats, excess: Floats, actual: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """The best straight line stands in for calibration, since its excess is known."""
    mean = mean - _mean(mean, weights)
    spread = _mean(mean**2 - excess, weights).sum()
    slope = np.clip(_mean(mean * actual, weights).sum() / spread, *_SLOPES) if spread > 0 else 1
    return slope * mean, slope**2 * excess


def _costs_nothing(losses: Floats, full: Floats, held: Dataset) -> bool:
    """Whether the cost and a standard error are within the tolerance, and with two, twice that."""
    weights = held.target.row_weights
    cost = _mean(losses - full, weights)
    deviations = (losses - full - cost) * weights / weights.sum()
    variance = (deviations**2).sum()
    if held.groups is not None:
        variance = max(variance, (np.bincount(held.groups, deviations) ** 2).sum())
    tolerance = min(_SKILL_TOLERANCE, _LOSS_TOLERANCE * float(_mean(full, weights)))
    room = tolerance - math.sqrt(variance)
    return bool(cost <= min(room, 2 * room))
