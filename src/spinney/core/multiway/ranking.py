"""Columns as the ranks of their values, which is all that a search needs to sort by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinney.core.arrays import Array, Bools, Floats, Ints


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
        if count:
            ranks[index] = np.nan_to_num(cells[rows, index], nan=count)
            values.append(np.empty(0))
        else:
            # NaN sorts last, and so gets the rank after all the values'.
            distinct, ranks[index] = np.unique(cells[rows, index], return_inverse=True)
            values.append(distinct[~np.isnan(distinct)])
            levels[index] = len(values[-1])
    starts = np.cumsum([0, *map(len, values)], dtype=np.int64)
    return Ranked(ranks, levels, unordered, np.concatenate(values, dtype=np.float64), starts)
