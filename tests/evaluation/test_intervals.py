"""A card's coverage and width, against `predict_interval` on new rows."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold

import spinney
from spinney.scoring.scorecard import held_out_of

RANDOM = np.random.default_rng(0)
X = RANDOM.random((2000, 3))
Y = np.exp(2 * X[:, 0] + RANDOM.normal(size=2000) * (0.1 + X[:, 1] / 3))


def forest(**settings):
    return spinney.RandomForestRegressor(40, quantiles=True, random_state=0, **settings)


def judged(bounds, actual, weights=None):
    low, high = bounds.T
    inside = (low <= actual) & (actual <= high)
    return np.average(inside, weights=weights), np.average(high - low, weights=weights)


def test_new_rows_and_folds_get_the_models_own_intervals():
    model, weights = forest().fit(X[:300], Y[:300]), RANDOM.integers(0, 3, 300)
    card = spinney.evaluate(model, X[300:600], Y[300:600], sample_weight=weights)
    expected = judged(model.predict_interval(X[300:600]), Y[300:600], weights)
    assert (card.coverage, card.width) == pytest.approx(expected)
    bounds = [
        clone(model).fit(X[train], Y[train]).predict_interval(X[test])
        for train, test in KFold(3).split(X[:300])
    ]
    card = spinney.evaluate(model, X[:300], Y[:300], cv=KFold(3))
    assert (card.coverage, card.width) == pytest.approx(judged(np.vstack(bounds), Y[:300]))


@pytest.mark.parametrize(
    "model",
    [forest(), forest(log_target=True), spinney.AutoRegressor(n_jobs=1, log_target=True)],
    ids=["forest", "logarithm", "auto"],
)
def test_the_card_foretells_new_rows(model):
    model.fit(X[:600], Y[:600])
    copy = pickle.loads(pickle.dumps(model))
    card = getattr(copy, "scorecard_", None) or spinney.evaluate(model, X[:600], Y[:600])
    coverage, width = judged(model.predict_interval(X[600:]), Y[600:])
    assert card.coverage == pytest.approx(coverage, abs=0.05)
    assert card.width == pytest.approx(width, rel=0.2)
    held = held_out_of(card)
    assert (card.coverage, card.width) == pytest.approx(judged(held.bounds, Y[held.rows]))


@pytest.mark.parametrize(
    "model", [forest(), spinney.AutoRegressor(n_jobs=1)], ids=["forest", "auto"]
)
def test_growing_noise_shows_in_time(model):
    time = np.arange(450)
    y = np.random.default_rng(1).normal(size=450) * 4 ** (time / 50)
    assert spinney.evaluate(model, X[:450], y, time=time).coverage < 0.75


def test_few_groups_give_the_whole_range():
    card = spinney.evaluate(forest(), X[:100], Y[:100], groups=np.arange(100) % 4, cv="oob")
    assert (card.coverage, card.width) == (1, pytest.approx(np.ptp(Y[:100])))


def test_other_models_have_none():
    card = spinney.evaluate(spinney.RandomForestRegressor(20), X[:100], Y[:100])
    assert card.coverage is card.width is None
