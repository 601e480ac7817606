"""Running a command in this process."""

import contextlib
import io
import json
from dataclasses import dataclass

import polars as pl

from spinney.cli.main import main


@dataclass
class Result:
    status: int
    out: str
    err: str


def attempt(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Result(status, out.getvalue(), err.getvalue())


def run(*arguments):
    result = attempt(*arguments)
    assert result.status == 0, result.err
    return result


def card_of(*arguments):
    """The one object that --json prints; NaN and Infinity are not JSON."""
    return json.loads(run(*arguments, "--json").out, parse_constant=_not_json)


def _not_json(word):
    raise AssertionError(f"{word} in JSON")


def table_of(*arguments):
    return pl.read_csv(run(*arguments).out.encode())


def refusal(*arguments):
    """The one message of a command that must exit with 2."""
    result = attempt(*arguments)
    assert result.status == 2, result.out
    errors = [line for line in result.err.splitlines() if not line.startswith("Note: ")]
    assert len(errors) == 1, result.err
    return errors[0]
