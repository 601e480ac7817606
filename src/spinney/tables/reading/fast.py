"""The fast path: polars parses a regular file, and makes its plain numbers itself.

Polars pads short rows, reads 007 as 7 and takes a quote anywhere as special. So each of those
is ruled out here, and a file that fails a check is left to the general path.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from spinney.tables.matching import fold
from spinney.tables.reading import byte_scan
from spinney.tables.reading.cells import SPACES, matching
from spinney.tables.reading.job import Job
from spinney.tables.reading.layout import Block, Plan, header_cells, position_names
from spinney.tables.reading.naming import tidy_name
from spinney.tables.reading.numbers import CODE, PLAIN, find_numbers
from spinney.tables.reading.rows import Row

Types = dict[str, type[pl.DataType]]

_GAPS = ("NA", "?", "N/A", "NaN", "nan", "NULL", "null")


@dataclass(frozen=True)
class _Body:
    """A file whose data starts at byte `start`, on line `line`."""

    data: bytes
    start: int
    line: int
    separator: str
    names: list[str]

    def parse(self, numeric: Types, gaps: dict[str, str]) -> pl.DataFrame | None:
        try:
            frame = pl.read_csv(
                self.data,
                has_header=False,
                separator=self.separator,
                skip_lines=self.line - 1,
                schema={name: numeric.get(name, pl.String) for name in self.names},
                null_values=gaps or None,
            )
        except pl.exceptions.PolarsError:
            return None
        return frame

    def matches(self, frame: pl.DataFrame, pattern: str) -> int:
        """How often the pattern occurs in the frame's text."""
        counts = frame.select(pl.col(pl.String).str.count_matches(pattern).cast(pl.Int64).sum())
        return sum(counts.row(0)) if counts.width else 0


def read_regular(
    data: bytes, separator: str, plan: Plan, job: Job
) -> tuple[Block, Callable[[], bool]] | None:
    """The data, and a way to ask whether its numeric columns held NA. None if it's irregular."""
    body = _body(data, separator, plan)
    if body is None:
        return None
    numeric, gaps = _numeric_columns(plan, separator, job)
    frame = body.parse(numeric, gaps) if numeric else None
    if frame is None or _lost_zeros(body, frame) or _has_blank_row(frame):
        frame, numeric = body.parse({}, {}), {}
        if frame is None or _has_blank_row(frame):
            return None
    if _has_short_row(body, frame) or _may_end_in_note(frame, plan):
        return None

    def numbers_had_na() -> bool:
        gappy = [name for name in numeric if frame[name].has_nulls()]
        positions = [body.names.index(name) for name in gappy]
        if any(row.cells[index] == "NA" for index in positions for row in plan.sample):
            return True
        text = body.parse({}, {}) if gappy else None
        return text is not None and any(
            (text[name].str.strip_chars() == "NA").any() for name in gappy
        )

    def locate(index: int) -> str:
        breaks = body.matches(frame.head(index), "\n")
        return f"line {body.line + index + breaks}"

    clean = frame.with_columns(pl.col(pl.Float64).fill_nan(None)) if _has_nan(frame) else frame
    return Block(clean, header_cells(plan), locate), numbers_had_na


def _body(data: bytes, separator: str, plan: Plan) -> _Body | None:
    if len(separator.encode(errors="replace")) > 1 or separator not in ",;|\t":
        return None
    if any(len(row.cells) != plan.width for row in plan.sample) or byte_scan.has_lone_return(data):
        return None
    if data.endswith((b"\n\n", b"\n\r\n")):
        data = data.rstrip(b"\r\n")
    line, start = plan.sample[0].line, 0
    for _ in range(line - 1):
        start = data.index(b"\n", start) + 1
    if len(data) - start < 2 or not byte_scan.is_strictly_quoted(data, start, separator.encode()):
        return None
    return _Body(data, start, line, separator, position_names(plan.width))


