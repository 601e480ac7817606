"""CSV and its relatives."""

from collections.abc import Callable

import polars as pl

from spinney.tables.reading import separators
from spinney.tables.reading.cells import ALWAYS_MISSING, SPACES
from spinney.tables.reading.columns import Origin, typed_frame
from spinney.tables.reading.fast import read_regular
from spinney.tables.reading.job import Job
from spinney.tables.reading.layout import Block, Plan, gather, plan_table, position_names
from spinney.tables.reading.naming import name_columns
from spinney.tables.reading.rows import (
    BOTH_COMMAS,
    NO_SEPARATOR,
    long_fields,
    mark_quoted_na,
    split_rows,
)
from spinney.tables.reading.totals import ends_in_total

_QUOTING_SAMPLE_BYTES = 1 << 17


def read_delimited(data: bytes, job: Job) -> pl.DataFrame:
    if not data or data.isspace():
        raise ValueError("the file is empty.")
    data = mark_quoted_na(data)
    declared = separators.declared(data)
    first_line = 1 if declared is None else 2
    with long_fields():
        header_line = max(job.options.header_row or 1, first_line)
        separator = job.options.sep or declared or separators.detect(data, header_line)
        job.dialect.append(separators.described(separator))
        if separator != NO_SEPARATOR:
            job.conventions["sep"] = "," if separator == BOTH_COMMAS else separator
        plan, rows = plan_table(split_rows(data, separator, first_line), job, "line")
        regular = read_regular(data, separator, plan, job)
        block, numbers_had_na = regular or (gather(plan, rows, job), bool)
        unquoted = _unquoted_columns(data, separator, plan)
    return finish(block, job, unquoted, numbers_had_na)


def finish(
    block: Block,
    job: Job,
    unquoted: frozenset[str] | None = None,
    numbers_had_na: Callable[[], bool] = bool,
) -> pl.DataFrame:
    """From rows of text, whether a file's or a sheet's, to the typed table."""
    frame = block.frame
    if ends_in_total(frame):
        job.warnings.append(f"left out the total on {block.locate(frame.height - 1)}.")
        frame = frame.head(-1)
    columns = name_columns(frame, block.header, job)
    return typed_frame(columns, Origin(block.locate, unquoted, numbers_had_na), job)


def _unquoted_columns(data: bytes, separator: str, plan: Plan) -> frozenset[str] | None:
    """The columns with a bare word in the first rows; None if those rows quote nothing."""
    # Tripled, each quote is read as itself, and still opens or closes its field.
    head = data[:_QUOTING_SAMPLE_BYTES].replace(b'"', b'"""')
    if b'"' not in head:
        return None
    rows = []
    try:
        for row in split_rows(head, separator, plan.sample[0].line):
            if not row.blank:
                rows.append(row.cells)
    except ValueError:
        pass  # The sample ended inside a quoted field.
    if len(data) > _QUOTING_SAMPLE_BYTES:
        rows = rows[:-1]
    rows = [
        cells
        for cells in rows
        if len(cells) == plan.width and sum(map(bool, cells)) >= min(2, plan.width)
    ]
    columns = zip(position_names(plan.width), zip(*rows, strict=True), strict=False)
    return frozenset(name for name, cells in columns if any(map(_is_bare, cells))) if rows else None


def _is_bare(cell: str) -> bool:
    text = cell.strip(SPACES)
    return not text.startswith('"') and text not in (*ALWAYS_MISSING, "NA")
