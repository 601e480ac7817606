import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
import shap

import spinney
from spinney import ExtraTreesRegressor as Extra
from spinney import HistGradientBoostingRegressor as Booster
from spinney import RandomForestRegressor as Forest
from spinney.learn.forest import Forest as ForestLearner

KINDS = [Forest, Extra, Booster]


def small(kind, trees=20, **settings):
    size = {"max_iter": 3 * trees} if kind is Booster else {"n_estimators": trees}
    return kind(**{"random_state": 0, "derive": True, **size, **settings})


def weekly(days=500):
    rng = np.random.default_rng(0)
    dates = [dt.date(2020, 1, 1) + dt.timedelta(day) for day in range(days)]
    X = pl.DataFrame({"day": dates, "x": rng.normal(size=days)})
    weekend = np.array([date.weekday() > 4 for date in dates])
    return X, 20 + 10 * weekend + X["x"].to_numpy() * (1 + weekend) + rng.normal(0, 0.1, days)


def reviews(rows, seed=0):
    """The last word gives the class, but a quarter of the classes are flipped."""
    rng = np.random.default_rng(seed)
    words = rng.choice([a + b + "o" for a in "bcdfghklmn" for b in "aeiourlwyh"], (rows, 12))
    good = rng.random(rows) < 0.5
    ends = np.where(good, "lovely", "awful")
    texts = [" ".join([*own, end]) for own, end in zip(words, ends, strict=True)]
    return pl.DataFrame({"review": texts}), good ^ (rng.random(rows) < 0.25)


@pytest.mark.parametrize("kind", KINDS)
def test_later_days_are_predicted_from_their_weekday(kind, tmp_path):
    X, y = weekly()
    model = small(kind).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.95
    assert small(kind, derive=False).fit(X[:400], y[:400]).score(X[400:], y[400:]) < 0.3
    assert model.n_features_in_ == 2
    assert model.feature_importances_[0] > 0.8
    model.save(tmp_path / "model")
    for copy in (spinney.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.derive
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize("kind", KINDS)
def test_without_dates_or_text_nothing_changes(kind):
    X, y = weekly(100)
    on, off = (small(kind, 3, derive=flag).fit(X.drop("day"), y) for flag in (True, False))
    np.testing.assert_array_equal(on.predict(X), off.predict(X))
    data = on._dataset(X.drop("day"), y)
    assert ForestLearner(derive=True).prepared(data).data is data


@pytest.mark.parametrize("flips", [False, True])
def test_a_date_gives_a_calendar_only_if_that_tells_something(flips):
    X = weekly()[0]
    weekend = X["day"].dt.weekday().to_numpy() > 5
    y = X["x"].to_numpy() * np.where(weekend & flips, -1, 1)
    noises = np.random.default_rng(1).normal(0, 0.5, (10, len(y)))
    kept = sum(bool(small(Forest, 1).fit(X, y + noise).model_.derived) for noise in noises)
    assert kept == 10 if flips else kept <= 4


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("column", ["day", "x"])
def test_monotone_constraints_hold(kind, column):
    X, y = weekly()
    model = small(kind, 5, monotonic_cst={column: 1}).fit(X, y)
    other = "x" if column == "day" else "day"
    rising = X.sort(column).with_columns(pl.col(other).first())
    assert (np.diff(model.predict(rising)) >= 0).all()
    assert model.model_.settings["monotonic_cst"] == {column: 1}


@pytest.mark.parametrize(
    ("groups", "apart"), [([["day"]], True), ([["x"]], True), ([[0, 1]], False)]
)
def test_a_derived_column_is_in_the_groups_of_its_source(groups, apart):
    X, y = weekly()
    model = small(Booster, interaction_cst=groups).fit(X, y)
    low, high = (model.predict(X.with_columns(x=pl.lit(x))) for x in (-1.0, 1.0))
    assert (np.ptp(high - low) < 1e-9) == apart
    assert model.score(X, y) > 0.95


def test_a_count_of_all_the_columns_still_means_all():
    X, y = weekly(100)
    by_count, by_share = (small(Forest, 3, max_features=all_).fit(X, y) for all_ in (2, 1.0))
    np.testing.assert_array_equal(by_count.predict(X), by_share.predict(X))


@pytest.mark.parametrize("kind", KINDS)
def test_a_warm_start_keeps_the_earlier_calendar(kind):
    X, y = weekly()
    model = small(kind, 2, warm_start=True).fit(X[:20], y[:20])
    earlier = model.model_.derived
    model.set_params(**small(kind, warm_start=True).get_params()).fit(X, y)
    assert model.model_.derived == earlier
    assert model.score(X, y) > 0.9


def test_a_forest_shows_its_trees_and_gives_later_intervals():
    X, y = weekly()
    forest = small(Forest, quantiles=True, oob_score=True).fit(X[:400], y[:400], time="day")
    assert forest.oob_score_ > 0.95
    low, high = forest.predict_interval(X[400:]).T
    assert np.mean((low <= y[400:]) & (y[400:] <= high)) > 0.85
    assert np.median(high - low) < 4
    first = forest.estimators_[0]
    leaves, (paths, _) = forest.apply(X)[:, 0], forest.decision_path(X)
    np.testing.assert_array_equal(first.tree_.value[leaves, 0, 0], first.predict(X))
    assert paths.toarray()[np.arange(len(X)), leaves].all()
    assert 2 <= first.tree_.feature[0] < first.tree_.n_features
    assert first.tree_.threshold[0] == 5.5
    with pytest.raises(ValueError, match="derived columns"):
        shap.TreeExplainer(forest)


def test_a_booster_takes_validation_rows_and_gives_stages():
    X, y = weekly()
    model = spinney.HistGradientBoostingClassifier(derive=True, max_iter=20)
    model.fit(X[:400], y[:400] > 24, X_val=X[400:], y_val=y[400:] > 24)
    assert model.validation_score_[-1] > -0.2
    *_, last = model.staged_decision_function(X)
    np.testing.assert_array_equal(last, model.decision_function(X))


def test_free_text_is_learnt_and_scored_by_folds():
    (X, y), (new, actual) = reviews(400), reviews(2000, 1)
    forest = spinney.RandomForestClassifier(
        15, derive=True, oob_score=True, min_samples_leaf=20, random_state=0, warm_start=True
    )
    assert spinney.evaluate(forest, X, y).design == "10-fold"
    with pytest.raises(ValueError, match="no row is out of bag"):
        spinney.evaluate(forest, X, y, cv="oob")
    assert forest.fit(X, y).score(new, actual) > 0.65
    assert forest.oob_score_ == pytest.approx(0.7, abs=0.06)
    with pytest.raises(ValueError, match="score of free text"):
        forest.set_params(n_estimators=16).fit(X, y)
    booster = spinney.HistGradientBoostingClassifier(random_state=0, derive=True, max_iter=20)
    assert booster.fit(X, y, X_val=new, y_val=actual).score(new, actual) > 0.65


def test_a_quantile_forest_tells_the_time_by_the_date_and_not_its_calendar(tmp_path):
    days = pl.date_range(dt.date(2010, 1, 1), dt.date(2014, 12, 31), eager=True)
    X, y = pl.DataFrame({"day": days}), days.dt.ordinal_day().to_numpy() * 1.0
    model = Forest(5, derive=True, quantiles=True, random_state=0).fit(X, y)
    model.save(tmp_path / "m")
    loaded = spinney.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
