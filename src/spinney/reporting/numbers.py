"""The report's one way to write a share and an amount. Scores are written as on the card."""

import math

from spinney.explain import wording


def share(value: float) -> str:
    """Whole percentages, with a decimal near none or all, and never rounded to either."""
    if not math.isfinite(value):
        return "–"
    if 0 < value < 0.0005:
        return "under 0.1%"
    if 0.9995 <= value < 1 - 1e-12:
        return "over 99.9%"
    if value >= 1e6:
        return f"{100 * value:.2g}%"
    return f"{value:.1%}" if 0 < value < 0.095 or 0.985 < value < 0.9995 else f"{value:,.0%}"


def amount(value: float, digits: int = 4) -> str:
    """With commas from a thousand on, as counts have."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e4 else wording.amount(value, digits)


def span(low: float, high: float) -> str:
    """A column's range. Whole numbers that could be years go without commas."""
    years = all(1000 <= end < 3000 and end == round(end) for end in (low, high))
    return " to ".join(f"{end:.0f}" if years else amount(end, 6) for end in (low, high))
