"""Parquet files, whose stored types are trusted.

pyarrow is imported where it is used, so that other formats don't wait for it.
"""

from __future__ import annotations

import datetime as dt
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from spinney.io.limits import PARQUET_BYTES, PARQUET_RATIO, check_columns, check_unpacked
from spinney.io.source import Content
from spinney.io.stored import stored_frame
from spinney.tables.parsing.state import ReadState, shown

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

SIGNATURE = b"PAR1"
# What pandas and Dask call an index that has no name.
INDEX_NAME = re.compile(r"__index_level_\d+__|__null_dask_index__")

_BYTES_PER_VALUE = 8
_BUFFER_BYTES = 1 << 20
_BATCH_ROWS = 2**16
# So few that a batch of the longest cells fits in memory.
_MEASURED_ROWS = 512
_ENCRYPTED = b"PARE"
# How pyarrow starts an OSError that is no fault of the file.
_UNSUPPORTED = "Not yet implemented"
_TEXT_TYPES = ("string", "large_string", "binary", "large_binary")
_EXTENSION = b"ARROW:extension:name"
_EXTENSION_DETAILS = b"ARROW:extension:metadata"
_PERIOD = "pandas.period"
_PERIOD_MONTHS = {"M": 1, "Q-DEC": 3, "Y-DEC": 12, "A-DEC": 12}
_PERIOD_SECONDS = {"h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}
_UUID_GROUPS = "(.{8})(.{4})(.{4})(.{4})(.{12})"
# Polars has no zone for an offset such as +05:30.
_PART_HOUR_OFFSET = re.compile(r"[-+][0-9]{2}:?(?!00)[0-9]{2}")
# The milliseconds in each part of an interval. A month is 30 days, as databases compare them.
_INTERVAL_PARTS = (30 * 86_400_000, 86_400_000, 1)


def is_parquet_data(data: Content) -> bool:
    if data[:4] == data[-4:] == _ENCRYPTED:
        return True
    # A text file's first name may start with these four letters too.
    return data[:4] == SIGNATURE and (data[-4:] == SIGNATURE or data.find(b"\0") >= 0)


def read_parquet(data: Content, state: ReadState) -> pl.DataFrame:
    import pyarrow as pa

    if data[:4] == _ENCRYPTED:
        raise ValueError("the Parquet file is encrypted. Save it without encryption.")
    state.dialect.append("Parquet")
    with plain_errors():
        columns = read_columns(pa.BufferReader(data))
    return stored_frame([column.name for column in columns], columns, state)


@contextmanager
def plain_errors() -> Iterator[None]:
    """pyarrow's failures as refusals."""
    import pyarrow as pa

    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        unsupported = isinstance(error, NotImplementedError) or _UNSUPPORTED in str(error)
        fault = "holds a type that can't be read" if unsupported else "is damaged or cut short"
        reason = shown(str(error).partition("\n")[0])
        raise ValueError(f"the Parquet file {fault} ({reason}).") from None


def open_parquet(source: pa.NativeFile, *, dictionaries: bool = False) -> pq.ParquetFile:
    """The file, of which only the footer is read so far."""
    import pyarrow.parquet as pq

    footer = pq.ParquetFile(source)
    check_columns(footer.metadata.num_columns)
    fields = footer.schema_arrow if dictionaries else ()
    texts = {field.name for field in fields if str(field.type) in _TEXT_TYPES}
    return pq.ParquetFile(
        source,
        metadata=footer.metadata,
        # Otherwise a long text that is stored once is copied for every row that has it.
        read_dictionary=[at for at, leaf in enumerate(footer.schema) if leaf.path in texts],
        # Nanoseconds reach only from 1677 to 2262.
        coerce_int96_timestamp_unit="us",
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        page_checksum_verification=True,
    )


def read_columns(source: pa.NativeFile, rows: range | None = None) -> list[pl.Series]:
    """Some rows or all, within the limit on unpacking.

    The footer gives the size of flat columns. Lists, and text that is stored as differences, can
    be any size, so they are measured a few rows at a time before they are kept.
    """
    file = open_parquet(source, dictionaries=True)
    if rows is None:
        check_size(declared_size(file.metadata), source.size())
    if not any(leaf.path != leaf.name or leaf.max_repetition_level for leaf in file.schema):
        try:
            return _columns_of(_table(file, rows), file)
        except OSError as error:
            # pyarrow can't make a dictionary of such text. Asking the footer for a column's
            # encoding instead would abort the process if that part of it is damaged.
            if _UNSUPPORTED not in str(error):
                raise
    file = open_parquet(source)
    batches = _batches(file, rows or range(2**62), _MEASURED_ROWS)
    for size in accumulate(map(_size, batches)):
        check_size(size, source.size())
    return _columns_of(_table(file, rows), file)


def check_size(unpacked: int, packed: int) -> None:
    check_unpacked(unpacked, packed, PARQUET_BYTES, PARQUET_RATIO)


def declared_size(metadata: pq.FileMetaData) -> int:
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    rows = max(metadata.num_rows, sum(group.num_rows for group in groups))
    width = sum(max(leaf.length, _BYTES_PER_VALUE) for leaf in metadata.schema)
    return int(max(rows * width, sum(group.total_byte_size for group in groups)))


def _size(batch: pa.RecordBatch) -> int:
    """Each batch of a categorical column repeats the categories, which are held once."""
    return sum(getattr(cells, "indices", cells).get_total_buffer_size() for cells in batch.columns)


def _table(file: pq.ParquetFile, rows: range | None) -> pa.Table:
    import pyarrow as pa

    if rows is None:
        return file.read() if file.num_row_groups else file.schema_arrow.empty_table()
    batches = list(_batches(file, rows, min(len(rows), _BATCH_ROWS)))
    if sum(map(len, batches)) != len(rows):
        raise OSError("It has fewer rows than its footer says")
    return pa.Table.from_batches(batches)


def _batches(file: pq.ParquetFile, rows: range, size: int) -> Iterator[pa.RecordBatch]:
    """A row group is read from its start, so what lies before the rows is dropped as it comes."""
    start, end = rows.start, rows.stop
    sizes = (file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
    for group, (at, group_end) in enumerate(pairwise(accumulate(sizes, initial=0))):
        if group_end <= start or at >= end:
            continue
        for batch in file.iter_batches(row_groups=[group], batch_size=size):
            if at + len(batch) > start:
                yield batch.slice(max(start - at, 0), end - max(start, at))
            at += len(batch)
            if at >= end:
                break


def _columns_of(table: pa.Table, file: pq.ParquetFile) -> list[pl.Series]:
    """Rows that were read from `file`, in polars' types and without an unnamed index."""
    # pyarrow checks neither text nor dictionary codes as it reads, and polars trusts both.
    table.validate(full=True)
    readers = {"Interval": _durations, "UUID": _uuids}
    own_readers = {leaf.path: readers.get(str(leaf.logical_type)) for leaf in file.schema}
    columns = []
    for field, cells in zip(file.metadata.schema.to_arrow_schema(), table.columns, strict=True):
        if INDEX_NAME.fullmatch(field.name):
            continue
        try:
            read = own_readers.get(field.name)
            values = read(cells) if read else _series(field, cells)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise ValueError(
                f"column {shown(field.name)} holds {shown(str(field.type))}, which can't be "
                "read. Save it as numbers, dates or text, or drop it."
            ) from None
        columns.append(values.alias(field.name))
    return columns


def _series(field: pa.Field, cells: pa.ChunkedArray) -> pl.Series:
    """`field` is the column as the file declares it."""
    import pyarrow as pa

    kind = cells.type
    if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(field.type):
        parts = [
            pl.Series(part.dictionary).gather(pl.Series(part.indices)) for part in cells.chunks
        ]
        return pl.concat(parts) if parts else pl.Series(dtype=pl.String)
    if isinstance(kind, pa.UuidType):
        return _uuids(cells)
    if isinstance(kind, pa.BaseExtensionType) or _EXTENSION in (field.metadata or {}):
        return _from_extension(field, cells)
    if pa.types.is_decimal(kind):
        # By way of its digits, to get the nearest float.
        cells = cells.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(kind) and _PART_HOUR_OFFSET.fullmatch(kind.tz or ""):
        cells = cells.cast(pa.timestamp(kind.unit, "UTC"))
    # The field's metadata holds polars' enums.
    schema = pa.schema([field.with_name("cell").with_type(cells.type)])
    values = pl.DataFrame(pa.table([cells], schema=schema)).to_series()
    if values.dtype in (pl.Date, pl.Datetime("us"), pl.Datetime("us", "UTC")):
        return _finite(values)
    if values.dtype == pl.Categorical and kind.ordered:
        levels = (level for part in cells.chunks for level in part.dictionary.to_pylist())
        return values.cast(pl.Enum(list(dict.fromkeys(levels))))
    return values


def _finite(times: pl.Series) -> pl.Series:
    """DuckDB stores infinity as the largest integer. It becomes the last day, or the first."""
    ticks = times.to_physical()
    endless = 2**31 - 1 if times.dtype == pl.Date else 2**63 - 1
    if ticks.max() != endless and ticks.min() != -endless:
        return times
    last, first = pl.Series([dt.date.max, dt.date.min]).cast(times.dtype).to_physical()
    return ticks.replace({endless: last, -endless: first}).cast(times.dtype)


def _stored(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The values behind a library's own type."""
    return cells.cast(getattr(cells.type, "storage_type", cells.type))


def _uuids(cells: pa.ChunkedArray) -> pl.Series:
    digits = pl.Series(_stored(cells)).bin.encode("hex")
    return digits.str.replace(_UUID_GROUPS, "${1}-${2}-${3}-${4}-${5}")


def _from_extension(field: pa.Field, cells: pa.ChunkedArray) -> pl.Series:
    """pyarrow keeps such a type in the field's metadata until its library has registered it."""
    values, metadata = pl.Series(_stored(cells)), field.metadata or {}
    if getattr(field.type, "extension_name", None) == _PERIOD:
        return _periods(values, field.type.freq)
    if metadata.get(_EXTENSION) == _PERIOD.encode():
        return _periods(values, json.loads(metadata.get(_EXTENSION_DETAILS) or "{}").get("freq"))
    return values


def _periods(values: pl.Series, length: str) -> pl.Series:
    """pandas counts periods from the start of 1970."""
    if length in _PERIOD_MONTHS:
        months = pl.lit(values) * _PERIOD_MONTHS[length]
        return pl.select(pl.date(1970 + months // 12, months % 12 + 1, 1)).to_series()
    if length in _PERIOD_SECONDS:
        return (values * (_PERIOD_SECONDS[length] * 10**6)).cast(pl.Datetime("us"))
    if length == "W-SUN":
        # Week 1 starts on the Monday three days before 1970.
        return (values * 7 - 10).cast(pl.Date)
    return values.cast(pl.Date) if length == "D" else values


def _durations(cells: pa.ChunkedArray) -> pl.Series:
    """pyarrow leaves an interval as its twelve bytes: months, days and milliseconds."""
    stored = pl.Series(cells)
    parts = np.frombuffer(b"".join(stored.fill_null(bytes(12))), "<u4").reshape(-1, 3)
    lengths = pl.Series(parts @ np.array(_INTERVAL_PARTS, np.int64))
    return lengths.set(stored.is_null(), None).cast(pl.Duration("ms"))
