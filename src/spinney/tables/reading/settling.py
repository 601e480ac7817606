"""The decimal mark and the order of day and month, for columns that could be read two ways."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from spinney.tables.reading.cells import Cells
from spinney.tables.reading.dates import Dates, may_be_year_first
from spinney.tables.reading.job import Job, option, shown
from spinney.tables.reading.numbers import Numbers

_ORDERS = {True: "day-first", False: "month-first"}

Choice = TypeVar("Choice", str, bool)


class _Convention(Generic[Choice]):
    """A choice that a file makes. It starts from those of the columns that fit only one."""

    def __init__(self, shown_choices: Iterable[Choice], job: Job) -> None:
        self._job = job
        self.used: set[Choice] = set(shown_choices)
        self._shown: Choice | None = self.agreed

    @property
    def agreed(self) -> Choice | None:
        return next(iter(self.used)) if len(self.used) == 1 else None


class DecimalMarks(_Convention[str]):
    """Decides each column by its own cells, the option, the other columns, then the dialect."""

    def of(self, cells: Cells, numbers: Numbers) -> str:
        given, own = self._job.options.decimal, numbers.shown_marks
        if len(own) == 2:
            remedy = f"Write them alike, as {option('decimal')} can name only one mark"
            raise ValueError(
                f"column {shown(cells.name)} has both a decimal point, in "
                f"{cells.first(numbers.only('.'))}, and a decimal comma, in "
                f"{cells.first(numbers.only(','))}. {remedy}, or list the column in "
                f"{option('categorical')}."
            )
        if own and given not in (None, own[0]):
            self._job.warnings.append(
                f"column {shown(cells.name)} was read with {own[0]!r} as its decimal mark, since "
                f"{cells.first(numbers.only(own[0]))} can't be read with {given!r}."
            )
        if own or not numbers.ambiguous.any():
            return own[0] if own else "."
        mark = given or self._shown or self._undecided(cells, numbers)
        self.used.add(mark)
        return mark

    def _undecided(self, cells: Cells, numbers: Numbers) -> str:
        separator = self._job.conventions.get("sep")
        written = numbers.text.filter(numbers.ambiguous)
        marks = {mark for mark in ".," if written.str.contains(mark, literal=True).any()}
        trained = self._job.options.fallback
        # Under another separator, the training file can't vouch that a mark groups thousands.
        same_dialect = separator == trained.get("sep")
        if "decimal" in trained and (
            same_dialect or (separator != "," and marks == {trained["decimal"]})
        ):
            return str(trained["decimal"])
        if separator == "," or (separator != ";" and marks == {"."}):
            return "."
        raise ValueError(
            f"column {shown(cells.name)} has {cells.first(numbers.ambiguous)}, and nothing shows "
            f"whether that is a fraction or thousands. Set {option('decimal')} to '.' or ','."
        )


class DateOrders(_Convention[bool]):
    """Decides each column by its own cells, the option, the other columns, then the model."""

    def of(self, cells: Cells, dates: Dates) -> bool:
        given, own = self._job.options.dayfirst, dates.shown_orders
        if len(own) == 2:
            raise ValueError(
                f"column {shown(cells.name)} has both a day-first date, "
                f"{cells.first(dates.only(True))}, and a month-first one, "
                f"{cells.first(dates.only(False))}. Write them alike, as {option('dayfirst')} "
                f"can name only one order, or list the column in {option('categorical')}."
            )
        if own and given not in (None, own[0]):
            self._job.warnings.append(
                f"column {shown(cells.name)} was read {_ORDERS[own[0]]}, since "
                f"{cells.first(dates.only(own[0]))} can't be read otherwise."
            )
        if given is None and self._job.columns is None and may_be_year_first(cells.values):
            self._job.warnings.append(
                f"column {shown(cells.name)} has dates such as {cells.first(dates.fits)}, read "
                "with the year last. If it comes first, write it with four digits."
            )
        if own or not dates.ambiguous.any():
            return own[0] if own else True
        dayfirst = self._undecided(cells, dates) if given is None else bool(given)
        self.used.add(dayfirst)
        return dayfirst

    def _undecided(self, cells: Cells, dates: Dates) -> bool:
        if self._shown is not None:
            return self._shown
        if "dayfirst" in self._job.options.fallback:
            return bool(self._job.options.fallback["dayfirst"])
        raise ValueError(
            f"column {shown(cells.name)} has {cells.first(dates.ambiguous)}, and nothing shows "
            "whether the day or the month comes first. Set dayfirst to True or False "
            "(--dayfirst or --no-dayfirst)."
        )


def record(marks: DecimalMarks, orders: DateOrders, job: Job) -> None:
    """Note what the whole file agreed on, for the description and for the model."""
    mark = job.options.decimal or marks.agreed
    if mark is not None:
        job.conventions["decimal"] = mark
    if "," in marks.used:
        job.dialect.append("decimal commas" + (" and points" if "." in marks.used else ""))
    dayfirst = orders.agreed if job.options.dayfirst is None else job.options.dayfirst
    if dayfirst is not None:
        job.conventions["dayfirst"] = bool(dayfirst)
    if orders.used:
        job.dialect.append(" and ".join(_ORDERS[order] for order in sorted(orders.used)) + " dates")
