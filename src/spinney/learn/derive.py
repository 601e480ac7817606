"""Which columns to derive from a table's dates and free text, and the training rows' cells."""

import datetime as dt
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import get_args

import numpy as np

from spinney.base.arrays import Floats
from spinney.learn.word_scores import word_scores
from spinney.model.derived import DAY, END_OF_TIME, FIRST_TIME, Calendar, Field
from spinney.model.features import Features
from spinney.tables.dataset import Dataset
from spinney.tables.table import Table
from spinney.tables.zones import clock_of

# A field says more than the date itself only once its cycle has come round again. In days.
_CYCLES: dict[Field, int] = {"hour": 1, "weekday": 7, "day": 31, "month": 366, "day of year": 366}
_DECILES = np.linspace(0.1, 0.9, 9)
_MONTHS_AROUND = np.arange(-6, 7) * 30 * DAY


def derive(data: Dataset, seed: int = 0, skipped: Collection[int] = ()) -> tuple[Features, Table]:
    """The features for these rows, and the rows' own cells of them, to grow trees on.

    A score of free text is taken out of fold, so its cells differ from `features.of`'s.
    Nothing is derived from the `skipped` columns.
    """
    calendar = calendar_columns(data.with_weight().table)
    dated = Features(data.schema, tuple(one for one in calendar if one.column not in skipped))
    texts = (index for index in data.table.texts if index not in skipped)
    scores = [score for index in texts for score in word_scores(data, index, seed)]
    table = dated.of(data.table)
    if not scores:
        return dated, table
    features = Features(data.schema, (*dated.derived, *(words for words, _ in scores)))
    values = np.empty((len(data), len(features.schema)), order="F")
    np.stack([*table.values.T, *(cells for _, cells in scores)], out=values.T)
    return features, replace(table, schema=features.schema, values=values)


def calendar_columns(table: Table) -> Iterator[Calendar]:
    """Those that vary among the rows."""
    for index in table.schema.used:
        if (column := table.schema.columns[index]).kind != "date":
            continue
        times = table.column(index)
        times = times[(times > FIRST_TIME + DAY) & (times < END_OF_TIME - DAY)]
        if not len(times):
            continue
        shift = _shift(column.zone, times)
        for field in get_args(Field):
            if np.ptp(times) < _CYCLES[field] * DAY:
                continue
            derived = Calendar(index, field, shift)
            if np.nanmin(cells := derived.cells(table)) < np.nanmax(cells):
                yield derived


def _shift(zone: str | None, times: Floats) -> int:
    """The zone's offset in summer, by which every midnight of the year falls on its own day."""
    if not zone:
        return 0
    clock, start = clock_of(zone), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    # A whole year, since a winter's rows may predict a summer's; and not about stray dates.
    around = np.add.outer(np.quantile(times, _DECILES, method="lower"), _MONTHS_AROUND)
    tried = around.clip(FIRST_TIME + DAY, END_OF_TIME - 2 * DAY).ravel()
    moments = ((start + dt.timedelta(seconds=time)).astimezone(clock) for time in tried)
    return int(max((one.utcoffset() or dt.timedelta()).total_seconds() for one in moments))
