"""Partial dependence: how the mean prediction moves with a column."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spinney.base.arrays import Floats, Rows
from spinney.base.messages import listing, nearest
from spinney.evaluation.evidence import Evidence, Predict, sample_of
from spinney.model.averaged import Averaged
from spinney.model.derived import DAY, Calendar
from spinney.model.model import Model
from spinney.model.packing import Tests, pack
from spinney.model.tree import Missing, Records
from spinney.tables.conforming import conform
from spinney.tables.matching import find_column
from spinney.tables.schema import Column, Schema
from spinney.tables.table import Table

_CHART_ROWS, _GRID_POINTS, _CHART_CATEGORIES = 500, 24, 8
# The outermost values are left off the grid: too few rows lie there to trust the curve.
_TAIL = 0.01
# Each cycle in seconds, and the longest step of a grid that can show it.
_CYCLES = {"weekday": (7 * DAY, DAY), "hour": (DAY, DAY // 8)}


@dataclass(frozen=True, eq=False)
class Dependence:
    """`means[i]` is the mean prediction with the column set to `grid[i]` in every row."""

    column: Column
    # Cells, coded as `Column` describes. `values_of` gives them as the user has them.
    grid: Floats
    means: Floats
    rows: int
    # The calendar fields of a date that each row kept, by taking the nearest time that has them.
    kept: tuple[str, ...] = ()
    # The mean prediction with the column missing, if it had gaps in training or has them here.
    gap: Floats | None = None


def partial_dependence(
    model: Model, table: Table, column: Any, threads: int = 1, *, chart: int = 0
) -> Dependence:
    """On the `column` of that name or position, over all the rows and categories of the table.

    A `chart` has room for so many categories. It takes a sample of rows, and averages out cycles.
    """
    index = _position(model.schema, column)
    if not len(table):
        raise ValueError("X has no rows. Partial dependence is a mean over rows, so give some.")
    rows = sample_of(len(table), _CHART_ROWS if chart else len(table))
    return _curve(
        model,
        table,
        index,
        table.column(index),
        _Averaging(rows, np.ones(len(rows)), lambda altered, _: model.predict(altered, threads)),
        chart,
    )


def dependence(evidence: Evidence, index: int) -> Dependence | None:
    """A chart's, on held-out rows. None for free text, or with under two values to compare."""
    held, table = evidence.held, evidence.table
    if table.schema.columns[index].text:
        return None
    entries = sample_of(len(held.rows), _CHART_ROWS)
    over = _Averaging(held.rows[entries], held.scored.row_weights[entries], evidence.portray)
    curve = _curve(
        evidence.model, table, index, table.column(index)[held.rows], over, _CHART_CATEGORIES
    )
    return curve if len(curve.grid) + (curve.gap is not None) > 1 else None


def _position(schema: Schema, column: Any) -> int:
    if (name := find_column(schema.names, str(column))) is not None:
        index = schema.names.index(name)
    elif isinstance(column, int | np.integer) and -len(schema) <= column < len(schema):
        index = int(column) % len(schema)
    else:
        hint = nearest(str(column), schema.names) or f" It has {listing(schema.names, 20)}."
        raise ValueError(
            f"column is {column!r}, which is not the name or position of one of the model's "
            f"columns.{hint}"
        )
    found = schema.columns[index]
    if found.text:
        raise ValueError(
            f"Column {found.name!r} is free text, which has no range of values to step through. "
            "For its effect, use permutation_importance or reasons."
        )
    if found.ignored:
        raise ValueError(
            f"Column {found.name!r} was ignored in training, so no prediction depends on it. "
            "Choose another."
        )
    return index


class _Averaging(NamedTuple):
    rows: Rows
    weights: Floats
    predict: Predict


