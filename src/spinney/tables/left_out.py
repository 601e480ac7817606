"""The columns that the command line leaves out unasked: ids, and constant and empty ones."""

from itertools import pairwise

import narwhals as nw
import polars as pl

from spinney.tables.cells import Cells, cells_of
from spinney.tables.free_text import is_free_text
from spinney.tables.row_ids import (
    DISTINCT,
    ROW_ID,
    identifying,
    identifying_cells,
    is_measured,
    named_like_id,
)
from spinney.tables.series import is_filled, is_text, unnamed

CONSTANT, EMPTY = "constant", "empty"
KEPT = "copied to the predictions"
# The reasons for leaving a column out that --use overrules.
GUESSED = (ROW_ID, DISTINCT, CONSTANT, EMPTY)
# Text that is distinct within each slice is taken for an id if this many of each don't recur.
_EVIDENCE = 1000


def reason_to_leave_out(column: pl.Series, whole: pl.Series, target: pl.Series) -> str | None:
    """`whole` is the column before any row was dropped, which would break a run of integers."""
    name, column, whole = column.name, unnamed(column), unnamed(whole)
    filled = column.filter(is_filled(column))
    if filled.is_empty():
        return EMPTY
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return None
    distinct = filled.n_unique()
    # Where there are gaps, even one value tells rows apart.
    if distinct == 1 and len(filled) == len(column):
        return CONSTANT
    if is_text(column) or column.dtype == pl.Binary:
        if is_text(column) and distinct == len(filled) > max(1, len(column) / 2):
            return ROW_ID
        commonest = int(filled.unique_counts().to_numpy().max())
        return identifying(name, distinct, len(filled), labels=True, commonest=commonest)
    if named_like_id(name):
        return identifying_cells(name, _cells(column), fewest=2)
    if _rises_by_one(whole) or _rises_by_one(column):
        return None if is_measured(name, _cells(column).values, _cells(target)) else ROW_ID
    return None


def holds_free_text(column: pl.Series) -> bool:
    return column.dtype == pl.String and is_free_text(_cells(column))


def _cells(column: pl.Series) -> Cells:
    return cells_of(nw.from_native(column, series_only=True), column.name)


def _rises_by_one(column: pl.Series) -> bool:
    if not column.dtype.is_numeric() or column.has_nulls() or len(column) < 2:
        return False
    return bool(column[0] % 1 == 0 and (column.diff().slice(1).fill_null(0) == 1).all())


def telling_values(column: pl.Series, whole: pl.Series, reason: str) -> pl.Series:
    """For a column that one slice would leave out: what to check against the others."""
    column, whole = unnamed(column), unnamed(whole)
    if reason != ROW_ID:
        return column.head(1)
    if is_text(column):
        return column.drop_nulls().cast(pl.String).sort().head(_EVIDENCE)
    return whole.gather([0, len(whole) - 1])


def holds_throughout(reason: str, evidence: list[pl.Series]) -> bool:
    """`evidence` has each slice's `telling_values`."""
    values = [value for some in evidence for value in some.to_list()]
    if reason in (CONSTANT, EMPTY):
        return reason == EMPTY or len(set(values)) == 1
    if all(map(is_text, evidence)):
        return len(set(values)) == len(values)
    # Runs of integers are ids if they don't overlap, in whatever order the files are named.
    ends = [end for run in sorted(some.to_list() for some in evidence) for end in run]
    return None not in ends and all(a < b for a, b in pairwise(ends))
