"""The samples of format 2 were written by release 0.2.0, and are never written again."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import spinney
from spinney.model.derived import Derived
from spinney.model.link import Link

SAMPLES = Path(__file__).parent / "format_2"
RECORDED = json.loads((SAMPLES / "predictions.json").read_text("utf-8"))
FILES = sorted([*SAMPLES.glob("*.spinney"), *SAMPLES.glob("*.pickle")])


def opened(path):
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else spinney.load(path)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_they_predict_as_when_they_were_written(path):
    model, rows = opened(path), pl.DataFrame(RECORDED["rows"])
    for method, expected in RECORDED[path.stem].items():
        found = getattr(model, method)(rows)
        if isinstance(expected[0], str):
            assert found.tolist() == expected
        else:
            # numpy's exp rounds differently from one processor to another.
            np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("suffix", [".spinney", ".pickle"])
def test_the_cut_off_keeps_its_class(suffix):
    model = opened(SAMPLES / f"cut-off{suffix}")
    assert (model.positive, model.threshold, model.calibrate) == ("stays", 0.8, True)


def test_a_pickled_blend_keeps_its_scorecard():
    card = opened(SAMPLES / "blend-classes.pickle").scorecard_
    assert (card.n, card.positive, card.threshold) == (400, "leaves", 0.25)
    assert card.confusion.sum() == 400


def test_they_cover_every_link_and_derived_column():
    models = [opened(path).model_ for path in FILES]
    assert {path.stem for path in FILES} == RECORDED.keys() - {"rows"}
    links = {type(part.link) for model in models for part in model.parts if part.link}
    assert links == set(Link.__subclasses__())
    assert {type(one) for model in models for one in model.derived} == set(Derived.__subclasses__())
