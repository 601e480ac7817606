"""The CART grower, set up once for a table and used for any number of trees."""

import math
from typing import Any

import numpy as np

from spinney.base.arrays import Array, Floats, Ints, compressed
from spinney.base.threads import CancelFlag, cancel_flag
from spinney.core.exact.engine import Engine, Growth
from spinney.core.exact.problem import Data, Rules, Weighting, chosen_vectors, weighting_of
from spinney.core.exact.ranks import rank
from spinney.core.exact.subtrees import grow_on_threads
from spinney.learn.printed_thresholds import durations_of, with_durations_as_read
from spinney.model.tree import Records, Tree
from spinney.tables.table import Table, missing_shares
from spinney.tables.target import Target

_QUICK_CELLS = 5_000
_ORDINARY_EXPONENT = 100


class Grower:
    def __init__(
        self,
        table: Table,
        target: Target,
        rules: Rules,
        monotone: Array | None = None,
        weights: Floats | None = None,
        threads: int = 1,
    ) -> None:
        """Ranks the table. `weights` only says which rows no tree will use."""
        self._shape = table.values.shape
        # Whether each tree is over too soon to need threads, or a way to interrupt it.
        self.quick = math.prod(self._shape) <= _QUICK_CELLS
        self._durations = [] if rules.random_cuts else durations_of(table.schema)
        self._data = _data_of(table, target, rules, monotone, weights, threads)
        self._engine = Engine(self._data, rules, chosen_vectors())

    def grow(
        self,
        seed: int,
        counts: Ints | None = None,
        weights: Floats | None = None,
        threads: int = 1,
        cancel: CancelFlag | None = None,
    ) -> Tree:
        """An unpruned tree. A row's weight is its count times its weight; at 0 it is left out.

        A caller that passes `cancel` is itself on a worker thread, and answers for Ctrl-C.
        """
        weighting = weighting_of(self._shape[0], counts, weights)
        return self._grow(seed, weighting, threads, cancel, with_below=False)[0]

    def grow_with_lows(
        self, seed: int, weights: Floats | None, threads: int
    ) -> tuple[Tree, Floats]:
        """With each node's training value next below its threshold.

        That is NaN for a leaf, a category, an infinite threshold and a random cut.
        """
        weighting = weighting_of(self._shape[0], None, weights)
        tree, arrays = self._grow(seed, weighting, threads, None, with_below=True)
        return tree, arrays["below"]

    def _grow(
        self,
        seed: int,
        weighting: Weighting,
        threads: int,
        cancel: CancelFlag | None,
        *,
        with_below: bool,
    ) -> tuple[Tree, dict[str, Array]]:
        direct = self.quick or (threads == 1 and cancel is not None)
        cancel = cancel_flag() if cancel is None else cancel
        growth = Growth(self._engine, seed, weighting, 1 if direct else threads, cancel)
        if direct:
            growth.grow(0, growth.start_tree(), 0)
        arrays = growth.write_tree(
            0 if direct else grow_on_threads(growth, threads, cancel), with_below
        )
        records = Records(
            rows=arrays["rows"],
            weight=arrays["weight"],
            values=arrays["values"],
            impurity=arrays.get("impurity"),
            class_starts=arrays.get("class_starts"),
            class_ids=arrays.get("class_ids"),
        )
        tree = Tree(
            steps=arrays["steps"],
            records=records,
            subset_starts=arrays.get("subset_starts"),
            subset_codes=arrays.get("subset_codes"),
            orders=growth.orders,
            unit=self._data.unit,
            plain="subset_starts" not in arrays,
        )
        return with_durations_as_read(tree, self._durations), arrays


def _data_of(
    table: Table,
    target: Target,
    rules: Rules,
    monotone: Array | None,
    weights: Floats | None,
    threads: int,
) -> Data:
    categories = np.array(table.schema.category_counts, dtype=np.int32)
    class_counts = target.outputs.class_counts
    first_classes = np.cumsum((0, *class_counts[:-1]), dtype=np.float64)
    targets = np.ascontiguousarray(target.values + first_classes)
    return Data(
        targets=targets,
        class_count=sum(class_counts),
        unit=_unit_of(targets if weights is None else targets[weights > 0]),
        categories=categories,
        monotone=monotone,
        **_columns_of(table, categories, rules, threads),
    )


def _unit_of(targets: Floats) -> float:
    exponent = math.frexp(max(targets.max(), -targets.min()))[1]
    return 1.0 if abs(exponent) < _ORDINARY_EXPONENT else 2.0 ** max(exponent - 1, -1000)


def _columns_of(table: Table, categories: Ints, rules: Rules, threads: int) -> dict[str, Any]:
    values = table.values
    if not table.sparse and not rules.random_cuts:
        most = 4 * rules.max_features >= len(categories)
        ranks = rank(values, categories, threads, whole_rows=most)
        return {
            "cells": values,
            "ranks": ranks.table,
            "distinct": ranks.distinct,
            "gaps": ranks.gaps,
            "lowered": ranks.lowered if ranks.lowered.any() else None,
        }
    shares = missing_shares(values)
    gaps = np.zeros(len(categories), dtype=np.bool_) if shares is None else shares > 0
    if not table.sparse:
        return {"cells": values, "gaps": gaps}
    return {"by_row": compressed(values), "by_column": compressed(values.tocsc()), "gaps": gaps}
