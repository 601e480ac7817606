"""Learners ranked on the same folds, and which of them can't be told from the best."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spinney.base.json_values import plain
from spinney.scoring.held_out import HeldOut
from spinney.scoring.interval import Estimate, skill_gap
from spinney.scoring.measures import make_scorecard
from spinney.scoring.naive import with_naive
from spinney.scoring.scorecard import Scorecard, held_out_of
from spinney.tables.dataset import Dataset

BASELINE = "baseline"


@dataclass(frozen=True)
class Standing:
    """`gap` is the best learner's skill less this one's, paired row by row."""

    name: str
    card: Scorecard
    gap: Estimate

    @property
    def tied_with_best(self) -> bool:
        """Whether the gap's 95% interval reaches zero. True of the best itself."""
        return not self.gap.low > 0

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "tied_with_best": self.tied_with_best,
            "gap": plain(self.gap.value),
            "gap_interval": plain([self.gap.low, self.gap.high]),
            **self.card.to_dict(predictions=False),
        }


def rank(cards: Mapping[str, Scorecard], data: Dataset | None = None) -> list[Standing]:
    """The learners and their baseline, best first. The baseline wins an exact tie.

    With `data`, the rows that were scored, the baseline is judged against a naive forecast too.
    """
    first, *others = (held_out_of(card) for card in cards.values())
    if not all(_same_folds(first, other) for other in others):
        raise ValueError("These scorecards come from different folds, so they can't be compared.")
    baseline = make_scorecard(replace(first, predicted=first.to_beat, threshold=None, bounds=None))
    baseline = replace(baseline if data is None else with_naive(baseline, data), warnings=[])
    ranked = sorted({BASELINE: baseline, **cards}.items(), key=lambda item: -item[1].skill)
    best = held_out_of(ranked[0][1]).losses
    return [Standing(name, c, skill_gap(best, held_out_of(c).losses)) for name, c in ranked]


def _same_folds(first: HeldOut, other: HeldOut) -> bool:
    return np.array_equal(first.rows, other.rows) and np.array_equal(first.baseline, other.baseline)
