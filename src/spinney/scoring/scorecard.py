"""The scorecard, and how it prints in a terminal or a notebook."""

import html
import math
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spinney.base import messages
from spinney.base.arrays import Array, Floats
from spinney.base.json_values import plain
from spinney.base.messages import aligned, counted, printable, shortened
from spinney.scoring.choosing import Aim
from spinney.scoring.held_out import COVERAGE, HeldOut
from spinney.scoring.ranking import ranking_of

if TYPE_CHECKING:
    import polars as pl

_WIDTH = 88
_MOST_CLASSES_SHOWN = 10
_LONGEST_LABEL = 24


class Block(NamedTuple):
    """A scored stretch of time."""

    start: str
    end: str
    n: int
    skill: float


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """A model's skill on rows it never saw: 1 is perfect, and 0 ties the training mean.

    `evaluate` and `report` return one, and printing it gives a summary. Fields that don't apply to
    the task or the design are None.

    Attributes
    ----------
    skill : float
        The share of the baseline's squared error that the model removes: out-of-sample R2, or for
        classes the Brier skill.
    interval : pair of floats
        The 95% interval of `skill`.
    p_value : float
        Tests one-sidedly whether `skill` is above zero.
    design : str
        How the rows were held out.
    n : int
        How many rows were scored.
    warnings : list of str
        Reasons to doubt the score, as sentences.
    predictions : array
        In row order, NaN where a row wasn't scored. For a classifier, rows x classes.
    shuffled_skill : float
        Where related rows were held out together unasked, the skill without that.
    baseline : str
        Names your own forecast, where that stands in for the training mean.
    naive_skill : float
        With `time`, the skill against the best naive forecast.
    naive_forecast : str
        That forecast, in words.
    blocks : list
        With `time`, each scored block's `start`, `end`, `n` and `skill`, in order.
    r2_oos : float
        For a regression, the same as `skill`.
    r2 : float
        Classic R2, against the scored rows' own mean.
    mse : float
        The mean squared error.
    rmse : float
        The root mean squared error.
    mae : float
        The mean absolute error.
    pearson : float
        The correlation of targets and predictions.
    spearman : float
        The correlation of their ranks.
    coverage : float
        For a model with intervals, the share of targets inside the 90% ones.
    width : float
        The mean width of those intervals.
    classes : tuple
        A classifier's labels.
    accuracy : float
        The share of rows whose class is predicted. It obeys `threshold`.
    baseline_accuracy : float
        That of always answering the commonest class, or of your own baseline.
    confusion : array
        A row for each actual class and a column for each predicted one, in the order of `classes`.
        It obeys `threshold`.
    log_loss : float
        The mean of minus the logarithm of the true class's probability, unclipped.
    auc : float
        The area under the ROC curve, averaged over each class against the rest.
    positive : label
        The class that cut-offs are about.
    rarer_class : label
        The rarer of two classes.
    threshold : float
        The model's cut-off for `positive`, if it has one.
    thresholds : polars.DataFrame
        For some cut-offs, the share of rows flagged, the precision, the recall and the lift.
    average_precision : float
        The mean precision over all cut-offs, each weighted by the recall that it adds.
    """

    skill: float
    interval: tuple[float, float]
    p_value: float
    design: str
    n: int
    warnings: list[str]
    predictions: Floats
    _held_out: HeldOut = field(kw_only=True)
    shuffled_skill: float | None = None
    r2_oos: float | None = None
    r2: float | None = None
    mse: float | None = None
    rmse: float | None = None
    mae: float | None = None
    pearson: float | None = None
    spearman: float | None = None
    classes: tuple[Any, ...] | None = None
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    log_loss: float | None = None
    auc: float | None = None
    confusion: Array | None = None
    rarer_class: Any = None
    positive: Any = None
    thresholds: "pl.DataFrame | None" = None
    blocks: list[Block] | None = None
    naive_skill: float | None = None
    naive_forecast: str | None = None
    baseline: str | None = None
    average_precision: float | None = None
    threshold: float | None = None
    coverage: float | None = None
    width: float | None = None

    def choose_threshold(
        self, *, gain: float | None = None, cost: float | None = None, share: float | None = None
    ) -> float:
        """The cut-off that earns most on the held-out rows, or that flags `share` of them.

        Each flagged row costs `cost`, and each of those that is of the class `positive` brings
        `gain`. Rows count by their weight. To apply it, call `model.set_params(threshold=...)`.
        """
        return Aim(gain, cost, share).threshold(self._held_out)

    def to_dict(self, *, predictions: bool = True) -> dict[str, Any]:
        """The fields that apply, ready for JSON: an undefined or infinite number is None."""
        skipped = {"_held_out"} if predictions else {"_held_out", "predictions"}
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in skipped}
        return {name: plain(value) for name, value in values.items() if value is not None}

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def with_warnings(card: Scorecard, more: Iterable[str]) -> Scorecard:
    return replace(card, warnings=[*card.warnings, *more])


