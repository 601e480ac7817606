"""A model as one SQL query."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spinney.base.messages import nearest
from spinney.export.cut_off import flagged_label
from spinney.export.limits import require_classes, too_large
from spinney.export.sql import duckdb, postgres, sqlite
from spinney.export.sql.cases import Layer, case_layers, case_total, correlated, correlated_totals
from spinney.export.sql.dialect import Dialect
from spinney.export.sql.query import Query, check_distinct
from spinney.export.sql.walk import entry_count
from spinney.model.model import Model

# By this the command line knows a file for its own.
FIRST_LINE = "-- Written by Spinney"


class Database(NamedTuple):
    """How it spells things, and how it writes trees: as data to walk, and as CASE expressions."""

    dialect: Dialect
    walk_query: Callable[[Query], str]
    case_query: Callable[[Query, list[Layer]], str] = correlated
    # The same for a query with links or probabilities.
    totals_query: Callable[[Query, str], str] = correlated_totals


DIALECTS = {
    "duckdb": Database(duckdb.DuckDB(), duckdb.walk_query, duckdb.in_layers, duckdb.totals_query),
    "sqlite": Database(sqlite.SQLite(), sqlite.walk_query),
    "postgres": Database(postgres.Postgres(), postgres.walk_query),
}


def to_sql(model: Model, table: str, dialect: str = "duckdb", proba: bool = False) -> str:
    """A SELECT of the columns of the table or view named `table`, and the model's prediction.

    With `proba`, each class's probability follows.
    """
    if not isinstance(table, str):
        raise TypeError(f"table is a {type(table).__name__}. Give the table's name, as text.")
    if str(dialect) not in DIALECTS:
        raise ValueError(
            f"dialect is {dialect!r}. Choose from {', '.join(map(repr, DIALECTS))}."
            f"{nearest(str(dialect), DIALECTS)}"
        )
    if not isinstance(proba, bool | np.bool_):
        raise TypeError(f"proba is {proba!r}. Give True or False.")
    if proba:
        require_classes(model, "proba=True")
    engine = DIALECTS[dialect].dialect
    check_distinct(model.schema.names, engine)
    query = Query.of(model, engine, table, proba=proba)
    probabilities = model.outputs.width if proba else 0
    columns = sum(map(len, query.stages)) + len(model.outputs) + probabilities
    if columns > engine.most_columns:
        remedy = "Fit it on fewer columns, or set max_leaf_nodes."
        if columns - probabilities <= engine.most_columns:
            remedy = f"{probabilities:,} of them are probabilities, so export it without proba."
        raise ValueError(
            f"The model needs {columns:,} columns, and {engine.title} takes at most "
            f"{engine.most_columns:,}. {remedy}"
        )
    if (entries := entry_count(query)) > engine.most_entries:
        raise too_large(model, engine.title, "splits and values", entries, engine.most_entries)
    return f"{FIRST_LINE}\n{_cut_off_comment(model)}{_select(DIALECTS[dialect], query)}"


def _cut_off_comment(model: Model) -> str:
    if model.threshold is None:
        return ""
    # `repr` escapes whatever could end the comment.
    label = repr(flagged_label(model))
    return f"-- Cut-off: predicts {label} where its probability is at least {model.threshold}\n"


def _select(database: Database, query: Query) -> str:
    if query.links is None and not query.proba:
        if layers := case_layers(query):
            return database.case_query(query, layers)
    elif total := case_total(query):
        return database.totals_query(query, total)
    return database.walk_query(query)
