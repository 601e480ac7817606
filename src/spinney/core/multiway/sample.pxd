from libc.stdint cimport int32_t, int64_t, uint8_t

from spinney.core.multiway.buffer cimport Buffer
from spinney.core.multiway.entries cimport Entry


cdef extern from *:
    """
    #define C45_SMALL 1e-6
    """
    # By C4.5's definition, numbers less than this far apart are equal.
    const double SMALL "C45_SMALL"

# A node's rows: a range of the sample's entries.
cdef struct Span:
    Py_ssize_t start
    Py_ssize_t stop


cdef class Sample:
    # Columns x rows. A missing cell has its column's `levels`, one more than the highest rank.
    cdef const int32_t[:, ::1] ranks
    cdef const int32_t[::1] levels, labels
    cdef const uint8_t[::1] unordered
    # The value of rank r in a column is `values[value_starts[column] + r]`.
    cdef const double[::1] values
    cdef const int64_t[::1] value_starts
    # Whether a missing value goes down every branch (C4.5), or down one of its own (ID3).
    cdef bint shares_missing
    cdef const int32_t[::1] cancel

    # Every row, followed by a stack of the nodes that hold parts of rows.
    cdef Buffer stack
    cdef Buffer spare

    # The last tally. Its `present` classes have a slot each; the others' slot is -1.
    cdef Py_ssize_t present
    cdef int32_t[::1] slot_of, class_in
    cdef double[::1] totals
    cdef double weight, error

    cdef inline Entry* entries(self) noexcept nogil:
        return <Entry*>self.stack.memory

    cdef inline bint cancelled(self) noexcept nogil:
        return (<volatile const int32_t*>&self.cancel[0])[0]

    cdef void tally(self, Span span) noexcept nogil
    cdef void add_to_tally(self, Span span) noexcept nogil
    cdef int32_t branches(self, int32_t column) noexcept nogil
    cdef void sort_by_branch(self, Span span, int32_t column, int32_t cut) noexcept nogil
    cdef double weigh(self, Span span) noexcept nogil
    cdef int join(self, Span* known, Span missing, double share) except -1 nogil
