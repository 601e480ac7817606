"""The skill against a naive forecast, beside a slow and obvious version."""

import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import TimeSeriesSplit

import spinney
from tests.cli.running import card_of, run

START = datetime.datetime(2019, 1, 1)
WEEK = np.array([0.0, 9, 2, 7, 4, 20, 30])


def dates(count, every="1d"):
    return pl.select(
        pl.lit(START).dt.offset_by(pl.format("{}" + every[1:], pl.int_range(count) * int(every[0])))
    ).to_series()


def forest():
    return spinney.RandomForestRegressor(n_estimators=5)


def blocks(times):
    order = {time: rank for rank, time in enumerate(sorted(set(times)))}
    block = np.array([order[time] * 9 // len(order) for time in times])
    return [(np.flatnonzero(block < k), np.flatnonzero(block == k)) for k in range(1, 9)]


def slow_skill(predicted, y, times, splits, season, series=None, weights=None):
    """Against the last value at the same `season(time)`, row by row."""
    series = [0] * len(y) if series is None else series
    weights = np.ones(len(y)) if weights is None else weights
    model = naive = 0
    for train, test in splits:
        known = [i for i in train if weights[i]]
        points = {i: season(times[i]) for i in known}
        for row in test:
            own, point = [i for i in known if series[i] == series[row]], season(times[row])
            alike = [i for i in own if points[i] == point] or own or known
            last = max(times[i] for i in alike)
            alike = [i for i in alike if times[i] == last]
            forecast = np.average(y[alike], axis=0, weights=weights[alike])
            if weights[row]:
                model += weights[row] * (y[row] - predicted[row]) ** 2
                naive += weights[row] * (y[row] - forecast) ** 2
    return 1 - np.mean(model / naive)


def shops(days=45, seed=0):
    rng = np.random.default_rng(seed)
    frame = (
        pl.DataFrame({"day": dates(days)})
        .join(pl.DataFrame({"town": list("abc")}), how="cross")
        .join(pl.DataFrame({"line": [3, 8]}), how="cross")
    )
    level = np.tile(rng.normal(size=6) * 50, days) + WEEK[frame["day"].dt.weekday() - 1]
    frame = frame.with_columns(
        y=level + rng.normal(size=len(frame)),
        price=rng.normal(size=len(frame)),
        till=pl.Series(rng.integers(400, size=len(frame))).cast(pl.String),
    )
    return frame.sample(fraction=0.9, shuffle=True, seed=seed)


def test_nothing_without_time():
    X, y = np.arange(60.0)[:, None] % 7, np.random.default_rng(0).normal(size=60)
    for cv in (3, TimeSeriesSplit(3)):
        card = spinney.evaluate(forest(), X, y, cv=cv)
        assert card.naive_skill is None
        assert "naive" not in f"{card}{card.to_dict()}".lower()


def test_a_random_walk_is_not_beaten(tmp_path):
    rng = np.random.default_rng(1)
    X, y = pl.DataFrame({"day": dates(900)}), rng.normal(size=900).cumsum()
    model = spinney.RandomForestRegressor(n_estimators=5, min_samples_leaf=30)
    card = spinney.report(model, X, y, tmp_path / "page.html", time="day", horizon="1w")
    assert card.skill > 0 > card.naive_skill
    assert card.naive_forecast == "the last known value"
    assert "The model loses to a naive forecast: the last known value." in card.warnings
    assert "Naive skill" in str(card)
    assert "Naive skill" in card._repr_html_()
    verdict = (tmp_path / "page.html").read_text().split('id="verdict"')[1].split("</p>")[0]
    assert "loses to a naive forecast" in verdict


def test_a_pure_weekly_pattern_has_a_perfect_naive_forecast():
    X, y = pl.DataFrame({"day": dates(140)}), np.tile(WEEK / 3, 20)
    card = spinney.evaluate(forest(), X, y, time="day")
    assert card.naive_skill == -np.inf
    assert card.naive_forecast == "the last known value on the same day of the week"
    tree = spinney.DecisionTreeRegressor()
    card = spinney.evaluate(tree, np.arange(140)[:, None] % 7, np.tile(WEEK, 20), time=X["day"])
    assert card.naive_skill == 0
    assert any("only ties" in text for text in card.warnings)


@pytest.mark.parametrize(
    ("times", "season", "words"),
    [
        (dates(200), lambda t: t.weekday(), "day of the week"),
        (dates(280).filter(dates(280).dt.weekday() < 6), lambda t: t.weekday(), "day of the week"),
        (dates(300, "1h"), lambda t: t.hour, "time of day"),
        (dates(300, "6h"), lambda t: (t.weekday(), t.hour), "week, at the same time"),
        (dates(900), lambda t: (t.month, t.day), "day of the year"),
        (dates(260, "1w"), lambda t: t.isocalendar().week, "week of the year"),
        (dates(260, "1w"), lambda t: (t - START).days % 364, "52 weeks before"),
        (dates(1200), lambda t: (t - START).days % 364, "52 weeks before"),
        (dates(120, "1mo").dt.month_end(), lambda t: t.month, "month"),
        (dates(80, "1q"), lambda t: t.month, "quarter"),
        (
            dates(300, "1h")
            .dt.offset_by("84d")
            .dt.replace_time_zone("UTC")
            .dt.convert_time_zone("Europe/Oslo"),
            lambda t: t.hour,
            "time of day",
        ),
        (pl.Series(np.arange(200) * 5), lambda t: t % 60, "12 steps"),
        (pl.Series(np.round(1949 + np.arange(144) / 12, 3)), lambda t: round(t % 1, 2), "12 steps"),
        (dates(120, "1mo").dt.strftime("%Y%m").cast(int), lambda t: t % 100, "month"),
    ],
)
def test_seasons_follow_from_the_times_despite_gaps(times, season, words):
    rng = np.random.default_rng(0)
    times = times.sample(fraction=0.93, shuffle=True, seed=0)
    listed = times.to_list()
    level = {point: rng.normal() * 10 for point in dict.fromkeys(map(season, listed))}
    y = np.array([level[season(time)] for time in listed]) + rng.normal(size=len(times)) / 10
    card = spinney.evaluate(DummyRegressor(), np.zeros((len(y), 1)), y, time=times)
    assert words in card.naive_forecast
    expected = slow_skill(card.predictions, y, listed, blocks(listed), season)
    assert card.naive_skill == pytest.approx(expected)


def test_the_card_shows_each_blocks_naive_skill():
    times, y = dates(90), np.random.default_rng(0).normal(size=90) + np.resize(WEEK, 90)
    card = spinney.evaluate(DummyRegressor(), np.zeros((90, 1)), y, time=times)
    listed, season = times.to_list(), datetime.datetime.weekday
    expected = [slow_skill(card.predictions, y, listed, [one], season) for one in blocks(listed)]
    lines = [line for line in str(card).splitlines() if line.startswith("  2019-")]
    assert [float(line.split()[-1]) for line in lines] == pytest.approx(expected, abs=6e-4)


def test_years_have_no_season():
    y = np.tile([0.0, 5, 1, 9], 20)
    card = spinney.evaluate(DummyRegressor(), np.zeros((80, 1)), y, time=np.arange(1940, 2020))
    assert card.naive_forecast == "the last known value"


@pytest.mark.parametrize("model", [forest(), DummyRegressor()])
def test_a_panel_with_weights_and_two_outputs(model):
    frame, rng = shops(), np.random.default_rng(0)
    y = np.column_stack([frame["y"], frame["y"] * 100 + rng.normal(size=len(frame)) * 90])
    weights, times = rng.integers(0, 4, size=len(frame)), frame["day"].to_list()
    card = spinney.evaluate(model, frame.drop("y"), y, time="day", sample_weight=weights)
    assert "of each 'town' and 'line' on the same day of the week" in card.naive_forecast
    series, season = frame.select("town", "line").rows(), datetime.datetime.weekday
    expected = slow_skill(card.predictions, y, times, blocks(times), season, series, weights)
    assert card.naive_skill == pytest.approx(expected)


def test_rows_of_one_time_without_a_series_give_their_weighted_mean():
    frame = shops()
    y, times = (
        WEEK[frame["day"].dt.weekday() - 1] + frame["price"].to_numpy(),
        frame["day"].to_list(),
    )
    weights = np.random.default_rng(0).uniform(1, 5, size=len(y))
    X = frame.select("day", "price", "till")
    card = spinney.evaluate(DummyRegressor(), X, y, time="day", sample_weight=weights)
    assert card.naive_forecast == "the last known mean on the same day of the week"
    season = datetime.datetime.weekday
    expected = slow_skill(card.predictions, y, times, blocks(times), season, weights=weights)
    assert card.naive_skill == pytest.approx(expected)


def test_classes():
    rng, times = np.random.default_rng(0), dates(210).to_list()
    y = np.where(rng.random(210) < 0.05, 1, np.tile([0, 0, 1, 2, 1, 0, 2], 30))
    card = spinney.evaluate(DummyClassifier(), np.zeros((210, 1)), y, time=times)
    rows = np.concatenate([test for _, test in blocks(times)])
    forecast = [
        y[max(i for i in train if i % 7 == row % 7)]
        for train, test in blocks(times)
        for row in test
    ]
    loss = np.square(np.eye(3)[y] - card.predictions)[rows].sum()
    assert card.naive_skill == pytest.approx(1 - loss / (2 * np.sum(y[rows] != forecast)))


def test_given_splits_know_only_their_own_training_rows():
    times = dates(150).to_list()
    y = np.tile(WEEK, 22)[:150] + np.random.default_rng(0).normal(size=150)
    splits = list(TimeSeriesSplit(4, gap=9, max_train_size=20).split(y))
    card = spinney.evaluate(DummyRegressor(), np.zeros((150, 1)), y, time=times, cv=splits)
    expected = slow_skill(card.predictions, y, times, splits, datetime.datetime.weekday)
    assert card.naive_skill == pytest.approx(expected)


@pytest.mark.parametrize("model", [forest(), DummyRegressor()])
def test_test_rows_are_forecast_from_the_training_rows(model):
    frame = shops().sort("day").drop("till")
    old, new = (
        frame[: frame["day"].search_sorted(dates(31)[-1])],
        frame.filter(pl.col("day") >= dates(31)[-1]),
    )
    test = new.drop("y"), new["y"]
    card = spinney.evaluate(model, old.drop("y"), old["y"], time="day", test=test)
    predicted = np.concatenate([np.zeros(len(old)), card.predictions])
    rows, series = np.arange(len(frame)), frame.select("town", "line").rows()
    splits, season = [(rows[: len(old)], rows[len(old) :])], datetime.datetime.weekday
    y, times = frame["y"].to_numpy(), frame["day"].to_list()
    expected = slow_skill(predicted, y, times, splits, season, series)
    assert card.naive_skill == pytest.approx(expected)


def test_a_fitted_model_is_judged_by_earlier_blocks_of_the_new_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(260, 2)), np.tile(WEEK, 38)[:260] + rng.normal(size=260)
    model, X, y, times = forest().fit(X[:100], y[:100]), X[100:], y[100:], dates(160).to_list()
    card = spinney.evaluate(model, X, y, time=times)
    splits = [(range(start), range(start, start + 20)) for start in range(20, 160, 20)]
    expected = slow_skill(card.predictions, y, times, splits, datetime.datetime.weekday)
    assert card.naive_skill == pytest.approx(expected)
    assert any("training rows are unknown" in text for text in card.warnings)
    card = spinney.evaluate(model, X, y, time=[START] * 160)
    assert np.isnan(card.naive_skill)
    assert any("no naive forecast" in text for text in card.warnings)


def test_the_command_line_matches_dropped_labels_across_tables(tmp_path):
    frame = shops().filter(line=3).drop("line", "till")
    late = pl.col("day") >= dates(31)[-1]
    old, new = frame.filter(~late), frame.filter(late, pl.col("town") != "a")
    old.write_csv(tmp_path / "old.csv")
    new.write_csv(tmp_path / "new.csv")
    flags = tmp_path / "old.csv", "--target", "y", "--time", "day", "--drop", "town", "--trees", 5
    files = "--predictions", tmp_path / "p.csv", "--out", tmp_path / "model"
    card = card_of("fit", *flags, "--test", tmp_path / "new.csv", *files)
    both = pl.concat([old, new])
    predicted = np.concatenate([old["y"], pl.read_csv(tmp_path / "p.csv")["prediction"]])
    splits = [(range(len(old)), range(len(old), len(both)))]
    y, times, season = both["y"].to_numpy(), both["day"].to_list(), datetime.datetime.weekday
    expected = slow_skill(predicted, y, times, splits, season, both["town"].to_list())
    assert card["naive_skill"] == pytest.approx(expected, rel=1e-4)
    saved = card_of("evaluate", tmp_path / "model", tmp_path / "new.csv")
    assert "'town'" in saved["naive_forecast"]
    assert all("naive_skill" in one for one in card_of("compare", *flags, "--folds", 2)["learners"])
    assert "Naive skill" in run("compare", *flags, "--folds", 2).out
