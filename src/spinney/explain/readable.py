"""One tree of any model, as text, rules, a picture or plain data."""

import math
import sys
from typing import Any

from spinney.base.json_values import plain
from spinney.explain.conditions import Members, both, branch_conditions, missing_child
from spinney.explain.outline import Outline, Visit
from spinney.explain.pictures.dot import tree_dot
from spinney.explain.pictures.figure import legible_outline, tree_svg
from spinney.explain.pictures.markup import Svg
from spinney.explain.text import rules_text, tree_text
from spinney.learners import learner_of
from spinney.model.model import Model
from spinney.model.tree import Missing

# JSON has no infinity. The largest float parts finite values in the same way.
_LARGEST = sys.float_info.max
_INFINITIES = (-math.inf, math.inf)


def to_text(
    model: Model, tree: int = 0, max_depth: int | None = None, criteria: bool = False
) -> str:
    """A line for each node: its test, outcome and rows."""
    return tree_text(Outline(model, tree, max_depth, criteria))


def to_rules(model: Model, tree: int = 0, max_depth: int | None = None) -> str:
    """A rule for each leaf, with the tests on each column merged, the highest rate first."""
    return rules_text(Outline(model, tree, max_depth))


def to_svg(
    model: Model, tree: int = 0, max_depth: int | None = None, criteria: bool = False
) -> Svg:
    """A picture. Without `max_depth`, a huge tree is cut to its top levels, and says so."""
    outline = Outline(model, tree, max_depth, criteria)
    return tree_svg(legible_outline(outline) if max_depth is None else outline)


def to_dot(
    model: Model, tree: int = 0, max_depth: int | None = None, criteria: bool = False
) -> str:
    """A graph in the language of Graphviz."""
    return tree_dot(Outline(model, tree, max_depth, criteria))


def to_dict(model: Model, tree: int = 0, max_depth: int | None = None) -> dict[str, Any]:
    """`columns`, `classes` and `nodes`, with exact thresholds, ready for JSON."""
    return _as_dict(Outline(model, tree, max_depth))


def _as_dict(outline: Outline) -> dict[str, Any]:
    model, step = outline.model, outline.step
    labels = model.outputs.classes
    classes = None if labels is None else _single_or_list([plain(one) for one in labels])
    weights = outline.nodes.weight[: outline.size].tolist()
    nodes = [
        {"weight": weight, **outcome}
        for weight, outcome in zip(weights, _outcomes(outline), strict=True)
    ]
    if outline.true_rates is not None:
        for node, rates in zip(nodes, outline.true_rates.tolist(), strict=True):
            node["true_rates"] = rates
    for visit in outline.visits():
        if not outline.ends[visit.node]:
            nodes[visit.node] |= _split(outline, visit)
    heading: dict[str, Any] = {"heading": outline.heading} if learner_of(model).ensemble else {}
    if step:
        heading["step"] = {
            "round": step.round,
            "rounds": step.rounds,
            "unit": step.unit,
            "class": None if classes is None else classes[step.position],
            "text": " ".join(step.notes),
        }
    notes = outline.logarithm_note, outline.weekday_note, outline.weighting_note
    if note := " ".join(filter(None, notes)):
        heading["note"] = note
    columns = list(model.features.schema.names)
    return {**heading, "columns": columns, "classes": classes, "nodes": nodes}


def _outcomes(outline: Outline) -> list[dict[str, Any]]:
    model, outputs, values = outline.model, outline.outputs, outline.value.tolist()
    if outline.step:
        # A step predicts nothing by itself.
        return [{"value": value} for value in values]
    if outputs.classes is not None:
        shares = [block.tolist() for block in outputs.per_output(outline.value)]
        values = [_single_or_list(list(of_node)) for of_node in zip(*shares, strict=True)]
    predictions = [plain(labels) for labels in model.labels(outline.value)]
    return [
        {"value": value, "prediction": _single_or_list(prediction)}
        for value, *prediction in zip(values, *predictions, strict=True)
    ]


def _single_or_list(of_outputs: list[Any]) -> Any:
    return of_outputs[0] if len(of_outputs) == 1 else of_outputs


def _split(outline: Outline, visit: Visit) -> dict[str, Any]:
    nodes, node, column = outline.nodes, visit.node, outline.column(visit.node)
    split: dict[str, Any] = {"column": column.name, "children": list(nodes.children_of(node))}
    if column.kind == "category":
        given = visit.path.get(int(nodes.column[node]))
        narrowed = [both(given, own) for own in branch_conditions(nodes, node, column)]
        split["categories"] = [
            [str(value) if value in _INFINITIES else value for value in members.categories(column)]
            for members in narrowed
            if isinstance(members, Members)
        ]
    else:
        split["threshold"] = max(-_LARGEST, min(float(nodes.number[node]), _LARGEST))
    shared = nodes.missing[node] == Missing.SHARED
    return split | {"missing": "shared" if shared else missing_child(nodes, node)}
