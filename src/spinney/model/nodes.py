"""A tree unpacked into one array per property, with the inner nodes' figures derived."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spinney.base.arrays import Array, Bools, Floats, Ints
from spinney.core.predict.shrinkage import shrunk_leaves
from spinney.core.tree import passes
from spinney.model.criteria import CRITERIA
from spinney.model.tree import (
    COLUMN_SHIFT,
    MISSING_MASK,
    TEST_MASK,
    TEST_SHIFT,
    Missing,
    Test,
    Tree,
)
from spinney.tables.target import Outputs

# Dense values are derived this many classes at a time, so that many classes need little memory.
_CLASSES_AT_ONCE = 32


def child_counts(test: Array, missing: Array, number: Floats) -> Ints:
    known = np.where(test == Test.BRANCHES, number, 2).astype(np.int32)
    return np.where(test == Test.LEAF, 0, known + (missing == Missing.OWN)).astype(np.int32)


def blocks_of(width: int) -> list[slice]:
    """The outputs or classes, cut into runs whose dense values are safe to hold."""
    firsts = range(0, width, _CLASSES_AT_ONCE)
    return [slice(first, min(first + _CLASSES_AT_ONCE, width)) for first in firsts]


class Nodes:
    """Every array has one entry for each node, and is worked out on first use.

    Impurity is scikit-learn's: per unit of weight, averaged over outputs, with entropy in bits.
    """

    def __init__(
        self, tree: Tree, outputs: Outputs, criterion: str, shrinkage: float = 0.0
    ) -> None:
        self.tree = tree
        self.outputs = outputs
        self.criterion = criterion
        self.shrinkage = shrinkage
        self._formulas = CRITERIA[criterion]

    def __len__(self) -> int:
        return len(self.tree)

    @cached_property
    def leaf(self) -> Bools:
        return np.asarray(self.tree.steps["link"] < 0)

    @cached_property
    def test(self) -> NDArray[np.uint8]:
        return np.asarray(self.tree.steps["code"] >> TEST_SHIFT & TEST_MASK, dtype=np.uint8)

    @cached_property
    def missing(self) -> NDArray[np.uint8]:
        return np.asarray(self.tree.steps["code"] & MISSING_MASK, dtype=np.uint8)

    @cached_property
    def column(self) -> Ints:
        """-1 at a leaf."""
        return np.where(self.leaf, -1, (self.tree.steps["code"] >> COLUMN_SHIFT).astype(np.int32))

    @cached_property
    def number(self) -> Floats:
        """The threshold, subset number or branch count, as `Test` describes; 0 at a leaf."""
        return np.where(self.leaf, 0.0, self.tree.steps["number"])

    @cached_property
    def children(self) -> Ints:
        """Node i has the children `children[i]:children[i + 1]`."""
        starts = np.ones(len(self) + 1, dtype=np.int32)
        if self.tree.plain:
            starts[1:] = 2 * ~self.leaf
        else:
            starts[1:] = child_counts(self.test, self.missing, self.number)
        return np.cumsum(starts, dtype=np.int32)

    def children_of(self, node: int) -> range:
        return range(self.children[node], self.children[node + 1])

    @cached_property
    def parent(self) -> Ints:
        """-1 at the root."""
        parents = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.children))
        return np.concatenate([np.array([-1], dtype=np.int32), parents])

    @cached_property
    def depth(self) -> Ints:
        return passes.depths(self.children)

    def subset(self, node: int) -> Ints:
        """The categories that a SUBSET node sends away from the missing values."""
        starts, codes, index = self.tree.subset_starts, self.tree.subset_codes, self.number[node]
        assert starts is not None
        assert codes is not None
        return codes[starts[int(index)] : starts[int(index) + 1]]

    @cached_property
    def recorded(self) -> NDArray[np.intp]:
        """The node of each of the tree's records."""
        return np.arange(len(self)) if self.tree.complete else np.flatnonzero(self.leaf)

    def _totals(self, of_records: Array) -> Floats:
        totals = np.zeros(len(self))
        totals[self.recorded] = of_records
        if not self.tree.complete:
            passes.sum_upward(self.children, totals)
        return totals

    @cached_property
    def rows(self) -> Ints:
        return self._totals(self.tree.records.rows).astype(np.int32)

    @cached_property
    def weight(self) -> Floats:
        return self._totals(self.tree.records.weight)

    @cached_property
    def _entry_records(self) -> NDArray[np.intp]:
        starts = self.tree.records.class_starts
        assert starts is not None
        return np.repeat(np.arange(len(starts) - 1), np.diff(starts))

    def values_of(self, block: slice) -> Floats:
        """`value[:, block]`, without the other columns."""
        records, first, stop = self.tree.records, block.start, block.stop
        values = np.zeros((len(self), stop - first))
        if records.class_ids is None:
            values[self.recorded] = records.values[:, first:stop]
        else:
            chosen = (first <= records.class_ids) & (records.class_ids < stop)
            nodes = self.recorded[self._entry_records[chosen]]
            values[nodes, records.class_ids[chosen] - first] = records.values[chosen]
        if not self.tree.complete:
            passes.merge_means(self.children, self.weight, values)
        return values

    @cached_property
    def value(self) -> Floats:
        """Nodes x width: means, medians or class proportions, before any shrinkage."""
        return self.values_of(slice(0, self.outputs.width))

    def predictions(self, block: slice | None = None) -> Floats:
        """`value` under hierarchical shrinkage: what the tree predicts at each node."""
        means = self.value if block is None else self.values_of(block)
        if self.shrinkage == 0:
            return means
        return self._clipped(passes.shrink(self.children, self.draws, means, self.shrinkage))

    def record_predictions(self, block: slice) -> Floats:
        """`predictions(block)[recorded]`, sooner."""
        tree, records = self.tree, self.tree.records
        if self.shrinkage == 0 or tree.complete or not tree.plain:
            return self.predictions(block)[self.recorded]
        draws = records.weight if self._weights_are_draws else records.rows.astype(np.float64)
        return self._clipped(shrunk_leaves(tree, draws, block, self.shrinkage))

    def _clipped(self, values: Floats) -> Floats:
        return values if self.outputs.classes is None else np.clip(values, 0, 1, out=values)

    @property
    def _weights_are_draws(self) -> bool:
        weight = self.tree.records.weight
        return bool((weight == np.rint(weight)).all())

    @cached_property
    def draws(self) -> Floats:
        """Weights count draws in a bootstrap. Elsewhere their scale is arbitrary: rows stand in."""
        return self.weight if self._weights_are_draws else self.rows.astype(np.float64)

    @cached_property
    def _record_loss(self) -> Floats:
        records = self.tree.records
        if records.impurity is not None:
            return records.weight * records.impurity
        if self._formulas.class_terms is None:
            raise ValueError(f"A tree grown by {self.criterion} must record its impurities.")
        terms = self._formulas.class_terms(records.values)
        totals = np.bincount(self._entry_records, terms, len(records.weight))
        return np.asarray(records.weight * totals / len(self.outputs))

    @cached_property
    def gain(self) -> Floats:
        """The loss that each node's split removes, in the units of `loss`."""
        if self.tree.complete:
            below = np.bincount(self.parent[1:], self.loss[1:], len(self))
            return np.where(self.leaf, 0, np.maximum(self.loss - below, 0))
        if self._formulas.divergence is None:
            raise ValueError(f"A tree grown by {self.criterion} must record its inner nodes.")
        gain = np.zeros(len(self))
        logarithmic = self._formulas.divergence == "logarithmic"
        for values in map(self.values_of, blocks_of(self.outputs.width)):
            passes.add_spread(
                self.children, self.weight, values / self.tree.unit, logarithmic, gain
            )
        return np.maximum(gain, 0) / len(self.outputs) / self._formulas.gain_unit

    @cached_property
    def loss(self) -> Floats:
        """Weight times impurity, for targets divided by the tree's unit, so it can't overflow."""
        if self.tree.complete:
            return self._record_loss
        loss = self.gain.copy()
        loss[self.recorded] = self._record_loss
        passes.sum_upward(self.children, loss)
        return loss

    def in_target_units(self, loss: Floats) -> Floats:
        with np.errstate(over="ignore", under="ignore"):
            # A factor at a time, since the unit's square may be out of range.
            for _ in range(self._formulas.power):
                loss = loss * self.tree.unit
        return loss

    @cached_property
    def impurity(self) -> Floats:
        """0 at an empty leaf."""
        return self.in_target_units(self.loss / np.where(self.weight > 0, self.weight, 1))
