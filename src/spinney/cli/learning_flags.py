"""The flags of the commands that train: which columns to use, and how to score."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from spinney.cli.dataset import Dataset, Roles
from spinney.cli.flags import Text, Texts
from spinney.cli.task import Task
from spinney.scoring.plan import Plan

_COLUMN = Parameter(metavar="COLUMN")
SCORING = Group("Scoring", sort_key=2)

Seed = Annotated[int, Parameter(help="The same seed gives the same result.", metavar="N")]
Trees = Annotated[
    int | None, Parameter(help="How many trees a forest has. [default: 100]", metavar="N")
]


@Parameter(name="*", group=Group("Columns", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class ColumnFlags:
    task: Task | None = None
    """Text, true-or-false and two-valued targets are classes, unless this says otherwise."""
    drop: Annotated[Texts, _COLUMN] = ()
    """Leave this column out. May be repeated."""
    use: Annotated[Texts, _COLUMN] = ()
    """Keep this column although it looks like a row id or is constant. May be repeated."""
    weight: Annotated[Text, _COLUMN] = None
    """The column that holds each row's weight."""


@Parameter(name="*", group=SCORING)
@dataclass(frozen=True, kw_only=True)
class ScoringFlags:
    folds: Annotated[int | None, Parameter(metavar="N")] = None
    """Score by cross-validation with this many folds."""
    group: Annotated[Text, _COLUMN] = None
    """Score on unseen groups: the column that names each row's subject, shop or site."""
    time: Annotated[Text, _COLUMN] = None
    """Score forward in time: the column that holds each row's date or time."""
    horizon: Annotated[Text, Parameter(metavar="LENGTH")] = None
    """With --time, how far ahead to predict, such as 1d, 2w or 1mo."""

    def check(self) -> None:
        if self.folds is not None and self.folds < 2:
            raise ValueError(f"--folds must be at least 2, not {self.folds}.")
        if self.group is not None and self.time is not None:
            raise ValueError("Give --group or --time, not both: the one that new rows differ in.")
        if self.horizon is not None and self.time is None:
            raise ValueError("--horizon needs --time, the column that holds each row's time.")

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        return Plan(self.folds, dataset.placing.times, self.horizon, seed)


ALL_COLUMNS = ColumnFlags()
USUAL_SCORING = ScoringFlags()


def roles_of(target: str, columns: ColumnFlags, scoring: ScoringFlags) -> Roles:
    return Roles(target, **vars(columns), group=scoring.group, time=scoring.time)
