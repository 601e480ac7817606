"""What a learner is, how it declares its settings, and what its fit gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from spinney.base.arrays import Floats
from spinney.base.json_values import plain
from spinney.base.messages import counted
from spinney.base.progress import Progress
from spinney.learn.bags import Bags
from spinney.learn.workers import ONE_THREAD, Workers
from spinney.model.model import Model
from spinney.model.part import Part
from spinney.model.tree import MAX_COLUMNS
from spinney.scoring import designs
from spinney.scoring.held_out import HeldOut, from_bags
from spinney.tables.dataset import Dataset
from spinney.tables.target import Outputs

Rule = Callable[[Any], bool]
MAX_ROWS = 2**30


def setting(default: Any, wanted: str, *rules: Rule) -> Any:
    """A field that users may set. One of `rules` must hold; `wanted` says so in words."""
    return field(default=default, metadata={"wanted": wanted, "rules": rules})


def switch(default: bool) -> Any:
    return setting(default, "True or False", lambda value: isinstance(value, bool | np.bool_))


def check_ranges(settings: Any) -> None:
    for entry in fields(settings):
        value = getattr(settings, entry.name)
        if entry.metadata and not any(rule(value) for rule in entry.metadata["rules"]):
            raise refusal(entry.name, entry.metadata["wanted"], value)


def refusal(name: str, wanted: str, value: object) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}. Got {value!r} instead.")


def whole(least: int) -> Rule:
    return lambda value: isinstance(value, Integral) and int(value) >= least


def real(fits: Callable[[float], bool]) -> Rule:
    return lambda value: isinstance(value, Real) and fits(float(value))


def fraction(fits: Callable[[float], bool]) -> Rule:
    return lambda value: not isinstance(value, Integral) and real(fits)(value)


def among(*options: str | None) -> Rule:
    return lambda value: (value is None or isinstance(value, str)) and value in options


NONE = among(None)
SIZE = real(lambda value: 0 <= value < math.inf)


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    # The rows that `bags` and `out_of_bag` are about.
    data: Dataset
    bags: Bags | None = None
    # Rows x width, NaN for a row that every tree drew; None unless it was asked for.
    out_of_bag: Floats | None = None

    def held_out(self) -> HeldOut:
        """The out-of-bag predictions, beside their baselines."""
        assert self.out_of_bag is not None
        if self.model.scores_text:
            raise ValueError(
                "A score of free text has learnt from every row, so no row is out of bag. Leave cv "
                "out, or give a number of folds."
            )
        design = designs.out_of_bag(len(self.data), self.data.groups)
        held = from_bags(self.data.target, design, self.out_of_bag)
        return replace(held, given=self.data.placing.baseline)


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A way from rows to a model. Its fields are its settings, in range once it is made."""

    # For `--model` and the model file; and for people.
    name: ClassVar[str]
    title: ClassVar[str]
    classes_only: ClassVar[bool] = False
    # Whether its models are many trees, so that no one of them shows what is predicted.
    ensemble: ClassVar[bool] = False
    # The setting that says how many trees there are, or at most.
    trees_setting: ClassVar[str | None] = None
    # Whether workers should each fit a fold of their own, since one fit is hard to share out.
    folds_side_by_side: ClassVar[bool] = False
    # How many folds score it, where the user leaves that open.
    default_folds: ClassVar[int] = designs.DEFAULT_FOLDS
    # How to get a smaller model, for when an export can't hold one.
    to_shrink: ClassVar[str] = "fit it on fewer rows"

    # From 0 to 2**64 - 1.
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(self)

    @abstractmethod
    def fit(
        self, data: Dataset, workers: Workers = ONE_THREAD, progress: Progress | None = None
    ) -> Fitted:
        """It starts with `check`."""

    def check(self, data: Dataset) -> None:
        """Refuse rows that don't suit the learner or its settings."""
        rows, columns = data.table.values.shape
        if rows > MAX_ROWS or columns > MAX_COLUMNS:
            raise ValueError(
                f"The table has {rows:,} rows and {columns:,} columns; the limits are "
                f"{MAX_ROWS:,} and {MAX_COLUMNS:,}. Fit it in parts with spinney.dask."
            )
        if self.classes_only and data.outputs.classes is None:
            raise ValueError(
                f"{self.name} predicts classes, but the task is regression. Use cart or a "
                "forest, or treat the target as classes."
            )

    def settled(self, data: Dataset, threads: int = 1) -> Self:
        """With any setting that a pilot chooses, so that a model and its folds all share it."""
        return self

    def settled_like(self, model: Model) -> Self:
        """As `settled`, but with what was chosen for this model of its own."""
        return self

    def model_of(self, part: Part, data: Dataset, threads: int = 1, **chosen: Any) -> Model:
        """`chosen` has any setting that the fit chose for itself."""
        settings = plain({"learner": self.name, **self.settings(), **chosen})
        baseline, mark = data.target.mean(), data.fingerprint(threads)
        sketch = data.sketch().for_model_of(part.node_count)
        return Model(
            data.schema, data.outputs, (part,), self.name, baseline, mark, sketch, settings=settings
        )

    @property
    def reads_text(self) -> bool:
        """Whether its table should keep any columns of free text."""
        return False

    def settings(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From those of the values that are its settings."""
        return cls(
            **{entry.name: values[entry.name] for entry in fields(cls) if entry.name in values}
        )

    @classmethod
    def settable(cls) -> dict[str, Any]:
        """The settings that a user may name, with their defaults."""
        return {entry.name: entry.default for entry in fields(cls) if entry.metadata}

    @classmethod
    def recommended(cls, *, classify: bool) -> dict[str, Any]:
        """What the command line sets unless told otherwise."""
        return {}

    @classmethod
    def trees_per_step(cls, outputs: Outputs, parts: int) -> int:
        """How many trees each step of `trees_setting` adds, for a table in so many parts."""
        return 1

    @classmethod
    def describe(cls, model: Model) -> str:
        """Such as "CART tree with 9 leaves"."""
        if cls.ensemble:
            return f"{cls.title} of {counted(model.tree_count, 'tree')}"
        return f"{cls.title} with {counted(int(model.nodes().leaf.sum()), 'leaf', 'leaves')}"

    @classmethod
    def remarks(cls, model: Model) -> list[str]:
        """Lines to follow the description, on what the fit chose and why."""
        return []

    # How it can be scored.

    def bags_suit(self, data: Dataset) -> bool:
        """Whether out-of-bag rows give a fair score, so that no folds are needed."""
        return False

    @property
    def draws_units_alike(self) -> bool:
        """Whether bags of whole groups would give much the same model as its bags of rows."""
        return False

    def trimmed(self, design: designs.Design) -> designs.Design:
        """The default design, without any folds that aren't worth this learner's time."""
        return design

    def with_out_of_bag(self) -> Self:
        """The learner whose fits have out-of-bag predictions."""
        raise ValueError("Only a forest that bootstraps has out-of-bag rows. Score with folds.")

    def for_scoring(self) -> Self:
        """Without the work that changes no prediction or interval."""
        return self

    def for_fold(self, data: Dataset) -> Self:
        """For a fold's training rows, which may lack what the whole table has."""
        return self.for_scoring()


@dataclass(frozen=True, kw_only=True)
class TreeLearner(Learner):
    """A learner of one tree."""

    @abstractmethod
    def grow(self, data: Dataset, threads: int) -> Model:
        """`data` has been checked."""

    def fit(
        self, data: Dataset, workers: Workers = ONE_THREAD, progress: Progress | None = None
    ) -> Fitted:
        self.check(data)
        [model] = workers.map(partial(self._job, data), range(1), progress)
        return Fitted(model, data)

    @staticmethod
    def is_mixed_leaf(model: Model) -> bool:
        """Whether the tree has no split, although its rows' targets differ."""
        return model.node_count == 1 and bool(model.nodes().loss[0] > 0)

    @staticmethod
    def how_to_unprune(setting: str) -> str:
        return (
            "Only one leaf is left after pruning. To see the whole tree, fit with "
            f"{setting} (--set {setting})."
        )

    def _job(self, data: Dataset, numbers: range, threads: int) -> list[Model]:
        return [self.grow(data, threads)]
