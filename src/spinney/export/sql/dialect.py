"""How each SQL engine spells a name or a value, and reads a cell as the model would."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import ClassVar

import numpy as np

from spinney.base.arrays import Array
from spinney.base.messages import printable
from spinney.export.naming import unicode_text
from spinney.export.spellings import PLAIN_NUMBER, characters
from spinney.tables.schema import Category, Kind

# A condition, and the value where it holds.
Arm = tuple[str, str]
# A table of numbers, by column.
Data = Mapping[str, Array]

# Keeps the planner from copying a subquery's expressions to each of their uses.
ONCE = "LIMIT 1 OFFSET 0"
_GROUP = 50
_EXACT_INTEGERS = 2**53
# An array is written whole while it has at most so many places for each value.
_PLACES_FOR_A_VALUE = 8
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")

# Only what the engines cast without an error of their own, which would not name the column.
# Groups all capture, since SQLAlchemy would take the colon of the other kind for a parameter.
_NUMBER = "[+-]?([0-9]{1,99}([.][0-9]{0,99})?|[.][0-9]{1,99})([eE][+-]?[01]?[0-9]{1,2})?"
_LEAP_YEAR = "[0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_DAY = (
    "([0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)"
    f"|(0[13578]|1[02])-31)|({_LEAP_YEAR})-02-29)"
)
_CLOCK = "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_ZONE = " ?(Z|UTC|[+-][01][0-9](:?[0-5][0-9])?)"
_SPAN = "[0-9]{1,6}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
_DURATION = f"-?[0-9]{{1,6}} days?(,? [+]?{_SPAN})?|{_SPAN}"


def case(arms: Sequence[Arm], otherwise: str = "NULL", of: str = "") -> str:
    if not arms:
        return otherwise
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in arms)
    return f"CASE {of}{' ' * bool(of)}{whens} ELSE {otherwise} END"


def chained(terms: Sequence[str], operator: str) -> str:
    """The terms joined in parenthesised groups, since a long chain counts as deep nesting."""
    while len(terms) > 1:
        groups = (terms[first : first + _GROUP] for first in range(0, len(terms), _GROUP))
        terms = [f"({operator.join(group)})" for group in groups]
    return terms[0]


def select_list(expressions: Mapping[str, str]) -> str:
    return ",\n".join(f"{expression} AS {name}" for name, expression in expressions.items())


def listed(values: Array) -> str:
    return ",".join(map(repr, values.tolist()))


def type_of(values: Array) -> str:
    return "float8" if values.dtype.kind == "f" else "bigint"


def entry_type(entries: Mapping[str, float]) -> str:
    return "float8" if isinstance(next(iter(entries.values())), float) else "integer"


class Dialect(ABC):
    title: ClassVar[str]
    # Up to this many splits, trees are written as CASE expressions; beyond it, as data.
    most_cases: ClassVar[int]
    deepest_case: ClassVar[int] = 30
    # Of splits, leaf values and category positions written as data.
    most_entries: ClassVar[int] = 8_000_000
    most_columns: ClassVar[int]
    most_name_bytes: ClassVar[int | None] = None
    greatest: ClassVar[str] = "greatest"
    character: ClassVar[str] = "chr"
    holds_nul: ClassVar[bool] = True
    # Up to this many keys are tried one by one.
    most_scanned: ClassVar[int] = 200
    # Each operator, on whole numbers that aren't negative.
    on_integers: ClassVar[Mapping[str, str]] = {
        "+": "({} + {})",
        "*": "{} * {}",
        "/": "{} / {}",
        "%": "{} % {}",
    }

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise ValueError(f"{self.title} can't have the name {name!r}. Rename it first.")
        return '"' + unicode_text(name).replace('"', '""') + '"'

    def name_key(self, name: str) -> str:
        """Equal for two names that the engine takes to be the same."""
        return name.translate(_ASCII_LOWER)

    def lacking(self, table: str, outputs: Sequence[str]) -> str:
        """The table, or an error if it has a column that a view would take for an output.

        A query can't list the table's columns, but a name on both sides of a join is ambiguous.
        """
        blanks = select_list(dict.fromkeys(outputs, "NULL"))
        mentions = chained([f"{name} IS NULL" for name in outputs], " AND ")
        return (
            f"(SELECT input.* FROM {table} AS input\n"
            f"CROSS JOIN (SELECT {blanks}) AS outputs WHERE {mentions})"
        )

    def text(self, text: str) -> str:
        """Control characters, and backslashes, which some servers take as escapes, go by number."""
        if "\0" in text and not self.holds_nul:
            raise ValueError(f"{self.title} can't hold the text {text!r}. Change that label first.")
        special = {sign for sign in unicode_text(text) if sign == "\\" or printable(sign) != sign}
        pieces = re.split(f"([{re.escape(''.join(special))}])", text) if special else [text]
        quoted = [
            f"{self.character}({ord(piece)})"
            if piece in special
            else "'" + piece.replace("'", "''") + "'"
            for piece in pieces
        ]
        return chained(quoted, " || ")

    def number(self, value: float) -> str:
        # Without the quotes it would be read as a decimal first.
        return f"'{float(value)!r}'::float8"

    def threshold(self, value: float, cell: str) -> str:
        """A number to compare with the cell."""
        return self.number(value)

    def value(self, value: Category) -> str:
        if isinstance(value, str):
            return self.text(value)
        return self.number(value) if isinstance(value, float) else str(value).upper()

    def floor(self, number: str) -> str:
        """As an integer, which it must fit."""
        return f"CAST(floor({number}) AS bigint)"

    def product(self, cell: str, factor: float) -> str:
        """It is 0 where it underflows, and must not overflow."""
        return f"{cell} * {self.threshold(factor, cell)}"

    def text_code(self, text: str, codes: Mapping[str, int]) -> str:
        """The text's code, or NULL. Text that the engine can't store can't turn up."""
        held = {key: code for key, code in codes.items() if self.holds_nul or "\0" not in key}
        if len(held) > self.most_scanned:
            return self.search(text, held)
        return self.scan(text, {self.text(key): code for key, code in held.items()})

    def number_code(self, number: str, codes: Mapping[float, int]) -> str:
        """The number's code, or NULL. Only whole numbers have one text in every engine."""
        whole = all(key.is_integer() and abs(key) < _EXACT_INTEGERS for key in map(float, codes))
        if len(codes) <= self.most_scanned or not whole:
            return self.scan(number, {self.number(key): code for key, code in codes.items()})

        def digits(number: str) -> str:
            fits = f"abs({number}) < {_EXACT_INTEGERS} AND {number} = round({number})"
            return case([(fits, f"CAST(CAST({number} AS bigint) AS text)")])

        by_digits = {str(int(key)): code for key, code in codes.items()}
        return self.search(self.using(f"CAST({number} AS float8)", digits), by_digits)

    def figure(self, key: str, keys: Array, values: Array) -> str:
        """The value for an integer among the rising `keys`, which start from 0; else NULL or 0."""
        entries = dict(zip(map(str, keys.tolist()), values.tolist(), strict=True))
        return self.search(f"CAST({key} AS text)", entries)

    @abstractmethod
    def rows(self, name: str, data: Data) -> str:
        """A SELECT of the data, for the recursive CTE of that name."""

    @abstractmethod
    def scan(self, value: str, codes: Mapping[str, int]) -> str:
        """The code of the literal that equals the value, or NULL."""

    @abstractmethod
    def search(self, text: str, entries: Mapping[str, float]) -> str:
        """The text's entry, or NULL, found without trying every key. There is at least one."""

    @abstractmethod
    def error(self, message: str) -> str:
        """A number that, when it is needed, stops the query with that text."""

    @abstractmethod
    def own_numbers(self, cell: str) -> list[Arm]:
        """For the engine's types of number: a double, and NULL for NaN."""

    @abstractmethod
    def own_dates(self, cell: str, *, zoned: bool) -> list[Arm]:
        """For its types of date, or only those with a zone: seconds.

        They are rounded as the model has them: the whole ones plus the fraction.
        """

    @abstractmethod
    def own_durations(self, cell: str) -> list[Arm]:
        """For its types of duration and time of day: seconds."""

    def own_time(self, cell: str, kind: Kind) -> str:
        """Seconds if the cell is a date or a duration as the engine stores one, or else NULL."""
        return case(
            self.own_dates(cell, zoned=False) if kind == "date" else self.own_durations(cell)
        )

    def away_from_utc(self, cell: str) -> list[str]:
        """Conditions on which the cell would reach Python with a zone other than UTC."""
        return []

    def is_boolean(self, cell: str) -> str | None:
        """None if the engine has no such type."""
        return None

    def number_categories(self, cell: str, codes: Mapping[float, int]) -> list[Arm]:
        return [(test, self.number_code(number, codes)) for test, number in self.own_numbers(cell)]

    def among(self, text: str, words: Iterable[str]) -> str:
        return f"{text} IN ({', '.join(map(self.text, words))})"

    def pick(self, place: str, first: int, values: Sequence[str]) -> str:
        """The value at that place, where places count from `first`."""
        arms = " ".join(f"WHEN {number} THEN {value}" for number, value in enumerate(values, first))
        return f"CASE {place} {arms} END"

    def packed(self, numbers: Sequence[str]) -> str:
        """Several numbers as the one value that a subquery can give."""
        return f"CAST(ARRAY[{', '.join(numbers)}] AS float8[])"

    def unpacked(self, packed: str, name: str, count: int) -> tuple[str, list[str]]:
        """What to join, as `name`, to work `packed` out once for each row; and its numbers."""
        joined = f"LATERAL (SELECT {packed} AS {name} OFFSET 0) AS {name}"
        return joined, [f"{name}.{name}[{place + 1}]" for place in range(count)]

    def using(self, value: str, expression: Callable[[str], str]) -> str:
        """An expression that mentions the value many times."""
        return expression(value)

    @abstractmethod
    def read_text(self, cell: str) -> str:
        """Any cell as text that is compared exactly."""

    @abstractmethod
    def trimmed(self, text: str) -> str:
        """Without outer spaces."""

    @abstractmethod
    def folded(self, text: str, keys: Collection[str], name: str) -> str:
        """The text's fold, if that is one of the keys; or else some text that is none of them."""

    @abstractmethod
    def number_in(self, text: str) -> str:
        """The number that trimmed text spells, or NULL."""

    @abstractmethod
    def plain_number_in(self, text: str) -> str:
        """The same by the rule of `as_number`, for which 007 is a code."""

    @abstractmethod
    def date_in(self, text: str, *, zoned: bool) -> str:
        """The seconds of trimmed ISO 8601 text, or NULL. If `zoned`, it must have an offset."""

    @abstractmethod
    def duration_in(self, text: str) -> str:
        """The seconds of trimmed text such as 36:00 or `1 day, 12:00:00.5`, or NULL."""


