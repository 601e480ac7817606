"""From what the user asked for to a design."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinney.scoring import designs
from spinney.scoring.arrays import Rows
from spinney.scoring.designs import Design
from spinney.scoring.times import Times
from spinney.scoring.truth import Truth

_DEFAULT_FOLDS = 10
_LEAVE_ONE_OUT_BELOW = 30


@dataclass(frozen=True, eq=False)
class Plan:
    """`cv` is a fold count, "loo", "oob", (train, test) pairs, or None to let the data decide."""

    cv: int | str | Iterable[tuple[Any, Any]] | None = None
    times: Times | None = None
    horizon: Any = None
    seed: int | None = 0


def choose_design(
    plan: Plan, truth: Truth, groups: Rows | None = None, *, bags_suit: bool = False
) -> Design:
    """`bags_suit` says that the learner bootstraps with equal weights."""
    _check(plan, len(truth), groups)
    cv = plan.cv
    if cv is not None and not isinstance(cv, int | np.integer | str):
        return designs.given_splits(cv, len(truth), groups, plan.times)
    if plan.times is not None:
        count = designs.SCORED_BLOCKS if cv is None else int(cv)
        return designs.forward_in_time(truth, plan.times, plan.horizon, count)
    rows = truth.weighted(np.arange(len(truth)))
    units = len(rows) if groups is None else len(np.unique(groups[rows]))
    # One row or group is never out-of-bag, and the folds' error says so best.
    if cv == "oob" or (cv is None and bags_suit and units > 1):
        return designs.out_of_bag(len(truth), groups)
    if cv is not None and cv != "loo":
        return designs.k_fold(truth, int(cv), groups, plan.seed)
    if cv == "loo" or len(rows) < _LEAVE_ONE_OUT_BELOW or units < _DEFAULT_FOLDS:
        return designs.leave_one_out(truth, groups)
    return designs.k_fold(truth, _DEFAULT_FOLDS, groups, plan.seed)


def _check(plan: Plan, rows: int, groups: Rows | None) -> None:
    cv = plan.cv
    counted = isinstance(cv, int | np.integer) and cv >= 2
    listed = isinstance(cv, Iterable) and not isinstance(cv, str)
    if not (cv is None or counted or listed or cv in ("loo", "oob")):
        raise ValueError(
            f"cv is {cv!r}. Give a count of at least 2 folds, 'loo', 'oob', 'prefit' or a splitter."
        )
    if plan.horizon is not None and (plan.times is None or listed):
        raise ValueError(f"horizon is {plan.horizon!r}, which needs time and no splitter.")
    if plan.times is None:
        return
    plan.times.require_rows(rows)
    designs.refuse_groups_with_times(groups, plan.times)
    if isinstance(cv, str):
        raise ValueError(
            f"cv is {cv!r}, which would train on later rows. With time, leave cv out, "
            "or give the number of blocks to score."
        )
