"""From the trees' sums, as rows of `totals (slot, total)`, to each output's prediction."""

from collections.abc import Mapping, Sequence

from spinney.export.sql.dialect import Data, case
from spinney.export.sql.query import Query


def link_tables(query: Query) -> dict[str, Data]:
    return {} if query.links is None else {"links": query.links.table()}


def link_ctes(query: Query, row: str = "") -> str:
    """What follows the CTE of the totals."""
    return "" if query.links is None else f",\n{query.links.ctes(query.prefix, row)}"


def results_from(query: Query, outputs: Sequence[int], row: str = "") -> tuple[list[str], str]:
    """Aggregates, and the FROM clause that they go with, for each `row` if that is named.

    They give each of these outputs' number or winning slot, and then any probabilities.
    """
    model, dialect = query.model, query.dialect
    leading, grouping = (f"{row}, ", f" GROUP BY {row}") if row else ("", "")
    if query.links is None:
        totals, mean = f"{query.prefix}totals", f"total / {dialect.number(query.parts[0].divisor)}"
    else:
        totals, mean = f"{query.prefix}outputs", "total"
    spans, columns = [query.slots[output] for output in outputs], f"{leading}slot, {mean} AS share"
    if model.outputs.classes is None:
        results = [_share(span.start) for span in spans]
    elif model.threshold is not None:
        assert model.positive is not None
        results = [query.flagged(_share(model.positive), ["0", "1"])]
    else:
        output = case([(f"slot < {span.stop}", str(span.start)) for span in query.slots[:-1]], "-1")
        keys = [row] * bool(row) + [output] * (len(query.slots) > 1)
        window = f"PARTITION BY {', '.join(keys)}" if keys else ""
        columns += f", max({mean}) OVER ({window}) AS best"
        wins = f"share >= best - {dialect.number(model.class_tie)}"
        results = [
            f"min(CASE WHEN slot BETWEEN {span.start} AND {span.stop - 1} AND {wins} THEN slot END)"
            for span in spans
        ]
    if query.proba:
        results += map(_share, range(model.outputs.width))
    return results, f"FROM (SELECT {columns} FROM {totals}) AS shares{grouping}"


def _share(slot: int) -> str:
    # A slot whose total is zero may have no row.
    return f"sum(CASE WHEN slot = {slot} THEN share ELSE 0.0 END)"


def labelled(query: Query, output: int, result: str) -> str:
    """A winning slot as its class. Any other result stays as it is."""
    if query.model.outputs.classes is None or output >= len(query.slots):
        return result
    return query.dialect.pick(result, query.slots[output].start, query.labels(output))


def result_columns(query: Query, results: Sequence[str]) -> str:
    return query.named([labelled(query, *entry) for entry in enumerate(results)])


def as_ctes(query: Query, tables: Mapping[str, Data]) -> list[str]:
    named = {query.prefix + name: data for name, data in tables.items()}
    return [
        f"{name} ({', '.join(data)}) AS MATERIALIZED (\n{query.dialect.rows(name, data)})"
        for name, data in named.items()
    ]


def row_by_row(query: Query, tables: list[str], totals: str, around: str = "") -> str:
    """`tables` are CTEs of data, and `totals` those that define the totals of one row.

    They may use the columns of `around`, a source of one row.
    """
    data = ",\n".join([*tables, *as_ctes(query, link_tables(query))])

    def subquery(columns: str, source: str) -> str:
        return f"(WITH RECURSIVE {totals}{link_ctes(query)}\nSELECT {columns}\n{source})"

    def within(select: str) -> str:
        return f"(SELECT {select}\nFROM {around})" if around else select

    if query.proba:
        # A subquery for each column would run the trees again for every class.
        results, source = results_from(query, range(len(query.slots)))
        name = f"{query.prefix}results"
        packed = within(subquery(query.dialect.packed(results), source))
        joined, unpacked = query.dialect.unpacked(packed, name, len(results))
        select = f"SELECT {query.prefix}table.*,\n{result_columns(query, unpacked)}"
        return f"WITH RECURSIVE {data}\n{select}\nFROM {query.source} CROSS JOIN {joined}"
    predictions = []
    for output in range(len(query.slots)):
        [result], source = results_from(query, [output])
        predictions.append(within(subquery(labelled(query, output, result), source)))
    return f"WITH RECURSIVE {data}\n{query.beside_table(predictions)}"
