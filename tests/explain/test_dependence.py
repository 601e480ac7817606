import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import spinney
from spinney.explain.dependence import partial_dependence
from spinney.model import model as model_module
from tests.explain.mixed import SIZES, mixed_table, three_classes
from tests.prose import reviews

X, Y = mixed_table(120, gaps=0.1)
FOREST = {"n_estimators": 4, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore:.*over half missing")


def by_hand(predict, rows, values):
    each = (values.gather([at] * len(rows)) for at in range(len(values)))
    return np.array([predict(rows.with_columns(one)).mean(axis=0) for one in each])


@pytest.mark.parametrize("column", X.columns)
def test_each_figure_is_the_mean_prediction_at_the_users_own_value(column):
    forest = spinney.RandomForestRegressor(derive=True, log_target=True, **FOREST).fit(X, Y + 9)
    found = forest.partial_dependence(X, column)
    assert found.columns == [column, "prediction"]
    assert found[column].is_null().arg_true().to_list() == [len(found) - 1]
    assert set(found[column]) <= set(X[column])
    np.testing.assert_allclose(found["prediction"], by_hand(forest.predict, X, found[column]))


@pytest.mark.parametrize(
    "estimator", [spinney.C45Classifier(), spinney.HistGradientBoostingClassifier(max_iter=3)]
)
def test_classes_get_their_probabilities_in_any_size_of_block(estimator, monkeypatch):
    estimator.fit(X, three_classes(Y))
    monkeypatch.setattr(model_module, "_CELLS_AT_ONCE", 2000)
    found = estimator.partial_dependence(X, "size")
    assert found.columns == ["size", "proba_high", "proba_low", "proba_mid"]
    assert found["size"].to_list() == [*SIZES, None]
    expected = by_hand(estimator.predict_proba, X, found["size"])
    np.testing.assert_allclose(found.drop("size"), expected)


def test_the_frame_has_every_category_and_a_chart_the_commonest():
    rows, y = mixed_table(300)
    tree = spinney.DecisionTreeRegressor(max_depth=3).fit(rows, y)
    assert sorted(tree.partial_dependence(rows, "town")["town"]) == sorted(set(rows["town"]))
    curve = partial_dependence(tree.model_, tree._table(rows), "town", chart=8)
    assert (len(curve.grid), curve.gap) == (8, None)


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata"])
def test_times_keep_their_zone(zone):
    start = dt.datetime(2024, 1, 1, 9, 30)
    times = pl.Series("at", [start + dt.timedelta(day) for day in range(6)])
    rows = times.dt.replace_time_zone(zone).to_frame()
    tree = spinney.DecisionTreeRegressor().fit(rows, np.arange(6.0))
    assert tree.partial_dependence(rows, "at")["at"].equals(rows["at"], check_dtypes=True)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_an_arrays_column_goes_by_position(form):
    cells = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
    tree = spinney.DecisionTreeRegressor().fit(cells, cells @ [[1, 0], [10, 1]])
    assert tree.partial_dependence(form(cells), 1).rows() == [(0, 0.5, 0), (1, 10.5, 1)]


def test_refusals():
    texts, liked = reviews(300)
    rows = pl.DataFrame({"review": texts, "stars": np.arange(300) % 5})
    forest = spinney.RandomForestRegressor(derive=True, **FOREST).fit(rows, 1.0 * liked)
    with pytest.raises(ValueError, match="'review' is free text"):
        forest.partial_dependence(rows, "review")
    with pytest.raises(ValueError, match=r"'star'.*Did you mean 'stars'"):
        forest.partial_dependence(rows, "star")
    with pytest.raises(ValueError, match="no rows"):
        forest.partial_dependence(rows[:0], "stars")
