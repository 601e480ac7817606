import numpy as np
import pytest
from scipy import sparse

from spinney.base.arrays import compressed
from spinney.core.hashing import hash_dense_rows, hash_sparse_rows, number_hashes, places_among


@pytest.mark.parametrize("vectors", ["portable", "avx2"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [1, 8, 37])
def test_a_rows_hash_is_the_same_on_every_path(monkeypatch, columns, dtype, vectors):
    monkeypatch.setenv("SPINNEY_VECTORS", vectors)
    cells = [0.0, -0.0, np.nan, -np.nan, np.inf, 1e-42, -3.7, 1e30, 1.0]
    values = np.random.default_rng(0).choice(cells, (50, columns)).astype(dtype)
    expected = hash_sparse_rows(*compressed(sparse.csr_array(values)))
    assert np.array_equal(hash_dense_rows(values), expected)
    assert np.array_equal(hash_dense_rows(np.asfortranarray(values)), expected)


@pytest.mark.parametrize("highest", [0, 5, 2**48, 2**64 - 1])
@pytest.mark.parametrize("count", [1, 2, 3000])
def test_hashes_are_numbered_and_placed(count, highest):
    rng = np.random.default_rng(count)
    pool = rng.integers(0, highest, count, np.uint64, endpoint=True)
    # Half are crowded together.
    pool[::2] %= np.uint64(1000)
    hashes = rng.choice(pool, 2 * count)
    seen = {}
    assert number_hashes(hashes).tolist() == [seen.setdefault(one, len(seen)) for one in hashes]
    rising, places = np.unique(hashes, return_inverse=True)
    assert np.array_equal(places_among(rising, hashes), places)