def _curve(
    model: Model, table: Table, index: int, cells: Floats, over: _Averaging, chart: int
) -> Dependence:
    """The grid is drawn from `cells`."""
    column = table.schema.columns[index]
    grid = _grid(column, cells, chart or None)
    kept = _too_quick(model, index, grid) if chart and len(grid) > 1 else ()
    gappy = bool(column.missing_share or np.isnan(cells).any())
    points, own = np.append(grid, [np.nan] * gappy), table.column(index)
    means, shares = np.zeros((len(points), model.outputs.width)), over.weights / over.weights.sum()
    pairs = len(points) * len(over.rows)
    for span in model.row_blocks(pairs, -(-table.values.size // len(table)) or 1):
        point, entry = np.divmod(np.arange(*span.indices(pairs)), len(over.rows))
        rows, given = over.rows[entry], points[point]
        if kept:
            given = _in_phase(given, own[rows], _CYCLES[kept[0]][0])
        predicted = over.predict(table.take_altered(rows, index, given), rows)
        firsts = np.flatnonzero(np.diff(point, prepend=-1))
        means[point[firsts]] += np.add.reduceat(predicted * shares[entry, None], firsts)
    gap = means[-1] if gappy else None
    return Dependence(column, grid, means[: len(grid)], len(over.rows), kept, gap)


def _in_phase(times: Floats, own: Floats, cycle: int) -> Floats:
    """For each time, the nearest that is at the row's `own` point of the cycle."""
    turns = np.round((times - np.nan_to_num(own, posinf=0, neginf=0)) / cycle)
    return np.where(np.isfinite(own), own + turns * cycle, times)


def _too_quick(model: Model, index: int, grid: Floats) -> tuple[str, ...]:
    """The model's cycles that the grid would sample as slow waves, which aren't there."""
    calendar = (one for one in model.derived if isinstance(one, Calendar) and one.column == index)
    fields, step = {one.field for one in calendar}, np.median(np.diff(grid))
    return tuple(name for name, (_, most) in _CYCLES.items() if name in fields and step > most)


def _grid(column: Column, cells: Floats, most_categories: int | None) -> Floats:
    known = cells[np.isfinite(cells)]
    values, counts = np.unique(known, return_counts=True)
    if column.kind == "category":
        return np.sort(values[np.argsort(-counts, kind="stable")[:most_categories]])
    if len(values) <= _GRID_POINTS:
        return values
    levels = np.linspace(_TAIL, 1 - _TAIL, _GRID_POINTS)
    grid = np.unique(np.quantile(known, levels, method="inverted_cdf"))
    # Where nearly all cells are equal, the few others are what there is to see.
    return grid if len(grid) > 2 else np.quantile(values, levels, method="inverted_cdf")


def dependence_by_weight(model: Model, grid: Any, columns: Any) -> Floats:
    """One tree's prediction at each row of `grid`, following both branches of other tests."""
    columns = np.asarray(columns, dtype=np.intp)
    chosen = Schema(tuple(model.schema.columns[column] for column in columns), named=False)
    given, features = conform(np.asarray(grid), chosen), model.features
    values, known = np.full((len(grid), len(features.schema)), np.nan), columns.tolist()
    values[:, columns] = given.values
    table = Table(features.schema, values, {known[at]: own for at, own in given.texts.items()})
    for index, one in enumerate(model.derived, len(model.schema)):
        if set(one.inputs).issubset(known):
            values[:, index] = one.cells(table)
            known.append(index)
    nodes = model.nodes(0)
    missing = np.where(np.isin(nodes.column, known), nodes.missing, Missing.SHARED)
    records = Records(nodes.rows, nodes.weight, nodes.predictions(), nodes.impurity)
    blending = replace(
        pack(Tests(nodes.test, nodes.column, nodes.number, missing), records),
        subset_starts=nodes.tree.subset_starts,
        subset_codes=nodes.tree.subset_codes,
        orders=nodes.tree.orders,
    )
    blended = Averaged((blending,), len(features.schema), model.outputs, nodes.criterion)
    return blended.predict(table)[:, 0]
