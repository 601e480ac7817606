"""Giving every column of a table its type. Each is examined alone, then settled with the rest."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from spinney.base.threads import map_in_order, thread_count
from spinney.tables.left_out import holds_free_text
from spinney.tables.matching import category_codes, refuse_other_coding
from spinney.tables.parsing.codes import holds_regions, may_hold_regions
from spinney.tables.parsing.conventions import (
    DateOrders,
    DecimalMarks,
    check_percents,
    check_stored_percents,
    record_conventions,
    require_one_currency,
    require_zones,
    with_zone,
)
from spinney.tables.parsing.dates import Dates, are_dates, find_dates, may_fit_pattern
from spinney.tables.parsing.inference import (
    Finding,
    Finished,
    decimal_evidence,
    examine,
    examine_as,
    plain_columns,
)
from spinney.tables.parsing.names import forced_categories, match_model
from spinney.tables.parsing.numbers import CODE, PLAIN, Numbers, find_numbers
from spinney.tables.parsing.state import ReadState, joint_refusal, listed, option, shown
from spinney.tables.parsing.text import (
    LITERAL,
    Locate,
    TextColumn,
    matching,
    unmarked,
    where,
)
from spinney.tables.parsing.years import in_their_century, require_year_last
from spinney.tables.schema import Column

Unquoted = Callable[[], frozenset[str] | None]

_ROWS_WORTH_THREADS = 20_000
_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}


@dataclass(frozen=True)
class Origin:
    """What the parser knows of the columns, which it identifies by their series' names.

    `unquoted` gives those with a bare word. With `stored`, the file has types of its own.
    """

    locate: Locate
    unquoted: Unquoted = lambda: None
    stored: bool = False


def typed_frame(columns: dict[str, pl.Series], origin: Origin, state: ReadState) -> pl.DataFrame:
    return _Typing(columns, origin, state).frame()


class _Typing:
    def __init__(self, columns: dict[str, pl.Series], origin: Origin, state: ReadState) -> None:
        self._columns, self._origin, self._state = columns, origin, state
        self._known = match_model(list(columns), state)
        self._forced = forced_categories(list(columns), state)
        self._cells: dict[str, TextColumn] = {}
        self._findings: dict[str, Finding] = {}
        self._faults: dict[str, str] = {}
        self._guessed_na: list[str] = []
        self._na_is_missing: bool | None = None
        texts = [name for name, raw in columns.items() if raw.dtype == pl.String]
        plain = self._plain_columns(texts)
        self._findings.update(plain)
        self._examine_all([name for name in texts if name not in plain])
        for name, found in plain.items():
            state.shown("decimal", name, [found.mark] if found.mark and not found.doubtful else [])
        marks = set(self._evident_marks())
        doubtful = {name: found.mark for name, found in plain.items() if found.doubtful}
        self._examine_all([name for name, mark in doubtful.items() if marks != {mark}])

    def _plain_columns(self, names: list[str]) -> dict[str, Finished]:
        state = self._state
        if self._origin.stored:
            return {}
        if state.columns is None:
            names = [
                name for name in names if name not in self._forced and not self._is_copied(name)
            ]
        else:
            names = [name for name in names if name in self._known]
            names = [name for name in names if self._known[name].kind == "number"]
            percents = state.options.fallback.get("percents", ())
            names = [name for name in names if self._known[name].name not in percents]
        if (pattern := state.date_format) and state.columns is None:
            names = [name for name in names if not may_fit_pattern(self._columns[name], pattern)]
        plain = plain_columns({name: self._columns[name] for name in names}, state.missing)
        return {
            name: found
            for name, found in plain.items()
            if (state.columns is None or found.values.dtype.is_numeric())
            and found.mark in ("", state.options.decimal or found.mark)
        }

    def _is_copied(self, name: str) -> bool:
        as_written = self._state.options.as_written
        return as_written is not None and as_written(name)

    def _examine_all(self, names: list[str]) -> None:
        long = len(names) > 1 and len(self._columns[names[0]]) >= _ROWS_WORTH_THREADS
        for cells, found in map_in_order(self._examine, names, thread_count(-1 if long else 1)):
            self._cells[cells.name] = cells
            if found is not None:
                self._findings[cells.name] = found

    def _examine(self, name: str) -> tuple[TextColumn, Finding | None]:
        state = self._state
        cells = TextColumn(name, self._columns[name], self._origin.locate, state.missing)
        if name in self._known:
            with self._noting_faults(name):
                return cells, examine_as(cells, self._known[name], state)
        if state.columns is not None or self._is_copied(name):
            return cells, None
        if not self._origin.stored and name not in self._forced:
            with self._noting_faults(name, excusable=True):
                return cells, examine(cells, state)
        return cells, "text"

    @contextmanager
    def _noting_faults(self, name: str, excusable: bool = False) -> Iterator[None]:
        """Puts a refusal off until every column is seen. An `excusable` one may stay text."""
        try:
            yield
        except ValueError as error:
            may_be_text = self._state.options.may_be_text
            if not (excusable and may_be_text and may_be_text(name)):
                self._faults.setdefault(name, str(error))

    def _model_name(self, name: str) -> str:
        return self._known[name].name if name in self._known else name

    def _column(self, name: str, marks: DecimalMarks, orders: DateOrders) -> pl.Series:
        raw, found = self._columns[name], self._findings.get(name)
        if isinstance(found, Finished):
            values = found.values
        elif found is not None:
            values = self._convert(self._cells[name], found, marks, orders)
        elif raw.dtype == pl.String and not self._origin.stored:
            values = _as_typed(raw) if name in self._forced else _ids(_as_typed(raw))
        else:
            values = _without_marked_numbers(raw, self._state)
            if name in self._known:
                check_stored_percents(values, self._model_name(name), self._state)
        if name in self._cells and values.dtype in (pl.Date, pl.Datetime):
            return with_zone(values, self._cells[name], self._known.get(name), self._state)
        if values.dtype == pl.String and self._is_declared(name, values):
            return values.cast(pl.Categorical)
        return values

    def frame(self) -> pl.DataFrame:
        marks = DecimalMarks(self._shown_marks(), self._state)
        orders = DateOrders(self._shown_orders(), self._state)
        typed = {}
        for name in self._columns:
            with self._noting_faults(name):
                typed[self._model_name(name)] = self._column(name, marks, orders)
        if faults := {name: self._faults[name] for name in self._columns if name in self._faults}:
            raise joint_refusal(faults)
        record_conventions(marks, orders, self._state)
        self._check_date_format()
        if self._guessed_na:
            self._state.warnings.append(
                f"NA in {listed(self._guessed_na)} was read as missing, as it is among the "
                "numbers. If it is a value there, such as Namibia, "
                + ("make it categorical." if self._state.in_frame else "put it in quotes.")
            )
        return pl.DataFrame(typed)

    def _check_date_format(self) -> None:
        pattern = self._state.options.date_format
        used = any(isinstance(one, Dates) and one.by_pattern for one in self._findings.values())
        if pattern and not (used or self._origin.stored):
            self._state.warnings.append(
                f"no column is written as {shown(pattern)}, so {option('date_format')} is unused."
            )

    def _is_declared(self, name: str, values: pl.Series) -> bool:
        """Whether text means just what it says. It becomes categorical, which nothing retypes."""
        if self._state.columns is not None or name not in self._cells:
            return False
        if name in self._forced:
            return True
        quoted_na = (self._cells[name].spellings == f"NA{LITERAL}").any()
        # Among free text, one answer of "NA" must not make categories of all the others.
        return quoted_na and not holds_free_text(values)

    def _unused(self) -> list[TextColumn]:
        """Columns that the model doesn't use. They may still show the file's conventions."""
        return [cells for name, cells in self._cells.items() if name not in self._findings]

    def _finished(self) -> list[Finished]:
        return [found for found in self._findings.values() if isinstance(found, Finished)]

    def _numeric(self) -> list[Numbers]:
        return [found for found in self._findings.values() if isinstance(found, Numbers)]

    def _evident_marks(self) -> list[str]:
        marks = [mark for found in self._numeric() for mark in found.shown_marks]
        marks += [one.mark for one in self._finished() if one.mark and not one.doubtful]
        return sorted(self._state.shown("decimal", "", marks))

    def _shown_marks(self) -> list[str]:
        marks = self._evident_marks()
        if not marks and any(found.ambiguous.any() for found in self._numeric()):
            marks = [mark for cells in self._unused() for mark in decimal_evidence(cells)]
            marks = sorted(self._state.shown("decimal, in unused columns", "", marks))
        return marks

    def _shown_orders(self) -> list[bool]:
        dates = [found for found in self._findings.values() if isinstance(found, Dates)]
        here = (order for found in dates for order in found.shown_orders)
        orders = sorted(self._state.shown("dayfirst", "", here))
        if not orders and any(found.ambiguous.any() for found in dates):
            for cells in self._unused():
                if are_dates(cells.values).sum() == cells.values.count():
                    orders += find_dates(cells.values).shown_orders
            orders = sorted(self._state.shown("dayfirst, in unused columns", "", orders))
        return orders

    def _convert(
        self, cells: TextColumn, found: Finding, marks: DecimalMarks, orders: DateOrders
    ) -> pl.Series:
        with self._noting_faults(cells.name, excusable=True):
            if isinstance(found, Dates):
                return cells.spread(self._dates(cells, found, orders))
            if isinstance(found, Numbers):
                return cells.spread(self._numbers(cells, found, marks.of(cells, found)))
        if cells.name in self._faults:
            return cells.raw
        return self._category(cells, self._known.get(cells.name))

    def _dates(self, cells: TextColumn, found: Dates, orders: DateOrders) -> pl.Series:
        name = self._model_name(cells.name)
        require_zones(cells, found, self._state)
        require_year_last(cells, found, name, self._state)
        dates = found.readings[orders.of(cells, found)]
        return in_their_century(dates, cells, found, name, self._state)

    def _numbers(self, cells: TextColumn, numbers: Numbers, mark: str) -> pl.Series:
        if numbers.unit:
            self._note_unit(cells, numbers.unit)
        name = self._model_name(cells.name)
        require_one_currency(cells, numbers, name, self._state)
        values = _without_marked_numbers(numbers.parse(mark), self._state)
        check_percents(cells, numbers, values, name, self._state)
        return values

    def _note_unit(self, cells: TextColumn, unit: str) -> None:
        self._state.conventions.setdefault("units", {})[self._model_name(cells.name)] = unit
        column = self._known.get(cells.name)
        if column is not None and column.name not in self._state.options.fallback.get("units", {}):
            self._state.warnings.append(
                f"column {shown(cells.name)} is in {shown(unit)}. Check that the model was "
                "trained on that unit."
            )

    def _category(self, cells: TextColumn, column: Column | None) -> pl.Series:
        if self._origin.stored and (column is None or has_text_categories(column)):
            return where(~cells.raw.is_in(self._state.missing), cells.raw)
        text = cells.text
        if (text == "NA").any() and self._bare_na_is_missing(cells, column):
            text = where(text != "NA", text)
        text = text if cells.tidy else unmarked(text)
        return cells.spread(text if column is None else _as_known(cells, text, column, self._state))

    def _bare_na_is_missing(self, cells: TextColumn, column: Column | None) -> bool:
        if column is not None and "NA" not in column.categories:
            return True
        if self._text_is_quoted():
            return True
        if column is not None or holds_regions(cells.name, cells.text):
            return False
        if self._na_is_missing is None:
            numeric = (name for name, found in self._findings.items() if isinstance(found, Numbers))
            in_numbers = any((self._cells[name].text == "NA").any() for name in numeric)
            self._na_is_missing = in_numbers or any(found.has_na for found in self._finished())
        if self._na_is_missing and may_hold_regions(cells.name, cells.text):
            self._guessed_na.append(cells.name)
        return self._na_is_missing

    def _text_is_quoted(self) -> bool:
        unquoted = self._origin.unquoted()
        texts = (name for name, found in self._findings.items() if _is_text(found))
        return unquoted is not None and all(
            self._columns[name].name not in unquoted for name in texts
        )


def _is_text(found: Finding) -> bool:
    return isinstance(found, str) or (
        isinstance(found, Finished) and found.values.dtype == pl.String
    )


def _as_typed(raw: pl.Series) -> pl.Series:
    text = unmarked(raw).str.strip_chars().str.replace_all("\r\n", "\n", literal=True)
    return where(text != "", text)


def _ids(text: pl.Series) -> pl.Series:
    """Integers where that changes no spelling, so that a copied id still joins to its table."""
    numbers = text.cast(pl.Int64, strict=False)
    whole = numbers.count() == text.count() > 0
    return numbers if whole and numbers.cast(pl.String).equals(text) else text


def _without_marked_numbers(values: pl.Series, state: ReadState) -> pl.Series:
    """With -999 among the user's missing marks, -999.0 is missing too."""
    if not state.missing or not values.dtype.is_numeric():
        return values
    marks = find_numbers(pl.Series(state.missing), unit="")
    numbers = marks.parse(marks.shown_marks[0] if marks.shown_marks else ".").cast(pl.Float64)
    return where(~values.cast(pl.Float64).is_in(numbers.drop_nulls().implode()), values)


