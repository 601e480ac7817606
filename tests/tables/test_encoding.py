import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from spinney.tables.encoding import encode
from spinney.tables.schema import Column

pytestmark = pytest.mark.filterwarnings("error")

NAN = np.nan
DAY = 86400.0
CELLS = {
    "size": [1.5, None, -2.0, 0.1],
    "count": [3, 1, None, 2**40 + 1],
    "wood": ["oak", "ash", None, ""],
    "sold": [True, None, False, True],
    "day": [dt.date(1970, 1, 2), dt.date(1969, 12, 31), None, dt.date(1970, 1, 11)],
    "moment": [dt.datetime(1970, 1, 1, 0, 0, 1, 500000), None, None, dt.datetime(1970, 1, 2)],
    "wait": [dt.timedelta(minutes=1), None, dt.timedelta(days=-1), dt.timedelta(0)],
}
KINDS = ["number", "number", "category", "category", "date", "date", "duration"]
CODED = np.transpose(
    [
        [1.5, NAN, -2, 0.1],
        [3, 1, NAN, 2**40 + 1],
        [1, 0, NAN, NAN],
        [1, NAN, 0, 1],
        [DAY, -DAY, NAN, 10 * DAY],
        [1.5, NAN, NAN, DAY],
        [60, NAN, -DAY, 0],
    ]
)
HOLDERS = {
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.table,
    "chunked arrow": lambda cells: pa.concat_tables([pa.table(cells)[:1], pa.table(cells)[1:]]),
    "pandas": pd.DataFrame,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "pandas on arrow": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas with an odd index": lambda cells: pd.DataFrame(cells, index=[7, 7, 0, -1]),
    "rows": lambda cells: [list(row) for row in zip(*cells.values(), strict=True)],
    "object array": lambda cells: np.array(list(cells.values()), dtype=object).T,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same_table(holder):
    table = encode(HOLDERS[holder](CELLS))
    columns = table.schema.columns
    assert [column.kind for column in columns] == KINDS
    assert_array_equal(table.values, CODED)
    assert (columns[2].categories, columns[3].categories) == (("ash", "oak"), (False, True))
    assert [column.missing_share for column in columns] == np.isnan(CODED).mean(axis=0).tolist()
    assert table.schema.named == (holder not in ("rows", "object array"))


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_column_with_no_value_is_all_missing(holder):
    table = encode(HOLDERS[holder]({"a": [1, 2, 3, 4], "b": [None] * 4}))
    assert np.isnan(table.values[:, 1]).all()


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"c": pd.Categorical(["b", None, "a"], ["z", "b", "a"])}),
        pd.DataFrame({"c": pd.array(["b", None, "a"], pd.StringDtype("python"))}),
        pl.DataFrame({"c": ["b", None, "a"]}, {"c": pl.Categorical}),
        pa.table({"c": pa.array(["b", None, "a"]).dictionary_encode()}),
        pa.table({"c": pa.array(["b", None, "a"]).dictionary_encode()}).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
        pa.table({"c": pa.array(["b", None, "a"], pa.large_string())}),
        pa.table({"c": pa.array(["b", None, "a"], pa.string_view())}),
        pl.DataFrame({"c": [b"b", None, b"a"]}),
        np.array([["b"], [""], ["a"]]),
        np.array([[b"b"], [b""], [b"a"]]),
    ],
)
def test_categories_are_sorted_by_value_whatever_their_codes(frame):
    table = encode(frame)
    assert table.schema.columns[0].categories == ("a", "b")
    assert table.schema.columns[0].unordered
    assert_array_equal(table.values[:, 0], [1, NAN, 0])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"c": pd.Categorical([30, None, 4])}),
        pa.table({"c": pa.array([30, None, 4]).dictionary_encode()}),
    ],
)
def test_a_categorical_of_numbers_keeps_numbers(frame):
    table = encode(frame)
    assert table.schema.columns[0].categories == (4, 30)
    assert_array_equal(table.values[:, 0], [1, NAN, 0])


LEVELS = ["low", "mid", "high"]
ORDERED = pd.DataFrame({"c": pd.Categorical(["high", None, "low"], LEVELS, ordered=True)})


