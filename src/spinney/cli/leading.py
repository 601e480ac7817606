"""The columns that a model leans on most."""

from dataclasses import replace

import numpy as np

from spinney.explain.importance import importance_of
from spinney.reporting.evidence import Evidence, sample_of

_SHOWN = 3
_CANDIDATES = 15
_TREES_ASKED = 10
_ROWS = 3000


def leading_columns(evidence: Evidence) -> list[tuple[str, float]]:
    """Names, each with the skill that held-out rows lose when the column is shuffled.

    The splits' gain only picks the candidates, since it favours columns with many values.
    """
    model, held = evidence.model, evidence.held
    some_trees = replace(model, trees=model.trees[:_TREES_ASKED], spread=None)
    gains = some_trees.impurity_importances(evidence.threads)
    candidates = [int(i) for i in np.argsort(-gains, kind="stable")[:_CANDIDATES] if gains[i] > 0]
    rows = sample_of(len(held.rows), _ROWS)
    sample = replace(
        held, rows=held.rows[rows], predicted=held.predicted[rows], baseline=held.baseline[rows]
    )
    if not candidates or not sample.losses.baseline.any():
        return []
    found = importance_of(
        sample,
        evidence.table,
        lambda altered, entries: evidence.predict(altered, sample.rows[entries]),
        columns=candidates,
    )
    lost = dict(found.select("column", "importance").iter_rows())
    names = [model.schema.names[index] for index in candidates]
    return sorted(((name, lost[name]) for name in names), key=lambda pair: -pair[1])[:_SHOWN]
