"""A wide or deep tree drawn with a line for each node, so that it keeps the width of a page."""

from dataclasses import dataclass, replace

from spinney.base.messages import percent
from spinney.explain.outline import Outline, Visit
from spinney.explain.pictures.colours import Colours
from spinney.explain.pictures.labels import also_missing, branch_label, outcome_lines, tooltip
from spinney.explain.pictures.markup import LINE, MUTED, Drawing, Style, box, element, stroke
from spinney.explain.wording import quoted

_TEST_WIDTH, _OUTCOME_WIDTH, _BAR_WIDTH, _GUTTER = 400, 230, 64, 14
# The indent shrinks between these so that the deepest node starts within `_INDENTS`.
_WIDEST_STEP, _NARROWEST_STEP, _INDENTS = 20, 5, 320
_LEAST_TEST_WIDTH, _CRITERIA_WIDTH = 160, 640
_LEADING, _PADDING, _DOT = 15, 5, 3.5
_PLAIN, _STRONG, _QUIET = Style(12), Style(12, bold=True), Style(11, MUTED)
_ASIDE = replace(_QUIET, italic=True)


@dataclass(frozen=True)
class _Row:
    visit: Visit
    x: float
    test: list[str]
    aside: str
    outcome: list[str]
    share: str
    size: str
    criteria: list[str]

    @property
    def height(self) -> float:
        return (self.main_lines + len(self.criteria)) * _LEADING + _PADDING

    @property
    def main_lines(self) -> int:
        return max(len(self.test), len(self.outcome))

    @property
    def test_end(self) -> float:
        return self.x + 9 + max(map(_PLAIN.width, self.test))


@dataclass(frozen=True)
class _Columns:
    """Where the outcome and the bar start, and where the share and the size end."""

    outcome: float
    share: float
    bar: float
    size: float


def _test(outline: Outline, visit: Visit) -> str:
    if visit.branch is None:
        return "all rows"
    label = branch_label(visit.branch)
    name = _PLAIN.clip(quoted(visit.branch.column.name), 1.5 * _TEST_WIDTH)
    return f"{name} {label}" if label[0] in "≤≥>" else f"{name}: {label}"


def _row(outline: Outline, visit: Visit, step: float, test_width: float) -> _Row:
    node, outcomes = visit.node, outline.outcomes(visit.node)
    texts, share = outcome_lines(outline, node), ""
    if len(outcomes) == 1 and outcomes[0].share is not None and outline.nodes.weight[node]:
        texts, share = [outcomes[0].text], percent(outcomes[0].share)
    hidden = outline.hidden(node)
    asides = ["or missing" * also_missing(visit), hidden and f"({hidden})"]
    return _Row(
        visit,
        x=_DOT + 1 + visit.depth * step,
        test=_PLAIN.wrap(_test(outline, visit), test_width, 4),
        aside=" ".join(filter(None, asides)),
        outcome=[line for text in texts for line in _STRONG.wrap(text, _OUTCOME_WIDTH, 2)],
        share=share,
        size=outline.size_text(node),
        criteria=[
            line
            for text in outline.figure_lines(node)
            for line in _QUIET.wrap(text, _CRITERIA_WIDTH, 8)
        ],
    )


def _columns(rows: list[_Row]) -> _Columns:
    outcome = max(row.test_end + _ASIDE.width(" " + row.aside) for row in rows) + _GUTTER
    share = outcome + max(_STRONG.width(line) for row in rows for line in row.outcome)
    share += max(_QUIET.width(row.share) for row in rows) + 6
    bar = share + 8
    size = bar + _BAR_WIDTH + 8 + max(_QUIET.width(row.size) for row in rows)
    ends = (row.x + 9 + _QUIET.width(line) for row in rows for line in row.criteria)
    return _Columns(outcome, share, bar, max(size, max(ends, default=0)))


def draw_indented(outline: Outline, colours: Colours, width: float) -> Drawing:
    test_width = min(_TEST_WIDTH, max(_LEAST_TEST_WIDTH, width / 2 - _GUTTER))
    step = max(_NARROWEST_STEP, min(_WIDEST_STEP, _INDENTS // max(1, outline.depth)))
    rows = [_row(outline, visit, step, test_width) for visit in outline.visits()]
    columns = _columns(rows)
    bands, branches, nodes = [], [], []
    middles: dict[int, float] = {}
    top = 0.0
    for number, row in enumerate(rows):
        node = row.visit.node
        middles[node] = y = top + (_LEADING + _PADDING) / 2
        if number % 2:
            bands.append(box(-4, top, columns.size + 8, row.height, fill="#f5f7f9"))
        if node:
            above = middles[int(outline.nodes.parent[node])]
            branches.append(f"M{row.x - step} {above}V{y}H{row.x}")
        parts = [tooltip(outline, row.visit), _dot(row, outline, colours, y), _test_text(row, y)]
        parts += _figures(row, outline, columns, y)
        thickness = 8 if outline.ends[node] else 3
        parts.append(colours.bar(node, columns.bar, y - thickness / 2, _BAR_WIDTH, thickness))
        nodes.append(element("g", "".join(parts), class_="node"))
        top += row.height
    return Drawing([*bands, stroke("".join(branches)), *nodes], columns.size, top)


def _dot(row: _Row, outline: Outline, colours: Colours, y: float) -> str:
    node = row.visit.node
    solid = outline.ends[node] and outline.nodes.weight[node] > 0
    fill, edge = (colours.colour(node), None) if solid else ("#fff", LINE)
    return element(
        "circle", cx=row.x, cy=y, r=_DOT if solid else _DOT - 0.5, fill=fill, stroke=edge
    )


def _test_text(row: _Row, y: float) -> str:
    lines = [_PLAIN.at(row.x + 9, y + at * _LEADING, line) for at, line in enumerate(row.test)]
    if row.aside:
        # Inside the last line, so that it follows the words whatever their real width.
        aside = element("tspan", f" {row.aside}", fill=MUTED, font_size=11, font_style="italic")
        lines[-1] = lines[-1].removesuffix("</text>") + aside + "</text>"
    for at, line in enumerate(row.criteria, row.main_lines):
        lines.append(_QUIET.at(row.x + 9, y + at * _LEADING, line))
    return "".join(lines)


def _figures(row: _Row, outline: Outline, columns: _Columns, y: float) -> list[str]:
    node = row.visit.node
    style = _QUIET
    if outline.ends[node]:
        style = _STRONG if outline.nodes.weight[node] else _PLAIN
    return [
        *(
            style.at(columns.outcome, y + at * _LEADING, line)
            for at, line in enumerate(row.outcome)
        ),
        _QUIET.at(columns.share, y, row.share, "end") if row.share else "",
        _QUIET.at(columns.size, y, row.size, "end"),
    ]
