"""Charts of importance and partial dependence."""

from dataclasses import replace

import numpy as np

from spinney.explain.pictures.colours import PALETTE, tint
from spinney.explain.pictures.markup import INK, LINE, box, element, literal
from spinney.explain.wording import quoted
from spinney.model.model import Model
from spinney.reporting.axes import Axis, Frame
from spinney.reporting.drivers import Dependence, Importance
from spinney.reporting.fit_charts import Figure
from spinney.scoring.display import score
from spinney.scoring.measures import rarer_class

_ROW, _BAR = 24, 14
_PANEL = (290, 210)


def importance_chart(importances: list[Importance], names: tuple[str, ...]) -> str:
    figures = np.array([one[1:] for one in importances])
    across = Axis.around(np.append(figures, 0), "Skill lost when the column is shuffled")
    up = Axis.of_names([quoted(names[one.column]) for one in importances])
    frame = Frame(across, up, 420, _ROW * len(importances) + 52)
    frame.line(np.zeros(2), np.array([up.low, up.high]), LINE, 1)
    for place, (column, value, low, high) in enumerate(importances):
        if not np.isfinite(value):
            continue
        left, right = sorted([frame.x(0), frame.x(value)])
        fill = tint(PALETTE[0], 0.75 if low > 0 else 0.3)
        bar = box(left, frame.y(place) - _BAR / 2, right - left, _BAR, fill=fill)
        words = f"{quoted(names[column])}: {score(value)}, from {score(low)} to {score(high)}"
        frame.marks.append(element("g", element("title", literal(words)) + bar))
        if np.isfinite([low, high]).all():
            frame.line(np.array([low, high]), np.full(2, place), INK, 1.3)
    return frame.svg("Permutation importance")


def followed(model: Model) -> tuple[list[int], str, list[tuple[str, str]]]:
    """Which of a prediction's numbers the curves follow, their name, and a legend if several."""
    outputs = model.outputs
    if outputs.classes is None:
        return [0], quoted(outputs.names[0]), []
    labels = outputs.classes[0]
    if len(labels) == 2:
        rarer = rarer_class(model.baseline)
        return [rarer], f"probability of {quoted(labels[rarer])}", []
    commonest = sorted(np.argsort(-model.baseline, kind="stable")[: len(PALETTE)].tolist())
    name = "each class" if len(commonest) == len(labels) else "the commonest classes"
    legend = list(zip(PALETTE, map(quoted, labels[commonest]), strict=False))
    return commonest, f"probability of {name}", legend


def dependence_figures(curves: list[Dependence], model: Model) -> list[Figure]:
    """All on one scale, so that a small effect looks small."""
    if not curves:
        return []
    series = followed(model)[0]
    values = np.concatenate([curve.means[:, series] for curve in curves])
    scale = Axis.around(values, unit="number" if model.outputs.classes is None else "share")
    return [_panel(replace(curve, means=curve.means[:, series]), scale) for curve in curves]


def _panel(curve: Dependence, scale: Axis) -> Figure:
    column, caption = curve.column, ""
    series = zip(curve.means.T, PALETTE, strict=False)
    if column.kind == "category":
        names = [quoted(column.categories[int(code)]) for code in curve.grid]
        frame = Frame(scale, Axis.of_names(names), *_PANEL)
        for means, colour in series:
            frame.dots(means, np.arange(len(names)), colour, 4.5, opacity=0.9)
        if len(names) < len(column.categories):
            caption = f"The commonest {len(names)} of {len(column.categories):,} categories."
    else:
        frame = Frame(Axis.around(curve.grid, unit=column.kind), scale, *_PANEL)
        for means, colour in series:
            frame.line(curve.grid, means, colour, 2)
            frame.dots(curve.grid, means, colour, 2)
    name = quoted(column.name)
    return Figure(name, frame.svg(f"Partial dependence on {name}"), caption)
