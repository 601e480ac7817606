"""A finished draft as arrays: each node that rows reach, with its test and its classes."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from spinney.core.multiway.buffer cimport Buffer
from spinney.core.multiway.descent cimport NONE, Descent, Draft, Frame, Node

cdef struct Reached:
    double threshold
    double weight
    int64_t parent
    int32_t branch
    int32_t column
    int32_t rows
    int32_t classes
    # Of a numeric test: the highest rank that would go left, and the highest among its own rows.
    int32_t cut
    int32_t highest_left

cdef struct ClassShare:
    double share
    int64_t label

REACHED = np.dtype([
    ("threshold", "f8"), ("weight", "f8"), ("parent", "i8"),
    ("branch", "i4"), ("column", "i4"), ("rows", "i4"), ("classes", "i4"),
    ("cut", "i4"), ("highest_left", "i4"),
])
CLASS_SHARE = np.dtype([("share", "f8"), ("label", "i8")])


cdef class Recording(Descent):
    cdef Buffer reached, shares

    def __init__(self, Draft draft):
        super().__init__(draft)
        self.reached, self.shares = Buffer(sizeof(Reached)), Buffer(sizeof(ClassShare))

    def arrays(self):
        """The nodes, depth first, and one after another each node's `classes` shares."""
        return self.reached.as_array(REACHED), self.shares.as_array(CLASS_SHARE)

    cdef int arrive(self, Frame* frame) except -1 nogil:
        cdef const Node* node = self.draft.at(frame.node)
        cdef Py_ssize_t slot, earlier = self.shares.size
        cdef double share
        self.sample.tally(frame.span)
        for slot in range(self.sample.present):
            share = self.sample.totals[slot] / self.sample.weight
            if share > 0:
                (<ClassShare*>self.shares.extend(1))[0] = ClassShare(
                    share, self.sample.class_in[slot]
                )
        frame.record = self.reached.size
        (<Reached*>self.reached.extend(1))[0] = Reached(
            node.threshold, self.sample.weight, (frame - 1).record if frame.record else NONE,
            node.branch, node.column, frame.span.stop - frame.span.start,
            self.shares.size - earlier, 0, 0,
        )
        if node.column != NONE and not self.sample.unordered[node.column]:
            self.note_cut(frame, node)
        return 0

    cdef void note_cut(self, const Frame* frame, const Node* node) noexcept nogil:
        cdef Reached* reached = <Reached*>self.reached.memory + frame.record
        cdef Py_ssize_t index
        cdef int32_t rank
        reached.cut = node.cut
        for index in range(frame.span.start, frame.span.stop):
            rank = self.sample.ranks[node.column, self.sample.entries()[index].item]
            reached.highest_left = max(reached.highest_left, rank if rank <= node.cut else 0)
