"""What drives a model: each column's importance, and how the prediction moves with one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from spinney.base.arrays import Floats
from spinney.explain.dependence import Dependence, partial_dependence
from spinney.explain.pictures.colours import PALETTE, tint
from spinney.explain.pictures.markup import INK, LINE
from spinney.explain.wording import quoted
from spinney.model.model import Model
from spinney.plot import style
from spinney.plot.arguments import model_of, rows_for, threads_of
from spinney.plot.classes import commonest
from spinney.tables.values import values_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS, _MOST_CATEGORIES = 15, 25
# Lines and dots differ in shape too, for readers who can't tell the colours apart.
_MARKERS = "os^Dv<>P"


def importance(model: Any, X: Any, y: Any, ax: "Axes | None" = None) -> "Axes":
    """`permutation_importance` of the leading columns, with 95% intervals. Give unseen rows."""
    model_of(model, "importance")
    return draw_importance(model.permutation_importance(X, y).rows(), ax)


def draw_importance(
    figures: Sequence[tuple[str, float, float, float]], ax: "Axes | None" = None
) -> "Axes":
    """Each column's name, importance, low and high, the largest first."""
    shown = figures[:MOST_BARS]
    numbers = np.array([one[1:] for one in shown], dtype=float).reshape(-1, 3)
    values, lows, highs = np.where(np.isfinite(numbers), numbers, np.nan).T
    ax, places = style.axes_for(ax, style.rows_size(len(shown))), np.arange(len(shown))
    # A pale bar's interval reaches zero.
    colours = [tint(style.BLUE, 0.8 if low > 0 else 0.3) for low in lows]
    ax.barh(places, values, height=0.62, color=colours)
    ax.hlines(places, lows, highs, color=INK, linewidth=1.2)
    ax.axvline(0, color=LINE, linewidth=0.8)
    style.name_rows(ax, [quoted(one[0]) for one in shown])
    some = f"The top {len(shown)} of {len(figures):,} columns. " * (len(shown) < len(figures))
    style.note(ax, f"{some}Lines are 95% intervals.")
    return style.label(ax, "Skill lost when the column is shuffled", "", ("number", "names"))


def dependence(model: Any, X: Any, column: str | int, ax: "Axes | None" = None) -> "Axes":
    """The mean prediction for a sample of `X`, with one column set to each of its values."""
    fitted = model_of(model, "dependence")
    table, threads = rows_for(model, X), threads_of(model)
    return draw_dependence(
        partial_dependence(fitted, table, column, threads, chart=_MOST_CATEGORIES), fitted, ax
    )


def followed(model: Model) -> tuple[list[int], str]:
    """Which of a prediction's numbers the curves follow, and their name."""
    outputs = model.outputs
    if outputs.classes is None:
        return [0], f"Predicted {quoted(outputs.names[0])}"
    if (positive := model.positive) is not None:
        return [positive], f"Probability of {style.class_name(outputs, positive)}"
    return commonest(model.baseline[: outputs.class_counts[0]]).tolist(), "Probability"


def dependence_limits(curves: Sequence[Dependence], model: Model) -> tuple[float, float]:
    """One scale for several curves, so that a small effect looks small."""
    values = np.vstack([_with_gap(curve) for curve in curves])[:, followed(model)[0]]
    return float(values.min()), float(values.max())


def _with_gap(curve: Dependence) -> Floats:
    return curve.means if curve.gap is None else np.vstack([curve.means, curve.gap])


def draw_dependence(
    curve: Dependence,
    model: Model,
    ax: "Axes | None" = None,
    limits: tuple[float, float] | None = None,
) -> "Axes":
    """The axis of predictions covers `limits`, if those are given."""
    column, (series, subject) = curve.column, followed(model)
    reach = np.array(limits or ())
    unit, words = style.unit_for(_with_gap(curve), reach)
    means, subject = _with_gap(curve)[:, series].T / unit, subject + words
    scale: style.Unit = "number" if model.outputs.classes is None else "share"
    named = column.kind == "category" or not len(curve.grid)
    ax = style.axes_for(ax, style.rows_size(means.shape[1] + 1) if named else style.SQUARE)
    style.note(ax, _remark(curve, model, len(series)))
    lines, extra = (_by_category(ax, curve, means), []) if named else _along(ax, curve, means)
    ax.update_datalim([(end, end) for end in reach / unit], updatex=named, updatey=not named)
    ax.autoscale_view()
    names = [style.class_name(model.outputs, code) for code in series] if series[1:] else []
    if entries := [*zip(lines, names, strict=False), *extra]:
        style.legend(ax, entries)
    if named:
        return style.label(ax, subject, quoted(column.name), (scale, "names"))
    across = quoted(column.name) + style.unit_for(curve.grid)[1]
    assert column.kind != "category"
    return style.label(ax, across, subject, (column.kind, scale))


def _by_category(ax: "Axes", curve: Dependence, means: Floats) -> list[Any]:
    names = [quoted(curve.column.categories[int(code)]) for code in curve.grid]
    order = np.arange(len(names))
    if not curve.column.ordered:
        order = np.argsort(-means[0, : len(names)], kind="stable")
    if curve.gap is not None:
        names, order = [*names, "(missing)"], np.append(order, len(names))
    lines = [
        ax.plot(own[order], np.arange(len(names)), marker, color=colour, markersize=6.5)[0]
        for own, colour, marker in zip(means, PALETTE, _MARKERS, strict=False)
    ]
    style.name_rows(ax, [names[at] for at in order])
    ax.yaxis.grid(True)
    return lines


def _along(ax: "Axes", curve: Dependence, means: Floats) -> tuple[list[Any], list[Any]]:
    """The curves, and the legend's entry for gaps."""
    places = curve.grid / style.unit_for(curve.grid)[0]
    if curve.column.kind == "date":
        dates = values_of(curve.column, curve.grid)
        local = dates.dt.replace_time_zone(None) if getattr(dates.dtype, "time_zone", 0) else dates
        places = local.to_numpy()
    lines, gaps = [], []
    for own, colour, marker in zip(means, PALETTE, _MARKERS, strict=False):
        lines += ax.plot(places, own[: len(places)], color=colour, marker=marker, markersize=3)
        if curve.gap is not None:
            gaps.append(ax.axhline(own[-1], color=colour, linewidth=1.2, linestyle=":"))
            ax.update_datalim([(0, own[-1])], updatex=False)
    return lines, [(gap, "When it is missing") for gap in gaps[:1]]


def _remark(curve: Dependence, model: Model, series: int) -> str:
    outputs, shown, count = model.outputs, len(curve.grid), len(curve.column.categories)
    notes = [f"For {quoted(outputs.names[0])}."] * (len(outputs) > 1)
    if 1 < series < outputs.class_counts[0]:
        notes.append(f"The commonest {series} classes.")
    if shown < count:
        notes.append(f"{shown} of {count:,} categories.")
    if curve.kept:
        notes.append(f"Rows keep their {' and '.join(curve.kept)}.")
    return " ".join(notes)
