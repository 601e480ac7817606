"""Scores against values that others have published."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spinney


@pytest.fixture
def folder(shared):
    return shared / "reference" / "r2"


def least_squares():
    return make_pipeline(StandardScaler(), LinearRegression())


def test_norris(folder):
    y, x = np.loadtxt(folder / "Norris.dat", skiprows=60, unpack=True)
    fitted = least_squares().fit(x[:, None], y).predict(x[:, None])
    sums = spinney.sums_of_squares(y, fitted)
    assert spinney.r2_score(y, fitted) == pytest.approx(0.999993745883712, abs=1e-14)
    assert (sums.ssr, sums.sse) == pytest.approx((4255954.13232369, 26.6173985294224), rel=1e-11)
    assert abs(sums.cross) < 1e-12 * sums.sst
    card = spinney.evaluate(least_squares(), x[:, None], y, cv="loo")
    assert card.r2_oos == pytest.approx(0.999993231749, abs=1e-12)


def test_longley(folder):
    table = pl.read_csv(folder / "longley.csv", infer_schema_length=None)
    X, y = table.drop("Obs", "TOTEMP"), table["TOTEMP"]
    fitted = least_squares().fit(X, y).predict(X)
    assert spinney.r2_score(y, fitted) == pytest.approx(0.995479004577296, abs=1e-13)
    assert spinney.evaluate(least_squares(), X, y).r2_oos == pytest.approx(
        0.986285476468, abs=1e-11
    )


def test_smls07_by_a_tree(folder):
    treatment, y = np.loadtxt(folder / "SmLs07.dat", skiprows=60, unpack=True)
    fitted = spinney.DecisionTreeRegressor().fit(treatment[:, None], y).predict(treatment[:, None])
    sums = spinney.sums_of_squares(y, fitted)
    # With 13 constant leading digits, float64 holds about four digits of each response.
    assert spinney.r2_score(y, fitted) == pytest.approx(0.482758620689655, abs=1e-4)
    assert (sums.ssr, sums.sse) == pytest.approx((1.68, 1.80), abs=2e-3)


@pytest.mark.parametrize(("x", "y"), [("x123", "y1"), ("x123", "y2"), ("x123", "y3"), ("x4", "y4")])
def test_anscombe(folder, x, y):
    table = pl.read_csv(folder / "anscombe.csv")
    r = spinney.pearson(table[x], table[y])
    assert r == pytest.approx(0.816, abs=6e-4)
    assert spinney.r2_score(table[y], 3 + 0.5 * table[x]) == pytest.approx(r**2, abs=1e-5)


@pytest.mark.parametrize(("numerator", "percent"), [("dividend", -2.06), ("earnings", -1.78)])
def test_welch_and_goyal(folder, numerator, percent):
    table = pl.read_csv(folder / "welch_goyal_annual.csv")
    price = pl.col("price")
    gain = ((price + pl.col("dividend")) / price.shift()).log()
    table = table.select(
        "year",
        ratio=(pl.col(numerator) / price).log().shift(),
        premium=gain - pl.col("risk.free.rate").log1p(),
    ).drop_nulls()
    forecasts = len(table) - 20
    card = spinney.evaluate(
        LinearRegression(),
        table.select("ratio"),
        table["premium"],
        time=table["year"],
        horizon=1,
        cv=forecasts,
    )
    adjusted = 1 - (1 - card.r2_oos) * (forecasts - 1) / (forecasts - 2)
    assert (card.n, round(100 * adjusted, 2)) == (114, percent)
