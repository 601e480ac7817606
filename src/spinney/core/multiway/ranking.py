"""Columns as the ranks of their values, which is all that a search needs to sort by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinney.core.arrays import Array, Bools, Floats, Ints

# Up to here, looking each cell up is faster than sorting the cells' positions.
_FEW_VALUES = 1024


class Ranked(NamedTuple):
    """`sample.pxd` describes the fields. A category's rank is its code."""

    ranks: Ints
    levels: Ints
    unordered: Bools
    values: Floats
    value_starts: NDArray[np.int64]

    def distinct(self, column: int) -> Floats:
        return self.values[self.value_starts[column] : self.value_starts[column + 1]]


def rank_columns(cells: Array, rows: Array | slice, category_counts: Sequence[int]) -> Ranked:
    ranks = np.empty((cells.shape[1], len(cells[rows, 0])), dtype=np.int32)
    levels = np.array(category_counts, dtype=np.int32)
    unordered = levels > 0
    values: list[Array] = []
    for index, count in enumerate(category_counts):
        column = np.ascontiguousarray(cells[rows, index])
        if count:
            ranks[index] = np.nan_to_num(column, nan=count)
            values.append(np.empty(0))
        else:
            distinct, ranks[index] = _distinct_and_ranks(column)
            values.append(distinct[~np.isnan(distinct)])
            levels[index] = len(values[-1])
    starts = np.cumsum([0, *map(len, values)], dtype=np.int64)
    return Ranked(ranks, levels, unordered, np.concatenate(values, dtype=np.float64), starts)


def _distinct_and_ranks(column: Array) -> tuple[Array, Array]:
    """NaN sorts last, and so gets the rank after all the values'."""
    distinct = np.unique(column)
    if len(distinct) <= _FEW_VALUES:
        return distinct, np.searchsorted(distinct, column)
    return np.unique(column, return_inverse=True)
