"""ID3 and C4.5 against the trees that Weka grew."""

import json
import math

import numpy as np
import polars as pl
import pytest

from spinney.tables.table import Table
from tests.learn.multiway_helpers import assert_same_tree, fitted, training_of

TABLES = [
    *("contact-lenses", "credit-g", "diabetes", "dna", "glass", "iris", "labor", "rule-cap-25"),
    *("rule-heaviest-tie", "rule-many-values", "segment-challenge", "sonar", "soybean", "vote"),
    *("weather-nominal", "weather-numeric", "wisconsin"),
]


def load(shared, name):
    folder = shared / "reference" / "trees"
    reference = json.loads((folder / f"{name}.json").read_text())
    frame = pl.read_csv(folder / f"{name}.csv", infer_schema=False)
    numeric = [column for column in reference["columns"] if column not in reference["categories"]]
    X = frame.select(reference["columns"]).with_columns(pl.col(numeric).cast(pl.Float64))
    return training_of(X, frame[reference["target"]]), reference


def masked(table):
    values = table.values[:: math.ceil(len(table) / 40)].copy()
    values[np.indices(values.shape).sum(axis=0) % 3 == 0] = np.nan
    return Table(table.schema, values)


def assert_probabilities(model, table, expected):
    wanted = np.array(expected["distinct"])[expected["rows"]]
    np.testing.assert_allclose(model.predict(table), wanted, rtol=0, atol=1e-6)


@pytest.mark.parametrize("program", ["j48", "j48_unpruned"])
@pytest.mark.parametrize("name", TABLES)
def test_c45_is_j48(shared, name, program):
    training, reference = load(shared, name)
    expected = reference[program]
    model = fitted(training, "c45", prune=program == "j48")
    assert_same_tree(model, expected["tree"])
    assert (len(model.nodes()), model.nodes().leaf.sum()) == (expected["nodes"], expected["leaves"])
    assert_probabilities(model, training.table, expected["proba"])
    assert_probabilities(model, masked(training.table), expected["masked_proba"])


@pytest.mark.parametrize("name", ["contact-lenses", "dna", "weather-nominal"])
def test_id3_is_wekas(shared, name):
    training, reference = load(shared, name)
    model = fitted(training, "id3")
    assert_same_tree(model, reference["id3"]["tree"])
    assert_probabilities(model, training.table, reference["id3"]["proba"])
