"""Names, numbers, dates and durations as people read them."""

import json
import math
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np

from spinney.base.arrays import Floats
from spinney.base.messages import places_for_two_digits, printable
from spinney.tables.schema import Kind

# Text that could be taken for part of the test around it.
_AMBIGUOUS = re.compile(r'^$|^\s|\s$|[,{}<>="\\]|^missing$| (or|is|in) |: ')
_DURATION_UNITS = (("d", 86400), ("h", 3600), ("min", 60))
# Further from 1970 than this many seconds, numpy's calendar overflows.
_CALENDAR_SECONDS = 1e18


def quoted(name: object) -> str:
    """A column, category or class, in double quotes only if it would be unclear without."""
    text = str(name)
    if _AMBIGUOUS.search(text) or printable(text) != text:
        return printable(json.dumps(text, ensure_ascii=False))
    return text


def bits(value: float) -> str:
    """An entropy, a Gini or a gain in either, to three places."""
    if math.isnan(value):
        return "undefined"
    # With a rare class every figure is small.
    return f"{value:z.{places_for_two_digits(value) if 1e-12 < value < 0.01 else 3}f}"


def amount(value: float, digits: int = 4) -> str:
    """To `digits` significant digits, but with all the digits before the point."""
    # Four digits go without a comma, since they may be a year.
    comma = "," if abs(value) >= 10_000 else ""
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:{comma}.0f}"
    return f"{value:z{comma}.{digits}g}"


def signed(value: float, digits: int = 4) -> str:
    """An `amount` that is added to something."""
    return "+" * (value > 0) + amount(value, digits)


def digits_to_tell_apart(values: Floats) -> int:
    """Significant digits that show the spread of the values, however far from zero they lie."""
    half_spread, size = values.max() / 2 - values.min() / 2, np.abs(values).max()
    if not half_spread > 0:
        return 6
    return min(17, 4 + int(math.log10(max(1, size / 2 / half_spread))))


def cell(value: float, kind: Kind) -> str:
    """A number, date or duration in the fewest characters that lose nothing."""
    value = float(value)
    if kind == "date" and abs(value) < _CALENDAR_SECONDS:
        return _date(value)
    if kind == "duration" and math.isfinite(value):
        return _duration(value)
    return repr(value + 0.0).removesuffix(".0")


def as_read(time: Decimal | Fraction) -> float:
    """The float that a table holds for so many seconds: it adds the whole ones and the rest."""
    seconds, rest = divmod(Fraction(time), 1)
    return seconds + float(rest)


def _shortest(value: float) -> tuple[int, int]:
    """The time that stands for `value`, as a count of ticks and the decimal places of a tick."""
    for places in range(18):
        ticks = round(Fraction(value) * 10**places)
        if value in (as_read(Fraction(ticks, 10**places)), ticks / 10**places):
            break
    return ticks, places


def _seconds_and_decimals(ticks: int, places: int) -> tuple[int, str]:
    seconds, rest = divmod(ticks, 10**places)
    return seconds, f".{rest:0{places}}" if rest else ""


def _date(value: float) -> str:
    seconds, decimals = _seconds_and_decimals(*_shortest(value))
    day, time = str(np.datetime64(seconds, "s")).split("T")
    if decimals or seconds % 60:
        return f"{day} {time}{decimals}"
    return f"{day} {time[:5]}" if seconds % 86400 else day


def _duration(value: float) -> str:
    ticks, places = _shortest(value)
    seconds, decimals = _seconds_and_decimals(abs(ticks), places)
    parts = []
    for unit, length in _DURATION_UNITS:
        count, seconds = divmod(seconds, length)
        if count:
            parts.append(f"{count}{unit}")
    if seconds or decimals or not parts:
        parts.append(f"{seconds}{decimals}s")
    return "-" * (value < 0) + " ".join(parts)


def seconds_in(duration: str) -> float:
    """The inverse of `cell` for a duration, such as "1h 30min"."""
    lengths = {"s": 1, **dict(_DURATION_UNITS)}
    part = rf"\s*(\d+(?:\.\d+)?)({'|'.join(lengths)})"
    if not re.fullmatch(rf"-?({part})+", duration):
        raise ValueError(f"{duration!r} is no duration.")
    total = sum((Fraction(n) * lengths[unit] for n, unit in re.findall(part, duration)), Fraction())
    return as_read(-total if duration.startswith("-") else total)
