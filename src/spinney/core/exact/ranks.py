"""A dense table ranked once, on threads, for all trees to share."""

import math
import threading
from typing import NamedTuple

import numpy as np

from spinney.base.arrays import Array, Bools, Ints
from spinney.base.threads import cancel_flag, map_ahead
from spinney.core.exact.ranking import copy_ranks, rank_columns

_BYTE_VALUES = 256
_QUICK_CELLS = 2**15
_CELLS_PER_TASK = 2**18
_MOST_CELLS_PER_TASK = 2**21
# Vector loads may run this many ranks past the last row.
_OVERREAD = 128
# A node reads a few columns of scattered rows. Those share cache lines if the table lies by row,
# unless it is so wide that they don't.
_WIDEST_ROW_BYTES = 256


class Ranks(NamedTuple):
    # Rows x columns, in the narrowest type that holds them.
    table: Array
    distinct: Array
    gaps: Bools
    # Columns whose ranks are stored less one, which lets 256 values fit in a byte.
    lowered: Bools


class _WideningTable:
    """Takes columns from several threads, and widens its type when one needs that."""

    def __init__(self, shape: tuple[int, ...], whole_rows: bool) -> None:
        self._shape, self._whole_rows = shape, whole_rows
        self._lock = threading.Lock()
        self._table: Array | None = None

    def put(self, columns: slice, ranks: Array, highest: int) -> None:
        written = None
        # If another thread widened the table meanwhile, it may have missed these columns.
        while (table := self.holding(highest)) is not written:
            copy_ranks(ranks, table[:, columns])
            written = table

    def holding(self, highest: int) -> Array:
        dtype = np.min_scalar_type(highest)
        with self._lock:
            if self._table is None or self._table.itemsize < dtype.itemsize:
                size = math.prod(self._shape)
                by_row = self._whole_rows or self._shape[1] * dtype.itemsize <= _WIDEST_ROW_BYTES
                memory = np.empty(size + _OVERREAD, dtype)
                memory[size:] = 0
                wider = memory[:size].reshape(self._shape, order="C" if by_row else "F")
                if self._table is not None:
                    wider[:] = self._table
                self._table = wider
            return self._table


def rank(values: Array, categories: Ints, threads: int, *, whole_rows: bool = False) -> Ranks:
    """`whole_rows` says that nodes will read most of the columns."""
    rows, columns = values.shape
    distinct = np.empty(columns, dtype=np.uint32)
    gaps = np.empty(columns, dtype=np.bool_)
    lowered = np.empty_like(gaps)
    table = _WideningTable(values.shape, whole_rows)
    threads, cancel = (1, None) if values.size <= _QUICK_CELLS else (threads, cancel_flag())
    # Neighbouring columns are read together, as they may share cache lines.
    step = max(_CELLS_PER_TASK // rows, min(8, _MOST_CELLS_PER_TASK // rows), 1)
    tasks = min(columns, threads * math.ceil(columns / step / threads))

    def rank_group(some: slice) -> None:
        ranks = np.empty((some.stop - some.start, rows), dtype=np.uint32)
        rank_columns(values[:, some], categories[some], ranks, distinct[some])
        gaps[some] = ranks.min(axis=1) == 0
        lowered[some] = (distinct[some] == _BYTE_VALUES) & ~gaps[some]
        ranks[lowered[some]] -= 1
        table.put(some, ranks, (distinct[some] - lowered[some]).max())

    list(map_ahead(rank_group, _slices(columns, tasks), threads, cancel))
    return Ranks(table.holding((distinct - lowered).max()), distinct, gaps, lowered)


def _slices(size: int, count: int) -> list[slice]:
    return [slice(size * part // count, size * (part + 1) // count) for part in range(count)]
