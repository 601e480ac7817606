from libc.stdint cimport int32_t

from spinney.core.multiway.buffer cimport Buffer
from spinney.core.multiway.sample cimport Sample, Span

cdef enum:
    NONE = -1

# Only the branches that rows have reached are stored, as a list in order of branch, so a test of
# a column with thousands of categories costs no more than its rows.
cdef struct Node:
    double threshold
    int32_t column  # NONE at a leaf
    int32_t cut  # the highest rank that takes the first branch
    int32_t branch  # which of its parent's it is
    Py_ssize_t child
    Py_ssize_t sibling
    # Where the node's rows lay at the last visit of the pruning.
    Span span

# A node on the path from the root to the one being visited.
cdef struct Frame:
    Py_ssize_t node
    Span span
    Span waiting  # the rows of the branches still to be visited
    Span shared  # the rows that go down every branch
    double known_weight
    Py_ssize_t stack_size
    Py_ssize_t last_child
    # Set by a subclass, and passed up to the parent.
    double weight
    double result
    # A subclass's own notes: the node's error as a leaf, and its place among the records.
    double error
    Py_ssize_t record
    # Over the children visited so far.
    double below
    Py_ssize_t heaviest
    double heaviest_weight
    double heaviest_result


cdef class Draft:
    cdef Sample sample
    cdef Buffer nodes

    cdef inline Node* at(self, Py_ssize_t node) noexcept nogil:
        return <Node*>self.nodes.memory + node

    cdef Py_ssize_t add_leaf(self, int32_t branch, Py_ssize_t sibling) except -1 nogil
    cdef Py_ssize_t child_after(
        self, Py_ssize_t node, Py_ssize_t earlier, int32_t branch
    ) except -1 nogil


cdef class Descent:
    cdef Draft draft
    cdef Sample sample
    cdef Buffer path

    cdef int arrive(self, Frame* frame) except -1 nogil
    cdef int depart(self, Frame* frame) except -1 nogil
    cdef double run(self, Py_ssize_t node, Span span) except? -1 nogil
    cdef int enter(self, Py_ssize_t node, Span span) except -1 nogil
    cdef int enter_branch(self, Frame* frame) except -1 nogil
