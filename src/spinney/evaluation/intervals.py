"""Each held-out row's interval, from trees and a calibration that never saw it."""

import numpy as np

from spinney.base.arrays import Floats, Ints, Rows
from spinney.base.threads import map_in_order
from spinney.learn.learner import Fitted
from spinney.learn.quantiles import Depths, calibration_of, row_depths
from spinney.model.link import Exp
from spinney.model.model import Model
from spinney.model.quantiles import levels_of_tail, tail_and_margin, widened
from spinney.scoring.designs import dealt
from spinney.scoring.held_out import COVERAGE, HeldOut
from spinney.tables.table import Table

_FOLDS = 10
_ENDS_AT_ONCE = 2**21


def new_row_bounds(model: Model, table: Table, threads: int) -> Floats | None:
    """None for a model without intervals, and NaN if it had no rows to calibrate them on."""
    if model.spread is not None:
        calibration, whole_range = model.spread.calibration, [model.spread.low, model.spread.high]
    elif model.quantiles is not None:
        calibration = model.quantiles.calibration
        whole_range = model.quantiles.leaves.targets[[0, -1]].tolist()
    else:
        return None
    if calibration.most_coverage >= COVERAGE:
        return model.predict_interval(table, COVERAGE, threads)
    # As `predict_interval` gives, but without its warning for every fold.
    return np.full((len(table), 2), whole_range if calibration.units else np.nan)


def out_of_bag_bounds(fitted: Fitted, held: HeldOut, threads: int) -> Floats | None:
    """From the trees that left each row out, calibrated on the rows of other folds.

    The model's own calibration is made to hold 90% of these very rows, so it would check nothing.
    """
    model, bags, rows = fitted.model, fitted.bags, held.rows
    if model.quantiles is None or bags is None:
        return None
    part, leaves = model.part, model.quantiles.leaves
    mixture, actual = leaves.mixture(part), held.scored.values[:, 0]
    logs = isinstance(part.link, Exp)
    drawn = np.column_stack([bags.drawn(tree)[rows] for tree in range(len(part))])
    units = np.unique(held.design.units[rows], return_inverse=True)[1]
    folds = dealt(units, _FOLDS, model.settings.get("seed", 0))
    pieces = [
        piece
        for own in (np.flatnonzero(folds == fold) for fold in np.unique(folds))
        for piece in np.array_split(own, min(len(own), 1 + len(own) * len(part) // _ENDS_AT_ONCE))
    ]

    def ends_of(piece: Rows) -> Ints:
        ends = part.apply(model.features.of(fitted.data.table.take(rows[piece])))
        ends[drawn[piece]] = -1
        return ends

    depths, order = np.empty(len(rows)), np.concatenate(pieces)
    found = map_in_order(
        lambda own: row_depths(mixture, ends_of(own), actual[own], logs=logs), pieces, threads
    )
    depths[order] = np.concatenate(list(found))
    cuts = {}
    for fold in np.unique(folds):
        others = folds != fold
        count = len(np.unique(units[others]))
        calibration = calibration_of(
            [Depths(depths[others], held.scored.row_weights[others], count)]
        )
        enough = calibration.most_coverage >= COVERAGE
        cuts[fold] = tail_and_margin(calibration, COVERAGE) if enough else (0.0, np.inf)

    def bounds_of(piece: Rows) -> Floats:
        tail, margin = cuts[folds[piece[0]]]
        return widened(mixture.quantiles(ends_of(piece), levels_of_tail(tail)), margin, logs=logs)

    bounds = np.empty((len(rows), 2))
    bounds[order] = np.concatenate(list(map_in_order(bounds_of, pieces, threads)))
    return np.asarray(bounds.clip(*leaves.targets[[0, -1]]))
