"""Rows to learn from or to score on: their cells, their target, and where they belong."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spinney.base.arrays import Array, Floats, Ints, Realigned
from spinney.core.hashing import hash_dense_rows
from spinney.tables.baseline import Baseline, encode_baseline
from spinney.tables.conforming import conform
from spinney.tables.copies import Repeats, find_repeats
from spinney.tables.related import Related, find_related
from spinney.tables.schema import Schema
from spinney.tables.sketch import Sketch
from spinney.tables.table import Table
from spinney.tables.target import Outputs, Target, encode_groups, encode_new_target
from spinney.tables.times import Times


@dataclass(frozen=True, eq=False)
class Placing(Realigned):
    """Where rows belong: their groups, numbered from 0, or their times."""

    groups: Ints | None = None
    times: Times | None = None
    # What the user called each group, where that is known.
    group_names: tuple[Any, ...] = ()
    # Columns that are no features, but may show which rows belong together.
    labels: Table | None = None
    # Whether to take the rows as unrelated, whatever they show.
    unrelated: bool = False
    # The user's own forecast of each row. No learner reads it.
    baseline: Baseline | None = None
    # Which rows belong together, if that was found before their cells or target were changed.
    related: Related | None = None

    @classmethod
    def of(cls, rows: int, groups: Any = None, times: Times | None = None) -> "Placing":
        if groups is not None and times is not None:
            raise ValueError(
                "Both groups and time are given. Choose the one that new rows differ in."
            )
        if times is not None:
            times.require_rows(rows)
        if groups is None:
            return cls(None, times)
        codes, names = encode_groups(groups, rows)
        return cls(codes, None, names)

    def take(self, rows: Array) -> "Placing":
        groups = None if self.groups is None else self.groups[rows]
        labels = None if self.labels is None else self.labels.take(rows)
        times = self.times and self.times.take(rows)
        baseline = self.baseline and self.baseline.take(rows)
        related = self.related and self.related.take(rows)
        return replace(
            self, groups=groups, times=times, labels=labels, baseline=baseline, related=related
        )

    def narrowed(self) -> "Placing":
        """With the groups that are present numbered afresh."""
        if self.groups is None:
            return self
        return replace(
            self,
            groups=np.unique(self.groups, return_inverse=True)[1].astype(np.int32),
            group_names=(),
        )


UNPLACED = Placing()


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    target: Target
    placing: Placing = UNPLACED

    def __len__(self) -> int:
        return len(self.table)

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def outputs(self) -> Outputs:
        return self.target.outputs

    @property
    def weights(self) -> Floats | None:
        return self.target.weights

    @property
    def groups(self) -> Ints | None:
        return self.placing.groups

    def with_weights(self, weights: Floats | None) -> "Dataset":
        return replace(self, target=replace(self.target, weights=weights))

    def with_baseline(
        self, given: Any, trained: tuple[Outputs, Floats] | None = None, role: str = "baseline"
    ) -> "Dataset":
        """With the user's own forecast, if there is one. See `encode_baseline`."""
        if given is None:
            return self
        baseline = encode_baseline(given, self.target, trained, role)
        return self._placed(replace(self.placing, baseline=baseline))

    def take(self, rows: Array) -> "Dataset":
        """Some rows, whose categories, classes and groups keep their numbers."""
        return Dataset(self.table.take(rows), self.target.take(rows), self.placing.take(rows))

    def narrowed(self) -> "Dataset":
        """As if no other rows had been read. Code those with `table.under(schema)`."""
        return Dataset(self.table.narrowed(), self.target, self.placing.narrowed())

    @cached_property
    def _with_weight(self) -> "Dataset | None":
        """The rows that take part, if those aren't all."""
        rows = None if self.weights is None or self.weights.all() else self.target.weighted()
        return None if rows is None else self.take(rows)

    def with_weight(self) -> "Dataset":
        """Without the rows of weight zero."""
        return self._with_weight or self

    def followed_by(self, other: "Dataset") -> "Dataset":
        """Both's rows, unplaced. `other` is coded as this is."""
        weights = None
        if self.weights is not None or other.weights is not None:
            each = (
                np.ones(len(one)) if one.weights is None else one.weights for one in (self, other)
            )
            weights = np.concatenate(list(each))
        values = np.concatenate([self.target.values, other.target.values])
        return Dataset(self.table.followed_by(other.table), Target(self.outputs, values, weights))

    @cached_property
    def _repeats(self) -> Repeats:
        return find_repeats(self.table, self.target)

    def sketch(self) -> Sketch:
        return Sketch.of(self.with_weight()._repeats)

    @cached_property
    def related(self) -> Related | None:
        """The rows that belong together, unless the user has said which do."""
        placing = self.placing
        if placing.groups is not None or placing.unrelated:
            return None
        if placing.related is not None:
            return placing.related
        if self._with_weight is None:
            times = placing.times.values if placing.times else None
            return find_related(self.table, self.target, self._repeats, placing.labels, times)
        if (found := self._with_weight.related) is None:
            return None
        units = np.zeros(len(self), dtype=np.int32)
        units[self.target.weighted()] = found.units
        return replace(found, units=units)

    @property
    def units(self) -> Ints | None:
        """What to hold out together: the user's groups, or else related rows."""
        return self.groups if self.related is None else self.related.units

    def grouped(self) -> "Dataset":
        """With its `units` as groups."""
        return self._placed(replace(self.placing, groups=self.units))

    def ungrouped(self) -> "Dataset":
        return self._placed(replace(self.placing, groups=None, unrelated=True))

    def restated(self, table: Table | None = None, target: Target | None = None) -> "Dataset":
        """The same rows, related as they are now, with other cells or another target."""
        placing = replace(self.placing, related=self.related, unrelated=self.related is None)
        return Dataset(
            self.table if table is None else table,
            self.target if target is None else target,
            placing,
        )

    def _placed(self, placing: Placing) -> "Dataset":
        placed = replace(self, placing=placing)
        if "_repeats" in vars(self):
            vars(placed)["_repeats"] = self._repeats
        return placed

    @cached_property
    def time_column(self) -> int | None:
        """The feature that puts the rows in the order of their times, if there is one."""
        if self.placing.times is None or self.table.sparse:
            return None
        order = np.argsort(self.placing.times.values)
        times = self.placing.times.values[order]
        rises = times[1:] > times[:-1]
        for index, column in enumerate(self.schema.columns):
            cells = self.table.values[order, index]
            in_step = np.where(rises, cells[1:] > cells[:-1], cells[1:] == cells[:-1])
            if not column.unordered and in_step.all():
                return index
        return None

    def fingerprint(self, threads: int = 1) -> str:
        """The same for the same rows in any order, if coded under the same schema and classes."""
        cells = self.table.row_hashes(threads).view(np.uint32).reshape(-1, 2)
        rows = np.empty((len(self), 2 + self.target.values.shape[1]), order="F")
        rows[:, :2], rows[:, 2:] = cells, self.target.values
        return f"{len(self)}:{int(hash_dense_rows(rows).sum(dtype=np.uint64)):016x}"


def new_rows(
    schema: Schema,
    outputs: Outputs,
    X: Any,
    y: Any,
    weights: Any = None,
    placing: Placing = UNPLACED,
) -> Dataset:
    """Rows to score a model on, coded under its schema and classes."""
    table = conform(X, schema)
    if not len(table):
        raise ValueError("There are no rows to score. Give at least one that has a target.")
    return Dataset(table, encode_new_target(y, len(table), outputs, weights), placing)
