"""Dates as people write them, with optional times and zones."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import polars as pl

from spinney.tables.parsing.text import LITERAL, SPACES, matching, where

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {
    spelling: str(number)
    for number, name in enumerate(_MONTHS, 1)
    for spelling in (name, name[:3], "sept" if number == 9 else name)
}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# How a date starts, unless with a digit.
FIRST_LETTERS = (*(name[:3] for name in _MONTHS), *_WEEKDAYS)
# Hours east of UTC. Names that several zones share, such as CST and IST, are left out.
_ZONES = {"cet": 1, "cest": 2, "jst": 9, "est": -5, "edt": -4, "pst": -8, "pdt": -7}
_HALVES = {"上午": "a", "下午": "p", "午前": "a", "午後": "p", "오전": "a", "오후": "p"}

_YEAR, _MONTH, _DAY = r"(?P<year>[0-9]{4})", r"(?P<month>[0-9]{1,2})", r"(?P<day>[0-9]{1,2})"
_ANY_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_RECENT_YEAR = r"(?P<year>(?:1[6-9]|2[01])[0-9]{2})"
_NAME = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_WEEKDAY = rf"(?:(?:{'|'.join(_WEEKDAYS)})[a-z]{{0,6}}\.?,? )?"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|\.)?"
# With two-digit years, days and months must be padded, or version numbers would be dates.
_PADDED = r"(?P<day>[0-9]{{2}}){0}(?P<month>[0-9]{{2}}){0}(?P<year>[0-9]{{2}})"

# The forms of a date, by what decides which part is the day.
_FORMS = {
    "nothing": [
        *(f"{_YEAR}{mark}{_MONTH}{mark}{_DAY}" for mark in "-/"),
        rf"{_YEAR}\. ?{_MONTH}\. ?{_DAY}\.?",
        f"{_YEAR} ?[年년] ?{_MONTH} ?[月월](?: ?{_DAY} ?[日号일]?)?",
        f"{_WEEKDAY}{_ORDINAL}[-/ ]?{_NAME},?[-/ ]?{_ANY_YEAR}",
        f"{_WEEKDAY}{_NAME}[-/ ]{_ORDINAL}(?:, ?|[-/ ]){_ANY_YEAR}",
        f"{_YEAR}[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
        f"{_RECENT_YEAR}[-/]{_MONTH}",
        f"{_MONTH}[-/]{_RECENT_YEAR}",
        f"{_NAME},?[-/ ]{_YEAR}",
        f"{_NAME}-(?P<year>[0-9]{{2}})",
    ],
    "dots": [rf"{_DAY}\. ?{_MONTH}\. ?{_YEAR}\.?", _PADDED.format(r"\.")],
    "order": [f"{_DAY}/{_MONTH}/{_ANY_YEAR}", f"{_DAY}-{_MONTH}-{_YEAR}", _PADDED.format("-")],
}
_TIME = (
    rf"(?:(?:[t:]|,? +| at )(?:(?P<half_first>{'|'.join(_HALVES)}) ?)?"
    r"(?P<hour>[0-9]{1,2})[:.时](?P<minute>[0-9]{2})分?"
    r"(?:[:.]?(?P<second>[0-9]{2})秒?(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    r"(?: ?(?P<half>[ap])(?:\. ?)?m\.?)?"
    rf"(?: ?(?:z|utc|gmt|(?P<zone>{'|'.join(_ZONES)}))?"
    r"(?:(?P<east>[-+])(?P<east_hours>[0-9]{1,2})(?::?(?P<east_minutes>[0-9]{2}))?)?))?"
)
_ANY_FORM = re.sub(
    r"\(\?P<\w+>",
    "(?:",
    f"(?i:(?:{'|'.join(form for forms in _FORMS.values() for form in forms)}){_TIME})",
)
_ISO = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
    r"(?:([T ])[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z| UTC|\+00|\+00:00|))?"
)
_ZONE_LAST = (
    r"(?i)[0-9][:.][0-9]{2}(?: ?[ap]\.? ?m\.?|[.,][0-9]+)? ?"
    rf"((?:utc|gmt)?[-+][0-9]{{1,2}}(?::?[0-9]{{2}})?|z|utc|gmt|{'|'.join(_ZONES)})\s*$"
)
_FEWEST_DAYS = 28
_PROBE_ROWS = 20
_SAMPLE_ROWS = 1000
_USUAL_GAPS = ("", "NA", "NULL", "NaT")


@dataclass(frozen=True)
class Dates:
    """Each spelling read day-first (`True`) and month-first; null where that gives no date.

    `short` marks the years of two digits, and `zoneless` the times without a zone where others
    are in one that isn't UTC. Each is None if there are none.
    """

    readings: dict[bool, pl.Series]
    short: pl.Series | None = None
    zoneless: pl.Series | None = None
    by_pattern: bool = False

    @cached_property
    def fits(self) -> pl.Series:
        return self.readings[True].is_not_null() | self.readings[False].is_not_null()

    def only(self, dayfirst: bool) -> pl.Series:
        return self.readings[dayfirst].is_not_null() & self.readings[not dayfirst].is_null()

    @cached_property
    def shown_orders(self) -> list[bool]:
        return [dayfirst for dayfirst in (True, False) if self.only(dayfirst).any()]

    @cached_property
    def ambiguous(self) -> pl.Series:
        return (self.readings[True] != self.readings[False]).fill_null(False)


def are_dates(text: pl.Series) -> pl.Series:
    """Whether each spelling has a date's form, though perhaps no such day exists."""
    return matching(text, _ANY_FORM)


