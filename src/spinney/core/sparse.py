"""Sparse matrices as the plain arrays that kernels take."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinney.core.arrays import Floats, Ints


class Compressed(NamedTuple):
    """The three arrays of a CSR or CSC matrix."""

    starts: NDArray[np.int64]
    indices: Ints
    values: Floats


def is_sparse(data: object) -> bool:
    # A sparse matrix can't exist before scipy is imported, so dense users never pay for that.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def compressed(matrix: Any) -> Compressed:
    return Compressed(
        np.ascontiguousarray(matrix.indptr, dtype=np.int64),
        np.ascontiguousarray(matrix.indices, dtype=np.int32),
        np.ascontiguousarray(matrix.data, dtype=np.float64),
    )
