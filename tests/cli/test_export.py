import sqlite3
import sys
from contextlib import closing

import polars as pl
import pytest

import spinney
from spinney.cli.main import main


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "tree.spinney"
    frame = pl.DataFrame({"größe\x1b": [1.0, 2.0, 3.0]})
    spinney.DecisionTreeClassifier().fit(frame, ["a", "b", "é"]).save(path)
    return path


def export(*arguments):
    return main(["export", *map(str, arguments)])


def test_the_printed_query_runs_and_equals_the_written_one(saved, capsys):
    flags = ["--format", "sql", "--dialect", "sqlite", "--table", "new"]
    assert export(saved, *flags) == 0
    query = capsys.readouterr().out
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute('CREATE TABLE new AS SELECT 3 AS "größe\x1b"')
        assert connection.execute(query).fetchall() == [(3, "é")]
    assert export(saved, *flags, "--out", saved.with_suffix(".sql")) == 0
    assert saved.with_suffix(".sql").read_text(encoding="utf-8") == query


def test_the_default_table_is_named_in_a_note(saved, capsys):
    assert export(saved, "--format", "sql") == 0
    printed = capsys.readouterr()
    assert 'FROM "data"' in printed.out
    assert "--table" in printed.err


def test_onnx_is_written_as_python_gives_it(saved):
    onnx = pytest.importorskip("onnx")
    assert export(saved, "--format", "onnx", "--out", saved.with_suffix(".onnx")) == 0
    assert onnx.load(saved.with_suffix(".onnx")) == spinney.load(saved).to_onnx()


def test_the_model_is_never_overwritten(saved, capsys):
    before = saved.read_bytes()
    assert export(saved, "--format", "sql", "--out", saved) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--format", "onnx"], "binary"),
        (["--format", "sql"], "control character"),
        (["--format", "onnx", "--table", "t"], "--format sql"),
        (["--format", "sql", "--dialect", "mysql"], "postgres"),
        ([], "--format"),
    ],
)
def test_a_mistake_at_a_terminal_is_one_message(saved, capsys, monkeypatch, flags, message):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert export(saved, *flags) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert message in printed.err
    assert printed.err.count("\n") == 1


def test_an_absent_extra_is_one_line_and_leaves_no_file(saved, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert export(saved, "--format", "onnx", "--out", saved.with_suffix(".onnx")) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "spinney[onnx]" in line
    assert list(saved.parent.iterdir()) == [saved]


def test_proba_adds_columns_to_sql_and_nothing_to_onnx(saved, capsys):
    assert export(saved, "--format", "sql", "--proba") == 0
    assert 'AS "proba_é"' in capsys.readouterr().out
    pytest.importorskip("onnx")
    assert export(saved, "--format", "onnx", "--proba", "--out", saved.with_suffix(".onnx")) == 0
    assert "changes nothing in ONNX" in capsys.readouterr().err


@pytest.mark.parametrize("format", ["sql", "onnx"])
def test_proba_is_refused_for_regression(saved, capsys, format):
    spinney.DecisionTreeRegressor().fit([[0], [1]], [0.5, 1.5]).save(saved)
    assert export(saved, "--format", format, "--proba") == 2
    assert "--proba is for classes" in capsys.readouterr().err
