"""New data to a `Table` under the schema that a model was trained on."""

import datetime as dt
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from spinney.base.arrays import Array, Floats, Matrix, is_sparse
from spinney.base.forks import require_polars
from spinney.base.messages import listing, nearest, warn
from spinney.tables.cells import Cells, cells_of, seconds_of
from spinney.tables.free_text import coded_text
from spinney.tables.matching import ALWAYS_MISSING, category_codes, pair_names, refuse_other_coding
from spinney.tables.records import source_of_dicts
from spinney.tables.schema import Column, Schema
from spinney.tables.sources import Source, as_floats, source_of
from spinney.tables.table import Table, missing_shares
from spinney.tables.zones import require_zone

# Unless the model knows them as categories.
_GAPS = (*ALWAYS_MISSING, "NA")
_MOSTLY_MISSING = 0.5
_HOLDS = {"number": "numbers", "date": "dates", "duration": "durations", "category": "text"}


def conform(data: Any, schema: Schema, owner: str = "the model") -> Table:
    """Match columns by name where both sides have names, and categories by value."""
    return _coded(*_matched(data, schema, owner), schema)


def conform_with_uncoded(
    data: Any, schema: Schema, owner: str = "the model"
) -> tuple[Table, dict[int, Array]]:
    """Also, by column, the cells that no code stands for: free text and unseen categories.

    Every other cell there is None.
    """
    source, positions = _matched(data, schema, owner)
    table, uncoded = _coded(source, positions, schema), {}
    for index, position in zip(schema.used, positions, strict=True):
        column = schema.columns[index]
        if column.kind == "category" and (lost := np.isnan(table.column(index))).any():
            cells = cells_of(source.column(position), column.name, as_category=True)
            levels = [None if str(level).strip() in _GAPS else level for level in cells.levels]
            places = np.where(lost, np.nan_to_num(cells.values, nan=-1), -1).astype(np.intp)
            uncoded[index] = np.array([*levels, None], dtype=object)[places]
    return table, uncoded


def _matched(data: Any, schema: Schema, owner: str) -> tuple[Source, Sequence[int]]:
    if (source := source_of_dicts(data, schema)) is not None:
        return source, range(len(schema.used))
    source = source_of(data)
    return source, _positions(source, schema, owner)


def _coded(source: Source, positions: Sequence[int], schema: Schema) -> Table:
    # Columns that can be mostly missing only through free text, or unseen categories that were
    # already warned of.
    filled: set[int] = set()
    texts = {}
    whole = len(schema.used) == len(schema) or is_sparse(source.matrix)
    if source.matrix is not None and schema.all_numbers and whole:
        values = as_floats(source.matrix)
    elif is_sparse(source.matrix):
        raise ValueError("X is sparse, but the model has text or date columns. Pass it dense.")
    else:
        values = np.full((source.shape[0], len(schema)), np.nan, order="F")
        written: dict[int, Cells] = {}
        for index, position in zip(schema.used, positions, strict=True):
            column = schema.columns[index]
            as_category = column.kind == "category"
            cells = cells_of(source.column(position), column.name, as_category=as_category)
            if as_category:
                if column.text:
                    values[:, index], texts[index] = coded_text(cells, column)
                else:
                    values[:, index] = _codes(cells, column)
                if len(values) and np.isnan(cells.values).mean() <= _MOSTLY_MISSING:
                    filled.add(index)
            elif (numbers := _numbers(cells, column, schema.conventions)) is not None:
                values[:, index] = numbers
            else:
                written[index] = cells
        if written:
            from spinney.tables.held_text import cells_as

            require_polars(f"Parsing the text of {listing([schema.names[at] for at in written])}")
            held = {schema.columns[index]: cells for index, cells in written.items()}
            for index, cells in zip(written, cells_as(held, schema.conventions), strict=True):
                values[:, index] = cells.values
    _warn_of_new_gaps(values, schema, filled)
    return Table(schema, values, texts)


def positions_by_name(labels: tuple[str, ...], schema: Schema) -> list[int]:
    """Where each column that the model uses stands among the labels."""
    return _match_names(labels, tuple(schema.names[index] for index in schema.used))


