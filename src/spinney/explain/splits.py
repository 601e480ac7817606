"""Each column's best split of a table or of one node's rows, under every criterion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from spinney.base.arrays import Array, Floats
from spinney.base.messages import listing, warn
from spinney.core.tree.rounding import threshold_between
from spinney.explain.conditions import Interval, Members, branch_conditions
from spinney.explain.thresholds import printed
from spinney.explain.where import Where, rows_where
from spinney.explain.whole_frame import WholeFrame
from spinney.explain.wording import cell, quoted
from spinney.learn.cart import Cart
from spinney.learn.printed_thresholds import can_round, durations_as_read, with_roundable
from spinney.tables.dataset import Dataset
from spinney.tables.encoding import encode
from spinney.tables.pairing import require_paired
from spinney.tables.schema import Category, Column, Schema
from spinney.tables.table import Table
from spinney.tables.target import Target
from spinney.tables.task import target_of_values

_MOST_BRANCHES_NAMED = 6
# Cuts whose gains differ by less than this share of the impurity are tied, and the lowest wins.
_TIE = 1e-10
_STUMP = Cart(max_depth=1)


def _x_log_x(counts: Array) -> Floats:
    return np.asarray(counts * np.log2(np.maximum(counts, 1)))


def _entropy(counts: Array) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))


@dataclass(frozen=True, eq=False)
class Classes:
    """Each row's class, as a position among the classes."""

    labels: Array

    def cut_gains(self, rows: Array) -> Floats:
        """For each cut of `rows`, in their order, the gain as a share of the table's entropy."""
        labels = self.labels[rows]
        totals = np.bincount(labels)
        # As a row crosses over, only the terms of its own class change.
        crossed = np.empty(len(rows), dtype=np.intp)
        crossed[np.argsort(labels, kind="stable")] = np.arange(len(rows))
        crossed -= (np.cumsum(totals) - totals)[labels]
        waiting = totals[labels] - crossed
        steps = _x_log_x(crossed + 1) - _x_log_x(crossed) + _x_log_x(waiting - 1)
        terms = np.cumsum(steps - _x_log_x(waiting))[:-1]
        sizes = _x_log_x(np.arange(len(rows) + 1))
        gains = sizes[-1] - sizes[1:-1] - sizes[-2:0:-1] + terms
        return np.asarray(gains / (len(self.labels) * _entropy(np.bincount(self.labels)) or 1))

    def scores(self, branches: Array) -> dict[str, float]:
        rows, totals, sizes = len(branches), np.bincount(self.labels), np.bincount(branches)
        pairs, counts = np.unique(branches * len(totals) + self.labels, return_counts=True)
        branch, label = np.divmod(pairs, len(totals))
        within, overall = counts / sizes[branch], totals / rows
        entropy, split_information = _entropy(totals), _entropy(sizes)
        gini = 1 - float(overall @ overall)
        gain = float(counts @ np.log2(within / overall[label])) / rows
        # Rounding must not take a gain past its bounds, or a ratio past 1.
        gain = max(0.0, min(gain, entropy, split_information))
        return {
            "entropy": entropy,
            "conditional_entropy": float(counts @ np.log2(1 / within)) / rows,
            "gain": gain,
            "split_information": split_information,
            "gain_ratio": gain / split_information if split_information else np.nan,
            "gini": gini,
            "gini_gain": max(0.0, min(float(counts @ (within - overall[label])) / rows, gini)),
        }


class Quantity:
    """Each row's target, centred, and scaled by a power of two so that its square is safe."""

    def __init__(self, values: Floats) -> None:
        self.exponent = int(np.frexp(np.abs(values).max())[1])
        scaled = np.ldexp(values, -self.exponent)
        shifted = scaled - scaled[0]
        self.deviations: Floats = shifted - shifted.mean()
        self.squares = float(self.deviations @ self.deviations)

    def cut_gains(self, rows: Array) -> Floats:
        deviations, left = self.deviations[rows], np.arange(1, len(rows))
        sums = np.cumsum(deviations - deviations.mean())[:-1]
        return np.asarray(sums**2 * (1 / left + 1 / left[::-1]) / (self.squares or 1))

    def scores(self, branches: Array) -> dict[str, float]:
        sizes = np.bincount(branches)
        means = np.bincount(branches, self.deviations) / np.maximum(sizes, 1)
        between = min(float(sizes @ means**2), self.squares) if np.ptp(branches) else 0
        with np.errstate(over="ignore"):
            scaled = np.ldexp(np.array([self.squares, between]) / len(branches), 2 * self.exponent)
        return {"variance": float(scaled[0]), "variance_reduction": float(scaled[1])}


def best_cut(cells: Floats, outcome: Classes | Quantity) -> tuple[float, float] | None:
    """The values on either side of the best cut, or None if the known cells are all equal."""
    rows = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
    values = cells[rows]
    cuts = np.flatnonzero(values[:-1] < values[1:])
    if not len(cuts):
        return None
    gains = outcome.cut_gains(rows)[cuts]
    cut = cuts[np.argmax(gains >= gains.max() - _TIE)]
    return float(values[cut]), float(values[cut + 1])


