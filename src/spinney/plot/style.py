"""The look that all plots share. It is set on each artist, so rcParams stay the user's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from spinney.base.arrays import Array
from spinney.base.messages import printable
from spinney.explain.pictures.colours import PALETTE
from spinney.explain.pictures.markup import FAINT, INK, LINE, MUTED, Style
from spinney.explain.wording import amount, cell, quoted
from spinney.plot.fonts import families_for
from spinney.tables.target import Outputs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.lines import Line2D
    from matplotlib.text import Text

Unit = Literal["number", "count", "share", "date", "duration", "names"]
# Width and height in inches.
Size = tuple[float, float]

BLUE, ORANGE = PALETTE[0], PALETTE[5]
SQUARE, WIDE = (4.8, 3.9), (9.0, 3.9)
SMALL, NORMAL = 9, 10
_POINTS_PER_INCH = 72
# `Style.width` rounds each character up.
_MEASURED = 0.95
_YEARS = (1500, 2200)
# Beyond this, matplotlib's arithmetic on an axis overflows.
_HUGE = 1e300
_SECONDS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
_DAY = 86400


def rows_size(rows: int, width: float = 6.4, pitch: float = 0.28) -> Size:
    """For a plot with a line for each of several names."""
    return width, 0.9 + pitch * max(rows, 3)


def axes_for(ax: "Axes | None", size: Size = SQUARE) -> "Axes":
    """The user's axes, or those of a new pyplot figure, which a notebook shows."""
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained", facecolor="white")[1]
    if not isinstance(ax, Axes):
        raise TypeError(
            f"ax is a {type(ax).__name__}. Give one matplotlib Axes, or leave it out for a new one."
        )
    ax.set_facecolor("white")
    ax.set_axisbelow(True)
    ax.grid(color=FAINT, linewidth=0.7)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(LINE)
    ax.tick_params(length=0, pad=4, labelsize=SMALL, labelcolor=MUTED)
    return ax


def literal(text: "Text") -> "Text":
    """Drawn as it is written, whenever and however the figure is saved."""
    text.set_parse_math(False)
    text.set_usetex(False)
    text.set_fontfamily(families_for(text.get_text(), text.get_fontfamily()))
    return text


def clipped(words: str, points: float, size: float = SMALL) -> str:
    return Style(size).clip(printable(words), points)


def room(ax: "Axes") -> tuple[float, float]:
    """The width and height in points that the axes have, with their labels."""
    figure = np.array(ax.figure.bbox.size) / ax.figure.dpi * _POINTS_PER_INCH
    share = ax.get_position().size
    if (place := ax.get_subplotspec()) is not None:
        rows, columns = place.get_gridspec().get_geometry()
        share = len(place.colspan) / columns, len(place.rowspan) / rows
    return float(figure[0] * share[0]), float(figure[1] * share[1])


def label(ax: "Axes", across: str, up: str, units: tuple[Unit, Unit]) -> "Axes":
    """Name both axes and give them ticks, once the data are drawn."""
    width, height = room(ax)
    for axis, words, length in ((ax.xaxis, across, width - 30), (ax.yaxis, up, height - 20)):
        literal(axis.set_label_text(clipped(words, length, NORMAL), size=NORMAL, color=INK))
    _ticks(ax.xaxis, units[0], width * (0.55 if units[1] == "names" else 0.8))
    _ticks(ax.yaxis, units[1], None)
    return ax


def note(ax: "Axes", words: str) -> None:
    """A remark above the plot, beside any title that the user gives it."""
    if words:
        words = clipped(words, room(ax)[0] - 10)
        literal(ax.set_title(words, loc="right", size=SMALL, color=MUTED))


