"""A regression's held-out rows: predictions beside actual values, and their residuals."""

from typing import TYPE_CHECKING

from spinney.base.arrays import Floats
from spinney.evaluation.evidence import sample_of
from spinney.explain.pictures.markup import MUTED
from spinney.explain.wording import quoted
from spinney.plot import style
from spinney.plot.arguments import held_numbers
from spinney.plot.bins import bins_of, means_by
from spinney.scoring.held_out import HeldOut
from spinney.scoring.scorecard import Scorecard

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DOTS = 2000


def predictions(card: Scorecard, ax: "Axes | None" = None) -> "Axes":
    """Each held-out row's actual value against its prediction. On the dashed line they agree."""
    return draw_predictions(held_numbers(card, "predictions"), ax)


def residuals(card: Scorecard, ax: "Axes | None" = None) -> "Axes":
    """Actual less predicted, against the prediction. A mean that strays from zero is a bias."""
    return draw_residuals(held_numbers(card, "residuals"), ax)


def draw_predictions(held: HeldOut, ax: "Axes | None" = None, output: int = 0) -> "Axes":
    predicted, actual, name = _output(held, output)
    ax = style.axes_for(ax)
    _dots(ax, held, output, predicted, actual)
    corners = ax.dataLim.get_points()
    ends = [corners.min(), corners.max()]
    style.legend(ax, [(style.guide(ax, ends, ends), "Exactly right")], "upper left")
    return style.label(ax, f"Predicted {name}", f"Actual {name}", ("number", "number"))


def draw_residuals(held: HeldOut, ax: "Axes | None" = None, output: int = 0) -> "Axes":
    predicted, actual, name = _output(held, output)
    errors, bins, weights = actual - predicted, bins_of(predicted), held.scored.row_weights
    ax = style.axes_for(ax)
    _dots(ax, held, output, predicted, errors)
    xs, ys = means_by(bins, predicted, weights), means_by(bins, errors, weights)
    [means] = ax.plot(xs, ys, color=style.ORANGE, linewidth=1.8, marker="o", markersize=3.5)
    ax.axhline(0, color=MUTED, linewidth=1, linestyle=(0, (4, 3)), zorder=1.5)
    style.legend(ax, [(means, "Mean of rows with like predictions")])
    return style.label(ax, f"Predicted {name}", "Actual less predicted", ("number", "number"))


def _output(held: HeldOut, output: int) -> tuple[Floats, Floats, str]:
    predicted, actual = held.predicted[:, output], held.scored.values[:, output]
    unit, words = style.unit_for(predicted, actual)
    return predicted / unit, actual / unit, quoted(held.target.outputs.names[output]) + words


def _dots(ax: "Axes", held: HeldOut, output: int, xs: Floats, ys: Floats) -> None:
    shown, outputs = sample_of(len(xs), MOST_DOTS), len(held.target.outputs)
    size, alpha = (16, 0.55) if len(shown) < 400 else (8, 0.35)
    ax.scatter(xs[shown], ys[shown], s=size, color=style.BLUE, alpha=alpha, linewidths=0)
    notes = [f"Output {output + 1} of {outputs:,}"] * (outputs > 1)
    notes += [f"A random {len(shown):,} of {len(xs):,} predictions"] * (len(shown) < len(xs))
    style.note(ax, ". ".join(notes))
