"""Runs the worked examples, and writes their outputs and pictures back into the manual.

    python docs/renew_examples.py

On those pages, a `text` block straight after a `python` block is what that code prints.
"""

import contextlib
import io
import os
import re
import shutil
import tempfile
from pathlib import Path

import matplotlib
from matplotlib import pyplot

DOCS = Path(__file__).parent
EXAMPLES = sorted(DOCS.glob("example-*.md"))
STEP = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?", re.M | re.S
)


def outputs(page: Path, folder: Path) -> list[str]:
    """What each of the page's Python blocks prints, when they run in turn in the folder."""
    matplotlib.use("agg")
    names, printed = {}, []
    # The salt keeps an unchanged picture's bytes the same.
    with contextlib.chdir(folder), matplotlib.rc_context({"svg.hashsalt": "spinney"}):
        for step in STEP.finditer(page.read_text("utf-8")):
            with contextlib.redirect_stdout(io.StringIO()) as stream:
                exec(step["code"], names)
            printed.append(stream.getvalue())
    pyplot.close("all")
    return printed


def renew(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        printed = iter(outputs(page, Path(folder)))
        for picture in Path(folder).glob("*.svg"):
            shutil.copy(picture, DOCS / "images")

    def renewed(step: re.Match[str]) -> str:
        output = next(printed)
        return f"```python\n{step['code']}```\n" + (output and f"\n```text\n{output}```\n")

    page.write_text(STEP.sub(renewed, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    os.environ["SOURCE_DATE_EPOCH"] = "0"  # An SVG would otherwise record today's date.
    for example in EXAMPLES:
        renew(example)
