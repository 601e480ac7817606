"""A forecast against the naive ones: the last known value, and the last of each season."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spinney.base.arrays import Floats, Rows
from spinney.base.sums import sums_by
from spinney.scoring.held_out import HeldOut
from spinney.scoring.scorecard import Scorecard, held_out_of, with_warnings
from spinney.tables.dataset import Dataset
from spinney.tables.panels import find_panel, numbered
from spinney.tables.seasons import seasons_of
from spinney.tables.target import Target
from spinney.tables.times import Times

_TRAINING_UNKNOWN = (
    "The model's training rows are unknown, so the naive forecast is made from the earlier blocks "
    "of these rows, which the model never saw. The first block is left out of that comparison."
)
_NOTHING_EARLIER = (
    "There is no naive forecast: the model's training rows are unknown, and the scored rows have "
    "no earlier block of time."
)
# Forecasts that differ by rounding alone are tied, and the simpler one is named.
_ROUNDING = 1e-9

# The rows that were known, and the positions in `HeldOut.rows` that are forecast from them.
_Origin = tuple[Rows, Rows]


def with_naive(card: Scorecard, scored: Dataset, training: Dataset | None = None) -> Scorecard:
    """`scored` has the rows that the card is about; `training` the model's, if they are others."""
    held = held_out_of(card)
    if scored.placing.times is None or held.design.unit != "block":
        return card
    parts, notes = [scored], []
    if training is not None and training.placing.times is not None:
        parts = [training, scored]
        origins = [(training.target.weighted(), np.arange(len(held.rows)))]
    else:
        origins = list(_origins(held))
        notes = [] if held.design.folds else [_TRAINING_UNKNOWN]
    if not origins:
        return with_warnings(replace(card, naive_skill=math.nan), [_NOTHING_EARLIER])
    entries = np.concatenate([own for _, own in origins])
    compared = held.take(entries)
    before = len(parts[0]) * (len(parts) - 1)
    splits = [(known, held.rows[own] + before) for known, own in origins]
    best, worst, naive = "", -math.inf, np.full(held.predicted.shape, np.nan)
    for name, forecast in _forecasts(parts, splits):
        ratio = replace(compared, naive=forecast).naive_ratio()
        if ratio > worst * (1 + _ROUNDING):
            best, worst, naive[entries] = name, ratio, forecast
    if worst >= 1:
        outcome = "loses to" if worst > 1 else "only ties"
        notes.insert(0, f"The model {outcome} a naive forecast: {best}.")
    card = replace(card, _held_out=replace(held, naive=naive))
    return with_warnings(replace(card, naive_skill=1 - worst, naive_forecast=best), notes)


def _origins(held: HeldOut) -> Iterator[_Origin]:
    design = held.design
    if design.folds and design.folds[0].train is not None:
        start = 0
        for train, test in design.splits(held.target):
            yield train, np.arange(start, start := start + len(test))
        return
    rows, blocks = held.target.weighted(), design.units[held.rows]
    units = design.units[rows]
    for block in np.flatnonzero(np.bincount(blocks)):
        if len(known := rows[units < block]):
            yield known, np.flatnonzero(blocks == block)


def _forecasts(
    parts: Sequence[Dataset], splits: Sequence[tuple[Rows, Rows]]
) -> Iterator[tuple[str, Floats]]:
    """Each naive forecast in words, and its values for all splits' later rows."""
    each = [np.ones(len(part)) if part.weights is None else part.weights for part in parts]
    values = np.concatenate([part.target.values for part in parts])
    target = Target(parts[-1].outputs, values, np.concatenate(each))
    steps, clock = Times.joined([part.placing.times for part in parts]).ranked()

    def latest(keys: Rows, otherwise: Floats | float) -> Floats:
        found = np.vstack([_latest(target, steps, keys, *split) for split in splits])
        return np.where(np.isnan(found), otherwise, found)

    series, name = np.zeros_like(steps), "the last known value"
    last = latest(series, math.nan)
    if panel := find_panel(parts, steps):
        series, last = panel.series, latest(panel.series, last)
        name += f" of each {' and '.join(map(repr, panel.names))}"
    elif len(clock) <= len(steps) / 2:
        name = "the last known mean"
    yield name, last
    for season, points in seasons_of(clock):
        # A season that never comes round again would only repeat the last value.
        if np.bincount(points).max() > 1:
            keys = numbered(series * (points.max() + 1) + points[steps])
            yield f"{name} {season}", latest(keys, last)


def _latest(target: Target, steps: Rows, keys: Rows, known: Rows, later: Rows) -> Floats:
    """For each later row, the mean of the latest known rows with its key; NaN if there are none."""
    own, at, count = keys[known], steps[known], keys.max() + 1
    newest = np.full(count, -1)
    np.maximum.at(newest, own, at)
    wanted = (np.bincount(keys[later], minlength=count) > 0) & (newest >= 0)
    rows = known[at == np.where(wanted, newest, -1)[own]]
    places = np.where(wanted, np.cumsum(wanted), 0)
    cells, chosen = places[keys[rows]], target.take(rows)
    assert chosen.weights is not None
    # Shares of one keep a single row's value exact, and sums in range.
    shares = chosen.weights / np.bincount(cells, chosen.weights)[cells]
    means = sums_by(cells, shares[:, None] * chosen.perfect, 1).astype(np.float64)
    means[0] = np.nan
    return np.asarray(means[places[keys[later]]])
