"""The figures that docs/algorithms.md works out by hand."""

import re
from math import log2

import polars as pl
import pytest

import spinney
from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "algorithms.md").read_text(encoding="utf-8")
WEATHER = pl.read_csv(re.search(r'b"""(.*?)"""', PAGE, re.DOTALL)[1].encode())
X, y = WEATHER.drop("play"), WEATHER["play"]
WITH_DAY = X.with_columns(day=pl.Series([f"D{day}" for day in range(len(X))]))


def table_row(*cells):
    return f"| {' | '.join(f'{c:.3f}' if isinstance(c, float) else str(c) for c in cells)} |"


def test_each_worked_step():
    outlook = spinney.split_table(X, y).row(0, named=True)
    steps = re.findall(r"^(\w+) += (.+?) += ([\d.]+)$", PAGE, re.MULTILINE)
    assert [name for name, _, _ in steps] == list(outlook)[2:9]
    for name, working, result in steps:
        assert f"{eval(working, {'log2': log2}):.3f}" == result == f"{outlook[name]:.3f}"


def test_the_branches_of_outlook():
    for (outlook,), days in WEATHER.group_by("outlook"):
        found = spinney.split_table(days.select("wind"), days["play"])
        counts = [(days["play"] == answer).sum() for answer in ("yes", "no")]
        assert table_row(outlook, *counts, found["entropy"][0], found["gini"][0]) in PAGE


def test_the_table_of_all_columns():
    for row in (
        spinney.split_table(WITH_DAY, y).drop("split", "entropy", "gini", "cart_split").rows()
    ):
        assert table_row(*row) in PAGE


def test_the_variance_example():
    found = spinney.split_table([[1], [2], [3], [4]], [1, 2, 3, 10], task="regression")
    assert found.row(0)[2:4] == pytest.approx((12.5, 12))


@pytest.mark.parametrize("tree", [spinney.ID3Classifier(), spinney.C45Classifier()])
def test_the_weather_tree(tree):
    tests = [node.get("column") for node in tree.fit(X, y).to_dict()["nodes"]]
    assert [column for column in tests if column] == ["outlook", "wind", "humidity"]
    assert tests.count(None) == 5


@pytest.mark.parametrize(
    ("tree", "root"),
    [
        (spinney.ID3Classifier(), "day"),
        (spinney.C45Classifier(prune=False), "outlook"),
        (spinney.C45Classifier(min_cases=1, prune=False), "day"),
    ],
)
def test_only_min_cases_rejects_a_row_id(tree, root):
    assert tree.fit(WITH_DAY, y).to_dict()["nodes"][0]["column"] == root
