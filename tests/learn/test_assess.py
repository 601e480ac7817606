from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from spinney.learn.assess import NewRows, assess, assess_model, assess_test, design_for
from spinney.learn.fitting import fit
from spinney.learn.settings import Settings
from spinney.learn.training import Training
from spinney.scoring.comparison import rank
from spinney.scoring.plan import Plan
from spinney.tables.encoding import encode
from spinney.tables.target import encode_target
from tests.scoring.helpers import warns_of

RNG = np.random.default_rng(0)
SIZE, NOISE = RNG.normal(size=(2, 120))
FRAME = pl.DataFrame({"size": SIZE, "colour": ["only", *RNG.choice(["red", "tan"], 119)]})
Y = 2 * SIZE + NOISE
FOREST = Settings(n_estimators=25)


def training_on(y, rows=slice(None)):
    classify = y.dtype.kind != "f"
    return Training(encode(FRAME[rows]), encode_target(y[rows], len(y[rows]), classify=classify))


def card_of(training, settings, cv=None, **options):
    return assess(training, settings, design_for(training, settings, Plan(cv)), **options)


@pytest.mark.parametrize(
    ("settings", "weights", "name"),
    [
        (FOREST, None, "out-of-bag"),
        (FOREST, np.full(120, 3.0), "out-of-bag"),
        (FOREST, np.arange(120.0), "10-fold"),
        (replace(FOREST, class_weight="balanced"), None, "10-fold"),
        (replace(FOREST, bootstrap=False), None, "10-fold"),
        (Settings("cart"), None, "10-fold"),
    ],
)
def test_only_an_evenly_bagged_forest_defaults_to_out_of_bag(settings, weights, name):
    training = replace(training_on(Y > 0), weights=weights)
    assert design_for(training, settings, Plan()).name == name


def test_a_tree_has_no_out_of_bag_rows():
    with pytest.raises(ValueError, match="bootstraps"):
        design_for(training_on(Y), Settings("cart"), Plan("oob"))


def test_a_fitted_forest_is_reused():
    fitted = fit(training_on(Y), replace(FOREST, seed=5, out_of_bag=True))
    card = card_of(training_on(Y), FOREST, fitted=fitted)
    assert np.array_equal(card.predictions, fitted.out_of_bag[:, 0])


@pytest.mark.parametrize(
    "settings", [replace(FOREST, shrinkage="auto"), Settings("cart", ccp_alpha="cv")]
)
def test_held_out_rows_leave_no_trace_in_their_model(settings):
    folds = []
    card = card_of(training_on(Y), settings, 3, on_fold=lambda *fold: folds.append(fold))
    model, rows = next(fold for fold in folds if 0 in fold[1])
    assert model.schema.columns[1].categories == ("red", "tan")
    changed = Y.copy()
    changed[rows] = 100 * NOISE[rows]
    again = card_of(training_on(changed), settings, 3)
    assert np.array_equal(again.predictions[rows], card.predictions[rows])


def test_learners_on_one_design_are_ranked_with_the_baseline():
    training = training_on(Y)
    design = design_for(training, FOREST, Plan(4))
    learners = {"stump": Settings("cart", max_depth=1), "forest": FOREST}
    cards = {name: assess(training, settings, design) for name, settings in learners.items()}
    assert [standing.name for standing in rank(cards)] == ["forest", "stump", "baseline"]


def test_a_saved_model_matches_classes_by_value():
    labels = np.digitize(Y, [-1, 1])
    model = fit(training_on(labels, slice(80)), FOREST).model
    rows = np.flatnonzero(labels[80:] > 0) + 80
    as_numbers = assess_model(model, NewRows.of(model, FRAME[rows], labels[rows]))
    as_text = assess_model(model, NewRows.of(model, FRAME[rows], labels[rows].astype(str)))
    assert as_numbers.confusion.sum(axis=1).tolist() == np.bincount(labels[rows]).tolist()
    assert as_text.skill == as_numbers.skill
    with pytest.raises(ValueError, match="Spell the classes"):
        NewRows.of(model, FRAME[:2], ["low", "high"])


@pytest.mark.parametrize("y", [Y, np.where(Y > 0, "up", "down")])
def test_the_training_table_is_refused_in_any_order(y):
    model = fit(training_on(y), FOREST).model
    with pytest.raises(ValueError, match="trained on"):
        assess_model(model, NewRows.of(model, FRAME.select("colour", "size")[::-1], y[::-1]))


def test_a_test_table_that_overlaps_the_training_rows_warns():
    training = training_on(Y, slice(80))
    model = fit(training, FOREST).model
    apart, overlapping = (NewRows.of(model, FRAME[start:], Y[start:]) for start in (80, 70))
    assert not warns_of(assess_test(model, training, apart), "duplicates")
    assert warns_of(assess_test(model, training, overlapping), "20% of the test rows")
