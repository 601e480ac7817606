"""The root split against rpart's, on public tables."""

import json

import polars as pl
import pytest

import spinney


def test_the_root_split_has_rparts_gain(shared):
    checked = 0
    for path in sorted((shared / "reference" / "trees").glob("*.json")):
        reference = json.loads(path.read_text())
        if "rpart" not in reference:
            continue
        text = pl.read_csv(path.with_suffix(".csv"), infer_schema=False)
        numbers = [name for name in reference["columns"] if name not in reference["categories"]]
        X = text.select(reference["columns"]).cast(dict.fromkeys(numbers, pl.Float64))
        y = text[reference["target"]]
        if reference["task"] == "regression":
            stump = spinney.DecisionTreeRegressor(max_depth=1).fit(X, y.cast(pl.Float64))
        else:
            stump = spinney.DecisionTreeClassifier(max_depth=1).fit(X, y)
        expected = reference["rpart"]["root_min1"]["decrease"]
        assert stump.model_.nodes().gain[0] == pytest.approx(expected, rel=1e-9), path.stem
        checked += 1
    assert checked >= 12
