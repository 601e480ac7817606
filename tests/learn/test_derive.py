import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from spinney.explain.importance import permutation_importance
from spinney.learn import word_scores
from spinney.learn.derive import derive
from spinney.learn.idle_dates import idle_dates
from spinney.tables.conforming import conform
from spinney.tables.dataset import Dataset, Placing
from spinney.tables.encoding import encode
from spinney.tables.table import Table
from spinney.tables.target import encode_target
from tests.fitting import learner_named
from tests.prose import CHINESE, ENGLISH, HINDI, JAPANESE, THAI, reviews

TEXTS, LIKED = reviews(300)


def dataset(cells, y=None, weights=None, groups=None, *, classify=True):
    table = encode(pl.DataFrame({"x": cells}), text=True)
    y = np.arange(len(table)) % 2 if y is None else y
    target = encode_target(y, len(table), classify=classify, weights=weights)
    return Dataset(table, target, Placing.of(len(table), groups))


def derived_cells(features, cells):
    return features.of(conform(pl.DataFrame({"x": cells}), features.own)).values[:, 1:]


@pytest.mark.parametrize(
    ("language", "gap"), [(ENGLISH, " "), (HINDI, " "), (CHINESE, ""), (JAPANESE, ""), (THAI, "")]
)
def test_a_score_predicts_new_texts(language, gap):
    features, table = derive(dataset(*reviews(300, 0, language, gap)))
    texts, liked = reviews(200, 1, language, gap)
    assert features.schema.names == table.schema.names == ("x", "score for 1 of x")
    assert roc_auc_score(liked, derived_cells(features, texts)[:, 0]) > 0.98


def test_cells_are_as_defined_and_the_same_alone():
    features, _ = derive(dataset(TEXTS, LIKED))
    [score] = features.derived
    weights = dict(zip(score.words, score.weights, strict=True))
    texts = [*reviews(20, 1)[0], "tasty tasty zebra", "zebra", None]
    known = [[weights[word] for word in {*text.split()} & {*weights}] for text in texts[:-1]]
    cells = derived_cells(features, texts)[:, 0]
    np.testing.assert_allclose(cells, [*(sum(w) / max(1, len(w)) ** 0.5 for w in known), np.nan])
    alone = [derived_cells(features, [text])[0, 0] for text in texts[:-1]]
    assert alone == cells[:-1].tolist()
    assert derived_cells(features, pl.Series([], dtype=pl.String)).shape == (0, 1)


def test_the_solver_agrees_with_scikit_learn(monkeypatch):
    from scipy.sparse import csr_array

    monkeypatch.setattr(word_scores, "_TOLERANCE", 1e-10)
    rng = np.random.default_rng(0)
    X, y = (rng.random((80, 12)) < 0.3) * 1.0, rng.normal(size=(80, 2))
    weights, held = rng.random(80), np.arange(80) < 20
    slopes = word_scores._Fold(csr_array(X), y, weights[:, None], held).solve(3.0)
    wanted = Ridge(3.0, fit_intercept=False).fit(X[20:], y[20:], weights[20:]).coef_.T
    np.testing.assert_allclose(slopes, wanted, atol=1e-8)


def test_noise_gets_no_score():
    rng = np.random.default_rng(0)
    assert (
        sum(len(derive(dataset(TEXTS, rng.permutation(LIKED)))[0].derived) for _ in range(30)) < 2
    )


def test_words_must_add_to_the_phrases_that_are_categories():
    def scores(rows, groups=None):
        noisy = LIKED[rows] + np.random.default_rng(0).normal(size=len(rows))
        data = dataset(np.array(TEXTS)[rows], noisy, groups=groups, classify=False)
        return len(derive(data)[0].derived)

    recurring = np.arange(600) % 60
    few, many = np.append(recurring, np.arange(60, 65)), np.append(recurring, np.arange(60, 300))
    assert (scores(few), scores(many), scores(few, groups=few)) == (0, 1, 1)


def test_no_cell_knows_the_targets_of_its_own_group(monkeypatch):
    monkeypatch.setattr(word_scores, "_PENALTIES", (1.0,))
    groups = np.arange(300) // 5
    flipped = np.where(groups == 0, 1 - LIKED, LIKED)
    one, other = (derive(dataset(TEXTS, y, groups=groups))[1].column(1) for y in (LIKED, flipped))
    np.testing.assert_array_equal(one[:5], other[:5])
    assert (one != other).mean() > 0.7


def test_words_of_few_texts_or_one_group_stay_out():
    texts = [f"{text} zelda" for text in TEXTS[:30]] + ["so says yorick"] * 20 + TEXTS[50:]
    groups = np.arange(300).clip(min=29)
    [score] = derive(dataset(texts, LIKED, groups=groups))[0].derived
    assert set(score.words) == set(" ".join(ENGLISH).split())


