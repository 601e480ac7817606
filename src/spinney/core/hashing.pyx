"""A quick hash of each row. It tells tables apart; it is no defence against forgery."""

import numpy as np

from cython cimport floating
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy


cdef extern from "mixing.h" nogil:
    uint64_t mix(uint64_t bits)
    uint64_t draw(uint64_t seed, uint64_t counter)


cdef inline uint64_t cell_hash(double value, uint64_t key) noexcept nogil:
    # Zero gives zero, so that sparse and dense tables agree.
    cdef uint64_t bits = 1
    if value == value:
        value += 0.0
        memcpy(&bits, &value, 8)
    bits = (bits ^ (bits >> 32)) * key
    return bits ^ (bits >> 29)


def hash_dense_rows(const floating[:, :] values):
    cdef Py_ssize_t row, column
    cdef uint64_t total
    cdef uint64_t[::1] keys = np.empty(values.shape[1], dtype=np.uint64)
    hashes = np.empty(values.shape[0], dtype=np.uint64)
    cdef uint64_t[::1] out = hashes
    with nogil:
        for column in range(values.shape[1]):
            keys[column] = draw(0, column) | 1
        for row in range(values.shape[0]):
            total = 0
            for column in range(values.shape[1]):
                total += cell_hash(values[row, column], keys[column])
            out[row] = mix(total)
    return hashes


def hash_sparse_rows(const int64_t[::1] starts, const int[::1] columns, const double[::1] values):
    cdef Py_ssize_t row, entry
    cdef uint64_t total
    hashes = np.empty(starts.shape[0] - 1, dtype=np.uint64)
    cdef uint64_t[::1] out = hashes
    with nogil:
        for row in range(out.shape[0]):
            total = 0
            for entry in range(starts[row], starts[row + 1]):
                total += cell_hash(values[entry], draw(0, columns[entry]) | 1)
            out[row] = mix(total)
    return hashes
