"""Training data to a `Table`, with a schema worked out from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spinney.base.arrays import is_sparse
from spinney.base.messages import listing, nearest, warn
from spinney.tables.cells import Cells, cells_of, merges
from spinney.tables.free_text import coded_text, is_free_text, text_column
from spinney.tables.matching import (
    ALWAYS_MISSING,
    find_column,
    near_twins,
    one_spelling,
    warn_of_twins,
)
from spinney.tables.row_ids import DISTINCT, ROW_ID, identifying_cells
from spinney.tables.schema import Column, Kind, Schema, number_columns
from spinney.tables.sources import Source, as_floats, source_of
from spinney.tables.table import Table, missing_shares

Categorical = Iterable[str | int] | None

_KEEPING = {
    DISTINCT: "name it in categorical_features",
    ROW_ID: "give it a name that is not an id's",
}


@dataclass(frozen=True)
class Settled:
    """What was decided beforehand, by the command line or from all of a table's partitions."""

    # What each column of text holds. One that isn't listed holds categories.
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    # Why each ignored column is.
    ignored: Mapping[str, str] = field(default_factory=dict)
    conventions: Mapping[str, Any] = field(default_factory=dict)


def encode(
    data: Any,
    categorical: Categorical = None,
    settled: Settled | None = None,
    *,
    text: bool = False,
) -> Table:
    """`categorical` names columns, or gives their positions or a mask, to treat as categories.

    Unless that is `settled`, text gets the type that it spells, and ids are ignored. With `text`,
    free text is kept as such, for a model that derives columns.
    """
    source = source_of(data)
    _check_size(source.shape)
    names = names_of(source)
    warn_of_twins(source.names or (), "The table has column names")
    forced = forced_positions(categorical, source)
    conventions: Mapping[str, Any] = {}
    texts = {}
    if source.matrix is not None and not forced:
        values = as_floats(source.matrix)
        columns = number_columns(names)
        _warn_merged([names[index] for index in _merged_columns(source.matrix)])
    elif is_sparse(source.matrix):
        raise ValueError("categorical_features can't be used with a sparse X. Pass it dense.")
    else:
        values = np.empty(source.shape, order="F")
        found = {}
        for index, name in enumerate(names):
            cells = cells_of(source.column(index), name, as_category=index in forced)
            values[:, index] = cells.values
            # A view, so that no second copy of the table is held.
            found[name] = replace(cells, values=values[:, index])
        if settled is None:
            found, settled = _settle(found, {names[index] for index in forced}, text)
        else:
            found = _as_settled(found, settled)
        columns, conventions = [], settled.conventions
        for index, (name, cells) in enumerate(found.items()):
            if text and name not in settled.ignored and is_free_text(cells):
                column = text_column(name, cells)
                values[:, index], texts[index] = coded_text(cells, column)
            else:
                column, values[:, index] = _column(name, cells, name in settled.ignored)
            columns.append(column)
    if (shares := missing_shares(values)) is not None:
        for index in set(np.flatnonzero(shares).tolist()) - set(texts):
            columns[index] = replace(columns[index], missing_share=float(shares[index]))
    schema = Schema(tuple(columns), source.names is not None, source.numbered, conventions)
    return Table(schema, values, texts)


def names_of(source: Source) -> tuple[str, ...]:
    return source.names or tuple([f"x{index}" for index in range(source.shape[1])])


def typed(found: dict[str, Cells]) -> tuple[dict[str, Cells], Mapping[str, Any]]:
    """The columns with their text as what it spells, and how that was written."""
    if not (held := {name: cells for name, cells in found.items() if cells.open}):
        return found, {}
    # Imported here so that plain arrays don't wait for polars.
    from spinney.tables.held_text import typed_cells

    parsed, conventions = typed_cells(held)
    return found | parsed, conventions


def _settle(
    found: dict[str, Cells], forced: set[str], text: bool
) -> tuple[dict[str, Cells], Settled]:
    found, conventions = typed(found)
    found = {name: _without_blanks(cells) for name, cells in found.items()}
    kept = forced | {name for name, cells in found.items() if text and is_free_text(cells)}
    reasons = {name: identifying_cells(name, found[name]) for name in found if name not in kept}
    ignored = columns_to_ignore(reasons, len(found))
    warn_of_ignored(ignored)
    return found, Settled(ignored=ignored, conventions=conventions)


def _as_settled(found: dict[str, Cells], settled: Settled) -> dict[str, Cells]:
    columns = [Column(name, kind) for name, kind in settled.kinds.items() if kind != "category"]
    held = {one: found[one.name] for one in columns if one.name in found and found[one.name].open}
    if held:
        from spinney.tables.held_text import cells_as

        parsed = cells_as(held, settled.conventions)
        found = found | {column.name: cells for column, cells in zip(held, parsed, strict=True)}
    return {name: _without_blanks(cells) for name, cells in found.items()}


