"""How ID3 and C4.5 choose each node's test."""

import numpy as np

from libc.math cimport log2
from libc.stdint cimport int32_t, uint8_t

from spinney.core.multiway.buffer cimport Buffer
from spinney.core.multiway.descent cimport NONE, Descent, Draft, Frame, Node
from spinney.core.multiway.sample cimport SMALL
from spinney.core.multiway.search cimport Limits, Score, Search

cdef extern from "midpoint.h" nogil:
    double midpoint(double below, double above)

cdef double ID3_TIE = 1e-9
# C4.5's own constants.
cdef double VALUE_GAP = 1e-5
cdef double SIDE_SHARE = 0.1
cdef double AVERAGE_SLACK = 1e-3
cdef double COLLAPSE_SLACK = 1e-3


cdef class Growth(Descent):
    cdef Search search
    cdef Py_ssize_t max_depth

    cdef bint at_depth_limit(self) noexcept nogil:
        # The path includes the node itself.
        return self.path.size > self.max_depth

    cdef double set_test(
        self, Node* node, int32_t column, Score score, double tolerance
    ) noexcept nogil:
        """Cut midway. Returns the table's largest value that is at most that, to `tolerance`."""
        node.column = column
        if self.sample.unordered[column]:
            return 0
        cdef const double* values = &self.sample.values[self.sample.value_starts[column]]
        cdef int32_t middle, above = score.above
        node.cut = score.below
        node.threshold = midpoint(values[node.cut], values[above])
        while above - node.cut > 1:
            middle = node.cut + (above - node.cut) // 2
            if values[middle] <= node.threshold + tolerance:
                node.cut = middle
            else:
                above = middle
        return values[node.cut]


cdef class ID3Growth(Growth):
    def __init__(self, Draft draft, Py_ssize_t max_depth):
        super().__init__(draft)
        self.max_depth = max_depth
        margins = np.zeros(self.sample.levels.shape[0])
        self.search = Search(self.sample, Limits(0, 0, ID3_TIE, 0), margins)

    cdef int arrive(self, Frame* frame) except -1 nogil:
        cdef Score score, best = Score(False, 0, 0, 0, 0, 0)
        cdef int32_t column, winner = NONE
        self.sample.tally(frame.span)
        if self.sample.present == 1 or self.at_depth_limit():
            return 0
        self.search.load(frame.span, self.path.size)
        for column in range(self.sample.levels.shape[0]):
            if self.sample.cancelled():
                return 0
            score = self.search.score(column)
            if score.gain > best.gain + ID3_TIE:
                best, winner = score, column
        if best.gain >= SMALL:
            self.set_test(self.draft.at(frame.node), winner, best, 0)
        return 0


cdef class C45Growth(Growth):
    """It also collapses, on the way back, every subtree that mends no training error.

    `exact` marks the columns whose values are compared without tolerance, and `averaged` those
    that count towards the average gain.
    """

    cdef const uint8_t[::1] exact, averaged
    cdef Buffer scores

    def __init__(self, Draft draft, Py_ssize_t max_depth, double min_cases, exact, averaged):
        super().__init__(draft)
        self.max_depth, self.exact, self.averaged = max_depth, exact, averaged
        classes = np.count_nonzero(np.bincount(self.sample.labels))
        limits = Limits(min_cases, SIDE_SHARE / classes, SMALL, SMALL)
        self.search = Search(self.sample, limits, np.where(exact, 0, VALUE_GAP))
        self.scores = Buffer(sizeof(Score))
        self.scores.extend(self.exact.shape[0])

    cdef int arrive(self, Frame* frame) except -1 nogil:
        self.sample.tally(frame.span)
        frame.error = self.sample.error
        if 2 * self.search.limits.min_cases - self.sample.weight > SMALL or frame.error < SMALL:
            return 0
        if self.at_depth_limit():
            return 0
        self.search.load(frame.span, self.path.size)
        cdef int32_t winner = self.choose()
        cdef Node* node = self.draft.at(frame.node)
        if winner != NONE:
            node.threshold = self.set_test(
                node, winner, (<Score*>self.scores.memory)[winner],
                0 if self.exact[winner] else SMALL,
            )
        return 0

    cdef Score corrected_score(self, int32_t column) noexcept nogil:
        """A cut pays for the bits that it takes to say which of the admissible ones it is."""
        cdef Score score = self.search.score(column)
        if score.valid and not self.sample.unordered[column]:
            score.gain -= log2(score.cuts) / self.sample.weight
            score.valid = score.gain >= SMALL
        return score

    cdef int32_t choose(self) noexcept nogil:
        """The column with the best gain ratio, among those of at least average gain."""
        cdef Score* scores = <Score*>self.scores.memory
        cdef int32_t column, counted = 0, winner = NONE
        cdef double ratio, best = 0, total = 0
        for column in range(self.scores.size):
            if self.sample.cancelled():
                return NONE
            scores[column] = self.corrected_score(column)
            if scores[column].valid and self.averaged[column]:
                total += scores[column].gain
                counted += 1
        if not counted:
            return NONE
        for column in range(self.scores.size):
            if not scores[column].valid or scores[column].split_information < SMALL:
                continue
            ratio = scores[column].gain / (scores[column].split_information / self.sample.weight)
            if scores[column].gain >= total / counted - AVERAGE_SLACK and ratio - best > SMALL:
                best, winner = ratio, column
        return winner

    cdef int depart(self, Frame* frame) except -1 nogil:
        cdef Node* node = self.draft.at(frame.node)
        # C4.5 collapses from the root down, so a parent sees the error from before any collapse.
        frame.result = frame.error if node.column == NONE else frame.below
        if frame.result >= frame.error - COLLAPSE_SLACK:
            node.column = node.child = NONE
            self.draft.nodes.size = frame.node + 1
        return False
