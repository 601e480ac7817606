"""The flags of the commands that train: the learner, the columns to use, and how to score."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from cyclopts import Group, Parameter

from spinney.base.messages import nearest
from spinney.cli.flags import Text, Texts
from spinney.learn.learner import Learner
from spinney.learners import LEARNERS
from spinney.model.file import LIMITS
from spinney.scoring.designs import Plan
from spinney.tables.roles import Roles
from spinney.tables.target import Outputs
from spinney.tables.task import Task

_COLUMN = Parameter(metavar="COLUMN")
SCORING = Group("Scoring", sort_key=2)

if TYPE_CHECKING:
    LearnerName = str
else:
    LearnerName = Literal[*LEARNERS]

Seed = Annotated[int, Parameter(help="The same seed gives the same result.", metavar="N")]
Trees = Annotated[
    int | None,
    Parameter(help="How many trees a forest has (100), or a booster's most rounds.", metavar="N"),
]
ForestTrees = Annotated[
    int | None, Parameter(help="How many trees a forest has. [default: 100]", metavar="N")
]
LogTarget = Annotated[
    bool, Parameter(help="Fit the logarithm of a skewed target, and predict in its own units.")
]
# Parameters of the Python classes that have a flag of their own here.
_FLAGS = {
    "random_state": "--seed",
    "seed": "--seed",
    "n_jobs": "--jobs",
    "categorical_features": "--categorical",
    "positive": "--positive",
    "threshold": "--threshold",
    "trees": "--trees",
}
_WORDS = {"true": True, "false": False, "none": None, "null": None}


@Parameter(name="*", group=Group("Columns", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class ColumnFlags:
    task: Task | None = None
    """Text, true-or-false and two-valued targets are classes, unless this says otherwise."""
    positive: Annotated[Text, Parameter(metavar="CLASS")] = None
    """The class that cut-offs and plots are about; otherwise yes, true or 1, or the rarer one."""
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
    baseline: Annotated[Text, _COLUMN] = None
    """Score against your own forecast in this column, instead of the training mean."""

    def check(self) -> None:
        if self.folds is not None and self.folds < 2:
            raise ValueError(f"--folds must be at least 2, not {self.folds}.")
        if self.group is not None and self.time is not None:
            raise ValueError("Give --group or --time, not both: the one that new rows differ in.")
        if self.horizon is not None and self.time is None:
            raise ValueError("--horizon needs --time, the column that holds each row's time.")

    def plan(self, seed: int) -> Plan:
        return Plan(self.folds, self.horizon, seed)


ALL_COLUMNS = ColumnFlags()
USUAL_SCORING = ScoringFlags()


def roles_of(target: str, columns: ColumnFlags, scoring: ScoringFlags, *, text: bool) -> Roles:
    placing = {role: getattr(scoring, role) for role in ("group", "time", "baseline")}
    return Roles(target, **vars(columns), **placing, text=text)


def reads_text(learner: type[Learner], chosen: dict[str, Any]) -> bool:
    """It must be known before the table is read, and so before the task is."""
    return learner.of(learner.recommended(classify=False) | chosen).reads_text


def chosen_settings(
    learner: type[Learner],
    assignments: Sequence[str],
    trees: int | None,
    *,
    log_target: bool = False,
) -> dict[str, Any]:
    """What the flags ask for. It needs no table, so a mistake is found at once."""
    chosen = dict(_assignment(learner, text) for text in assignments)
    if trees is not None:
        if (name := learner.trees_setting) is None:
            own = "chooses its own" if learner.ensemble else "grows one tree"
            raise ValueError(
                f"--trees is for forests and boosters, but --model {learner.name} {own}."
            )
        if trees < 1:
            raise ValueError(f"--trees must be at least 1, not {trees}.")
        if chosen.setdefault(name, trees) != trees:
            raise ValueError(f"--trees and --set {name} disagree. Give one of them.")
    if log_target:
        if "log_target" not in learner.settable():
            raise ValueError(
                f"--log-target is for forests and boosters, but --model {learner.name} grows one "
                "tree. Choose another model, or leave it out."
            )
        if not chosen.setdefault("log_target", True):
            raise ValueError("--log-target and --set log_target disagree. Give one of them.")
    learner(**chosen)
    return chosen


def configured(
    learner: type[Learner], chosen: dict[str, Any], seed: int, outputs: Outputs, parts: int = 1
) -> Learner:
    """With what it recommends for the task, but for the `chosen` settings."""
    classify = outputs.classes is not None
    if learner.classes_only and not classify:
        raise ValueError(
            f"--model {learner.name} predicts classes, but the task is regression. Use cart or a "
            "forest, or if the target's numbers are classes, add --task classification."
        )
    advised = learner.recommended(classify=classify)
    if (name := learner.trees_setting) is not None and name in advised:
        # Left to itself, a learner gives a model that can be saved.
        advised[name] = min(advised[name], max(1, _most_in_file(learner, outputs, parts)))
    return learner.of({"seed": seed, **advised, **chosen})


def require_room_in_file(learner: Learner, outputs: Outputs, parts: int) -> None:
    """Refuse, before the work, a fit whose model might not be saved."""
    name, most = learner.trees_setting, _most_in_file(type(learner), outputs, parts)
    if name is not None and (asked := learner.settings()[name]) > most:
        trees = asked * learner.trees_per_step(outputs, parts)
        raise ValueError(
            f"With {name}={asked} the model could have {trees:,} trees, but a model file holds at "
            f"most {LIMITS['trees']:,}. Give --trees {most} or fewer."
        )


def _most_in_file(learner: type[Learner], outputs: Outputs, parts: int) -> int:
    return LIMITS["trees"] // learner.trees_per_step(outputs, parts)


def check_seed_and_jobs(seed: int, jobs: int) -> None:
    if not 0 <= seed < 2**64:
        raise ValueError(f"--seed must be from 0 to 2**64 - 1, not {seed}.")
    if jobs == 0:
        raise ValueError("--jobs is 0. Give a number of threads, or -1 for all cores.")


def _assignment(learner: type[Learner], text: str) -> tuple[str, Any]:
    name, equals, spelt = (part.strip() for part in text.partition("="))
    if not (name and equals and spelt):
        raise ValueError(f"--set takes NAME=VALUE, such as max_depth=5, not {text!r}.")
    name = name.replace("-", "_")
    if name not in learner.settable():
        raise ValueError(f"--model {learner.name} has no setting {name!r}.{_advice(learner, name)}")
    value = _value(spelt)
    # Python would take True for the number 1.
    declared = next(entry.type for entry in fields(learner) if entry.name == name)
    if isinstance(value, bool) and bool not in (declared, *get_args(declared)):
        raise ValueError(f"--set {name} can't be {spelt!r}: it is not a true-or-false setting.")
    return name, value


def _advice(learner: type[Learner], name: str) -> str:
    if name in _FLAGS:
        return f" Use {_FLAGS[name]}."
    if learner.trees_setting and any(name == other.trees_setting for other in LEARNERS.values()):
        return " Use --trees."
    if owners := [other.name for other in LEARNERS.values() if name in other.settable()]:
        return f" It belongs to {', '.join(owners)}."
    own = learner.settable()
    return nearest(name, own) or f" It has {', '.join(own) or 'none'}."


def _value(text: str) -> Any:
    """A number, list or dict where the text spells one, and otherwise the text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
