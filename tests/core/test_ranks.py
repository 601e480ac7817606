import numpy as np
import pytest
from scipy.stats import rankdata

from spinney.core.exact.ranks import rank

EXTREMES = [-np.inf, -1e300, -1.0, -5e-324, -0.0, 0.0, 5e-324, 1.0, 1 + 2e-16, np.inf, np.nan]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [1, 20, 300, 70_000])
def test_ranks_are_scipys_dense_ranks(rows, dtype):
    rng = np.random.default_rng(rows)
    columns = [
        rng.normal(size=rows),
        rng.integers(-3, 3, rows),
        rng.integers(0, 256, rows),
        rng.integers(0, 5000, rows),
        1.7e9 + rng.integers(0, 10**6, rows) / 1000,
        rng.choice(EXTREMES, rows),
        np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows)),
        np.full(rows, np.nan),
    ]
    with np.errstate(over="ignore"):
        values = np.column_stack(columns).astype(dtype)
    ranks = rank(values, np.zeros(len(columns), np.int32), threads=2)
    expected = np.nan_to_num(rankdata(values, "dense", axis=0, nan_policy="omit"))
    assert np.array_equal(ranks.table + ranks.lowered, expected)
    assert np.array_equal(ranks.distinct, expected.max(axis=0))
    assert np.array_equal(ranks.gaps, np.isnan(values).any(axis=0))


def awkward_columns(rows, rng):
    normal = rng.normal(size=rows)

    def some(share, value, others=normal):
        return np.where(rng.random(rows) < share, value, others)

    return [
        normal,
        np.sort(normal),
        -np.sort(normal),
        normal.round(1),
        normal.round(3),
        np.repeat(normal, 300)[:rows],
        # Bins that are in turn full and nearly empty leave parts half empty.
        np.arange(rows) // 497 + (np.arange(rows) % 497 == 0) / 2 + rng.random(rows) / 10**4,
        rng.standard_cauchy(rows),
        np.exp(30 * normal) * rng.choice([-1, 1], rows),
        normal * 1e-42,
        normal * 1e-320,
        normal * 1e38,
        rng.uniform(-1, 1, rows) * 1.7e308,
        1 + rng.integers(0, rows, rows) * 2.0**-52,
        1 + rng.integers(0, rows, rows) * 2.0**-23,
        rng.choice([-1e6, 0, 1e3], rows) + normal / 100,
        some(0.01, 1e30),
        some(0.3, rng.choice([0.0, -0.0], rows)),
        some(0.9, 0.0),
        some(0.2, rng.choice(EXTREMES, rows)),
        some(0.4, np.nan),
        some(0.99, np.nan),
        some(0.5, np.inf, np.nan),
        some(0.1, np.nan, rng.integers(0, 4095, rows)),
        np.append(rng.integers(0, 9, rows - 1), 0.5),
    ]


@pytest.mark.parametrize("vectors", ["portable", "avx2"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [2, 15, 16, 17, 64, 500, 513, 2047, 2048, 2049, 9000, 40_000])
def test_awkward_columns_are_ranked_as_numpy_orders_them(monkeypatch, rows, dtype, vectors):
    monkeypatch.setenv("SPINNEY_VECTORS", vectors)
    with np.errstate(over="ignore"):
        values = np.column_stack(awkward_columns(rows, np.random.default_rng(rows))).astype(dtype)
    expected = np.column_stack([np.unique(own, return_inverse=True)[1] + 1 for own in values.T])
    expected[np.isnan(values)] = 0
    backwards = values[::-1, ::-1].copy()[::-1, ::-1]
    for layout in (values, np.asfortranarray(values), backwards):
        ranks = rank(layout, np.zeros(values.shape[1], np.int32), threads=1)
        assert np.array_equal(ranks.table + ranks.lowered.astype(int), expected)
        assert np.array_equal(ranks.distinct, expected.max(axis=0))


def test_a_wide_table_keeps_its_columns_apart():
    rng = np.random.default_rng(0)
    whole = rng.random(3001) < 0.3
    values = np.where(whole, rng.integers(0, 5, (300, 3001)), rng.normal(size=(300, 3001)))
    ranks = rank(values, np.zeros(3001, np.int32), threads=2)
    assert np.array_equal(ranks.table, rankdata(values, "dense", axis=0))


def test_a_categorys_rank_is_its_code_plus_one():
    ranks = rank(np.array([[4.0], [np.nan], [0.0]]), np.array([6], np.int32), threads=1)
    assert ranks.table.ravel().tolist() == [5, 0, 1]
    assert ranks.distinct.tolist() == [6]


@pytest.mark.parametrize(("gap", "itemsize"), [(False, 1), (True, 2)])
def test_all_256_values_of_a_byte_fit_in_one_unless_some_are_missing(gap, itemsize):
    values = np.append(np.arange(256.0), np.nan if gap else 7)[:, None]
    assert rank(values, np.zeros(1, np.int32), threads=1).table.itemsize == itemsize


@pytest.mark.parametrize("threads", [1, 4])
def test_later_columns_widen_the_table_without_losing_earlier_ones(threads):
    rows = 300_000
    counts = np.repeat([3, 256, 1000, rows], 7)
    values = (np.arange(rows)[:, None] % counts).astype(np.float32)
    ranks = rank(values, np.zeros(len(counts), np.int32), threads)
    assert np.array_equal(ranks.table + ranks.lowered, values + 1)
