"""A classifier's held-out rows: can its probabilities be believed, and how well do they rank."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from spinney.base.arrays import Array, Floats, Rows
from spinney.explain.pictures.colours import PALETTE, tint
from spinney.explain.wording import quoted
from spinney.plot import style
from spinney.plot.arguments import held_classes
from spinney.plot.bins import bins_of, means_by
from spinney.scoring.held_out import HeldOut
from spinney.scoring.ranking import Ranking, ranking_of
from spinney.scoring.scorecard import Scorecard, score

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_Z = 1.959964
# A curve keeps a point for each cell that it crosses, on a grid of this many to a side.
_GRID = 1000


def calibration(card: Scorecard, ax: "Axes | None" = None) -> "Axes":
    """How often rows of like probability came true, with 95% intervals if rows are independent.

    It is about the positive class, or if there is none, about each row's likeliest class.
    """
    held, remark = _first_output(held_classes(card, "calibration"))
    stated, observed, sizes = calibration_points(held)
    ax = style.axes_for(ax)
    [line] = ax.plot(stated, observed, color=style.BLUE, linewidth=1.5, marker="o", markersize=4.5)
    # The interval takes rows to be independent, which those of a group or a time are not.
    independent = held.design.unit == "row"
    ends = _wilson(observed, sizes) if independent else np.array([observed, observed])
    if independent:
        ax.vlines(stated, ends[0], ends[1], color=tint(style.BLUE, 0.5), linewidth=1.5, zorder=1.9)
    most = min(1.0, 1.1 * max(stated.max(), ends.max())) or 1.0
    exact = style.guide(ax, [0, most], [0, most])
    ax.set(xlim=(-0.03 * most, 1.03 * most), ylim=(-0.03 * most, 1.03 * most))
    style.note(ax, remark)
    rows = "Observed, with 95% interval" if independent else "Observed"
    style.legend(ax, [(line, rows), (exact, "Exactly right")], "upper left")
    subject = "the likeliest class" if held.positive is None else _name(held, held.positive)
    across = f"Predicted probability of {subject}"
    return style.label(ax, across, "How often it was so", ("share", "share"))


def calibration_points(held: HeldOut) -> tuple[Floats, Floats, Floats]:
    """For bins of like probability: its mean, how often it came true, and their rows' worth."""
    actual, weights = held.scored.codes, held.scored.row_weights
    if held.positive is not None:
        chosen = np.full(len(actual), held.positive)
    else:
        chosen = held.predicted.argmax(axis=1)
    stated = held.predicted[np.arange(len(actual)), chosen]
    bins = bins_of(stated)
    # Repeated folds score a row several times, which adds no rows.
    repeats = len(held.rows) / len(held.distinct_rows)
    shares = weights / np.bincount(bins, weights)[bins]
    sizes = 1 / np.bincount(bins, shares**2) / repeats
    return means_by(bins, stated, weights), means_by(bins, actual == chosen, weights), sizes


def _wilson(rates: Floats, sizes: Floats) -> Floats:
    spread = _Z * np.sqrt(np.maximum(rates * (1 - rates), 0) / sizes + (_Z / sizes) ** 2 / 4)
    middle = rates + _Z**2 / 2 / sizes
    return np.asarray(np.array([middle - spread, middle + spread]) / (1 + _Z**2 / sizes))


def roc(card: Scorecard, ax: "Axes | None" = None) -> "Axes":
    """The share of a class that each cut-off finds, against the share of other rows it flags."""
    curves = _Curves(card, "roc", ax)
    two = len(card.classes or ()) == 2
    curves.draw(lambda one: (one.false_positive_rate, one.recall), f"AUC {score(card.auc)}" * two)
    curves.compare([0, 1], [0, 1], "At random")
    return curves.finish("Other rows flagged (false positive rate)", f"{curves.found} (recall)")


def precision_recall(card: Scorecard, ax: "Axes | None" = None) -> "Axes":
    """The share of flagged rows that are of a class, against the share of the class found."""
    curves = _Curves(card, "precision_recall", ax)
    [first, *others] = curves.rankings.values()
    figure = f"Average precision {score(first.average_precision)}"
    # In steps, since the area under those is the average precision.
    curves.draw(lambda one: (one.recall, one.precision), figure, drawstyle="steps-pre")
    if not others:
        curves.compare([0, 1], [first.base_rate] * 2, "At random")
    return curves.finish(f"{curves.found} (recall)", "Flags that are right (precision)", "best")


