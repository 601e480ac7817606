"""A part that is the mean of its trees: a forest, or a single tree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from spinney.base.arrays import Array, Bools, Compressed, Floats, Ints
from spinney.base.threads import map_in_order
from spinney.core.predict.walker import Walker
from spinney.model.nodes import Nodes, blocks_of
from spinney.model.part import Part, Term, over_rows, plain_arrays, shares_of
from spinney.model.tree import Tree
from spinney.tables.table import Table
from spinney.tables.target import Outputs

# Shrunk leaves are dense, so with many classes they are made piece by piece rather than kept.
_KEPT_SHRUNK_VALUES, _FEW_CLASSES, _KEPT_FOR_MANY_CLASSES = 2**27, 32, 2**22
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


@dataclass(frozen=True, eq=False)
class Averaged(Part):
    """It predicts the mean of its trees, through any `link`. They read `columns` columns."""

    trees: tuple[Tree, ...]
    columns: int
    outputs: Outputs
    # A name in `CRITERIA`.
    criterion: str
    shrinkage: float = 0.0

    def __len__(self) -> int:
        return len(self.trees)

    @property
    def node_count(self) -> int:
        return sum(map(len, self.trees))

    def nodes(self, tree: int) -> Nodes:
        return Nodes(self.trees[tree], self.outputs, self.criterion, self.shrinkage)

    @property
    def offset(self) -> Floats:
        return np.zeros(self.outputs.width)

    @property
    def divisor(self) -> float:
        """It leaves the terms' factors a power of two, so that they round nothing."""
        return len(self) * self.headroom

    def terms(self) -> Iterator[Term]:
        scores = slice(0, self.outputs.width)
        return (Term(self.nodes(tree), self.headroom, scores) for tree in range(len(self)))

    def thinned(self, trees: int) -> Self:
        return self.some_trees(range(trees))

    def some_trees(self, numbers: range) -> Self:
        return replace(self, trees=self.trees[numbers.start : numbers.stop])

    def with_more(self, trees: Iterable[Tree]) -> Self:
        return replace(self, trees=(*self.trees, *trees))

    @cached_property
    def headroom(self) -> float:
        """A power of two by which to scale values so that their sum over trees can't overflow."""
        huge = any(tree.unit > 1 for tree in self.trees)
        return 0.5 ** len(self.trees).bit_length() if huge else 1.0

    def predict(self, table: Table, threads: int = 1, skip: Bools | None = None) -> Floats:
        """Rows x width. `skip` is trees x rows, and marks the trees that have no say in a row."""
        sums = np.zeros((len(table), self.outputs.width))
        self.add_trees(table, sums, threads, self.headroom, skip)
        voters = len(self.trees) if skip is None else (~skip).sum(axis=0)[:, None]
        sums /= voters * self.headroom
        return sums if self.link is None else self.link.apply(sums)

    def predict_row(self, row: object, filled: bytes) -> Floats | None:
        if type(row) is not np.ndarray or row.shape != (1, self.columns):
            return None
        if row.dtype not in _FLOATS or not row.flags.aligned or np.count_nonzero(np.isnan(row)):
            return None
        if (walker := self._kept_walker(1)) is None:
            return None
        sums = np.zeros((1, self.outputs.width))
        walker.add(row, sums, range(1), self.headroom)
        sums /= self.divisor
        return sums if self.link is None else self.link.apply(sums)

    def add_trees(
        self, table: Table, sums: Floats, threads: int, factor: float, skip: Bools | None = None
    ) -> None:
        """Add each tree's predictions, times `factor`, to `sums`."""
        arrays = plain_arrays(table, self.columns)
        if (walker := self._kept_walker(threads)) is not None:
            _add_values(walker, arrays, sums, threads, factor, skip)
            return
        for block in blocks_of(self.outputs.width):
            some = np.ascontiguousarray(sums[:, block])
            for first in range(0, len(self.trees), threads):
                stop = min(first + threads, len(self.trees))
                walker = self._shrunk_walker(range(first, stop), block, threads)
                skipped = None if skip is None else skip[first:stop]
                _add_values(walker, arrays, some, threads, factor, skipped)
            sums[:, block] = some

    def apply(self, table: Table, threads: int = 1) -> Ints:
        arrays, walker = plain_arrays(table, self.columns), self._walker
        ends = np.empty((len(table), len(self)), dtype=np.int32)
        over_rows(
            lambda span, cancel: walker.locate(arrays, ends, span, cancel),
            len(ends),
            len(self),
            threads,
        )
        return ends

    def impurity_importances(self, threads: int = 1) -> Floats:
        """Each column's share of the loss that splits removed, averaged over the trees."""

        def of_tree(tree: int) -> Floats:
            nodes = self.nodes(tree)
            return shares_of(np.bincount(nodes.column + 1, nodes.gain, self.columns + 1)[1:])

        total = np.zeros(self.columns)
        for shares in map_in_order(of_tree, range(len(self.trees)), threads):
            total += shares
        return shares_of(total)

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.trees, self.columns, self.outputs.width)

    def _shrunk_walker(self, trees: range, block: slice, threads: int) -> Walker:
        def shrunk_records(tree: int) -> Floats:
            return self.nodes(tree).record_predictions(block)

        tables = list(map_in_order(shrunk_records, trees, threads))
        chosen = self.trees[trees.start : trees.stop]
        return Walker(chosen, self.columns, block.stop - block.start, tables)

    def _kept_walker(self, threads: int) -> Walker | None:
        if self.shrinkage == 0:
            return self._walker
        if "_kept_shrunk" not in self.__dict__:
            width = self.outputs.width
            most = _KEPT_SHRUNK_VALUES if width <= _FEW_CLASSES else _KEPT_FOR_MANY_CLASSES
            if sum(len(tree.records.weight) for tree in self.trees) * width > most:
                return None
            trees = range(len(self.trees))
            self.__dict__["_kept_shrunk"] = self._shrunk_walker(trees, slice(0, width), threads)
        walker: Walker = self.__dict__["_kept_shrunk"]
        return walker


def _add_values(
    walker: Walker,
    arrays: Array | Compressed,
    sums: Floats,
    threads: int,
    factor: float,
    skip: Bools | None,
) -> None:
    over_rows(
        lambda span, cancel: walker.add(arrays, sums, span, factor, skip, cancel),
        len(sums),
        len(walker),
        threads,
    )
