"""The report's tables, in its own number format."""

import math
from dataclasses import dataclass

import numpy as np

from spinney.base.arrays import Array
from spinney.base.messages import shortened
from spinney.explain.pictures.colours import PALETTE, tint
from spinney.explain.wording import cell, quoted
from spinney.reporting.numbers import amount, share, span
from spinney.scoring import scorecard
from spinney.scoring.scorecard import Grid, Scorecard
from spinney.tables.schema import Column
from spinney.tables.table import Table

_MOST_CLASSES, _MOST_COLUMNS, _EXAMPLES = 12, 200, 4


@dataclass(frozen=True)
class Confusion:
    """A row for each actual class; each cell has its count and its colour."""

    labels: list[str]
    rows: list[list[tuple[str, str]]]


def figures(card: Scorecard) -> list[tuple[str, str, str]]:
    """The card's, less those that the opening gives."""
    said = ("Coverage", "Width")
    lines = {name: rest for name, *rest in scorecard.figures(card) if name not in said}
    if card.accuracy is not None and card.baseline_accuracy is not None:
        remark = "at the cut-off; " * (card.threshold is not None) + "baseline "
        lines["Accuracy"] = [share(card.accuracy), remark + share(card.baseline_accuracy)]
    if card.threshold is not None:
        lines["Cut-off"] = [str(card.threshold), f"for {shortened(quoted(card.positive))}"]
    return [(name, value, remark) for name, (value, remark) in lines.items()]


def grids(card: Scorecard) -> dict[str, Grid]:
    """By their headings."""
    found = {}
    if card.thresholds is not None:
        chosen = card.thresholds.select("threshold", "flagged", "precision", "recall", "lift")
        found[f"Cut-offs for {shortened(quoted(card.positive))}"] = Grid(
            ["Cut-off", "Flagged", "Precision", "Recall", "Lift"],
            [
                [f"{cut:.2f}", *map(share, shares), "–" if math.isnan(lift) else f"{lift:.2f}"]
                for cut, *shares, lift in chosen.rows()
            ],
        )
    if card.blocks:
        found["Blocks of time"] = scorecard.grids(card)[-1]
    return found


def confusion(card: Scorecard) -> Confusion:
    """The rarest classes are pooled if there are too many to read."""
    assert card.classes is not None
    counts, labels = np.asarray(card.confusion), [quoted(label) for label in card.classes]
    if len(labels) > _MOST_CLASSES:
        kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: _MOST_CLASSES - 1])
        place = np.full(len(labels), len(kept))
        place[kept] = np.arange(len(kept))
        pooled = np.zeros((_MOST_CLASSES, _MOST_CLASSES))
        np.add.at(pooled, (place[:, None], place), counts)
        counts, labels = pooled, [*(labels[k] for k in kept), f"{len(labels) - len(kept):,} others"]
    pooled_cell = len(labels) - 1 if len(labels) < len(card.classes) else None
    rows = []
    for actual, row in enumerate(counts.tolist()):
        colours = [PALETTE[5]] * len(row)
        colours[actual] = PALETTE[7] if actual == pooled_cell else PALETTE[0]
        strengths = [0.06 + 0.44 * count / sum(row) if count else 0 for count in row]
        rows.append(list(zip(map(amount, row), map(tint, colours, strengths), strict=True)))
    return Confusion(labels, rows)


def columns(table: Table) -> list[tuple[str, str, str, str]]:
    listed = table.schema.columns[:_MOST_COLUMNS]
    first = Table(table.schema, table.values[:, : len(listed)], table.texts)
    return [_described(column, first.identities(index)) for index, column in enumerate(listed)]


def _described(column: Column, cells: Array) -> tuple[str, str, str, str]:
    """The column's name, type, share of missing cells and values."""
    if column.ignored:
        return column.name, "ignored", "", ""
    known = cells[~np.isnan(cells)]
    missing = share(1 - len(known) / len(cells)) if len(known) < len(cells) else ""
    if not len(known):
        values = ""
    elif column.text:
        values = f"{len(np.unique(known)):,} different"
    elif column.kind == "category":
        codes = np.flatnonzero(np.bincount(known.astype(np.intp)))
        examples = [shortened(quoted(column.categories[code]), 24) for code in codes[:_EXAMPLES]]
        values = f"{len(codes):,}: " + ", ".join(examples + ["…"] * (len(codes) > _EXAMPLES))
    else:
        ends = known.min(), known.max()
        kind = column.kind
        values = span(*ends) if kind == "number" else " to ".join(cell(end, kind) for end in ends)
    return column.name, "ordered category" if column.ordered else column.type_name, missing, values
