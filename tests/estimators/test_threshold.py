"""A classifier's cut-off, against its own probabilities."""

import pickle

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spinney
from spinney.tables import positive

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


def small_forest(**parameters):
    return spinney.RandomForestClassifier(10, max_depth=3, random_state=0, **parameters)


def test_a_class_named_after_the_fit_is_the_cards_and_the_files(tmp_path):
    model = small_forest().fit(X[:150], Y[:150]).set_params(positive="leaves")
    model.save(tmp_path / "model")
    assert spinney.load(tmp_path / "model").positive == "leaves"
    new = np.random.default_rng(1).uniform(0, 5, (200, 3)), Y[:200]
    cut = spinney.evaluate(model, *new).choose_threshold(share=0.1)
    share = np.mean(model.set_params(threshold=cut).predict(new[0]) == "leaves")
    assert share == pytest.approx(0.1, abs=0.03)
    assert spinney.evaluate(model.set_params(positive=None), *new).positive == "buys"


def test_autos_card_follows_the_named_class():
    model = spinney.AutoClassifier(n_jobs=1).fit(X, Y)
    assert model.set_params(positive="leaves").scorecard_.positive == "leaves"


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda inner: make_pipeline(StandardScaler(), inner),
        lambda inner: GridSearchCV(inner, {"max_depth": [2, 3]}, cv=2),
        lambda inner: FrozenEstimator(inner.fit(X[:150], Y[:150])),
        lambda inner: FixedThresholdClassifier(inner, threshold=0.9),
    ],
)
@pytest.mark.parametrize("cut", [None, 0.9])
def test_a_wrapped_models_card_is_that_of_its_predict(wrapped, cut):
    model = wrapped(small_forest(positive="leaves", threshold=cut))
    new = np.random.default_rng(1).uniform(0, 5, (90, 3))
    card = spinney.evaluate(model, X[:150], Y[:150], test=(new, Y[150:]))
    predicted = model.fit(X[:150], Y[:150]).predict(new)
    assert card.positive == "leaves"
    assert card.confusion.tolist() == confusion_matrix(Y[150:], predicted).tolist()


def test_a_tuned_cut_off_is_not_passed_off_as_the_cards():
    search = GridSearchCV(small_forest(threshold=0.1), {"threshold": [0.3, 0.6]}, cv=2)
    card = spinney.evaluate(search, X, Y, cv=2)
    assert card.threshold is None
    assert any("likeliest class" in text for text in card.warnings)


def test_a_saved_cut_off_keeps_its_class_if_the_default_changes(tmp_path, monkeypatch):
    model = small_forest(threshold=0.2).fit(X, Y)
    model.save(tmp_path / "model")
    expected = model.predict(X)
    monkeypatch.setattr(positive, "_ANSWERS", (("leaves", "buys"),))
    assert spinney.load(tmp_path / "model").predict(X).tolist() == expected.tolist()
