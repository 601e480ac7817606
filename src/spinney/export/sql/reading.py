"""A table's cell as the model has it: read as `predict` reads it, or an error that names it."""

import datetime as dt
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from spinney.export.naming import category_type
from spinney.export.spellings import AMBIGUOUS, spellings_of
from spinney.export.sql.dialect import Arm, Dialect, case
from spinney.tables.cells import seconds_of
from spinney.tables.matching import ALWAYS_MISSING, fold
from spinney.tables.schema import Column, Kind

# The reader's usual placeholders, in lower case. A rarer one is an error.
_GAPS = (*ALWAYS_MISSING, "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "--", ".")
_EXAMPLES = {"number": "1850.5", "date": "2024-01-31 09:30:00", "duration": "36:00:00"}
# Words that a database may have turned into Booleans, as DuckDB does when it reads a CSV file.
_BOOLEANS = {"true": ("true", "t", "yes", "y"), "false": ("false", "f", "no", "n")}
_NO_ZONE = "It had no time zone in training. Write it as it was then, without one."
# How a model spells dates and durations that were made categories. It holds them as text.
_DATE = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+)?")
_DURATION = re.compile(r"(?:(-?\d+) days?, )?(\d+):(\d\d):(\d\d)(\.\d+)?")


def coded(dialect: Dialect, cell: str, column: Column, conventions: Mapping[str, Any]) -> str:
    """A number, seconds or a category's code; NULL for what is missing or unseen."""
    if column.ignored or (column.kind == "category" and not column.categories):
        return "CAST(NULL AS integer)"
    if column.kind == "category":
        return _category(dialect, cell, column)
    return _quantity(dialect, cell, column, conventions)


def _quantity(dialect: Dialect, cell: str, column: Column, conventions: Mapping[str, Any]) -> str:
    """The engine's own types are taken as they are, and any other is read as text."""
    arms: list[Arm]
    if column.kind == "number":
        arms = dialect.own_numbers(cell)
    elif column.kind == "duration":
        arms = dialect.own_durations(cell)
    else:
        zone = _zone(column, conventions)
        shifted = _refusal(dialect, column, f"CAST({cell} AS text)", _NO_ZONE)
        arms = [(test, shifted) for test in dialect.away_from_utc(cell) if zone == ""]
        arms += dialect.own_dates(cell, zoned=bool(zone))
    written = dialect.using(
        dialect.trimmed(f"CAST({cell} AS text)"),
        lambda text: _written(dialect, text, column, conventions),
    )
    return case([*arms, (f"{cell} IS NULL", "NULL")], written)


def _written(dialect: Dialect, text: str, column: Column, conventions: Mapping[str, Any]) -> str:
    """What trimmed text spells. Only a known placeholder is missing."""
    zoned = bool(_zone(column, conventions))
    example = _EXAMPLES[column.kind] + "+01:00" * zoned
    advice = f"Give a {column.kind}{' with its time zone' * zoned}, such as {example}, or NULL."
    unread = _refusal(dialect, column, text, advice)

    lower = f"lower({text})"
    first, last = [], [(dialect.among(lower, _GAPS), "NULL")]
    if marks := conventions.get("missing"):
        spelt = (mark + end for mark in marks for end in ("", ".0"))
        first.append((dialect.among(text, spelt), "NULL"))
    if column.kind == "number":
        value = dialect.number_in(text)
        last.append(
            (
                dialect.among(lower, ["inf", "+inf", "infinity", "+infinity"]),
                dialect.number(math.inf),
            )
        )
        last.append((dialect.among(lower, ["-inf", "-infinity"]), dialect.number(-math.inf)))
        if conventions.get("decimal") == ",":
            # To this model 1.250 may be 1250.
            advice = "Training had decimal commas, so store it as a number."
            first.append(
                (
                    f"replace({text}, '.', '') NOT IN ({text}, '')",
                    _refusal(dialect, column, text, advice),
                )
            )
    elif column.kind == "duration":
        value = dialect.duration_in(text)
    else:
        value = dialect.date_in(text, zoned=zoned)
        if conventions.get("zones", {}).get(column.name) == "":
            # No LIKE, since drivers take a percent sign for a parameter.
            clock = f"rtrim(rtrim(substr({text}, 11), '0:'), '+-')"
            shifted = f"replace(replace({clock}, '+', ''), '-', '') <> {clock}"
            first.append((shifted, _refusal(dialect, column, text, _NO_ZONE)))
    return case(first, f"coalesce({value}, {case(last, unread)})")


