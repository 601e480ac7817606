"""The SQL query as CASE expressions: the fastest form, for as much as an engine can plan."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinney.export.binary_parts import BinaryPart
from spinney.export.sql.dialect import ONCE, Data, chained, select_list
from spinney.export.sql.query import Query
from spinney.export.sql.routing import case_conditions
from spinney.export.sql.totals import as_ctes, row_by_row

# SQLite's functions take at most 127 arguments.
_MOST_CLASSES = 100
_CATEGORIES_FOR_A_CASE = 50
# Each slot's total is found by a search through all of them.
_MOST_SLOTS = 1_000

# One output: the probabilities that it needs first, by name, and its prediction.
Layer = tuple[dict[str, str], str]


class _TooDeepError(Exception):
    pass


@dataclass
class _Case:
    """`CASE arms ELSE otherwise END`, with the arms last first; without arms, just a value."""

    otherwise: str
    arms: list[str]
    nesting: int = 0

    def __str__(self) -> str:
        if not self.arms:
            return self.otherwise
        return "\n".join(["CASE", *reversed(self.arms), f"ELSE {self.otherwise} END"])


def case_layers(query: Query) -> list[Layer] | None:
    """For a query without links or probabilities. None if the model doesn't suit this form."""
    [part] = query.parts
    lone = len(part.forest.roots) == 1
    if not _suits(query, [len(query.slots) if lone else part.width]):
        return None
    if not lone and max(map(len, query.slots)) > _MOST_CLASSES:
        return None
    conditions = case_conditions(query, part.forest)
    try:
        return [_layer(query, conditions, output) for output in range(len(query.slots))]
    except _TooDeepError:
        return None


def case_total(query: Query) -> str | None:
    """For any other query: the sum of the trees that add to `slot`. None as above."""
    subqueries = 1 if query.proba else len(query.slots)
    copies = [part.answers.shape[1] * subqueries for part in query.parts]
    if not _suits(query, copies) or sum(part.width for part in query.parts) > _MOST_SLOTS:
        return None
    try:
        sums = [text for part in query.parts for text in _sums(query, part)]
    except _TooDeepError:
        return None
    arms = (f"WHEN {slot} THEN {text}" for slot, text in enumerate(sums))
    return "\n".join(["CASE slot", *arms, "END"])


def slot_table(query: Query) -> dict[str, Data]:
    return {"slots": {"slot": np.arange(sum(part.width for part in query.parts))}}


def correlated(query: Query, layers: list[Layer]) -> str:
    """The query, with a subquery for each output beside the table's columns."""
    return query.beside_table([_subquery(query, *layer) for layer in layers])


def correlated_totals(query: Query, total: str) -> str:
    own = query.prefix
    totals = f"""cells AS MATERIALIZED ({query.coded_row}),
{own}totals AS MATERIALIZED (SELECT slot, {total} AS total FROM cells CROSS JOIN {own}slots)"""
    return row_by_row(query, as_ctes(query, slot_table(query)), totals)


def _suits(query: Query, copies: Sequence[int]) -> bool:
    """`copies` is how often each part's trees would be written."""
    size = 0
    for part, count in zip(query.parts, copies, strict=True):
        splits = part.forest.splits
        categories = np.array([*(lookup.categories for lookup in part.forest.lookups), 0])
        size += count * (len(splits) + categories[splits.lookup].sum() // _CATEGORIES_FOR_A_CASE)
    return size <= query.dialect.most_cases and not query.forest.blends


def _sums(query: Query, part: BinaryPart) -> list[str]:
    """For each of the part's scores, the sum of its trees."""
    conditions, number = case_conditions(query, part.forest), query.dialect.number
    terms: list[list[str]] = [[] for _ in range(part.width)]
    for place, values in enumerate(part.answers.T):
        trees = _trees(query, part, conditions, list(map(number, values.tolist())))
        for first, tree in zip(part.first_scores.tolist(), trees, strict=True):
            terms[first + place].append(tree)
    return [_added(query, own or [number(0.0)]) for own in terms]


def _added(query: Query, trees: Sequence[str]) -> str:
    return f"({' + '.join(trees)})" if query.in_order else chained(trees, " + ")


def _trees(
    query: Query, part: BinaryPart, conditions: list[tuple[str, str]], leaves: Sequence[str]
) -> list[str]:
    """Each tree as one expression, given the text of each answer.

    Only the shallower child is nested; the other goes on as further arms of the same CASE. So
    nesting stays within the logarithm of the number of leaves, however deep the tree.
    """
    children = part.forest.splits.children.tolist()
    # The choice of slot and the CTE of totals take up some of the depth, and so does a join.
    deepest = query.dialect.deepest_case - (3 if query.proba else 0 if query.links is None else 2)
    cases: dict[int, _Case] = {}
    for split in reversed(range(len(children))):
        first, second = (
            _Case(leaves[~child], []) if child < 0 else cases.pop(child)
            for child in children[split]
        )
        cases[split] = _joined(first, second, conditions[split])
        if cases[split].nesting > deepest:
            raise _TooDeepError
    return [str(cases[root]) for root in part.forest.roots.tolist()]


def _joined(first: _Case, second: _Case, conditions: tuple[str, str]) -> _Case:
    if first == second:
        return first
    side = int(second.nesting < first.nesting)
    nested, onward = (second, first) if side else (first, second)
    onward.arms.append(f"WHEN {conditions[side]} THEN {nested}")
    onward.nesting = max(onward.nesting, nested.nesting + 1)
    return onward


def _layer(query: Query, conditions: list[tuple[str, str]], output: int) -> Layer:
    [part], dialect, slots = query.parts, query.dialect, query.slots[output]

    def mean(slot: int) -> str:
        leaves = [dialect.number(value) for value in part.answers[:, slot].tolist()]
        total = _added(query, _trees(query, part, conditions, leaves))
        return total if part.divisor == 1 else f"{total} / {dialect.number(part.divisor)}"

    if query.model.outputs.classes is None:
        return {}, mean(slots.start)
    labels = query.labels(output)
    if len(part.forest.roots) == 1 or len(labels) == 1:
        winners = query.model.winners(part.answers[:, slots])
        return {}, _trees(query, part, conditions, [labels[winner] for winner in winners])[0]
    if query.model.threshold is not None:
        assert query.model.positive is not None
        name = f"{query.prefix}p"
        return {name: mean(query.model.positive)}, query.flagged(name, labels)
    probabilities = {f"{query.prefix}p{slot}": mean(slot) for slot in slots}
    tie = dialect.number(query.model.class_tie)
    enough = f"{dialect.greatest}({', '.join(probabilities)}) - {tie}"
    pairs = zip(probabilities, labels, strict=True)
    arms = "\n".join(f"WHEN {name} >= {enough} THEN {label}" for name, label in pairs)
    return probabilities, f"CASE\n{arms} END"


def _subquery(query: Query, probabilities: dict[str, str], prediction: str) -> str:
    source = f"({query.coded_row}\n{ONCE}) AS cells"
    if probabilities:
        source = f"(SELECT {select_list(probabilities)}\nFROM {source} {ONCE}) AS votes"
    return f"(SELECT {prediction}\nFROM {source})"
