"""A booster's loss, round by round."""

from typing import TYPE_CHECKING, Any

import numpy as np

from spinney.base.arrays import Floats
from spinney.learners import title_of
from spinney.model.boosted import Boosted
from spinney.model.model import Model
from spinney.plot import style
from spinney.plot.arguments import model_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOSSES = {
    "squared_error": "Half the mean squared error",
    "absolute_error": "Mean absolute error",
    "quantile": "Quantile loss",
    "poisson": "Poisson loss",
    "gamma": "Gamma loss",
}


def learning_curve(model: Any, ax: "Axes | None" = None) -> "Axes":
    """A booster's loss on its training and validation rows, up to the last round that it kept.

    Only early stopping records those. If it judged by a `scoring`, that score is drawn instead.
    """
    fitted = model_of(model, "learning_curve")
    history, scoring = _history(fitted), getattr(model, "scoring", "loss")
    if scoring != "loss":
        name = f"{scoring if isinstance(scoring, str) else 'Score'} (higher is better)"
    elif fitted.outputs.classes is not None:
        history, name = -history, "Log loss"
    else:
        history, name = -history, _LOSSES.get(fitted.settings.get("loss", ""), "Loss")
        name += ", in logarithms" * bool(fitted.settings.get("log_target"))
    ax, entries = style.axes_for(ax, (6.4, 3.9)), []
    rows = (("Training rows", style.BLUE, "--"), ("Validation rows", style.ORANGE, "-"))
    for values, (words, colour, dashes) in zip(history, rows, strict=False):
        [line] = ax.plot(np.arange(len(values)), values, dashes, color=colour, label=words)
        entries.append((line, words))
    style.note(ax, f"The first of {len(fitted.parts):,} parts" * (len(fitted.parts) > 1))
    style.legend(ax, entries, "best")
    return style.label(ax, "Rounds", name, ("count", "number"))


def _history(model: Model) -> Floats:
    part = model.parts[0]
    if model.learner == "auto":
        raise ValueError(
            "Auto chooses each member's rounds on folds and keeps no loss by round, so it has no "
            "learning curve. Its members_ has each member's skill. For a curve, fit a "
            "HistGradientBoosting model with early_stopping=True."
        )
    if not isinstance(part, Boosted):
        raise ValueError(
            f"plot.learning_curve is for a booster, but this model ({title_of(model)}) has no "
            "rounds. Fit a HistGradientBoosting model with early_stopping=True."
        )
    if not part.history.size:
        raise ValueError(
            "This booster was fitted without early stopping, so it recorded no loss by round. Fit "
            "it with early_stopping=True; by default that is on only above 10,000 rows."
        )
    return part.history