def _zone(column: Column, conventions: Mapping[str, Any]) -> str | None:
    return conventions.get("zones", {}).get(column.name) or column.zone


def _refusal(dialect: Dialect, column: Column, text: str, advice: str) -> str:
    before, after = dialect.text(f'Column "{column.name}" holds '), dialect.text(f". {advice}")
    return dialect.error(f"{before} || {text} || {after}")


def _category(dialect: Dialect, cell: str, column: Column) -> str:
    """Each search is made only for the cells that the earlier ones didn't find."""
    spellings, text = spellings_of(column), dialect.read_text(cell)
    exact, numbers = spellings.exact, spellings.numbers
    held_as = category_type(column)
    own_numbers = (
        {} if held_as == "text" else {float(key): code for key, code in column.codes.items()}
    )
    if held_as == "boolean":
        # As databases write them.
        exact = {word.lower(): code for word, code in exact.items()}
        numbers = own_numbers

    def loosely(text: str) -> str:
        folded = dialect.folded(text, spellings.folded, column.name)
        number = dialect.plain_number_in(dialect.trimmed(text))
        by_fold = dialect.text_code(folded, spellings.folded)
        return f"coalesce({by_fold}, {dialect.number_code(number, numbers)})"

    searches = [dialect.text_code(text, exact), dialect.using(text, loosely)]
    arms = dialect.number_categories(cell, own_numbers) if own_numbers else []
    arms.append((f"{cell} IS NULL", "NULL"))
    if held_as == "text":
        arms += _boolean_words(dialect, cell, column)
    if times := _times(column):
        kind, seconds = times
        searches.insert(1, dialect.number_code(dialect.own_time(cell, kind), seconds))
    # Empty text is missing even where a space is a category.
    if "" in spellings.folded:
        arms.append((f"{text} = ''", "NULL"))
    return case(arms, f"NULLIF(coalesce({', '.join(searches)}), {AMBIGUOUS})")


def _boolean_words(dialect: Dialect, cell: str, column: Column) -> list[Arm]:
    """For a Boolean cell, the category that it was written as, such as yes."""
    if (is_boolean := dialect.is_boolean(cell)) is None:
        return []
    arms, text = [], f"CAST({cell} AS text)"
    for truth, words in _BOOLEANS.items():
        found = {str(key): code for key, code in column.codes.items() if fold(str(key)) in words}
        if set(map(fold, found)) <= {truth}:
            continue
        advice = f"That could be {' or '.join(found)}, so store the column as text."
        unclear = f"CAST({_refusal(dialect, column, text, advice)} AS integer)"
        code = str(*found.values()) if len(found) == 1 else unclear
        arms.append((f"{is_boolean} AND {text} = '{truth}'", code))
    return arms


def _times(column: Column) -> tuple[Kind, dict[float, int]] | None:
    """If the categories are all dates or all durations: which, and the code for their seconds."""
    texts = list(map(str, column.categories))
    if all(map(_DATE.fullmatch, texts)):
        with suppress(ValueError):
            moments = map(dt.datetime.fromisoformat, texts)
            return "date", {seconds_of(moment): code for code, moment in enumerate(moments)}
    seconds = {}
    for code, text in enumerate(texts):
        if not (match := _DURATION.fullmatch(text)):
            return None
        days, hours, minutes, whole, fraction = map(float, match.groups("0"))
        seconds[days * 86400 + hours * 3600 + minutes * 60 + whole + fraction] = code
    return "duration", seconds
