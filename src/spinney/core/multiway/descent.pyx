"""A tree in the making, and the depth-first flow of the rows through it."""

from spinney.core.multiway.entries cimport Entry
from spinney.core.multiway.sample cimport SMALL


cdef class Draft:
    """Tests only: weights and classes are worked out from the rows whenever they are needed."""

    def __init__(self, Sample sample):
        self.sample = sample
        self.nodes = Buffer(sizeof(Node))
        self.add_leaf(0, NONE)

    cdef Py_ssize_t add_leaf(self, int32_t branch, Py_ssize_t sibling) except -1 nogil:
        cdef Node* leaf = <Node*>self.nodes.extend(1)
        leaf[0] = Node(0, NONE, 0, branch, NONE, sibling, Span(0, 0))
        return self.nodes.size - 1

    cdef Py_ssize_t child_after(
        self, Py_ssize_t node, Py_ssize_t earlier, int32_t branch
    ) except -1 nogil:
        """The child on a branch, sought from an `earlier` one or NONE. An empty one is added."""
        cdef Py_ssize_t child = self.at(node).child if earlier == NONE else self.at(earlier).sibling
        while child != NONE and self.at(child).branch < branch:
            earlier, child = child, self.at(child).sibling
        if child != NONE and self.at(child).branch == branch:
            return child
        child = self.add_leaf(branch, child)
        if earlier == NONE:
            self.at(node).child = child
        else:
            self.at(earlier).sibling = child
        return child


cdef class Descent:
    """Visits every node that rows reach. Growing, pruning and recording are its subclasses."""

    def __init__(self, Draft draft):
        self.draft, self.sample = draft, draft.sample
        self.path = Buffer(sizeof(Frame))

    def from_root(self):
        cdef Span every_row = Span(0, self.sample.labels.shape[0])
        with nogil:
            self.run(0, every_row)

    cdef int arrive(self, Frame* frame) except -1 nogil:
        """Called before the node's rows are divided. It may give the node a test."""
        return 0

    cdef int depart(self, Frame* frame) except -1 nogil:
        """Called after the node's children. Returns whether to visit the node afresh."""
        return False

    cdef double run(self, Py_ssize_t node, Span span) except? -1 nogil:
        """Send the rows through a subtree, and return its `result`. They come back reordered."""
        cdef Frame* frame
        self.enter(node, span)
        while not self.sample.cancelled():
            frame = <Frame*>self.path.memory + self.path.size - 1
            self.sample.stack.size = frame.stack_size
            if self.enter_branch(frame):
                continue
            self.path.size -= 1
            if self.depart(frame):
                self.enter(frame.node, frame.span)
            elif self.path.size:
                report(frame, frame - 1)
            else:
                return frame.result
        return 0

    cdef int enter(self, Py_ssize_t node, Span span) except -1 nogil:
        cdef Frame* frame = <Frame*>self.path.extend(1)
        frame.node, frame.span, frame.stack_size = node, span, self.sample.stack.size
        frame.waiting = frame.shared = Span(span.stop, span.stop)
        frame.last_child = frame.heaviest = NONE
        frame.weight = frame.result = frame.below = frame.heaviest_weight = 0
        self.arrive(frame)
        cdef const Node* test = self.draft.at(node)
        if test.column == NONE:
            return 0
        self.sample.sort_by_branch(span, test.column, test.cut)
        cdef const Entry* entries = self.sample.entries()
        cdef int32_t missing = self.sample.branches(test.column)
        cdef Py_ssize_t known_stop = span.stop
        if self.sample.shares_missing:
            while known_stop > span.start and entries[known_stop - 1].key == missing:
                known_stop -= 1
        frame.waiting, frame.shared = Span(span.start, known_stop), Span(known_stop, span.stop)
        if known_stop < span.stop:
            frame.known_weight = self.sample.weigh(frame.waiting)
        return 0

    cdef int enter_branch(self, Frame* frame) except -1 nogil:
        """Go down the node's next branch that has rows, if there is one."""
        cdef const Entry* entries = self.sample.entries()
        cdef Span span = Span(frame.waiting.start, frame.waiting.start)
        cdef bint sharing = frame.shared.start < frame.shared.stop
        cdef bint evenly = sharing and frame.known_weight < SMALL
        cdef int32_t branch, branches
        cdef double share = 0
        if evenly:
            branch = 0 if frame.last_child == NONE else self.draft.at(frame.last_child).branch + 1
            branches = self.sample.branches(self.draft.at(frame.node).column)
            if branch == branches:
                return False
            share = 1.0 / branches
        elif span.start < frame.waiting.stop:
            branch = entries[span.start].key
        else:
            return False
        while span.stop < frame.waiting.stop and entries[span.stop].key == branch:
            span.stop += 1
        frame.waiting.start = span.stop
        if sharing and not evenly:
            share = self.sample.weigh(span) / frame.known_weight
        if share > SMALL:
            self.sample.join(&span, frame.shared, share)
        frame.last_child = self.draft.child_after(frame.node, frame.last_child, branch)
        self.enter(frame.last_child, span)
        return True


cdef inline void report(const Frame* child, Frame* parent) noexcept nogil:
    parent.below += child.result
    # The last of equally heavy children counts as the heaviest.
    if parent.heaviest_weight - child.weight < SMALL:
        parent.heaviest, parent.heaviest_weight = child.node, child.weight
        parent.heaviest_result = child.result
