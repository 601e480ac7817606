"""SQLite: how it spells things, and its form of the walk."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spinney.export.spellings import SPACES, replacements
from spinney.export.sql.dialect import ONCE, Arm, Data, Dialect, case, chained
from spinney.export.sql.query import Query
from spinney.export.sql.routing import walk_step_by_join
from spinney.export.sql.totals import as_ctes, row_by_row
from spinney.export.sql.walk import tree_tables
from spinney.tables.schema import Kind

_IS_FRACTION = "(fraction = '' OR fraction GLOB '.?*' AND fraction NOT GLOB '?*[^0-9]*')"
_FRACTION = "substr(fraction || '0000000', 2, 6) / 1e6"


class SQLite(Dialect):
    title = "SQLite"
    # Its parser takes up to 3 kB of memory for each split or entry.
    most_cases = 1_000_000
    # Its parser's stack holds 18 in all, before version 3.46.
    deepest_case = 9
    most_entries = 2_000_000
    most_columns = 2_000
    greatest = "max"
    character = "char"

    def number(self, value: float) -> str:
        """It can misread the shortest decimal by a bit, and any decimal of an extreme size."""
        if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        if value.is_integer() and abs(value) < 2**53:
            return f"{int(value)}.0"
        if 1e-10 < abs(value) < 1e18:
            return f"{value:.17e}"
        fraction, exponent = math.frexp(value)
        whole, below = fraction.as_integer_ratio()
        exponent -= below.bit_length() - 1
        steps = [62] * (abs(exponent) // 62) + [abs(exponent) % 62]
        operator = "*" if exponent > 0 else "/"
        return f"({whole}.0{''.join(f'{operator}{2**step}' for step in steps)})"

    def threshold(self, value: float, cell: str) -> str:
        # It checks each constant operand against all earlier ones, which takes quadratic time.
        # Mentioning the cell changes nothing, but makes this no constant.
        return f"ifnull({self.number(value)}, {cell})"

    def rows(self, name: str, data: Data) -> str:
        columns = [
            map(self.number if values.dtype.kind == "f" else str, values.tolist())
            for values in data.values()
        ]
        return _indexed(name, columns)

    def floor(self, number: str) -> str:
        # Its own `floor` is one of the math functions, which a build may lack.
        whole = f"CAST({number} AS INTEGER)"
        return f"{whole} - ({number} < {whole})"

    def number_code(self, number: str, codes: Mapping[float, int]) -> str:
        many = len(codes) > self.most_scanned
        return self.search(number, codes) if many else super().number_code(number, codes)

    def search(self, text: str, entries: Mapping[Any, float]) -> str:
        """It takes numbers too. The plus drops the affinity, which would rule out the index."""
        rows = _indexed("entries", [map(self.value, entries), map(self.value, entries.values())])
        table = f"WITH RECURSIVE entries (entry, figure) AS MATERIALIZED ({rows})"
        # The text stays outside the WITH, where it takes least of the parser's stack.
        return f"(SELECT figure FROM ({table} SELECT * FROM entries) WHERE +{text} = entry)"

    def scan(self, value: str, codes: Mapping[str, int]) -> str:
        return case([(key, str(code)) for key, code in codes.items()], of=value)

    def packed(self, numbers: Sequence[str]) -> str:
        """JSON, made by `quote`, since `json_array` keeps only 15 digits."""
        items = chained([f"quote({number})" for number in numbers], " || ',' || ")
        return f"'[[' || {items} || ']]'"

    def unpacked(self, packed: str, name: str, count: int) -> tuple[str, list[str]]:
        """It has no LATERAL, but a table-valued function may read the tables before it."""
        numbers = [f"json_extract({name}.value, '$[{place}]')" for place in range(count)]
        return f"json_each({packed}) AS {name}", numbers

    def error(self, message: str) -> str:
        # Only a trigger can raise an error of its own, but a bad JSON path is quoted in one.
        return f"json_extract('{{}}', {message})"

    def own_numbers(self, cell: str) -> list[Arm]:
        return [(f"typeof({cell}) IN ('real', 'integer')", f"CAST({cell} AS REAL)")]

    def own_dates(self, cell: str, *, zoned: bool) -> list[Arm]:
        """A number is seconds, unless it looks like a Julian day, 20240131 or milliseconds."""
        [(is_number, number)] = self.own_numbers(cell)
        days = f"({cell} BETWEEN 23e5 AND 26e5 OR {cell} BETWEEN 18e6 AND 22e6) AND {cell} % 3600"
        arms = [(f"{is_number} AND NOT ({days} OR abs({number}) BETWEEN 1e11 AND 1e308)", number)]
        if not zoned:
            # The usual spellings are spared the parsing below.
            usual = f"(date({cell}, '+0 days'), datetime({cell}, '+0 days'))"
            arms.append((f"replace({cell}, 'T', ' ') IN {usual}", f"strftime('%s', {cell}) + 0.0"))
        return arms

    def own_durations(self, cell: str) -> list[Arm]:
        return self.own_numbers(cell)

    def own_time(self, cell: str, kind: Kind) -> str:
        """It stores times as text."""
        return self.date_in(cell, zoned=False) if kind == "date" else self.duration_in(cell)

    def read_text(self, cell: str) -> str:
        return f"CAST({cell} AS TEXT) COLLATE BINARY"

    def trimmed(self, text: str) -> str:
        return f"trim({text}, {_by_number(SPACES)})"

    def folded(self, text: str, keys: Collection[str], name: str) -> str:
        """Its parser can't nest many calls of `replace`. Each step makes the first that applies."""
        steps = [(_by_number(old), _by_number(new)) for old, new in replacements(keys)]
        step = case(
            [(f"instr(spelt, {old})", f"replace(spelt, {old}, {new})") for old, new in steps]
        )
        rare = f"""(WITH RECURSIVE folding (step, spelt) AS (SELECT 0, {text} UNION ALL
    SELECT step + 1, {step} FROM folding WHERE spelt IS NOT NULL AND step < {len(steps)})
    SELECT spelt FROM folding WHERE spelt IS NOT NULL ORDER BY step DESC LIMIT 1)"""
        return case([(f"{text} GLOB '*[^ -~]*'", rare)], f"replace(lower({text}), ' ', '')")

    def number_in(self, text: str) -> str:
        # A cast alone would make 0 of '' or 'NA'.
        return case([(f"{text} = CAST({text} AS NUMERIC)", f"CAST({text} AS REAL)")])

    def plain_number_in(self, text: str) -> str:
        digits = f"ltrim({text}, '+-')"
        plain = f"{digits} GLOB '[0-9]*' AND {digits} NOT GLOB '0[0-9]*'"
        return case([(plain, self.number_in(text))])

    def date_in(self, text: str, *, zoned: bool) -> str:
        """Its own functions round fractions, need a colon in an offset, and take 30 February."""
        offset = "substr(shift, 1, 3) * 3600 + (substr(shift, 1, 1) || substr(shift, 4, 2)) * 60"
        return f"""(WITH given AS (SELECT {text} AS moment {ONCE}),
    zoned AS (SELECT moment, ltrim(substr(moment, 12), '0123456789:.') AS zone FROM given {ONCE}),
    parts AS (SELECT replace(substr(moment, 1, min(19, length(moment) - length(zone))), 'T', ' ')
      AS whole, substr(substr(moment, 1, length(moment) - length(zone)), 20) AS fraction,
      CASE WHEN ltrim(zone) IN ('Z', 'UTC'{", ''" * (not zoned)}) THEN '+00'
      ELSE replace(ltrim(zone), ':', '') END AS shift FROM zoned {ONCE})
    SELECT strftime('%s', whole) - ({offset}) + {_FRACTION} FROM parts
    WHERE length(whole) IN (10, 16, 19) AND instr(datetime(whole, '+0 days'), whole) = 1
      AND {_IS_FRACTION}
      AND (shift GLOB '[+-][01][0-9]' OR shift GLOB '[+-][01][0-9][0-5][0-9]'))"""

    def duration_in(self, text: str) -> str:
        return f"""(WITH given AS (SELECT {text} AS span {ONCE}),
    dated AS (SELECT iif(span GLOB '* day*', substr(span, 1, instr(span, ' day') - 1), '0') AS days,
      CASE WHEN span GLOB '* day' OR span GLOB '* days' THEN '0:00' WHEN span GLOB '* day*'
      THEN ltrim(substr(span, instr(span, ' day') + 4), 's, +') ELSE span END AS clock
      FROM given {ONCE}),
    parts AS (SELECT days, clock, substr(ltrim(clock, '0123456789'), 1, 6) AS rest,
      substr(ltrim(clock, '0123456789'), 7) AS fraction FROM dated {ONCE})
    SELECT days * 86400 + clock * 3600 + substr(rest, 2, 2) * 60 + substr(rest, 5) + {_FRACTION}
    FROM parts WHERE days = CAST(CAST(days AS INTEGER) AS TEXT) AND clock GLOB '[0-9]*'
      AND (rest GLOB ':[0-9][0-9]' OR rest GLOB ':[0-9][0-9]:[0-9][0-9]') AND {_IS_FRACTION})"""


