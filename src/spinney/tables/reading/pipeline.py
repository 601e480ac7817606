"""From a path to a typed frame."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from spinney.tables.reading.options import ReadOptions
from spinney.tables.schema import Column


def read_file(
    path: str | os.PathLike[str], options: ReadOptions, columns: Sequence[Column] | None
) -> tuple[pl.DataFrame, str, dict[str, Any]]:
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    if data.startswith(b"PAR1"):
        return pl.read_parquet(data), "Parquet", {}
    frame = pl.read_csv(
        data,
        separator=options.sep or ",",
        null_values=["NA", "?", *options.missing],
        infer_schema_length=None,
        try_parse_dates=True,
    )
    return frame, "UTF-8 text", {}
