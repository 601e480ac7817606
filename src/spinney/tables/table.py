"""A table ready for learning: a schema, and its cells as floats."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spinney.base.arrays import Array, Floats, Matrix, Realigned, compressed, is_sparse
from spinney.base.threads import map_ahead
from spinney.core.hashing import hash_dense_rows, hash_sparse_rows
from spinney.tables.schema import Schema
from spinney.tables.texts import Texts

_THREADED_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class Table(Realigned):
    """`values` is rows x columns, coded as `Column` describes. It may be the user's own array."""

    schema: Schema
    values: Matrix
    # The columns of free text, by position. No tree reads them: a model derives scores from them.
    texts: Mapping[int, Texts] = field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def sparse(self) -> bool:
        return is_sparse(self.values)

    def column(self, index: int) -> Floats:
        cells = self.values[:, [index]].toarray()[:, 0] if self.sparse else self.values[:, index]
        return np.ascontiguousarray(cells, dtype=np.float64)

    def identities(self, index: int) -> Floats:
        """Like `column`, but with a number for each different text. Only for telling them apart."""
        if (texts := self.texts.get(index)) is None:
            return self.column(index)
        return np.where(texts.filled, np.unique(texts.hashes(), return_inverse=True)[1], np.nan)

    def take(self, rows: Array | slice) -> "Table":
        """Some rows under the same schema, which may then list categories that they lack."""
        texts = {index: own.take(rows) for index, own in self.texts.items()}
        return Table(self.schema, self.values[rows], texts)

    def first_columns(self, count: int) -> "Table":
        schema = replace(self.schema, columns=self.schema.columns[:count])
        texts = {index: own for index, own in self.texts.items() if index < count}
        return self if count == len(self.schema) else Table(schema, self.values[:, :count], texts)

    def followed_by(self, other: "Table") -> "Table":
        if not (self.sparse or other.sparse):
            texts = {at: own.followed_by(other.texts[at]) for at, own in self.texts.items()}
            return Table(self.schema, np.concatenate([self.values, other.values]), texts)
        from scipy.sparse import csr_array, vstack

        both = [csr_array(table.values, dtype=np.float64) for table in (self, other)]
        return Table(self.schema, vstack(both, format="csr"))

    def take_altered(self, rows: Array, column: int, cells: Floats) -> "Table":
        """A copy of the rows at these positions, with `cells` in place of one column."""
        if column in self.texts:
            codes, firsts = np.unique(self.column(column), return_index=True)
            return self.take_swapped(rows, column, firsts[np.searchsorted(codes, cells)])
        taken = self.take(rows)
        values = taken.values
        if not self.sparse:
            values[:, column] = cells
            return taken
        from scipy.sparse import csr_array

        values.data[values.indices == column] = 0
        places = np.full(len(cells), column), np.arange(len(cells) + 1)
        return Table(self.schema, values + csr_array((cells, *places), shape=values.shape))

    def take_swapped(self, rows: Array, column: int, donors: Array) -> "Table":
        """As `take_altered`, for a column of free text: each row gets its donor's."""
        taken = self.take(rows)
        taken.values[:, column] = self.values[donors, column]
        return replace(taken, texts={**taken.texts, column: self.texts[column].take(donors)})

    def narrowed(self) -> "Table":
        """The table as if only its own rows had ever been read: absent categories are dropped."""
        values = self.values
        columns = list(self.schema.columns)
        for index, column in enumerate(columns):
            if not column.unordered:
                continue
            cells = self.column(index)
            present = np.unique(cells[~np.isnan(cells)]).astype(np.intp)
            if len(present) < len(column.categories):
                values = values.copy() if values is self.values else values
                values[:, index] = np.where(np.isnan(cells), cells, np.searchsorted(present, cells))
                kept = tuple(column.categories[code] for code in present)
                columns[index] = replace(column, categories=kept)
        return Table(replace(self.schema, columns=tuple(columns)), values, self.texts)

    def under(self, schema: Schema) -> "Table":
        """The same columns, with categories coded as `schema` has them; others become missing."""
        values = self.values
        for index, (own, other) in enumerate(zip(self.schema.columns, schema.columns, strict=True)):
            if own.categories != other.categories:
                values = values.astype(np.float64) if values is self.values else values
                codes = [other.codes.get(category, np.nan) for category in own.categories]
                cells = np.nan_to_num(self.column(index), nan=-1).astype(np.intp)
                values[:, index] = np.array([*codes, np.nan])[cells]
        return Table(schema, values, self.texts)

    def row_hashes(self, threads: int = 1, *, single: bool = False) -> NDArray[np.uint64]:
        """Equal for equal rows, whatever their layout or dtype; with `single`, equal as float32."""
        single = single and self.values.dtype != np.float32
        if single not in self._hashes:
            hashes = self._cell_hashes(threads, single)
            for _, texts in sorted(self.texts.items()):
                hashes = hashes * np.uint64(5) + texts.hashes()
            hashes.flags.writeable = False
            self._hashes[single] = hashes
        return self._hashes[single]

    @cached_property
    def _hashes(self) -> dict[bool, NDArray[np.uint64]]:
        """A model's fingerprint and its sketch both ask, and for float32 they get the same."""
        return {}

    def _cell_hashes(self, threads: int, single: bool) -> NDArray[np.uint64]:
        def rounded(cells: Array) -> Array:
            with np.errstate(over="ignore"):
                return cells.astype(np.float32, copy=False) if single else cells

        if self.sparse:
            starts, columns, cells = compressed(self.values)
            return hash_sparse_rows(starts, columns, rounded(cells).astype(np.float64, copy=False))
        if self.values.size < _THREADED_CELLS:
            return hash_dense_rows(rounded(self.values))
        parts = np.array_split(self.values, 1 + self.values.size // _THREADED_CELLS)
        hashes = map_ahead(
            lambda part: hash_dense_rows(rounded(part)), parts, min(threads, len(parts))
        )
        return np.concatenate(list(hashes))


def missing_shares(values: Matrix) -> Floats | None:
    """Each column's share of missing cells, or None if there is no gap at all."""
    cells = values.data if is_sparse(values) else values
    if cells.size == 0 or not math.isnan(cells.min()):
        return None
    if is_sparse(values):
        counts = np.bincount(values.indices[np.isnan(cells)], minlength=values.shape[1])
    else:
        counts = np.isnan(values).sum(axis=0)
    return np.asarray(counts / values.shape[0])