def lift(card: Scorecard, ax: "Axes | None" = None) -> "Axes":
    """The gains curve: the share of a class that is found in each top share of the rows."""
    curves = _Curves(card, "lift", ax)
    [first, *others] = curves.rankings.values()
    top = f"The top 10% hold {first.recall_of_top(0.1):.0%}"
    curves.draw(lambda one: (one.share, one.recall), top)
    curves.compare([0, 1], [0, 1], "At random")
    if not others:
        curves.compare([0, first.base_rate, 1], [0, 1, 1], "Best possible").set_linestyle(":")
    return curves.finish("Share of rows flagged, likeliest first", curves.found)


class _Curves:
    """One for the positive class, or else for each of the commonest classes against the rest."""

    def __init__(self, card: Scorecard, plot: str, ax: "Axes | None") -> None:
        self.held, remark = _first_output(held_classes(card, plot))
        held = self.held
        totals = np.bincount(held.scored.codes, held.scored.row_weights, held.predicted.shape[1])
        present = np.flatnonzero(totals)
        if len(present) < 2 or (held.positive is not None and not totals[held.positive]):
            found = f"all scored rows are {_name(held, present[0])}"
            if held.positive is not None and len(present) > 1:
                found = f"no scored row is {_name(held, held.positive)}"
            raise ValueError(
                f"plot.{plot} compares a class with the rest, but {found}. Score rows of both."
            )
        chosen = present[commonest(totals[present])] if held.positive is None else [held.positive]
        self.rankings = {_name(held, code): ranking_of(held, code) for code in chosen}
        self.entries: list[tuple[object, str]] = []
        self.found = "Share of each class found"
        if len(chosen) == 1:
            self.found = f"Share of {_name(held, chosen[0])} found"
        elif len(chosen) < len(present):
            remark += f"The commonest {len(chosen)} of {len(present):,} classes."
        self.ax = style.axes_for(ax)
        style.note(self.ax, remark)

    def draw(
        self,
        points: Callable[[Ranking], tuple[Floats, Floats]],
        figure: str,
        drawstyle: str = "default",
    ) -> None:
        """`figure` stands in the legend for a single curve."""
        for (name, ranking), colour in zip(self.rankings.items(), PALETTE, strict=False):
            xs, ys = points(ranking)
            # With no row flagged, there is no precision.
            ys = np.where(np.isnan(ys), ys[1], ys)
            kept = _visible(xs, ys)
            [line] = self.ax.plot(
                xs[kept], ys[kept], color=colour, linewidth=1.8, drawstyle=drawstyle, label=name
            )
            self.entries.append((line, figure if figure and len(self.rankings) == 1 else name))
            if (cut_off := self.held.threshold) is not None:
                [dot] = self.ax.plot(
                    *points(ranking.at(cut_off)), "o", color=style.ORANGE, zorder=3
                )
                self.entries.append((dot, f"Cut-off {cut_off:.3g}"))

    def compare(self, xs: list[float], ys: list[float], name: str) -> "Line2D":
        line = style.guide(self.ax, xs, ys)
        self.entries.append((line, name))
        return line

    def finish(self, across: str, up: str, corner: str = "lower right") -> "Axes":
        self.ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        style.legend(self.ax, self.entries, corner)
        return style.label(self.ax, across, up, ("share", "share"))


def commonest(shares: Array) -> Rows:
    """The positions of as many classes as there are colours, in their own order."""
    return np.sort(np.argsort(-shares, kind="stable")[: len(PALETTE)])


def _visible(xs: Floats, ys: Floats) -> Rows:
    """The points on each side of a step that can be seen."""
    moves = np.flatnonzero(np.diff(np.floor(np.array([xs, ys]) * _GRID)).any(axis=0))
    return np.unique(np.r_[0, moves, moves + 1, len(xs) - 1])


def _first_output(held: HeldOut) -> tuple[HeldOut, str]:
    names = held.target.outputs.names
    if len(names) == 1:
        return held, ""
    return held.by_output()[0], f"For {quoted(names[0])}, the first of {len(names):,} outputs. "


def _name(held: HeldOut, code: int) -> str:
    return style.class_name(held.target.outputs, code)