@pytest.mark.parametrize(
    "frame",
    [
        ORDERED,
        pa.table(ORDERED),
        pa.table(ORDERED).to_pandas(types_mapper=pd.ArrowDtype),
        pl.DataFrame({"c": ["high", None, "low"]}, {"c": pl.Enum(LEVELS)}),
    ],
)
def test_an_ordered_categorical_keeps_its_order(frame):
    table = encode(frame)
    assert table.schema.columns[0].categories == tuple(LEVELS)
    assert table.schema.columns[0].ordered
    assert_array_equal(table.values[:, 0], [2, NAN, 0])


@pytest.mark.parametrize("holder", ["polars", "arrow", "pandas", "pandas on arrow", "rows"])
@pytest.mark.parametrize(
    ("cell", "kind", "number"),
    [
        (dt.datetime(1970, 1, 1, 9, tzinfo=dt.timezone(dt.timedelta(hours=8))), "date", 3600),
        (dt.date(9999, 12, 31), "date", 253402214400),
        (dt.time(1, 0, 30), "duration", 3630),
        (Decimal("1.25"), "number", 1.25),
    ],
)
def test_zones_far_dates_clock_times_and_decimals(holder, cell, kind, number):
    table = encode(HOLDERS[holder]({"a": [cell, None]}))
    assert table.schema.columns[0].kind == kind
    assert_array_equal(table.values[:, 0], [number, NAN])


def test_one_instant_is_one_number_in_every_unit():
    instant = np.array([["2024-02-29T12:34:56.789"]], dtype="M8[ms]")
    seen = {encode(instant.astype(f"M8[{unit}]")).values[0, 0] for unit in ("ms", "us", "ns")}
    assert seen == {encode(instant.tolist()).values[0, 0]}


def test_arrays_of_floats_are_neither_copied_nor_narrowed():
    for dtype in (np.float32, np.float64):
        array = np.ones((3, 2), dtype)
        assert encode(array).values is array
    assert encode(np.array([[2**24 + 1]], np.int32)).values[0, 0] == 2**24 + 1


def test_unusual_arrays():
    assert_array_equal(encode(np.ma.array([[1, 2]], mask=[[0, 1]])).values, [[1, NAN]])
    assert_array_equal(encode(np.array([[1.5, 2]], ">f8")).values, [[1.5, 2]])
    records = np.array([(1.5, "a")], dtype=[("size", "f8"), ("wood", "U3")])
    assert encode(records).schema.names == ("size", "wood")
    text = encode(np.array([["1.5", "007"], ["", "12"]]))
    assert [column.kind for column in text.schema.columns] == ["number", "category"]
    assert not encode(pd.DataFrame(np.eye(2))).schema.named
    assert_array_equal(
        encode(pd.DataFrame({"a": pd.arrays.SparseArray([0, 2.0])})).values.T[0], [0, 2]
    )


def test_numbers_among_text_are_text():
    assert encode([[1], ["a"], [2.0]]).schema.columns[0].categories == ("1", "2", "a")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok"])
def test_sparse_stays_sparse(layout):
    dense = np.array([[0, 1.5, NAN], [2, 0, 0]])
    table = encode(sparse.coo_matrix(dense).asformat(layout))
    assert_array_equal(table.values.toarray(), dense)
    assert table.schema.columns[2].missing_share == 0.5


