"""SHAP values: one row's as a waterfall, and many rows' as a beeswarm."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from spinney.base.arrays import Floats, Rows, is_sparse
from spinney.base.messages import counted, percent
from spinney.base.sums import midranks
from spinney.evaluation.evidence import sample_of
from spinney.explain.pictures.markup import INK, LINE
from spinney.explain.reasons import Written, values_in_words
from spinney.explain.shap import effects_on, expected_value, explained
from spinney.explain.wording import digits_to_tell_apart, quoted
from spinney.model.model import Model
from spinney.plot import style
from spinney.plot.arguments import model_of, rows_for, threads_of
from spinney.tables.conforming import conform_with_uncoded
from spinney.tables.positive import answer_yes
from spinney.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STEPS, _MOST_SWARMS, _MOST_ROWS = 10, 15, 1000
_SWARM_BINS, _SWARM_HEIGHT = 100, 0.38
_LOW, _MIDDLE, _HIGH, _UNRANKED = style.BLUE, "#d8c9b8", style.ORANGE, "#8a8f96"


def explanation(model: Any, row: Any, ax: "Axes | None" = None) -> "Axes":
    """A waterfall of SHAP values, from the expected value to one row's prediction.

    `row` is a dict, a frame of one row, or a row of an array. For classes, the prediction is the
    probability of the positive class, or if there is none, of the row's predicted class.
    """
    fitted = model_of(model, "explanation")
    rows = Written(
        *conform_with_uncoded(_as_rows(row, fitted), fitted.schema, type(model).__name__)
    )
    table = rows.table
    if len(table) != 1:
        raise ValueError(
            f"row has {counted(len(table), 'row')}, but plot.explanation is for one. Give one, "
            "such as X[:1], or use plot.shap_summary for many."
        )
    predicted = fitted.predict(table)
    [which] = _explained(fitted, predicted)
    [effects] = effects_on(fitted, table, np.array([which]))
    start, end = expected_value(fitted)[which], predicted[0, which]
    order = _leading(np.abs(effects), _MOST_STEPS)
    names = [
        f"{quoted(fitted.schema.names[at])} = {values_in_words(rows, at, np.arange(1))[0]}"
        for at in order
    ]
    steps, others = effects[order], np.delete(effects, order)
    if others.any():
        names.append(counted(int(np.count_nonzero(others)), "other column"))
        steps = np.append(steps, others.sum())
    shares = fitted.outputs.classes is not None
    ax = style.axes_for(ax, style.rows_size(len(names) + 2, 7.2))
    _waterfall(ax, start, steps, end, shares)
    style.name_rows(ax, ["Expected value", *names, "Prediction"])
    across = f"Predicted {quoted(fitted.outputs.names[0])}"
    if shares:
        across = f"Probability of {style.class_name(fitted.outputs, which)}"
    return style.label(ax, across, "", ("share" if shares else "number", "names"))


def _as_rows(row: Any, model: Model) -> Any:
    if is_sparse(row):
        return row.reshape(1, -1) if row.ndim == 1 else row
    # A row of a pandas frame has its columns' names.
    if getattr(row, "ndim", 0) == 1 and hasattr(row, "to_dict") and model.schema.named:
        return row.to_dict()
    if len(getattr(row, "shape", ())) == 1:
        return np.asarray(row)[None]
    flat = isinstance(row, list | tuple) and row and not isinstance(row[0], Mapping)
    return [list(row)] if flat and np.ndim(row[0]) == 0 else row


def _explained(model: Model, predicted: Floats) -> Rows:
    """Of several outputs, the first."""
    return explained(model, model.outputs.per_output(predicted)[0])


def _leading(sizes: Floats, most: int) -> Rows:
    """The columns that have any effect, the largest first."""
    return np.argsort(-sizes, kind="stable")[: max(1, min(most, np.count_nonzero(sizes)))]


def _waterfall(ax: "Axes", start: float, steps: Floats, end: float, shares: bool) -> None:
    levels, places = start + np.r_[0, np.cumsum(steps)], np.arange(1, len(steps) + 1)
    colours = [_HIGH if step > 0 else _LOW for step in steps]
    ax.use_sticky_edges = False
    ax.barh(places, steps, left=levels[:-1], height=0.62, color=colours)
    ax.vlines(levels, np.r_[0, places], np.r_[places, len(levels)], color=LINE, linewidth=0.8)
    ax.plot([start, end], [0, len(levels)], "D", color=INK, markersize=6)
    digits = digits_to_tell_apart(levels) if np.ptp(levels) else 4
    ends = [percent(one) if shares else style.figure_text(one, digits) for one in (start, end)]
    changes = [
        "+" * int(step > 0) + (f"{step:z.1%}" if shares else style.figure_text(step, 3))
        for step in steps
    ]
    rights = [start, *np.maximum(levels[:-1], levels[1:]), end]
    for place, (words, right) in enumerate(zip([ends[0], *changes, ends[1]], rights, strict=True)):
        weight = "normal" if 0 < place < len(levels) else "bold"
        options: dict[str, Any] = {"size": style.SMALL, "color": INK, "weight": weight}
        ax.annotate(
            words, (right, place), (7, 0), textcoords="offset points", va="center", **options
        )
    # Room for the figures.
    low, high = ax.get_xlim()
    ax.set_xlim(low, high + 0.16 * (high - low))


def shap_summary(model: Any, X: Any, ax: "Axes | None" = None) -> "Axes":
    """A beeswarm: a dot for each row's SHAP value of each leading column, coloured by its value.

    It takes a sample of 1,000 rows. The class is chosen for each row as in `explanation`.
    """
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.lines import Line2D

    fitted, whole = model_of(model, "shap_summary"), rows_for(model, X)
    if not len(whole):
        raise ValueError("X has no rows. Give the rows to explain.")
    table, threads = whole.take(sample_of(len(whole), _MOST_ROWS)), threads_of(model)
    effects = effects_on(fitted, table, _explained(fitted, fitted.predict(table, threads)), threads)
    divisor, remark = style.unit_for(effects)
    effects /= divisor
    order = _leading(np.abs(effects).mean(axis=0), _MOST_SWARMS)
    ax = style.axes_for(ax, style.rows_size(len(order), 7.2, 0.36))
    ax.axvline(0, color=LINE, linewidth=0.8, zorder=0.9)
    ramp = LinearSegmentedColormap.from_list("values", [_LOW, _MIDDLE, _HIGH])
    scale, grey = ramp.with_extremes(bad=_UNRANKED), False
    width = np.ptp(effects[:, order]) / _SWARM_BINS or 1.0
    for place, index in enumerate(order):
        own, ranks = effects[:, index], _ranks(table, index)
        ax.scatter(own, place + _spread(own / width), s=8, color=scale(ranks), linewidths=0)
        grey |= bool(np.isnan(ranks).any())
    style.name_rows(ax, [quoted(fitted.schema.names[index]) for index in order])
    columns = len(fitted.schema)
    notes = [f"The top {len(order)} of {columns:,} columns."] * (len(order) < columns)
    notes += [f"A random {len(table):,} of {len(whole):,} rows."] * (len(table) < len(whole))
    style.note(ax, " ".join(notes))
    keys = [
        (_LOW, "Low, or no"),
        (_HIGH, "High, or yes"),
        *[(_UNRANKED, "Category or missing")] * grey,
    ]
    dots = [(Line2D([], [], linestyle="", marker="o", color=own), words) for own, words in keys]
    style.legend(ax, dots)
    outputs, subject = fitted.outputs, f"predicted {quoted(fitted.outputs.names[0])}"
    if fitted.positive is not None:
        subject = f"probability of {style.class_name(outputs, fitted.positive)}"
    elif outputs.classes is not None:
        subject = "probability of each row's predicted class"
    unit: style.Unit = "number" if outputs.classes is None else "share"
    return style.label(ax, f"Effect on the {subject}{remark}", "", (unit, "names"))


def _ranks(table: Table, index: int) -> Floats:
    """From 0 to 1, so that an outlier takes no colour from the rest. NaN if there is no order."""
    cells, ranks = table.column(index), np.full(len(table), np.nan)
    column, known = table.schema.columns[index], ~np.isnan(cells)
    if column.unordered and (yes := answer_yes(column.categories)) is not None:
        ranks[known] = cells[known] == yes
    elif known.any() and not column.unordered:
        own = midranks(cells[known])
        ranks[known] = (own - own.min()) / np.ptp(own) if np.ptp(own) else 0.5
    return ranks


def _spread(positions: Floats) -> Floats:
    """Dots at about one position go above and below it in turn, so that depth shows number."""
    shuffled = np.random.default_rng(0).permutation(len(positions))
    order = shuffled[np.argsort(np.round(positions[shuffled]), kind="stable")]
    bins = np.round(positions[order])
    turns = np.empty(len(order))
    turns[order] = np.arange(len(order)) - np.searchsorted(bins, bins)
    layers = np.ceil(turns / 2)
    return np.asarray(layers * (-1) ** turns * _SWARM_HEIGHT / max(4, layers.max()))
