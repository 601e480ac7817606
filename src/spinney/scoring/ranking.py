"""Held-out rows in the order of their probability, and what each cut-off would flag."""

from dataclasses import dataclass

import numpy as np

from spinney.base.arrays import Floats
from spinney.scoring.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class Ranking:
    """Entry `i` is about the rows whose probability is at least `cut_offs[i]`.

    `flagged` is their weight, and `found` that of the positive ones among them, where the heaviest
    row weighs 1. A ratio is NaN where there is nothing to divide by.
    """

    cut_offs: Floats
    flagged: Floats
    found: Floats
    # The weight of all rows, and of all positive ones.
    total: float
    positives: float

    @property
    def share(self) -> Floats:
        return _ratio(self.flagged, self.total)

    @property
    def precision(self) -> Floats:
        return _ratio(self.found, self.flagged)

    @property
    def recall(self) -> Floats:
        return _ratio(self.found, self.positives)

    @property
    def false_positive_rate(self) -> Floats:
        return _ratio(self.flagged - self.found, self.total - self.positives)

    @property
    def base_rate(self) -> float:
        return self.positives / self.total

    @property
    def lift(self) -> Floats:
        return _ratio(self.precision, self.base_rate)

    @property
    def average_precision(self) -> float:
        return float(np.sum(np.diff(self.recall) * self.precision[1:]))

    def recall_of_top(self, share: float) -> float:
        """The share of the positives in the top `share` of rows. Tied rows count evenly."""
        return float(np.interp(share, self.share, self.recall))

    def at(self, *cut_offs: float) -> "Ranking":
        """The entries for these cut-offs, which need not be any row's probability."""
        entries = np.searchsorted(-self.cut_offs, np.negative(cut_offs), side="right") - 1
        flagged, found = self.flagged[entries], self.found[entries]
        return Ranking(np.array(cut_offs, float), flagged, found, self.total, self.positives)


def ranking_of(held: HeldOut, positive: int | None = None) -> Ranking:
    """For the class at that position against the rest; by default, the positive class.

    The first entry flags nobody, with an infinite cut-off. Then comes one for each distinct
    probability, from the highest down, so the last flags everybody.
    """
    positive = held.positive if positive is None else positive
    assert positive is not None
    negated, ties = np.unique(-held.predicted[:, positive], return_inverse=True)
    weights = held.scored.row_weights
    flagged, found = (
        np.cumsum(np.bincount(ties + 1, own), dtype=np.float64)
        for own in (weights, weights * (held.scored.codes == positive))
    )
    return Ranking(np.r_[np.inf, -negated], flagged, found, float(flagged[-1]), float(found[-1]))


def _ratio(part: Floats, whole: Floats | float) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(part / whole)
