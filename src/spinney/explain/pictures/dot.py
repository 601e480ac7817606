"""A tree in the language of Graphviz."""

from spinney.explain.outline import Outline, Visit
from spinney.explain.pictures.colours import Colours, colours_of
from spinney.explain.pictures.labels import also_missing, branch_label, outcome_lines
from spinney.explain.pictures.markup import LINE, Style
from spinney.explain.wording import quoted

_LINE_WIDTH, _MOST_LINES = 480, 20


def tree_dot(outline: Outline) -> str:
    colours = colours_of(outline)
    caption = _label([outline.heading, *outline.notes])
    lines = [
        "digraph tree {",
        f'  graph [label={caption}, labelloc=t, fontname="Helvetica", ordering=out];',
        f'  node [shape=box, style="rounded,filled", color="{LINE}", fontname="Helvetica"];',
        f'  edge [color="{LINE}", fontname="Helvetica", fontsize=12];',
    ]
    for visit in outline.visits():
        lines += _statements(outline, visit, colours)
    return "\n".join([*lines, "}", ""])


def _statements(outline: Outline, visit: Visit, colours: Colours) -> list[str]:
    node = visit.node
    question = "" if outline.ends[node] else quoted(outline.column(node).name)
    details = [outline.true_rate(node), outline.rows(node), outline.hidden(node)]
    label = _label([question, *outcome_lines(outline, node), *details, *outline.figures(node)])
    statements = [f'  {node} [label={label}, fillcolor="{colours.fill(node)}"];']
    if visit.branch:
        label = _label([branch_label(visit.branch), "or missing" * also_missing(visit)])
        statements.append(f"  {outline.nodes.parent[node]} -> {node} [label={label}];")
    return statements


def _label(texts: list[str]) -> str:
    lines = [
        line for text in texts if text for line in Style().wrap(text, _LINE_WIDTH, _MOST_LINES)
    ]
    # Graphviz reads backslash escapes and HTML entities even in a quoted label.
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'
