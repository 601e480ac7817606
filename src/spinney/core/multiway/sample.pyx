"""The ranked table, and the weighted rows of the nodes being worked on."""

import numpy as np

from libc.string cimport memcpy

from spinney.core.multiway.entries cimport sort_entries


cdef class Sample:
    def __init__(self, ranked, labels, const double[::1] weights, bint shares_missing, cancel):
        self.ranks, self.levels, self.unordered, self.values, self.value_starts = ranked
        self.labels, self.shares_missing, self.cancel = labels, shares_missing, cancel
        classes = labels.max() + 1
        self.slot_of = np.full(classes, -1, dtype=np.int32)
        self.class_in = np.empty(classes, dtype=np.int32)
        self.totals = np.empty(classes)
        self.stack, self.spare = Buffer(sizeof(Entry)), Buffer(sizeof(Entry))
        self.spare.extend(weights.shape[0])
        cdef Entry* entries = <Entry*>self.stack.extend(weights.shape[0])
        cdef int32_t row
        for row in range(weights.shape[0]):
            entries[row] = Entry(weights[row], row, 0)

    cdef void tally(self, Span span) noexcept nogil:
        """Weigh the rows by class, in a time that doesn't depend on the classes they lack."""
        cdef Py_ssize_t slot
        for slot in range(self.present):
            self.slot_of[self.class_in[slot]] = -1
        self.present = 0
        self.add_to_tally(span)

    cdef void add_to_tally(self, Span span) noexcept nogil:
        cdef const Entry* entries = self.entries()
        cdef Py_ssize_t index, slot, commonest = 0
        cdef int32_t label
        for index in range(span.start, span.stop):
            label = self.labels[entries[index].item]
            if self.slot_of[label] < 0:
                self.slot_of[label], self.class_in[self.present] = self.present, label
                self.totals[self.present] = 0
                self.present += 1
            self.totals[self.slot_of[label]] += entries[index].weight
        self.weight = self.error = 0
        for slot in range(self.present):
            self.weight += self.totals[slot]
            if self.totals[slot] > self.totals[commonest]:
                commonest = slot
        for slot in range(self.present):
            if slot != commonest:
                self.error += self.totals[slot]

    cdef int32_t branches(self, int32_t column) noexcept nogil:
        """How many branches a test of the column has for known values."""
        return self.levels[column] if self.unordered[column] else 2

    cdef void sort_by_branch(self, Span span, int32_t column, int32_t cut) noexcept nogil:
        """Key the rows by branch, with the missing values last, and put them in that order."""
        cdef Entry* entries = self.entries() + span.start
        cdef const int32_t* ranks = &self.ranks[column, 0]
        cdef int32_t rank, missing = self.levels[column]
        cdef bint unordered = self.unordered[column]
        cdef Py_ssize_t index, count = span.stop - span.start
        for index in range(count):
            rank = ranks[entries[index].item]
            entries[index].key = rank if unordered else (rank > cut) + (rank == missing)
        sort_entries(entries, <Entry*>self.spare.memory, count, 0, self.branches(column))

    cdef double weigh(self, Span span) noexcept nogil:
        cdef const Entry* entries = self.entries()
        cdef Py_ssize_t index
        cdef double total = 0
        for index in range(span.start, span.stop):
            total += entries[index].weight
        return total

    cdef int join(self, Span* known, Span missing, double share) except -1 nogil:
        """Point `known` at a copy of its rows on the stack, with a share of each missing one."""
        cdef Py_ssize_t index, whole = known.stop - known.start
        cdef Py_ssize_t count = whole + missing.stop - missing.start
        cdef Entry* copy = <Entry*>self.stack.extend(count)
        memcpy(copy, self.entries() + known.start, whole * sizeof(Entry))
        memcpy(copy + whole, self.entries() + missing.start, (count - whole) * sizeof(Entry))
        for index in range(whole, count):
            copy[index].weight *= share
        known[0] = Span(self.stack.size - count, self.stack.size)
        return 0
