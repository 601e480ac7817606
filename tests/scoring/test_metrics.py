from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from sklearn import metrics as peer

import spinney

Y, P = np.array([1, 2, 4, 9]), np.array([2, 2, 5, 7])
METRICS = [spinney.r2_score, spinney.mse, spinney.pearson, spinney.spearman]


def exact_r2(actual, predicted, train):
    actual, predicted, train = (
        [Fraction(*value.as_integer_ratio()) for value in part.tolist()]
        for part in (actual, predicted, train)
    )
    mean = sum(train) / len(train)
    errors = sum((y - p) ** 2 for y, p in zip(actual, predicted, strict=True))
    return float(1 - errors / sum((y - mean) ** 2 for y in actual))


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    actual = rng.normal(size=(70_000, 2)) * [1, 30]
    return actual, actual + rng.normal(size=actual.shape), rng.random(len(actual))


@pytest.mark.parametrize("multioutput", ["uniform_average", "variance_weighted", "raw_values"])
def test_r2_matches_scikit_learn(sample, multioutput):
    actual, predicted, weights = sample
    options = {"sample_weight": weights, "multioutput": multioutput}
    expected = peer.r2_score(actual, predicted, **options)
    assert spinney.r2_score(actual, predicted, **options) == pytest.approx(expected, rel=1e-12)


def test_mse_matches_scikit_learn(sample):
    actual, predicted, weights = sample
    expected = peer.mean_squared_error(actual, predicted, sample_weight=weights)
    assert spinney.mse(actual, predicted, sample_weight=weights) == pytest.approx(expected)


def test_correlations_match_scipy_with_ties():
    actual, noise = np.random.default_rng(1).integers(0, 6, (2, 200))
    predicted = actual + noise
    assert spinney.pearson(actual, predicted) == pytest.approx(stats.pearsonr(actual, predicted)[0])
    expected = stats.spearmanr(actual, predicted)[0]
    assert spinney.spearman(actual, predicted) == pytest.approx(expected)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("scale", [1, 1e-300, 1e307])
def test_weights_count_as_repeats_at_any_scale(metric, scale):
    actual, predicted, counts = np.random.default_rng(2).integers(0, 5, (3, 60))
    expected = metric(np.repeat(actual, counts), np.repeat(predicted, counts))
    assert metric(actual, predicted, sample_weight=counts * scale) == pytest.approx(expected)


@pytest.mark.parametrize(
    "recode",
    [
        lambda v: v + 1e12,
        lambda v: v * 1e-170,
        lambda v: v * 1e170,
        lambda v: (v - 5) * 4e307,
        lambda v: (2e7 + 2 * v).astype(np.float32),
        lambda v: (v * 5000).astype(np.float16),
        lambda v: (v * 25).astype(np.uint8),
        lambda v: v + 2**62,
        lambda v: v - 2**62,
        lambda v: (v - 5) * 2**60,
        lambda v: v.astype(np.uint64) + np.uint64(2**64 - 20),
        lambda v: v.astype(np.longdouble) + 1 / np.finfo(np.longdouble).eps,
        lambda v: v > 4,
    ],
)
def test_r2_is_exact_for_any_dtype_offset_and_scale(recode):
    actual, predicted, train = recode(Y), recode(P), recode(np.array([1, 3, 7]))
    assert spinney.r2_score(actual, predicted) == pytest.approx(exact_r2(actual, predicted, actual))
    expected = exact_r2(actual, predicted, train)
    assert spinney.r2_oos(actual, predicted, y_train=train) == pytest.approx(expected)


@pytest.mark.parametrize("recode", [lambda v: v * 1e-200, lambda v: v * 1e200, lambda v: v + 2**62])
def test_correlation_ignores_offset_and_scale(recode):
    assert spinney.pearson(recode(Y), recode(P)) == pytest.approx(np.corrcoef(Y, P)[0, 1])


@pytest.mark.parametrize(
    "wrap",
    [list, pd.Series, pl.Series, lambda v: v[:, None], lambda v: [Decimal(int(x)) for x in v]],
)
def test_containers(wrap):
    assert spinney.r2_score(wrap(Y), P) == pytest.approx(1 - 6 / 38)


def test_baseline_as_a_number_by_row_or_by_output():
    assert spinney.r2_oos(Y, P, baseline=3) == pytest.approx(1 - 6 / 42)
    assert spinney.r2_oos(Y, P, baseline=[0, 0, 0, 5]) == pytest.approx(1 - 6 / 37)
    weights = [0, 1, 1, 1]
    assert spinney.r2_oos(Y, P, baseline=[0, 0, 0, 5], sample_weight=weights) == pytest.approx(
        1 - 5 / 36
    )
    both = spinney.r2_oos(np.c_[Y, Y], np.c_[P, P], baseline=[3, 4], multioutput="raw_values")
    assert both == pytest.approx([1 - 6 / 42, 1 - 6 / 38])


