"""The seasons that times can have, and each time's point in them."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from spinney.base.arrays import Array, Rows
from spinney.base.sums import difference
from spinney.tables.row_ids import YEARS

_HOUR, _DAY = 3600, 86_400
# Quarters, working days, days, months, hours, half-hours and weeks; a week's hours, a year's days.
_PERIODS = (4, 5, 7, 12, 24, 48, 52, 168, 365)
# Times are regular if this share of their steps are the median one.
_REGULAR = 0.5


def seasons_of(clock: Array) -> Iterator[tuple[str, Rows]]:
    """Each season in words, shortest first, and a number from 0 for each time's point in it.

    `clock` has the distinct times in their order, by the local clock.
    """
    if len(clock) < 3:
        return
    clock = _as_dates(clock)
    yield from _of_dates(clock) if clock.dtype.kind == "M" else _of_numbers(clock)


def _as_dates(clock: Array) -> Array:
    """Numbers such as 2024, 202401 and 20240131 as dates, and any others as they are."""
    if clock.dtype.kind != "M" and not (clock % 1).any():
        for scale, start in ((1, 101), (100, 1), (10_000, 0)):
            if YEARS[0] * scale <= int(clock[0]) and int(clock[-1]) <= YEARS[1] * scale:
                digits = (clock.astype(np.int64) * (10_000 // scale) + start).astype(str)
                with suppress(ValueError):
                    return np.array([f"{d[:4]}-{d[4:6]}-{d[6:]}" for d in digits], "datetime64[D]")
    return clock


def _of_dates(clock: Array) -> Iterator[tuple[str, Rows]]:
    seconds = clock.astype("datetime64[s]").astype(np.int64)
    steps = np.diff(seconds)
    step = int(np.quantile(steps, 0.5, method="lower"))
    days, months = seconds // _DAY, clock.astype("datetime64[M]")
    month = months.astype(np.int64) % 12
    if step > 300 * _DAY:
        return
    if step > 80 * _DAY:
        yield "in the same quarter of the year", month // 3
        return
    if step > 25 * _DAY:
        yield "in the same month of the year", month
        return
    # 1970 began on a Thursday. A week belongs to the year of its Thursday, as in ISO 8601.
    weekday = (days + 3) % 7
    thursday = (days - weekday + 3).astype("datetime64[D]")
    week = (thursday - thursday.astype("datetime64[Y]")).astype(np.int64) // 7
    if step > 6 * _DAY:
        yield "in the same week of the year", week
        yield "from 52 weeks before", (days + 3) // 7 % 52
        return
    date = month * 31 + days - months.astype("datetime64[D]").astype(np.int64)
    slot, slots, also = np.zeros_like(days), 1, ""
    if step < 20 * _HOUR:
        length = step if step > 0 and np.mean(steps == step) >= _REGULAR else _HOUR
        slot, slots, also = seconds % _DAY // length, _DAY // length + 1, ", at the same time"
        yield "at the same time of day", slot
    yield f"on the same day of the week{also}", weekday * slots + slot
    yield f"on the same day of the year{also}", date * slots + slot
    yield f"on the same weekday and week of the year{also}", (week * 7 + weekday) * slots + slot
    # After a year of 53 weeks, this keeps in step with more holidays than the week's number does.
    yield f"from 52 weeks before{also}", days % (52 * 7) * slots + slot


def _of_numbers(clock: Array) -> Iterator[tuple[str, Rows]]:
    steps = difference(clock[1:], clock[:-1])
    # Each step is rounded alone, so that months written as 1949.083 and 1949.167 don't drift.
    counts = np.round(steps / np.quantile(steps, 0.5, method="lower"))
    if np.mean(counts == 1) < _REGULAR or not np.isfinite(counts).all():
        return
    positions = np.concatenate([[0], np.cumsum(counts)])
    for period in _PERIODS:
        if period <= positions[-1]:
            points = (positions % period).astype(np.intp)
            yield f"at the same point of a season of {period} steps", points
