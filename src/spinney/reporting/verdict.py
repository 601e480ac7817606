"""The report's opening: how much better than no model, and how sure that is."""

import math

from spinney.scoring.scorecard import Scorecard


def verdict(card: Scorecard) -> tuple[str, str]:
    error, baseline = "the model's squared error", "always predicting the training mean"
    if card.classes is not None:
        error = "the squared error of the model's probabilities"
        baseline = "always giving each class its share of the training rows"
    if not math.isfinite(card.skill):
        return (
            f"The model's skill is undefined, so it can't be compared with {baseline}.",
            "The warnings below say why.",
        )
    change = f"{_change(card.skill)} than" if card.skill else "the same as"
    return (
        f"On unseen rows, {error} is {change} that of {baseline}.",
        _certainty(*card.interval),
    )


def _certainty(low: float, high: float) -> str:
    if not (math.isfinite(low) and math.isfinite(high)):
        return "There is no interval, so how sure that is can't be said."
    if low > 0:
        span, meaning = f"{_size(low)} to {_change(high)}", "the gain is unlikely to be chance"
    elif high < 0:
        span, meaning = f"{_size(high)} to {_change(low)}", "the model is worse than no model"
    else:
        span, meaning = f"{_change(low)} to {_change(high)}", "it may be no better than no model"
    return f"The 95% interval runs from {span}, so {meaning}."


def _change(skill: float) -> str:
    return f"{_size(skill)} {'higher' if skill < 0 else 'lower'}"


def _size(skill: float) -> str:
    """Whole percentages, but never rounded to none or all."""
    size = abs(skill)
    if 0 < size < 0.0005:
        return "under 0.1%"
    if 0.9995 <= skill < 1:
        return "over 99.9%"
    if size >= 1e6:
        return f"{100 * size:.2g}%"
    return f"{size:.1%}" if 0 < size < 0.095 or 0.985 < skill < 1 else f"{size:,.0%}"
