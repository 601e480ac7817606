"""The total row that a report puts under its data."""

import polars as pl

from spinney.tables.reading.cells import SPACES, narrowed, trimmed
from spinney.tables.reading.numbers import find_numbers

# Without spaces. "All" is pandas' word, and most of the others are Excel's.
_LABELS = {
    *("total", "totals", "grandtotal", "sum", "all", "summe", "gesamt", "gesamtergebnis"),
    *("insgesamt", "totalgénéral", "totalgeneral", "totalgeral", "totale", "totalecomplessivo"),
    *("totaal", "eindtotaal", "totalt", "suma", "razem", "celkem", "toplam", "итого", "всего"),
    *("合计", "总计", "合計", "總計", "総計", "합계", "총합계"),
}
_TOLERANCE = 1e-3


def is_total_label(cell: object) -> bool:
    if not isinstance(cell, str):
        return False
    return "".join(cell.strip(SPACES + ":：").casefold().split()) in _LABELS


def ends_in_total(frame: pl.DataFrame) -> bool:
    """Whether the last row is labelled as a total, and one of its numbers is its column's sum."""
    return any(map(is_total_label, frame.row(-1))) and any(map(_ends_in_sum, frame))


def _ends_in_sum(column: pl.Series) -> bool:
    readings = [column]
    if column.dtype == pl.String:
        numbers = find_numbers(narrowed(trimmed(column)))
        readings = [numbers.parse(mark) for mark in numbers.shown_marks or ".,"]
    for reading in readings:
        values = reading.cast(pl.Float64).fill_nan(None)
        last, total = values[-1], float(values[:-1].sum())
        # A zero under zeros or gaps proves nothing.
        if last and abs(last - total) <= _TOLERANCE * abs(total):
            return True
    return False
