"""A classifier's cut-off, against its own probabilities."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spinney

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 6, (240, 3)).astype(float)
# The rarer class comes first.
Y = np.where(RANDOM.random(240) < X[:, 0] / 9, "buys", "leaves")


def flagged(chances, cut):
    return np.where(chances[:, 0] >= cut, "buys", "leaves")


@pytest.mark.parametrize(
    "model",
    [
        spinney.DecisionTreeClassifier(max_depth=3),
        spinney.ID3Classifier(),
        spinney.C45Classifier(prune=False),
        spinney.RandomForestClassifier(10, random_state=0),
        spinney.ExtraTreesClassifier(10, min_samples_leaf=5, random_state=0),
        spinney.HistGradientBoostingClassifier(max_iter=10, n_jobs=1),
        spinney.AutoClassifier(n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_fitted_model_takes_a_cut_off_and_keeps_it(model, tmp_path):
    likeliest, chances = model.fit(X, Y).predict(X), model.predict_proba(X)
    cut = float(np.sort(chances[:, 0])[150]) if np.median(chances[:, 0]) else 0.1
    model.set_params(threshold=cut).save(tmp_path / "model")
    for copy in (model, spinney.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params()["threshold"] == cut
        np.testing.assert_array_equal(copy.predict(X), flagged(chances, cut))
        assert copy.predict(X[:1]) == flagged(chances, cut)[0]
        if card := getattr(copy, "scorecard_", None):
            assert card.confusion[:, 0].sum() == (card.predictions[:, 0] >= cut).sum()
        np.testing.assert_array_equal(copy.set_params(threshold=None).predict(X), likeliest)


@pytest.mark.parametrize("way", ["bags", "folds", "test", "fitted", "pipeline"])
def test_the_card_obeys_it(way):
    model = spinney.RandomForestClassifier(30, min_samples_leaf=5, random_state=0)
    rows, actual, options = X + RANDOM.random(X.shape), Y, {"cv": 3} if way == "folds" else {}
    if way == "fitted":
        model.fit(rows[:150], Y[:150])
        rows, actual = rows[150:], Y[150:]
    model.set_params(threshold=0.2)
    if way == "pipeline":
        model, options = make_pipeline(StandardScaler(), model), {"cv": 3}
    if way == "test":
        card, actual = (
            spinney.evaluate(model, rows[:150], Y[:150], test=(rows[150:], Y[150:])),
            Y[150:],
        )
    else:
        card = spinney.evaluate(model, rows, actual, **options)
    expected = flagged(card.predictions, 0.2)
    np.testing.assert_array_equal(card.confusion, confusion_matrix(actual, expected))
    assert (card.threshold, card.accuracy) == (0.2, pytest.approx(np.mean(actual == expected)))


def test_a_class_that_training_lacked_does_not_lift_it():
    model = spinney.DecisionTreeClassifier(max_depth=2, threshold=0.2).fit(X, Y)
    card = spinney.evaluate(model, X + 0.1, np.where(X[:, 1] == 0, "asks", Y), cv="prefit")
    assert card.confusion[:, 0].sum() == (model.predict(X + 0.1) == "buys").sum()


def test_a_forest_scores_by_it_but_its_trees_have_none():
    forest = spinney.RandomForestClassifier(30, oob_score=True, threshold=0.2, random_state=0)
    chances = forest.fit(X, Y).oob_decision_function_
    assert forest.oob_score_ == pytest.approx(np.mean(flagged(chances, 0.2) == Y))
    assert forest.estimators_[0].threshold is None


def test_even_classes_need_a_name_which_needs_no_refit():
    model = spinney.DecisionTreeClassifier(max_depth=2).fit(X, np.tile(["a", "b"], 120))
    with pytest.raises(ValueError, match="equally common"):
        model.set_params(threshold=0).predict(X)
    assert set(model.set_params(positive="a").predict(X)) == {"a"}


@pytest.mark.parametrize(
    ("cut", "y", "message"),
    [
        (1.5, Y, "from 0 to 1, not 1.5"),
        (np.nan, Y, "not nan"),
        ("0.5", Y, "not '0.5'"),
        (0.5, X[:, 0], "has 6 classes"),
        (0.5, np.c_[Y, Y], "has 2 targets"),
    ],
)
def test_refusals(cut, y, message):
    with pytest.raises(ValueError, match=message):
        spinney.DecisionTreeClassifier(threshold=cut).fit(X, y)
