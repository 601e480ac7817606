import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from spinney.tables.target import encode_groups, encode_target, encode_weights

pytestmark = pytest.mark.filterwarnings("error")

VECTORS = [
    list,
    np.array,
    pd.Series,
    pd.Categorical,
    pl.Series,
    pa.array,
    lambda cells: pa.chunked_array([cells]),
    lambda cells: pa.chunked_array([pa.array(cells).dictionary_encode()]),
    lambda cells: pd.Series(cells).convert_dtypes(),
    lambda cells: pd.Series(cells).convert_dtypes(dtype_backend="pyarrow"),
    lambda cells: pl.DataFrame({"y": cells}),
]


@pytest.mark.parametrize("vector", VECTORS)
@pytest.mark.parametrize("labels", [["b", "NA", "b"], [70, -1, 70], [True, False, True]])
def test_classes_are_sorted_and_keep_their_type(vector, labels):
    target = encode_target(vector(labels), 3, classify=True)
    classes = target.outputs.classes[0].tolist()
    assert [(type(label), label) for label in classes] == [(type(v), v) for v in labels[1::-1]]
    assert_array_equal(target.values, [[1], [0], [1]])


@pytest.mark.parametrize("vector", VECTORS)
@pytest.mark.parametrize(
    ("cells", "classify"),
    [([1.5, None], False), ([1, None], True), (["a", None], True), ([True, None], True)],
)
def test_a_missing_target_is_refused_with_its_position(vector, cells, classify):
    with pytest.raises(ValueError, match="NaN in 1 of 2 rows, first at position 1"):
        encode_target(vector(cells), 2, classify=classify)


def test_several_outputs_keep_their_names_and_own_classes():
    y = pd.DataFrame({"wood": ["oak", "ash"], "age": [3, 3]})
    outputs = encode_target(y, 2, classify=True).outputs
    assert (outputs.names, outputs.class_counts, outputs.width) == (("wood", "age"), (2, 1), 3)


@pytest.mark.parametrize(
    ("y", "classify", "message"),
    [
        (None, False, "y is None"),
        ([1, 2], False, "X has 3 rows, but y has 2"),
        ([1, 2, np.inf], False, "infinity"),
        (["a", "b", "c"], False, "must hold numbers"),
        (["a", np.nan, "c"], True, "NaN"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), False, "NaN"),
        (np.arange(3).astype("M8[D]"), False, "dates"),
        (np.array([1, "a", 2], dtype=object), True, "mixes kinds"),
        ([0.1, 0.2, 0.3], True, "continuous"),
        (np.ones((3, 1, 1)), False, "shape"),
        (sparse.eye(3), True, "sparse"),
        ([[1], [1, 2], [3]], True, "y differ in length"),
    ],
)
def test_a_bad_target_is_refused(y, classify, message):
    with pytest.raises(ValueError, match=message):
        encode_target(y, 3, classify=classify)


def test_the_mean_is_weighted_exact_for_a_constant_and_never_overflows():
    def mean(y, weights=None, classify=False):
        return encode_target(y, len(y), classify=classify, weights=weights).mean()

    assert_allclose(mean([1.0, 5], np.array([3.0, 1])), [2])
    assert_allclose(mean(["a", "b"], np.array([3.0, 1]), classify=True), [0.75, 0.25])
    assert mean([0.1] * 7) == [0.1]
    assert_allclose(mean([1.7e308, 1.7e308, -1.7e308]), [1.7e308 / 3])


def test_weights():
    assert encode_weights(None, 2) is None
    assert_array_equal(encode_weights(2, 2), [2, 2])
    assert_array_equal(encode_weights(pl.Series([0, 3]), 2), [0, 3])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "Negative.*position 1"),
        ([1, np.nan], "NaN"),
        ([0, 0], "zero"),
        ([1], "sample_weight has 1"),
        (np.ones((2, 2)), "one column"),
        ([1e308, 1e308], "too large"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        encode_weights(weights, 2)


def test_groups_are_numbered_in_sorted_order():
    assert_array_equal(encode_groups(["b", "a", "b"], 3)[0], [1, 0, 1])
    assert_array_equal(encode_groups([2**60 + 1, 2**60], 2)[0], [1, 0])
    with pytest.raises(ValueError, match="group is missing"):
        encode_groups(["a", None], 2)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, ">i4", np.int64, np.uint64])
@pytest.mark.parametrize("labels", [[0], [1], [0, 1], [3, 7, 127], [-1, 1], [5, 10**6]])
def test_whole_labels_are_coded_as_numpy_codes_them(labels, dtype):
    y = np.random.default_rng(0).choice(labels, 300).astype(dtype)
    target, (classes, codes) = encode_target(y, 300, classify=True), np.unique_inverse(y)
    assert_array_equal(target.outputs.classes[0], classes, strict=True)
    assert_array_equal(target.values[:, 0], codes.astype(np.int32), strict=True)
