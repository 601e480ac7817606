"""One column of a frame, array or list, as numbers or as categories."""

import datetime as dt
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from spinney.base.arrays import Array, Floats
from spinney.tables.schema import Category, Kind

_EXACT_INTEGERS = 2**53
_BLANK = frozenset(["", b""])
_UTC = ("UTC", "utc", "GMT", "Z", "+00:00", "tzutc()")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


@dataclass(frozen=True)
class Cells:
    """`values` holds floats, or for categories positions in `levels`; NaN where missing."""

    kind: Kind
    values: Floats
    levels: tuple[Category, ...] = ()
    ordered: bool = False
    # Whether different values became one float.
    merged: bool = False
    # Whether the levels are text that nobody declared to be categories, so may spell other things.
    open: bool = False
    # The levels that were numbers among that text.
    numeric: frozenset[Category] = frozenset()
    # As in `Column`.
    zone: str | None = None

    @property
    def empty(self) -> bool:
        return bool(np.isnan(self.values).all())

    @property
    def counts(self) -> Array:
        """How many cells each level has."""
        known = self.values[~np.isnan(self.values)]
        return np.bincount(known.astype(np.intp), minlength=len(self.levels))

    def without(self, gaps: Array) -> "Cells":
        """With the levels of these rows made missing."""
        lost = np.unique(self.values[gaps & ~np.isnan(self.values)]).astype(np.intp)
        return self.renamed({self.levels[code]: None for code in lost.tolist()})

    def renamed(self, others: Mapping[Any, Category | None]) -> "Cells":
        """With some levels merged into others, or for None made missing."""
        if not others:
            return self
        levels = tuple(level for level in self.levels if level not in others)
        code: dict[Category | None, int] = {level: at for at, level in enumerate(levels)}
        values = self.through([code.get(others.get(old, old), np.nan) for old in self.levels])
        return replace(self, values=values, levels=levels)

    def through(self, numbers_of_levels: list[float]) -> Floats:
        """Each cell's level replaced by its number."""
        lookup = np.array([*numbers_of_levels, np.nan], dtype=np.float64)
        return lookup[np.where(np.isnan(self.values), -1, self.values).astype(np.intp)]


def cells_of(source: Any, name: str, *, as_category: bool = False) -> Cells:
    """`source` is a 1-D numpy array or a narwhals series."""
    if isinstance(source, np.ndarray):
        return _from_array(source, name, as_category)
    return _from_series(source, name, as_category)


def _zone(name: object) -> str | None:
    return None if str(name).removeprefix("Etc/") in _UTC else str(name)


def _from_series(series: Any, name: str, as_category: bool) -> Cells:
    import narwhals as nw

    if (arrow := _arrow_array(series)) is not None:
        if hasattr(arrow.type, "index_type"):
            return _from_dictionary(arrow, name)
        if str(arrow.type) == "string_view":
            return _from_text(
                nw.from_native(arrow.cast("large_string"), series_only=True), not as_category
            )
    # polars takes a name such as "^a.*$" for a pattern, even in a Series.
    series = series.alias("cells")
    dtype = series.dtype
    pandas_like = series.implementation.is_pandas_like()
    if dtype in (nw.Categorical, nw.Enum) and pandas_like:
        coded = series.to_native().cat
        return _from_codes(coded.codes.to_numpy(), coded.categories.tolist(), coded.ordered, name)
    if dtype == nw.Enum:
        positions = _positions(series.to_native())
        codes = np.where(np.isnan(positions), -1, positions).astype(np.intp)
        return _from_codes(codes, list(dtype.categories), True, name)
    if dtype == nw.Categorical:
        return _from_text(series.cast(nw.String), False)
    if dtype == nw.String and not (pandas_like and series.to_native().dtype == object):
        return _from_text(series, not as_category)
    if dtype.is_nested():
        raise TypeError(f"Column {name!r} holds {dtype}. Give numbers, dates or text, or drop it.")
    if pandas_like and hasattr(series.to_native().dtype, "freq"):
        # A period, such as a month, is the date on which it starts.
        return _from_array(series.to_native().dt.to_timestamp().to_numpy(), name, as_category)
    if dtype in (nw.Int128, nw.UInt128):
        return _from_objects(series.to_list(), name, as_category)
    if dtype.is_integer() and series.null_count():
        known = _from_array(series.drop_nulls().to_numpy(), name, as_category)
        values = np.full(len(series), np.nan)
        values[~series.is_null().to_numpy()] = known.values
        return Cells(known.kind, values, known.levels, merged=known.merged)
    cells = _from_array(series.to_numpy(), name, as_category)
    zone = cells.kind == "date" and getattr(dtype, "time_zone", None)
    return replace(cells, zone=_zone(zone)) if zone else cells


