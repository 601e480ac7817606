"""Names, categories and class labels, as every exporter needs them."""

from collections.abc import Callable, Iterable
from itertools import chain, count
from typing import Literal

from spinney.base.arrays import Array
from spinney.base.messages import warn
from spinney.tables.schema import Category, Column
from spinney.tables.target import Outputs

_EXACT_INTEGERS = 2**53


def free_prefix(taken: Iterable[str]) -> str:
    """A start for the export's own names, which none of the user's has."""
    folded = [name.lower() for name in taken]
    prefix, attempt = "spinney_", 0
    while any(name.startswith(prefix) for name in folded):
        attempt += 1
        prefix = f"spinney{attempt}_"
    return prefix


def probability_names(outputs: Outputs) -> list[str]:
    """A column for each class, with its target's name too where there are several."""
    return [
        f"proba_{name}_{label}" if len(outputs) > 1 else f"proba_{label}"
        for name, labels in zip(outputs.names, outputs.classes or (), strict=True)
        for label in labels.tolist()
    ]


def output_names(
    wanted: Iterable[str],
    columns: Iterable[str],
    key: Callable[[str], str] = str,
    most_bytes: int | None = None,
) -> list[str]:
    """The wanted names, with underscores added to any that a column or an earlier one has.

    Names with one `key` are the same. Any over `most_bytes` is cut short, and numbered if need be.
    """
    taken = set(map(key, columns))
    names = []
    for first_choice in wanted:
        name, why = first_choice, "taken"
        while key(name) in taken and _fits(name, most_bytes):
            name += "_"
        if most_bytes is not None and not _fits(name, most_bytes):
            ends = chain([""], (f"_{number}" for number in count(2)))
            short = (cut_to(first_choice, most_bytes - len(end)) + end for end in ends)
            name, why = next(one for one in short if key(one) not in taken), "too long"
        if name != first_choice:
            warn(f"The name {first_choice!r} is {why}, so that output is called {name!r}.")
        taken.add(key(name))
        names.append(name)
    return names


def _fits(name: str, most_bytes: int | None) -> bool:
    return most_bytes is None or len(unicode_text(name).encode()) <= most_bytes


def cut_to(name: str, size: int) -> str:
    """The whole characters in its first `size` bytes."""
    return name.encode(errors="replace")[:size].decode(errors="ignore")


def category_type(column: Column) -> Literal["boolean", "number", "text"]:
    """How a category column is read. Integers too large for a double go by their digits."""
    first = next(iter(column.categories), "")
    if isinstance(first, bool):
        return "boolean"
    exact = all(
        isinstance(value, float) or (isinstance(value, int) and abs(value) < _EXACT_INTEGERS)
        for value in column.categories
    )
    return "number" if exact and column.categories else "text"


def plain_labels(classes: Array) -> list[Category]:
    """Class labels as numbers, Booleans or text; dates become text."""
    if classes.dtype.kind in "biuf":
        return list(classes.tolist())
    return [
        label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
        for label in classes
    ]


def unicode_text(text: str) -> str:
    """The text itself, if it can be written as UTF-8."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError(
            f"Cannot export {text!r}: it is not valid Unicode. Read the table in its right "
            "encoding, and fit again."
        ) from None
    return text
