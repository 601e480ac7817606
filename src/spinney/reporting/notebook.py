"""Showing a page in a notebook."""

import html
import sys
from collections.abc import Callable


def viewer() -> Callable[[str], None]:
    """What shows a page under the running cell. IPython is loaded already if there is one."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    # A terminal's shell has no kernel, and can't show HTML.
    if getattr(shell, "kernel", None) is None:
        raise ValueError(
            "path is None, which shows the report in a notebook, but this is not one. Give a "
            'file to write, such as path="report.html".'
        )

    def show(page: str) -> None:
        forms = {"text/html": _framed(page), "text/plain": "<Spinney report>"}
        sys.modules["IPython.display"].display(forms, raw=True)

    return show


def _framed(page: str) -> str:
    """A frame keeps the page's styles and the notebook's apart."""
    style = "width:100%;height:720px;border:1px solid #e3e7eb;background:#fff;resize:vertical"
    source = html.escape(page)
    return f'<iframe title="Spinney report" sandbox style="{style}" srcdoc="{source}"></iframe>'
