"""A scorecard as plain data, which a pickle can keep whatever becomes of the classes behind it."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from spinney.scoring.designs import Design, Fold
from spinney.scoring.held_out import HeldOut
from spinney.scoring.measures import make_scorecard
from spinney.scoring.scorecard import Scorecard, held_out_of
from spinney.tables.target import Outputs, Target
from spinney.tables.times import Times

# What the held-out rows alone can't tell.
_OF_CARD = ("warnings", "shuffled_skill", "naive_skill", "naive_forecast")
_OPTIONAL = ("threshold", "bounds", "naive")
_OF_DESIGN = ("name", "units", "unit", "inflation", "mixes_rows", "periods")


def plain_card(card: Scorecard) -> dict[str, Any]:
    """For a card against the training mean."""
    held = held_out_of(card)
    design, target = held.design, held.target
    return {
        "card": {name: getattr(card, name) for name in _OF_CARD},
        "design": {name: getattr(design, name) for name in _OF_DESIGN},
        "folds": [fold.test for fold in design.folds],
        "times": design.times and (design.times.values, design.times.local),
        "outputs": {one.name: getattr(target.outputs, one.name) for one in fields(Outputs)},
        "target": (target.values, target.weights),
        "held": (held.rows, held.predicted, held.baseline),
        "optional": {name: getattr(held, name) for name in _OPTIONAL},
    }


def card_from_plain(plain: Mapping[str, Any]) -> Scorecard:
    times = plain["times"] and Times(*plain["times"])
    design = Design(**plain["design"], folds=tuple(map(Fold, plain["folds"])), times=times)
    target = Target(Outputs(**plain["outputs"]), *plain["target"])
    held = HeldOut(target, design, *plain["held"], **plain.get("optional", {}))
    return replace(make_scorecard(held), **plain["card"])
