from dataclasses import replace

import numpy as np
import pytest

from spinney.evaluation import evidence
from spinney.evaluation.fit_and_score import design_for, fit_and_score
from spinney.explain import importance
from spinney.explain.dependence import dependence
from spinney.explain.importance import importances
from spinney.explain.surrogate import surrogate_of
from spinney.learn.cart import Cart
from spinney.learn.forest import Forest
from spinney.learn.multiway import C45
from spinney.plot.classes import calibration_points
from spinney.scoring.designs import Plan
from spinney.scoring.scorecard import held_out_of
from tests.explain.mixed import mixed_table, three_classes
from tests.fitting import dataset_of

FOREST = Forest(n_estimators=30)


def scored(X, y, settings=FOREST, cv=None):
    data = dataset_of(X, y, classify=y.dtype.kind != "f")
    result = fit_and_score(settings, data, design_for([settings], data, Plan(cv)), explain=True)
    return result.card, result.evidence


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("settings", [FOREST, replace(FOREST, shrinkage=5.0), C45()])
def test_the_sample_is_predicted_as_the_scorecard_predicts_it(monkeypatch, settings, cv):
    monkeypatch.setattr(evidence, "_SAMPLE_ROWS", 70)
    X, y = mixed_table(120, gaps=0.1)
    card, found = scored(X, three_classes(y), settings, cv)
    assert len(found.held.rows) == 70
    np.testing.assert_allclose(found.held.predicted, card.predictions[found.held.rows], atol=1e-12)


@pytest.mark.parametrize(("settings", "cv"), [(FOREST, None), (FOREST, 3), (Cart(), 3)])
def test_memorised_noise_has_no_importance(settings, cv):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 2))
    found = scored(X, X[:, 0] + random.normal(size=1500), settings, cv)[1]
    signal, noise = importances(found)
    assert (signal.column, noise.column) == (0, 1)
    assert signal.low > 0.7
    assert noise.low < 0.02
    assert abs(noise.value) < 0.06


def test_the_terminal_and_the_report_share_one_ranking(monkeypatch):
    monkeypatch.setattr(importance, "_PREDICTED_ROWS", 1200)
    monkeypatch.setattr(importance, "_PREDICTED_TABLES", 1)
    X = np.random.default_rng(0).normal(size=(600, 4))
    found, asked = scored(X, X @ [1, 3, 0, 2])[1], []

    def predict(altered, rows):
        asked.append(len(rows))
        return found.predict(altered, rows)

    counting = replace(found, predict=predict)
    ranked = importances(counting)
    assert [one.column for one in ranked] == [1, 3, 0, 2]
    assert importance.leading_columns(counting) == [(f"x{at}", lost) for at, lost, *_ in ranked[:3]]
    assert sum(asked) <= 1200


def test_large_folds_keep_only_some_trees_and_say_so(monkeypatch):
    monkeypatch.setattr(evidence, "_KEPT_NODES", 0)
    X, y = mixed_table(100)
    assert "first 10 of 30 trees" in scored(X, y, cv=3)[1].source


def test_dependence_recovers_an_additive_effect():
    random = np.random.default_rng(0)
    X = random.integers(0, 5, (400, 2)).astype(float)
    curve = dependence(scored(X, X[:, 0] ** 2 + X[:, 1])[1], 0)
    assert curve.grid.tolist() == [0, 1, 2, 3, 4]
    assert curve.means[:, 0] == pytest.approx(curve.grid**2 + X[:, 1].mean(), abs=0.05)


def test_the_surrogate_agrees_only_where_a_small_tree_can():
    X = np.random.default_rng(0).integers(0, 2, (600, 12)).astype(float)
    assert "accounts for 100% " in surrogate_of(scored(X, 2 * X[:, 0] + X[:, 1])[1]).agreement
    share = surrogate_of(scored(X, X.sum(axis=1))[1]).agreement.split()[3]
    assert float(share.rstrip("%")) < 60


def test_calibration_counts_the_rarer_class():
    X = np.repeat([0.0, 1.0], 1000)[:, None]
    y = np.arange(2000) % 10 < np.where(X[:, 0], 6, 1)
    stated, observed, sizes = calibration_points(held_out_of(scored(X, y, Cart())[0]))
    assert sizes.sum() == pytest.approx(2000)
    for side, rate in ((stated < 0.3, 0.1), (stated > 0.3, 0.6)):
        assert np.average(observed[side], weights=sizes[side]) == pytest.approx(rate)