def test_one_row_is_enough_against_a_training_mean():
    assert spinney.r2_oos([3], [4], y_train=[0, 2]) == pytest.approx(0.75)


@pytest.mark.parametrize("constant", [2.0, 0.1, 19.99])
def test_a_constant_target_is_undefined(constant):
    actual = np.full(7, constant)
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(spinney.r2_score(actual, actual))
    with pytest.warns(UserWarning, match="undefined"):
        assert spinney.r2_oos(actual, actual + 1, y_train=actual[:3]) == -np.inf
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(spinney.spearman(actual, np.arange(7)))


def test_sums_of_squares_add_up_with_the_cross_term():
    weights = np.array([3, 0, 1, 2])
    result = spinney.sums_of_squares(Y, P, sample_weight=weights)
    mean = np.average(Y, weights=weights)
    assert result.sst == pytest.approx(weights @ (Y - mean) ** 2)
    assert result.ssr == pytest.approx(weights @ (P - mean) ** 2)
    assert result.sse == 12
    assert result.sst == pytest.approx(result.ssr + result.sse + result.cross)
    assert list(spinney.sums_of_squares(np.c_[Y, 2 * Y], np.c_[P, 2 * P]).sse) == [6, 24]


@pytest.mark.parametrize("metric", [*METRICS, spinney.sums_of_squares])
@pytest.mark.parametrize(
    ("actual", "predicted", "weights", "message"),
    [
        (Y, P[:3], None, "4 rows but y_pred has 3"),
        (Y, [1], None, "4 rows but y_pred has 1"),
        (Y, np.c_[P, P], None, "2 columns"),
        ([1, np.nan], [1, 2], None, "y_true holds nan at position 1"),
        ([1, 2], [1, None], None, "y_pred"),
        ([1, 2], [np.inf, 2], None, "y_pred holds inf"),
        ([np.inf, 2], [np.inf, 2], None, "y_true holds inf"),
        ([1, 2, 3], [1, 2, np.nan], [1, 1, 0], "y_pred holds nan at position 2"),
        (["1", "2"], [1, 2], None, "holds '1'"),
        ([], [], None, "at least one row"),
        (Y, P, [1, 1, -1, 1], "-1.0 at position 2"),
        (Y, P, [0, 0, 0, 0], "zero for every row"),
        (Y, P, [1, 1], "each of 4 rows"),
    ],
)
def test_bad_input(metric, actual, predicted, weights, message):
    with pytest.raises(ValueError, match=message):
        metric(actual, predicted, sample_weight=weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"y_train": Y, "baseline": 1}, "exactly one"),
        ({"y_train": [1, np.inf]}, "y_train holds inf at position 1"),
        ({"baseline": np.nan}, "baseline holds nan"),
        ({"baseline": [1, 2]}, "baseline has shape"),
        ({"baseline": 1, "multioutput": "sum"}, "multioutput is 'sum'"),
    ],
)
def test_bad_baseline(options, message):
    with pytest.raises(ValueError, match=message):
        spinney.r2_oos(Y, P, **options)


def test_small_examples_come_out_to_the_last_bit():
    assert spinney.mse([0, 0], [1, 3]) == 5
    assert spinney.r2_score([1, 2, 3, 4], [1, 2, 3, 9]) == -4
    assert spinney.r2_oos([3, 5, 7], [4, 4, 6], y_train=[1, 2, 3]) == 1 - 3 / 35
    assert spinney.pearson(Y, Y) == 1


def test_differences_beyond_the_largest_float():
    actual, predicted = np.array([-1.7, 1.7, 1, 0]), np.array([1.5, 1, -1, 0.5])
    huge = actual * 1e308, predicted * 1e308
    assert spinney.pearson(*huge) == pytest.approx(stats.pearsonr(actual, predicted)[0])
    assert spinney.r2_score(*huge) == pytest.approx(peer.r2_score(actual, predicted))
    assert spinney.sums_of_squares(*huge).sst == spinney.mse(*huge) == np.inf


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_outputs_are_matched_by_name(table):
    actual, predicted = table({"a": Y, "b": 10 * Y}), table({"b": 10 * P, "a": P})
    expected = peer.r2_score(Y, P)
    assert spinney.r2_score(actual, predicted) == pytest.approx(expected)
    for baseline in ({"y_train": predicted}, {"baseline": table({"b": [40], "a": [4]})}):
        assert spinney.r2_oos(actual, predicted, **baseline) == pytest.approx(expected)
    assert spinney.r2_oos(actual, predicted, baseline=predicted) == 0


@pytest.mark.parametrize(
    "gappy",
    [
        np.ma.array(P, mask=P == 5),
        pa.chunked_array([pa.array([2, 2, None, 7]).dictionary_encode()]),
    ],
)
def test_gaps_that_numpy_would_fill_are_errors(gappy):
    with pytest.raises(ValueError, match="position 2"):
        spinney.mse(Y, gappy)
