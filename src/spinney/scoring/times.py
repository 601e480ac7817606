"""A time for each row, and its cutting into consecutive blocks."""

import datetime
import math
import re
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from spinney.core.arrays import Array
from spinney.scoring.arrays import Rows


@dataclass(frozen=True, eq=False)
class Times:
    """Numbers, or datetime64 values. Those of a time zone are in UTC, so that they keep order."""

    values: Array
    # The same times by the zone's own clock, which says where a day or a month begins.
    local: Array | None = None

    @classmethod
    def of(cls, values: Any) -> "Times":
        """From numbers, dates, or text that spells dates year first."""
        array, local = _universal_and_local(values)
        if array.ndim != 1:
            raise ValueError(f"time has shape {array.shape}. Give one time for each row.")
        if array.dtype.kind in "OUS":
            array = _parsed(array.tolist())
        if array.dtype.kind == "m":
            array = array / np.timedelta64(1, "s")
        missing = ~np.isfinite(array)
        if missing.any():
            raise ValueError(
                f"time is missing in {missing.sum()} rows, first at position {missing.argmax()}. "
                "Drop those rows, or fill in their times."
            )
        return cls(array, local)

    @property
    def dated(self) -> bool:
        return bool(self.values.dtype.kind == "M")

    def take(self, rows: Rows) -> "Times":
        return Times(self.values[rows], None if self.local is None else self.local[rows])

    @property
    def _on_clock(self) -> Array:
        return self.values if self.local is None else self.local

    def even_blocks(self, count: int) -> Rows:
        """Each row's block, when the distinct times are cut into at most `count` equal runs."""
        distinct, codes = np.unique(self.values, return_inverse=True)
        return codes * min(count, len(distinct)) // len(distinct)

    def blocks_of(self, horizon: Any) -> Rows:
        """Each row's block of length `horizon`, numbered in order and skipping empty ones."""
        starts = self._calendar_starts(horizon) if self.dated else self._steps(horizon)
        if self.local is not None:
            # A clock that is put back must not return to a block that has ended.
            order = np.argsort(self.values)
            starts[order] = np.maximum.accumulate(starts[order])
        return np.unique(starts, return_inverse=True)[1]

    def periods(self, blocks: Rows) -> tuple[tuple[str, str], ...]:
        """The first and last time of each block, as text."""
        rising = self._on_clock[np.argsort(self.values)]
        parts = np.split(rising, np.cumsum(np.bincount(blocks))[:-1])
        return tuple((_text(part[0]), _text(part[-1])) for part in parts)

    def require_rows(self, rows: int) -> None:
        if len(self.values) != rows:
            raise ValueError(f"time has {len(self.values)} values, but there are {rows} rows.")

    def require_before(self, scored: "Times") -> None:
        last, first = self.values.max(), scored.values.min()
        if self.dated != scored.dated or last >= first:
            raise ValueError(
                f"A training row has the time {_text(last)}, which is not before the scored "
                f"row at {_text(first)}. Score later rows only, or leave out time."
            )

    def _calendar_starts(self, horizon: Any) -> Array:
        import polars as pl

        advice = f"horizon is {horizon!r}. For dates, give a length such as '1d', '2w' or '1mo'."
        if isinstance(horizon, np.timedelta64):
            horizon = horizon.astype("timedelta64[us]").item()
        if not isinstance(horizon, str | datetime.timedelta) or not re.search(
            "[1-9]", str(horizon)
        ):
            raise ValueError(advice)
        try:
            clock = pl.Series(self._on_clock.astype("datetime64[us]"))
            return clock.dt.truncate(horizon).to_numpy(writable=True)
        except pl.exceptions.PolarsError:
            raise ValueError(advice) from None

    def _steps(self, horizon: Any) -> Array:
        try:
            step = float(horizon)
        except (TypeError, ValueError):
            step = math.nan
        if not 0 < step < math.inf:
            raise ValueError(
                f"horizon is {horizon!r}, but the times are plain numbers. "
                "Give a positive number in their unit."
            )
        steps = (self.values - self.values.min()) / step
        # Rounding first keeps 0.3 / 0.1 out of the block before.
        return np.asarray(np.floor(np.round(steps, 9)))


def _universal_and_local(values: Any) -> tuple[Array, Array | None]:
    """The values as an array, and their clock times if they are a column with a time zone."""
    column = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(column, nw.Series):
        if not getattr(column.dtype, "time_zone", None):
            return column.to_numpy(), None
        universal = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return universal.to_numpy(), column.dt.replace_time_zone(None).to_numpy()
    if getattr(values, "tz", None) is not None and hasattr(values, "to_series"):
        return _universal_and_local(values.to_series())
    return np.asarray(values), None


def _parsed(cells: list[Any]) -> Array:
    if all(cell is None or isinstance(cell, int | float | np.number) for cell in cells):
        return np.array(cells, dtype=np.float64)
    return np.array([_instant(cell) for cell in cells], dtype="datetime64[us]")


def _instant(cell: Any) -> Any:
    if cell is None or cell != cell:
        return None
    if hasattr(cell, "to_timestamp"):
        cell = cell.to_timestamp()
    if getattr(cell, "tzinfo", None) is not None:
        return cell.astimezone(datetime.UTC).replace(tzinfo=None)
    # numpy would read text such as "20240131" as a year.
    if not (isinstance(cell, str) and cell[:5].isdigit() and len(cell) > 4):
        try:
            return np.datetime64(cell)
        except (TypeError, ValueError):
            pass
    raise ValueError(f"time holds {cell!r}. Give numbers, dates, or text such as '2024-01-31'.")


def _text(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")
    return f"{time:.15g}"
