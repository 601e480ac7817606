import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier

import spinney

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
NOISY = X[:, :2] + RNG.normal(size=(150, 2)) / 2
Y = np.column_stack([np.digitize(NOISY[:, 0], [-0.5, 0.5]), 7 * (NOISY[:, 1] > 0)])


def brier_losses(model, train, test):
    """For each output, the model's loss and that of the training shares."""
    losses = []
    for column, classes, shares in zip(
        Y.T, model.classes_, model.predict_proba(X[test]), strict=True
    ):
        hot = column[:, None] == classes
        losses.append([((hot[test] - p) ** 2).sum() for p in (shares, hot[train].mean(axis=0))])
    return np.array(losses)


@pytest.mark.parametrize("kind", [spinney.RandomForestClassifier, RandomForestClassifier])
def test_the_skill_is_the_mean_of_each_column_s(kind):
    forest, losses, chosen = kind(9, random_state=0), 0, np.zeros_like(Y)
    for train, test in KFold(3).split(X):
        model = clone(forest).fit(X[train], Y[train])
        losses += brier_losses(model, train, test)
        chosen[test] = model.predict(X[test])
    card = spinney.evaluate(forest, X, Y, cv=KFold(3))
    assert card.skill == pytest.approx(1 - np.mean(losses[:, 0] / losses[:, 1]))
    assert card.accuracy == pytest.approx(np.mean(list(map(accuracy_score, Y.T, chosen.T))))
    assert card.predictions.shape == (150, 5)
    assert "Brier skill" in str(card)


def test_new_rows_are_scored_alike_every_way():
    train, test = slice(100), slice(100, None)
    model = spinney.ExtraTreesClassifier(9, shrinkage="auto", random_state=0)
    held_out = spinney.evaluate(model, X[train], Y[train], test=(X[test], Y[test]))
    losses = brier_losses(model.fit(X[train], Y[train]), train, test)
    expected = pytest.approx(1 - np.mean(losses[:, 0] / losses[:, 1]))
    assert held_out.skill == expected
    assert spinney.evaluate(model, X[test], Y[test], cv="prefit").skill == expected
    assert spinney.r2_oos_scorer(model, X[test], Y[test]) == expected
    assert model.permutation_importance(X[test], Y[test])["column"][2] == "x2"
    with pytest.raises(ValueError, match="which training lacked"):
        spinney.r2_oos_scorer(model, X[test], Y[test] + [1, 0])


def test_out_of_bag_agrees_with_the_forest_s_own():
    forest, labels = spinney.RandomForestClassifier(40, oob_score=True, random_state=0), NOISY > 0
    card = spinney.evaluate(forest, X, labels)
    own = forest.fit(X, labels).oob_decision_function_
    np.testing.assert_allclose(card.predictions, np.hstack([own[..., 0], own[..., 1]]))


@pytest.mark.parametrize(
    "model", [RidgeClassifier(), MLPClassifier((), solver="lbfgs", random_state=0)]
)
def test_multi_label_classifiers(model):
    labels = (NOISY > 0).astype(int)
    card = spinney.evaluate(model, X[:100], labels[:100], test=(X[100:], labels[100:]))
    chosen = clone(model).fit(X[:100], labels[:100]).predict(X[100:])
    assert card.accuracy == pytest.approx((chosen == labels[100:]).mean())


def test_a_report_is_for_one_column(tmp_path):
    with pytest.raises(ValueError, match="a report is for one"):
        spinney.report(spinney.DecisionTreeClassifier(), X, Y, tmp_path / "report.html")