def _from_text(series: Any, is_open: bool) -> Cells:
    import narwhals as nw

    # Sorting in Python gives one order, by code point, whatever library holds the text.
    if series.implementation.is_polars():
        import polars as pl

        text = series.to_native()
        levels = sorted(set(text.unique().to_list()) - {"", None})
        values = _positions(text.cast(pl.Enum(levels), strict=False))
        return Cells("category", values, tuple(levels), open=is_open)
    series = series.fill_null("")
    levels = sorted(set(series.unique().to_list()) - {""})
    codes = series.replace_strict(["", *levels], range(-1, len(levels)), return_dtype=nw.Int32)
    positions = codes.to_numpy()
    return Cells(
        "category", np.where(positions < 0, np.nan, positions), tuple(levels), open=is_open
    )


def _positions(enum: Any) -> Floats:
    """Polars' expressions, even `fill_null`, wait for threads that a forked child doesn't have."""
    return np.asarray(enum.to_physical().to_numpy(), dtype=np.float64)


def _arrow_array(series: Any) -> Any:
    """The chunked array behind a series of pyarrow, or of pandas with a pyarrow dtype."""
    native = series.to_native()
    if series.implementation.is_pyarrow():
        return native
    return native.array.__arrow_array__() if hasattr(native.dtype, "pyarrow_dtype") else None


def _from_dictionary(chunks: Any, name: str) -> Cells:
    coded = chunks.unify_dictionaries().combine_chunks()
    codes = coded.indices.cast("int64").fill_null(-1).to_numpy()
    return _from_codes(codes, coded.dictionary.to_pylist(), coded.type.ordered, name)


def _from_codes(codes: Array, levels: list[Any], ordered: bool, name: str) -> Cells:
    """`codes` are positions in `levels`, or -1. Only an order makes unused levels matter."""
    used = np.bincount(codes.astype(np.intp) + 1, minlength=len(levels) + 1)[1:] > 0
    kept = [
        level if ordered or present else None for level, present in zip(levels, used, strict=True)
    ]
    cells = _from_objects(kept, name, as_category=True)
    if ordered:
        order = list(dict.fromkeys(cells.values[~np.isnan(cells.values)].astype(int).tolist()))
        places = cells.through(np.argsort(order).tolist())
        cells = Cells("category", places, tuple(cells.levels[code] for code in order))
    return Cells("category", np.append(cells.values, np.nan)[codes], cells.levels, ordered)


def _from_array(array: Array, name: str, as_category: bool) -> Cells:
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if kind in "Mm" and not as_category:
        return _from_times(array)
    if kind not in "biuf":
        return _from_objects(array.tolist() if kind in "OUST" else list(array), name, as_category)
    if kind == "b" or as_category:
        known = array == array
        levels, codes = np.unique(array[known], return_inverse=True)
        values = np.full(len(array), np.nan)
        values[known] = codes
        return Cells("category", values, _one_type(levels.tolist()))
    values = array.astype(np.float64)
    return Cells("number", values, merged=kind != "f" and merges(array, values))


def merges(integers: Array, floats: Array) -> bool:
    """Whether turning `integers` into `floats` made different values equal."""
    if floats.size == 0 or np.abs(floats).max() < _EXACT_INTEGERS:
        return False
    return len(np.unique(floats)) < len(np.unique(integers))


def _from_times(array: Array) -> Cells:
    kind: Kind = "date" if array.dtype.kind == "M" else "duration"
    unit = np.datetime_data(array.dtype)[0]
    per_second = {"ms": 10**3, "us": 10**6, "ns": 10**9}.get(unit, 1)
    ticks = array.astype(f"{array.dtype.kind}8[{unit if per_second > 1 else 's'}]").view(np.int64)
    # Whole seconds and the rest apart, so that one instant is one float in every unit.
    seconds, rest = np.divmod(ticks, per_second)
    values = np.where(np.isnat(array), np.nan, seconds + rest / per_second)
    merged = bool(rest[~np.isnat(array)].any()) and len(np.unique(values)) < len(np.unique(ticks))
    return Cells(kind, values, merged=merged, zone="" if kind == "date" else None)


