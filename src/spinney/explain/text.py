"""A tree as indented text, and as a list of rules."""

from typing import NamedTuple

import numpy as np

from spinney.base.arrays import Floats
from spinney.base.messages import percent, places_for_two_digits
from spinney.explain.conditions import sentence
from spinney.explain.outline import Outline, Visit
from spinney.explain.wording import amount, quoted
from spinney.tables.positive import rarer_class

# Deeper lines give their depth as a number, or a long chain's text would grow with its square.
_DEEPEST_INDENT = 30


def tree_text(outline: Outline) -> str:
    lines = [_line(outline, visit) for visit in outline.visits()]
    return "\n".join([outline.heading, *outline.notes, "", *lines]) + "\n"


def _line(outline: Outline, visit: Visit) -> str:
    node, branch = visit.node, visit.branch
    indent = "|   " * min(visit.depth, _DEEPEST_INDENT)
    if visit.depth > _DEEPEST_INDENT:
        indent += f"[depth {visit.depth}] "
    test = sentence(branch.column, branch.condition, branch.given) if branch else "all rows"
    mark = " ->" if outline.nodes.leaf[node] else ":"
    size = "; ".join(filter(None, [outline.size_text(node), outline.hidden(node)]))
    line = f"{indent}{test}{mark} {', '.join(outline.outcome_texts(node))} ({size})"
    return "\n".join([line, *(f"{indent}  [{one}]" for one in outline.figure_lines(node))])


class _Rule(NamedTuple):
    """Rules are sorted by their first three fields, from the largest."""

    has_rows: bool
    rate: float
    weight: float
    lines: list[str]


def rules_text(outline: Outline) -> str:
    rules = [
        _rule(outline, visit)
        for visit in outline.visits()
        if outline.ends[visit.node]
        and all(test.takes_values or test.missing for test in visit.path.values())
    ]
    rules.sort(key=lambda rule: rule[:3], reverse=True)
    lines = [outline.heading, _order_note(outline), *outline.notes]
    for number, rule in enumerate(rules, start=1):
        lines += ["", f"Rule {number}: {rule.lines[0]}", *rule.lines[1:]]
    return "\n".join(lines) + "\n"


def _ranked_class(outline: Outline) -> int | None:
    """If every rule gives the rate of one class, the list ranks the rows."""
    model = outline.model
    if len(model.outputs) > 1 and model.outputs.class_counts[:1] == (2,):
        return rarer_class(model.baseline)
    return model.positive


def _rates(outline: Outline) -> Floats:
    return outline.value if outline.true_rates is None else outline.true_rates


def _order_note(outline: Outline) -> str:
    if outline.step:
        return "Highest step first."
    outputs = outline.outputs
    target = quoted(outputs.names[0])
    if outputs.classes is None:
        overall = outline.value_text(outline.value[0, 0])
        return f"Highest {target} first. Over all rows it is {overall}."
    rate = "rate" if outline.true_rates is None else "true rate"
    lift = f"Lift is a rule's {rate} over that of all rows"
    ranked = _ranked_class(outline)
    if ranked is None:
        return f"Highest {rate} of the predicted {target} first. {lift}."
    label, overall = quoted(outputs.classes[0][ranked]), percent(_rates(outline)[0, ranked])
    return f"Highest {rate} of {target} = {label} first. {lift}, {overall}."


def _rate(outline: Outline, node: int) -> tuple[float, str]:
    """The first output's figure by which rules are sorted, and its description."""
    if outline.step:
        return float(outline.value[node, 0]), ""
    classes = outline.outputs.classes
    if classes is None:
        value = float(outline.value[node, 0])
        gap = value - float(outline.value[0, 0])
        return value, f"{amount(abs(gap))} {'below' if gap < 0 else 'above'} that of all rows"
    ranked = _ranked_class(outline)
    position = outline.outcomes(node)[0].position if ranked is None else ranked
    rate, overall = _rates(outline)[[node, 0], position].tolist()
    lift = _lift(rate / overall) if overall > 0 else "undefined"
    # Rates that differ by rounding alone are tied, so that the larger rule comes first.
    return float(np.round(rate, 12)), f"{percent(rate)} {quoted(classes[0][position])}, lift {lift}"


def _lift(lift: float) -> str:
    return f"{lift:,.{places_for_two_digits(lift) if 1e-10 < lift < 0.1 else 2}f}"


def _conclusion(outline: Outline, node: int) -> str:
    outcomes = ", ".join(outcome.text for outcome in outline.outcomes(node))
    if outline.step:
        return f"add {outcomes} to {outline.step.score}"
    names = outline.outputs.names
    return f"{quoted(names[0])} = {outcomes}" if len(names) == 1 else outcomes


def _rule(outline: Outline, visit: Visit) -> _Rule:
    node, columns = visit.node, outline.columns
    weight = float(outline.nodes.weight[node])
    rate, figures = _rate(outline, node)
    summary = [outline.rows(node), figures if weight else "", outline.hidden(node)]
    tests = [sentence(columns[index], condition) for index, condition in visit.path.items()]
    first, *others = tests or ["any row"]
    lines = [
        ", ".join(filter(None, summary)),
        f"  if   {first}",
        *(f"  and  {test}" for test in others),
        f"  then {_conclusion(outline, node)}",
    ]
    return _Rule(weight > 0, rate, weight, lines)
