"""spinney score"""

import math
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from spinney.base.json_values import plain
from spinney.cli import output
from spinney.cli.flags import WORKED_OUT, Json, ReadFlags, TablePath, Text
from spinney.evaluation.given_predictions import score_file
from spinney.scoring import scorecard
from spinney.scoring.metrics import sums_of_squares
from spinney.scoring.scorecard import Scorecard, amount, as_text, figures, held_out_of

_SUMS = {
    "sst": ("SST", "total sum of squares: actual values about their mean"),
    "ssr": ("SSR", "regression sum of squares: predictions about that mean"),
    "sse": ("SSE", "error sum of squares; classic R2 is 1 - SSE / SST"),
    "cross": ("Cross term", "SST - SSR - SSE"),
}


def score(
    table: TablePath,
    /,
    *,
    actual: Annotated[str, Parameter(metavar="COLUMN")],
    predicted: Annotated[str, Parameter(metavar="COLUMN")],
    train: Annotated[Text, Parameter(metavar="TABLE")] = None,
    baseline: Annotated[float | None, Parameter(metavar="NUMBER")] = None,
    weight: Annotated[Text, Parameter(metavar="COLUMN")] = None,
    json: Json = False,
    reading: ReadFlags = WORKED_OUT,
) -> None:
    """Score predictions that were made anywhere.

    Parameters
    ----------
    actual
        The column of true values.
    predicted
        The column of predictions, or a class's probability, named like proba_yes.
    train
        The table that the model was trained on. Its mean of the actual column is the baseline.
    baseline
        That training mean, given as a number.
    weight
        The column that holds each row's weight, here and in the table of --train.
    """
    if train is not None and baseline is not None:
        raise ValueError("Give --train or --baseline, not both.")
    if baseline is not None and not math.isfinite(baseline):
        raise ValueError(f"--baseline must be a finite number, not {baseline}.")
    if actual == predicted:
        raise ValueError(f"--actual and --predicted are both {actual!r}. Give two columns.")
    card, dropped = score_file(
        table, reading.options(), actual, predicted, train=train, baseline=baseline, weight=weight
    )
    squares = _squares(card)
    if json:
        facts = {**plain(squares), "dropped_rows": dropped}
        output.print_json(card.to_dict(predictions=False) | facts)
        return
    lines = figures(card)
    if squares:
        after = 1 + [name for name, _, _ in lines].index("Classic R2")
        lines[after:after] = [
            ("r squared", scorecard.score(squares["r_squared"]), "Pearson r, squared"),
            *((name, amount(squares[key]), remark) for key, (name, remark) in _SUMS.items()),
        ]
    output.say_block(as_text(card, lines))


def _squares(card: Scorecard) -> dict[str, float]:
    """A textbook's figures, for numbers. Its two kinds of R2 differ unless the cross term is 0."""
    if card.pearson is None:
        return {}
    held = held_out_of(card)
    sums = sums_of_squares(held.scored.values, held.predicted, sample_weight=held.scored.weights)
    return {"r_squared": card.pearson**2, **asdict(sums)}
