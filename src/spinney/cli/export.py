"""`spinney export`: a saved model as ONNX or SQL."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from spinney.base.files import replacing
from spinney.base.messages import counted, printable
from spinney.cli import output, own_output
from spinney.cli.files import guard_outputs, open_model
from spinney.cli.flags import Force, ModelPath
from spinney.export.limits import require_classes
from spinney.export.naming import probability_names
from spinney.export.onnx import to_onnx
from spinney.export.sql import DIALECTS, to_sql
from spinney.model.model import Model

_DEFAULT_TABLE = "data"

if TYPE_CHECKING:
    DialectName = str
else:
    DialectName = Literal[*DIALECTS]


def export(
    model: ModelPath,
    /,
    *,
    format: Literal["onnx", "sql"],
    table: Annotated[str | None, Parameter(metavar="NAME")] = None,
    dialect: DialectName | None = None,
    proba: Annotated[bool, Parameter(show_default=False)] = False,
    out: Annotated[str | None, Parameter(metavar="FILE")] = None,
    force: Force = False,
) -> None:
    """Write a saved model as ONNX or SQL.

    Parameters
    ----------
    format
        What to write.
    table
        For SQL: the table or view that the query reads; "data" unless given.
    dialect
        For SQL: the database that will run it; duckdb unless given.
    proba
        For SQL: add each class's probability, as proba_<class>. ONNX always gives them.
    out
        The file to write, in place of standard output.
    """
    if format == "onnx" and (table is not None or dialect is not None):
        raise ValueError("--table and --dialect are for --format sql. Leave them out for ONNX.")
    kind = own_output.ONNX if format == "onnx" else own_output.SQL
    guard_outputs({"--out": (out, kind)}, [model], force=force)
    loaded = open_model(model)
    if proba:
        require_classes(loaded, "--proba")
    name = _DEFAULT_TABLE if table is None else table
    if out is None and sys.stdout.isatty():
        _check_fit_for_terminal(loaded, format, name, proba=proba)
    if format == "onnx":
        content = to_onnx(loaded).SerializeToString()
    else:
        content = f"{to_sql(loaded, name, dialect or 'duckdb', proba)};\n".encode()
    if format == "sql" and table is None:
        output.note(f"The query reads a table called {name!r}. Name yours with --table.")
    if format == "onnx" and proba:
        output.note("--proba changes nothing in ONNX, which always has an output of probabilities.")
    if out is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        return
    with replacing(out) as temporary:
        temporary.write_bytes(content)
    output.note(f"Wrote {counted(len(content), 'byte')} to {out}.")


def _check_fit_for_terminal(model: Model, format: str, table: str, *, proba: bool) -> None:
    if format == "onnx":
        raise ValueError("ONNX is a binary format. Write it to a file with --out model.onnx.")
    # Unlike text, a name has no escaped form in SQL.
    probabilities = probability_names(model.outputs) if proba else []
    for name in (*model.schema.names, *model.outputs.names, *probabilities, table):
        if printable(name) != name:
            raise ValueError(
                f"The name {name!r} holds a control character. Give --out, to write to a file."
            )
