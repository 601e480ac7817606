"""C4.5's pruning by a pessimistic estimate of the error, with subtree raising."""

from statistics import NormalDist

from libc.math cimport INFINITY, expm1, log, sqrt

from spinney.core.multiway.descent cimport NONE, Descent, Draft, Frame, Node
from spinney.core.multiway.sample cimport SMALL

# The smaller tree wins unless its estimate is worse by more than this many errors.
cdef double SLACK = 0.1 + SMALL


cdef class Estimate(Descent):
    """Its result is the sum of the leaves' estimated errors."""

    cdef double confidence, z

    def __init__(self, Draft draft, double confidence):
        super().__init__(draft)
        self.confidence, self.z = confidence, -NormalDist().inv_cdf(confidence)

    cdef double upper_limit(self, double weight, double error) noexcept nogil:
        """Wilson's upper confidence limit for a number of errors, with a continuity correction."""
        if error + 0.5 >= weight:
            return max(weight, error)
        cdef double rate = (error + 0.5) / weight, pull = self.z * self.z / weight
        cdef double margin = self.z * sqrt((rate * (1 - rate) + pull / 4) / weight)
        return weight * (rate + pull / 2 + margin) / (1 + pull)

    cdef void estimate_as_leaf(self, Frame* frame) noexcept nogil:
        self.sample.tally(frame.span)
        cdef double weight = self.sample.weight, error = self.sample.error
        frame.weight = weight
        if weight < SMALL:
            frame.own = 0
        elif error >= 1:
            frame.own = self.upper_limit(weight, error)
        else:
            # From the exact binomial limit for no error, in a straight line to that for one.
            frame.own = (1 - error) * weight * -expm1(log(self.confidence) / weight)
            frame.own += error * self.upper_limit(weight, 1)

    cdef int depart(self, Frame* frame) except -1 nogil:
        frame.result = frame.below
        if self.draft.at(frame.node).column == NONE:
            self.estimate_as_leaf(frame)
            frame.result = frame.own
        return False


cdef class ErrorPruning(Estimate):
    cdef Estimate trial
    cdef bint raising

    def __init__(self, Draft draft, double confidence, bint raising):
        super().__init__(draft, confidence)
        self.trial, self.raising = Estimate(draft, confidence), raising

    cdef int depart(self, Frame* frame) except -1 nogil:
        self.estimate_as_leaf(frame)
        frame.result = frame.own
        if self.draft.at(frame.node).column == NONE or frame.heaviest == NONE:
            return False
        cdef double raised = INFINITY
        cdef Node heaviest = self.draft.at(frame.heaviest)[0]
        # Raising a leaf is the same as becoming one.
        if self.raising and heaviest.column != NONE:
            raised = self.trial.run(frame.heaviest, frame.span)
        cdef Node* node = self.draft.at(frame.node)
        if frame.own < min(frame.below, raised) + SLACK:
            node.column = node.child = NONE
        elif raised < frame.below + SLACK:
            heaviest.branch, heaviest.sibling = node.branch, node.sibling
            node[0] = heaviest
            return True
        else:
            frame.result = frame.below
        return False
