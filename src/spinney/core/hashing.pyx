"""A quick hash of each row. It tells tables apart; it is no defence against forgery."""

import numpy as np

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint64_t

from spinney.core.exact.problem import Vectors, chosen_vectors


cdef extern from "mixing.h" nogil:
    uint64_t mix(uint64_t bits)
    uint64_t draw(uint64_t seed, uint64_t counter)

cdef extern from "row_hashes.h" nogil:
    uint64_t cell_hash(double value, uint64_t key)
    uint64_t sum_hashes_avx2(
        const void* cells, size_t cell_size, const uint64_t* keys, size_t count
    )

cdef enum:
    FEWEST_VECTOR_COLUMNS = 8


def hash_dense_rows(const floating[:, :] values):
    cdef Py_ssize_t row, column
    cdef uint64_t total
    cdef uint64_t[::1] keys = np.empty(values.shape[1], dtype=np.uint64)
    hashes = np.empty(values.shape[0], dtype=np.uint64)
    cdef uint64_t[::1] out = hashes
    cdef bint avx2 = (
        values.shape[1] >= FEWEST_VECTOR_COLUMNS
        and values.strides[1] == sizeof(floating)
        and chosen_vectors() >= Vectors.AVX2
    )
    with nogil:
        for column in range(values.shape[1]):
            keys[column] = draw(0, column) | 1
        for row in range(values.shape[0]):
            if avx2:
                total = sum_hashes_avx2(&values[row, 0], sizeof(floating), &keys[0], keys.shape[0])
            else:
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


def number_hashes(const uint64_t[::1] hashes):
    """For each hash, how many different ones came before its first appearance."""
    cdef int bits = int(2 * hashes.shape[0] + 1).bit_length()
    cdef size_t slot, last_slot = (<size_t>1 << bits) - 1
    cdef Py_ssize_t index
    cdef int32_t count = 0
    # Python salts this in each process, so no table can be made to crowd the slots.
    cdef uint64_t spread = mix(<int64_t>hash("slots")) | 1
    # A hash's number, plus 1.
    cdef int32_t[::1] slots = np.zeros(last_slot + 1, dtype=np.int32)
    cdef uint64_t[::1] found = np.empty(hashes.shape[0], dtype=np.uint64)
    numbers = np.empty(hashes.shape[0], dtype=np.intp)
    cdef Py_ssize_t[::1] out = numbers
    with nogil:
        for index in range(hashes.shape[0]):
            slot = (hashes[index] * spread) >> (64 - bits)
            while slots[slot] and found[slots[slot] - 1] != hashes[index]:
                slot = (slot + 1) & last_slot
            if not slots[slot]:
                found[count] = hashes[index]
                count += 1
                slots[slot] = count
            out[index] = slots[slot] - 1
    return numbers


def places_among(const uint64_t[::1] rising, const uint64_t[::1] hashes):
    """`np.searchsorted`, for hashes that are all in `rising`. Their leading bits say where."""
    highest = int(rising[rising.shape[0] - 1])
    cdef int shift = max(0, highest.bit_length() - int(2 * rising.shape[0]).bit_length())
    cdef Py_ssize_t index, low, high, middle
    cdef int32_t[::1] starts = np.zeros((highest >> shift) + 2, dtype=np.int32)
    places = np.empty(hashes.shape[0], dtype=np.intp)
    cdef Py_ssize_t[::1] out = places
    with nogil:
        for index in range(rising.shape[0]):
            starts[(rising[index] >> shift) + 1] += 1
        for index in range(1, starts.shape[0]):
            starts[index] += starts[index - 1]
        for index in range(hashes.shape[0]):
            low, high = starts[hashes[index] >> shift], starts[(hashes[index] >> shift) + 1]
            while high - low > 1:
                middle = (low + high) // 2
                if rising[middle] <= hashes[index]:
                    low = middle
                else:
                    high = middle
            out[index] = low
    return places
