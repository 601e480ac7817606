"""The plots of a model draw what its predictions give."""

import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss

import spinney
from spinney import plot
from tests.plot.drawn import keys, line, names, table

X, y = table()


@pytest.fixture(scope="module")
def model():
    return spinney.RandomForestRegressor(5, max_depth=4, random_state=0).fit(X, y)


def test_importance():
    model = spinney.DecisionTreeRegressor(max_depth=4).fit(X[::2], y[::2])
    ax, expected = (
        plot.importance(model, X[1::2], y[1::2]),
        model.permutation_importance(X[1::2], y[1::2]),
    )
    assert names(ax) == expected["column"].to_list()
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], expected["importance"])
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, expected.select("low", "high"))


@pytest.mark.parametrize("column", ["size", "day"])
def test_dependence_on_numbers_and_dates(model, column):
    values, means = plot.dependence(model, X, column).lines[0].get_data()
    assert values.dtype.kind == X[column].dtype.kind
    expected = [model.predict(X.assign(**{column: value})).mean() for value in values]
    np.testing.assert_allclose(means, expected)


@pytest.mark.filterwarnings("ignore:Column .* over half missing")
def test_dependence_on_categories_and_gaps():
    gappy = X.copy()
    gappy.loc[::5, ["size", "town"]] = None
    model = spinney.DecisionTreeRegressor(max_depth=5).fit(gappy, y)
    ax = plot.dependence(model, gappy, "town")
    assert (names(ax)[0], names(ax)[-1]) == ("b", "(missing)")
    expected = [model.predict(gappy.assign(town=one)).mean() for one in (*names(ax)[:-1], None)]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), expected)
    ax = plot.dependence(model, gappy, "size")
    assert keys(ax) == ["When it is missing"]
    assert ax.lines[1].get_ydata()[0] == pytest.approx(
        model.predict(gappy.assign(size=np.nan)).mean()
    )


def ends_of(ax):
    first, last = ax.patches[0], ax.patches[-1]
    return first.get_x(), last.get_x() + last.get_width()


@pytest.mark.parametrize(
    "row", [X.iloc[3].to_dict(), X.iloc[3], X.iloc[3:4], pl.from_pandas(X)[3]], ids=type
)
def test_a_waterfall_ends_at_the_prediction(model, row):
    ax = plot.explanation(model, row)
    assert ends_of(ax) == pytest.approx((model.expected_value_, model.predict(X)[3]))
    assert f"town = {X['town'][3]}" in names(ax)


def test_a_waterfall_pools_the_smallest_and_follows_the_predicted_class():
    cells = np.random.default_rng(0).normal(size=(200, 14))
    model = spinney.RandomForestClassifier(5, random_state=0).fit(cells, X["town"])
    for row in (cells[0], list(cells[0])):
        ax = plot.explanation(model, row)
        assert names(ax)[-2] == "4 other columns"
        assert ends_of(ax)[1] == pytest.approx(model.predict_proba(cells)[0].max())
        assert ax.get_xlabel() == f"Probability of {model.predict(cells)[0]}"


def test_a_beeswarm_has_every_value_of_the_positive_class():
    model = spinney.DecisionTreeClassifier(max_depth=4, positive=False).fit(X, y > 55_000)
    ax, expected = plot.shap_summary(model, X), model.shap_values(X)[:, :, 0]
    assert names(ax)[0] == "size"
    for name, dots in zip(names(ax), ax.collections, strict=True):
        np.testing.assert_allclose(dots.get_offsets()[:, 0], expected[:, X.columns.get_loc(name)])


def test_the_learning_curve_of_a_loaded_booster(tmp_path):
    bought = y > 55_000
    model = spinney.HistGradientBoostingClassifier(max_iter=8, early_stopping=True, n_jobs=1)
    model.fit(X[::2], bought[::2], X_val=X[1::2], y_val=bought[1::2]).save(tmp_path / "m")
    ax = plot.learning_curve(spinney.load(tmp_path / "m"))
    for name, rows in (("Training", slice(0, None, 2)), ("Validation", slice(1, None, 2))):
        expected = [log_loss(bought[rows], own) for own in model.staged_predict_proba(X[rows])]
        np.testing.assert_allclose(line(ax, name)[1][1:], expected, rtol=1e-5)


def test_the_learning_curve_of_a_regression_is_what_its_axis_says():
    model = spinney.HistGradientBoostingRegressor(max_iter=5, early_stopping=True, n_jobs=1)
    ax = plot.learning_curve(model.fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2]))
    assert ax.get_ylabel() == "Half the mean squared error"
    expected = np.mean((model.predict(X[1::2]) - y[1::2]) ** 2) / 2
    assert line(ax, "Validation")[1][-1] == pytest.approx(expected, rel=1e-5)


def test_refusals(model):
    with pytest.raises(ValueError, match="is for a booster"):
        plot.learning_curve(model)
    with pytest.raises(ValueError, match="early_stopping=True"):
        plot.learning_curve(spinney.HistGradientBoostingRegressor(max_iter=2, n_jobs=1).fit(X, y))
    with pytest.raises(ValueError, match="members_"):
        plot.learning_curve(spinney.AutoRegressor(n_jobs=1).fit(X[["size"]][:40], y[:40]))
    with pytest.raises(ValueError, match="row has 200 rows"):
        plot.explanation(model, X)
    with pytest.raises(TypeError, match="LinearRegression from sklearn"):
        plot.shap_summary(LinearRegression(), X)
    with pytest.raises(NotFittedError):
        plot.dependence(spinney.DecisionTreeRegressor(), X, "size")
