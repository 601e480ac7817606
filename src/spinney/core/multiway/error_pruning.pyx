"""C4.5's pruning by a pessimistic estimate of the error, with subtree raising."""

from statistics import NormalDist

from libc.math cimport INFINITY, expm1, log, sqrt

from spinney.core.multiway.descent cimport NONE, Descent, Draft, Frame, Node
from spinney.core.multiway.sample cimport SMALL, Span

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

    cdef double estimate_tally(self) noexcept nogil:
        """The estimate for a leaf of the rows that the sample has just tallied."""
        cdef double weight = self.sample.weight, error = self.sample.error
        if weight < SMALL:
            return 0
        if error >= 1:
            return self.upper_limit(weight, error)
        # From the exact binomial limit for no error, in a straight line to that for one.
        cdef double faultless = weight * -expm1(log(self.confidence) / weight)
        return (1 - error) * faultless + error * self.upper_limit(weight, 1)

    cdef int depart(self, Frame* frame) except -1 nogil:
        frame.result = frame.below
        if self.draft.at(frame.node).column == NONE:
            self.sample.tally(frame.span)
            frame.result = self.estimate_tally()
        return False


cdef class Increase(Estimate):
    """Its result is what some more rows add to a pruned subtree's estimate.

    Without gaps, those rows change no shares, so the subtree's own rows can stay in their
    leaves. That saves a deep tree from taking time in the square of its depth for each row.
    """

    cdef int depart(self, Frame* frame) except -1 nogil:
        cdef const Node* node = self.draft.at(frame.node)
        frame.result = frame.below
        if node.column == NONE:
            self.sample.tally(node.span)
            frame.result = -self.estimate_tally()
            self.sample.add_to_tally(frame.span)
            frame.result += self.estimate_tally()
        return False


cdef class ErrorPruning(Estimate):
    """`gaps` says whether any column has a missing value."""

    cdef Estimate trial
    cdef bint raising, gaps

    def __init__(self, Draft draft, double confidence, bint raising, bint gaps):
        super().__init__(draft, confidence)
        self.trial = (Estimate if gaps else Increase)(draft, confidence)
        self.raising, self.gaps = raising, gaps

    cdef int depart(self, Frame* frame) except -1 nogil:
        self.draft.at(frame.node).span = frame.span
        self.sample.tally(frame.span)
        frame.weight, frame.result = self.sample.weight, self.estimate_tally()
        if self.draft.at(frame.node).column == NONE or frame.heaviest == NONE:
            return False
        cdef double raised = INFINITY
        # Raising a leaf is the same as becoming one.
        if self.raising and self.draft.at(frame.heaviest).column != NONE:
            raised = self.estimate_raised(frame)
        cdef Node* node = self.draft.at(frame.node)
        cdef Node heaviest = self.draft.at(frame.heaviest)[0]
        if frame.result < min(frame.below, raised) + SLACK:
            node.column = node.child = NONE
        elif raised < frame.below + SLACK:
            heaviest.branch, heaviest.sibling = node.branch, node.sibling
            node[0] = heaviest
            return True
        else:
            frame.result = frame.below
        return False

    cdef double estimate_raised(self, const Frame* frame) except? -1 nogil:
        """Of the heaviest child's subtree, if it had all the node's rows."""
        if self.gaps:
            return self.trial.run(frame.heaviest, frame.span)
        cdef Span heavy = self.draft.at(frame.heaviest).span
        cdef Span others = Span(frame.span.start, heavy.start)
        self.sample.join(&others, Span(heavy.stop, frame.span.stop), 1)
        cdef double increase = self.trial.run(frame.heaviest, others)
        self.sample.stack.size = frame.stack_size
        return frame.heaviest_result + increase
