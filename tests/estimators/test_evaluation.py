import json

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn import ensemble, model_selection
from sklearn.cluster import KMeans
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR, LinearSVC

import spinney
from spinney import evaluate
from tests.scoring.helpers import warns_of
from tests.versions import require_sklearn

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
Y = X[:, 0] + RNG.normal(size=150)
LABELS = np.where(Y > 0.5, "yes", "no")
WEIGHTS = RNG.random(150)
FOLDS = model_selection.KFold(5)
FRAME = pl.DataFrame(X, schema=["a", "b", "c"])


def forest(**options):
    return spinney.RandomForestRegressor(**{"n_estimators": 30, "random_state": 0, **options})


def test_folds_against_cross_val_predict():
    card = evaluate(LinearRegression(), X, Y, cv=FOLDS, sample_weight=WEIGHTS)
    predicted, baseline = (
        model_selection.cross_val_predict(model, X, Y, cv=FOLDS, params={"sample_weight": WEIGHTS})
        for model in (LinearRegression(), DummyRegressor())
    )
    assert card.predictions == pytest.approx(predicted)
    expected = 1 - WEIGHTS @ (Y - predicted) ** 2 / (WEIGHTS @ (Y - baseline) ** 2)
    assert card.skill == card.r2_oos == pytest.approx(expected)
    assert card.interval[0] < card.skill < card.interval[1]


def test_boosted_classes_against_cross_val_predict():
    model = ensemble.HistGradientBoostingClassifier(max_iter=5)
    card = evaluate(model, X, LABELS, cv=FOLDS)
    expected = model_selection.cross_val_predict(model, X, LABELS, cv=FOLDS, method="predict_proba")
    assert card.predictions == pytest.approx(expected)
    assert (card.classes, card.rarer_class, card.confusion.sum()) == (("no", "yes"), "yes", 150)
    assert json.loads(json.dumps(card.to_dict()))["thresholds"][0]["recall"] == 1


def test_binary_brier_skill_is_r2_oos_of_zeros_and_ones():
    card = evaluate(LogisticRegression(), X[:90], LABELS[:90], test=(X[90:], LABELS[90:]))
    ones = LABELS == "yes"
    expected = spinney.r2_oos(ones[90:], card.predictions[:, 1], y_train=ones[:90])
    assert card.skill == pytest.approx(expected)


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame, sparse.coo_array, np.ndarray.tolist])
def test_containers(wrap):
    expected = evaluate(LinearRegression(), X, Y).skill
    y = pd.Series(Y, index=np.arange(150)[::-1])
    assert evaluate(LinearRegression(), wrap(X), y).skill == pytest.approx(expected, rel=1e-4)


def test_documents_and_kernels():
    documents = [f"{label}word filler{row % 7}" for row, label in enumerate(LABELS)]
    card = evaluate(make_pipeline(CountVectorizer(), MultinomialNB()), documents, list(LABELS))
    assert card.accuracy == 1
    linear = evaluate(SVR(kernel="linear"), X, Y).skill
    assert evaluate(SVR(kernel="precomputed"), X @ X.T, Y).skill == pytest.approx(linear, abs=1e-3)


@pytest.mark.filterwarnings("ignore:The scoring|The scorer")
def test_weights_reach_the_end_of_pipelines_and_searches():
    expected = evaluate(Ridge(), X, Y, sample_weight=WEIGHTS, cv=3).skill
    pipeline = make_pipeline(FunctionTransformer(), Ridge())
    for wrapped in (pipeline, model_selection.GridSearchCV(pipeline, {}, cv=2)):
        assert evaluate(wrapped, X, Y, sample_weight=WEIGHTS, cv=3).skill == pytest.approx(expected)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(FunctionTransformer(), Ridge().set_fit_request(sample_weight=True))
        assert evaluate(routed, X, Y, sample_weight=WEIGHTS, cv=3).skill == pytest.approx(expected)
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        evaluate(KNeighborsRegressor(), X, Y, sample_weight=WEIGHTS)


def test_groups_reach_an_inner_search():
    search = model_selection.GridSearchCV(Ridge(), {}, cv=model_selection.GroupKFold(2))
    assert evaluate(search, X, Y, groups=np.arange(150) % 30, cv=3).design == "grouped 3-fold"


def test_a_class_of_one_row_warns_but_is_scored():
    labels = np.r_[["rare"], ["usual"] * 149]
    with pytest.warns(UserWarning, match="'rare' has 1"):
        card = evaluate(LogisticRegression(), X, labels)
    assert card.predictions[0].tolist() == [0, 1]
    assert card.log_loss == np.inf