def held_out_of(card: Scorecard) -> HeldOut:
    """The rows, predictions, baselines and losses behind a card, for Spinney's own use."""
    return card._held_out


class Grid(NamedTuple):
    """A table of text, whose first column names its rows."""

    header: list[str]
    rows: list[list[str]]


def title(card: Scorecard) -> str:
    return f"Scorecard: {scope(card)}"


def scope(card: Scorecard) -> str:
    """How the rows were held out, how many, and against what if not the training mean."""
    given = held_out_of(card).given
    against = "" if given is None else f", against {given.title}"
    return f"{card.design}, {counted(card.n, 'row')}{against}"


def figures(card: Scorecard) -> list[tuple[str, str, str]]:
    """Each figure's name, value and remark, the skill first."""
    name = "Out-of-sample R2" if card.accuracy is None else "Brier skill"
    lines = [(name, score(card.skill), _inference(card))]
    if card.shuffled_skill is not None:
        lines.append(("Shuffled", score(card.shuffled_skill), "with rows held out at random"))
    if card.naive_skill is not None:
        against = "" if card.naive_forecast is None else f"against {card.naive_forecast}"
        lines.append(("Naive skill", score(card.naive_skill), against))
    if card.accuracy is None:
        return [
            *lines,
            ("Classic R2", score(card.r2), "against the scored rows' own mean"),
            ("RMSE", amount(card.rmse), ""),
            ("MAE", amount(card.mae), ""),
            ("Pearson r", score(card.pearson), ""),
            ("Spearman rho", score(card.spearman), ""),
            *_interval_figures(card),
        ]
    return [
        *lines,
        ("Accuracy", score(card.accuracy), f"baseline {score(card.baseline_accuracy)}"),
        ("Log loss", score(card.log_loss), ""),
        ("AUC", score(card.auc), ""),
        *_ranking_figures(card),
    ]


def _interval_figures(card: Scorecard) -> Iterator[tuple[str, str, str]]:
    if card.coverage is not None and not math.isnan(card.coverage):
        yield "Coverage", percent(card.coverage), f"of targets lie in their {COVERAGE:.0%} interval"
        yield "Width", amount(card.width), "of those intervals, on average"


def _ranking_figures(card: Scorecard) -> Iterator[tuple[str, str, str]]:
    if card.average_precision is None:
        return
    ranking = ranking_of(held_out_of(card))
    yield "Avg precision", score(card.average_precision), f"baseline {score(ranking.base_rate)}"
    if card.threshold is not None:
        own = ranking.at(card.threshold)
        share, precision, recall = (percent(of[0]) for of in (own.share, own.precision, own.recall))
        remark = f"flags {share} as {_label(card.positive)}: precision {precision}, recall {recall}"
        yield "Cut-off", str(card.threshold), remark


