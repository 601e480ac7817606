"""What a model's trees read: the user's columns, followed by any that are derived from them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spinney.base.arrays import Floats
from spinney.model.derived import Derived
from spinney.tables.schema import Column, Schema
from spinney.tables.table import Table


@dataclass(frozen=True, eq=False)
class Features:
    own: Schema
    derived: tuple[Derived, ...] = ()

    @cached_property
    def schema(self) -> Schema:
        """Of all the features. A derived one whose name is taken gets a number."""
        columns, seen = list(self.own.columns), Counter(self.own.names)
        for one in self.derived:
            name = one.name([columns[index].name for index in one.inputs])
            seen[name] += 1
            name = name if seen[name] == 1 else f"{name} ({seen[name]})"
            columns.append(Column(name, derived=True))
        return replace(self.own, columns=tuple(columns)) if self.derived else self.own

    def of(self, table: Table) -> Table:
        """From a table of the user's columns."""
        if not self.derived:
            return table
        if table.values.shape[1] != len(self.own):
            raise ValueError("The table was not coded under this model's schema.")
        values = np.empty((len(table), len(self.schema)), order="F")
        values[:, : len(self.own)] = table.values.toarray() if table.sparse else table.values
        wide = replace(table, schema=self.schema, values=values)
        for index, one in enumerate(self.derived, len(self.own)):
            values[:, index] = one.cells(wide)
        return wide

    @cached_property
    def _sources(self) -> list[set[int]]:
        """For each derived column, the user's columns that it comes from."""
        found: list[set[int]] = []
        for one in self.derived:
            own = len(self.own)
            found.append(set().union(*({at} if at < own else found[at - own] for at in one.inputs)))
        return found

    def sources(self, features: Iterable[int]) -> set[int]:
        """The user's columns on which these depend."""
        own = len(self.own)
        return set().union(*({at} if at < own else self._sources[at - own] for at in features))

    def to_sources(self, amounts: Floats, axis: int = 0) -> Floats:
        """An amount for each feature as one for each of the user's columns, in equal shares."""
        if not self.derived:
            return amounts
        by_feature = np.moveaxis(amounts, axis, 0)
        shared = by_feature[: len(self.own)].copy()
        for sources, amount in zip(self._sources, by_feature[len(self.own) :], strict=True):
            shared[sorted(sources)] += amount / len(sources)
        return np.ascontiguousarray(np.moveaxis(shared, 0, axis))
