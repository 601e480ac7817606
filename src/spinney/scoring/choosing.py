"""Choosing a cut-off on held-out rows: the one that earns most, or that flags a given share."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from spinney.base.arrays import Floats
from spinney.base.messages import warn
from spinney.model.cut_off import require_class_to_flag
from spinney.scoring.held_out import HeldOut
from spinney.scoring.ranking import Ranking, ranking_of

# Sums of weights that differ by less than this share of their size are tied.
_ROUNDING = 1e-11
_NEAR_SHARE = 0.01
_MOST_DECIMALS = 340


@dataclass(frozen=True)
class Aim:
    """A `gain` for each flagged positive and a `cost` for each flagged row, or a `share`."""

    gain: Any = None
    cost: Any = None
    share: Any = None
    # What comes before an argument's name in a message.
    dashes: str = ""

    def __post_init__(self) -> None:
        gain, cost, share = (self.dashes + name for name in ("gain", "cost", "share"))
        by_share = self.share is not None
        if (self.gain is None, self.cost is None) != (by_share, by_share):
            raise ValueError(f"Give both {gain} and {cost}, or {share} alone.")
        if by_share:
            if not (_is_amount(self.share) and self.share <= 1):
                raise ValueError(f"{share} is from 0 to 1, such as 0.1, not {self.share!r}.")
        elif not (_is_amount(self.gain) and self.gain > 0):
            raise ValueError(f"{gain} must be a finite number above 0, not {self.gain!r}.")
        elif not _is_amount(self.cost):
            raise ValueError(f"{cost} must be a finite number from 0, not {self.cost!r}.")

    def earnings(self, ranking: Ranking) -> Floats:
        return float(self.gain) * ranking.found - float(self.cost) * ranking.flagged

    def threshold(self, held: HeldOut) -> float:
        require_class_to_flag(held.trained_outputs, held.training_mean, "A cut-off")
        ranking = ranking_of(held)
        entry = self._most_earning(ranking) if self.share is None else self._nearest(ranking)
        if entry == len(ranking.cut_offs) - 1:
            return 0.0
        if entry > 0:
            return _decimal_between(*ranking.cut_offs[[entry + 1, entry]].tolist())
        if ranking.cut_offs[1] < 1:
            return 1.0
        raise ValueError(
            f"It is best to flag nobody, but no cut-off does that: {ranking.share[1]:.1%} of the "
            "held-out rows have probability 1. Check the gain and cost, or the share; or fit a "
            "model that is less sure, such as a calibrated forest."
        )

    def _most_earning(self, ranking: Ranking) -> int:
        """Of cut-offs that earn the same, the one that flags fewest."""
        if not ranking.positives:
            raise ValueError(
                "No held-out row is of the positive class, so nothing shows what a cut-off would "
                "earn. Score on rows that have some."
            )
        earnings = self.earnings(ranking)
        rounding = _ROUNDING * float(self.gain) * ranking.found[earnings.argmax()]
        return int(np.argmax(earnings >= earnings.max() - rounding))

    def _nearest(self, ranking: Ranking) -> int:
        """Of two that are as near, the one that flags fewer. But some rows, if any are wanted."""
        if (share := float(self.share)) == 0:
            return 0
        misses = np.abs(ranking.share[1:] - share)
        entry = 1 + int(np.argmax(misses <= misses.min() + _ROUNDING))
        if misses.min() > _NEAR_SHARE:
            warn(
                f"No cut-off flags {share:.1%} of the held-out rows, since those of equal "
                f"probability go together. The nearest flags {ranking.share[entry]:.1%}."
            )
        return entry


def outcome(held: HeldOut, aim: Aim | None) -> dict[str, float]:
    """What `held.threshold` does to the held-out rows, beside flagging them all."""
    assert held.threshold is not None
    both = ranking_of(held).at(held.threshold, 0)
    facts: dict[str, Any] = {
        "flagged": both.share[0],
        "precision": both.precision[0],
        "recall": both.recall[0],
    }
    facts["precision_flagging_all"] = both.base_rate
    if aim is not None and aim.share is None:
        # In the user's own weights. Repeated folds score a row several times, but it earns once.
        rows, weights = held.distinct_rows, held.target.weights
        once = (len(rows) if weights is None else weights[rows].sum()) / both.total
        earned = [float(f"{value:.12g}") for value in aim.earnings(both) * once]
        facts["earnings"], facts["earnings_flagging_all"] = earned
    return {name: float(value) for name, value in facts.items()}


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf


def _decimal_between(low: float, high: float) -> float:
    """A short decimal well clear of both, so that an export's rounding moves no row across it.

    Where no number lies between them, `high`, which still flags the same rows.
    """
    middle, clearance = (low + high) / 2, (high - low) / 10
    for decimals in range(1, _MOST_DECIMALS):
        if low + clearance < (cut := round(middle, decimals)) < high - clearance:
            return cut
    return high