def test_repeated_sparse_entries_add_up_without_touching_the_original():
    given = sparse.csr_matrix(([1.0, 2, 3], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert_array_equal(encode(given).values.data, [2, 4])
    assert_array_equal(given.indices, [1, 0, 1])


@pytest.mark.parametrize("chosen", [["b"], "b", [1], [-1], 1, np.array([1]), [False, True]])
def test_ways_to_name_a_categorical_column(chosen):
    columns = encode(pl.DataFrame({"a": [1, 2], "b": [20, 3]}), chosen).schema.columns
    assert [column.categories for column in columns] == [(), (3, 20)]


def test_huge_ids_stay_apart_as_categories():
    ids = [2**60, 2**60 + 1, None]
    for frame in (pl.DataFrame({"id": ids}), pd.DataFrame({"id": pd.array(ids, "Int64")})):
        assert_array_equal(encode(frame, ["id"]).values[:, 0], [0, 1, NAN])


@pytest.mark.parametrize(
    "data",
    [
        np.array([[2**60], [2**60 + 1]]),
        [[2**60], [2**60 + 1]],
        [[2**60, 0.5], [2**60 + 1, 0.5]],
        [[2**70], [2**70 + 1]],
        sparse.csr_array(np.array([[2**60], [2**60 + 1]])),
        pl.DataFrame({"x0": [2**60, None, 2**60 + 1]}),
        np.array([[2**60], [2**60 + 1]], dtype="M8[ns]"),
    ],
)
def test_values_that_float64_merges_get_a_warning(data):
    with pytest.warns(UserWarning, match="'x0' has values too close"):
        encode(data)


@pytest.mark.parametrize(
    ("data", "categorical", "error", "message"),
    [
        (np.ones(3), None, ValueError, "Expected 2D"),
        (None, None, ValueError, "Expected 2D"),
        (pl.Series([1, 2]), None, ValueError, "Expected 2D"),
        ("homes.csv", None, ValueError, "read_table"),
        (np.ones((0, 2)), None, ValueError, "no rows"),
        (np.ones((2, 0)), None, ValueError, "no columns"),
        ([[1, 2], [3]], None, ValueError, "differ in length"),
        ([[1j]], None, ValueError, "Complex"),
        (pd.DataFrame({"z": [1j]}), None, ValueError, "Complex.*'z'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, ValueError, "several columns named 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), None, ValueError, "'a'"),
        (pl.DataFrame({"tags": [[1], [2]]}), None, TypeError, "'tags'"),
        (pd.DataFrame({"tags": [[1], [2]]}), None, TypeError, "'tags' holds a list"),
        (pd.DataFrame({"tags": [([1],), ([2],)]}), None, TypeError, "'tags' holds a tuple"),
        (pd.DataFrame({"n": [Decimal(2), np.int64(2)]}), None, TypeError, "'n' holds values of"),
        (pl.DataFrame({"wood": [1]}), ["wod"], ValueError, "'wod'.*'wood'"),
        (np.eye(2), [2], ValueError, "no name or position"),
        (np.eye(2), 1.5, ValueError, "no name or position"),
        (np.eye(2), [True], ValueError, "mask of 1"),
        (sparse.eye(2), [0], ValueError, "sparse"),
    ],
)
def test_bad_input_is_named(data, categorical, error, message):
    with pytest.raises(error, match=message):
        encode(data, categorical)


def test_periods_are_dates():
    table = encode(pd.DataFrame({"month": pd.PeriodIndex(["1970-02", None, "1969-12"], freq="M")}))
    assert table.schema.columns[0].kind == "date"
    assert_array_equal(table.values[:, 0], [31 * DAY, NAN, -31 * DAY])


def test_wide_integers_with_gaps():
    table = encode(pl.DataFrame({"id": pl.Series([1, None, 2**100], dtype=pl.Int128)}))
    assert_array_equal(table.values[:, 0], [1, NAN, 2.0**100])


def test_a_record_batch_keeps_its_names():
    assert encode(pa.record_batch({"b": [1, 2], "a": ["x", "y"]})).schema.names == ("b", "a")


@pytest.mark.parametrize("data", [{"a": [1, 2]}, [{"a": 1}, {"a": 2}]])
def test_dicts_are_refused_with_the_remedy(data):
    with pytest.raises(ValueError, match=r"polars\.DataFrame"):
        encode(data)


def test_names_that_are_near_twins_warn():
    with pytest.warns(UserWarning, match="column names.*'Age', 'age '"):
        assert encode(pl.DataFrame({"Age": [1], "age ": [2]})).schema.names == ("Age", "age ")


def test_an_arrays_columns_are_like_any_others():
    columns, expected = encode(np.eye(2)).schema.columns, (Column("x0"), Column("x1"))
    assert columns == expected
    assert (hash(columns), repr(columns)) == (hash(expected), repr(expected))
