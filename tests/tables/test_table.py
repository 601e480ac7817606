import numpy as np
import polars as pl
from numpy.testing import assert_array_equal
from scipy import sparse

from spinney.tables.encoding import encode

FRAME = pl.DataFrame({"size": [1.0, 2, 3, 4], "wood": ["oak", "ash", None, "elm"]})


def test_narrowed_rows_are_coded_as_if_read_alone():
    whole, alone = encode(FRAME), encode(FRAME[[0, 2, 3]])
    narrowed = whole.take(np.array([0, 2, 3])).narrowed()
    assert narrowed.schema.columns[1].categories == alone.schema.columns[1].categories
    assert_array_equal(narrowed.values, alone.values)


def test_under_another_schema_unknown_categories_become_missing():
    whole = encode(FRAME)
    recoded = whole.under(encode(FRAME[[0, 3]]).schema)
    assert_array_equal(recoded.column(1), [1, np.nan, np.nan, 0])
    assert_array_equal(whole.column(1), [2, 0, np.nan, 1])


def test_row_hashes_depend_on_the_values_alone():
    values = np.array([[0, 1.5, np.nan], [1.5, 0, np.nan], [-0.0, 1.5, -np.nan]])
    hashes = encode(values).row_hashes()
    assert hashes[0] == hashes[2] != hashes[1]
    for other in (np.asfortranarray(values), values.astype(np.float32), sparse.csc_array(values)):
        assert_array_equal(encode(other).row_hashes(), hashes)
