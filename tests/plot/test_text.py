"""Names are drawn as they are, in a saved picture and inside a page."""

import io
import re
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager

import spinney
from spinney import plot
from spinney.plot import fonts
from spinney.plot.svg import inline_svg

AWKWARD = ["$5 to $_^", "_hidden", "a&b</svg>"]


def drawings(labels):
    cells = np.random.default_rng(0).normal(size=(60, 3))
    X, y = pd.DataFrame(cells, columns=labels), np.array(labels)[cells.argmax(axis=1)]
    model = spinney.DecisionTreeClassifier().fit(X, y)
    card = spinney.evaluate(model, X, y, cv=2)
    return [
        lambda ax: plot.roc(card, ax),
        lambda ax: plot.dependence(model, X, labels[0], ax),
        lambda ax: plot.shap_summary(model, X, ax),
    ]


def save(draw):
    draw(None).figure.savefig(io.BytesIO(), format="png")


@pytest.mark.filterwarnings("error")
def test_dollars_and_underscores_need_no_change_of_settings():
    before = dict(matplotlib.rcParams)
    for draw in drawings(AWKWARD):
        save(draw)
        shown = [
            text.strip('"') for text in ElementTree.fromstring(inline_svg(draw, "")).itertext()
        ]
        assert set(AWKWARD) <= set(shown)
    assert dict(matplotlib.rcParams) == before


@pytest.mark.filterwarnings("error")
def test_a_font_is_found_for_what_the_default_lacks(caplog):
    # matplotlib ships with a font that has this letter, but DejaVu Sans is not it.
    save(drawings(["ℊ", "b", "c"])[0])
    assert not caplog.records


def test_chinese(caplog):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for draw in drawings(["年龄", "城市", "收入"]):
            assert "年龄" in inline_svg(draw, "")
        assert not caught
        save(draw)
    paths = font_manager.findSystemFonts()
    if any(re.search("wqy-microhei|NotoSansCJK-Regular", path) for path in paths):
        assert not caught
    assert not caplog.records


def test_without_a_font_the_remedy_is_named(monkeypatch):
    monkeypatch.setattr(fonts, "_installed", lambda: iter(()))
    draw = drawings(["年龄", "b", "c"])[0]
    with pytest.warns(UserWarning, match="Noto Sans CJK"):
        draw(None)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert "年龄" in inline_svg(draw, "")


def test_charts_can_share_a_page():
    draws = drawings(["a", "b", "c"])
    charts = [inline_svg(draw, "Chart") for draw in draws]
    with matplotlib.rc_context({"font.size": 30, "axes.edgecolor": "red"}):
        assert inline_svg(draws[0], "Chart") == charts[0]
    page = "".join(charts)
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#(\w+)', page)) == set(ids)
    assert not re.search("http|<style|<metadata|<image", page)


def test_matplotlib_is_imported_late_and_a_page_needs_no_pyplot():
    script = (
        "import sys, spinney; spinney.plot.roc; from spinney.plot import style, svg\n"
        "assert not {'matplotlib', 'sklearn'} & set(sys.modules)\n"
        "svg.inline_svg(style.axes_for, ''); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
