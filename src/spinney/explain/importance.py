"""Permutation importance: the skill that held-out rows lose when one column is shuffled."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from spinney.base.arrays import Floats, Rows
from spinney.base.messages import Urgent, warn
from spinney.evaluation.evidence import Evidence, sample_of
from spinney.evaluation.training_rows import without_training_rows
from spinney.model.model import Model
from spinney.scoring.cautions import UNDEFINED
from spinney.scoring.held_out import HeldOut, hold_out_rows
from spinney.scoring.interval import Losses, skill_gap
from spinney.tables.dataset import Dataset
from spinney.tables.table import Table

# `predict(table, entries)` gives rows x width for altered copies of the rows `held.rows[entries]`,
# each from the trees or the fold that left that row out.
Predict = Callable[[Table, Rows], Floats]

# A small table is shuffled again until about this many rows have been, to steady the figures.
_SHUFFLED_ROWS = 5000
_MOST_SHUFFLES = 10
_CELLS_AT_ONCE = 2**22
_LEADING, _MOST_COLUMNS, _TREES_ASKED = 3, 40, 10
# Ranking the columns predicts about so many rows in all, or so many times the table's.
_PREDICTED_ROWS, _PREDICTED_TABLES = 100_000, 5


def permutation_importance(
    model: Model, new: Dataset, seed: int = 0, threads: int = 1
) -> pl.DataFrame:
    held = hold_out_rows(new.target, model.predict(new.table, threads), model.baseline)
    held = without_training_rows(held, new, model.fingerprint, model.sketch)
    for note in held.design.notes:
        if isinstance(note, Urgent):
            warn(str(note))
    return importance_of(
        held, new.table, lambda rows, _: model.predict(rows, threads), seed, model.tested_columns()
    )


def importance_of(
    held: HeldOut,
    table: Table,
    predict: Predict,
    seed: int = 0,
    columns: Collection[int] | None = None,
    shuffled: int = _SHUFFLED_ROWS,
) -> pl.DataFrame:
    """`column`, `importance`, `low` and `high`, largest first. `held.rows` index `table`.

    With `columns`, all others are known to have an importance of 0.
    """
    figures = np.zeros((len(table.schema), 3))
    if held.losses.defined and len(held.rows) > 1:
        shuffler = _Shuffler(held, table, predict, seed, shuffled)
        for column in range(len(figures)) if columns is None else columns:
            figures[column] = skill_gap(held.losses, shuffler.losses(column))[:3]
    else:
        warn("One row can't be shuffled. Give more." if held.losses.defined else UNDEFINED)
        figures[:] = np.nan
    importance, low, high = figures.T
    frame = pl.DataFrame(
        {"column": table.schema.names, "importance": importance, "low": low, "high": high}
    )
    return frame.sort("importance", descending=True, maintain_order=True)


class _Shuffler:
    """Every column gets the same shuffles, so that its place in the table doesn't matter."""

    def __init__(
        self, held: HeldOut, table: Table, predict: Predict, seed: int, shuffled: int
    ) -> None:
        self._held, self._table, self._predict = held, table, predict
        self._by_column = Table(table.schema, table.values.tocsc()) if table.sparse else table
        generator = np.random.default_rng(seed)
        shuffles = min(-(-shuffled // len(held.rows)), _MOST_SHUFFLES)
        self._donors = [generator.permutation(held.rows) for _ in range(shuffles)]
        # A sparse table's size is the number of its stored cells.
        self._block = max(1, _CELLS_AT_ONCE * len(table) // max(1, table.values.size))

    def losses(self, column: int) -> Losses:
        """Each unit's loss with the column shuffled, averaged over the shuffles."""
        held, cells = self._held, self._by_column.identities(column)
        rises = [
            replace(held, predicted=self._predicted(column, cells, donors)).losses.model
            - held.losses.model
            for donors in self._donors
        ]
        return replace(held.losses, model=held.losses.model + np.mean(rises, axis=0))

    def _predicted(self, column: int, cells: Floats, donors: Rows) -> Floats:
        rows, predicted = self._held.rows, self._held.predicted.copy()
        own, given = cells[rows], cells[donors]
        changed = np.flatnonzero((own != given) & ~(np.isnan(own) & np.isnan(given)))
        for first in range(0, len(changed), self._block):
            entries = changed[first : first + self._block]
            if column in self._table.texts:
                altered = self._table.take_swapped(rows[entries], column, donors[entries])
            else:
                altered = self._table.take_altered(rows[entries], column, given[entries])
            values = self._predict(altered, entries)
            # Classes that the model never saw come last, and keep their probability of 0.
            predicted[entries, : values.shape[1]] = values
        return predicted


class Importance(NamedTuple):
    column: int
    value: float
    low: float
    high: float


# The terminal and the report both ask.
_RANKED: WeakKeyDictionary[Evidence, list[Importance]] = WeakKeyDictionary()


def importances(evidence: Evidence) -> list[Importance]:
    """Largest first. Of a wide table, only the columns on which the trees gain most."""
    if evidence not in _RANKED:
        _RANKED[evidence] = _ranked(evidence)
    return list(_RANKED[evidence])


def leading_columns(evidence: Evidence) -> list[tuple[str, float]]:
    """The names and values of the first `importances`, but not those that change nothing."""
    names = evidence.model.schema.names
    return [(names[one.column], one.value) for one in importances(evidence)[:_LEADING] if one.value]


def shuffled_rows(evidence: Evidence) -> int:
    """How many of the held-out rows `importances` takes."""
    return min(len(evidence.held.rows), _rows_for_a_column(evidence))


def _rows_for_a_column(evidence: Evidence) -> int:
    """Every fit ranks its columns, so that may cost only a small part of the fit."""
    predicted = max(_PREDICTED_ROWS, _PREDICTED_TABLES * len(evidence.table))
    return predicted // min(len(evidence.model.schema), _MOST_COLUMNS)


def _ranked(evidence: Evidence) -> list[Importance]:
    model = evidence.model
    held = evidence.held.take(sample_of(len(evidence.held.rows), shuffled_rows(evidence)))
    if not held.losses.defined or len(held.rows) < 2:
        return []
    columns = list(range(len(model.schema)))
    if len(columns) > _MOST_COLUMNS:
        # The splits' gain only picks the candidates, since it favours columns with many values.
        gains = model.thinned(_TREES_ASKED).impurity_importances(evidence.threads)
        columns = np.argsort(-gains, kind="stable")[:_MOST_COLUMNS].tolist()
    frame = importance_of(
        held,
        evidence.table,
        lambda altered, entries: evidence.predict(altered, held.rows[entries]),
        columns=columns,
        shuffled=min(_SHUFFLED_ROWS, _rows_for_a_column(evidence)),
    )
    positions = {model.schema.names[column]: column for column in columns}
    return [Importance(positions[name], *rest) for name, *rest in frame.rows() if name in positions]
