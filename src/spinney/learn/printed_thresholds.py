"""Thresholds that print briefly, and which long ones part the same rows when rounded down."""

from dataclasses import replace

import numpy as np

from spinney.base.arrays import Array, Bools, Floats
from spinney.core.tree import rounding
from spinney.model.tree import COLUMN_SHIFT, Tree
from spinney.tables.schema import Schema
from spinney.tables.table import Table

# Rounding for print keeps a threshold's whole part, and at least this many significant digits.
LEAST_DIGITS = 7
_BLOCK_CELLS = 2**17
# A column is rounded float32 if this share of a sample of its values is.
_SAMPLE, _MOSTLY = 32, 0.9
# Below this, floats lie well under a nanosecond apart.
_FINE_SECONDS = 2**19


def can_round(thresholds: Floats, low: Floats) -> Bools:
    """`low` is each threshold's highest training value that goes to the first child."""
    with np.errstate(over="ignore", invalid="ignore"):
        lowest = thresholds - np.abs(thresholds) * 1.01 * 10.0 ** (1 - LEAST_DIGITS)
    return np.asarray(np.maximum(np.floor(thresholds), lowest) >= low)


def with_roundable(tree: Tree, low: Floats) -> Tree:
    return replace(tree, roundable=can_round(tree.steps["number"], low) & (tree.steps["link"] > 0))


def with_roundable_from_rows(tree: Tree, table: Table, weights: Floats | None) -> Tree:
    """For ID3, C4.5 and random cuts, whose growers don't keep the values below the thresholds."""
    low = np.full(len(tree), -np.inf)
    size = max(1, _BLOCK_CELLS // len(table.schema))
    for first in range(0, len(table), size):
        block = table.values[first : first + size]
        rows = block.toarray() if table.sparse else block
        if weights is not None:
            rows = rows[weights[first : first + size] > 0]
        rows = np.array(rows, dtype=np.float64, order="C")
        for column, order in tree.orders.items():
            positions = np.append(np.where(order < 0, np.nan, order), np.nan)
            rows[:, column] = positions[np.nan_to_num(rows[:, column], nan=-1).astype(np.intp)]
        rounding.raise_lows(tree, rows, low)
    return with_roundable(tree, low)


def _testing(tree: Tree, columns: list[int]) -> Array:
    tested = np.isin(tree.steps["code"] >> COLUMN_SHIFT, columns)
    return np.flatnonzero(tested & (tree.steps["link"] > 0))


def durations_of(schema: Schema) -> list[int]:
    columns = () if schema.all_numbers else schema.columns
    return [index for index, column in enumerate(columns) if column.kind == "duration"]


def durations_as_read(midpoints: Floats) -> Floats:
    """A table holds 1.14 seconds as 1 + 0.14, which is above 1.14. So must a threshold."""
    fine = np.where(np.abs(midpoints) < _FINE_SECONDS, midpoints, np.nan)
    read = np.floor(fine) + np.rint((fine - np.floor(fine)) * 1e9) / 1e9
    # A midpoint is at least half a nanosecond from any training value, so none is crossed.
    return np.where(np.abs(read - fine) < 0.25e-9, read, midpoints)


def with_durations_as_read(tree: Tree, columns: list[int]) -> Tree:
    if not columns:
        return tree
    steps, nodes = tree.steps.copy(), _testing(tree, columns)
    steps["number"][nodes] = durations_as_read(steps["number"][nodes])
    return replace(tree, steps=steps)


def with_decimals_for_singles(tree: Tree, column: int, values: Floats) -> Tree:
    """For C4.5, which cuts at one of a column's distinct `values`, if those are rounded float32.

    The float32 nearest to 0.3 is printed as 0.3, which then goes left in either precision.
    """
    sample = values[:: max(1, len(values) // _SAMPLE)]
    if np.mean(~np.isnan(_decimals(sample))) < _MOSTLY:
        return tree
    assert tree.roundable is not None
    steps, roundable, nodes = tree.steps.copy(), tree.roundable.copy(), _testing(tree, [column])
    decimals = _decimals(steps["number"][nodes])
    steps["number"][nodes] = np.fmax(steps["number"][nodes], decimals)
    roundable[nodes] |= ~np.isnan(decimals)
    return replace(tree, steps=steps, roundable=roundable)


def _decimals(values: Floats) -> Floats:
    """The short decimal whose float32 each value is, or NaN."""
    decimals = np.array([float(f"{value:.{LEAST_DIGITS}g}") for value in values.tolist()])
    with np.errstate(over="ignore"):
        return np.where(decimals.astype(np.float32) == values, decimals, np.nan)
