"""A time for each row, and its cutting into consecutive blocks."""

import datetime
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Number
from typing import Any

import narwhals as nw
import numpy as np

from spinney.base.arrays import Array, Rows, as_column
from spinney.base.messages import listing
from spinney.base.sums import difference
from spinney.tables.cells import is_missing

# The end of a time of day that says how far it is from UTC.
_OFFSET = re.compile(r":[\d.]+(Z|[+-][\d:]+)$")


@dataclass(frozen=True, eq=False)
class Times:
    """Numbers, or datetime64 values. Those of a time zone are in UTC, so that they keep order."""

    values: Array
    # The same times by the zone's own clock, which says where a day or a month begins.
    local: Array | None = None

    @classmethod
    def of(cls, values: Any) -> "Times":
        """From numbers, dates, or text that spells dates year first."""
        _require_rising_order(getattr(values, "dtype", None))
        array, local = _universal_and_local(values)
        if array.ndim != 1:
            raise ValueError(f"time has shape {array.shape}. Give one time for each row.")
        if array.dtype.kind in "OUS":
            array, local = _parsed(array.tolist())
        if array.dtype.kind == "m":
            array = array / np.timedelta64(1, "s")
        missing = ~np.isfinite(array)
        if missing.any():
            raise ValueError(
                f"time is missing in {missing.sum()} rows, first at position {missing.argmax()}. "
                "Drop those rows, or fill in their times."
            )
        return cls(array, local)

    @classmethod
    def joined(cls, parts: Sequence["Times | None"]) -> "Times":
        given = [part for part in parts if part is not None]
        values = np.concatenate([part.values for part in given])
        return cls(values, np.concatenate([part._on_clock for part in given]))

    @property
    def dated(self) -> bool:
        return bool(self.values.dtype.kind == "M")

    def take(self, rows: Rows) -> "Times":
        return Times(self.values[rows], None if self.local is None else self.local[rows])

    @property
    def _on_clock(self) -> Array:
        return self.values if self.local is None else self.local

    def ranked(self) -> tuple[Rows, Array]:
        """Each row's rank among the distinct times, and those times by the local clock."""
        distinct, ranks = np.unique(self.values, return_inverse=True)
        clock = np.empty(len(distinct), self._on_clock.dtype)
        clock[ranks] = self._on_clock
        return ranks, clock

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
                "Give a positive number in their unit, or in seconds for durations."
            )
        steps = difference(self.values, self.values.min()) / step
        # Rounding first keeps 0.3 / 0.1 out of the block before.
        return np.asarray(np.floor(np.round(steps, 9)))


def _universal_and_local(values: Any) -> tuple[Array, Array | None]:
    """The values as an array, and their clock times if they are a column with a time zone."""
    column = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(column, nw.Series):
        if not getattr(column.dtype, "time_zone", None):
            return as_column(values), None
        universal = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return universal.to_numpy(), column.dt.replace_time_zone(None).to_numpy()
    if getattr(values, "tz", None) is not None and hasattr(values, "to_series"):
        return _universal_and_local(values.to_series())
    return as_column(values), None


def _require_rising_order(dtype: Any) -> None:
    """Months that pandas orders 10, 11, 12, 1 would be taken by their numbers, out of order."""
    levels = list(dtype.categories) if getattr(dtype, "ordered", False) else []
    if all(isinstance(level, Number) for level in levels) and levels != sorted(levels):
        raise ValueError(
            f"time has the order {listing(levels)}, in which its numbers don't rise. Give each "
            "row's position in that order instead."
        )


def _parsed(cells: list[Any]) -> tuple[Array, Array | None]:
    """As `_universal_and_local`, for Python's own values."""
    if all(cell is None or isinstance(cell, Number) for cell in cells):
        return np.array(cells, dtype=np.float64), None
    moments = list(map(_moment, cells))
    clock = np.array([_on_own_clock(moment) for moment in moments], dtype="datetime64[us]")
    offsets = [getattr(moment, "utcoffset", lambda: None)() or 0 for moment in moments]
    if not any(offsets):
        return clock, None
    return clock - np.array(offsets, dtype="timedelta64[us]"), clock


def _moment(cell: Any) -> Any:
    if is_missing(cell):
        return None
    if isinstance(cell, str) and _OFFSET.search(cell):
        with suppress(ValueError):
            return datetime.datetime.fromisoformat(cell)
    return cell.to_timestamp() if hasattr(cell, "to_timestamp") else cell


def _on_own_clock(cell: Any) -> Any:
    if cell is None:
        return None
    if isinstance(cell, datetime.datetime):
        return cell.replace(tzinfo=None)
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
    return str(time) if isinstance(time, np.integer) else f"{time:.15g}"
