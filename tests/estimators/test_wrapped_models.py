"""Scores of estimators that wrap or extend another: right, or refused, or warned of."""

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spinney
from spinney import evaluate
from tests.scoring.helpers import warns_of

X = np.random.default_rng(0).normal(size=(60, 2))
Y = np.exp(X.sum(axis=1))


class Clipped(spinney.DecisionTreeRegressor):
    def predict(self, X):
        return super().predict(X).clip(1, 2)


class OfLogarithm(spinney.DecisionTreeRegressor):
    def fit(self, X, y):
        return super().fit(X, np.log(y))

    def predict(self, X):
        return np.exp(super().predict(X))


def test_a_subclass_s_own_predictions_are_never_ignored():
    model = Clipped().fit(X[:40], Y[:40])
    expected = spinney.r2_oos(Y[40:], model.predict(X[40:]), y_train=Y[:40])
    assert spinney.r2_oos_scorer(model, X[40:], Y[40:]) == pytest.approx(expected)
    with pytest.raises(TypeError, match="predicts in its own way"):
        evaluate(model, X[40:], Y[40:], cv="prefit")


def test_the_stored_mean_of_another_target_is_no_baseline():
    model = OfLogarithm().fit(X[:40], Y[:40])
    with pytest.raises(TypeError, match="mean is unknown"):
        spinney.r2_oos_scorer(model, X[40:], Y[40:])
    card = evaluate(model, X[:40], Y[:40], test=(X[40:], Y[40:]))
    expected = spinney.r2_oos(Y[40:], model.predict(X[40:]), y_train=Y[:40])
    assert card.skill == pytest.approx(expected)


def test_a_frozen_pipeline_is_scored_as_it_is_and_warned_of_in_folds():
    model = make_pipeline(StandardScaler(), spinney.DecisionTreeRegressor()).fit(X[:40], Y[:40])
    card = evaluate(FrozenEstimator(model), X[40:], Y[40:], cv="prefit")
    assert card.predictions == pytest.approx(model.predict(X[40:]))
    with pytest.warns(UserWarning, match="not refitted"):
        evaluate(make_pipeline(FrozenEstimator(model)), X, Y, cv=2)


def test_an_estimator_s_own_cut_off_is_noted():
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=0.9)
    assert warns_of(evaluate(strict, X, Y > 1, cv=2), "own cut-off")
