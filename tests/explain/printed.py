"""Reading back what a tree prints, with no help from the code that printed it."""

import datetime as dt
import json
import operator
import re

import numpy as np

_NAME = r'"(?:[^"\\]|\\.)*"|[^,{}<>="]+?'
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SECONDS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def unquoted(text):
    return json.loads(text) if text.startswith('"') else text


def rules_of(text):
    """Each rule's summary line, tests and outcome."""
    rules = []
    for block in text.split("\n\n")[1:]:
        summary, *tests, outcome = block.strip("\n").split("\n")
        rules.append((summary, [test[7:] for test in tests], outcome.split(" = ", 1)[1]))
    return rules


def _pair(cell, bound, order):
    if order:
        return order.index(cell), order.index(unquoted(bound))
    if isinstance(cell, dt.date):
        return dt.datetime.fromisoformat(str(cell)), dt.datetime.fromisoformat(bound)
    if isinstance(cell, dt.timedelta):
        parts = re.findall(r"([\d.]+)([a-z]+)", bound)
        seconds = sum(float(count) * _SECONDS[unit] for count, unit in parts)
        return cell.total_seconds(), -seconds if bound.startswith("-") else seconds
    return cell, float(bound)


def holds(test, row, orders):
    """`row` is a dict with None for a gap; `orders` lists each ordered column's categories."""
    if test == "any row":
        return True
    test, takes_gaps = test.removesuffix(" or missing"), test.endswith(" or missing")
    if found := re.fullmatch(rf"({_NAME}) is (not )?missing", test):
        return (row[unquoted(found[1])] is None) != bool(found[2])
    if found := re.fullmatch(rf"({_NAME}) (not in|in|!=|=) (.*)", test):
        cell = row[unquoted(found[1])]
        items = re.findall(rf"({_NAME})(?:, |$)", found[3].removeprefix("{").removesuffix("}"))
        named = str(cell) in map(unquoted, items)
        return takes_gaps if cell is None else named == (found[2] in ("in", "="))
    found = re.fullmatch(rf"(?:({_NAME}) (<=?) )?({_NAME}) ([<>]=?) ({_NAME})", test)
    low, low_sign, name, sign, bound = found.groups()
    cell, order = row[unquoted(name)], orders.get(unquoted(name))
    if cell is None:
        return takes_gaps
    above = low is None or _SIGNS[low_sign](*reversed(_pair(cell, low, order)))
    return above and _SIGNS[sign](*_pair(cell, bound, order))


def outcome_by_rules(rules, row, orders):
    (outcome,) = [
        outcome for _, tests, outcome in rules if all(holds(test, row, orders) for test in tests)
    ]
    return unquoted(outcome)


def value_by_dict(tree, row):
    """The value that `to_dict`'s nodes give a row, whose dates and durations are seconds."""
    nodes, total, stack = tree["nodes"], 0, [(0, 1.0)]
    while stack:
        index, factor = stack.pop()
        node = nodes[index]
        child = None if "children" not in node else _child(node, row[node["column"]])
        if child == "shared":
            weights = {child: nodes[child]["weight"] for child in node["children"]}
            stack += [(k, factor * w / sum(weights.values())) for k, w in weights.items() if w]
        elif child is None:
            total = total + factor * np.array(node["value"])
        else:
            stack.append((node["children"][child], factor))
    return total


def _child(node, cell):
    if cell is not None and "threshold" in node:
        return int(cell > node["threshold"])
    takers = [child for child, names in enumerate(node.get("categories", [])) if cell in names]
    assert len(takers) <= 1
    return takers[0] if takers else node["missing"]
