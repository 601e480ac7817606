"""A dense table ranked once, on threads, for all trees to share."""

from typing import NamedTuple

import numpy as np

from spinney.core.arrays import Array, Bools, Ints
from spinney.core.ranking import interleave, rank_columns
from spinney.core.threads import cancel_flag, map_in_order

_CELLS_PER_TASK = 2**18
# A vector load may run this many ranks past the last row.
_OVERREAD = 16
# A node reads a few columns of scattered rows. Those share cache lines if the table lies by row,
# unless it is so wide that they don't.
_WIDEST_ROW_BYTES = 1024


class Ranks(NamedTuple):
    # Rows x columns, in the narrowest type that holds them.
    table: Array
    distinct: Array
    gaps: Bools


def rank(values: Array, categories: Ints, threads: int) -> Ranks:
    rows, columns = values.shape
    wide = np.empty((columns, rows), dtype=np.uint32)
    distinct = np.empty(columns, dtype=np.uint32)
    gaps = np.empty(columns, dtype=np.bool_)
    small = values.size <= _CELLS_PER_TASK // 8
    threads, cancel = (1, None) if small else (threads, cancel_flag())

    def rank_some(some: slice) -> None:
        rank_columns(values[:, some], categories[some], wide[some], distinct[some])
        gaps[some] = wide[some].min(axis=1) == 0

    step = max(1, min(_CELLS_PER_TASK // rows, -(-columns // threads)))
    list(map_in_order(rank_some, _slices(columns, step), threads, cancel))

    dtype = np.min_scalar_type(distinct.max())
    by_row = columns * dtype.itemsize <= _WIDEST_ROW_BYTES
    memory = np.zeros(values.size + _OVERREAD, dtype=dtype)
    table = memory[: values.size].reshape(values.shape, order="C" if by_row else "F")
    spans = _slices(rows, max(64, _CELLS_PER_TASK // columns))
    list(map_in_order(lambda some: interleave(wide[:, some], table[some]), spans, threads, cancel))
    return Ranks(table, distinct, gaps)


def _slices(size: int, step: int) -> list[slice]:
    return [slice(first, first + step) for first in range(0, size, step)]
