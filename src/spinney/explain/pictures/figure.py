"""The whole picture of a tree: heading, drawing, legend and notes."""

import numpy as np

from spinney.explain.outline import Outline
from spinney.explain.pictures.colours import Colours, colours_of
from spinney.explain.pictures.indented import draw_indented
from spinney.explain.pictures.markup import MUTED, Style, Svg, box, element, picture
from spinney.explain.pictures.top_down import draw_top_down

_MARGIN = 16
_LEAST_WIDTH = 420
# A top-down drawing wider than this would be too small to read on a page.
_WIDEST = 1100
# What is drawn unless `max_depth` asks for more.
_MOST_NODES, _MOST_LEVELS = 2000, 100
_HEADING, _NOTE = Style(14, bold=True), Style(11, MUTED)


def legible_outline(outline: Outline) -> Outline:
    """The top levels of a tree that is too large for one picture."""
    fitting = int(np.searchsorted(np.cumsum(np.bincount(outline.nodes.depth)), _MOST_NODES + 1))
    depth = max(1, min(fitting - 1, _MOST_LEVELS))
    if depth >= outline.depth:
        return outline
    return Outline(outline.model, outline.tree, depth, outline.criteria is not None)


def tree_svg(outline: Outline, heading: str | None = None, widest: float = _WIDEST) -> Svg:
    """Top down if that fits the width, and otherwise with a line for each node."""
    colours = colours_of(outline)
    drawing = draw_top_down(outline, colours, widest) or draw_indented(outline, colours, widest)
    width = max(drawing.width, _LEAST_WIDTH)
    heading = heading or outline.heading
    parts: list[str] = []
    y = _paragraph(parts, heading, _HEADING, _MARGIN, width) + 12
    shift = f"translate({_MARGIN + (width - drawing.width) / 2:.0f} {y:.0f})"
    parts.append(element("g", "\n".join(drawing.parts), transform=shift))
    y = _legend(parts, colours, y + drawing.height + 14, width)
    for note in outline.notes:
        y = _paragraph(parts, note, _NOTE, y, width)
    return picture(parts, width + 2 * _MARGIN, y + _MARGIN, heading)


def _paragraph(parts: list[str], words: str, style: Style, y: float, width: float) -> float:
    for line in style.wrap(words, width, most_lines=5):
        parts.append(style.at(_MARGIN, y + style.leading / 2, line))
        y += style.leading
    return y


def _legend(parts: list[str], colours: Colours, y: float, width: float) -> float:
    x = 0.0
    for colour, meaning in colours.legend():
        words = _NOTE.clip(meaning, width - 15)
        length = 15 + _NOTE.width(words)
        if x and x + length > width:
            x, y = 0, y + 17
        parts.append(box(_MARGIN + x, y + 2, 10, 10, fill=colour, rx=2))
        parts.append(_NOTE.at(_MARGIN + x + 15, y + 7, words))
        x += length + 14
    return y + 18
