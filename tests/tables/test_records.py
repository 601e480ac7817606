import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import spinney
from tests.explain.mixed import mixed_table

X, Y = mixed_table(80, gaps=0.1)
SMALL = pl.DataFrame({"age": [20, 30, 40, 50], "income": [1.0, None, 3.0, 4.0]})
TREE = spinney.DecisionTreeRegressor().fit(SMALL, [1.0, 2.0, 3.0, 4.0])


@pytest.mark.filterwarnings("ignore:.*over half missing")
@pytest.mark.parametrize("method", ["predict", "predict_interval", "shap_values"])
def test_dicts_give_what_the_frame_gives(method):
    forest = spinney.RandomForestRegressor(5, quantiles=True, derive=True, random_state=0)
    call = getattr(forest.fit(X, Y), method)
    expected, turned = call(X), X[:, ::-1]
    records = turned.to_dicts()
    without_gaps = [{key: one[key] for key in one if one[key] is not None} for one in records]
    forms = [records, without_gaps, turned.to_pandas().to_dict("records"), turned.to_dict()]
    for form in [*forms, turned.to_dict(as_series=False)]:
        assert_array_equal(call(form), expected)
    for at in range(10):
        np.testing.assert_allclose(call({**records[at], "tags": ["a"]}), expected[at : at + 1])


def test_text_is_read_as_its_column_was():
    rows = pl.DataFrame({"day": [dt.date(2024, 1, 1), dt.date(2024, 6, 1)], "n": [1, 1]})
    tree = spinney.DecisionTreeClassifier().fit(rows, ["early", "late"])
    assert tree.predict({"day": "2024-05-30", "n": "1"}).tolist() == ["late"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"age": 20}, "X lacks the key 'income'.*give None"),
        ({}, "lacks the keys 'age', 'income'"),
        ([{"age": 20}, {"age": 30}], r"X\[0\] lacks the key 'income'"),
        ([{"age": 20, "income": 1}, {"income": 1}], r"X\[1\] lacks the key 'age'"),
        ([{"age": 20, "income": 1}, {"age": 1, "incom": 1}], "Did you mean 'incom'"),
        ([{"age": 20, "income": 1}, [20, 1]], r"X\[1\] is a list"),
        ({"age": [20], "income": [1, 2]}, "differ in length"),
        ({"age": 20, "income": [1, 2]}, "'income' holds a list"),
    ],
)
def test_refusals(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TREE.predict(data)


def test_a_key_in_another_case_is_taken_with_a_warning():
    with pytest.warns(UserWarning, match="'Age' is taken for"):
        assert TREE.predict([{"age": 20, "income": 1}, {"Age": 50, "income": 4}]).tolist() == [1, 4]


def test_a_model_without_names_never_takes_keys_by_their_order():
    cells = np.array([[0, 1], [1, 0]])
    tree = spinney.DecisionTreeRegressor().fit(pd.DataFrame(cells), [5.0, 7.0])
    assert tree.predict({"x1": 0, "x0": 1}) == tree.predict({1: 0, 0: 1}) == 7
    with pytest.raises(ValueError, match="lacks the keys 'x0', 'x1'"):
        tree.predict({"a": 1, "b": 0})