def test_classes_that_only_the_test_rows_have():
    card = evaluate(LogisticRegression(), X, LABELS, test=(X[:3] + 1, ["yes", "maybe", "no"]))
    assert card.classes == ("no", "yes", "maybe")
    assert card.confusion.sum(axis=1).tolist() == [1, 1, 1]
    assert warns_of(card, "no class 'maybe'")


def test_classifiers_without_probabilities_or_with_class_weights():
    card = evaluate(LinearSVC(class_weight="balanced"), X, LABELS)
    assert warns_of(card, "not probabilities")
    assert warns_of(card, "Class weights")


def test_out_of_bag_for_scikit_learns_forest():
    model = ensemble.RandomForestRegressor(4, random_state=0)
    with pytest.warns(UserWarning, match="every tree's bag|do not have OOB"):
        card = evaluate(model, X, Y + 100, cv="oob")
    assert 100 < card.n < 150
    assert np.nanmin(card.predictions) > 90


def test_the_seed_covers_the_estimator_and_any_number_of_jobs():
    model = ensemble.RandomForestRegressor(2)
    first = evaluate(model, X, Y, cv=3)
    with joblib.parallel_config("threading"):
        assert evaluate(model, X, Y, cv=3, n_jobs=2).skill == first.skill
    assert evaluate(model, X, Y, cv=3, random_state=1).skill != first.skill
    assert model.random_state is None
    assert not hasattr(model, "estimators_")


@pytest.mark.parametrize("convert", [lambda f: f, pl.DataFrame.to_pandas, pa.table])
def test_a_named_group_column_is_not_a_feature(convert):
    subjects = [f"s{row % 30}" for row in range(150)]
    named = convert(FRAME.with_columns(subject=pl.Series(subjects)))
    card = evaluate(LinearRegression(), named, Y, groups="subject")
    assert card.skill == pytest.approx(evaluate(LinearRegression(), X, Y, groups=subjects).skill)


def test_a_feature_equal_to_the_groups_warns():
    groups = np.arange(150) % 30
    with pytest.warns(UserWarning, match="'x3' is equal to the groups"):
        evaluate(LinearRegression(), np.c_[X, groups], Y, groups=groups)


