"""What a node's test asks of a column on each branch, and what a whole path does."""

import math
from dataclasses import dataclass

import numpy as np

from spinney.base.arrays import Array, Bools
from spinney.explain.thresholds import printed
from spinney.explain.wording import cell, quoted
from spinney.model.nodes import Nodes
from spinney.model.tree import Missing, Test
from spinney.tables.schema import Category, Column

# A longer list of categories is given by what it leaves out, if that is shorter.
_LONG_LIST = 8


@dataclass(frozen=True)
class Interval:
    """Values above `low` and at most `high`, where None is no bound; and perhaps missing ones."""

    low: float | None = None
    high: float | None = None
    missing: bool = False

    def __and__(self, other: "Interval") -> "Interval":
        lows = [low for low in (self.low, other.low) if low is not None]
        highs = [high for high in (self.high, other.high) if high is not None]
        missing = self.missing and other.missing
        return Interval(max(lows, default=None), min(highs, default=None), missing)

    @property
    def takes_values(self) -> bool:
        return self.low is None or self.low < (math.inf if self.high is None else self.high)


@dataclass(frozen=True)
class Members:
    """The categories whose codes are the set bits of `bits`; and perhaps missing values."""

    bits: int
    missing: bool = False

    @classmethod
    def of(cls, mask: Bools, missing: bool) -> "Members":
        packed = np.packbits(mask, bitorder="little").tobytes()
        return cls(int.from_bytes(packed, "little"), missing)

    @classmethod
    def all_of(cls, column: Column) -> "Members":
        return cls((1 << len(column.categories)) - 1, missing=True)

    def __and__(self, other: "Members") -> "Members":
        return Members(self.bits & other.bits, self.missing and other.missing)

    @property
    def takes_values(self) -> bool:
        return self.bits != 0

    def codes(self) -> Array:
        packed = self.bits.to_bytes(self.bits.bit_length() // 8 + 1, "little")
        return np.flatnonzero(np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little"))

    def categories(self, column: Column) -> list[Category]:
        return [column.categories[code] for code in self.codes().tolist()]


Condition = Interval | Members


def both(first: Condition | None, second: Condition) -> Condition:
    if isinstance(first, Interval) and isinstance(second, Interval):
        return first & second
    if isinstance(first, Members) and isinstance(second, Members):
        return first & second
    return second


def sentence(column: Column, condition: Condition, given: Condition | None = None) -> str:
    """Such as `3 < x <= 7 or missing`. `given` is what is already known of the column."""
    name = quoted(column.name)
    if not condition.takes_values:
        return f"{name} is missing" if condition.missing else f"{name} in {{}}"
    if isinstance(condition, Interval):
        low, high = (
            None if bound is None else cell(bound, column.kind)
            for bound in (condition.low, condition.high)
        )
        test = _between(name, low, high)
    elif ends := ordered_ends(column, condition, given):
        test = _within_order(name, *(None if end is None else quoted(end) for end in ends))
    else:
        negated, categories = listed(column, condition, given)
        texts = ", ".join(map(quoted, categories))
        if not categories:
            test = f"{name} is not missing"
        elif len(categories) == 1:
            test = f"{name} {'!=' if negated else '='} {texts}"
        else:
            test = f"{name} {'not in' if negated else 'in'} {{{texts}}}"
    return f"{test} or missing" if or_missing(column, condition) else test


def or_missing(column: Column, condition: Condition) -> bool:
    """Whether to say that gaps come this way too. Not for a column that had none in training."""
    return condition.missing and condition.takes_values and column.missing_share > 0


def _between(name: str, low: str | None, high: str | None) -> str:
    if low is None:
        return f"{name} is not missing" if high is None else f"{name} <= {high}"
    return f"{name} > {low}" if high is None else f"{low} < {name} <= {high}"


def _within_order(name: str, first: str | None, last: str | None) -> str:
    if first is None:
        return f"{name} <= {last}"
    return f"{name} >= {first}" if last is None else f"{first} <= {name} <= {last}"


def _possible(column: Column, given: Condition | None) -> Members:
    return given if isinstance(given, Members) else Members.all_of(column)


def ordered_ends(
    column: Column, members: Members, given: Condition | None
) -> tuple[Category | None, Category | None] | None:
    """The first and last of a run of ordered categories, each None where it says nothing new."""
    possible = _possible(column, given)
    if not column.ordered or members.bits.bit_count() < 2 or members.bits == possible.bits:
        return None
    codes, limits = members.codes(), possible.codes()
    if codes[-1] - codes[0] >= len(codes):
        return None
    first, last = (
        None if codes[end] == limits[end] else column.categories[codes[end]] for end in (0, -1)
    )
    return first, last


def listed(
    column: Column, members: Members, given: Condition | None
) -> tuple[bool, list[Category]]:
    """Whether to name the categories left out rather than those taken, and the ones to name."""
    others = Members(_possible(column, given).bits & ~members.bits)
    count = members.bits.bit_count()
    everything = not others.bits and not members.missing and count > 1
    negated = everything or (others.bits != 0 and count > max(_LONG_LIST, others.bits.bit_count()))
    return negated, (others if negated else members).categories(column)


def missing_child(nodes: Nodes, node: int) -> int | None:
    """Which of the node's children takes missing values, if just one does."""
    last = len(nodes.children_of(node)) - 1
    routes: dict[int, int] = {Missing.FIRST: 0, Missing.SECOND: 1, Missing.OWN: last}
    return routes.get(int(nodes.missing[node]))


def branch_conditions(nodes: Nodes, node: int, column: Column) -> list[Condition]:
    gaps = missing_child(nodes, node)
    children = range(len(nodes.children_of(node)))
    if nodes.test[node] == Test.BRANCHES:
        known = min(int(nodes.number[node]), len(column.categories))
        return [Members((child < known) << child, child == gaps) for child in children]
    if column.kind == "category":
        taker = _child_of_each_category(nodes, node, len(column.categories))
        if gaps is not None:
            taker[taker < 0] = gaps
        return [Members.of(taker == child, child == gaps) for child in children]
    marks = nodes.tree.roundable
    roundable = None if marks is None else bool(marks[node])
    threshold = printed(float(nodes.number[node]), column.kind, roundable=roundable)
    bounds = [(None, None if threshold == math.inf else threshold), (threshold, None)]
    bounds.append((math.inf, None))
    return [Interval(*bounds[child], child == gaps) for child in children]


def _child_of_each_category(nodes: Nodes, node: int, count: int) -> Array:
    """-1 for a category that goes the way of a missing value."""
    if nodes.test[node] == Test.SUBSET:
        taker = np.full(count, -1)
        taker[nodes.subset(node)] = nodes.missing[node] == Missing.FIRST
        return taker
    positions = nodes.tree.orders.get(int(nodes.column[node]), np.arange(count))
    return np.where(positions < 0, -1, positions > nodes.number[node])
