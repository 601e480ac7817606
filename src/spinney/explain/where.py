"""The rows that reach a node, from tests as a user writes them or a tree prints them."""

import json
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from spinney.base.arrays import Array, Bools, Floats
from spinney.base.messages import listing, nearest
from spinney.explain.wording import seconds_in
from spinney.tables.cells import is_missing
from spinney.tables.conforming import conform
from spinney.tables.matching import category_codes, find_column
from spinney.tables.schema import Column, Schema
from spinney.tables.table import Table

Where = str | Iterable[str] | Mapping[Any, Any] | None

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_SIGN = re.compile(r"<=|>=|!=|==|[<>=]| not in | in | is not | is ")
_UNEQUAL = ("!=", "not in", "is not")
_LIST_ITEM = re.compile(r'\s*("(?:[^"\\]|\\.)*"|[^,]+)')
_BETWEEN = re.compile(r"(.+?) *(<=?) *(.+?) *(<=?) *(.+)")
_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}(,\d{3})+(\.\d+)?\D*")
_OR_MISSING, _ABOUT_GAPS = " or missing", (" is missing", " is not missing")


def rows_where(table: Table, where: Where) -> Array:
    """The positions of the rows that pass every test."""
    rows, tested = np.ones(len(table), dtype=np.bool_), set()
    for shown, index, sign, value in _tests(where, table.schema):
        column = table.schema.columns[index]
        try:
            rows &= _passing(column, table.column(index), sign, value, table.schema)
        except ValueError as error:
            raise ValueError(f"where has {shown}, but {error}") from None
        if not rows.any():
            advice = "Leave a test out, or change it."
            if column.name in tested and column.kind == "category":
                advice = f"All tests must hold: give several categories as {column.name}=a,b."
            raise ValueError(f"where leaves no rows once it asks for {shown}. {advice}")
        tested.add(column.name)
    return np.flatnonzero(rows)


def _tests(where: Where, schema: Schema) -> Iterator[tuple[str, int, str, Any]]:
    """Each as it was given, then its column, sign and value. A dict's value may hold its sign."""
    if isinstance(where, Mapping):
        for name, value in where.items():
            position = isinstance(name, int) and not schema.named
            index = _column(f"x{name}" if position else str(name), schema)
            if index is None:
                raise _no_column(str(name), schema)
            yield repr({name: value}), index, "", value
        return
    texts: Any = () if where is None else where
    for text in texts if isinstance(texts, list | tuple) else [texts]:
        if not isinstance(text, str) or not (signs := list(_SIGN.finditer(text))):
            raise ValueError(
                f"where has {listing([text])}, which is no test. Write COLUMN=VALUE, such as "
                "'outlook=sunny', or a comparison in quotes, such as 'humidity<=75'."
            )
        yield from ((repr(text), *test) for test in _parsed(text, signs, schema))


def _parsed(text: str, signs: list[re.Match[str]], schema: Schema) -> list[tuple[int, str, Any]]:
    # A name may have signs of its own, so the longest that fits is meant.
    for sign in reversed(signs):
        if (index := _column(text[: sign.start()], schema)) is not None:
            value = text[sign.end() :].strip()
            return [(index, sign[0].strip(), None if text.endswith(_ABOUT_GAPS) else value)]
    if (found := _BETWEEN.fullmatch(text)) and (index := _column(found[3], schema)) is not None:
        above = found[2].replace("<", ">"), found[1] + _OR_MISSING * text.endswith(_OR_MISSING)
        return [(index, *above), (index, found[4], found[5])]
    raise _no_column(text[: signs[0].start()].strip(), schema)


def _column(name: str, schema: Schema) -> int | None:
    found = find_column(schema.names, name) or find_column(schema.names, _unquoted(name))
    return None if found is None else schema.names.index(found)


def _no_column(name: str, schema: Schema) -> ValueError:
    advice = nearest(name, schema.names) or f" They are {listing(schema.names, 20)}."
    return ValueError(f"where names {name!r}, which is none of the columns to split by.{advice}")


def _unquoted(text: str) -> str:
    text = text.strip()
    with suppress(ValueError):
        return str(json.loads(text)) if text.startswith('"') else text
    return text


def _passing(column: Column, cells: Floats, sign: str, value: Any, schema: Schema) -> Bools:
    gaps, values = np.isnan(cells), [value]
    if column.ignored:
        raise ValueError(f"column {column.name!r} is left out, since it only tells rows apart.")
    # A category such as "<=30" or "a, b" is taken whole.
    if isinstance(value, str) and category_codes([value], column) == [None]:
        if value.endswith(_OR_MISSING):
            return gaps | _passing(column, cells, sign, value.removesuffix(_OR_MISSING), schema)
        if not sign and (own := _SIGN.match(value)):
            return _passing(column, cells, own[0].strip(), value[own.end() :].strip(), schema)
        if sign not in _ORDERS and _may_list(column, value, schema):
            values = _LIST_ITEM.findall(value.removeprefix("{").removesuffix("}")) or values
    elif isinstance(value, Iterable) and not isinstance(value, str):
        values = list(value)
    wanted = np.array([_cell(column, cells, one, schema) for one in values])
    if sign in _ORDERS:
        if column.unordered:
            raise ValueError(f"the categories of {column.name!r} have no order. Name them with =.")
        return np.asarray(_ORDERS[sign](cells, wanted[0]))
    named = np.isin(cells, wanted) | (gaps & np.isnan(wanted).any())
    return np.asarray(~named & ~gaps if sign in _UNEQUAL else named)


def _may_list(column: Column, text: str, schema: Schema) -> bool:
    """Whether commas part several values. In a number, one may be the table's own mark."""
    if column.kind == "category" or text.startswith("{"):
        return True
    one_number = schema.conventions.get("decimal") == "," or _THOUSANDS.fullmatch(text)
    return column.kind == "number" and not one_number


def _cell(column: Column, cells: Floats, value: Any, schema: Schema) -> float:
    """The value as the table holds it."""
    if is_missing(value):
        return np.nan
    plain = _unquoted(value) if isinstance(value, str) else value
    if (code := category_codes([plain], column)[0]) is not None:
        return code
    if isinstance(value, str) and value.strip() == "missing":
        return np.nan
    if column.kind == "category":
        raise ValueError(
            f"column {column.name!r} has no category {plain!r}. It has "
            f"{listing(column.categories, 10)}."
        )
    number = _number(column, plain, schema)
    with np.errstate(over="ignore"):
        single = np.float32(number)
        # In a column of float32, 0.3 stands for the float32 that prints so.
        singles = np.array_equal(cells, cells.astype(np.float32), equal_nan=True)
    return float(single) if singles and float(str(single)) == number else number


def _number(column: Column, value: Any, schema: Schema) -> float:
    if column.kind == "duration" and isinstance(value, str):
        with suppress(ValueError):
            return seconds_in(value)
    # As a tree prints it, with times in UTC, or else as the table writes it.
    for conventions in ({}, schema.conventions):
        with suppress(ValueError, TypeError):
            alone = Schema((replace(column, zone=None, missing_share=1),), conventions=conventions)
            number = float(conform(pl.DataFrame({column.name: [value]}), alone).values[0, 0])
            if not np.isnan(number):
                return number
    raise ValueError(f"{value!r} is no {column.kind}, as column {column.name!r} holds. Give one.")