def test_test_rows_are_checked_against_the_training_rows():
    table = FRAME.with_columns(key=np.arange(150) // 4)
    options = {"X": table[:90], "y": Y[:90], "test": (table[90:], Y[90:])}
    assert warns_of(evaluate(Ridge(), groups="key", **options), "new groups")
    with pytest.raises(ValueError, match="time 22, which is not before"):
        evaluate(Ridge(), time="key", **options)
    with pytest.raises(ValueError, match="trained on"):
        evaluate(Ridge(), X, Y, test=(X, Y))


def test_a_frozen_estimator_needs_a_test_table():
    fitted = LinearRegression().fit(X[:90], Y[:90])
    card = evaluate(FrozenEstimator(fitted), X[:90], Y[:90], test=(X[90:], Y[90:]))
    assert card.predictions == pytest.approx(fitted.predict(X[90:]))
    with pytest.raises(ValueError, match="FrozenEstimator"):
        evaluate(FrozenEstimator(fitted), X, Y, cv=5)
    with pytest.raises(TypeError, match="training mean"):
        evaluate(fitted, X, Y, cv="prefit")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 5, "test": (X, Y)}, "Choose one way"),
        ({"test": X}, "the pair"),
        ({"test": (X, Y[:5])}, "inconsistent"),
        ({"cv": "oob"}, "no out-of-bag rows"),
        ({"groups": "aa"}, "Did you mean 'a'"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"groups": np.zeros(150)}, "two groups, not 1"),
        ({"groups": "a", "time": "b"}, "Both groups and time"),
        ({"sample_weight": -WEIGHTS}, "Negative"),
    ],
)
def test_bad_calls(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(LinearRegression(), FRAME, Y, **options)


def test_an_estimator_that_predicts_no_target_is_refused():
    for estimator in (KMeans(2), StandardScaler()):
        with pytest.raises(TypeError, match="regressor or a classifier"):
            evaluate(estimator, X, Y)


def test_own_forest_is_scored_out_of_bag():
    card = evaluate(forest(), X, Y)
    predicted = forest(oob_score=True).fit(X, Y).oob_prediction_
    assert card.design == "out-of-bag"
    assert card.skill == pytest.approx(spinney.r2_oos(Y, predicted, baseline=(Y.sum() - Y) / 149))


@pytest.mark.parametrize("options", [{"cv": 4}, {"time": np.arange(150)}, {"test": (-X, -Y)}])
def test_own_models_score_as_they_do_through_the_protocol(options):
    direct = evaluate(forest(), X, Y, sample_weight=WEIGHTS, **options)
    wrapped = evaluate(make_pipeline(forest()), X, Y, sample_weight=WEIGHTS, **options)
    assert direct.interval == pytest.approx(wrapped.interval)
    assert direct.predictions == pytest.approx(wrapped.predictions, nan_ok=True)


def test_noise_with_repeated_subjects_has_no_grouped_skill():
    subjects = np.repeat(np.arange(30), 5)
    features, target = X[subjects] + 0.01 * X, RNG.normal(size=30)[subjects]
    assert evaluate(forest(), features, target).skill > 0.8
    for cv in (None, 10):
        assert evaluate(forest(), features, target, groups=subjects, cv=cv).interval[0] < 0


@pytest.mark.filterwarnings("ignore:Some classes")
def test_every_row_is_scored_under_weights_that_balance_a_rare_class():
    rare = np.arange(150) < 5
    plain = spinney.RandomForestClassifier(10)
    balanced = spinney.RandomForestClassifier(10, class_weight="balanced")
    for model, weights in ((plain, np.where(rare, 29, 1)), (balanced, None)):
        card = evaluate(model, X, rare, sample_weight=weights)
        assert (card.design, card.n) == ("10-fold", 150)
    assert warns_of(card, "Class weights")


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_prefit_uses_the_stored_mean_and_refuses_the_training_rows(steps):
    model = (make_pipeline(*steps, forest()) if steps else forest()).fit(X[:90], Y[:90])
    expected = spinney.r2_oos(Y[90:], model.predict(X[90:]), y_train=Y[:90])
    assert evaluate(model, X[90:], Y[90:], cv="prefit").skill == pytest.approx(expected)
    assert spinney.r2_oos_scorer(model, X[90:], Y[90:]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="trained on"):
        evaluate(model, X[89::-1], Y[89::-1], cv="prefit")


def test_the_scorer_in_a_search():
    search = model_selection.GridSearchCV(
        spinney.DecisionTreeRegressor(), {"max_depth": [1, 30]}, scoring=spinney.r2_oos_scorer
    ).fit(X, Y)
    stump = spinney.DecisionTreeRegressor(max_depth=1).fit(X[30:], Y[30:])
    assert search.best_params_ == {"max_depth": 1}
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(
        spinney.r2_oos(Y[:30], stump.predict(X[:30]), y_train=Y[30:])
    )


def test_the_scorer_gives_classifiers_their_brier_skill():
    model = spinney.DecisionTreeClassifier(max_depth=1).fit(X[:90], LABELS[:90])
    ones = LABELS == "yes"
    expected = spinney.r2_oos(ones[90:], model.predict_proba(X[90:])[:, 1], y_train=ones[:90])
    assert spinney.r2_oos_scorer(model, X[90:], LABELS[90:]) == pytest.approx(expected)


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_a_forest_without_a_bootstrap_is_scored_on_groups(wrap, tmp_path):
    model, groups = wrap(spinney.ExtraTreesRegressor(5, random_state=0)), np.arange(150) // 5
    folds = model_selection.GroupKFold(3)
    expected = model_selection.cross_val_predict(model, X, Y, cv=list(folds.split(X, Y, groups)))
    card = evaluate(model, X, Y, groups=groups, cv=folds)
    np.testing.assert_allclose(card.predictions, expected)
    page = spinney.report(model, X, Y, tmp_path / "report.html", groups=groups, cv=folds)
    assert page.skill == card.skill
    assert evaluate(model, X[:100], Y[:100], groups=groups[:100], test=(X[100:], Y[100:])).n == 50


def test_a_subclass_s_own_probabilities_are_scored():
    class Undecided(spinney.DecisionTreeClassifier):
        def predict_proba(self, X):
            return np.full((len(X), 2), 0.5)

    assert (evaluate(Undecided(), X, LABELS, cv=2).predictions == 0.5).all()


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Los_Angeles"])
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_months_follow_the_time_zone_s_calendar(zone, convert):
    times = pd.date_range("2024-01-01", "2024-04-30 23:00", freq="h", tz=zone)
    table, y = convert(pd.DataFrame({"t": times})), RNG.normal(size=len(times))
    for time in ("t", times):
        card = evaluate(DummyRegressor(), table, y, time=time, horizon="1mo")
        assert [block[:3] for block in card.blocks] == [
            ("2024-02-01", "2024-02-29 23:00", 29 * 24),
            ("2024-03-01", "2024-03-31 23:00", 31 * 24 - 1),
            ("2024-04-01", "2024-04-30 23:00", 30 * 24),
        ]


def test_a_clock_put_back_never_trains_on_later_rows():
    times = pd.date_range("2024-10-27 01:00", periods=24, freq="10min", tz="Europe/Berlin")
    order = np.arange(24.0)
    latest = DummyRegressor(strategy="quantile", quantile=1.0)
    card = evaluate(latest, order[:, None], order, time=times, horizon="30m")
    assert card.n == 21
    assert (card.predictions[3:] < order[3:]).all()


@pytest.mark.parametrize(
    "model",
    [
        ensemble.StackingClassifier([("tree", spinney.C45Classifier())], cv=2),
        ensemble.VotingClassifier([("line", LogisticRegression()), ("no", "drop")], voting="soft"),
    ],
)
def test_stacks_and_votes_are_fitted_with_the_weights(model):
    card = evaluate(model, X, LABELS, cv=FOLDS, sample_weight=WEIGHTS)
    expected = np.zeros((150, 2))
    for train, test in FOLDS.split(X):
        fitted = sklearn.clone(model).fit(X[train], LABELS[train], sample_weight=WEIGHTS[train])
        expected[test] = fitted.predict_proba(X[test])
    np.testing.assert_allclose(card.predictions, expected)
    assert not any("not probabilities" in warning for warning in card.warnings)


def test_counts_that_start_at_zero_are_scored_under_poisson():
    counts, time = np.r_[np.zeros(40), RNG.poisson(3, 110)], np.arange(150)
    card = evaluate(spinney.DecisionTreeRegressor(criterion="poisson"), X, counts, time=time)
    assert card.n == 133
    assert (card.predictions[17:50] == 0).all()


def test_the_group_column_may_be_named_as_a_category():
    table = FRAME.with_columns(site=np.arange(150) % 25)
    named, plain = forest(categorical_features=["site"]), forest()
    cards = [evaluate(model, table, Y, groups="site") for model in (named, plain)]
    assert cards[0].skill == cards[1].skill
    assert named.categorical_features == ["site"]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("several", [False, True])
def test_a_search_hands_its_weights_to_the_scorer(routing, several):
    if not routing:
        require_sklearn("1.7", "hands a search's weights to its scorer only by routing")
    stump = spinney.DecisionTreeRegressor(max_depth=1)
    predicted = sklearn.clone(stump).fit(X[75:], Y[75:], WEIGHTS[75:]).predict(X[:75])
    mean = np.average(Y[75:], weights=WEIGHTS[75:])
    scoring = {"score": spinney.r2_oos_scorer} if several else spinney.r2_oos_scorer
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            stump.set_fit_request(sample_weight=True)
        search = model_selection.GridSearchCV(stump, {}, scoring=scoring, cv=2, refit=False)
        search.fit(X, Y, sample_weight=WEIGHTS)
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(
        spinney.r2_oos(Y[:75], predicted, baseline=mean, sample_weight=WEIGHTS[:75])
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "design",
    [{}, {"cv": model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)}],
)
def test_targets_near_the_largest_float_score_as_small_ones(design):
    y, scale = 1.99 * np.tanh(Y), 2.0**1023
    small, huge = (evaluate(forest(), X, y * unit, **design) for unit in (1, scale))
    for name in ("skill", "interval", "p_value", "r2", "pearson", "spearman"):
        assert getattr(huge, name) == pytest.approx(getattr(small, name))
    for name in ("rmse", "mae", "predictions"):
        assert getattr(huge, name) / scale == pytest.approx(getattr(small, name))


def test_folds_of_a_sorted_table_warn_of_the_shifted_level():
    order = np.argsort(Y)
    card = evaluate(LinearRegression(), X[order], Y[order], cv=model_selection.KFold(2))
    assert card.skill > card.r2 + 0.5
    assert warns_of(card, "level has shifted")
    assert not warns_of(evaluate(LinearRegression(), X[:8], Y[:8]), "level has shifted")


def test_pandas_columns_named_by_number():
    groups = np.arange(150) // 5
    named = evaluate(LinearRegression(), pd.DataFrame(np.c_[groups, X]), Y, groups=0)
    assert named.skill == pytest.approx(evaluate(LinearRegression(), X, Y, groups=groups).skill)


def test_dates_as_classes_stay_dates_in_any_unit():
    days = np.where(Y > 0, "2024-01-01", "2025-01-01").astype("datetime64[ns]")
    test = X[90:], days[90:].astype("datetime64[us]")
    card = evaluate(spinney.ID3Classifier(), X[:90], days[:90], test=test)
    assert [day.year for day in card.classes] == [2024, 2025]
