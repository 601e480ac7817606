"""DuckDB: how it spells things, and its forms of the query."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

from spinney.base.arrays import Array
from spinney.export.spellings import SPACES
from spinney.export.sql.cases import Layer, slot_table
from spinney.export.sql.dialect import (
    Arm,
    Data,
    RichDialect,
    case,
    entry_type,
    listed,
    select_list,
    type_of,
)
from spinney.export.sql.query import Query
from spinney.export.sql.routing import walk_step_by_join
from spinney.export.sql.totals import as_ctes, link_ctes, link_tables, result_columns, results_from
from spinney.export.sql.walk import tree_order, tree_tables

# A longer DECIMAL is rounded better through its text.
_NUMBERS = "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|BOOLEAN|DECIMAL.(1[0-5]|[0-9]),.*"
_ZONED = "TIMESTAMP.* WITH TIME ZONE|TIMESTAMPTZ.*"
_KEYS_IN_A_BUCKET = 8


class DuckDB(RichDialect):
    title = "DuckDB"
    # It plans a large expression slowly.
    most_cases = 1_000
    most_columns = 5_000
    most_scanned = 1_000
    on_integers: ClassVar = {**RichDialect.on_integers, "/": "{} // {}"}

    def lacking(self, table: str, outputs: Sequence[str]) -> str:
        """The join is checked but never run, since it would lose the rows' order."""
        return f"(FROM {table} UNION ALL FROM {super().lacking(table, outputs)} WHERE false)"

    def array(self, values: Array) -> str:
        return f"CAST('[{listed(values)}]' AS {type_of(values)}[])"

    def search(self, text: str, entries: Mapping[str, float]) -> str:
        """A hash table, since a MAP is scanned and a join loses the rows' order.

        Keys go in hexadecimal, which needs no quoting.
        """
        count = 1 + len(entries) // _KEYS_IN_A_BUCKET
        buckets: list[list[str]] = [[] for _ in range(count)]
        for key, entry in entries.items():
            digest = hashlib.md5(key.encode(), usedforsecurity=False).hexdigest()
            buckets[int(digest[:7], 16) % count].append(f"x{key.encode().hex().upper()}={entry!r}")
        maps = ",".join(f"{{{','.join(bucket)}}}" for bucket in buckets)
        table = f"CAST('[{maps}]' AS MAP(text, {entry_type(entries)})[])"
        bucket = f"CAST('0x' || substr(md5({text}), 1, 7) AS integer) % {count} + 1"
        return f"map_extract({table}[{bucket}], 'x' || hex({text}))[1]"

    def error(self, message: str) -> str:
        return f"CAST(error({message}) AS float8)"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_full_match({text}, '{pattern}')"

    def group(self, text: str, pattern: str) -> str:
        return f"NULLIF(regexp_extract({text}, '{pattern}', 1), '')"

    def _is(self, cell: str, types: str) -> str:
        """The planner settles this, and drops the arms for other types."""
        return self.matches(f"typeof({cell})", types)

    def own_numbers(self, cell: str) -> list[Arm]:
        return [(self._is(cell, _NUMBERS), f"NULLIF(CAST({cell} AS float8), 'NaN')")]

    def is_boolean(self, cell: str) -> str:
        return self._is(cell, "BOOLEAN")

    def own_dates(self, cell: str, *, zoned: bool) -> list[Arm]:
        arms = [(self._is(cell, _ZONED), _moment(f"CAST({cell} AS timestamptz)"))]
        if not zoned:
            arms.append((self._is(cell, "DATE|TIMESTAMP.*"), _moment(f"CAST({cell} AS timestamp)")))
        return arms

    def away_from_utc(self, cell: str) -> list[str]:
        return [f"{self._is(cell, _ZONED)} AND timezone(CAST({cell} AS timestamptz)) <> 0"]

    def own_durations(self, cell: str) -> list[Arm]:
        # Unlike `epoch`, this counts a year as 360 days, as Python is given it.
        return [
            (self._is(cell, "INTERVAL"), _seconds(f"epoch_us(CAST({cell} AS interval))")),
            (self._is(cell, "TIME([ _].*)?"), _seconds(f"epoch_us(CAST({cell} AS time))")),
        ]

    def read_text(self, cell: str) -> str:
        return f'CAST({cell} AS text) COLLATE "C"'

    def trimmed(self, text: str) -> str:
        spaces = "".join(f"\\x{{{ord(sign):x}}}" for sign in SPACES)
        return f"regexp_replace({text} COLLATE \"C\", '^[{spaces}]+|[{spaces}]+$', '', 'g')"

    def folded(self, text: str, keys: Collection[str], name: str) -> str:
        return f"nfc_normalize({self.replaced(text, keys)})"


