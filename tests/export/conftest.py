import sqlite3
from contextlib import closing

import pytest

from benchmarks import postgres as server
from spinney.export.sql import DIALECTS
from tests.export.engines import Engine


@pytest.fixture(scope="session")
def postgres():
    """Under xdist, each worker starts a cluster of its own."""
    pytest.importorskip("psycopg")
    if server.binaries() is None:
        pytest.skip("no PostgreSQL server is installed (Debian's package is postgresql)")
    with server.connection() as connection:
        connection.execute("SET TIME ZONE 'Asia/Tokyo'")
        connection.execute("SET statement_timeout = '120s'")
        yield connection


@pytest.fixture(scope="session")
def duckdb():
    with closing(pytest.importorskip("duckdb").connect(config={"threads": 2})) as connection:
        yield connection


@pytest.fixture(scope="session")
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def engine(request):
    return Engine(request.param, request.getfixturevalue(request.param))


@pytest.fixture(params=["cases", "walk"])
def form(request, monkeypatch):
    """Each of the query's two forms, whatever the model's size."""
    for dialect, *_ in DIALECTS.values():
        monkeypatch.setattr(type(dialect), "most_cases", 10**6 * (request.param == "cases"))
    return request.param
