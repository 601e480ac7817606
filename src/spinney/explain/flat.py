"""A tree as plain lists and dicts, ready for JSON."""

import math
import sys
from typing import Any

from spinney.explain.branches import branch_conditions, missing_child
from spinney.explain.conditions import Members, both
from spinney.explain.outline import Outline, Visit
from spinney.model.tree import Missing
from spinney.scoring.scorecard import plain

# JSON has no infinity. The largest float parts finite values in the same way.
_LARGEST = sys.float_info.max
_INFINITIES = (-math.inf, math.inf)


def tree_dict(outline: Outline) -> dict[str, Any]:
    model, outputs = outline.model, outline.model.outputs
    predictions = [plain(labels) for labels in model.labels(outline.value)]
    if outputs.classes is None:
        classes, values = None, outline.value.tolist()
    else:
        classes = _single_or_list([plain(labels) for labels in outputs.classes])
        shares = [block.tolist() for block in outputs.per_output(outline.value)]
        values = [_single_or_list(list(of_node)) for of_node in zip(*shares, strict=True)]
    nodes = [
        {"weight": float(weight), "value": value, "prediction": _single_or_list(prediction)}
        for weight, value, *prediction in zip(
            outline.nodes.weight[: outline.size], values, *predictions, strict=True
        )
    ]
    for visit in outline.visits():
        if not outline.ends[visit.node]:
            nodes[visit.node] |= _split(outline, visit)
    heading = {"heading": outline.heading} if model.is_forest else {}
    return {**heading, "columns": list(model.schema.names), "classes": classes, "nodes": nodes}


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