class RichDialect(Dialect):
    """An engine with arrays, regular expressions and NFC."""

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str:
        """Whether the whole text does."""

    @abstractmethod
    def group(self, text: str, pattern: str) -> str:
        """The first group of the first match, or NULL."""

    @abstractmethod
    def array(self, values: Array) -> str:
        """Written as one string, which is parsed far faster than VALUES."""

    def rows(self, name: str, data: Data) -> str:
        # Unnamed, a column would be named by its whole text, which is slow.
        columns = {column: f"unnest({self.array(values)})" for column, values in data.items()}
        return f"SELECT {select_list(columns)}"

    def figure(self, key: str, keys: Array, values: Array) -> str:
        if keys[-1] > _PLACES_FOR_A_VALUE * len(keys):
            return super().figure(key, keys, values)
        dense = np.zeros(keys[-1] + 1)
        dense[keys] = values
        # PostgreSQL's subscripts have 32 bits.
        return f"({self.array(dense)})[least({key}, {len(dense)}) + 1]"

    def scan(self, value: str, codes: Mapping[str, int]) -> str:
        if not codes:
            return "NULL"
        place = f"array_position(ARRAY[{', '.join(codes)}], {value})"
        if list(codes.values()) == list(range(len(codes))):
            return f"{place} - 1"
        return f"(ARRAY[{', '.join(map(str, codes.values()))}])[{place}]"

    def rare_text(self, text: str) -> str:
        """A literal that may hold any character."""
        return self.text(text)

    def replaced(self, text: str, keys: Collection[str], *, only_ascii: bool = False) -> str:
        """With `characters` replaced. The engine's `lower` goes by its locale, and keeps ß."""
        folds = {
            old: new for old, new in characters(keys).items() if old.isascii() or not only_ascii
        }
        literal = self.text if only_ascii else self.rare_text
        for old, new in folds.items():
            if len(new) > 1:
                text = f"replace({text}, {literal(old)}, {literal(new)})"
        # `translate` drops the characters that have no counterpart, so those come last.
        signs = [old for size in (1, 0) for old, new in folds.items() if len(new) == size]
        plain = "".join(folds[sign] for sign in signs)
        return f"translate({text}, {literal(''.join(signs))}, {literal(plain)})"

    def number_in(self, text: str) -> str:
        return case([(self.matches(text, _NUMBER), f"CAST({text} AS float8)")])

    def plain_number_in(self, text: str) -> str:
        return case([(self.matches(text, PLAIN_NUMBER), f"CAST({text} AS float8)")])

    def date_in(self, text: str, *, zoned: bool) -> str:
        pattern = _DAY + (_CLOCK + _ZONE if zoned else f"({_CLOCK}({_ZONE})?)?")
        days = f"(CAST(substr({text}, 1, 10) AS date) - DATE '1970-01-01')"
        sign = case([(self.matches(text, ".*:.*-.*"), "-1")], "1")
        hours, minutes = self._part(text, ":.*[+-](..)"), self._part(text, ":.*[+-]..:?(..)")
        offset = f"{sign} * ({hours} * 3600 + {minutes} * 60)"
        seconds = f"CAST({days} AS float8) * 86400 - {offset} + {self._clock(text)}"
        return case(
            [(f"{self.matches(text, pattern)} AND substr({text}, 1, 4) <> '0000'", seconds)]
        )

    def duration_in(self, text: str) -> str:
        seconds = f"{self._part(text, '^(-?[0-9]+) d')} * 86400 + {self._clock(text)}"
        return case([(self.matches(text, _DURATION), seconds)])

    def _clock(self, text: str) -> str:
        patterns = ["([0-9]+):", ":([0-9]{2})", ":[0-9]{2}:([0-9]{2})", "([.][0-9]{1,6})"]
        hours, minutes, seconds, fraction = (self._part(text, pattern) for pattern in patterns)
        return f"{hours} * 3600 + {minutes} * 60 + {seconds} + {fraction}"

    def _part(self, text: str, pattern: str) -> str:
        return f"coalesce(CAST({self.group(text, pattern)} AS float8), 0)"
