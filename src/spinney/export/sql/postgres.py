"""PostgreSQL: how it spells things, and its form of the walk."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import ClassVar

import numpy as np

from spinney.base.arrays import Array
from spinney.export.naming import cut_to
from spinney.export.spellings import SPACES
from spinney.export.sql.dialect import Arm, RichDialect, case, entry_type, listed, type_of
from spinney.export.sql.query import Query
from spinney.export.sql.routing import walk_step
from spinney.export.sql.totals import row_by_row
from spinney.export.sql.walk import tree_order, tree_tables

_NAME_BYTES = 63


class Postgres(RichDialect):
    title = "PostgreSQL"
    # On a large table it compiles expressions to machine code, which takes long for large ones.
    most_cases = 300
    most_columns = 1_600
    most_name_bytes = _NAME_BYTES
    holds_nul = False
    # Drivers take a percent sign for a parameter.
    on_integers: ClassVar = {**RichDialect.on_integers, "%": "mod({}, {})"}

    def name_key(self, name: str) -> str:
        return cut_to(name, _NAME_BYTES)

    def array(self, values: Array) -> str:
        return _array(values)

    def search(self, text: str, entries: Mapping[str, float]) -> str:
        # An object's keys are kept sorted.
        listing = self.text(json.dumps(entries, ensure_ascii=False))
        return f"CAST(CAST({listing} AS jsonb) ->> ({text}) AS {entry_type(entries)})"

    def product(self, cell: str, factor: float) -> str:
        """A result that rounds to 0, being at most half the least double, would be an error."""
        tiny = Fraction(math.ulp(0)) / 2 / abs(Fraction(factor or 1))
        bound = float(tiny) if float(tiny) <= tiny else math.nextafter(float(tiny), 0)
        vanishes = [(f"abs({cell}) <= {self.number(bound)}", "0")] if bound else []
        return case(vanishes, super().product(cell, factor))

    def error(self, message: str) -> str:
        # A query can raise nothing of its own, but a failed cast quotes its text.
        return f"CAST({message} AS float8)"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ '^({pattern})$'"

    def group(self, text: str, pattern: str) -> str:
        return f"substring({text} FROM '{pattern}')"

    def among(self, text: str, words: Iterable[str]) -> str:
        # The planner charges IN for each word, and this once.
        return f"array_position(ARRAY[{', '.join(map(self.text, words))}], {text}) IS NOT NULL"

    def pick(self, place: str, first: int, values: Sequence[str]) -> str:
        # A CASE of thousands of arms would take minutes to compile.
        return f"(ARRAY[{', '.join(values)}])[CAST({place} AS integer) + {1 - first}]"

    def using(self, value: str, expression: Callable[[str], str]) -> str:
        # Each copy would add to the estimated cost, and so bring on the compiler.
        return _using(value, expression("given"))

    def own_numbers(self, cell: str) -> list[Arm]:
        # Through its text, a real 0.1 is 0.1, as it is when it reaches Python.
        return [
            (
                _is(cell, "float8,int4,numeric,float4,int8,int2"),
                f"NULLIF({_as(cell, 'float8')}, 'NaN')",
            ),
            (_is(cell, "bool"), f"CAST({_as(cell, 'boolean')} AS integer)"),
        ]

    def is_boolean(self, cell: str) -> str:
        return _is(cell, "bool")

    def number_categories(self, cell: str, codes: Mapping[float, int]) -> list[Arm]:
        """A model that was given reals as float32 knows 0.1 as 0.10000000149."""
        arms = super().number_categories(cell, codes)
        if all(key.is_integer() for key in codes):
            return arms
        readings = _as(cell, "float8"), f"CAST({_as(cell, 'float4')} AS float8)"
        either = ", ".join(self.number_code(reading, codes) for reading in readings)
        return [(_is(cell, "float4"), f"coalesce({either})"), *arms]

    def own_dates(self, cell: str, *, zoned: bool) -> list[Arm]:
        # JSON has the offset, where some DateStyles have an ambiguous name such as IST.
        instant = f"CAST(to_jsonb({cell}) #>> '{{}}' AS timestamptz)"
        arms = [(_is(cell, "timestamptz"), _moment(f"{instant} AT TIME ZONE 'UTC'"))]
        if not zoned:
            arms.append((_is(cell, "timestamp,date"), _moment(_as(cell, "timestamp"))))
        return arms

    def away_from_utc(self, cell: str) -> list[str]:
        return [
            f"{_is(cell, 'timestamptz')} AND to_jsonb({cell}) #>> '{{}}' !~ '[+]00:00|infinity'"
        ]

    def own_durations(self, cell: str) -> list[Arm]:
        span = _as(cell, "interval")
        # Its year has 365.25 days, and psycopg's 365.
        length = f"extract(epoch FROM {span}) - extract(year FROM {span}) * 21600"
        return [
            (_is(cell, "interval"), _seconds(length)),
            (_is(cell, "time,timetz"), _seconds(f"extract(epoch FROM {_as(cell, 'time')})")),
        ]

    def read_text(self, cell: str) -> str:
        # A cast would strip the padding with which char(n) reaches Python.
        text = case([(_is(cell, "bpchar"), f"concat({cell})")], f"CAST({cell} AS text)")
        return f'({text} COLLATE "C")'

    def trimmed(self, text: str) -> str:
        spaces = "".join(f"\\\\u{ord(sign):04x}" for sign in SPACES)
        return f"regexp_replace({text} COLLATE \"C\", E'^[{spaces}]+|[{spaces}]+$', '', 'g')"

    def rare_text(self, text: str) -> str:
        # As a plain literal, it would fail the whole query in a database that isn't in UTF-8.
        return f"convert_from(decode('{text.encode().hex()}', 'hex'), 'UTF8')"

    def folded(self, text: str, keys: Collection[str], name: str) -> str:
        advice = self.text(f'Column "{name}" needs a database in UTF8 to match ')
        arms = [
            (rf"{text} !~ E'[^\\x01-\\x7f]'", self.replaced(text, keys, only_ascii=True)),
            ("getdatabaseencoding() = 'UTF8'", f"normalize({self.replaced(text, keys)}, NFC)"),
        ]
        return case(arms, f"CAST({self.error(f'{advice} || {text}')} AS text)")


def _array(values: Array) -> str:
    return f"'{{{listed(values)}}}'::{type_of(values)}[]"


def _is(cell: str, types: str) -> str:
    # `coalesce` turns a domain into its base type.
    return f"pg_typeof(coalesce({cell}, NULL)) = ANY ('{{{types}}}'::regtype[])"


def _as(cell: str, kind: str) -> str:
    """Every arm must be valid for a column of any type, and only a cast through text is."""
    return f"CAST(CAST({cell} AS text) AS {kind})"


def _moment(time: str) -> str:
    """`extract` would go through slow decimals. An infinite time has no microseconds."""
    fraction = "mod(CAST(date_part('microseconds', given) AS integer), 1000000) / '1e6'::float8"
    whole = "date_part('epoch', date_trunc('second', given))"
    return _using(time, f"{whole} + coalesce({fraction}, 0)")


def _seconds(exact: str) -> str:
    return _using(exact, "CAST(floor(given) AS float8) + CAST(given - floor(given) AS float8)")


def _using(given: str, expression: str) -> str:
    return f"(SELECT {expression} FROM (SELECT {given} AS given OFFSET 0) AS once)"


def walk_query(query: Query) -> str:
    """Each row walks by itself, through constant arrays: a CTE can have no index."""
    data = tree_tables(query)
    answers = data["answers"]
    split = {name: values for name, values in data["splits"].items() if name != "node"}
    starts = np.searchsorted(~answers["node"], np.arange(~answers["node"][-1] + 2)) + 1
    arrays = {"roots": data["roots"]["node"], **split, "starts": starts}
    arrays |= {"slots": answers["slot"], "amounts": answers["amount"]}
    constants = [f"{_array(values)} AS {name}" for name, values in arrays.items()]
    if "lookups" in data:
        pairs = zip(*(values.tolist() for values in data["lookups"].values()), strict=True)
        constants.append(f"'{json.dumps(dict(pairs), separators=(',', ':'))}'::jsonb AS places")
    model = f"{query.prefix}model"
    step, joins = walk_step(
        query,
        "cells.cells[split.feature]",
        lambda key: f"CAST(places -> CAST({key} AS text) AS bigint)",
    )
    fields = ", ".join(f"{name}[walk.node + 1] AS {name}" for name in split)
    tree, root, order = tree_order(query)
    walk = f"""cells AS MATERIALIZED (
  SELECT CAST(ARRAY[{", ".join(query.cells)}] AS float8[]) AS cells FROM (
{query.coded_row}) AS coded),
walk (node, mass{tree}) AS (
  SELECT node, CAST(1 AS float8){root} FROM (SELECT unnest(roots) AS node FROM {model}) AS tops
  UNION ALL
  SELECT {step}{tree}
  FROM walk CROSS JOIN cells CROSS JOIN {model} CROSS JOIN LATERAL (SELECT {fields}) AS split
  {joins} WHERE walk.node >= 0 AND walk.mass > 0),
{query.prefix}totals AS (
  SELECT slots[entry] AS slot, sum(mass * amounts[entry]{order}) AS total FROM (
    SELECT mass{tree}, generate_series(starts[-node], starts[1 - node] - 1) AS entry
    FROM walk CROSS JOIN {model} WHERE node < 0
  ) AS ends CROSS JOIN {model} GROUP BY 1)"""
    listing = ",\n".join(constants)
    return row_by_row(query, [f"{model} AS NOT MATERIALIZED (SELECT\n{listing})"], walk)