def is_missing(value: object) -> bool:
    # pandas' NA refuses to be a Boolean, so it is known by its name.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _from_objects(objects: list[Any], name: str, as_category: bool) -> Cells:
    try:
        distinct = [
            value for value in set(objects) if not is_missing(value) and value not in _BLANK
        ]
    except TypeError:
        odd = (f"a {type(value).__name__}" for value in objects if not _hashable(value))
        what = next(odd, "values of types that can't be compared")
        raise TypeError(
            f"Column {name!r} holds {what}. Each cell of the X argument must be "
            "a string, a date or a number."
        ) from None
    levels: tuple[Category, ...]
    numeric: frozenset[Category] = frozenset()
    kinds = {_kind_of(value) for value in distinct} or {"number"}
    if len(kinds) == 1 and "category" not in kinds and not as_category:
        kind, levels = kinds.pop(), ()
        numbers_of = {value: _as_float(value) for value in distinct}
    else:
        plain = _one_type([_plain(value) for value in distinct])
        kind, levels = "category", tuple(sorted(set(plain)))
        code = {level: float(position) for position, level in enumerate(levels)}
        numbers_of = {value: code[level] for value, level in zip(distinct, plain, strict=True)}
        if "number" in kinds and not as_category:
            pairs = zip(distinct, plain, strict=True)
            numeric = frozenset(level for value, level in pairs if _kind_of(value) == "number")
    values = np.array([numbers_of.get(value, np.nan) for value in objects], dtype=np.float64)
    merged = kind != "category" and len(set(numbers_of.values())) < len(numbers_of)
    is_open = not as_category and bool(levels) and isinstance(levels[0], str)
    zone = _zone_of_objects(distinct) if kind == "date" else None
    return Cells(kind, values, levels, merged=merged, open=is_open, numeric=numeric, zone=zone)


def _zone_of_objects(dates: list[Any]) -> str | None:
    zones = {getattr(date, "tzinfo", None) for date in dates} - {None}
    return max(filter(None, map(_zone, zones)), default=None) if zones else ""


def _hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _kind_of(value: object) -> Kind:
    if isinstance(value, dt.date | np.datetime64):
        return "date"
    if isinstance(value, dt.timedelta | dt.time | np.timedelta64):
        return "duration"
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        return "number"
    return "category"


def _as_float(value: Any) -> float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_from_times(np.array([value])).values[0])
    if isinstance(value, dt.date):
        return seconds_of(value)
    if isinstance(value, dt.time):
        return seconds_of(dt.datetime.combine(_EPOCH, value.replace(tzinfo=None)))
    if isinstance(value, dt.timedelta):
        return value.days * 86400 + value.seconds + value.microseconds / 10**6
    return float(value)


def seconds_of(day: dt.date) -> float:
    """Seconds since 1970. A time without a zone counts as UTC."""
    moment = day if isinstance(day, dt.datetime) else dt.datetime.combine(day, dt.time())
    return _as_float(moment.replace(tzinfo=moment.tzinfo or dt.UTC) - _EPOCH)


def _plain(value: Any) -> Category:
    # An instant or a duration gets one spelling, whatever type and unit it came in.
    if isinstance(value, dt.datetime) and value.tzinfo:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    if isinstance(value, dt.date | np.datetime64):
        return str(np.datetime_as_string(np.datetime64(value), unit="auto"))
    if isinstance(value, dt.timedelta | np.timedelta64):
        return str(dt.timedelta(seconds=_as_float(value)))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if isinstance(value, bool | int | float) else str(value)


def _one_type(levels: list[Any]) -> tuple[Category, ...]:
    """Whole floats become integers; numbers among text become text."""
    whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in levels]
    types = {type(level) for level in whole}
    if len(types) <= 1:
        return tuple(whole)
    return tuple(map(float if types <= {int, float} else str, whole))