def test_weights_have_no_scale_and_rows_of_none_take_no_part():
    weights = np.random.default_rng(0).random(300) + 0.5
    [plain] = derive(dataset(TEXTS, LIKED, weights))[0].derived
    more = [f"{text} zelda" for text in TEXTS[:50]]
    data = dataset(TEXTS + more, [*LIKED, *1 - LIKED[:50]], [*weights * 2.0**900, *[0] * 50])
    features, table = derive(data)
    assert features.derived[0].words == plain.words
    np.testing.assert_array_equal(features.derived[0].weights, plain.weights)
    np.testing.assert_array_equal(table.column(1)[300:], derived_cells(features, more)[:, 0])


def test_heavy_rows_decide():
    data = dataset(TEXTS, np.where(np.arange(300) < 100, LIKED, 1 - LIKED), [50] * 100 + [1] * 200)
    assert derived_cells(derive(data)[0], ["tasty"])[0, 0] > 0


def test_classes_outputs_and_outliers():
    kinds = [next(word for word in ("tea", "box", " ") if word in text) for text in TEXTS]
    assert len(derive(dataset(TEXTS, kinds))[0].derived) == 3
    y = pl.DataFrame({"stars": np.append(1e300, LIKED[1:]), "flat": np.ones(300)})
    features, table = derive(dataset(TEXTS, y, classify=False))
    assert features.schema.names == ("x", "stars score of x")
    assert roc_auc_score(LIKED, table.column(1)) > 0.98


def test_nothing_comes_of_one_group_or_a_skipped_column():
    assert not derive(dataset(TEXTS, LIKED, groups=np.zeros(300)))[0].derived
    assert not derive(dataset(TEXTS, LIKED), skipped=[0])[0].derived


def test_shuffling_the_texts_takes_the_skill_away():
    model = learner_named("boost", derive=True).fit(dataset(TEXTS, LIKED)).model
    assert permutation_importance(model, dataset(*reviews(100, 1)))["importance"][0] > 1


def moments(count, step, start=dt.datetime(2021, 1, 4)):
    return [start + number * step for number in range(count)]


def fields(data):
    return [one.field for one in derive(data)[0].derived]


DAY, HOUR = dt.timedelta(days=1), dt.timedelta(hours=1)


@pytest.mark.parametrize(
    ("times", "wanted"),
    [
        (moments(20, HOUR), []),
        (moments(60, HOUR), ["hour"]),
        (moments(20, DAY), ["weekday"]),
        (moments(20, 7 * DAY), ["day"]),
        (moments(400, DAY), ["weekday", "day", "month", "day of year"]),
    ],
)
def test_a_field_must_vary_and_come_round_again(times, wanted):
    assert fields(dataset(times)) == wanted


def test_calendar_cells_agree_with_python():
    times = moments(300, 1001 * HOUR, dt.datetime(1955, 1, 1))
    wanted = [(t.isoweekday(), t.day, t.month, t.timetuple().tm_yday, t.hour) for t in times]
    np.testing.assert_equal(
        derive(dataset([*times, None]))[1].values[:, 1:], [*wanted, [np.nan] * 5]
    )


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Los_Angeles", "Australia/Sydney"])
@pytest.mark.parametrize("month", [1, 7])
def test_midnights_of_any_season_fall_on_their_own_day(zone, month):
    days = moments(400, DAY, dt.datetime(2021, month, 1, tzinfo=ZoneInfo(zone)))
    features, _ = derive(dataset(days[:20]))
    assert derived_cells(features, days)[:, 0].tolist() == [day.isoweekday() for day in days]


def test_gaps_infinite_times_and_rows_of_no_weight_add_no_field():
    assert fields(dataset(moments(400, DAY), weights=np.arange(400) < 20)) == ["weekday"]
    data = dataset(moments(20, DAY))
    values = data.table.values.copy()
    values[:4, 0] = np.inf, -np.inf, np.nan, 1e300
    _, table = derive(Dataset(Table(data.schema, values), data.target))
    assert table.schema.names == ("x", "weekday of x")
    assert np.isnan(table.column(1)).tolist() == [True] * 4 + [False] * 16
    assert fields(Dataset(Table(data.schema, values * np.nan), data.target)) == []


@pytest.mark.parametrize(("effect", "least", "most"), [(0, 0, 4), (1, 7, 10)])
def test_a_weekend_is_noticed_beside_a_stronger_column(effect, least, most):
    kept = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        dates = np.datetime64("2020-01-01") + rng.integers(0, 1100, 150).astype("timedelta64[D]")
        X = rng.normal(size=(150, 5))
        y = effect * ~np.is_busday(dates) + 3 * X[:, 0] + rng.normal(size=150)
        table = encode(pl.DataFrame(X).with_columns(date=dates))
        kept += not idle_dates(Dataset(table, encode_target(y, 150, classify=False)), seed)
    assert least <= kept <= most
