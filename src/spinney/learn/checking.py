"""Refusing settings that are out of range, or that don't suit the table."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from spinney.learn.settings import Settings
from spinney.learn.training import Training
from spinney.model.tree import MAX_COLUMNS
from spinney.tables.target import Outputs

CLASS_CRITERIA = ("gini", "entropy", "log_loss")
REGRESSION_CRITERIA = ("squared_error", "absolute_error", "poisson")
MAX_ROWS = 2**30

Rule = Callable[[Any], bool]


def _whole(least: int) -> Rule:
    return lambda value: isinstance(value, Integral) and int(value) >= least


def _real(fits: Callable[[float], bool]) -> Rule:
    return lambda value: isinstance(value, Real) and fits(float(value))


def _share(fits: Callable[[float], bool]) -> Rule:
    return lambda value: not isinstance(value, Integral) and _real(fits)(value)


def _among(*options: str | None) -> Rule:
    return lambda value: (value is None or isinstance(value, str)) and value in options


def _flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


_NONE = _among(None)
_SIZE = _real(lambda value: 0 <= value < math.inf)
_UP_TO_ALL = _share(lambda value: 0 < value <= 1)

# For each setting: what it must be, in words, and the rules of which one must hold.
_RULES: dict[str, tuple[str, list[Rule]]] = {
    "n_jobs": (
        "None or a whole number other than 0",
        [_NONE, lambda value: isinstance(value, Integral) and value != 0],
    ),
    "splitter": ("'best' or 'random'", [_among("best", "random")]),
    "max_depth": ("None or a whole number from 1", [_NONE, _whole(1)]),
    "min_samples_split": ("a whole number from 2, or a share in (0, 1]", [_whole(2), _UP_TO_ALL]),
    "min_samples_leaf": (
        "a whole number from 1, or a share in (0, 1)",
        [_whole(1), _share(lambda value: 0 < value < 1)],
    ),
    "min_weight_fraction_leaf": ("from 0 to 0.5", [_real(lambda value: 0 <= value <= 0.5)]),
    "max_features": (
        "None, 'sqrt', 'log2', a whole number from 1, or a share in (0, 1]",
        [_among(None, "sqrt", "log2"), _whole(1), _UP_TO_ALL],
    ),
    "max_leaf_nodes": ("None or a whole number from 2", [_NONE, _whole(2)]),
    "min_impurity_decrease": ("a number from 0", [_SIZE]),
    "ccp_alpha": ("a number from 0, or 'cv' for a single tree", [_SIZE, _among("cv")]),
    "monotonic_cst": (
        "None, or -1, 0 or 1 for each column",
        [_NONE, lambda value: hasattr(value, "__len__") and not isinstance(value, str)],
    ),
    "class_weight": (
        "None, 'balanced', 'balanced_subsample' for a forest, a dict, or a list of dicts",
        [
            _among(None, "balanced", "balanced_subsample"),
            lambda value: isinstance(value, Mapping | list),
        ],
    ),
    "n_estimators": ("a whole number from 1", [_whole(1)]),
    "bootstrap": ("True or False", [_flag]),
    "max_samples": (
        "None, a whole number from 1, or a share above 0",
        [_NONE, _whole(1), _share(lambda value: 0 < value < math.inf)],
    ),
    "shrinkage": ("a number from 0, or 'auto'", [_SIZE, _among("auto")]),
    "quantiles": ("True or False", [_flag]),
    "confidence": ("above 0 and at most 0.5", [_real(lambda value: 0 < value <= 0.5)]),
    "min_cases": ("a whole number from 1", [_whole(1)]),
    "prune": ("True or False", [_flag]),
    "subtree_raising": ("True or False", [_flag]),
}


def refusal(name: str, wanted: str, value: object) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}. Got {value!r} instead.")


def check_ranges(settings: Settings) -> None:
    """The checks that need no table."""
    for name, (wanted, rules) in _RULES.items():
        value = getattr(settings, name)
        if not any(rule(value) for rule in rules):
            raise refusal(name, wanted, value)
    if settings.is_forest and settings.ccp_alpha == "cv":
        raise refusal("ccp_alpha", "a number from 0 in a forest", "cv")
    if not settings.is_forest and settings.class_weight == "balanced_subsample":
        raise refusal("class_weight", "'balanced' or a dict in a single tree", "balanced_subsample")
    if settings.is_forest and not settings.bootstrap:
        if settings.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`."
            )
        if settings.out_of_bag:
            raise ValueError("Out of bag estimation only available if bootstrap=True.")


def criterion_of(settings: Settings, outputs: Outputs) -> str:
    if settings.learner in ("id3", "c45") or settings.criterion == "log_loss":
        return "entropy"
    return settings.criterion or ("squared_error" if outputs.classes is None else "gini")


def _check_criterion(settings: Settings, training: Training) -> None:
    classify = training.target.outputs.classes is not None
    if settings.learner in ("id3", "c45"):
        if not classify:
            raise ValueError(
                f"{settings.learner} predicts classes, but the task is regression. Use cart or a "
                "forest, or treat the target as classes."
            )
        return
    options = CLASS_CRITERIA if classify else REGRESSION_CRITERIA
    if not _among(None, *options)(settings.criterion):
        raise refusal("criterion", f"one of {', '.join(options)}", settings.criterion)
    if settings.criterion == "poisson":
        values, weights = training.target.values, training.weights
        if (values < 0).any():
            raise ValueError(
                "Some value(s) of y are negative which is not allowed for Poisson regression."
            )
        if not (values if weights is None else values[weights > 0]).any(axis=0).all():
            raise ValueError(
                "Sum of y is not strictly positive which is necessary for Poisson regression."
            )


def is_constrained(settings: Settings) -> bool:
    given = settings.monotonic_cst
    if given is None:
        return False
    return bool(np.any(np.array(list(given.values() if isinstance(given, Mapping) else given))))


def _check_forest(settings: Settings, training: Training) -> None:
    # Shrinkage pulls small leaves further than large ones, which can reverse their order.
    if settings.shrinkage not in (0, "auto") and is_constrained(settings):
        raise refusal("shrinkage", "0 or 'auto' with monotonic_cst", settings.shrinkage)
    outputs = training.target.outputs
    if settings.quantiles and (outputs.classes is not None or len(outputs) > 1):
        found = "classes" if outputs.classes is not None else f"{len(outputs)} outputs"
        raise ValueError(
            f"quantiles=True needs one numeric target, but this one has {found}. Leave quantiles "
            "out, or fit a regression forest for each number."
        )


def checked(settings: Settings, training: Training) -> Settings:
    """The settings with their criterion filled in."""
    check_ranges(settings)
    rows, columns = training.table.values.shape
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} and "
            f"{MAX_COLUMNS:,}. Fit it in parts with spinney.dask."
        )
    if settings.is_forest:
        _check_forest(settings, training)
    _check_criterion(settings, training)
    return replace(settings, criterion=criterion_of(settings, training.target.outputs))
