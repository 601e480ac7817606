"""Rows that recur in a table, and telling copies from rows that are equal by chance."""

import math
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from spinney.base.arrays import Array, Bools, Floats, Rows
from spinney.base.sums import mean_level, scaled_deviations
from spinney.core.hashing import hash_dense_rows, number_hashes, places_among
from spinney.tables.table import Table
from spinney.tables.target import Target

Hashes = NDArray[np.uint64]
HASH_BYTES = 6

# A row is too fine to recur by chance if a table of this size should hold fewer twins of it.
_FINE = 0.05
# A table of few values has fewer different rows than a fifth of all, within these bounds.
_FEWEST_DISTINCT, _MANY_DISTINCT = 20, 100
# A value this common says nothing, and is often implied by another column, as a dummy's 0 is.
_USUAL_VALUE = 0.6
# A few rows that are each this much of a table, and far ahead of the rest, are common cases such
# as all zeros.
_COMMON_SHARE, _COMMON_CASES = 0.05, 3
# Copies that hold less of the baseline's loss can't move the score.
_LEAST_LOSS = 0.01
# The rows judged should hold about this many pairs of near twins, if chance made the twins.
_PAIRS, _LEAST_JUDGED, _MOST_JUDGED = 200, 4_000, 100_000
_MOST_COLUMNS = 64
# No one row's copies prove the case alone.
_MOST_COUNTED = 5


@dataclass(frozen=True, eq=False)
class Repeats:
    """For each row: a hash of its cells, and whether another row has its cells and target."""

    cell_hashes: Hashes
    recurs: Bools
    # Those of `recurs` that chance doesn't explain.
    copied: Bools
    # The hashes of the different rows with their targets, rising.
    distinct: Hashes

    @property
    def varied(self) -> bool:
        """Whether it is more than a table of a few values, each many times over."""
        least = np.clip(len(self.recurs) / 5, _FEWEST_DISTINCT, _MANY_DISTINCT)
        return bool(len(self.distinct) >= least)


def hashes_of(table: Table, target: Target) -> tuple[Hashes, Hashes]:
    """Of each row's cells, and in `HASH_BYTES` of those with its target.

    Both are taken in single precision, so that a row is known again after a trip through text.
    """
    cells = table.row_hashes(single=True)
    with np.errstate(over="ignore"):
        whole = cells * np.uint64(3) + hash_dense_rows(target.values.astype(np.float32))
    return cells, whole >> np.uint64(64 - 8 * HASH_BYTES)


def find_repeats(table: Table, target: Target) -> Repeats:
    cells, hashes = hashes_of(table, target)
    rising, none = np.sort(hashes), np.zeros(len(hashes), dtype=np.bool_)
    new = np.ones(len(rising), dtype=np.bool_)
    new[1:] = rising[1:] != rising[:-1]
    if new.all():
        return Repeats(cells, none, none, rising)
    rising = rising[new]
    kinds = places_among(rising, hashes)
    counts = np.bincount(kinds)
    recurs = (counts > 1)[kinds]
    repeats = Repeats(cells, recurs, none, rising)
    if len(rising) < _FEWEST_DISTINCT or _share_of_loss(target, recurs) < _LEAST_LOSS:
        return repeats
    examples = np.empty(len(counts), dtype=np.intp)
    examples[kinds] = np.arange(len(kinds))
    copied = _copied(table, target, examples, counts, repeats.varied)[kinds]
    matters = _share_of_loss(target, copied) >= _LEAST_LOSS
    return replace(repeats, copied=copied) if matters else repeats


def _share_of_loss(target: Target, rows: Bools) -> float:
    """How much of the baseline's loss the rows hold, in the output where that is most."""
    shares = [0.0]
    for values in target.values.T:
        if target.outputs.classes is None:
            losses = scaled_deviations(values, mean_level(values))[0] ** 2
        else:
            losses = (1 - np.bincount(values) / len(values)).take(values)
        shares += [losses[rows].sum() / losses.sum()] if losses.any() else []
    return float(max(shares))


