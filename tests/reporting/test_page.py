import re
import sys
from datetime import date
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

import spinney
from spinney.cli.main import main
from tests.browser import chromium
from tests.explain.mixed import HOSTILE, mixed_table, three_classes

SECTIONS = ["skill", "fit", "importance", "dependence", "tree", "read"]


def forest(y):
    numbers = np.asarray(y).dtype.kind == "f"
    return (spinney.RandomForestRegressor if numbers else spinney.RandomForestClassifier)(25)


def page_of(folder, estimator, X, y, **keywords):
    card = spinney.report(estimator, X, y, folder / "report.html", **keywords)
    html = (folder / "report.html").read_text(encoding="utf-8")
    assert not re.search(r'="[^"]*\b(nan|inf)\b', html)
    return card, html


def sections(html):
    return re.findall(r'<section id="(\w+)"', html)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_hostile_names_run_nothing_and_request_nothing(browser, tmp_path, classes):
    codes = np.random.default_rng(0).integers(0, 4, (4, 200))
    X = pl.DataFrame(dict(zip(HOSTILE, [*np.array(HOSTILE)[codes[:2]], *codes[2:]], strict=True)))
    total = codes.sum(axis=0)
    y = np.array(HOSTILE)[total * classes // 13] if classes else total.astype(float)
    html = page_of(tmp_path, forest(y), X, pl.Series(HOSTILE[2], y))[1]
    # The escaping must hold by itself, so the page's own policy is switched off.
    page = browser.new_page(viewport={"width": 360, "height": 640}, bypass_csp=True)
    requests, address = [], (tmp_path / "report.html").as_uri()
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert requests == [address]
    assert page.title() == f"Predicting {HOSTILE[2]}"
    assert page.locator("script, img, [onload], [onerror]").count() == 0
    charts = {name: page.locator(f"#{name} svg:visible").count() for name in SECTIONS[1:-1]}
    assert charts == {"fit": 2 if classes else 1, "importance": 1, "dependence": 4, "tree": 1}
    assert page.locator("#confusion td[style]").count() == classes**2
    assert page.locator("#opening svg:visible").count() == 1
    page.click("#read summary")
    assert all(name in page.inner_text("#read") for name in HOSTILE[:3])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert all(line.isprintable() for line in html.split("\n"))


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize(
    "keywords",
    [{}, {"cv": 3}, {"groups": "town"}, {"time": "day"}, {"sample_weight": np.arange(150) % 3}],
)
def test_the_page_shows_the_scorecard_of_evaluate(tmp_path, keywords, classify):
    X, y = mixed_table(150)
    y = three_classes(y) if classify else y
    card, html = page_of(tmp_path, forest(y), X, y, **keywords)
    expected = spinney.evaluate(forest(y), X, y, **keywords)
    assert card.to_dict() == expected.to_dict()
    assert f"<dd>{expected.skill:.3f}</dd>" in html
    assert html.count("Warning:") == len(expected.warnings)
    assert sections(html) == SECTIONS
    assert "This tree is not the model" in html


def test_new_rows_with_a_new_class(tmp_path):
    (X, y), (new_X, new_y) = mixed_table(), mixed_table(100, seed=1)
    y, new_y = three_classes(y), np.where(np.arange(100) < 3, "new", three_classes(new_y))
    tree = spinney.C45Classifier()
    tested, html = page_of(tmp_path, tree, X, y, test=(new_X, new_y))
    assert "Trained on 300 rows" in html
    fitted, html = page_of(tmp_path, tree.fit(X, y), new_X, new_y, cv="prefit")
    assert fitted.skill == tested.skill
    assert "This is the fitted model" in html
    with pytest.raises(ValueError, match="trained on"):
        spinney.report(tree, X, y, tmp_path / "report.html", cv="prefit")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == html


_X = np.random.default_rng(0).normal(size=(120, 3))
AWKWARD = {
    "constant target": (_X, np.ones(120)),
    "one class": (_X, np.ones(120, dtype=int)),
    "constant columns": (np.ones((120, 2)), _X[:, 0]),
    "three rows": (_X[:3], _X[:3, 0]),
    "huge": (_X * 1e300, _X[:, 0] * 1e300),
    "tiny": (_X * 1e-300, _X[:, 0] * 1e-300),
    "infinite cells": (np.where(_X > 1, np.inf, _X), _X[:, 0]),
    "an empty column": (np.column_stack([_X, np.full(120, np.nan)]), _X[:, 0]),
    "five outputs": (_X, _X[:, [0, 1, 2, 0, 1]]),
    "thirty classes": (_X, _X[:, 0].argsort().argsort() // 4),
    "sparse and wide": (csr_array(np.tile(_X * (_X > 1), 80)), _X[:, 0]),
}


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables(tmp_path, name):
    X, y = AWKWARD[name]
    card, html = page_of(tmp_path, forest(y), X, y)
    assert ("skill is undefined" in html) == np.isnan(card.skill)
    assert {"fit", "importance", "read"} <= set(sections(html))
    assert len(html) < 500_000


def test_a_large_table_is_sampled_and_the_page_says_so(tmp_path):
    X = np.random.default_rng(0).normal(size=(25_000, 2))
    html = page_of(tmp_path, spinney.DecisionTreeRegressor(max_depth=9), X, X[:, 0], cv=2)[1]
    assert "A random 2,000 of 25,000 predictions" in html
    assert "a random 20,000 of the 25,000 scored rows" in html
    assert "Shown to depth 4 of 9" in html
    assert len(html) < 300_000


def test_another_librarys_estimator_gets_its_scores(tmp_path):
    html = page_of(tmp_path, Ridge(), _X, _X[:, 0])[1]
    assert sections(html) == ["skill", "fit", "read"]


@pytest.mark.parametrize("flags", [["--trees", "25"], ["--model", "cart", "--folds", "3"]])
def test_the_commands_agree_on_the_training_table(tmp_path, penguins_csv, flags):
    model, first, second = (str(tmp_path / name) for name in ("m.spinney", "a.html", "b.html"))
    table = str(penguins_csv)
    assert main(["fit", table, "--target", "sex", *flags, "--out", model, "--report", first]) == 0
    assert main(["report", model, table, "--out", second]) == 0
    pages = [(tmp_path / name).read_text(encoding="utf-8") for name in ("a.html", "b.html")]
    assert pages[0].split('id="read"')[0] == pages[1].split('id="read"')[0]
    assert all("Dropped 11 rows" in page and "penguins.csv" in page for page in pages)
    assert str(penguins_csv.parent) not in pages[0]
    assert main(["report", model, table, "--out", model]) == 2


def test_the_commands_agree_on_another_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["old.parquet", "new.parquet"]):
        X, y = mixed_table(100 + seed, seed)
        X.with_columns(y=y).write_parquet(name)
    fitting = "fit old.parquet --target y --test new.parquet --out m.spinney --report a.html"
    title = ["--title", "Q3 <b>"]
    assert main([*fitting.split(), *title]) == 0
    assert main(["report", "m.spinney", "new.parquet", "--out", "b.html", *title]) == 0
    assert main([*fitting.split()[:-2], *title]) == 2
    pages = [(tmp_path / name).read_text(encoding="utf-8") for name in ("a.html", "b.html")]
    assert pages[0].split('id="read"')[0] == pages[1].split('id="read"')[0]
    assert "101 rows scored, hold-out" in pages[0]
    assert "<h1>Q3 &lt;b&gt;</h1>" in pages[0]


def test_a_leak_is_on_a_phones_first_screen_and_paper_shows_the_folded_tables(browser, tmp_path):
    X = pl.DataFrame({"paid": _X[:, 0], "age": _X[:, 1]})
    before, y = date.today(), _X[:, 0] > 0.5
    page_of(tmp_path, forest(y), X, y, title=HOSTILE[0])
    page = browser.new_page(viewport={"width": 390, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("h1") == HOSTILE[0]
    assert before <= date.fromisoformat(page.get_attribute("time", "datetime")) <= date.today()
    box = page.get_by_text("alone gives the target away").bounding_box()
    assert box["y"] + box["height"] < 700
    shown = "tables => tables.map(table => table.checkVisibility())"
    assert page.locator("details table").evaluate_all(shown) == [False] * 3
    page.emulate_media(media="print")
    assert page.locator("details table").evaluate_all(shown) == [True] * 3


def test_without_a_path_a_notebook_shows_the_page_in_a_frame(browser, monkeypatch):
    shown, shell = [], SimpleNamespace(kernel=object())
    display = SimpleNamespace(display=lambda forms, raw: shown.append(forms["text/html"]))
    ipython = SimpleNamespace(get_ipython=lambda: shell, version_info=(9, 0))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    card = spinney.report(Ridge(), _X, _X[:, 0], title='"><i>&amp;')
    assert card.skill > 0.9
    page = browser.new_page()
    page.set_content(f"<style>h1 {{ display: none }}</style><p>A cell</p>{shown[0]}")
    heading = page.frame_locator("iframe").locator("h1")
    assert (heading.inner_text(), heading.is_visible()) == ('"><i>&amp;', True)
    assert page.locator("body > *").count() == 2


@pytest.mark.parametrize("ipython", [None, SimpleNamespace(get_ipython=object)])
def test_elsewhere_no_path_is_refused_before_any_fit(monkeypatch, ipython):
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    with pytest.raises(ValueError, match=r"not one\. Give a file"):
        spinney.report(Ridge(alpha="unfittable"), _X, _X[:, 0])


def test_a_classifiers_stand_in_gives_percentages(tmp_path):
    x = np.random.default_rng(0).random((400, 1))
    html = page_of(tmp_path, forest([0]), x, x[:, 0] > 0.75)[1]
    (root, *_) = re.findall(r"predicts ([\d.]+)%", html)
    assert float(root) == pytest.approx(100 * np.mean(x > 0.75), abs=1)
