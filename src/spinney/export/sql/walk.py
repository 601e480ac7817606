"""The SQL query with the trees as data, which a recursive query walks. It suits any model.

`walk` holds where each part of a row stands: `node` is a split, or negative for an answer, and
`mass` is its share of the row, which is below 1 only where branches are blended.
"""

import numpy as np

from spinney.export.sql.dialect import Data
from spinney.export.sql.query import Query


def entry_count(query: Query) -> int:
    values = sum(int(np.count_nonzero(part.answers)) for part in query.parts)
    links = 0 if query.links is None else len(query.parts) * query.model.outputs.width
    return len(query.forest.splits) + values + len(query.lookups.keys) + links + query.needs.keys


def tree_order(query: Query) -> tuple[str, str, str]:
    """For adding trees in order: a column of the walk, its first value, and the sum's ORDER BY."""
    return (", tree", ", node", " ORDER BY tree") if query.in_order else ("", "", "")


def tree_tables(query: Query) -> dict[str, Data]:
    forest, merged = query.forest, query.lookups
    splits, answers = forest.splits, _answers(query)
    roots = forest.roots if query.links is None else np.append(forest.roots, answers["node"][-1])
    tables: dict[str, Data] = {
        "roots": {"node": roots},
        "splits": {
            "node": np.arange(len(splits)),
            "feature": forest.features + 1,
            "lookup": merged.offsets,
            **({"shift": merged.shifts} if merged.shifts.any() else {}),
            "threshold": splits.threshold,
            "gap_share": splits.gap_share,
            "low": splits.children[:, 0],
            "high": splits.children[:, 1],
        },
        "answers": answers,
    }
    if forest.lookups:
        # A last entry that no key finds keeps the table from being empty.
        keys, places = np.append(merged.keys, -1), np.append(merged.values, 0)
        tables["lookups"] = {"entry": keys, "place": places}
    return tables


def _answers(query: Query) -> Data:
    """In order of answer. The parts' scores are numbered on as slots."""
    entries, answers, slots = [], 0, 0
    for part in query.parts:
        # The first value is kept even if it is zero, so that every row ends with some total.
        answer, place = np.nonzero((part.answers != 0) | (np.arange(part.answers.shape[1]) == 0))
        slot = slots + part.answer_scores[answer] + place
        entries.append((~(answers + answer), slot, part.answers[answer, place]))
        answers, slots = answers + len(part.answers), slots + part.width
    if query.links is not None:
        # Links need a total for every slot, so every row also gets a last answer of zeros.
        entries.append((np.full(slots, ~answers), np.arange(slots), np.zeros(slots)))
    columns = map(np.concatenate, zip(*entries, strict=True))
    return dict(zip(("node", "slot", "amount"), columns, strict=True))