def are_seasons(text: pl.Series) -> bool:
    """Whether all are spans such as 2010-11 and 2011-12, which are not months."""
    if (
        matching(text, "[0-9]{4}[-/][0-9]{2}").sum() < text.count()
        or text.drop_nulls().n_unique() < 2
    ):
        return False
    first, second = text.str.head(4).cast(pl.Int64), text.str.tail(2).cast(pl.Int64)
    return ((first + 1) % 100 == second).all()


def may_be_year_first(text: pl.Series) -> bool:
    """Whether dates such as 24-03-01 all fit that order, and vary mostly in their last part."""
    form = r"[0-9]{2}[-/.](?:0[1-9]|1[0-2])[-/.](?:0[1-9]|[12][0-9]|3[01])(?:[^0-9].*)?"
    if matching(text, form).sum() < text.count():
        return False
    first, last = (text.drop_nulls().str.slice(start, 2).n_unique() for start in (0, 6))
    return last > 2 * first or first < last >= _FEWEST_DAYS


def written_zone(text: pl.Series) -> str | None:
    """A zone that times are written in: "" if they show none, and None if only UTC."""
    spread = text.drop_nulls().gather_every(text.count() // _SAMPLE_ROWS + 1)
    zones = spread.str.extract(_ZONE_LAST).drop_nulls().unique().sort().to_list()
    others = (zone for zone in zones if re.search(f"(?i)[1-9]|{'|'.join(_ZONES)}", zone))
    return next(others, None) if zones else ""


def iso_dates(text: pl.Series) -> pl.Series | None:
    """The column, if all of it is in one ISO 8601 form: the usual case, and a quick one."""
    first = next((cell for cell in text.drop_nulls()[:100] if cell not in _USUAL_GAPS), "")
    if (match := _ISO.fullmatch(first)) is None:
        return None
    full = text.str.len_bytes() == len(first)
    gaps = text.filter(~full)
    if not gaps.is_in(_USUAL_GAPS).all():
        return None
    between, fraction, zone = match.groups()
    if between is None:
        dates = text.str.to_date("%Y-%m-%d", strict=False, cache=False)
    else:
        form = f"%Y-%m-%d{between}%H:%M:%S{'%.f' if fraction else ''}{zone}"
        dates = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
        dates = dates.dt.replace_time_zone(None)
    return dates if dates.null_count() == text.null_count() + len(gaps) else None


def find_dates(text: pl.Series, dotted_dayfirst: bool = True) -> Dates:
    """Examine narrowed spellings. Times with a zone become UTC."""
    if (dates := iso_dates(text)) is not None:
        return Dates({True: dates, False: dates})
    parts = _parts(where(are_dates(text), text))
    if parts is None:
        nothing = text.clear().cast(pl.Date).clear(len(text))
        return Dates({True: nothing, False: nothing})
    swapped = pl.col("decided_by") == "order"
    if not dotted_dayfirst:
        swapped |= pl.col("decided_by") == "dots"
    day, month = pl.col("day").fill_null("1"), pl.col("month").replace(_MONTH_NUMBERS)
    usual = _date(month, day)
    readings = [usual, pl.when(swapped).then(_date(day, month)).otherwise(usual)]
    if parts["hour"].count():
        readings = [reading.cast(pl.Datetime("us")) + _time() for reading in readings]
    both = parts.lazy().select(day=readings[0], month=readings[1]).collect()
    short = (parts["year"].str.len_bytes() == 2).fill_null(False)
    zoneless = None
    if parts["zone"].count() or not parts["east_hours"].str.contains("^0+$").all():
        zoneless = parts["hour"].is_not_null() & ~text.str.contains(_ZONE_LAST).fill_null(True)
    return Dates({True: both["day"], False: both["month"]}, _if_any(short), _if_any(zoneless))


def _if_any(mask: pl.Series | None) -> pl.Series | None:
    return mask if mask is not None and mask.any() else None


def may_fit_pattern(text: pl.Series, pattern: str) -> bool:
    """Whether most of the first cells that have a digit do."""
    first = text.drop_nulls().head(_SAMPLE_ROWS)
    first = first.filter(first.str.contains("[0-9]")).head(_PROBE_ROWS)
    return sum(_by_pattern(cell, pattern) is not None for cell in first) * 2 > len(first)


def dates_by_pattern(text: pl.Series, pattern: str) -> Dates:
    """Python's own strptime reads them, since that of polars takes other patterns."""
    read = {cell: _by_pattern(cell, pattern) for cell in text.drop_nulls().unique()}
    dates = pl.Series([read.get(cell) for cell in text], dtype=pl.Datetime("us"))
    if not re.search("%[HIMSXc]", pattern):
        dates = dates.dt.date()
    short = dates.is_not_null() if re.search("%[yx]", pattern) else None
    return Dates({True: dates, False: dates}, short, by_pattern=True)


def _by_pattern(cell: str, pattern: str) -> datetime | None:
    cell = cell.strip(SPACES + LITERAL)
    try:
        time = datetime.strptime(cell, pattern)
        # Unpadded, 2024111 could be in January or November, or be no date at all.
        if cell.isdigit() and time.strftime(pattern) != cell:
            return None
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None


def _parts(text: pl.Series) -> pl.DataFrame | None:
    """A column for each part of a date, row for row with `text`, which has only known forms."""
    everything = text.str.to_lowercase().to_frame("text").with_row_index()
    left, found = everything.drop_nulls(), []
    for decided_by, forms in _FORMS.items():
        for form in forms:
            if left.is_empty():
                break
            fits = matching(left["text"], form + _TIME)
            if fits.any():
                groups = pl.col("text").str.extract_groups(f"^{form}{_TIME}$").struct.unnest()
                found.append(
                    left.filter(fits).select("index", groups, decided_by=pl.lit(decided_by))
                )
                left = left.filter(~fits)
    if not found:
        return None
    parts = pl.concat([*found, pl.DataFrame(schema={"day": pl.String})], how="diagonal")
    return everything.select("index").join(parts, on="index", how="left", maintain_order="left")


def _date(month: pl.Expr, day: pl.Expr) -> pl.Expr:
    year = pl.col("year")
    century = pl.when(year >= "69").then(pl.lit("19")).otherwise(pl.lit("20"))
    year = pl.when(year.str.len_bytes() == 2).then(century + year).otherwise(year)
    written = pl.concat_str(year, month.str.zfill(2), day.str.zfill(2), separator="-")
    return written.str.to_date("%Y-%m-%d", strict=False, cache=False)


def _time() -> pl.Expr:
    """The time since midnight in UTC, or null if there is no such time of day."""
    hour, minute, second, east_hours, east_minutes = (
        pl.col(name).cast(pl.Int64).fill_null(0)
        for name in ("hour", "minute", "second", "east_hours", "east_minutes")
    )
    half = pl.coalesce("half", pl.col("half_first").replace(_HALVES))
    valid = (minute < 60) & (second <= 60) & (east_hours < 24) & (half.is_null() | (hour <= 12))
    valid &= (hour < 24) | ((hour == 24) & (minute + second == 0))
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "p") * 12)
    named = pl.col("zone").replace_strict(_ZONES, default=0, return_dtype=pl.Int64)
    east = pl.when(pl.col("east") == "-").then(-1).otherwise(1) * (east_hours * 60 + east_minutes)
    micro = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    since = pl.duration(
        hours=hour - named, minutes=minute - east, seconds=second, microseconds=micro
    )
    return pl.when(valid).then(since)


