"""A small tree that imitates a model of many, and how well it does."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spinney.base.messages import percent
from spinney.evaluation.evidence import Evidence
from spinney.evaluation.folds import cross_validate
from spinney.explain.wording import quoted
from spinney.learn.cart import Cart
from spinney.learners import learner_of
from spinney.model.boosted import Boosted
from spinney.model.derived import Calendar, Words
from spinney.model.features import Features
from spinney.model.model import Model
from spinney.scoring.designs import k_fold
from spinney.scoring.held_out import HeldOut
from spinney.tables.dataset import Dataset
from spinney.tables.target import Outputs, Target

_FOLDS = 5
_SMALL_TREE = Cart(max_depth=3, max_leaf_nodes=8, min_samples_leaf=0.01)


@dataclass(frozen=True, eq=False)
class Surrogate:
    model: Model
    # What it imitates: "forest", "booster" or "blend".
    subject: str
    agreement: str


def surrogate_of(evidence: Evidence, written: Callable[[float], str] = percent) -> Surrogate | None:
    """It learns the model's predictions, and is judged on rows that it left out.

    `written` gives a share as text.
    """
    held = evidence.held
    if len(held.rows) < _FOLDS:
        return None
    table = evidence.table.take(held.rows).narrowed()
    # A reader can make nothing of a test on a statistic or a combination.
    legible = tuple(one for one in evidence.model.derived if isinstance(one, Calendar | Words))
    features = Features(table.schema, legible).of(table)
    data = Dataset(features, _imitated(evidence)).with_weights(held.scored.weights)
    left_out, _ = cross_validate(_SMALL_TREE, data, k_fold(data.target, _FOLDS, None, seed=0))
    subject = _kind_of(evidence.model)
    small = replace(_SMALL_TREE.fit(data).model, schema=table.schema, derived=legible)
    return Surrogate(small, subject, _agreement(left_out, subject, written))


def _kind_of(model: Model) -> str:
    if all(isinstance(part, Boosted) for part in model.parts):
        return learner_of(model).title
    return "forest" if model.is_averaged else "blend"


def _imitated(evidence: Evidence) -> Target:
    model = evidence.model
    outputs, rows = model.outputs, evidence.held.rows
    predicted = evidence.portray(evidence.table.take(rows), rows)
    if outputs.classes is None:
        return Target(outputs, predicted)
    if (positive := model.positive) is None:
        return Target(outputs, model.winners(predicted).astype(np.int32)[:, None])
    # A rare class may never be the likelier one, which would leave no split to show.
    name = f"probability of {quoted(outputs.classes[0][positive])}"
    return Target(Outputs((name,)), np.ascontiguousarray(predicted[:, [positive]]))


def _agreement(held: HeldOut, subject: str, written: Callable[[float], str]) -> str:
    if held.target.classes is None:
        share = 1 - held.losses.ratio()
        if not math.isfinite(share):
            return f"Its agreement is undefined, since the {subject}'s predictions don't vary."
        amount = written(share) if share > 0 else "none"
        return f"It accounts for {amount} of the variance of the {subject}'s predictions."
    scored = held.scored
    same = np.average(held.predicted.argmax(axis=1) == scored.codes, weights=scored.row_weights)
    return (
        f"It agrees with the {subject}'s class for {written(same)} of rows; always giving the "
        f"commonest answer would for {written(scored.mean().max())}."
    )
