"""A drawing as SVG to put inside a page. It needs no pyplot, and is the same every time."""

import hashlib
import io
import re
import threading
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from spinney.base.messages import printable
from spinney.explain.pictures.markup import FONT
from spinney.plot.style import SQUARE, Size

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# rcParams are global, and matplotlib's SVG writer takes its settings from nowhere else.
_DRAWING = threading.Lock()
_PIXELS_PER_INCH = 96
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_LONG_NUMBER = re.compile(r"(\.\d\d)\d+")
_REFERENCE = re.compile(r"^(url\()?#([^)]+)")


def inline_svg(draw: Callable[["Axes"], object], description: str, size: Size = SQUARE) -> str:
    """`draw` is given the axes. `description` is for screen readers, and `size` is in inches.

    The SVG has no namespace, style sheet or address in it, and its text stays text. Its ids follow
    from its content and description, so those of different charts on a page differ.
    """
    import matplotlib
    from matplotlib.figure import Figure

    written = io.StringIO()
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        # The reader's browser finds the fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|No installed font has")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "spinney"})
        figure = Figure(size, layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(written, format="svg", metadata=_NO_METADATA)
    source = written.getvalue()
    root = ElementTree.fromstring(source)
    _slim(root)
    _rename_ids(root, hashlib.sha256(ascii((description, source)).encode()).hexdigest()[:8])
    width, height = (str(round(inches * _PIXELS_PER_INCH)) for inches in size)
    root.attrib = {
        "width": width,
        "height": height,
        "viewBox": root.attrib["viewBox"],
        "font-family": FONT,
        "stroke-linejoin": "round",
        "role": "img",
        "aria-label": printable(description),
    }
    return ElementTree.tostring(root, encoding="unicode", short_empty_elements=True)


def _slim(root: ElementTree.Element) -> None:
    for node in root.iter():
        node.tag, node.tail = node.tag.rpartition("}")[2], None
        if node.tag != "text":
            node.text = None
        node.attrib = {
            name.rpartition("}")[2]: " ".join(_LONG_NUMBER.sub(r"\1", value).split())
            for name, value in node.attrib.items()
        }
        if node.tag == "text":
            node.set("style", re.sub(r"font-family:[^;]*;? ?", "", node.get("style", "")))
    for node in root.iter():
        # The style sheet would apply to the whole page.
        node[:] = [child for child in node if child.tag not in ("style", "metadata")]
        styles = {child.get("style") for child in node}
        if len(node) > 1 and len(styles) == 1 and {child.tag for child in node} == {"use"}:
            node.set("style", styles.pop() or "")
            for child in node:
                child.attrib.pop("style", None)


def _rename_ids(root: ElementTree.Element, prefix: str) -> None:
    """Those that nothing refers to are dropped."""
    names: dict[str, str] = {}

    def renamed(match: re.Match[str]) -> str:
        return f"{match[1] or ''}#{names.setdefault(match[2], f'p{prefix}{len(names)}')}"

    for node in root.iter():
        for name in {"href", "clip-path"} & node.attrib.keys():
            node.set(name, _REFERENCE.sub(renamed, node.attrib[name]))
    for node in root.iter():
        if (old := node.attrib.pop("id", None)) in names:
            node.set("id", names[old])
