"""What CART and the forests share: their settings, and the way from those to the exact grower."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np

from spinney.base.arrays import Floats
from spinney.core.exact.problem import Rules
from spinney.learn.constraints import monotone_setting, monotone_signs
from spinney.learn.grower import Grower
from spinney.learn.learner import (
    NONE,
    SIZE,
    Learner,
    among,
    fraction,
    real,
    refusal,
    setting,
    whole,
)
from spinney.model.averaged import Averaged
from spinney.model.criteria import CRITERIA, spellings
from spinney.model.tree import Tree
from spinney.tables.dataset import Dataset
from spinney.tables.target import Outputs, Target

_NO_LIMIT = 2**31 - 1
_UP_TO_ALL = fraction(lambda value: 0 < value <= 1)


@dataclass(frozen=True, kw_only=True)
class ExactLearner(Learner):
    """A learner on the exact grower. The names and meanings are scikit-learn's."""

    # None is the task's first in `CRITERIA`. Which names will do depends on the task.
    criterion: str | None = setting(None, "a name", lambda _: True)
    max_depth: int | None = setting(None, "None or a whole number from 1", NONE, whole(1))
    min_samples_split: int | float = setting(
        2, "a whole number from 2, or a share in (0, 1]", whole(2), _UP_TO_ALL
    )
    min_samples_leaf: int | float = setting(
        1,
        "a whole number from 1, or a share in (0, 1)",
        whole(1),
        fraction(lambda value: 0 < value < 1),
    )
    min_weight_fraction_leaf: float = setting(
        0.0, "from 0 to 0.5", real(lambda value: 0 <= value <= 0.5)
    )
    max_features: int | float | str | None = setting(
        None,
        "None, 'sqrt', 'log2', a whole number from 1, or a share in (0, 1]",
        among(None, "sqrt", "log2"),
        whole(1),
        _UP_TO_ALL,
    )
    max_leaf_nodes: int | None = setting(None, "None or a whole number from 2", NONE, whole(2))
    min_impurity_decrease: float = setting(0.0, "a number from 0", SIZE)
    ccp_alpha: float | Literal["cv"] = setting(
        0.0, "a number from 0, or 'cv' for a single tree", SIZE, among("cv")
    )
    monotonic_cst: Any = monotone_setting()
    class_weight: Any = setting(
        None,
        "None, 'balanced', 'balanced_subsample' for a forest, a dict, or a list of dicts",
        among(None, "balanced", "balanced_subsample"),
        lambda value: isinstance(value, Mapping | list),
    )

    @property
    def random_cuts(self) -> bool:
        return False

    @property
    def constrained(self) -> bool:
        given = self.monotonic_cst
        if given is None:
            return False
        return bool(np.any(np.array(list(given.values() if isinstance(given, Mapping) else given))))

    def criterion_for(self, outputs: Outputs) -> str:
        """Its name in `CRITERIA`."""
        options = spellings(classify=outputs.classes is not None)
        if not among(None, *options)(self.criterion):
            raise refusal("criterion", f"one of {', '.join(options)}", self.criterion)
        return options[self.criterion or next(iter(options))]

    def check(self, data: Dataset) -> None:
        super().check(data)
        if CRITERIA[self.criterion_for(data.outputs)].needs_counts:
            _require_counts(data.target)

    def for_fold(self, data: Dataset) -> Self:
        # Early or rare counts can all be 0, and then any tree predicts 0.
        empty = (
            CRITERIA[self.criterion_for(data.outputs)].needs_counts and not data.target.values.any()
        )
        return replace(self.for_scoring(), criterion=None) if empty else self.for_scoring()

    def rules(self, data: Dataset) -> Rules:
        """The settings as the grower takes them: checked against the table, in whole numbers."""
        rows, columns = data.table.values.shape
        min_leaf = _rows(self.min_samples_leaf, rows)
        max_features = min(columns_per_split(self.max_features, columns), columns)
        return Rules(
            criterion=self.criterion_for(data.outputs),
            random_cuts=self.random_cuts,
            random_ties=self.ensemble or max_features < columns,
            tree_orders=self.ensemble or self.random_cuts,
            max_depth=min(self.max_depth or _NO_LIMIT, _NO_LIMIT),
            min_split=max(_rows(self.min_samples_split, rows), 2 * min_leaf),
            min_leaf=min_leaf,
            max_features=max_features,
            max_leaves=min(self.max_leaf_nodes or 0, _NO_LIMIT),
            min_weight_share=self.min_weight_fraction_leaf,
            min_decrease=self.min_impurity_decrease,
        )

    def grower(self, data: Dataset, weights: Floats | None = None, threads: int = 1) -> Grower:
        monotone = monotone_signs(self.monotonic_cst, data.schema, data.outputs)
        return Grower(data.table, data.target, self.rules(data), monotone, weights, threads)

    def part_of(self, trees: Iterable[Tree], data: Dataset) -> Averaged:
        return Averaged(
            tuple(trees), len(data.schema), data.outputs, self.criterion_for(data.outputs)
        )


def _require_counts(target: Target) -> None:
    if (target.values < 0).any():
        raise ValueError(
            "Some value(s) of y are negative which is not allowed for Poisson regression."
        )
    if not target.values[target.weighted()].any(axis=0).all():
        raise ValueError(
            "Sum of y is not strictly positive which is necessary for Poisson regression."
        )


def columns_per_split(max_features: int | float | str | None, columns: int) -> int:
    if max_features is None:
        return columns
    if isinstance(max_features, str):
        return max(1, math.isqrt(columns) if max_features == "sqrt" else columns.bit_length() - 1)
    if isinstance(max_features, Integral):
        return int(max_features)
    return max(1, int(max_features * columns))


def _rows(size: int | float, rows: int) -> int:
    return min(int(size) if isinstance(size, Integral) else math.ceil(size * rows), _NO_LIMIT)
