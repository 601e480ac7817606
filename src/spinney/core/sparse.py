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
        np.require(matrix.indptr, np.int64, ["C", "A"]),
        np.require(matrix.indices, np.int32, ["C", "A"]),
        np.require(matrix.data, np.float64, ["C", "A"]),
    )