def _without_blanks(cells: Cells) -> Cells:
    levels = cells.levels if cells.open else ()
    return cells.renamed({one: None for one in levels if str(one).strip() in ALWAYS_MISSING})


def columns_to_ignore(reasons: Mapping[str, str | None], width: int) -> dict[str, str]:
    """Of a table's `width` columns, those with a reason. Numbers stay if there is nothing else."""
    ignored = {name: reason for name, reason in reasons.items() if reason}
    if len(ignored) == width:
        ignored = {name: reason for name, reason in ignored.items() if reason != ROW_ID}
    if len(ignored) == width:
        raise ValueError(
            f"No column is left to learn from: the values of {listing(list(ignored))} are "
            f"{DISTINCT}, like names. To use such a column, {_KEEPING[DISTINCT]}."
        )
    return ignored


def warn_of_ignored(ignored: Mapping[str, str]) -> None:
    sentences = [
        f"Ignored {listing(names)} ({reason}). To use such a column, {remedy}."
        for reason, remedy in _KEEPING.items()
        if (names := [name for name, why in ignored.items() if why == reason])
    ]
    if sentences:
        warn(" ".join(sentences))


def _column(name: str, cells: Cells, ignored: bool) -> tuple[Column, Any]:
    """The column, and its values."""
    if ignored:
        text = bool(cells.levels) and isinstance(cells.levels[0], str)
        return Column(name, "category" if text else "number", ignored=True), np.nan
    if cells.merged:
        _warn_merged([name])
    respelt = {}
    if cells.open and near_twins(cells.levels):
        respelt = one_spelling(dict(zip(cells.levels, cells.counts.tolist(), strict=True)))
        cells = cells.renamed(respelt)
    aliases = tuple(sorted(respelt.items()))
    column = Column(name, cells.kind, cells.levels, cells.ordered, zone=cells.zone, aliases=aliases)
    return column, cells.values


def _check_size(shape: tuple[int, int]) -> None:
    if shape[0] == 0:
        raise ValueError(
            f"X has no rows: found 0 sample(s) (shape={shape}) while a minimum of 1 is required."
        )
    if shape[1] == 0:
        raise ValueError(
            f"X has no columns: found 0 feature(s) (shape={shape}) while a minimum of 1 is "
            "required."
        )


def forced_positions(categorical: Categorical, source: Source) -> set[int]:
    # Columns with a categorical dtype are categories in any case.
    if categorical is None or (isinstance(categorical, str) and categorical == "from_dtype"):
        return set()
    names = names_of(source)
    chosen = [categorical] if np.isscalar(categorical) else list(categorical)
    if chosen and all(isinstance(entry, bool | np.bool_) for entry in chosen):
        if len(chosen) != len(names):
            raise ValueError(
                f"categorical_features is a mask of {len(chosen)}, but X has {len(names)} columns."
            )
        return {index for index, entry in enumerate(chosen) if entry}
    return {_position(entry, names, source.labels) for entry in chosen}


def _position(entry: object, names: tuple[str, ...], labels: tuple[Any, ...]) -> int:
    if isinstance(entry, str) and (name := find_column(names, entry)) is not None:
        return names.index(name)
    if isinstance(entry, int | np.integer):
        readings = {labels.index(entry)} if entry in labels else set()
        readings |= {int(entry) % len(names)} if -len(names) <= entry < len(names) else set()
        if len(readings) == 1:
            return readings.pop()
        if readings:
            raise ValueError(
                f"categorical_features has {entry}, which is one column's label and another's "
                f"position. Give the label as text, as in '{entry}', or give a mask."
            )
    raise ValueError(
        f"categorical_features has {entry!r}, which is no name or position of X's "
        f"{len(names)} columns.{nearest(str(entry), names)}"
    )


def _merged_columns(matrix: Any) -> list[int]:
    if matrix.dtype.kind not in "iu" or matrix.dtype.itemsize < 8:
        return []
    if max(int(matrix.max()), -int(matrix.min())) < 2**53:
        return []
    if is_sparse(matrix):
        by_column = matrix.tocsc()
        columns = np.split(by_column.data, by_column.indptr[1:-1])
    else:
        columns = matrix.T
    return [index for index, cells in enumerate(columns) if merges(cells, cells.astype(float))]


def _warn_merged(names: list[str]) -> None:
    if names:
        warn(
            f"Column {listing(names)} has values too close for float64 to tell apart, so no split "
            "can separate them. Subtract a constant, or name the column in categorical_features "
            "(--categorical)."
        )
