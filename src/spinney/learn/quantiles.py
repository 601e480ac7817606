"""Gathering each leaf's targets, and calibrating intervals on rows that trees never saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spinney.base.arrays import Array, Floats, Ints
from spinney.base.threads import map_in_order
from spinney.core.predict.quantiles import Mixture, leaf_entries
from spinney.learn.bags import Bags
from spinney.learn.validation import Bagged, Validation
from spinney.model.bagging import ends_by_tree, useful_threads
from spinney.model.quantiles import Calibration, LeafTargets

# Levels past both ends give the least and the greatest target.
_WHOLE_RANGE = np.array([-1.0, 2.0])


def _drawn_weights(bags: Bags, tree: int) -> Floats:
    """As the grower weighed the rows."""
    counts = bags.counts(tree).astype(np.float64)
    return counts if bags.tree_weights is None else counts * bags.tree_weights


def leaf_targets(forest: Bagged, threads: int) -> LeafTargets:
    part, data, bags = forest.part, forest.data, forest.bags
    values = data.target.values[:, 0]
    # The targets of rows without weight have no business in the model.
    rows = np.arange(len(values)) if bags.weights is None else np.flatnonzero(bags.weights)
    rows = rows[np.argsort(values[rows], kind="stable")]
    targets, ranks = np.unique(values[rows], return_inverse=True)
    threads = useful_threads(len(data), threads)

    def of_tree(walked: tuple[int, Ints]) -> tuple[Ints, Ints, Floats]:
        tree, ends = walked
        weights = _drawn_weights(bags, tree)[rows]
        drawn = np.flatnonzero(weights)
        return leaf_entries(
            ends[rows[drawn]], ranks[drawn].astype(np.int32), weights[drawn], len(part.nodes(tree))
        )

    entries = map_in_order(of_tree, ends_by_tree(part, data.table, threads), threads)
    sizes, entry_ranks, running = zip(*entries, strict=True)
    starts = np.concatenate([[0], *sizes], dtype=np.int64)
    np.cumsum(starts, out=starts)
    return LeafTargets(targets, starts, np.concatenate(entry_ranks), np.concatenate(running))


class Depths(NamedTuple):
    """For the rows that one validation scored."""

    depths: Floats
    weights: Floats
    units: int


def depths_in(validation: Validation, leaves: LeafTargets, threads: int) -> Depths:
    """`leaves` are those of the validation's forest."""
    part, held = validation.forest.part, validation.held
    ends = part.apply(held.table, threads)
    for tree in range(len(part)):
        ends[validation.drawn(tree), tree] = -1
    depths = row_depths(leaves.mixture(part), ends, held.target.values[:, 0])
    scored = ~np.isnan(depths)
    units = scored.sum() if held.groups is None else len(np.unique(held.groups[scored]))
    return Depths(depths[scored], validation.weights[scored], int(units))


def row_depths(mixture: Mixture, ends: Ints, actual: Floats, *, logs: bool = False) -> Floats:
    """As in `Calibration`, by the trees whose end is not -1. With `logs`, in the logarithm."""
    depths = mixture.depths(ends, np.ascontiguousarray(actual))
    outside = depths == 0
    values = np.column_stack([actual[outside], mixture.quantiles(ends[outside], _WHOLE_RANGE)])
    own, low, high = (np.log(values) if logs else values).T
    with np.errstate(over="ignore"):
        depths[outside] = np.nan_to_num(np.minimum(own - low, high - own))
    return depths


def calibration_of(found: Sequence[Depths]) -> Calibration:
    none: Array = np.empty(0)
    depths = np.concatenate([none, *(one.depths for one in found)])
    distinct, positions = np.unique(depths, return_inverse=True)
    weights = np.bincount(positions, np.concatenate([none, *(one.weights for one in found)]))
    units = sum(one.units for one in found)
    return Calibration(distinct[::-1].copy(), weights[::-1].astype(np.float64), units)
