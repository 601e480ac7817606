"""Whatever the table, a blend fits without numpy's warnings, and survives a file and a pickle."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import spinney
from spinney import AutoClassifier, AutoRegressor
from tests.auto.tables import brief as brief

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning"),
    pytest.mark.usefixtures("brief"),
]

N = 50
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3))
Y = X[:, 0] + 0.3 * rng.normal(size=N)
ROW = np.arange(N)
DAYS = np.datetime64("2024-01-01") + ROW.astype("timedelta64[D]")
KINDS = rng.choice(list("abcdefghijkl"), N)
WORDS = [f"w{letter}{other}" for letter in "abcdef" for other in "abcdef"]
TEXTS = [" ".join([*rng.choice(WORDS, 8), "good" if y > 0 else "bad"]) for y in Y]


def frame(**columns):
    return pl.DataFrame({"x": X[:, 0], **columns})


def with_cells(value, every=7):
    return np.where((ROW % every == 0)[:, None], value, X)


# Each has the table, and any more arguments of `fit`.
TABLES = {
    **{f"{rows} rows": (frame(z=X[:, 1], kind=KINDS)[:rows], {}) for rows in (2, 3, 5, 11)},
    "one column": (X[:, :1], {}),
    "constant columns": (np.ones((N, 2)), {}),
    "two groups": (frame(z=X[:, 1], kind=KINDS), {"groups": ROW % 2}),
    "a group of one row": (frame(z=X[:, 1], kind=KINDS), {"groups": ROW == 0}),
    "two times": (frame(z=X[:, 1], kind=KINDS), {"time": ROW // 25}),
    "an empty column": (np.column_stack([X, np.full(N, np.nan)]), {}),
    "only empty columns": (np.full((N, 2), np.nan), {}),
    "infinite cells": (with_cells([np.inf, -np.inf, 0]), {}),
    "infinite cells in time": (with_cells(np.inf, every=1), {"time": ROW}),
    "some huge cells": (with_cells([1e300, -1.7e308, 1.7e308]), {}),
    "huge cells": (X * 1e300, {}),
    "large cells": (X * 1e49, {}),
    "tiny cells": (X * 1e-300, {}),
    "small cells": (X * 1e-49, {}),
    "huge times": (frame(t=(ROW - 25) * 1e300), {"time": "t"}),
    "float32": (X.astype(np.float32), {}),
    "sparse": (sparse.csr_array(X * (X > 0)), {}),
    "sparse in time": (sparse.csr_array(np.column_stack([X, ROW])), {"time": ROW}),
    "only text": (pl.DataFrame({"text": TEXTS}), {}),
    "a column named prediction": (frame(prediction=Y), {}),
    "ordered": (frame(size=pl.Series(KINDS, dtype=pl.Enum(sorted(set(KINDS))))), {}),
    "booleans": (frame(flag=Y > 0, gappy=[None, True, False, True, False] * 10), {}),
    "dates with gaps": (frame(day=pl.Series(DAYS).scatter([3, 20], None)), {}),
    "uneven weights": (frame(kind=KINDS), {"sample_weight": 10.0 ** rng.integers(-200, 200, N)}),
    "two rows of weight": (frame(kind=KINDS), {"sample_weight": ROW < 2}),
}
NUMBERS = {
    "constant": np.full(N, 3.0),
    "zeros": np.zeros(N),
    "huge": Y * 1e300,
    "one outlier": np.where(ROW == 7, 1e300, Y),
    "a huge trend": (ROW + Y) * 1e303,
    "either extreme": np.sign(Y) * 1e305,
    "subnormal": Y * 1e-320,
}
CLASSES = {
    "one class": np.full(N, "a"),
    "a class of one row": np.where(ROW == 9, "rare", "usual"),
    "a third class of one row": np.where(ROW == 0, 2, Y > 0),
    "late classes": ROW // 13,
}


def check(model, table, path):
    """Returns the numbers or the probabilities."""
    numbers = isinstance(model, AutoRegressor)
    method = "predict" if numbers else "predict_proba"
    predicted = getattr(model, method)(table)
    assert np.isfinite(predicted).all()
    assert model.members_["weight"].sum() == pytest.approx(1)
    model.save(path / "model.spinney")
    copies = spinney.load(path / "model.spinney"), pickle.loads(pickle.dumps(model))
    for copy in copies:
        np.testing.assert_array_equal(getattr(copy, method)(table), predicted)
        assert copy.members_.equals(model.members_)
        if numbers:
            low, high = copy.predict_interval(table).T
            assert np.all((low <= predicted) & (predicted <= high))
    assert str(copies[1].scorecard_) == str(model.scorecard_)
    if not numbers:
        np.testing.assert_allclose(predicted.sum(axis=1), 1)
    return predicted


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("numbers", [True, False])
def test_tables(name, numbers, tmp_path):
    table, options = TABLES[name]
    model, y = (AutoRegressor(1), Y + ROW / 10) if numbers else (AutoClassifier(1), ROW % 2)
    check(model.fit(table, y[: table.shape[0]], **options), table, tmp_path)


@pytest.mark.parametrize("name", NUMBERS)
@pytest.mark.parametrize("time", [None, "day"])
def test_numbers(name, time, tmp_path):
    table, y = frame(kind=KINDS, **({"day": DAYS} if time else {})), NUMBERS[name]
    predicted = check(AutoRegressor(1).fit(table, y, time=time), table, tmp_path)
    if name in ("constant", "zeros"):
        np.testing.assert_allclose(predicted, y)


@pytest.mark.parametrize("unit", [2.0**-1000, 2.0**1000])
def test_the_unit_of_the_target_changes_nothing(unit):
    plain, scaled = (AutoRegressor(1).fit(X, y) for y in (Y, Y * unit))
    np.testing.assert_allclose(scaled.predict(X) / unit, plain.predict(X), atol=1e-4)
    np.testing.assert_allclose(
        scaled.predict_interval(X) / unit, plain.predict_interval(X), atol=1e-4
    )


@pytest.mark.parametrize("y", [np.full(N, 3.0), np.exp(Y) * 1e300, np.exp(Y * 200)])
@pytest.mark.parametrize("time", [None, "day"])
def test_logarithms(y, time, tmp_path):
    table = frame(day=DAYS)
    model = AutoRegressor(1, log_target=True).fit(table, y, time=time)
    assert check(model, table, tmp_path).min() > 0


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("time", [None, ROW])
def test_classes(name, time, tmp_path):
    table = frame(kind=KINDS)
    model = AutoClassifier(1).fit(table, CLASSES[name], time=time)
    assert check(model, table, tmp_path).shape == (N, len(set(CLASSES[name])))


def test_a_hundred_classes(tmp_path):
    table = np.random.default_rng(1).normal(size=(200, 2))
    model = AutoClassifier(1).fit(table, np.arange(200) % 100)
    assert check(model, table, tmp_path).shape == (200, 100)


def test_thousands_of_columns(tmp_path):
    table = np.random.default_rng(1).normal(size=(N, 3000))
    check(AutoClassifier(1).fit(table, Y > 0, groups=ROW % 2), table, tmp_path)


def test_a_target_whose_sums_would_overflow_is_refused():
    with pytest.raises(ValueError, match=r"as large as 1\.7e\+308"):
        AutoRegressor(1).fit(X, np.sign(Y) * 1.7e308)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": np.zeros(N)}, "group"),
        ({"time": np.zeros(N)}, "time"),
        ({"groups": ROW % 2, "sample_weight": ROW % 2}, "group"),
        ({"time": ROW // 25, "sample_weight": ROW // 25}, "time"),
        ({"sample_weight": ROW == 0}, "1 sample"),
    ],
)
def test_rows_that_cannot_be_parted_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        AutoRegressor(1).fit(X, Y, **options)