def split_table(
    X: Any,
    y: Any,
    *,
    task: Literal["regression", "classification"] | None = None,
    where: Where = None,
) -> pl.DataFrame:
    """Show each column's best split at a node of a tree, one row for each column.

    A category has one branch for each value, and anything ordered is cut in two where that gains
    most. Missing cells have a branch of their own. Beside that stands CART's split in two.

    Parameters
    ----------
    X : table or array
        The columns to split by.
    y : column
        The target.
    task : {"regression", "classification"}, optional
        By default text, Booleans and two values are classes, and other numbers are a quantity.
    where : str, list of str or dict, optional
        The tests that lead to the node; without any, it is the root. Either as a tree prints them,
        `["outlook in {rainy, sunny}", "humidity <= 75"]`, or by column,
        `{"outlook": ["rainy", "sunny"], "humidity": "<= 75", "wind": "weak"}`.

    Returns
    -------
    polars.DataFrame
        `column` and `split`; then for classes `entropy`, `conditional_entropy`, `gain`,
        `split_information`, `gain_ratio` (all from logarithms to base 2), `gini` and `gini_gain`;
        for regression `variance` and `variance_reduction`. `entropy`, `gini` and `variance` are
        those before the split. Last come `cart_split`, and its `cart_gini_gain` or
        `cart_variance_reduction`.
    """
    require_paired(X, y)
    table = encode(X)
    return splits_of(table, target_of_values(y, table, task), where)[0]


def splits_of(table: Table, target: Target, where: Where = None) -> tuple[pl.DataFrame, int]:
    """The splits, and the number of rows that they are of."""
    if len(target.outputs) > 1:
        raise ValueError(f"y must be one column, but has {len(target.outputs)}.")
    reached = rows_where(table, where)
    if below_root := len(reached) < len(table):
        table, target = table.take(reached).narrowed(), target.take(reached)
    values = target.values[:, 0]
    outcome = Quantity(values) if target.outputs.classes is None else Classes(values)
    rows: list[dict[str, Any]] = []
    for column, cells in zip(table.schema.columns, _cells(table), strict=True):
        branches, split = _best_split(column, cells, outcome)
        rows.append({"column": column.name, "split": split, **outcome.scores(branches)})
        rows[-1] |= _cart_split(column, cells, target)
    # Below the root it is no surprise that a column has one value.
    undefined = [row["column"] for row in rows if np.isnan(row.get("gain_ratio", 0))]
    if undefined and not below_root:
        warn(f"Column {listing(undefined)} has one value, so its gain ratio is undefined.")
    return WholeFrame(rows), len(table)


def _cart_split(column: Column, cells: Floats, target: Target) -> dict[str, Any]:
    """What CART's own grower makes of this column alone."""
    name = "cart_variance_reduction" if target.outputs.classes is None else "cart_gini_gain"
    data = Dataset(Table(Schema((column,)), cells[:, None]), target)
    tree = with_roundable(*_STUMP.grower(data).grow_with_lows(0, None, 1))
    nodes = _STUMP.part_of([tree], data).nodes(0)
    if nodes.leaf[0]:
        return {"cart_split": "none", name: 0.0}
    gaps, sides = bool(np.isnan(cells).any()), []
    for side in branch_conditions(nodes, 0, column):
        words = [_values_of(side, column)] if side.takes_values else []
        sides.append(" or ".join(words + ["missing"] * (gaps and side.missing)))
    gain = nodes.in_target_units(nodes.gain[0] / nodes.weight[0])
    return {"cart_split": " | ".join(sides), name: float(gain)}


def _values_of(side: Interval | Members, column: Column) -> str:
    if isinstance(side, Members):
        return ", ".join(_named(side.categories(column)))
    if side.low is not None:
        return f"> {cell(side.low, column.kind)}"
    return "not missing" if side.high is None else f"<= {cell(side.high, column.kind)}"


def _named(categories: Sequence[Category]) -> list[str]:
    names = [quoted(category) for category in categories[:_MOST_BRANCHES_NAMED]]
    if len(categories) > _MOST_BRANCHES_NAMED:
        names[-1] = f"{len(categories) - _MOST_BRANCHES_NAMED + 1:,} more"
    return names


def _cells(table: Table) -> Iterator[Floats]:
    by_column = Table(table.schema, table.values.tocsc()) if table.sparse else table
    return map(by_column.column, range(len(table.schema)))


def _best_split(column: Column, cells: Floats, outcome: Classes | Quantity) -> tuple[Array, str]:
    """Each row's branch, where 0 is for missing cells, and the branches in words."""
    missing = np.isnan(cells)
    if column.unordered:
        branches = np.where(missing, 0, cells + 1).astype(np.intp)
        names = _named(column.categories)
    elif cut := best_cut(cells, outcome):
        branches = np.where(missing, 0, 1 + (cells > cut[0]))
        threshold = _threshold(column, *cut)
        names = [f"<= {threshold}", f"> {threshold}"]
    else:
        branches, names = (~missing).astype(np.intp), ["not missing"]
    if not np.ptp(branches):
        return branches, "none"
    return branches, " | ".join([*names, "missing"] if missing.any() else names)


def _threshold(column: Column, low: float, high: float) -> str:
    if column.kind == "category":
        return quoted(column.categories[int(low)])
    middle = np.array(threshold_between(low, high))
    if column.kind == "duration":
        middle = durations_as_read(middle)
    roundable = bool(can_round(middle, np.array(low)))
    return cell(printed(float(middle), column.kind, roundable=roundable), column.kind)
