"""Which of `spinney.plot`'s charts the report shows, and what it says about each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from spinney import plot
from spinney.explain.dependence import Dependence
from spinney.explain.wording import quoted
from spinney.model.model import Model
from spinney.plot.drivers import dependence_limits, draw_dependence, draw_importance
from spinney.plot.forecast import draw_over_time
from spinney.plot.regression import draw_predictions, draw_residuals
from spinney.plot.style import rows_size
from spinney.plot.svg import inline_svg
from spinney.reporting.opening import MOST_OUTPUTS
from spinney.scoring.scorecard import Scorecard, held_out_of

# In inches, and about as large as they are shown, so that their text is of one size.
_USUAL, _HALF, _WHOLE, _PANEL = (4.4, 3.5), (6.4, 4.2), (10.5, 3.2), (3.3, 2.6)


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str
    caption: str = ""
    # For a phone, if `svg` is too wide for one.
    narrow: str = ""


def of_card(card: Scorecard) -> list[Chart]:
    """The first is the one for the opening."""
    return list(_of_numbers(card) if card.classes is None else _of_classes(card))


def _of_numbers(card: Scorecard) -> Iterator[Chart]:
    held = held_out_of(card)
    for output, name in enumerate(map(quoted, held.target.outputs.names[:MOST_OUTPUTS])):
        if held.design.times is not None:
            draw, about = partial(draw_over_time, card, output=output), f"{name} over time"
            yield Chart(
                "The forecast, and what happened",
                inline_svg(draw, about, _WHOLE),
                narrow=inline_svg(draw, about, _USUAL),
            )
        yield Chart(
            "Predicted against actual",
            inline_svg(partial(draw_predictions, held, output=output), f"Predicted {name}", _USUAL),
            "Each dot is a row. The nearer the dashed line, the better.",
        )
        yield Chart(
            "Residuals",
            inline_svg(
                partial(draw_residuals, held, output=output), f"Residuals of {name}", _USUAL
            ),
            "Where the orange line strays far from zero, the model is biased.",
        )


def _of_classes(card: Scorecard) -> Iterator[Chart]:
    held = held_out_of(card)
    present = np.unique(held.scored.codes)
    if len(present) > 1 and (held.positive is None or held.positive in present):
        yield Chart(
            "Gains: how many cases the top rows hold",
            inline_svg(partial(plot.lift, card), "Gains", _HALF),
            "The further above the dashed line, the better the ranking.",
            inline_svg(partial(plot.lift, card), "Gains", _USUAL),
        )
        yield Chart(
            "Precision and recall",
            inline_svg(partial(plot.precision_recall, card), "Precision and recall", _USUAL),
            "A lower cut-off finds more of the cases, but more of its flags are wrong.",
        )
    yield Chart(
        "Calibration",
        inline_svg(partial(plot.calibration, card), "Calibration", _USUAL),
        "On the dashed line, the probabilities can be taken at their word.",
    )


def of_importance(figures: list[tuple[str, float, float, float]]) -> str:
    size = rows_size(len(figures), _USUAL[0])
    return inline_svg(partial(draw_importance, figures), "Permutation importance", size)


def of_dependence(curves: list[Dependence], model: Model) -> list[str]:
    """All on one scale, so that a small effect looks small."""
    limits = dependence_limits(curves, model) if curves else None
    return [
        inline_svg(
            partial(draw_dependence, curve, model, limits=limits),
            f"Partial dependence on {quoted(curve.column.name)}",
            _PANEL,
        )
        for curve in curves
    ]