def find_durations(text: pl.Series) -> pl.Series:
    """Spellings such as 1:30:00, `2 days 01:30:00` and PT90M; null for any other."""
    clock = (
        r"(?:(?P<days>-?[0-9]{1,6}) days?,? ?\+?)?"
        r"(?:(?P<hours>[0-9]{1,6}):(?P<minutes>[0-9]{2})(?::(?P<seconds>[0-9]{2}(?:\.[0-9]+)?))?)?"
    )
    iso = (
        r"P(?:(?P<days>[0-9]{1,6})D)?(?:T(?:(?P<hours>[0-9]{1,6})H)?(?:(?P<minutes>[0-9]{1,8})M)?"
        r"(?:(?P<seconds>[0-9]{1,10}(?:\.[0-9]+)?)S)?)?"
    )
    lengths = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
    totals = []
    for form in (clock, f"(?:{iso})"):
        parts = pl.col("text").str.extract_groups(f"^{form}$").struct
        terms = [parts.field(name).cast(pl.Float64) * size for name, size in lengths.items()]
        total = pl.sum_horizontal(terms)
        totals.append(pl.when(pl.coalesce(terms).is_not_null()).then(total))
    micro = (pl.coalesce(totals) * 1e6).round().cast(pl.Int64)
    return text.to_frame("text").select(micro.cast(pl.Duration("us"))).to_series()
