"""Recognising a series: rows whose neighbours, in the table or in time, give their target away."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from spinney.base.arrays import Array, Floats, Rows
from spinney.base.sums import midranks, sums_by
from spinney.tables.association import is_sorted
from spinney.tables.row_ids import YEARS, named_like_time
from spinney.tables.table import Table
from spinney.tables.target import Target

_RUNS = 10

_FEWEST_ROWS, _MOST_PAIRS = 40, 5_000
_MOST_COLUMNS, _MOST_CLASSES, _MOST_CLOCKS, _MOST_PANELS = 24, 8, 3, 5
# Correlations between one row and the next.
_SLOW_TARGET, _SLOW_COLUMNS = 0.5, 0.8
_KNOWN_TIMES, _FEWEST_NUMBERED_TIMES = 0.9, 50
# The middle half of evenly spread values takes half their range, and that of a bell a fifth.
_EVEN_SPREAD = 0.35
_MOST_GAPS = 0.25
_SHORTEST_SERIES = 20
# Next neighbours must err this much less than those half a run away, also as a share of the
# target's variance.
_NEARER, _LEAST_GAIN = 2 / 3, 0.02
# The logarithm of that ratio has a standard error of about 1.5 over the root of the rows.
_CHANCE = 4 * 1.5


class Series(NamedTuple):
    runs: Rows
    # Such as "in the table".
    order: str


def runs_of(table: Table, target: Target, rows: Rows, times: Array | None) -> Series | None:
    """Those rows in consecutive runs, if they are a series."""
    if len(rows) < _FEWEST_ROWS:
        return None
    for order, clock in islice(_clocks(table, rows, times), _MOST_CLOCKS):
        if _follows_clock(table, target, rows, clock):
            runs = np.searchsorted(np.sort(clock), clock) * _RUNS // len(rows)
            return Series(np.unique(runs, return_inverse=True)[1], order)
    if not table.sparse and _follows_rows(table, target, rows):
        return Series(np.arange(len(rows)) * _RUNS // len(rows), "in the table")
    return None


def _outcomes(target: Target, rows: Rows) -> Floats:
    """Rows x a few numbers that stand for the target: its ranks, or its commonest classes."""
    values = target.values[rows]
    if target.outputs.classes is None:
        return np.column_stack([midranks(column) for column in values.T[:_MOST_CLASSES]])
    commonest = np.argsort(-np.bincount(values[:, 0]), kind="stable")[:_MOST_CLASSES]
    return np.asarray(values[:, :1] == commonest, dtype=np.float64)


def _follows_rows(table: Table, target: Target, rows: Rows) -> bool:
    """Whether the target and several directions among the numbers move slowly from row to row.

    A table that is merely sorted has one slow direction.
    """
    firsts = np.unique(np.linspace(0, len(rows) - 2, min(_MOST_PAIRS, len(rows) - 1)).astype(int))
    pairs = np.concatenate([rows[firsts], rows[firsts + 1]])
    outcomes = _outcomes(target, pairs)
    before, after = np.split(outcomes, 2)
    if not np.mean((after - before) ** 2) < 2 * (1 - _SLOW_TARGET) * outcomes.var(axis=0).mean():
        return False
    numeric = [index for index in table.schema.used if not table.schema.columns[index].unordered]
    if len(numeric) < 2:
        return False
    chosen = numeric[:: -(-len(numeric) // _MOST_COLUMNS)]
    cells = np.column_stack([table.values[pairs, index] for index in chosen])
    cells = cells[:, np.isnan(cells).mean(axis=0) <= _MOST_GAPS]
    if cells.shape[1] < 2:
        return False
    ranks = np.column_stack([midranks(column) for column in cells.T])
    # A gap would look like a leap, so it takes the value of its neighbour.
    ranks = np.where(np.isnan(cells), np.roll(ranks, len(firsts), axis=0), ranks)
    ranks -= _explained_by_sorting(ranks, target, rows, pairs)
    sizes, directions = np.linalg.eigh(np.cov(ranks.T))
    # Ranks that repeat others, or don't vary, add no direction.
    kept = sizes > 1e-9 * len(pairs) ** 2
    before, after = np.split(ranks @ (directions[:, kept] / np.sqrt(sizes[kept])), 2)
    correlations = 1 - np.linalg.eigvalsh((after - before).T @ (after - before) / len(before)) / 2
    slow = np.count_nonzero(correlations > _SLOW_COLUMNS)
    unsorted = slow > 2 and not is_sorted(target.values[rows, 0])
    return bool(slow >= 2 and (slow > len(correlations) / 2 or unsorted))


def _explained_by_sorting(ranks: Floats, target: Target, rows: Rows, pairs: Rows) -> Floats | float:
    """In a table sorted by a target of few values, each value's means would move slowly too."""
    values = target.values[rows, 0]
    changes = np.count_nonzero(values[1:] != values[:-1])
    if changes > len(rows) / 4 or changes >= len(np.unique(values)):
        return 0.0
    codes = np.unique(target.values[pairs, 0], return_inverse=True)[1]
    return np.asarray((sums_by(codes, ranks) / np.bincount(codes)[:, None])[codes])


