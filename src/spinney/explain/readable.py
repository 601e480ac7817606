"""One tree of any model, as text, rules, a picture or plain data."""

from typing import Any

from spinney.explain.flat import tree_dict
from spinney.explain.outline import Outline
from spinney.explain.pictures.dot import tree_dot
from spinney.explain.pictures.figure import legible_outline, tree_svg
from spinney.explain.pictures.markup import Svg
from spinney.explain.text import rules_text, tree_text
from spinney.model.model import Model


def to_text(model: Model, tree: int = 0, max_depth: int | None = None) -> str:
    """A line for each node: its test, outcome and rows."""
    return tree_text(Outline(model, tree, max_depth))


def to_rules(model: Model, tree: int = 0, max_depth: int | None = None) -> str:
    """A rule for each leaf, with the tests on each column merged, the highest rate first."""
    return rules_text(Outline(model, tree, max_depth))


def to_svg(model: Model, tree: int = 0, max_depth: int | None = None) -> Svg:
    """A picture. Without `max_depth`, a huge tree is cut to its top levels, and says so."""
    outline = Outline(model, tree, max_depth)
    return tree_svg(legible_outline(outline) if max_depth is None else outline)


def to_dot(model: Model, tree: int = 0, max_depth: int | None = None) -> str:
    """A graph in the language of Graphviz."""
    return tree_dot(Outline(model, tree, max_depth))


def to_dict(model: Model, tree: int = 0, max_depth: int | None = None) -> dict[str, Any]:
    """`columns`, `classes` and `nodes`, with exact thresholds, ready for JSON."""
    return tree_dict(Outline(model, tree, max_depth))
