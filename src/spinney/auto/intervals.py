"""A blend's intervals: a booster of its held-out errors, calibrated on rows that it left out."""

from dataclasses import replace

import numpy as np

from spinney.auto.choices import chosen_rounds
from spinney.auto.members import Member
from spinney.auto.trend import detrended, trend_of, with_trend
from spinney.base.arrays import Floats, Rows
from spinney.evaluation.evidence import sample_of
from spinney.learn.boost import Boost
from spinney.learn.later_rows import LaterRows, leading_clock
from spinney.learn.quantiles import Depths, calibration_of
from spinney.model.boosted import Boosted
from spinney.model.link import Exp
from spinney.model.model import Model
from spinney.model.spread import Spread, with_prediction
from spinney.scoring.designs import dealt
from spinney.scoring.held_out import COVERAGE, HeldOut
from spinney.tables.dataset import Dataset
from spinney.tables.target import Target

_MOST_ROWS, _FOLDS = 20_000, 4
_MOST_ROWS_IN_TIME = 50_000
# The spreads that check the intervals are several, so each learns from fewer rows.
_MOST_CHECKING_ROWS, _CHECKING_FOLDS = 5_000, 3
# No row is taken to be surer than this share of the mean error.
_LEAST_ERROR = 0.05
_OF_ERRORS = Boost(
    loss="gamma",
    max_iter=200,
    max_leaf_nodes=8,
    max_features=0.4,
    subsample=0.8,
    n_iter_no_change=15,
    tol=0,
)


def spread_of(
    model: Model, data: Dataset, held: HeldOut, probe: Member, width: int, threads: int
) -> Spread:
    """`data` has the model's features and the target that its members learnt, for rows with weight.

    `held` is in the user's units, without any shift. The `probe`, on so many features, shows how
    errors grow in time.
    """
    relative, seed = bool(model.settings["log_target"]), probe.booster.seed
    spread = _spread(data, held, relative, seed, _MOST_ROWS, threads)
    if isinstance(link := model.parts[0].link, Exp):
        spread = replace(spread, shift=link.shifts[0])
    own = replace(data, table=data.table.first_columns(len(model.schema)))
    clock = leading_clock(own, lambda: model.impurity_importances(threads))

    def depths_after(earlier: Rows, later: Dataset) -> Depths:
        earlier = earlier[sample_of(len(earlier), _MOST_ROWS_IN_TIME)]
        learnt = data.take(earlier)
        trend = trend_of(own.take(earlier), learnt.table.first_columns(width))
        part = probe.grown(detrended(learnt, trend), width, None, threads)
        predicted = with_trend(part, trend).predict(later.table, threads)
        table = with_prediction(later.table, np.exp(predicted) if relative else predicted)
        multiples = _errors(later, predicted) / spread.error.predict(table, threads)
        return Depths(-multiples[:, 0], later.target.row_weights, len(later))

    forward = LaterRows.of(data, clock, seed, depths_after)
    return spread if forward is None else replace(spread, horizons=forward.horizons())


def held_out_bounds(
    data: Dataset, held: HeldOut, relative: bool, seed: int, threads: int
) -> Floats:
    """Each entry's interval, by a spread that other units made: in time, the earlier ones.

    The arguments are as for `spread_of`. NaN where there are no other units.
    """
    units = np.unique(held.design.units[held.rows], return_inverse=True)[1]
    in_time = held.design.unit == "block"
    folds = units if in_time else dealt(units, _CHECKING_FOLDS, seed)
    bounds, weighted = np.full((len(units), 2), np.nan), held.target.weighted()
    for fold in np.unique(folds) if folds.any() else ():
        own = np.flatnonzero(folds == fold)
        # The first block has no earlier errors, so the later ones stand in.
        others = np.flatnonzero(folds < fold if in_time and fold else folds != fold)
        spread = _spread(data, held.take(others), relative, seed, _MOST_CHECKING_ROWS, threads)
        unseen = held.target.values[np.setdiff1d(weighted, held.rows[own])]
        spread = replace(spread, low=float(unseen.min()), high=float(unseen.max()))
        if spread.calibration.most_coverage < COVERAGE:
            bounds[own] = spread.low, spread.high
            continue
        if in_time:
            # As in the model, a later row's bounds may leave the range of the training targets.
            spread = replace(spread, low=-np.inf, high=np.inf)
        features = data.table.take(np.searchsorted(weighted, held.rows[own]))
        bounds[own] = spread.interval(features, held.predicted[own], COVERAGE, threads)
    return bounds


def _spread(
    data: Dataset, held: HeldOut, relative: bool, seed: int, most_rows: int, threads: int
) -> Spread:
    held = held.take(sample_of(len(held.rows), most_rows))
    rows = data.take(np.searchsorted(held.target.weighted(), held.rows))
    errors = _errors(rows, np.log(held.predicted) if relative else held.predicted)
    floor = _LEAST_ERROR * np.sum(errors / len(errors)) or 1.0
    sizes = Target(rows.outputs, errors + floor, rows.weights)
    sized = Dataset(with_prediction(rows.table, held.predicted), sizes)
    units = np.unique(held.design.units[held.rows], return_inverse=True)[1]
    error, likely = _cross_fitted(sized, units, seed, threads)
    # Runs and blocks are too few to count as the units, but each has many rows to err on.
    count = units.max() + 1 if held.design.unit in ("row", "group") else len(rows)
    depths = Depths(-(errors / likely)[:, 0], rows.target.row_weights, int(count))
    targets = held.target.values[held.target.weighted()]
    low, high = float(targets.min()), float(targets.max())
    return Spread(error, calibration_of([depths]), low, high, relative, 0.0)


def _errors(rows: Dataset, predicted: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.nan_to_num(np.abs(rows.target.values - predicted))


def _cross_fitted(data: Dataset, units: Rows, seed: int, threads: int) -> tuple[Boosted, Floats]:
    """The booster of all the rows, and each row's prediction by one that left out its unit."""
    booster = replace(_OF_ERRORS, seed=seed, min_samples_leaf=max(20, len(data) // 200))
    units = units if units.any() else np.arange(len(data))
    folds = dealt(units, _FOLDS, seed)
    helds = [folds == fold for fold in np.unique(folds)]
    if len(helds) < 2:
        return booster.grown(data), data.target.values
    parts = [booster.grown(data, held, threads) for held in helds]
    rounds, own_rounds = chosen_rounds(
        parts, np.array([data.target.row_weights[held].sum() for held in helds])
    )
    likely = np.empty((len(data), 1))
    for held, part, own in zip(helds, parts, own_rounds, strict=True):
        shortened = part.first_rounds(min(own, part.rounds))
        likely[held] = shortened.predict(data.table.take(held), threads)
    return replace(booster, max_iter=rounds).grown(data, None, threads), likely