def _numeric_columns(plan: Plan, separator: str, job: Job) -> tuple[Types, dict[str, str]]:
    """Columns whose first rows are plain numbers, and the mark that each has for a gap."""
    if job.options.decimal == "," or any(re.search(r"\d", mark) for mark in job.missing):
        return {}, {}
    shape = (len(plan.sample), plan.width)
    cells = pl.Series([cell for row in plan.sample for cell in row.cells], dtype=pl.String)

    def anywhere(mask: pl.Series) -> np.typing.NDArray[np.bool_]:
        return np.asarray(mask.to_numpy().reshape(shape).any(axis=0))

    plain = matching(cells, PLAIN) & ~matching(cells, f"{CODE}|.{{19,}}[0-9]{{19}}|-?[0-9]{{19,}}")
    gaps = {gap: anywhere(cells == gap) for gap in _GAPS}
    numeric = anywhere(plain) & ~anywhere(~plain & ~cells.is_in(["", *_GAPS]))
    numeric &= np.sum(list(gaps.values()), axis=0) <= 1
    fractional = anywhere(plain & cells.str.contains("[.eE]"))
    # A column of values like 1.250 is left as text unless the dot is sure to be decimal.
    dotted = anywhere(find_numbers(cells.set(~plain, None)).only(".")) & numeric
    numeric &= ~fractional | dotted | (separator != ";" and (dotted & _wanted(plan, job)).any())
    numeric &= _wanted(plan, job)
    names = position_names(plan.width)
    types: Types = {
        names[at]: pl.Float64 if fractional[at] else pl.Int64 for at in np.flatnonzero(numeric)
    }
    marks = dict.fromkeys(types, "NA")
    for gap, used in gaps.items():
        marks.update((names[at], gap) for at in np.flatnonzero(numeric & used))
    return types, marks


def _wanted(plan: Plan, job: Job) -> np.typing.NDArray[np.bool_]:
    """Which columns may be numbers: not forced categories, nor any other than a model's own."""
    if job.columns is None and not job.options.categorical:
        return np.ones(plan.width, np.bool_)
    header = header_cells(plan)
    if header is None or len(header) < plan.width:
        return np.zeros(plan.width, np.bool_)
    names = [tidy_name(cell) for cell in header]
    if job.columns is None:
        forced = {fold(name) for name in job.options.categorical}
        wanted = [bool(name) and fold(name) not in forced for name in names]
    else:
        numbers = {column.name for column in job.columns if column.kind == "number"}
        wanted = [name in numbers for name in names]
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    return np.array([wanted[index] and first[name] == index for index, name in enumerate(names)])


def _lost_zeros(body: _Body, frame: pl.DataFrame) -> bool:
    """Whether the file has a leading zero that the frame's text doesn't account for."""
    found = byte_scan.count_leading_zeros(body.data, body.start, body.separator.encode())
    pattern = f"(?:^|[{byte_scan.BEFORE_CODE}{body.separator}])0[0-9]"
    return found > 0 and found != body.matches(frame, pattern)


def _has_blank_row(frame: pl.DataFrame) -> bool:
    blank = pl.Series([True])
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):
        if column.dtype == pl.String:
            blank &= column.str.strip_chars(SPACES).fill_null("") == ""
        else:
            blank &= column.is_null()
        if not blank.any():
            return False
    return True


def _has_short_row(body: _Body, frame: pl.DataFrame) -> bool:
    if not frame.to_series(-1).has_nulls():
        return False
    found = byte_scan.count_byte(body.data, body.start, ord(body.separator))
    expected = frame.height * (frame.width - 1)
    if body.data.find(b'"', body.start) >= 0:
        expected += body.matches(frame, f"[{body.separator}]")
    return found != expected


def _may_end_in_note(frame: pl.DataFrame, plan: Plan) -> bool:
    last = Row(0, ["" if cell is None else str(cell) for cell in frame.row(-1)])
    return plan.filled_columns >= 3 and len(last.filled) <= 1


def _has_nan(frame: pl.DataFrame) -> bool:
    return any(column.is_nan().any() for column in frame if column.dtype == pl.Float64)
