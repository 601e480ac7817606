"""A folder of Parquet files, or one large file: whole, or as slices that are read one by one."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from spinney.base.messages import counted, listing
from spinney.io.parquet import (
    INDEX_NAME,
    check_size,
    declared_size,
    open_parquet,
    plain_errors,
    read_columns,
)
from spinney.io.parquet_folders import files_of, is_parquet, partition_column
from spinney.io.source import changed, stamp
from spinney.io.stored import stored_frame
from spinney.tables.parsing.options import ReadOptions
from spinney.tables.parsing.state import ReadState, shown

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["Slice", "is_parquet", "read_folder", "slices_of"]

# 64 MB as floats. A larger file is cut, so that the size of a part stays within bounds.
LARGEST_SLICE_CELLS = 2**23


class _Cell(NamedTuple):
    """The value of a partition column in all the rows of a file."""

    name: str
    value: Any
    dtype: pl.DataType


class _Footer(NamedTuple):
    names: list[str]
    rows: int
    unpacked: int
    # Tells a file from a later one of its name. A time would differ between copies on two machines.
    identity: tuple[int, int]


@dataclass(frozen=True)
class Slice:
    path: str
    names: tuple[str, ...]
    start: int
    rows: int
    cells: tuple[_Cell, ...]
    footer: _Footer

    def read(self, options: ReadOptions) -> pl.DataFrame:
        columns = self.columns()
        with _naming(self.path):
            return stored_frame(list(self.names), columns, ReadState(options))

    def read_as(self, state: ReadState) -> pl.DataFrame:
        return stored_frame(list(self.names), self.columns(), state)

    def columns(self) -> list[pl.Series]:
        """As they are stored, in the order of `names`."""
        with _naming(self.path), _opened(self.path) as source:
            if _identity(source) != self.footer.identity:
                raise changed()
            stored = read_columns(source, range(self.start, self.start + self.rows))
        columns = {
            name: pl.Series(name, [value], dtype).new_from_index(0, self.rows)
            for name, value, dtype in self.cells
        }
        columns |= {column.name: column for column in stored}
        return [columns[name] for name in self.names]


def slices_of(table: Path) -> list[Slice]:
    """Reads only the files' footers. Files without rows give no slice."""
    slices = []
    for file in _whole_files(table):
        count = -(-file.rows * len(file.names) // LARGEST_SLICE_CELLS)
        size = max(1, -(-file.rows // max(1, count)))
        slices += [
            replace(file, start=start, rows=min(size, file.rows - start))
            for start in range(0, file.rows, size)
        ]
    return slices


def read_folder(folder: Path, state: ReadState) -> pl.DataFrame:
    files = _whole_files(folder)
    state.dialect.append(counted(len(files), "Parquet file"))
    footers = [file.footer for file in files]
    check_size(sum(one.unpacked for one in footers), sum(one.identity[0] for one in footers))
    pieces = zip(*(file.columns() for file in files), strict=True)
    return stored_frame(list(files[0].names), list(map(_joined, pieces)), state)


def _joined(pieces: tuple[pl.Series, ...]) -> pl.Series:
    """A piece with no values has whatever type its writer guessed, so it has no say."""
    kinds = list(dict.fromkeys(piece.dtype for piece in pieces if piece.count()))
    if all(isinstance(kind, pl.Enum) for kind in kinds) and len(kinds) > 1:
        pieces = tuple(piece.cast(pl.String).cast(pl.Categorical) for piece in pieces)
    frames = [
        pl.DataFrame({"cell": piece if piece.count() or not kinds else [None] * len(piece)})
        for piece in pieces
    ]
    try:
        return pl.concat(frames, how="vertical_relaxed").to_series()
    except pl.exceptions.PolarsError:
        raise ValueError(
            f"the files differ in their types: column {shown(pieces[0].name)} holds "
            f"{listing(list(map(str, kinds)))}."
        ) from None


def _whole_files(table: Path) -> list[Slice]:
    found = files_of(table) if table.is_dir() else {table: {}}
    footers = {file: footer for file in found if (footer := _footer(file)).rows}
    if not footers:
        raise ValueError(f"{table} has no rows in Parquet files.")
    keys = dict.fromkeys(key for file in footers for key in found[file])
    typed = {key: partition_column([found[file].get(key) for file in footers]) for key in keys}
    files: list[Slice] = []
    for at, (file, footer) in enumerate(footers.items()):
        every = dict.fromkeys([*footer.names, *found[file]])
        names = tuple(name for name in every if not INDEX_NAME.fullmatch(name))
        if files and (odd := set(names) ^ set(files[0].names)):
            raise ValueError(
                f"{file} and {files[0].path} differ in their columns: {listing(sorted(odd))}."
            )
        cells = tuple(_Cell(key, typed[key][at], typed[key].dtype) for key in found[file])
        files.append(
            Slice(str(file), files[0].names if files else names, 0, footer.rows, cells, footer)
        )
    return files


def _footer(path: Path) -> _Footer:
    if not is_parquet(path):
        raise ValueError(f"{path} is not a Parquet file, or is damaged.")
    with _naming(str(path)), _opened(str(path)) as source:
        file = open_parquet(source)
        names, metadata = file.schema_arrow.names, file.metadata
        footer = _Footer(names, metadata.num_rows, declared_size(metadata), _identity(source))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        if footer.rows != sum(group.num_rows for group in groups):
            raise OSError("Its counts of rows disagree")
    if len(set(names)) < len(names):
        raise ValueError(f"{path} has several columns of one name. Rename or drop them.")
    return footer


def _identity(source: pa.NativeFile) -> tuple[int, int]:
    """The file's size, and a checksum of its footer."""
    size = source.size()
    length = min(int.from_bytes(source.read_at(4, max(size - 8, 0)), "little") + 8, size)
    return size, zlib.crc32(source.read_at(length, size - length))


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def _opened(path: str) -> Iterator[pa.NativeFile]:
    import pyarrow as pa

    # Older releases of pyarrow don't give their file's descriptor.
    with pa.OSFile(path) as source, open(path, "rb") as watched:
        before = stamp(watched.fileno())
        try:
            with plain_errors():
                yield source
        finally:
            if stamp(watched.fileno()) != before:
                raise changed()
