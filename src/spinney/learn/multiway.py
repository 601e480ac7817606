"""ID3 and C4.5, as Weka's Id3 and J48 grow them."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from spinney.base.arrays import Array, Bools, Floats
from spinney.base.threads import cancel_flag, map_in_order
from spinney.core.multiway.descent import Draft
from spinney.core.multiway.error_pruning import ErrorPruning
from spinney.core.multiway.growth import C45Growth, ID3Growth
from spinney.core.multiway.ranking import Ranked, rank_with_values
from spinney.core.multiway.recording import Recording
from spinney.core.multiway.sample import Sample
from spinney.learn.learner import NONE, TreeLearner, real, setting, switch, whole
from spinney.learn.printed_thresholds import (
    durations_of,
    with_decimals_for_singles,
    with_durations_as_read,
    with_roundable_from_rows,
)
from spinney.model.averaged import Averaged
from spinney.model.model import Model
from spinney.model.nodes import child_counts
from spinney.model.packing import Tests, pack
from spinney.model.tree import Missing, Records, Test, Tree
from spinney.tables.dataset import Dataset
from spinney.tables.schema import Schema

_MAX_SPARSE_CELLS = 2**27
# Far above any weight that C4.5's constants can be felt at, and far below overflow in x log x.
_MAX_MEAN_WEIGHT = 2.0**400
# A column that spans less than this would be lost in C4.5's tolerances, so it gets none.
_NARROW_RANGE = 0.01
# A column with this many categories for each row doesn't count towards the average gain.
_MANY_CATEGORIES = 0.3
# To C4.5, numbers less than this far apart are equal.
SMALL = 1e-6
# Values further below the largest could only matter through a longer chain of near ties.
_RIVALS = 16
# Packing takes about 150 bytes for each node.
MAX_NODES = 20_000_000


@dataclass(frozen=True, kw_only=True)
class _Multiway(TreeLearner):
    classes_only = True
    # Whether a row with a missing value goes down every branch.
    shares_missing: ClassVar[bool]
    # Whether a threshold is a value of the table, and not a midpoint.
    cuts_at_values: ClassVar[bool] = False

    max_depth: int | None = setting(None, "None or a whole number from 1", NONE, whole(1))

    @property
    def _depth_limit(self) -> int:
        return min(int(self.max_depth or MAX_NODES), MAX_NODES)

    def check(self, data: Dataset) -> None:
        super().check(data)
        if len(data.outputs) > 1:
            raise ValueError(
                f"{self.name} predicts one target, but y has {len(data.outputs)} columns. "
                "Fit one tree for each, or use cart or a forest."
            )
        if data.table.sparse and len(data) * len(data.schema) > _MAX_SPARSE_CELLS:
            raise ValueError(
                f"{self.name} works on dense columns, and this sparse X of {len(data):,} rows "
                f"and {len(data.schema):,} columns is too large to fill in. Use cart or a forest."
            )

    def grow(self, data: Dataset, threads: int) -> Model:
        table, given = data.table, data.weights
        rows = slice(None) if given is None else np.flatnonzero(given)
        weights = np.ones(len(table)) if given is None else _as_cases(given[rows])
        dense = np.asarray(table.values.toarray(order="F") if table.sparse else table.values)
        ranked = rank_with_values(dense, rows, table.schema.category_counts)
        labels = np.ascontiguousarray(data.target.values[rows, 0], dtype=np.int32)
        cancel = cancel_flag()
        draft = Draft(Sample(ranked, labels, weights, self.shares_missing, cancel))
        grow = partial(self._grow_draft, ranked=ranked, cases=weights.sum())
        [(reached, shares)] = map_in_order(grow, [draft], 1, cancel)
        tree = _packed(reached, shares, table.schema, shares_missing=self.shares_missing)
        tree = with_durations_as_read(tree, durations_of(table.schema))
        tree = with_roundable_from_rows(tree, table, given)
        if self.cuts_at_values:
            for column in np.unique(reached["column"][reached["column"] >= 0]).tolist():
                if table.schema.columns[column].kind == "number":
                    tree = with_decimals_for_singles(tree, column, ranked.distinct(column))
        return self.model_of(
            Averaged((tree,), len(data.schema), data.outputs, "entropy"), data, threads
        )

    @abstractmethod
    def _grow_draft(self, draft: Draft, ranked: Ranked, cases: float) -> tuple[Array, Array]:
        """The nodes that rows reached, and their class shares."""


@dataclass(frozen=True, kw_only=True)
class ID3(_Multiway):
    name = "id3"
    title = "ID3 tree"
    to_shrink = "set max_depth, or drop the columns with most categories"
    shares_missing = False

    def _grow_draft(self, draft: Draft, ranked: Ranked, cases: float) -> tuple[Array, Array]:
        ID3Growth(draft, self._depth_limit).from_root()
        return _recorded(draft)


@dataclass(frozen=True, kw_only=True)
class C45(_Multiway):
    name = "c45"
    title = "C4.5 tree"
    to_shrink = "raise min_cases or lower confidence"
    shares_missing = True
    cuts_at_values = True

    confidence: float = setting(
        0.25, "above 0 and at most 0.5", real(lambda value: 0 < value <= 0.5)
    )
    min_cases: int = setting(2, "a whole number from 1", whole(1))
    prune: bool = switch(True)
    subtree_raising: bool = switch(True)

    @classmethod
    def remarks(cls, model: Model) -> list[str]:
        if not cls.is_mixed_leaf(model):
            return []
        if model.settings.get("prune", True):
            return [cls.how_to_unprune("prune=False")]
        return [
            "Even unpruned, C4.5 drops tests that mend no training error. To see more, lower "
            "min_cases, raise any max_depth, or fit ID3."
        ]

    def grow(self, data: Dataset, threads: int) -> Model:
        return replace(super().grow(data, threads), class_tie=SMALL)

    def _grow_draft(self, draft: Draft, ranked: Ranked, cases: float) -> tuple[Array, Array]:
        exact = _narrow(ranked)
        averaged = _averaged(ranked, cases)
        C45Growth(draft, self._depth_limit, self.min_cases, exact, averaged).from_root()
        if self.prune:
            gaps = bool((ranked.ranks.max(axis=1) == ranked.levels).any())
            ErrorPruning(draft, self.confidence, self.subtree_raising, gaps).from_root()
        reached, shares = _recorded(draft)
        return _as_j48_names_them(reached, ranked, exact), shares


def _recorded(draft: Draft) -> tuple[Array, Array]:
    recording = Recording(draft)
    recording.from_root()
    return recording.arrays()


def _as_cases(weights: Floats) -> Floats:
    """C4.5 reads a weight as a number of cases, so the mean weight must be at least 1."""
    mean = weights.mean()
    scaled = weights / mean if mean < 1 else weights / max(1, mean / _MAX_MEAN_WEIGHT)
    return np.ascontiguousarray(scaled, dtype=np.float64)


def _narrow(ranked: Ranked) -> Bools:
    narrow = np.ones(len(ranked.levels), dtype=np.bool_)
    for column in range(len(narrow)):
        values = ranked.distinct(column)
        finite = values[np.isfinite(values)]
        narrow[column] = not len(finite) or float(finite[-1]) - float(finite[0]) < _NARROW_RANGE
    return narrow


def _averaged(ranked: Ranked, cases: float) -> Bools:
    many = ranked.unordered.copy()
    for column in np.flatnonzero(many):
        seen = np.count_nonzero(np.bincount(ranked.ranks[column])[: ranked.levels[column]])
        many[column] = _MANY_CATEGORIES * cases - seen <= SMALL
    return many if many.all() else ~many


def _as_j48_names_them(reached: Array, ranked: Ranked, exact: Bools) -> Array:
    """`reached`, with the first value in row order that its threshold doesn't clearly exceed.

    A model compares exactly, so a threshold never drops below a value that its node sent left.
    """
    reached = reached.copy()
    free = np.flatnonzero(reached["highest_left"] < reached["cut"])
    for column in np.unique(reached["column"][free]):
        values = ranked.distinct(column)
        nodes = free[reached["column"][free] == column]
        cuts = reached["cut"][nodes]
        with np.errstate(over="ignore"):
            nodes = nodes[values[cuts] - values[cuts - 1] <= SMALL]
        if exact[column] or not len(nodes):
            continue
        first_rows = np.full(len(values) + 1, ranked.ranks.shape[1])
        np.minimum.at(first_rows, ranked.ranks[column], np.arange(ranked.ranks.shape[1]))
        for node in nodes:
            cut, floor = reached["cut"][node], values[reached["highest_left"][node]]
            rivals = np.arange(max(0, cut - _RIVALS), cut + 1)
            named = _first_best(values[rivals[np.argsort(first_rows[rivals])]].tolist())
            reached["threshold"][node] = max(named, floor)
    return reached


def _first_best(values: list[float]) -> float:
    best = values[0]
    for value in values:
        if value - best > SMALL:
            best = value
    return best


def _packed(reached: Array, shares: Array, schema: Schema, *, shares_missing: bool) -> Tree:
    """What `Recording.arrays` gives, as a tree with its empty leaves filled in."""
    tests = _tests(reached, schema, shares_missing)
    counts = child_counts(tests.test, tests.missing, tests.number).astype(np.int64)
    _check_size(tests, counts, schema)
    # Every branch gets a place, with siblings side by side. An empty one stands for its parent.
    first_child = 1 + np.cumsum(counts) - counts
    source = np.concatenate([[0], np.repeat(np.arange(len(reached)), counts)])
    filled = np.flatnonzero(reached["weight"] >= (SMALL if shares_missing else 0))[1:]
    places = first_child[reached["parent"][filled]] + reached["branch"][filled]
    source[places] = filled
    empty = np.ones(len(source), dtype=np.bool_)
    empty[0] = empty[places] = False
    tests = tests.take(source)
    tests.test[empty] = Test.LEAF
    order = tests.reachable(first_child[source])
    return pack(tests.take(order), _records(reached, shares, source[order], empty[order]))


def _tests(reached: Array, schema: Schema, shares_missing: bool) -> Tests:
    column = reached["column"]
    categories = np.array(schema.category_counts)[column]
    test = np.select([column < 0, categories > 0], [Test.LEAF, Test.BRANCHES], Test.THRESHOLD)
    missing = np.full(len(reached), Missing.SHARED if shares_missing else Missing.STOP, np.uint8)
    parent, branch = reached["parent"][1:], reached["branch"][1:]
    missing[parent[branch == np.where(categories > 0, categories, 2)[parent]]] = Missing.OWN
    number = np.where(categories > 0, categories, reached["threshold"])
    return Tests(test.astype(np.uint8), np.maximum(column, 0), number, missing)


def _check_size(tests: Tests, counts: Array, schema: Schema) -> None:
    if counts.sum() > MAX_NODES:
        column = schema.columns[np.argmax(np.bincount(tests.column, counts))]
        raise ValueError(
            f"The tree would have {counts.sum():,} nodes, more than the limit of {MAX_NODES:,}. "
            f"Most come from column {column.name!r}, which has {len(column.categories):,} "
            "categories and a branch for each. Drop it, or use cart or a forest."
        )


def _records(reached: Array, shares: Array, source: Array, empty: Bools) -> Records:
    classes = reached["classes"].astype(np.int64)
    shares = shares[np.lexsort((shares["label"], np.repeat(np.arange(len(reached)), classes)))]
    starts = np.concatenate([[0], np.cumsum(classes[source])])
    shifts = (np.cumsum(classes) - classes)[source] - starts[:-1]
    entries = np.arange(starts[-1]) + np.repeat(shifts, classes[source])
    return Records(
        rows=np.where(empty, 0, reached["rows"][source]),
        weight=np.where(empty, 0, reached["weight"][source]),
        values=shares["share"][entries],
        class_starts=starts,
        class_ids=shares["label"][entries].astype(np.int32),
    )