def has_text_categories(column: Column) -> bool:
    return not column.categories or isinstance(column.categories[0], str)


def _as_known(cells: TextColumn, text: pl.Series, column: Column, state: ReadState) -> pl.Series:
    """A value for each spelling in `text`, of the same type as the column's categories."""
    if has_text_categories(column):
        return _respelt(text, column, state)
    if isinstance(column.categories[0], bool):
        lower = unmarked(cells.values).str.to_lowercase()
        values = lower.replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)
    else:
        values = _numeric_codes(cells, column)
    unknown = unmarked(cells.values).filter(values.is_null()).drop_nulls().unique().sort()
    if not values.count():
        refuse_other_coding(column, unknown.to_list(), cells.count(cells.values.is_not_null()))
    if len(unknown):
        state.warnings.append(
            f"column {shown(column.name)} has values not seen in training, which are treated as "
            f"missing: {listed(unknown)}."
        )
    return values


def _numeric_codes(cells: TextColumn, column: Column) -> pl.Series:
    """Where 1.250 could be either of two numbers, it is the one that the model knows."""
    numbers = find_numbers(cells.values, unit="")
    known = pl.Series([float(code) for code in column.categories]).implode()
    readings = [numbers.parse(mark) for mark in numbers.shown_marks or ".,"]
    return max(readings, key=lambda values: values.cast(pl.Float64).is_in(known).sum())


def _respelt(text: pl.Series, column: Column, state: ReadState) -> pl.Series:
    """1.0 as the code 1, and 7 as 007, since pandas and spreadsheets rewrite codes so."""
    new = text.filter(matching(text, f"{PLAIN}|[0-9]+,00?")).unique().to_list()
    new = [cell for cell in new if cell not in column.codes]
    found = zip(new, category_codes([cell.replace(",", ".") for cell in new], column), strict=True)
    respelt = {cell: str(column.categories[code]) for cell, code in found if code is not None}
    if padded := sorted(cell for cell, code in respelt.items() if re.fullmatch(CODE, code)):
        state.warnings.append(
            f"in column {shown(column.name)}, took {listed(padded)} for the codes "
            f"{listed(respelt[cell] for cell in padded)}."
        )
    return text.replace(respelt) if respelt else text