def _copied(table: Table, target: Target, examples: Rows, counts: Rows, varied: bool) -> Bools:
    """For each different row, which `examples` shows and `counts` counts: is it copied?"""
    total, recurs = len(examples), counts > 1
    size = int(np.clip(total * math.sqrt(_PAIRS / recurs.sum()), _LEAST_JUDGED, _MOST_JUDGED))
    # The rows are in the order of their hashes, so the first are a random sample.
    judged = np.arange(min(size, total))
    sample = _Sample.of(table, target, examples[judged], varied)
    twins = total * sample.chances
    # Partitioning is slow where most counts are equal.
    others = np.sort(counts)[-_COMMON_CASES - 1]
    uncommon = counts <= max(2 * others, _COMMON_SHARE * len(table))
    fine = (twins < _FINE) & uncommon[judged]
    extra = np.minimum(counts[judged] - 1, _MOST_COUNTED)
    seen, expected = extra[fine].sum(), twins[fine].sum() / 2
    if _is_beyond(seen, expected):
        twins = np.maximum(twins, sample.twins_by_near_twins() * total / len(judged))
        seen, expected = extra[fine & (twins < _FINE)].sum(), twins[fine].sum() / 2
    copied = np.zeros(total, dtype=np.bool_)
    if _is_beyond(seen, expected):
        # The more of the fine rows are copied, the likelier that a coarser row's twin is a copy.
        rate = recurs[judged][fine].mean()
        coarsest = _FINE + rate / (2 * (1 - rate) + _FINE)
        if len(judged) < total:
            judged = np.union1d(judged, np.flatnonzero(recurs))
            twins = total * _Sample.of(table, target, examples[judged], varied).chances
        copied[judged] = twins < coarsest
    return copied & recurs & uncommon


def _is_beyond(seen: float, expected: float) -> bool:
    """With room for chance, and for `expected` being a rough figure."""
    return seen > 1 + 3 * expected + 4 * math.sqrt(expected)


@dataclass(frozen=True, eq=False)
class _Sample:
    """Different rows, and for each the chance that a random row has the same values."""

    chances: Floats
    # Columns x rows: each value's number within its column. The last may stand for many columns.
    codes: list[Rows]
    # For each of those columns, how many rows have each value.
    sizes: list[Rows]

    @classmethod
    def of(cls, table: Table, target: Target, rows: Rows, varied: bool) -> "_Sample":
        part = table.take(rows)
        thin = part.sparse and len(table.schema) > _MOST_COLUMNS
        listed = 0 if thin else min(len(table.schema), _MOST_COLUMNS)
        with np.errstate(over="ignore"):
            columns = chain(target.values[rows].T, map(part.identities, range(listed)))
            codes = [_codes(column.astype(np.float32)) for column in columns]
        sizes, logs = [np.bincount(own) for own in codes], np.zeros(len(rows))
        # In a table of few values, the target may simply follow from them.
        for column in range(0 if varied else target.values.shape[1], len(codes)):
            shares = sizes[column] / len(rows)
            logs += np.log(np.where(shares < _USUAL_VALUE, shares, 1))[codes[column]]
        if listed < len(table.schema):
            rest = replace(part, values=part.values[:, listed:])
            codes.append(number_hashes(rest.row_hashes(single=True)))
            sizes.append(np.bincount(codes[-1]))
        if thin:
            stored = part.values.tocoo()
            cells = number_hashes(hash_dense_rows(np.column_stack([stored.col, stored.data])))
            logs += np.bincount(
                stored.row, np.log(np.bincount(cells) / len(rows))[cells], len(rows)
            )
        return cls(np.exp(logs), codes, sizes)

    def twins_by_near_twins(self) -> Floats:
        """How many twins chance should give each row, if the columns depend on each other.

        Multiplying shares then understates it. But chance also makes rows that differ in one
        column alone, and copying does not.
        """
        rows = len(self.chances)
        # A hash for each value of each column. A row's hash is the sum of its values'.
        keys = [
            hash_dense_rows(np.column_stack([np.arange(len(own)), np.full(len(own), column)]) + 1.0)
            for column, own in enumerate(self.sizes)
        ]
        whole, twins = np.zeros(rows, dtype=np.uint64), np.zeros(rows)
        for key, own in zip(keys, self.codes, strict=True):
            whole += key[own]
        for key, own, sizes in zip(keys, self.codes, self.sizes, strict=True):
            if len(sizes) > 1:
                others = number_hashes(whole - key[own])
                same = sizes @ (sizes - 1) / (rows * (rows - 1))
                twins = np.maximum(twins, ((np.bincount(others) - 1) * same / (1 - same))[others])
        return twins


def _codes(values: Array) -> Rows:
    return number_hashes(hash_dense_rows(values[:, None]))