def _positions(source: Source, schema: Schema, owner: str) -> Sequence[int]:
    """Where each column that the model uses stands."""
    if source.names is not None and schema.named:
        return positions_by_name(source.names, schema)
    # Made-up names, x0 for an array or 0 in pandas, count only if all of them are there.
    labels = tuple(map(str, range(source.shape[1]))) if source.numbered else source.names
    if labels is not None and set(labels).issuperset(schema.names):
        return positions_by_name(labels, schema)
    if schema.numbered and source.names is not None and any(map(str.isdecimal, source.names)):
        return _match_names(source.names, tuple(map(str, schema.used)))
    if source.shape[1] != len(schema):
        raise ValueError(
            f"X has {source.shape[1]} features, but {owner} is expecting {len(schema)} features "
            "as input."
        )
    if schema.named:
        warn(
            f"X does not have valid feature names, but {owner} was fitted with feature names. "
            "Its columns are taken in the training order."
        )
    elif source.names is not None:
        warn(
            f"X has feature names, but {owner} was fitted without feature names. Its columns are "
            "taken in the order given."
        )
    return schema.used


def _match_names(given: tuple[str, ...], wanted: tuple[str, ...]) -> list[int]:
    """Where each wanted column stands among the given ones."""
    pairs = pair_names(given, wanted)
    if absent := [name for name in wanted if name not in pairs]:
        spare = sorted(set(given) - set(wanted))
        raise ValueError(
            f"The table lacks the column{'s' * (len(absent) > 1)} {listing(absent)}, which "
            f"the model needs.{nearest(absent[0], spare)}"
        )
    for name in wanted:
        if pairs[name] != name:
            warn(f"Column {pairs[name]!r} is taken for the model's {name!r}.")
    position = {name: index for index, name in enumerate(given)}
    return [position[pairs[name]] for name in wanted]


def _codes(cells: Cells, column: Column) -> Floats:
    codes = category_codes(cells.levels, column)
    respelt, unseen = [], []
    for index, (level, code) in enumerate(zip(cells.levels, codes, strict=True)):
        # An ordered column lists its levels whether or not a row has them.
        if level in column.codes or (cells.ordered and not (cells.values == index).any()):
            continue
        if code is None:
            unseen += [] if str(level).strip() in _GAPS else [level]
        elif str(level) != str(known := column.categories[code]) and not isinstance(known, bool):
            respelt.append(f"{level!r} for {known!r}")
    values = cells.through([np.nan if code is None else code for code in codes])
    if unseen and np.isnan(values).all():
        refuse_other_coding(column, unseen, int(cells.counts.sum()))
    if respelt:
        warn(
            f"Column {column.name!r}: took {', '.join(respelt[:5])}{', ...' * (len(respelt) > 5)}."
        )
    if unseen:
        warn(
            f"Column {column.name!r} has categories unseen in training, which are treated as "
            f"missing: {listing(unseen)}."
        )
    return values


def _numbers(cells: Cells, column: Column, conventions: Mapping[str, Any]) -> Floats | None:
    """The cells as the column's numbers, or None if they are text that has to be parsed."""
    if cells.kind == column.kind == "date" and not cells.empty:
        require_zone(column.name, column.zone, cells.zone)
    if cells.kind == column.kind or cells.empty:
        return cells.values
    text = bool(cells.levels) and isinstance(cells.levels[0], str)
    if text:
        return _plainly_written(cells, column, conventions)
    if cells.kind == "category" and column.kind == "number":
        return cells.through([float(level) for level in cells.levels])
    raise ValueError(
        f"Column {column.name!r} held {_HOLDS[column.kind]} in training, but here it holds "
        f"{_HOLDS['number' if cells.levels else cells.kind]}. Convert it first."
    )


def _plainly_written(cells: Cells, column: Column, conventions: Mapping[str, Any]) -> Floats | None:
    """Text as Python writes it, where no convention can matter. It spares one row the parser."""
    if (
        conventions.keys() & {"missing", "percents", "date_format"}
        or conventions.get("decimal") == ","
    ):
        return None
    with suppress(ValueError):
        if column.kind == "number":
            return cells.through([float(level) for level in cells.levels])
        if column.kind == "date" and not (
            column.zone or conventions.get("zones", {}).get(column.name)
        ):
            times = [dt.datetime.fromisoformat(str(level).strip()) for level in cells.levels]
            if not any(time.utcoffset() for time in times):
                return cells.through(list(map(seconds_of, times)))
    return None


def _warn_of_new_gaps(values: Matrix, schema: Schema, skipped: set[int]) -> None:
    shares = missing_shares(values)
    if shares is None:
        return
    gappy = np.flatnonzero(shares > _MOSTLY_MISSING).tolist()
    columns = [schema.columns[index] for index in gappy if index not in skipped]
    names = [column.name for column in columns if column.rarely_missing]
    if names:
        subject = "Column {} is" if len(names) == 1 else "Each of the columns {} is"
        warn(
            f"{subject.format(listing(names))} over half missing, but was almost never missing in "
            "training. Check that it was read and filled as intended."
        )
