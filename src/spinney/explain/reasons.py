"""Each row's leading columns in words, with their values and effects: `calls = 5 (+31%)`."""

import datetime as dt
import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from spinney.base.arrays import Array, Floats
from spinney.base.messages import shortened
from spinney.explain.shap import effects_on, explained
from spinney.explain.wording import cell, quoted
from spinney.model.model import Model
from spinney.tables.conforming import conform_with_uncoded
from spinney.tables.table import Table
from spinney.tables.zones import clock_of

# An effect is only rounding below this share of the row's largest, or of its prediction.
_OF_LARGEST, _OF_PREDICTION = 1e-9, 1e-14
_LEAST_PROBABILITY = 1e-6
_VALUE_DIGITS, _EFFECT_DIGITS = 6, 3
# Past the model's columns all reasons are empty, so more than this is a slip.
_MOST_REASONS = 1000


class Written(NamedTuple):
    """Rows, with what the user wrote where no code stands for it."""

    table: Table
    uncoded: Mapping[int, Array]

    def take(self, rows: slice) -> "Written":
        return Written(self.table.take(rows), {at: own[rows] for at, own in self.uncoded.items()})


def require_reasons(model: Model, count: Any, name: str) -> None:
    """`name` is what the user calls the `count`."""
    most = max(_MOST_REASONS, len(model.schema))
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise ValueError(
            f"{name} is {count!r}. Give the number of reasons for each row, from 1 to {most:,}."
        )
    if len(model.outputs) > 1:
        raise ValueError(
            f"Reasons are for one target, but this model has {len(model.outputs):,}. For several, "
            "use shap_values in Python."
        )


def reasons(
    model: Model, X: Any, n: int = 3, threads: int = 1, owner: str = "the model"
) -> pl.DataFrame:
    require_reasons(model, n, "n")
    rows, pieces = Written(*conform_with_uncoded(X, model.schema, owner)), []
    for span in model.row_blocks(len(rows.table), len(model.schema)):
        some = rows.take(span)
        predicted = model.predict(some.table, threads)
        effects = effects_on(model, some.table, explained(model, predicted), threads)
        pieces.append(pl.DataFrame(reason_columns(model, some, predicted, effects, n)))
    return pl.concat(pieces)


def reason_columns(
    model: Model, rows: Written, predicted: Floats, effects: Floats, count: int
) -> list[pl.Series]:
    """`effects` are on the number that is `explained`. A row with too few reasons gets nulls."""
    leading = _leading(model, predicted, effects)[:, :count]
    worded = _effect if model.outputs.classes is None else _points
    texts = np.full((len(effects), count), None, dtype=object)
    for index in np.unique(leading[leading >= 0]).tolist():
        at, places = np.nonzero(leading == index)
        name = quoted(model.schema.names[index])
        pairs = zip(values_in_words(rows, index, at), effects[at, index].tolist(), strict=True)
        texts[at, places] = [f"{name} = {value} ({worded(effect)})" for value, effect in pairs]
    return [pl.Series(f"reason_{at}", own.tolist(), pl.String) for at, own in enumerate(texts.T, 1)]


def _leading(model: Model, predicted: Floats, effects: Floats) -> Array:
    """Each row's columns in the order of its reasons, and then -1 for those with no effect."""
    sizes, favoured = np.abs(effects), np.zeros(effects.shape, dtype=bool)
    least = _OF_LARGEST * sizes.max(axis=1, keepdims=True)
    if model.outputs.classes is None:
        least = np.maximum(least, _OF_PREDICTION * np.abs(predicted))
    else:
        least = np.maximum(least, _LEAST_PROBABILITY)
        # What counts against a row is no answer to why it was flagged.
        flagged = model.winners(predicted) == explained(model, predicted)
        favoured = flagged[:, None] & (effects > 0)
    idle = sizes <= least
    order = np.lexsort((-sizes, ~favoured, idle))
    return np.where(np.take_along_axis(idle, order, axis=1), -1, order)


def _effect(effect: float) -> str:
    return f"{effect:+,.0f}" if 999.5 <= abs(effect) < 1e15 else f"{effect:+.{_EFFECT_DIGITS}g}"


def _points(effect: float) -> str:
    digits = np.format_float_positional(100 * effect, 2, fractional=False, trim="-", sign=True)
    return f"{digits}%"


def values_in_words(rows: Written, index: int, at: Array) -> list[str]:
    """One column's cells in the rows `at`, as the user would write them."""
    cells, places = np.unique(rows.table.column(index)[at], return_inverse=True)
    column = rows.table.schema.columns[index]
    in_percent = column.name in rows.table.schema.conventions.get("percents", ())

    def label(value: object) -> str:
        return quoted(shortened(" ".join(str(value).split())) if column.text else value)

    def in_words(value: float) -> str:
        if math.isnan(value):
            return "missing"
        if column.kind == "category":
            return label(column.categories[int(value)])
        if column.kind == "number":
            return f"{_number(100 * value)}%" if in_percent else _number(value)
        return _on_clock(value, column.zone) if column.zone else cell(value, column.kind)

    words = np.array(list(map(in_words, cells.tolist())), dtype=object)[places].tolist()
    if (uncoded := rows.uncoded.get(index)) is None:
        return list(words)
    return [
        word if own is None else label(own) for word, own in zip(words, uncoded[at], strict=True)
    ]


def _number(value: float) -> str:
    """Whole digits and cents always stay. It may be a code or a year, so it gets no commas."""
    if 10 ** (_VALUE_DIGITS - 2) <= abs(value) < 1e15:
        return f"{value:.2f}".removesuffix(".00")
    return f"{value:z.{_VALUE_DIGITS}g}"


def _on_clock(seconds: float, zone: str) -> str:
    clock = clock_of(zone)
    with suppress(OverflowError, ValueError, OSError):
        if clock is not dt.UTC:
            offset = dt.datetime.fromtimestamp(seconds, clock).utcoffset() or dt.timedelta()
            return cell(round(seconds + offset.total_seconds(), 6), "date")
    return f"{cell(seconds, 'date')} UTC"
