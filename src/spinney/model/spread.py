"""Intervals around any prediction of a number, as wide as each row's likely error."""

from dataclasses import dataclass

import numpy as np

from spinney.base.arrays import Floats
from spinney.model.boosted import Boosted
from spinney.model.quantiles import Calibration, Horizons, tail_and_margin
from spinney.tables.schema import Column, Schema
from spinney.tables.table import Table


@dataclass(frozen=True, eq=False)
class Spread:
    """A row's interval is its prediction, give or take a multiple of its likely error.

    A calibration's depth is minus a held-out row's error over its likely one.
    """

    # The likely error, from the model's features and then its prediction before any shift.
    error: Boosted
    calibration: Calibration
    # The least and the greatest training target.
    low: float
    high: float
    # Whether errors are those of the logarithm.
    relative: bool
    # Predictions that meet the total lie above the middle of such errors, by so much in logarithm.
    shift: float
    horizons: Horizons | None = None

    def interval(self, features: Table, predicted: Floats, coverage: float, threads: int) -> Floats:
        """Rows x 2, from rows x 1."""
        multiple = tail_and_margin(self.calibration, coverage)[1]
        multiples, later = np.full(len(features), multiple), np.zeros(len(features), np.bool_)
        if self.horizons is not None and np.isfinite(multiple):
            distances = self.horizons.distances(features)
            later = (distances > 0) & np.isfinite(distances)
            multiples[later] += _drift(self.horizons, distances[later], coverage, multiple)
        with np.errstate(over="ignore", invalid="ignore"):
            middle = np.nan_to_num(predicted * np.exp(-self.shift))
            errors = self.error.predict(with_prediction(features, middle), threads)
            margins = np.nan_to_num(errors * multiples[:, None], nan=np.inf) * [-1, 1]
            bounds = middle * np.exp(margins) if self.relative else middle + margins
        # A target that drifts can leave its range in training.
        low, high = np.where(later[:, None], bounds, bounds.clip(self.low, self.high)).T
        return np.column_stack([np.fmin(low, predicted[:, 0]), np.fmax(high, predicted[:, 0])])


def _drift(horizons: Horizons, distances: Floats, coverage: float, usual: float) -> Floats:
    """What rows so far ahead needed beyond the `usual` multiple. It goes on at a steady rate."""
    needed = [
        tail_and_margin(one, min(coverage, one.most_coverage))[1] for one in horizons.calibrations
    ]
    excess = np.maximum.accumulate(np.maximum(np.array(needed) - usual, 0))
    bands = np.searchsorted(horizons.ends[:-1], distances)
    return np.asarray(excess[bands] * np.maximum(1, distances / horizons.ends[-1]))


def with_prediction(features: Table, predicted: Floats) -> Table:
    schema = Schema((*features.schema.columns, Column("prediction")))
    if not features.sparse:
        return Table(schema, np.hstack([features.values, predicted]))
    from scipy.sparse import csr_array, hstack

    return Table(schema, hstack([features.values, csr_array(predicted)], format="csr"))
