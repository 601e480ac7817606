"""Parquet files."""

import contextlib
import io
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io.samples import parquet


def arrow_parquet(values, **options):
    file = io.BytesIO()
    pq.write_table(pa.table({"x": values}), file, **options)
    return file.getvalue()


def test_parquet_types_stay(table):
    columns = {"code": ["10", "NA"], "x": [1.5, float("nan")], "cost": [Decimal("19.99"), None]}
    content = parquet(pl.DataFrame({**columns, "n": [1.0, 2.0], "__index_level_0__": [5, 6]}))
    expected = {"code": ["10", "NA"], "x": [1.5, None], "cost": [19.99, None], "n": [1, 2]}
    assert table(content) == expected
    found = table(content, categorical=["n"], missing=["NA", "1.5"])
    assert (found["n"], found["code"], found["x"]) == (["1", "2"], ["10", None], [None, None])
    with pytest.raises(ValueError, match="no rows"):
        table(parquet(pl.DataFrame(columns).clear()))


@pytest.mark.parametrize("length", ["D", "W", "M", "Q", "Y"])
def test_pandas_periods_in_parquet_are_dates(table, length):
    periods = pd.PeriodIndex(["1969-11-05", "2024-05-17"], freq=length)
    content = pd.DataFrame({"x": [*periods, pd.NaT]}).to_parquet()
    assert table(content)["x"] == [*(period.start_time.date() for period in periods), None]


@pytest.mark.parametrize(
    ("name", "expected"), [("pandas.period", date(1971, 2, 1)), ("another.library", 13)]
)
def test_types_that_no_library_has_registered(table, name, expected):
    metadata = {"ARROW:extension:name": name, "ARROW:extension:metadata": '{"freq": "M"}'}
    file = io.BytesIO()
    pq.write_table(
        pa.table([[13]], pa.schema([pa.field("x", pa.int64(), metadata=metadata)])), file
    )
    period = pa.array(pd.period_range("2024", periods=1, freq="M")).type
    pa.unregister_extension_type(period.extension_name)
    try:
        assert table(file.getvalue())["x"] == [expected]
    finally:
        pa.register_extension_type(period)


def test_categories_in_parquet_keep_their_order(reading):
    levels, cells = ["low", "mid", "top", "unused"], ["top", None, "low", "mid"]
    ordered = pd.DataFrame({"x": pd.Categorical(cells, levels, ordered=True)})
    enum = pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(levels))})
    for content in (ordered.to_parquet(), ordered.to_parquet(row_group_size=1), parquet(enum)):
        found = reading(content).frame["x"]
        assert (found.dtype, found.to_list()) == (pl.Enum(levels), cells)
    unordered = pd.DataFrame({"x": pd.Categorical(cells)}).to_parquet()
    assert reading(unordered).frame["x"].dtype == pl.Categorical


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "+02:00", "Asia/Kolkata"])
def test_times_in_parquet_with_any_zone(table, zone):
    times = [datetime(2024, 1, 1, 6, 30, tzinfo=UTC), None]
    assert table(arrow_parquet(pa.array(times, pa.timestamp("us", zone))))["x"] == times


def test_int96_times_of_any_year(table):
    days = [datetime(year, 1, 2) for year in (1, 1500, 2024, 9999)]
    since = timedelta(hours=3, minutes=4, seconds=5, microseconds=6)
    content = arrow_parquet(
        days, use_deprecated_int96_timestamps=True, store_schema=False, compression="none"
    )
    # Before version 23, pyarrow writes a wrong time of day for a date before 1970.
    nanoseconds = since // timedelta(microseconds=1) * 1000
    for day in days:
        julian = day.toordinal() + 1_721_425
        content = content.replace(*(struct.pack("<qi", at, julian) for at in (0, nanoseconds)))
    assert table(content)["x"] == [day + since for day in days]


def test_intervals_in_parquet_are_durations(table, tmp_path):
    path = tmp_path / "intervals.parquet"
    rows = "(interval '2 days 1.5 seconds'), (null), (interval '1 month')"
    duckdb.sql(f"from (values {rows}) spans(x)").write_parquet(str(path))
    assert table(path.read_bytes())["x"] == [timedelta(2, 1.5), None, timedelta(30)]


def test_decimals_of_over_38_digits(table):
    values = pa.array([Decimal("19.99"), None], pa.decimal256(50, 2))
    assert table(arrow_parquet(values))["x"] == [19.99, None]


def test_a_type_that_cannot_be_read_is_not_called_damage(table):
    with pytest.raises(ValueError, match="holds a type that can't be read"):
        table(parquet(pl.DataFrame({"x": pl.Series([1], dtype=pl.Int128)})))
    with pytest.raises(ValueError, match="column 'x' holds 'list<"):
        table(arrow_parquet(pa.array([[0]], pa.list_(pa.timestamp("us", "+05:30")))))


def test_duckdbs_uuids_and_infinities(table, tmp_path):
    path, text = tmp_path / "t.parquet", "0123abcd-0000-4000-8000-00000000ffff"
    rows = f"('{text}'::uuid, 'infinity'::date, '-infinity'::timestamp), (null, null, null)"
    duckdb.sql(f"from (values {rows}) t(id, day, time)").write_parquet(str(path))
    expected = {"id": [text, None], "day": [date.max, None], "time": [datetime.min, None]}
    assert table(path.read_bytes()) == expected


@pytest.mark.parametrize("coding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_text_stored_as_differences(table, monkeypatch, coding):
    words = ["a" * 2000 + str(n) for n in range(1500)]
    content = arrow_parquet(words, use_dictionary=False, column_encoding=coding, compression="zstd")
    assert table(content)["x"] == words
    monkeypatch.setattr("spinney.io.parquet.PARQUET_BYTES", 2**20)
    monkeypatch.setattr("spinney.io.parquet.PARQUET_RATIO", 10)
    with pytest.raises(ValueError, match="unpacks to over 1 MiB"):
        table(content)


@pytest.mark.filterwarnings("ignore")
def test_no_damage_to_the_footer_of_a_list_aborts(reading):
    whole = arrow_parquet([[1], [2, 3], None], store_schema=False)
    for at in range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"), len(whole) - 8):
        with contextlib.suppress(ValueError):
            reading(whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :])
