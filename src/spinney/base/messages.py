"""A user's names, cells and counts made fit to show, and warnings that point at their line."""

import inspect
import re
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

# C0 and C1 controls, line and paragraph separators, the bidirectional overrides and isolates,
# lone surrogates, and the two code points that XML forbids.
_HARMFUL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LONGEST_COMPARED = 200
_LONGEST_CELL = 40
# Less than one row of the largest table.
_RAREST = 1e-10


def printable(text: str) -> str:
    """The text on one line, with each control character written as its Python escape."""
    return _HARMFUL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def nearest(name: str, names: Iterable[str]) -> str:
    """A sentence to append to an error about `name`, or "" if none of `names` is like it."""
    spellings: dict[str, str] = {}
    for known in names:
        spellings.setdefault(_comparable(known), known)
    matches = get_close_matches(_comparable(name), spellings, n=1)
    return f" Did you mean {spellings[matches[0]]!r}?" if matches else ""


def _comparable(name: str) -> str:
    # difflib takes quadratic time, and a name may be as long as a cell.
    return str(name)[:_LONGEST_COMPARED].casefold()


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("spinney."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(values: Sequence[object], most: int = 5) -> str:
    """A few values for a message."""
    shown = ", ".join(repr(value)[:60] for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def gist(message: str) -> str:
    """What two messages share if they differ only in their numbers and their list of values."""
    return re.sub(r": ['\"].*|(?<= )[0-9][0-9,]*", "", message)


class Urgent(str):
    """A caution that `evaluate` also raises, for callers who never print the card."""


def shortened(text: str, longest: int = _LONGEST_CELL) -> str:
    text = printable(text)
    return text if len(text) <= longest else text[: longest - 3] + "..."


def places_for_two_digits(value: float) -> int:
    """The decimal places that give a positive number two significant digits."""
    return 1 - int(f"{value:.1e}".partition("e")[2])


def percent(share: float) -> str:
    """With two digits of a rare share, or of a rare rest. Never 0% or 100% unless it is that."""
    if share in (0, 1):
        return f"{share:.0%}"
    rare = min(share, 1 - share)
    if rare < _RAREST:
        return f"<{percent(_RAREST)}" if share < 0.5 else f">{100 - 100 * _RAREST:.8f}%"
    if not rare < 0.01:
        return f"{share:.1%}"
    whole, decimals = f"{100 * share:.{places_for_two_digits(100 * rare)}f}".split(".")
    return f"{whole}.{decimals.rstrip('0') or 0}%"


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Indented lines of a table. `sides` has "<" or ">" for each column."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if side == "<" else gap + cell

    return ["  ".join(["", *map(padded, row, widths, sides)]).rstrip() for row in cells]
