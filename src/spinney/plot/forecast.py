"""A forecast over time, beside what happened and what a naive forecast would have said."""

from typing import TYPE_CHECKING, Any

import numpy as np

from spinney.base.arrays import Array, Floats, Rows
from spinney.explain.pictures.colours import PALETTE
from spinney.explain.pictures.markup import INK, LINE
from spinney.explain.wording import quoted
from spinney.plot import style
from spinney.plot.arguments import held_numbers
from spinney.plot.bins import means_by
from spinney.scoring.held_out import COVERAGE, HeldOut
from spinney.scoring.scorecard import Scorecard, held_out_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS, _FEW_POINTS, _MOST_BLOCKS = 400, 40, 60
_PERIODS = {"s": "second", "m": "minute", "h": "hour", "D": "day", "W": "week", "M": "month"}
# numpy's weeks start on a Thursday.
_TO_THURSDAY = np.timedelta64(3, "D")


def over_time(card: Scorecard, ax: "Axes | None" = None) -> "Axes":
    """Actual values, predictions and the naive forecast by time, with the scored blocks marked.

    The card comes from `evaluate` with `time`. Rows that share a time are averaged, as are the
    rows of each day, week or month where there are too many times to see.
    """
    if held_numbers(card, "over_time").design.times is None:
        raise ValueError(
            f"plot.over_time needs a card that was scored in time, but this one is {card.design}. "
            "Give evaluate the column of dates, as in time='date'."
        )
    return draw_over_time(card, ax)


def draw_over_time(card: Scorecard, ax: "Axes | None" = None, output: int = 0) -> "Axes":
    held = held_out_of(card)
    assert held.design.times is not None
    times, weights = held.design.times.take(held.rows), held.scored.row_weights
    clock = times.values if times.local is None else times.local
    places, points, period = _points(clock)
    averaged = len(places) < len(held.distinct_rows)
    unit, words = style.unit_for(held.scored.values[:, output], held.predicted[:, output])
    ax = style.axes_for(ax, style.WIDE)

    def means(values: Floats) -> Floats:
        """Bounds may be known for only a sample of the rows, and a point needs just one."""
        known = np.isfinite(values)
        with np.errstate(invalid="ignore"):
            return means_by(points, np.where(known, values, 0) / unit, weights * known)

    def line(values: Floats, name: str, colour: str, **more: Any) -> tuple[Any, str]:
        more |= {"marker": "o", "markersize": 3} if len(places) <= _FEW_POINTS else {}
        drawn = ax.plot(places, means(values[:, output]), color=colour, label=name, **more)
        return drawn[0], name

    entries = [
        line(held.scored.values, "Actual", INK, linewidth=1.1, zorder=2.2),
        line(held.predicted, "Predicted", style.BLUE, linewidth=1.5, zorder=2.3),
    ]
    if held.bounds is not None:
        low, high = map(means, held.bounds.T)
        band = ax.fill_between(places, low, high, color=style.BLUE, alpha=0.14, linewidth=0)
        entries.append((band, f"{COVERAGE:.0%} interval" + " of a row" * averaged))
    if held.naive is not None:
        name = f"Naive: {card.naive_forecast}"
        entries.append(line(held.naive, name, PALETTE[1], linewidth=1.1, linestyle=(0, (3, 1.5))))
    if held.given is not None:
        name = held.given.title[0].upper() + held.given.title[1:]
        entries.append(line(held.to_beat, name, PALETTE[2], linewidth=1.1, linestyle=":"))
    marked = _mark_blocks(ax, held, clock)
    ax.margins(x=0.01)
    ax.xaxis.grid(False)
    outputs = held.target.outputs
    style.note(ax, f"Output {output + 1} of {len(outputs):,}" * (len(outputs) > 1))
    style.legend(ax, entries)
    name = quoted(outputs.names[output]) + words
    if averaged:
        name += f", mean of each {period}"
    across = ("Date" if times.dated else "Time") + " (a line starts each scored block)" * marked
    return style.label(ax, across, name, ("date" if times.dated else "number", "number"))


def _points(clock: Array) -> tuple[Array, Rows, str]:
    """The times to draw, each row's place among them, and what one of them stands for."""
    distinct, ranks = np.unique(clock, return_inverse=True)
    if len(distinct) <= _MOST_POINTS:
        return distinct, ranks, "time"
    run = -(-len(distinct) // _MOST_POINTS)
    keys, period = np.arange(len(distinct)) // run, f"{run:,} times"
    for code, name in _PERIODS.items() if clock.dtype.kind == "M" else ():
        starts = (distinct + _TO_THURSDAY * (code == "W")).astype(f"datetime64[{code}]")
        if len(np.unique(starts)) <= _MOST_POINTS:
            keys, period = starts, name
            break
    _, firsts, points, counts = np.unique(keys, True, True, True)
    return distinct[firsts + (counts - 1) // 2], points[ranks], period


def _mark_blocks(ax: "Axes", held: HeldOut, clock: Array) -> bool:
    """Whether there were few enough to mark."""
    blocks = held.design.units[held.rows]
    present = np.unique(blocks)
    if not 1 < len(present) <= _MOST_BLOCKS:
        return False
    for block in present:
        ax.axvline(clock[blocks == block].min(), color=LINE, linewidth=0.7, zorder=1)
    return True
