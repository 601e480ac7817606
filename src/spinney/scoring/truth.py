"""The targets to be scored, and the baselines that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spinney.scoring import sums
from spinney.scoring.arrays import Floats, Numbers, Rows


@dataclass(frozen=True, eq=False)
class Truth:
    """`values` is rows x outputs of floats, or with `classes` each row's position among them."""

    values: Numbers
    classes: tuple[Any, ...] | None = None
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        """The number of columns in a prediction."""
        return int(self.values.shape[1]) if self.classes is None else len(self.classes)

    @cached_property
    def matrix(self) -> Floats:
        """What a perfect model would predict."""
        if self.classes is None:
            return self.values
        return np.asarray(self.values[:, None] == np.arange(self.width), dtype=np.float64)

    @cached_property
    def row_weights(self) -> Floats:
        """Weights of at most 1, whose sums can't overflow."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.max()

    def take(self, rows: Rows) -> "Truth":
        weights = None if self.weights is None else self.weights[rows]
        return Truth(self.values[rows], self.classes, weights)

    def weighted(self, rows: Rows) -> Rows:
        """Those of `rows` that have a weight above zero."""
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def mean(self) -> Floats:
        """The weighted mean of each output, or the class proportions."""
        if self.classes is None:
            return np.array([sums.mean(column, self.row_weights) for column in self.values.T])
        totals = np.bincount(self.values, self.row_weights, self.width)
        return np.asarray(totals / totals.sum())

    def means_outside(self, units: Rows) -> Floats:
        """For each row, the mean of the rows in all other units; NaN if there are none."""
        centre = self.mean() if self.classes is None else 0.0
        weights = self.row_weights[:, None]
        totals = sums.sums_of_others(sums.sums_by(units, weights * (self.matrix - centre)))
        with np.errstate(invalid="ignore"):
            means: Floats = centre + totals / sums.sums_of_others(sums.sums_by(units, weights))
        return means[units]