def name_rows(ax: "Axes", names: Sequence[str]) -> None:
    """The names of places 0, 1 and so on, from the top down."""
    ax.set_yticks(range(len(names)), [clipped(name, 0.42 * room(ax)[0]) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.yaxis.grid(False)
    ax.tick_params(axis="y", labelcolor=INK)
    for text in ax.get_yticklabels():
        literal(text)


def legend(ax: "Axes", entries: Sequence[tuple[Any, str]], corner: Any = None) -> None:
    """Of artists with their names: in a `corner` that is free, or else in room made at the top."""
    width, height = room(ax)
    names = [clipped(name, 0.6 * width) for _, name in entries]
    columns = 1
    if corner is None:
        widths, columns = [Style(SMALL).width(name) * _MEASURED + 30 for name in names], len(names)
        while columns > 1 and sum(map(max, np.array_split(widths, columns))) > width - 50:
            columns -= 1
        needed = 6 + 14 * -(-len(names) // columns)
        bottom, top = ax.get_ylim()
        ax.set_ylim(bottom, top + (top - bottom) * needed / max(needed, height - 45 - needed))
    # matplotlib may leave out a name that starts with an underscore, so names are set afterwards.
    box = ax.legend(
        [artist for artist, _ in entries],
        ["name"] * len(entries),
        loc=corner or "upper left",
        ncols=columns,
        fontsize=SMALL,
        labelcolor=INK,
        facecolor="white",
        edgecolor="none",
        framealpha=0.9,
        borderaxespad=0.6 if corner else 0,
        columnspacing=1.2,
        handlelength=1.6,
        handletextpad=0.5,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)
        literal(text)


def guide(ax: "Axes", xs: Any, ys: Any) -> "Line2D":
    """A dashed line to compare the data with."""
    return ax.plot(xs, ys, color=MUTED, linewidth=1, linestyle=(0, (4, 3)))[0]


def unit_for(*values: Array) -> tuple[float, str]:
    """What to divide the values by so that they can be drawn, and words for the axis."""
    huge = any((np.abs(own[np.isfinite(own)]) > _HUGE).any() for own in values)
    return (_HUGE, f" (× {_HUGE:g})") if huge else (1.0, "")


def class_name(outputs: Outputs, code: int) -> str:
    """Of the first output. A yes or a 1 says little without the name of its column."""
    name, labels = outputs.names[0], outputs.labels[0]
    bare = name == "y" or len(labels) > 2
    return quoted(labels[code]) if bare else f"{quoted(name)} = {quoted(labels[code])}"


def figure_text(value: float, digits: int = 4) -> str:
    """An `amount`, with a separator in every thousand."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e4 and digits <= 4 else amount(value, digits)


@dataclass(frozen=True)
class _TickText:
    axis: "Axis"
    unit: Unit

    def __call__(self, value: float, position: int | None = None) -> str:
        low, high = sorted(self.axis.get_view_interval())
        if self.unit == "duration":
            return cell(round(value, 9), "duration")
        # A tick at zero may be off by rounding.
        value = 0.0 if abs(value) < 1e-9 * (high - low) else value
        if self.unit == "share":
            return f"{100 * value:z.10g}%" if abs(value) < 1 + 1e-9 else ""
        comma = "" if _YEARS[0] < low < high < _YEARS[1] else ","
        return f"{value:z{comma}.13g}"


def _ticks(axis: "Axis", unit: Unit, points: float | None) -> None:
    """`points` is the length of an axis whose labels stand side by side."""
    from matplotlib import dates, ticker

    if unit == "names":
        return
    if unit == "date":
        most = max(4, int((points or 0) / 45))
        # The dates are by their own clock already, whatever zone rcParams name.
        days = dates.AutoDateLocator(tz="UTC", minticks=min(3, most // 2), maxticks=most)
        axis.set_major_locator(days)
        axis.set_major_formatter(dates.ConciseDateFormatter(days, tz="UTC", usetex=False))
        axis.get_offset_text().set(size=SMALL, color=MUTED)
        return
    words = _TickText(axis, unit)
    axis.set_major_formatter(ticker.FuncFormatter(words))
    low, high = sorted(axis.get_view_interval())
    for count in range(7, 1, -1):
        locator: ticker.Locator = ticker.MaxNLocator(
            count, steps=[1, 2, 5, 10], integer=unit == "count"
        )
        rough = (high - low) / count
        if unit == "duration" and rough > 1:
            days_apart = np.diff(locator.tick_values(0, count * max(1, rough / _DAY)))[0]
            step = next((one for one in _SECONDS if one >= rough), days_apart * _DAY)
            locator = ticker.MultipleLocator(step)
        places = [at for at in locator.tick_values(low, high) if low <= at <= high]
        widest = max((Style(SMALL).width(words(at)) for at in places), default=0)
        if points is None or len(places) * (widest + 8) <= points:
            break
    axis.set_major_locator(locator)
