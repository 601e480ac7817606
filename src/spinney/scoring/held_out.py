"""Predictions for rows that their model never saw, each beside its baseline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spinney.base.arrays import Array, Floats, Rows
from spinney.base.messages import listing
from spinney.base.sums import headroom, sums_by, sums_of_others
from spinney.scoring import designs
from spinney.scoring.designs import Design
from spinney.scoring.interval import Losses
from spinney.tables.baseline import Baseline
from spinney.tables.dataset import UNPLACED, Placing
from spinney.tables.positive import positive_class
from spinney.tables.target import Outputs, Target

# That of the intervals which a card judges.
COVERAGE = 0.9
_LAST_DIGITS = 2.0**-46
_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`predicted[i]` and `baseline[i]` are for row `rows[i]`. Repeated folds repeat rows.

    `baseline` is the training mean. Losses are against `given` instead, where the user has a
    forecast of their own for each row of `target`.

    For the skill of other predictions of the same rows, as permutation importance needs, use
    `skill_gap(held.losses, dataclasses.replace(held, predicted=other).losses)`.
    """

    target: Target
    design: Design
    rows: Rows
    predicted: Floats
    baseline: Floats
    given: Baseline | None = None
    # The cut-off that turns `predicted` into classes.
    threshold: float | None = None
    # For a model with intervals, each entry's lower and upper bound; NaN where it has none.
    bounds: Floats | None = None
    # With time, the best naive forecast of each entry; NaN where nothing came before.
    naive: Floats | None = None

    @property
    def to_beat(self) -> Floats:
        return self.baseline if self.given is None else self.given.values[self.rows]

    @cached_property
    def scored(self) -> Target:
        return self.target.take(self.rows)

    @cached_property
    def distinct_rows(self) -> Rows:
        return np.flatnonzero(np.bincount(self.rows))

    @cached_property
    def training_mean(self) -> Floats:
        """That of the model which the score is about."""
        all_rows = self.design.folds or self.design.mixes_rows
        return self.target.mean() if all_rows else self.baseline[0]

    @cached_property
    def trained_outputs(self) -> Outputs:
        """Without the classes that only new rows have, if that leaves two."""
        outputs, shares = self.target.outputs, self.training_mean
        if len(outputs.labels) != 1 or shares[2:].any() or (outputs.positive or 0) > 1:
            return outputs
        return replace(outputs, classes=tuple(own[:2] for own in outputs.classes or ()))

    @property
    def positive(self) -> int | None:
        return positive_class(self.trained_outputs, self.training_mean)

    @cached_property
    def losses(self) -> Losses:
        return self.losses_by(self.design.units)

    def losses_by(self, units: Rows) -> Losses:
        """Squared errors, or Brier losses, added up over the units that have a scored row."""
        codes = units[self.rows]
        present = np.bincount(codes) > 0
        weights, forecasts = self.scored.row_weights[:, None], (self.predicted, self.to_beat)
        if self.target.outputs.classes is not None:
            squares = [_brier_losses(self.scored, forecast) for forecast in forecasts]
        else:
            # Only ratios of losses are used, so any unit will do. Halves' differences are in range.
            errors = [self.scored.values / 2 - forecast / 2 for forecast in forecasts]
            # This unit keeps the squares in range too.
            largest = np.abs(errors[1]).max(axis=0)
            scale = np.where(largest > 0, largest, np.abs(errors[0]).max(axis=0))
            with np.errstate(over="ignore"):
                squares = [np.square(error / np.where(scale > 0, scale, 1)) for error in errors]
        model, baseline = (sums_by(codes, weights * square)[present] for square in squares)
        return Losses(model, baseline, self.design.inflation)

    def naive_ratio(self) -> float:
        """The model's loss over the naive forecast's. Where they are one, they tie."""
        assert self.naive is not None
        if np.isnan(self.naive).any():
            return np.nan
        losses = replace(self, baseline=self.naive, given=None).losses
        model, naive = losses.model.sum(axis=0), losses.baseline.sum(axis=0)
        with np.errstate(all="ignore"):
            if np.allclose(self.predicted, self.naive, rtol=_LAST_DIGITS, atol=0):
                return 1.0
            return float(np.where(model == naive, 1, model / naive).mean())

    def take(self, entries: Rows) -> "HeldOut":
        predicted, baseline = self.predicted[entries], self.baseline[entries]
        bounds, naive = (None if own is None else own[entries] for own in (self.bounds, self.naive))
        taken = replace(self, rows=self.rows[entries], predicted=predicted, baseline=baseline)
        return replace(taken, bounds=bounds, naive=naive)

    def by_output(self) -> list["HeldOut"]:
        """Several columns of classes, each on its own."""
        target, outputs = self.target, self.target.outputs
        each = [
            Target(Outputs((name,), (classes,)), codes[:, None], target.weights)
            for name, classes, codes in zip(
                outputs.names, outputs.classes or (), target.values.T, strict=True
            )
        ]
        parts = map(outputs.per_output, (self.predicted, self.baseline))
        given: list[Baseline | None] = [None] * len(each)
        if self.given is not None:
            given = [Baseline(None, own) for own in outputs.per_output(self.given.values)]
        return [
            HeldOut(own, self.design, self.rows, *rest)
            for own, *rest in zip(each, *parts, given, strict=True)
        ]

    def in_row_order(self) -> Floats:
        """Each row's mean prediction, NaN where it has none. One output gives one dimension."""
        counts = np.bincount(self.rows, minlength=len(self.target))[:, None]
        means = np.zeros((len(self.target), self.predicted.shape[1]))
        for block in _column_blocks(means):
            shares = self.predicted[:, block] / counts[self.rows]
            means[:, block] = sums_by(self.rows, shares, len(self.target))
        means[counts[:, 0] == 0] = np.nan
        return means[:, 0] if self.target.outputs.is_one_number else means


