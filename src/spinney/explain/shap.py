"""Exact SHAP values: an unknown column sends a row down every branch, by training weight."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from spinney.base.arrays import Floats, Rows
from spinney.base.threads import CancelFlag, cancel_flag, result_of, thread_pool
from spinney.core.shap.shapley import Traversal
from spinney.explain.shap_plans import Plan, expected_scores, plans_of, scores_of_a_tree
from spinney.model.model import Model
from spinney.model.part import Part
from spinney.tables.table import Table

# The trees are planned again for each block of rows, so a block is never very short.
_CELLS_AT_ONCE, _LEAST_ROWS = 2**22, 256

# Called with the rows' worth of work that has just been done.
Advance = Callable[[float], None]


def shap_values(
    model: Model, table: Table, threads: int = 1, advance: Advance | None = None
) -> Floats:
    """Rows x columns x width. With `expected_value`, a row's add up to its prediction."""

    def of_part(part: Part) -> Floats:
        values = _of_columns(model, part, table, threads, advance)
        return values if part.link is None else part.link.carry(expected_scores(part), values)

    return model.weighted_sum(of_part)


def explained(model: Model, predicted: Floats) -> Rows:
    """Which of each row's numbers to explain: the positive class's, or else the predicted one's."""
    if model.outputs.classes is not None and model.positive is None:
        return model.winners(predicted)
    return np.full(len(predicted), model.positive or 0)


def effects_on(
    model: Model, table: Table, numbers: Rows, threads: int = 1, advance: Advance | None = None
) -> Floats:
    """Rows x columns: the SHAP values of one of each row's predicted `numbers`."""
    return shap_values(model, table, threads, advance)[np.arange(len(table)), :, numbers]


def raw_shap_values(model: Model, table: Table, threads: int = 1) -> Floats:
    """Rows x columns x scores: those of the trees' sum, before any link."""
    if len(model.parts) > 1:
        raise ValueError(
            f"raw=True is for a model of one part, but this one blends {len(model.parts):,}, each "
            "with its own scores. Leave it out, to explain the predictions."
        )
    return _of_columns(model, model.parts[0], table, threads)


def expected_value(model: Model) -> Floats:
    """The prediction when no column is known."""

    def of_part(part: Part) -> Floats:
        scores = expected_scores(part)
        return scores if part.link is None else part.link.apply(scores)

    return model.weighted_sum(of_part)


def _of_columns(
    model: Model, part: Part, table: Table, threads: int, advance: Advance | None = None
) -> Floats:
    """Of the part's scores. A derived column's value is shared among the columns it comes from."""
    if table.values.shape[1] != len(model.schema):
        raise ValueError("The table was not coded under this model's schema.")
    if not model.derived:
        return _of_scores(model, part, _cells(table), threads, advance)
    features, scores = model.features, len(part.offset)
    values = np.empty((len(table), len(model.schema), scores))
    rows = max(_LEAST_ROWS, _CELLS_AT_ONCE // (len(features.schema) * scores))
    for first in range(0, len(table), rows):
        span = slice(first, first + rows)
        cells = _cells(features.of(table.take(span)))
        values[span] = features.to_sources(_of_scores(model, part, cells, threads, advance), axis=1)
    return values


def _cells(table: Table) -> Floats:
    # A dense copy of a sparse table is no larger than the result.
    return np.ascontiguousarray(table.values.toarray() if table.sparse else table.values, float)


def _of_scores(
    model: Model, part: Part, cells: Floats, threads: int, advance: Advance | None
) -> Floats:
    scores, width = len(part.offset), scores_of_a_tree(part)
    if len(cells) == 0:
        return np.zeros((*cells.shape, scores))
    # What one of two classes' shares gains the other loses, so only the second is worked out.
    mirrored = model.outputs.class_counts == (2,) and width == 2
    sums = np.zeros((scores // width, *cells.shape, width - mirrored))
    edges = np.linspace(0, len(cells), min(threads, len(cells)) + 1).astype(int).tolist()
    spans = [slice(first, stop) for first, stop in pairwise(edges)]
    batches, cancel = plans_of(part), cancel_flag()
    # Each row gets its trees in order, whichever thread has it, so the bits never vary.
    with thread_pool(len(spans), cancel) as pool:
        plans = next(batches, None)
        while plans is not None:
            if mirrored:
                plans = [plan._replace(values=plan.values[:, 1:].copy()) for plan in plans]
            jobs = [pool.submit(_add, plans, cells[span], sums[:, span], cancel) for span in spans]
            trees, plans = len(plans), next(batches, None)
            for job in jobs:
                result_of(job)
            if advance:
                advance(len(cells) * trees / model.tree_count)
    if mirrored:
        sums = np.concatenate([0 - sums, sums], axis=-1)
    return np.ascontiguousarray(np.moveaxis(sums, 0, 2)).reshape(*cells.shape, scores)


def _add(plans: list[Plan], cells: Floats, sums: Floats, cancel: CancelFlag) -> None:
    for plan in plans:
        Traversal(plan, _as_compared(plan, cells), cancel).add_to(sums[plan.group])


def _as_compared(plan: Plan, cells: Floats) -> Floats:
    """With each category's position in the tree's order for its column, if there is one."""
    if plan.tree.orders:
        cells = cells.copy()
    for column, order in plan.tree.orders.items():
        codes = cells[:, column]
        known = (codes >= 0) & (codes < len(order))
        positions = np.append(order, [-1])[np.where(known, codes, -1).astype(np.intp)]
        cells[:, column] = np.where(positions < 0, np.nan, positions)
    return cells