def _indexed(name: str, columns: Iterable[Iterable[str]]) -> str:
    listed = ",\n".join(f"({','.join(row)})" for row in zip(*columns, strict=True))
    # It misjudges the size of a long VALUES and scans it, but always indexes a recursive table.
    return f"SELECT * FROM (VALUES {listed})\nUNION ALL SELECT * FROM {name} WHERE 0"


def _by_number(text: str) -> str:
    return f"char({','.join(str(ord(sign)) for sign in text)})"


def walk_query(query: Query) -> str:
    """Each row walks by itself, through indexes that SQLite builds once on the data."""
    own = query.prefix
    arms = " ".join(f"WHEN {place} THEN {name}" for place, name in enumerate(query.cells, 1))
    step, joins = walk_step_by_join(query, f"CASE split.feature {arms} END")
    walk = f"""walk (node, mass) AS (
  SELECT node, 1.0 FROM {own}roots
  UNION ALL
  SELECT {step}
  FROM walk CROSS JOIN {own}splits AS split ON split.node = walk.node {joins}
  WHERE walk.node >= 0 AND walk.mass > 0),
{own}totals AS (
  SELECT slot, sum(mass * amount) AS total
  FROM walk CROSS JOIN {own}answers AS answers ON answers.node = walk.node GROUP BY slot)"""
    # Joined to the walk, the cells would be coded again at every step.
    cells = f"({query.coded_row}\n{ONCE}) AS cells"
    tables = as_ctes(query, tree_tables(query))
    # Its `sum` makes up for rounding, so no order would give `predict`'s bits.
    return row_by_row(
        replace(query, in_order=False) if query.in_order else query, tables, walk, cells
    )