def _column_blocks(values: Floats) -> list[slice]:
    """With many classes, a temporary as large as `values` would count."""
    size = max(1, _CELLS_AT_ONCE // max(1, len(values)))
    return [slice(first, first + size) for first in range(0, values.shape[1], size)]


def _brier_losses(target: Target, forecast: Floats) -> Floats:
    """Rows x outputs."""
    losses = np.zeros(target.values.shape)
    for output, chances in enumerate(target.outputs.per_output(forecast)):
        for block in _column_blocks(chances):
            actual = target.values[:, [output]] == np.arange(chances.shape[1])[block]
            losses[:, output] += np.square(actual - chances[:, block]).sum(axis=1)
    return losses


def pool_folds(target: Target, design: Design, predictions: Iterable[Floats]) -> HeldOut:
    """Join the predictions for each of `design.splits`, each with its own training mean."""
    rows, predicted, baseline = [], [], []
    for (train, test), values in zip(design.splits(target), predictions, strict=True):
        rows.append(test)
        predicted.append(_checked(values, len(test), target.outputs.width))
        baseline.append(np.tile(target.take(train).mean(), (len(test), 1)))
    if not rows:
        raise ValueError("No fold has a row to score with a weight above zero.")
    return HeldOut(target, design, np.concatenate(rows), np.vstack(predicted), np.vstack(baseline))


def from_bags(target: Target, design: Design, predicted: Floats) -> HeldOut:
    """Out-of-bag predictions, NaN for a row in every bag, against the mean of the other units."""
    predicted = predicted.reshape(len(target), target.outputs.width)
    baseline = means_outside(target, design.units)
    rows = target.weighted(np.flatnonzero(~np.isnan(predicted[:, 0] + baseline[:, 0])))
    if not len(rows):
        raise ValueError("No row was ever out-of-bag. Grow more trees, or score with folds.")
    kept = slice(None) if len(rows) == len(target) else rows
    return HeldOut(target, design, rows, predicted[kept], baseline[kept])


def means_outside(target: Target, units: Rows) -> Floats:
    """For each row, the mean of the rows in all other units; NaN if there are none."""
    weights = target.row_weights[:, None]
    others = sums_of_others(sums_by(units, weights))

    def outside(values: Array) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray((sums_of_others(sums_by(units, weights * values)) / others)[units])

    if target.outputs.classes is None:
        scale = headroom(target.values)
        centre = target.mean() * scale
        return (centre + outside(target.values * scale - centre)) / scale
    means = np.empty((len(target), target.outputs.width))
    for codes, shares in zip(target.values.T, target.outputs.per_output(means), strict=True):
        for block in _column_blocks(shares):
            shares[:, block] = outside(codes[:, None] == np.arange(shares.shape[1])[block])
    return means


def from_one_model(target: Target, design: Design, predicted: Floats, baseline: Floats) -> HeldOut:
    """One model's predictions for all rows. `baseline` is its training mean, or one per row."""
    predicted = _checked(predicted, len(target), target.outputs.width)
    rows = target.weighted()
    baseline = np.broadcast_to(baseline, predicted.shape)
    kept = slice(None) if len(rows) == len(target) else rows
    return HeldOut(target, design, rows, predicted[kept], baseline[kept])


def _checked(predicted: Floats, rows: int, width: int) -> Floats:
    values = np.asarray(predicted, dtype=np.float64)
    if len(values) != rows or values.size != rows * width:
        raise ValueError(f"The predictions have shape {values.shape}, not ({rows}, {width}).")
    if not np.isfinite(values).all():
        raise ValueError(
            "The model predicted NaN or infinity for some rows. Those can't be scored."
        )
    return values.reshape(rows, width)


def hold_out_rows(
    target: Target,
    predicted: Floats,
    baseline: Floats,
    placing: Placing = UNPLACED,
    training: Placing = UNPLACED,
) -> HeldOut:
    """`predicted` and `baseline` cover the training classes, which come first in `target`.

    `training` is checked against `placing`: it should hold other groups, and earlier times.
    """
    design = designs.hold_out(len(target), placing.groups, placing.times)
    notes = list(_overlap(training, placing))
    if target.classes is not None and (unseen := target.classes[len(baseline) :]):
        notes.append(f"Training had no class {listing(unseen)}, so it was given probability 0.")
        predicted = np.pad(predicted, ((0, 0), (0, len(unseen))))
        baseline = np.pad(baseline, (0, len(unseen)))
    design = replace(design, notes=tuple(notes))
    return from_one_model(target, design, predicted, baseline)


def _overlap(training: Placing, test: Placing) -> Iterator[str]:
    if training.times is not None and test.times is not None:
        training.times.require_before(test.times)
    if set(training.group_names) & set(test.group_names):
        yield designs.SHARED_GROUPS
