"""The flags of `fit` that give or choose a cut-off, and saying what it does."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from spinney.base.arrays import Floats
from spinney.base.messages import aligned, shortened
from spinney.evaluation.fit_and_score import Evaluation
from spinney.model.cut_off import checked_threshold, require_class_to_flag
from spinney.scoring.choosing import Aim, outcome
from spinney.scoring.scorecard import Scorecard, amount, held_out_of, percent
from spinney.tables.target import Outputs

_Amount = Annotated[float | None, Parameter(metavar="AMOUNT")]


@Parameter(name="*", group=Group("Cut-off, for two classes", sort_key=2.5))
@dataclass(frozen=True, kw_only=True)
class CutOffFlags:
    threshold: Annotated[float | None, Parameter(metavar="P")] = None
    """Predict the positive class where its probability is at least this. It is saved."""
    gain: _Amount = None
    """With --cost, choose the cut-off that earns most: what each flagged positive row brings."""
    cost: _Amount = None
    """What each flagged row costs, positive or not."""
    share: Annotated[float | None, Parameter(metavar="SHARE")] = None
    """Choose the cut-off that flags this share of the held-out rows, such as 0.1."""

    @property
    def _given(self) -> list[str]:
        return [f"--{name}" for name, value in vars(self).items() if value is not None]

    @property
    def aim(self) -> Aim | None:
        return (
            Aim(self.gain, self.cost, self.share, "--")
            if set(self._given) - {"--threshold"}
            else None
        )

    def check(self) -> None:
        if checked_threshold(self.threshold, "--threshold") is not None and self._given[1:]:
            raise ValueError(f"Give --threshold or {self._given[1]}, which chooses one; not both.")
        _ = self.aim

    def check_classes(self, outputs: Outputs, shares: Floats | None) -> None:
        if self._given:
            require_class_to_flag(outputs, shares, self._given[0])

    def applied(self, result: Evaluation) -> Evaluation:
        aim, held = self.aim, held_out_of(result.card)
        return result.with_threshold(self.threshold if aim is None else aim.threshold(held))

    def to_dict(self, card: Scorecard) -> dict[str, float]:
        return {} if card.threshold is None else outcome(held_out_of(card), self.aim)

    def lines(self, card: Scorecard) -> list[str]:
        """The cut-off beside flagging everybody."""
        if not (facts := self.to_dict(card)):
            return []
        rows = [
            ["On the held-out rows", "Flagged", "Precision", "Recall"],
            [
                "At the cut-off",
                *(percent(facts[name]) for name in ("flagged", "precision", "recall")),
            ],
            ["Flagging everybody", *map(percent, (1, facts["precision_flagging_all"], 1))],
        ]
        why = "" if self.share is None else f", to flag {percent(self.share)}"
        if "earnings" in facts:
            why = f", which earns most at a gain of {self.gain:g} and a cost of {self.cost:g}"
            earned = map(amount, (facts["earnings"], facts["earnings_flagging_all"]))
            rows = [[*row, cell] for row, cell in zip(rows, ["Earnings", *earned], strict=True)]
        title = f"Cut-off for {shortened(str(card.positive))}: {card.threshold}{why}."
        nobody = ["It flags none of these rows."] * (facts["flagged"] == 0)
        return ["", title, *aligned(rows, "<" + ">" * (len(rows[0]) - 1)), *nobody]


NO_CUT_OFF = CutOffFlags()
