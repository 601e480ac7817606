"""The short texts of a picture."""

from spinney.explain.conditions import Interval, listed, or_missing, ordered_ends, sentence
from spinney.explain.outline import Branch, Outline, Visit
from spinney.explain.pictures.markup import Style, element, literal
from spinney.explain.wording import cell, quoted

_MOST_CATEGORIES = 6
_MOST_OUTPUTS = 4
_TOOLTIP_WIDTH = 4000


def branch_label(branch: Branch) -> str:
    """The values that take a branch, without the column's name or "or missing"."""
    column, condition = branch.column, branch.condition
    if not condition.takes_values:
        return "missing" if condition.missing else "none"
    if isinstance(condition, Interval):
        sign, bound = ("≤", condition.high) if condition.low is None else (">", condition.low)
        if bound is None:
            return "not missing"
        return f"{sign} {cell(bound, column.kind)}"
    if ends := ordered_ends(column, condition, branch.given):
        return f"≤ {quoted(ends[1])}" if ends[0] is None else f"≥ {quoted(ends[0])}"
    negated, categories = listed(column, condition, branch.given)
    if not categories:
        return "not missing"
    named = categories[: _MOST_CATEGORIES - 2] if len(categories) > _MOST_CATEGORIES else categories
    names, more = ", ".join(map(quoted, named)), len(categories) - len(named)
    return "not " * negated + names + (f" and {more:,} more" if more else "")


def also_missing(visit: Visit) -> bool:
    """Whether missing values come this way besides those that the label names."""
    branch = visit.branch
    return branch is not None and or_missing(branch.column, branch.condition)


def outcome_lines(outline: Outline, node: int) -> list[str]:
    texts = outline.outcome_texts(node)
    if len(texts) <= _MOST_OUTPUTS:
        return texts
    return [*texts[: _MOST_OUTPUTS - 1], f"and {len(texts) - _MOST_OUTPUTS + 1:,} more"]


def tooltip(outline: Outline, visit: Visit) -> str:
    """An SVG title with the node's test and outcome, for where the picture had to cut them."""
    branch = visit.branch
    test = sentence(branch.column, branch.condition, branch.given) if branch else "all rows"
    outcome = ", ".join(outcome_lines(outline, visit.node))
    words = f"{Style().clip(test, _TOOLTIP_WIDTH)}: {outcome} ({outline.size_text(visit.node)})"
    return element("title", literal(words))
