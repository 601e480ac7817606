"""A table's cells back as the values that they stand for."""

from contextlib import suppress

import numpy as np
import polars as pl

from spinney.base.arrays import Floats
from spinney.tables.schema import Column

_DAY, _MICROSECONDS = 86_400, 10**6


def values_of(column: Column, cells: Floats) -> pl.Series:
    """Under the column's name, with a null for a gap. Times at midnight are dates."""
    if column.kind == "category":
        levels = pl.Series(column.categories, strict=False)
        values = levels.gather(pl.Series(cells, nan_to_null=True).cast(pl.Int64))
    elif column.kind == "number":
        values = pl.Series(cells, nan_to_null=True)
    else:
        seconds, rest = np.divmod(cells, 1)
        whole, ticks = (
            pl.Series(part, nan_to_null=True).cast(pl.Int64)
            for part in (seconds, np.round(rest * _MICROSECONDS))
        )
        ticks += whole * _MICROSECONDS
        duration = column.kind == "duration"
        values = ticks.cast(pl.Duration("us")) if duration else _dates(ticks, column.zone)
    return values.alias(column.name)


def _dates(ticks: pl.Series, zone: str | None) -> pl.Series:
    if not zone and not (ticks % (_DAY * _MICROSECONDS) != 0).any():
        return ticks.cast(pl.Datetime("us")).dt.date()
    times = ticks.cast(pl.Datetime("us", None if zone == "" else "UTC"))
    # polars knows only named zones. The same instants in UTC serve for the others.
    with suppress(pl.exceptions.PolarsError):
        times = times.dt.convert_time_zone(zone) if zone else times
    return times
