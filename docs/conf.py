"""Sphinx's settings for `make docs`. The pages are plain Markdown, and are adapted here."""

import inspect
import os
import re
from pathlib import Path

import spinney

project = "Spinney"
release = spinney.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]

myst_heading_anchors = 6
myst_enable_extensions = ["html_image"]
highlight_language = "text"
smartquotes = False  # They would turn --flag into a dash, and curl the quotes of "gini".

html_theme = "furo"
pygments_dark_style = "github-dark"
html_title = f"Spinney {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
html_theme_options = {
    "light_css_variables": {"color-brand-primary": "#1b6b45", "color-brand-content": "#1b6b45"},
    "dark_css_variables": {"color-brand-primary": "#6fcf9f", "color-brand-content": "#6fcf9f"},
}
for colours in html_theme_options.values():
    colours["color-brand-visited"] = colours["color-brand-content"]

default_role = "literal"
autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_member_order = "groupwise"
autodoc_typehints = "none"  # `plain_signature` puts back those that help.
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
# Pages of the site whose text is a file outside this folder.
BORROWED = {
    "architecture": ROOT / "ARCHITECTURE.md",
    "changelog": ROOT / "CHANGELOG.md",
    "data": ROOT / "examples" / "README.md",
}
# Of no use to a reader: the first is internal, and the others are there for scikit-learn's tools.
HIDDEN = {"model_", "estimator", "estimator_", "estimator_params"}
PUBLIC_TYPES = {
    r"numpy\.ndarray\[.*?dtype\[[\w.]+\]\]|[\w.]*NDArray\[[\w.]+\]": "numpy.ndarray",
    r"\b(pl|polars\.dataframe\.frame)\.DataFrame": "polars.DataFrame",
    r"\bAxes\b": "matplotlib.axes.Axes",
    r"\b(spinney(\.\w+)*|collections\.abc|typing)\.": "",
    r"\b_Fitted\b": "Any",
    r"\._bunch\b": "",
    "'": "",
}


def adapt_page(app, name, source):
    """Fills a borrowed page, and points links at the site's own copy of each file."""
    page = DOCS / f"{name}.md"
    origin = BORROWED.get(name, page)
    app.env.note_dependency(origin)
    copies = {file: DOCS / f"{copy}.md" for copy, file in BORROWED.items()}

    def moved(link):
        target, anchor = (origin.parent / link[1]).resolve(), link[2]
        if target == ROOT / "README.md":
            target, anchor = DOCS / "index.md", ""
        path = Path(os.path.relpath(copies.get(target, target), page.parent))
        return f"]({path.as_posix()}{anchor})" if target.exists() else link[0]

    source[0] = re.sub(r"\]\(([\w./-]+)(#[^)\s]*|)\)", moved, origin.read_text("utf-8"))


def skip_member(app, what, name, member, skip, options):
    """Leaves out what scikit-learn's base classes add, such as metadata routing."""
    inherited = str(getattr(member, "__module__", "")).startswith("sklearn")
    return skip or inherited or name in HIDDEN or name.endswith("_request")


def plain_signature(app, what, name, member, options, signature, returned):
    """Names, defaults and a result's public type. Most arguments take too many types to list."""
    if member is spinney.Scorecard:
        return "", None  # Only Spinney makes one.
    if not callable(member):
        return None
    whole = inspect.signature(member)
    shown = [p.replace(annotation=p.empty) for p in whole.parameters.values() if p.name != "self"]
    result = inspect.formatannotation(whole.return_annotation)
    for private, public in PUBLIC_TYPES.items():
        result = re.sub(private, public, result)
    telling = whole.return_annotation is not whole.empty and result not in ("Any", "None")
    return str(inspect.Signature(shown)), result if telling else ""


def drop_borrowed_docstring(app, what, name, member, options, lines):
    """The text of a function of scikit-learn's refers to that library's own manual."""
    if str(getattr(inspect.unwrap(member), "__module__", "")).startswith("sklearn"):
        lines.clear()


def setup(app):
    app.connect("source-read", adapt_page)
    app.connect("autodoc-skip-member", skip_member)
    app.connect("autodoc-process-signature", plain_signature)
    app.connect("autodoc-process-docstring", drop_borrowed_docstring)
