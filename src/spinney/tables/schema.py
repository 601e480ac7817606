"""The names and types of a table's columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

Kind = Literal["number", "date", "duration", "category"]
Category = str | int | float | bool
_RARELY_MISSING = 0.05


@dataclass(frozen=True)
class Column:
    """One column. Its cells are held as floats, with NaN for a missing one.

    A date is seconds since 1970 in UTC, a duration is seconds, and a category is its position
    in `categories`. Those are all of one type, and sorted unless `ordered` gives them an order
    of their own, in which case trees cut the column like a number.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[Category, ...] = ()
    ordered: bool = False
    missing_share: float = 0.0
    # Holds its place among the columns, but has no categories, and every cell counts as missing.
    ignored: bool = False
    # The time zone of dates: "" if they had none, and None for UTC or if it isn't known.
    zone: str | None = None
    # Other spellings that training had, each with the category that it stands for.
    aliases: tuple[tuple[str, str], ...] = ()
    # Free text, whose words a table holds beside its cells. Its categories are only the phrases
    # that recur, if any, and the cell of every other text is NaN.
    text: bool = False
    # Made by a model from the user's columns, as a date's day of the year is.
    derived: bool = False

    @property
    def type_name(self) -> str:
        """For people."""
        return "text" if self.text else self.kind

    @property
    def unordered(self) -> bool:
        return self.kind == "category" and not self.ordered

    @property
    def rarely_missing(self) -> bool:
        return self.missing_share < _RARELY_MISSING

    @cached_property
    def codes(self) -> dict[Category, int]:
        codes = {category: code for code, category in enumerate(self.categories)}
        return codes | {alias: codes[own] for alias, own in self.aliases if own in codes}


def number_columns(names: Iterable[str]) -> list[Column]:
    """`Column(name)` for each, several times as fast: the other fields are read from the class."""
    columns = []
    new, assign = object.__new__, object.__setattr__
    for name in names:
        column = new(Column)
        assign(column, "name", name)
        columns.append(column)
    return columns


@dataclass(frozen=True)
class Schema:
    """The columns that a model was trained on. Without `named`, they are x0, x1 and so on."""

    columns: tuple[Column, ...]
    named: bool = True
    # Whether they came without names, but labelled 0, 1 and so on, as pandas labels them.
    numbered: bool = False
    # How numbers and dates were written as text, in the form of `ReadOptions.fallback`.
    conventions: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def all_numbers(self) -> bool:
        return {column.kind for column in self.columns} <= {"number"}

    @cached_property
    def filled_numbers(self) -> bytes | None:
        """Which columns are `rarely_missing`, if an array is taken as it is; otherwise None."""
        plain = self.all_numbers and not self.named and len(self.used) == len(self)
        return bytes(bool(column.rarely_missing) for column in self.columns) if plain else None

    @cached_property
    def used(self) -> tuple[int, ...]:
        """The positions of the columns that aren't ignored."""
        return tuple(index for index, column in enumerate(self.columns) if not column.ignored)

    @cached_property
    def category_counts(self) -> tuple[int, ...]:
        """For each column its number of unordered categories, or 0 if it is cut like a number."""
        if self.all_numbers:
            return (0,) * len(self)
        return tuple(len(column.categories) if column.unordered else 0 for column in self.columns)