def grids(card: Scorecard) -> list[Grid]:
    """The confusion matrix, the cut-offs and the blocks of time, where the card has them."""
    tables = []
    if card.classes and card.confusion is not None and len(card.classes) <= _MOST_CLASSES_SHOWN:
        labels = [_label(label) for label in card.classes]
        rows = [[name, *map(_count, row)] for name, row in zip(labels, card.confusion, strict=True)]
        tables.append(Grid(["Actual \\ predicted", *labels], rows))
    if card.thresholds is not None:
        header = [f"Cut-off for {_label(card.positive)}", "Flagged", "Precision", "Recall"]
        rows = [
            [f"{cut:.2f}", *map(percent, shares), "-" if math.isnan(lift) else f"{lift:.2f}"]
            for cut, *shares, lift in card.thresholds.rows()
        ]
        tables.append(Grid([*header, "Lift"], rows))
    if card.blocks:
        tables.append(_blocks_grid(card.blocks, held_out_of(card)))
    return tables


def _blocks_grid(blocks: list[Block], held: HeldOut) -> Grid:
    rows = [
        [start if start == end else f"{start} to {end}", f"{n:,}", score(skill)]
        for start, end, n, skill in blocks
    ]
    if held.naive is None:
        return Grid(["Block", "Rows", "Skill"], rows)
    units = held.design.units[held.rows]
    for row, unit in zip(rows, np.unique(units), strict=True):
        row.append(score(1 - held.take(np.flatnonzero(units == unit)).naive_ratio()))
    return Grid(["Block", "Rows", "Skill", "Naive skill"], rows)


def as_text(card: Scorecard, lines: list[tuple[str, str, str]] | None = None) -> str:
    """With other `lines` than its own figures, if they are given."""
    lines = lines or figures(card)
    width = max(len(value) for _, value, _ in lines)
    head = [f"  {name:<16}  {value:>{width}}  {remark}".rstrip() for name, value, remark in lines]
    warnings = [
        textwrap.fill(f"Warning: {printable(text)}", _WIDTH, subsequent_indent="  ")
        for text in card.warnings
    ]
    tables = [aligned([top, *rows], "<" + ">" * (len(top) - 1)) for top, rows in grids(card)]
    parts = [[title(card), *head], *tables, warnings]
    return "\n\n".join("\n".join(part) for part in parts if part)


def as_html(card: Scorecard) -> str:
    head = "".join(_html_row(list(line), "td", last="left") for line in figures(card))
    parts = [f"<p><strong>{html.escape(title(card))}</strong></p>", f"<table>{head}</table>"]
    for header, rows in grids(card):
        body = "".join(_html_row(row, "td") for row in rows)
        parts.append(f'<table style="margin-top:1em">{_html_row(header, "th")}{body}</table>')
    parts += [
        f"<p><strong>Warning:</strong> {html.escape(printable(text))}</p>" for text in card.warnings
    ]
    # The classes keep a notebook from reading dollar signs in labels as formulas.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def score(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "undefined"
    return f"{value:z.3f}" if abs(value) < 1e4 else f"{value:.3g}"


def _inference(card: Scorecard) -> str:
    if math.isnan(card.p_value):
        return ""
    p_value = "p < 0.001" if card.p_value < 0.001 else f"p = {card.p_value:.3f}"
    return f"95% interval {score(card.interval[0])} to {score(card.interval[1])}, {p_value}"


def amount(value: float | None) -> str:
    return f"{value:,.0f}" if value is not None and 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value == round(value) and value < 1e12 else amount(value)


def percent(value: float) -> str:
    if math.isnan(value):
        return "-"
    # A few rows must not look like none, nor nearly all like all.
    return messages.percent(value) if 0 < min(value, 1 - value) < 0.0005 else f"{value:.1%}"


def _label(label: object) -> str:
    return shortened(str(label), _LONGEST_LABEL)


def _html_row(cells: list[str], tag: str, last: str = "right") -> str:
    sides = ["left", *["right"] * (len(cells) - 2), last]
    inner = "".join(
        f'<{tag} style="text-align:{side};padding:0.15em 0.6em">{html.escape(cell)}</{tag}>'
        for cell, side in zip(cells, sides, strict=True)
    )
    return f"<tr>{inner}</tr>"
