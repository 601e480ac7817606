"""Table files as people save them, read into typed polars frames."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spinney.tables.parsing.options import ReadOptions
from spinney.tables.parsing.state import ReadState

if TYPE_CHECKING:
    import polars as pl

    from spinney.tables.schema import Column

__all__ = ["ReadOptions", "Reading", "read", "read_table"]


@dataclass(frozen=True)
class Reading:
    """A table, a description of its file, and the conventions for a model to remember."""

    frame: pl.DataFrame
    dialect: str
    conventions: dict[str, Any]


def read(
    path: str | os.PathLike[str], options: ReadOptions, columns: Sequence[Column] | None = None
) -> Reading:
    """Read a table. With a model's `columns`, those get its types and the rest stay as typed."""
    # Imported here so that the command line's help doesn't wait for polars.
    from spinney.io.formats import read_file

    state = ReadState(options, columns)
    frame = read_file(path, state)
    return Reading(frame, ", ".join(state.dialect), state.conventions)


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    categorical: str | Sequence[str] | None = None,
    missing: str | Sequence[str] | None = None,
) -> pl.DataFrame:
    """Read delimited text, an Excel workbook, Parquet or ARFF, packed or not.

    Every option is worked out from the file unless given. Where the file is ambiguous, a
    ValueError names the column or line and the option that settles it.

    Parameters
    ----------
    path : str or path
        The file, or "-" for standard input.
    sep : str
        The character between fields, or "tab", or "space" for runs of spaces.
    decimal : str
        The decimal mark, "." or ",".
    encoding : str
        A Python codec name, such as "cp1251".
    sheet : str or int
        A workbook's sheet, by name or by position from 1.
    header_row : int
        The line or sheet row that holds the names, from 1; 0 if there is none.
    dayfirst : bool
        Whether 01/02/2024 is the first of February.
    date_format : str
        A `strptime` pattern, such as "%y/%m/%d", for dates that the file can't settle.
    categorical : a name or a list of names
        Columns to keep as text, whatever they look like.
    missing : str or list of str
        Further cell values that mean missing, in any column.
    """
    options = ReadOptions(
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        header_row=header_row,
        dayfirst=dayfirst,
        date_format=date_format,
        categorical=() if categorical is None else categorical,
        missing=() if missing is None else missing,
    )
    return read(path, options).frame
