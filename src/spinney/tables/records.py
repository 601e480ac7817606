"""New rows given by name in dicts: one record, a list of records, or a dict of columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spinney.base.arrays import Array, is_sparse
from spinney.base.messages import listing, nearest, warn
from spinney.tables.matching import pair_names
from spinney.tables.schema import Schema
from spinney.tables.sources import Source


def source_of_dicts(data: Any, schema: Schema) -> Source | None:
    """The columns that the model uses, under its names; or None if `data` isn't made of dicts."""
    names = tuple(schema.names[index] for index in schema.used)
    if isinstance(data, Mapping) and not is_sparse(data):
        [keys] = _keys_of([data], schema)
        given = [data[keys[name]] for name in names]
        whole = all(map(_is_column, given))
        columns = [_column(cells if whole else [cells]) for cells in given]
    elif isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        pairs = list(zip(data, _keys_of(data, schema), strict=True))
        columns = [
            _column([record[keys[name]] if name in keys else None for record, keys in pairs])
            for name in names
        ]
    else:
        return None
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise ValueError(
                f"The columns of X differ in length: {names[0]!r} has {len(columns[0]):,} cells, "
                f"and {name!r} has {len(column):,}. Give each a cell for every row."
            )
    return Source((len(columns[0]), len(names)), names, columns=tuple(columns))


def _keys_of(records: Sequence[Any], schema: Schema) -> list[dict[str, Any]]:
    """For each record, its key for each of the model's columns that it has.

    An absent key is a gap only where other records have it, training had gaps there, and the
    record has no other key that might be a misspelling of it.
    """
    # Records of one layout are paired once: its first record's position, and its keys.
    layouts: dict[tuple[Any, ...], tuple[int, dict[str, Any]]] = {}
    found = []
    for at, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise ValueError(
                f"X starts with a dict, but X[{at}] is a {type(record).__name__}. Give a dict for "
                "every row."
            )
        if (layout := tuple(record)) not in layouts:
            layouts[layout] = at, _paired(layout, schema)
        found.append(layouts[layout][1])
    seen = {name for _, keys in layouts.values() for name in keys}
    for layout, (at, keys) in layouts.items():
        absent = [schema.columns[index] for index in schema.used if schema.names[index] not in keys]
        spare = [str(key) for key in layout if key not in keys.values()] if absent else []
        refused = [
            column.name
            for column in absent
            if column.name not in seen or not column.missing_share or nearest(column.name, spare)
        ]
        if refused:
            subject = f"X[{at}]" if len(records) > 1 else "X"
            raise ValueError(
                f"{subject} lacks the key{'s' * (len(refused) > 1)} {listing(refused)}, which the "
                f"model needs.{nearest(refused[0], spare)} For a value that isn't known, give None."
            )
    return found


def _paired(keys: tuple[Any, ...], schema: Schema) -> dict[str, Any]:
    # A model fitted without names knows x0, x1 and so on, which pandas labels 0, 1.
    spelt = {
        str(key) if schema.named or not str(key).isdecimal() else f"x{key}": key for key in keys
    }
    pairs = pair_names(spelt, (schema.names[index] for index in schema.used))
    for name, own in pairs.items():
        if own != name:
            warn(f"Key {own!r} is taken for the model's {name!r}.")
    return {name: spelt[own] for name, own in pairs.items()}


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) == 1


def _column(cells: Any) -> Any:
    """As `cells_of` takes it."""
    if isinstance(cells, np.ndarray):
        return cells
    if isinstance(cells, list | tuple | range):
        return _objects(cells)
    import narwhals as nw

    series = nw.from_native(cells, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else _objects(list(cells))


def _objects(cells: Sequence[Any]) -> Array:
    """Left to itself, numpy would turn numbers beside text into text."""
    return np.fromiter(cells, dtype=object, count=len(cells))
