"""The trees in the model file. Kernels trust a `Tree` wholly, so reading checks all of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spinney.base.arrays import Array, Bools, Floats, Ints
from spinney.core.tree import storing
from spinney.model.file.arrays import (
    PIECE,
    ArrayReader,
    ArrayWriter,
    DamageError,
    joined,
    require,
    starts_of,
)
from spinney.model.file.schema import StoredSchema
from spinney.model.packing import leaf_numbers
from spinney.model.tree import STEP, Missing, Records, Test, Tree
from spinney.tables.schema import Schema
from spinney.tables.target import Outputs

# In `node.digits`, the mark of a threshold that can be rounded down. Other values say nothing.
_ROUNDABLE, _MAX_DIGITS = 16, 17
# How far from 1 rounding may take the sum of one output's class shares.
SHARE_TOLERANCE = 1e-6


class _Splits(NamedTuple):
    """The inner nodes' tests. `test` is one less than `Test`, so that thresholds take one bit."""

    column: Ints
    test: Array
    missing: Array
    number: Floats

    def take(self, which: slice | Array) -> "_Splits":
        return _Splits._make(array[which] for array in self)

    def having(self, test: Test) -> "_Splits":
        return self.take(np.flatnonzero(self.test == test - 1))


def batches(sizes: Array | Sequence[int]) -> Iterator[slice]:
    """Runs of trees with about `PIECE` nodes, so that only so many are in two forms at once."""
    firsts = np.unique(starts_of(sizes)[:-1] // PIECE, return_index=True)[1]
    return (slice(*ends) for ends in pairwise([*firsts.tolist(), len(sizes)]))


def write_trees(writer: ArrayWriter, trees: Sequence[Tree], schema: Schema) -> None:
    sizes = [len(tree) for tree in trees]
    writer.integers("tree.nodes", sizes)
    _write_records(writer, [tree.records for tree in trees], list(batches(sizes)))
    for batch in batches(sizes):
        _write_batch(writer, trees[batch], schema)


def _write_batch(writer: ArrayWriter, trees: Sequence[Tree], schema: Schema) -> None:
    writer.integers("tree.complete", [tree.complete for tree in trees])
    writer.floats("tree.unit", [tree.unit for tree in trees])
    writer.integers("tree.digits", [tree.roundable is not None for tree in trees])
    writer.integers(
        "node.digits", joined([tree.roundable for tree in trees], np.uint8) * _ROUNDABLE
    )
    _write_splits(writer, trees)
    sizes = [None if tree.subset_starts is None else np.diff(tree.subset_starts) for tree in trees]
    writer.integers("tree.subsets", [0 if size is None else len(size) for size in sizes])
    writer.integers("subset.size", joined(sizes, np.int32))
    writer.integers("subset.category", joined([tree.subset_codes for tree in trees], np.int32))
    unordered = [index for index, column in enumerate(schema.columns) if column.unordered]
    orders = [tree.orders.get(column) for tree in trees for column in unordered]
    writer.integers("order.present", [order is not None for order in orders])
    writer.integers("order.position", joined(orders, np.int32) + 1)


def _write_splits(writer: ArrayWriter, trees: Sequence[Tree]) -> None:
    inner, (column, test, missing, number) = storing.unlink_steps([tree.steps for tree in trees])
    writer.integers("node.inner", inner)
    writer.integers("split.column", column)
    writer.integers("split.test", test)
    writer.integers("split.missing", missing)
    writer.floats("split.number", number)


def read_trees(
    reader: ArrayReader, count: int, columns: StoredSchema, outputs: Outputs
) -> list[Tree]:
    sizes = reader.integers("tree.nodes", count)
    require(sizes.all(), "a tree has no nodes")
    read = (_read_batch(reader, sizes[batch], columns, outputs) for batch in batches(sizes))
    return [tree for trees in read for tree in trees]


def _read_batch(
    reader: ArrayReader, sizes: Ints, columns: StoredSchema, outputs: Outputs
) -> list[Tree]:
    count = len(sizes)
    starts = starts_of(sizes)
    inner = _cut(reader.integers("node.inner", int(starts[-1]), 2, np.uint8), starts)
    split_counts = np.array([np.count_nonzero(flags) for flags in inner])
    require((split_counts < sizes).all(), "a tree has no leaves")
    splits = _read_splits(reader, starts_of(split_counts), len(columns.sizes))
    complete = reader.flags("tree.complete", count)
    record_starts = starts_of(np.where(complete, sizes, sizes - split_counts))
    records = _read_records(reader, record_starts, outputs)
    units = reader.floats("tree.unit", count)
    require((np.frexp(units)[0] == 0.5).all(), "a tree's unit is no power of two")
    roundable = _read_roundable(reader, sizes)
    subsets = _read_subsets(reader, count)
    orders = _read_orders(reader, count, columns)
    steps = _cut(np.empty(starts[-1], dtype=STEP), starts)
    trees = []
    for index in range(count):
        tree = replace(
            _linked(steps[index], inner[index], splits[index], records[index]),
            subset_starts=subsets[index][0],
            subset_codes=subsets[index][1],
            orders=orders[index],
            unit=float(units[index]),
            roundable=roundable[index],
        )
        _check_weights(tree)
        if not tree.plain:
            _check_category_splits(tree, splits[index], columns.sizes)
        trees.append(tree)
    return trees


def _cut(values: Array, starts: Array) -> list[Array]:
    return [values[first:stop] for first, stop in pairwise(starts.tolist())]


def _read_splits(reader: ArrayReader, starts: Array, columns: int) -> list[_Splits]:
    count = int(starts[-1])
    splits = _Splits(
        reader.integers("split.column", count, columns),
        reader.integers("split.test", count, len(Test) - 1, np.uint8),
        reader.integers("split.missing", count, len(Missing), np.uint8),
        reader.unchecked_floats("split.number", count),
    )
    require(not np.isnan(splits.number.max(initial=0)), "a threshold is NaN")
    return [splits.take(slice(*ends)) for ends in pairwise(starts.tolist())]


def _linked(steps: Array, inner: Array, splits: _Splits, records: Records) -> Tree:
    traits = storing.link_steps(steps, inner, splits, leaf_numbers(records))
    if traits is None:
        raise DamageError("some nodes don't form a tree")
    return Tree(steps, records, plain=traits[0], blends=traits[1])


def _check_weights(tree: Tree) -> None:
    records = tree.records
    if tree.complete:
        require(records.weight[0] > 0, "a tree has no weight")
        return
    # Inner nodes are derived by adding these up and dividing by them.
    with np.errstate(over="ignore"):
        total = records.weight.sum()
    require(records.weight.min() > 0 and total < np.inf, "a leaf's weight is out of range")
    require(records.rows.sum(dtype=np.int64) < 2**31, "a tree has too many rows")


def _check_category_splits(tree: Tree, splits: _Splits, categories: Ints) -> None:
    by_category = splits.take(np.flatnonzero(splits.test))
    require(categories[by_category.column].all(), "a column without categories is split by them")
    require(tree.orders.keys().isdisjoint(by_category.column.tolist()), "an order is misplaced")
    require((by_category.number == np.floor(by_category.number)).all(), "an index is a fraction")
    branching = by_category.having(Test.BRANCHES)
    fitting = branching.number <= categories[branching.column]
    require(fitting.all(), "a node has more branches than its column has categories")
    chosen = by_category.having(Test.SUBSET)
    starts, codes = tree.subset_starts, tree.subset_codes
    count = 0 if starts is None else len(starts) - 1
    require(((chosen.number >= 0) & (chosen.number < count)).all(), "a node's subset is absent")
    require((chosen.missing <= Missing.FIRST).all(), "a subset gives missing values no side")
    if starts is not None and codes is not None:
        subset = chosen.number.astype(np.intp)
        filled = starts[subset + 1] > starts[subset]
        known = codes[starts[subset[filled] + 1] - 1] < categories[chosen.column[filled]]
        require(known.all(), "a subset holds a category that its column lacks")


def _read_roundable(reader: ArrayReader, sizes: Ints) -> list[Array | None]:
    starts = starts_of(sizes * reader.flags("tree.digits", len(sizes)))
    digits = reader.integers("node.digits", int(starts[-1]), _MAX_DIGITS + 1, np.uint8)
    return [part if len(part) else None for part in _cut(digits == _ROUNDABLE, starts)]


def _read_subsets(reader: ArrayReader, trees: int) -> list[tuple[Array | None, Ints | None]]:
    firsts = starts_of(reader.integers("tree.subsets", trees))
    starts = starts_of(reader.integers("subset.size", int(firsts[-1])))
    codes = reader.integers("subset.category", int(starts[-1]))
    require(storing.rises_within(starts, codes), "a subset is out of order")
    return [
        (starts[first : stop + 1] - starts[first], codes[starts[first] : starts[stop]])
        if stop > first
        else (None, None)
        for first, stop in pairwise(firsts.tolist())
    ]


def _read_orders(reader: ArrayReader, trees: int, columns: StoredSchema) -> list[dict[int, Ints]]:
    unordered = np.flatnonzero(columns.unordered)
    present: Bools = reader.flags("order.present", trees * len(unordered))
    owner, slot = np.nonzero(present.reshape(trees, len(unordered)))
    ordered = unordered[slot]
    sizes = columns.sizes[ordered]
    starts = starts_of(sizes)
    positions = reader.integers("order.position", int(starts[-1])) - 1
    require((positions < np.repeat(sizes, sizes)).all(), "an order's position is out of range")
    orders: list[dict[int, Ints]] = [{} for _ in range(trees)]
    for tree, column, order in zip(
        owner.tolist(), ordered.tolist(), _cut(positions, starts), strict=True
    ):
        orders[tree][column] = order
    return orders


def _write_records(writer: ArrayWriter, trees: Sequence[Records], batches: list[slice]) -> None:
    classify = trees[0].class_ids is not None
    if classify and any(clipped := [records.impurity is not None for records in trees]):
        writer.integers("tree.clipped", clipped)
    counted = classify and all(_are_counted(trees[batch]) for batch in batches)
    for batch in batches:
        some = trees[batch]
        writer.integers("record.rows", joined([one.rows for one in some], np.int32))
        writer.floats("record.weight", joined([one.weight for one in some], np.float64))
        writer.floats("record.impurity", joined([one.impurity for one in some], np.float64))
        values = joined([one.values for one in some], np.float64)
        if not classify:
            writer.floats("record.value", values)
            continue
        writer.integers("record.classes", _class_counts(some))
        writer.integers("share.class", joined([one.class_ids for one in some], np.int32))
        if counted:
            writer.integers("share.count", np.rint(values * _share_weights(some)))
        else:
            writer.floats("share.value", values)


def _class_counts(trees: Sequence[Records]) -> Ints:
    starts = (records.class_starts for records in trees)
    return joined([np.diff(own) for own in starts if own is not None], np.int32)


def _share_weights(trees: Sequence[Records]) -> Floats:
    """For each class share, its record's weight."""
    return np.repeat(joined([one.weight for one in trees], np.float64), _class_counts(trees))


def _are_counted(trees: Sequence[Records]) -> bool:
    """Whether whole numbers give every share's very bits when divided by its record's weight."""
    shares, weights = joined([one.values for one in trees], np.float64), _share_weights(trees)
    counts = np.rint(shares * weights)
    whole = weights.all() and storing.all_whole(counts)
    return bool(whole and np.array_equal(counts / weights, shares))


def _read_records(reader: ArrayReader, starts: Array, outputs: Outputs) -> list[Records]:
    """Tree t has the records `starts[t]:starts[t + 1]`."""
    count = int(starts[-1])
    rows = reader.integers("record.rows", count)
    weight = reader.floats("record.weight", count, least=0)
    spans = [slice(*ends) for ends in pairwise(starts.tolist())]
    if outputs.classes is None:
        values = reader.floats("record.value", count * len(outputs)).reshape(count, -1)
        impurity = reader.floats("record.impurity", count)
        return [Records(rows[span], weight[span], values[span], impurity[span]) for span in spans]
    entry_starts, ids, shares = _read_shares(reader, weight, outputs)
    trees = []
    for span, clipped in zip(spans, _read_clipped(reader, np.diff(starts)), strict=True):
        own = entry_starts[span.start : span.stop + 1]
        entries = slice(own[0], own[-1])
        trees.append(
            Records(rows[span], weight[span], shares[entries], clipped, own - own[0], ids[entries])
        )
    return trees


def _read_clipped(reader: ArrayReader, sizes: Array) -> list[Floats | None]:
    """The impurities of each tree whose class shares were clipped, and None for the others."""
    if "tree.clipped" not in reader:
        return [None] * len(sizes)
    sizes = sizes * reader.integers("tree.clipped", len(sizes), 2)
    impurity = reader.floats("record.impurity", int(sizes.sum()), least=0)
    return [own if len(own) else None for own in np.split(impurity, np.cumsum(sizes)[:-1])]


def _read_shares(
    reader: ArrayReader, weight: Floats, outputs: Outputs
) -> tuple[Array, Ints, Floats]:
    sizes = reader.integers("record.classes", len(weight), outputs.width + 1)
    require(sizes.min() >= len(outputs), "a leaf has no class")
    starts = starts_of(sizes)
    ids = reader.integers("share.class", int(starts[-1]), outputs.width)
    require(storing.rises_within(starts, ids), "a leaf's classes are out of order")
    if "share.count" in reader:
        shares = reader.integers("share.count", len(ids), dtype=np.float64)
        with np.errstate(all="ignore"):
            shares /= np.repeat(weight, sizes)
    else:
        shares = reader.floats("share.value", len(ids))
    require(shares.min() > 0 and shares.max() < 2, "a class's share is out of range")
    if len(outputs) == 1:
        totals = np.add.reduceat(shares, starts[:-1])
    else:
        slots = np.repeat(np.arange(len(outputs)), outputs.class_counts)[ids]
        slots += np.repeat(np.arange(len(sizes)) * len(outputs), sizes)
        totals = np.bincount(slots, shares, len(sizes) * len(outputs))
    furthest = max(1 - totals.min(), totals.max() - 1)
    require(furthest <= SHARE_TOLERANCE, "a leaf's class shares don't add up to 1")
    return starts, ids, shares
