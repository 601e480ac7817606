"""What a user may say about a table file. Whatever is left unsaid is worked out."""

import codecs
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from numbers import Integral
from typing import Any

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "\\s+": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`.

    `fallback` holds the conventions of the file that a model was trained on. They decide only
    what the file being read can't. `may_be_text` tells, by name, which columns are needed as
    labels at most: if one's type is in doubt it stays text, where any other is refused.
    `as_written` tells which are only copied, and so are given no type.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header_row: int | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    fallback: Mapping[str, Any] = field(default_factory=dict)
    may_be_text: Callable[[str], bool] | None = None
    as_written: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "sep", _separator(self.sep))
        object.__setattr__(self, "categorical", _texts(self.categorical))
        object.__setattr__(self, "missing", _texts(self.missing))
        object.__setattr__(self, "fallback", checked_conventions(self.fallback))
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.dayfirst not in (None, True, False):
            raise ValueError(f"dayfirst must be True or False, not {self.dayfirst!r}.")
        if self.date_format is not None and not _is_date_format(self.date_format):
            raise ValueError(
                "date_format must be a strptime pattern with a year, such as '%y/%m/%d', not "
                f"{self.date_format!r}."
            )
        row = self.header_row
        if row is not None and (not isinstance(row, Integral) or row < 0):
            raise ValueError(
                f"header_row must be a line number from 1, or 0 for no header, not {row!r}."
            )
        if self.encoding is not None:
            _check_encoding(self.encoding)

    def never_in_doubt(self) -> "ReadOptions":
        """For a reading of which only the rows' layout and their own evidence are wanted."""
        return replace(self, decimal=self.decimal or ".", dayfirst=self.dayfirst or False)


def _separator(sep: object) -> str | None:
    if sep is None:
        return None
    if isinstance(sep, str):
        character = _SEPARATOR_NAMES.get(sep.lower(), sep)
        if len(character) == 1 and character not in '"\r\n':
            return character
    raise ValueError(f"sep must be one character, 'tab' or 'space', not {sep!r}.")


def _texts(values: object) -> tuple[str, ...]:
    if values is None:
        return ()
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(str(value).strip() for value in (values if many else [values]))  # type: ignore[attr-defined]


def checked_conventions(stored: object) -> dict[str, Any]:
    """They come from a model file, so whatever isn't well formed is passed over."""
    if not isinstance(stored, Mapping):
        return {}
    checks: dict[str, Callable[[Any], bool]] = {
        "decimal": lambda value: value in (".", ","),
        "dayfirst": lambda value: isinstance(value, bool),
        "date_format": _is_date_format,
        "centuries": lambda value: _is_number_by_name(value, int, 1800, 2100),
        "currencies": _is_text_by_name,
        "largest_percents": lambda value: _is_number_by_name(value, float, 0, 1e300),
        "second_headers": _is_text_list,
        "missing": _is_text_list,
        "names": _is_text_list,
        "percents": _is_text_list,
        "encoding": lambda value: isinstance(value, str),
        "sep": lambda value: isinstance(value, str),
        "units": _is_text_by_name,
        "zones": _is_text_by_name,
    }
    return {key: stored[key] for key, fits in checks.items() if fits(stored.get(key))}


def only_about(conventions: Mapping[str, Any], names: Container[str | None]) -> dict[str, Any]:
    """Without figures taken from other columns' cells, which a model file must not reveal."""
    kept = dict(conventions)
    for key in kept.keys() & {"largest_percents", "centuries"}:
        kept[key] = {name: value for name, value in kept[key].items() if name in names}
    return kept


def _is_date_format(pattern: object) -> bool:
    if not isinstance(pattern, str) or not re.search("%[YyGcx]", pattern):
        return False
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error):
        return False
    return True


def _is_number_by_name(value: object, kind: type[float], least: float, most: float) -> bool:
    return isinstance(value, dict) and all(
        isinstance(number, kind) and least <= number <= most for number in value.values()
    )


def _is_text_by_name(value: object) -> bool:
    return isinstance(value, dict) and _is_text_list(list(value.values()))


def _is_text_list(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


def _check_encoding(encoding: str) -> None:
    try:
        "".encode(codecs.lookup(encoding).name)
    except (LookupError, TypeError):
        raise ValueError(
            f"encoding {encoding!r} is not known. Try 'utf-8', 'cp1252', 'gb18030' or another of "
            "Python's codec names."
        ) from None
