"""A dense table ranked once, on threads, for all trees to share."""

import math
from typing import NamedTuple

import numpy as np

from spinney.core.arrays import Array, Bools, Ints
from spinney.core.ranking import copy_ranks, rank_columns
from spinney.core.threads import cancel_flag, map_in_order

_QUICK_CELLS = 2**15
_CELLS_PER_TASK = 2**17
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


def rank(values: Array, categories: Ints, threads: int, *, whole_rows: bool = False) -> Ranks:
    """`whole_rows` says that nodes will read most of the columns."""
    rows, columns = values.shape
    distinct = np.empty(columns, dtype=np.uint32)
    gaps = np.empty(columns, dtype=np.bool_)
    threads, cancel = (1, None) if values.size <= _QUICK_CELLS else (threads, cancel_flag())
    # Neighbouring columns are read together, as they may share cache lines.
    step = max(_CELLS_PER_TASK // rows, min(8, _MOST_CELLS_PER_TASK // rows), 1)
    tasks = min(columns, threads * math.ceil(columns / step / threads))
    groups = _slices(columns, tasks)

    def rank_group(some: slice) -> Array:
        ranks = np.empty((some.stop - some.start, rows), dtype=np.uint32)
        rank_columns(values[:, some], categories[some], ranks, distinct[some])
        ranks = ranks.astype(np.min_scalar_type(distinct[some].max()), copy=False)
        gaps[some] = ranks.min(axis=1) == 0
        return ranks

    parts = list(map_in_order(rank_group, groups, threads, cancel))
    dtype = np.min_scalar_type(distinct.max())
    by_row = whole_rows or columns * dtype.itemsize <= _WIDEST_ROW_BYTES
    memory = np.zeros(values.size + _OVERREAD, dtype=dtype)
    table = memory[: values.size].reshape(values.shape, order="C" if by_row else "F")

    def copy_rows(span: slice) -> None:
        for some, ranks in zip(groups, parts, strict=True):
            copy_ranks(ranks[:, span], table[span, some])

    spans = _slices(rows, min(rows, threads * math.ceil(values.size / _MOST_CELLS_PER_TASK)))
    list(map_in_order(copy_rows, spans, threads, cancel))
    return Ranks(table, distinct, gaps)


def _slices(size: int, count: int) -> list[slice]:
    return [slice(size * part // count, size * (part + 1) // count) for part in range(count)]