def _moment(time: str) -> str:
    ends = [(f"{time} = '{end}'", f"'{end}'::float8") for end in ("infinity", "-infinity")]
    return case(ends, _seconds(f"epoch_us({time})"))


def _seconds(microseconds: str) -> str:
    rest = f"({microseconds} % 1000000 + 1000000) % 1000000"
    return (
        f"CAST(({microseconds} - {rest}) // 1000000 AS float8) + CAST({rest} AS float8) / 1000000"
    )


def _coded(query: Query, kept: str, source: str) -> str:
    """A subquery of the `kept` columns of the source, and of all the query's stages."""
    for stage in query.stages:
        kept, source = "*", f"(SELECT {kept},\n{select_list(stage)}\nFROM {source})"
    return source


def in_layers(query: Query, layers: list[Layer]) -> str:
    """DuckDB would turn a correlated subquery into a join, but it can drop columns by name."""
    source = _coded(query, "*", query.source)
    probabilities = {name: text for own, _ in layers for name, text in own.items()}
    if probabilities:
        source = f"(SELECT *, {select_list(probabilities)}\nFROM {source})"
    predictions = query.named([prediction for _, prediction in layers])
    hidden = ", ".join([*(name for stage in query.stages for name in stage), *probabilities])
    return f"SELECT * EXCLUDE ({hidden}),\n{predictions}\nFROM {source}"


def totals_query(query: Query, total: str) -> str:
    own = query.prefix
    totals = f"""{own}totals AS MATERIALIZED (
  SELECT id, slot, {total} AS total FROM {own}coded CROSS JOIN {own}slots)"""
    return _all_rows(query, slot_table(query), totals)


def walk_query(query: Query) -> str:
    """All rows walk at once, by joins."""
    own = query.prefix
    step, joins = walk_step_by_join(query, "cells.cells[split.feature]")
    tree, root, order = tree_order(query)
    totals = f"""{own}cells AS MATERIALIZED (
  SELECT id, CAST([{", ".join(query.cells)}] AS float8[]) AS cells FROM {own}coded),
{own}walk (id, node, mass{tree}) AS (
  SELECT id, node, CAST(1 AS float8){root} FROM {own}cells CROSS JOIN {own}roots
  UNION ALL
  SELECT walk.id, {step}{tree}
  FROM {own}walk AS walk JOIN {own}splits AS split ON split.node = walk.node
  JOIN {own}cells AS cells ON cells.id = walk.id {joins} WHERE walk.mass > 0),
{own}totals AS MATERIALIZED (
  SELECT id, slot, sum(mass * amount{order}) AS total
  FROM {own}walk JOIN {own}answers USING (node) WHERE node < 0 GROUP BY id, slot)"""
    return _all_rows(query, tree_tables(query), totals)


def _all_rows(query: Query, tables: Mapping[str, Data], totals: str) -> str:
    """`totals` defines the totals of every row of `{prefix}coded`, under its `id`."""
    own, row = query.prefix, f"{query.prefix}row"
    results, shares = results_from(query, range(len(query.slots)), "id")
    named = {f"result{number}": result for number, result in enumerate(results)}
    data = ",\n".join(as_ctes(query, {**tables, **link_tables(query)}))
    return f"""WITH RECURSIVE {data},
{own}source AS MATERIALIZED (SELECT row_number() OVER () AS {row}, * FROM {query.source}),
{own}coded AS {_coded(query, f"{row} AS id", f"{own}source AS {own}table")},
{totals}{link_ctes(query, "id")}
SELECT source.* EXCLUDE ({row}),
{result_columns(query, [f"results.{name}" for name in named])}
FROM {own}source AS source
JOIN (SELECT id, {select_list(named)}
{shares}) AS results ON results.id = source.{row}
ORDER BY source.{row}"""
