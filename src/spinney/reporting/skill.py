"""The skill and its interval as sentences."""

import math

from spinney.reporting.numbers import share
from spinney.scoring.scorecard import Scorecard, held_out_of


def in_words(card: Scorecard) -> str:
    return " ".join(filter(None, [*_against_baseline(card), _against_naive(card)]))


def _against_baseline(card: Scorecard) -> tuple[str, str]:
    """How much better than no model, and how sure that is."""
    error, baseline = "the model's squared error", "always predicting the training mean"
    if card.classes is not None:
        error = "the squared error of the model's probabilities"
        baseline = "always giving each class its share of the training rows"
    given, rival = held_out_of(card).given, "no model"
    if given is not None:
        baseline, rival = given.title, "that baseline"
    if not math.isfinite(card.skill):
        return (
            f"The model's skill is undefined, so it can't be compared with {baseline}.",
            "The warnings say why.",
        )
    change = f"{_change(card.skill)} than" if card.skill else "the same as"
    return (
        f"On unseen rows, {error} is {change} that of {baseline}.",
        _certainty(*card.interval, rival),
    )


def _against_naive(card: Scorecard) -> str:
    skill, name = card.naive_skill, card.naive_forecast
    if skill is None or name is None or not math.isfinite(skill):
        return ""
    change = f"{_change(skill)} than" if skill else "the same as"
    return f"Its squared error is {change} that of the best naive forecast, {name}."


def _certainty(low: float, high: float, rival: str) -> str:
    if not (math.isfinite(low) and math.isfinite(high)):
        return "There is no interval, so how sure that is can't be said."
    if low > 0:
        span, meaning = f"{share(abs(low))} to {_change(high)}", "the gain is unlikely to be chance"
    elif high < 0:
        span, meaning = f"{share(abs(high))} to {_change(low)}", f"the model is worse than {rival}"
    else:
        span, meaning = f"{_change(low)} to {_change(high)}", f"it may be no better than {rival}"
    return f"The 95% interval runs from {span}, so {meaning}."


def _change(skill: float) -> str:
    return f"{share(abs(skill))} {'higher' if skill < 0 else 'lower'}"
