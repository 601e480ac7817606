"""`spinney show`: one tree of a saved model."""

import io
import json
import re
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from spinney.base.files import replacing
from spinney.base.messages import counted
from spinney.cli import output
from spinney.cli.files import guard_outputs, open_model
from spinney.cli.flags import Force, ModelPath
from spinney.cli.own_output import Kind
from spinney.explain import readable

Format = Literal["text", "rules", "svg", "dot", "json"]

_WITH_CRITERIA = {"text": readable.to_text, "svg": readable.to_svg, "dot": readable.to_dot}
_ENDINGS: dict[str, Format] = {".svg": "svg", ".dot": "dot", ".gv": "dot", ".json": "json"}
_OTHER_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".pdf")
# How text, rules and SVG begin; then DOT, and JSON.
_OWN = re.compile(
    rb".* for .*: ([\d,]+ lea(f|ves), depth \d|tree \d+ of \d+,)"
    rb'|digraph tree \{\n  graph \[label=.*, labelloc=t, fontname="Helvetica", ordering=out\]'
    rb'|(?s:\{\n  "(heading|note|columns)": .*\n  "nodes": \[\n    \{\n      "weight": )'
)
_TREE = Kind("a tree that Spinney showed", lambda _, head: _OWN.match(head[:65536]) is not None)


def show(
    model: ModelPath,
    /,
    *,
    format: Format | None = None,
    tree: Annotated[int, Parameter(metavar="N")] = 0,
    depth: Annotated[int | None, Parameter(metavar="N")] = None,
    criteria: Annotated[bool, Parameter(show_default=False)] = False,
    out: Annotated[str | None, Parameter(metavar="FILE")] = None,
    force: Force = False,
) -> None:
    """Print a tree as text, rules or a picture.

    Parameters
    ----------
    format
        How to show the tree: as text, unless --out ends in .svg, .dot or .json.
    tree
        Which of the trees, from 0.
    depth
        Show this many levels of tests.
    criteria
        Add each node's class counts and impurity, and its split's gain.
    out
        The file to write, in place of standard output.
    """
    if depth is not None and depth < 0:
        raise ValueError(f"--depth is {depth}. Give a whole number from 0, or leave it out.")
    ending = Path(out or "").suffix.lower()
    if ending in _OTHER_PICTURES:
        raise ValueError(f"--out is {out!r}, but pictures are SVG. Give a name that ends in .svg.")
    format = format or _ENDINGS.get(ending, "text")
    if criteria and format not in _WITH_CRITERIA:
        raise ValueError(f"--criteria is for --format text, svg or dot, not {format}.")
    guard_outputs({"--out": (out, _TREE)}, [model], force=force)
    loaded = open_model(model)
    if format == "json":
        text = json.dumps(readable.to_dict(loaded, tree, depth), indent=2, allow_nan=False)
    elif format == "rules":
        text = readable.to_rules(loaded, tree, depth)
    else:
        text = _WITH_CRITERIA[format](loaded, tree, depth, criteria)
    text = text.rstrip("\n")
    if out is not None:
        with replacing(out) as temporary:
            size = temporary.write_bytes(f"{text}\n".encode())
        output.note(f"Wrote {counted(size, 'byte')} to {out}.")
        return
    if format in ("svg", "dot") and isinstance(sys.stdout, io.TextIOWrapper):
        # Their readers take them for UTF-8, whatever the terminal's encoding.
        sys.stdout.reconfigure(encoding="utf-8")
    print(text)
