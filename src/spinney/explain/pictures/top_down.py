"""A small tree drawn from the top down, with a box for each node."""

from dataclasses import dataclass
from itertools import zip_longest

from spinney.base.messages import percent
from spinney.explain.outline import Outline, Visit
from spinney.explain.pictures.colours import Colours
from spinney.explain.pictures.labels import also_missing, branch_label, outcome_lines, tooltip
from spinney.explain.pictures.markup import LINE, MUTED, Drawing, Style, box, element, stroke
from spinney.explain.wording import quoted

_MOST_NODES, _MOST_LEVELS = 80, 9
_TEXT_WIDTH, _LEAST_BOX = 150, 76
# Room for any threshold on one line.
_BOUND_WIDTH = 220
_FIGURE, _FIGURE_WIDTH = Style(11), 180
_PADDING, _BAR, _GAP, _STEM = 8, 5, 12, 11
_TITLE, _DETAIL = Style(13, bold=True), Style(11, MUTED)
_LABEL, _ASIDE = Style(12), Style(10.5, MUTED, italic=True)

Lines = list[tuple[str, Style]]
# A subtree's left and right edge at each of its levels, measured from the middle of its root.
Contour = list[tuple[float, float]]


@dataclass
class _Card:
    """A node's box, and above it the label of its branch."""

    visit: Visit
    label: Lines
    lines: Lines
    x: float = 0

    @property
    def width(self) -> float:
        return max(_width(self.lines) + 2 * _PADDING, _LEAST_BOX)

    @property
    def height(self) -> float:
        return _height(self.lines) + _BAR + 2 * _PADDING + 1


def _width(lines: Lines) -> float:
    return max((style.width(words) for words, style in lines), default=0)


def _height(lines: Lines) -> float:
    return sum(style.leading for _, style in lines)


def _wrapped(
    texts: list[str], style: Style, most_lines: int = 3, width: float = _TEXT_WIDTH
) -> Lines:
    return [(line, style) for text in texts if text for line in style.wrap(text, width, most_lines)]


def _card(outline: Outline, visit: Visit) -> _Card:
    node, outcomes = visit.node, outline.outcomes(visit.node)
    titles = outcome_lines(outline, node)
    details = [outline.true_rate(node), outline.rows(node), outline.hidden(node)]
    if not outline.ends[node]:
        if len(outcomes) == 1 and outcomes[0].share is None:
            # Under a column's name, a bare number would be taken for the threshold.
            verb = "would add" if outline.step else "predicts"
            titles = [f"{verb} {titles[0]}"]
        titles, details = [quoted(outline.column(node).name)], [*titles, *details]
    elif len(outcomes) == 1 and outcomes[0].share is not None and outline.nodes.weight[node]:
        titles, details = [outcomes[0].text], [percent(outcomes[0].share), *details]
    label: Lines = []
    if branch := visit.branch:
        width = _TEXT_WIDTH if branch.column.kind == "category" else _BOUND_WIDTH
        label = _wrapped([branch_label(branch)], _LABEL, 4, width)
    label += _wrapped(["or missing" * also_missing(visit)], _ASIDE)
    figures = _wrapped(outline.figures(node), _FIGURE, 8, _FIGURE_WIDTH)
    return _Card(visit, label, _wrapped(titles, _TITLE) + _wrapped(details, _DETAIL) + figures)


def _place(outline: Outline, cards: list[_Card]) -> float:
    """Set each card's x, pushing subtrees as close as their contours allow. Gives the width."""
    contours: dict[int, Contour] = {}
    for node in reversed(range(len(cards))):
        children = range(0) if outline.ends[node] else outline.nodes.children_of(node)
        below: Contour = []
        for child in children:
            contour = contours.pop(child)
            overlaps = [right - left for (_, right), (left, _) in zip(below, contour, strict=False)]
            cards[child].x = shift = max(overlaps, default=0) + _GAP
            moved = [(left + shift, right + shift) for left, right in contour]
            below = [((old or new)[0], (new or old)[1]) for old, new in zip_longest(below, moved)]
        middle = (cards[children[0]].x + cards[children[-1]].x) / 2 if children else 0
        for child in children:
            cards[child].x -= middle
        half = max(cards[node].width, _width(cards[node].label)) / 2
        contours[node] = [
            (-half, half),
            *((left - middle, right - middle) for left, right in below),
        ]
    cards[0].x = -min(left for left, _ in contours[0])
    for node in range(1, len(cards)):
        cards[node].x += cards[outline.nodes.parent[node]].x
    return cards[0].x + max(right for _, right in contours[0])


def draw_top_down(outline: Outline, colours: Colours, widest: float) -> Drawing | None:
    """None if the tree is too wide or deep for it."""
    if outline.size > _MOST_NODES or outline.depth > _MOST_LEVELS:
        return None
    visits = sorted(outline.visits(), key=lambda visit: visit.node)
    cards = [_card(outline, visit) for visit in visits]
    width = _place(outline, cards)
    if width > widest:
        return None
    parts: list[str] = []
    # One path, since separate ones would darken where siblings' branches overlap.
    branches: list[str] = []
    bottoms: dict[int, float] = {}
    y = 0.0
    for depth in range(outline.depth + 1):
        level = [card for card in cards if card.visit.depth == depth]
        rail = y + _STEM
        top = rail + max(_height(card.label) for card in level) + 2 * _STEM if depth else 0
        for card in level:
            if depth:
                parent = int(outline.nodes.parent[card.visit.node])
                branches.append(f"M{cards[parent].x:.1f} {bottoms[parent]}V{rail}H{card.x:.1f}")
                first = (rail + top - _height(card.label)) / 2
                branches.append(f"V{first - 1}m0 {_height(card.label) + 2}V{top}")
                parts += _centred(card.label, card.x, first)
            parts.append(_box(card, outline, colours, top))
            bottoms[card.visit.node] = top + card.height
        y = top + max(card.height for card in level)
    return Drawing([stroke("".join(branches), width=1.2), *parts], width, y)


def _centred(lines: Lines, x: float, y: float) -> list[str]:
    parts = []
    for words, style in lines:
        parts.append(style.at(x, y + style.leading / 2, words, "middle"))
        y += style.leading
    return parts


def _box(card: _Card, outline: Outline, colours: Colours, top: float) -> str:
    node, left = card.visit.node, card.x - card.width / 2
    empty, leaf = outline.nodes.weight[node] == 0, outline.nodes.leaf[node]
    frame = box(
        left,
        top,
        card.width,
        card.height,
        rx=6,
        fill=colours.fill(node),
        stroke=colours.colour(node) if leaf and not empty else LINE,
        stroke_dasharray="4 3" if empty or outline.hidden(node) else None,
    )
    bar_top = top + card.height - _PADDING - _BAR
    parts = [
        tooltip(outline, card.visit),
        frame,
        *_centred(card.lines, card.x, top + _PADDING - 2),
        colours.bar(node, left + _PADDING, bar_top, card.width - 2 * _PADDING, _BAR),
    ]
    return element("g", "".join(parts), class_="node")