def _clocks(table: Table, rows: Rows, times: Array | None) -> Iterator[tuple[str, Array]]:
    if times is not None:
        yield "in time", times[rows]
        return
    for index in clock_columns(table):
        cells = table.column(index)[rows]
        known = cells[np.isfinite(cells)]
        if len(known) >= _KNOWN_TIMES * len(rows) and len(np.unique(known)) >= _RUNS:
            yield f"in {table.schema.names[index]!r}", cells


def clock_columns(table: Table) -> Iterator[int]:
    """The columns of dates, and those of numbers that count years or other steps of time."""
    for index in () if table.sparse else table.schema.used:
        column = table.schema.columns[index]
        named = column.kind == "number" and table.schema.named and named_like_time(column.name)
        if column.kind == "date" or (
            named and not column.derived and _counts_time(table.column(index))
        ):
            yield index


def _counts_time(cells: Floats) -> bool:
    """Whether it has years, or many whole values evenly spread, unlike a month or a time taken."""
    cells = cells[np.isfinite(cells)]
    if not len(cells) or not np.array_equal(cells, np.round(cells)):
        return False
    first, low, high, last = np.quantile(cells, [0, 0.25, 0.75, 1])
    many = (YEARS[0] <= first and last <= YEARS[1]) or len(
        np.unique(cells)
    ) >= _FEWEST_NUMBERED_TIMES
    return bool(many and high - low > _EVEN_SPREAD * (last - first))


def _follows_clock(table: Table, target: Target, rows: Rows, clock: Array) -> bool:
    """In the whole table, or within each shop or site of a panel."""
    outcomes = _outcomes(target, rows)
    # Rows of one time are shuffled, since their own order may follow the target.
    shuffled = np.random.default_rng(0).permutation(len(rows))
    order = shuffled[np.argsort(clock[shuffled], kind="stable")]
    if _has_memory(outcomes, order, np.zeros(len(rows), dtype=np.intp)):
        return True
    sizes = table.schema.category_counts
    panels = [index for index, size in enumerate(sizes) if 1 < size <= len(rows) / _SHORTEST_SERIES]
    for index in sorted(panels, key=lambda index: -sizes[index])[:_MOST_PANELS]:
        members = np.nan_to_num(table.column(index)[rows], nan=sizes[index]).astype(np.intp)
        if _has_memory(outcomes, order[np.argsort(members[order], kind="stable")], members):
            return True
    return False


def _has_memory(outcomes: Floats, order: Rows, members: Rows) -> bool:
    """Whether a row's next neighbours predict it much better than those half a run away.

    The mean of both sides follows any steady trend, such as one with a date of birth.
    """
    members = members[order]
    far = np.maximum(3, np.bincount(members) // (2 * _RUNS))[members]
    middles = np.arange(0, len(order), max(1, len(order) // (4 * _MOST_PAIRS)))
    middles = middles[(middles >= far[middles]) & (middles + far[middles] < len(order))]
    middles = middles[members[middles - far[middles]] == members[middles + far[middles]]]
    own = outcomes[order[middles]]
    # Where most rows have one target, only the others are evidence.
    evidence = min(
        len(own), 2 * (len(own) - np.unique(own[:, 0], return_counts=True)[1].max(initial=0))
    )
    if evidence < _FEWEST_ROWS / 2:
        return False
    near_error, far_error = (
        np.mean((own - (outcomes[order[middles - lag]] + outcomes[order[middles + lag]]) / 2) ** 2)
        for lag in (1, far[middles])
    )
    nearer = near_error < far_error * min(_NEARER, np.exp(-_CHANCE / np.sqrt(evidence)))
    return bool(nearer and far_error - near_error > _LEAST_GAIN * outcomes.var(axis=0).mean())
