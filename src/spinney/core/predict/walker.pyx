"""Rows through a forest: the leaves that they reach, or the sum of those leaves' values."""

import numpy as np

from spinney.core.exact.problem import Vectors, chosen_vectors

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN, log2
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from spinney.core.predict.routing cimport Share, TreeView, add_blend, add_record, follow
from spinney.core.tree.steps cimport Step, address


cdef extern from "predict/lockstep.h" nogil:
    ctypedef struct Walk:
        const Step* at
        uint32_t cells
        uint32_t slot

    ctypedef struct Rows:
        const void* cells
        int bits
        int gaps

    void walk_in_lockstep(Walk* walks, size_t count, Rows rows, const Step** leaves)
    bint any_nan(Rows rows, size_t size)

cdef extern from "predict/walker_c/packed.h" nogil:
    enum:
        MOST_NODES, MOST_COLUMNS, MOST_CATEGORIES, BATCH_ROWS

    ctypedef struct Grid:
        const char* start
        Py_ssize_t row_stride, column_stride
        int bytes

    ctypedef struct Ordered:
        const int32_t* columns
        const int32_t* sizes
        Py_ssize_t count

    ctypedef struct Place:
        uint32_t node, row

    ctypedef struct Packed:
        pass

    Packed* make_packed(Grid, Py_ssize_t columns, Ordered, Py_ssize_t rows, Py_ssize_t nodes, int)
    void free_packed(Packed*)
    void load_rows(Packed*, Py_ssize_t first, Py_ssize_t rows)
    void load_tree(Packed*, const Step* steps, Py_ssize_t size, const int32_t** orders)
    bint keys_suffice(Packed*)
    void sort_rows(Packed*)
    size_t walk_batch(Packed*, Py_ssize_t done, const uint8_t* skip, Place* ends)

cdef enum:
    WALKS = 512  # rows, or rows x trees, in step at once
    SEARCHED_COLUMNS = 128
    # Each tree sees a block of the table before the next has its turn. The block should stay in the
    # cache, unless the trees are so large that it matters more to keep them there.
    SMALLEST_BLOCK = 1 << 15
    LARGEST_BLOCK = 1 << 20
    # Trees are packed again for each block, so it has twice as many rows as a tree has nodes,
    # within these numbers of cells.
    SMALLEST_PACKED_BLOCK = 1 << 16
    LARGEST_PACKED_BLOCK = 1 << 21
    FEWEST_PACKED_ROWS = 64
    # Sorting the rows pays in so many trees, if they are too large for the cache.
    SORTED_TREES = 16
    SORTED_NODES = 1 << 15


cdef class Block:
    """Some rows side by side: the matrix's own if `borrow` allows, or else a float64 copy."""

    cdef const float[:, :] singles
    cdef const double[:, :] doubles
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] indices
    cdef const double[::1] entries
    cdef int bits  # of a dense matrix's floats; 0 for a sparse one
    cdef object memory
    cdef double* cells
    cdef Py_ssize_t columns, capacity, first, rows
    cdef const char* borrowed
    cdef Rows walked

    def __init__(self, values, Py_ssize_t columns, Py_ssize_t rows, Py_ssize_t nodes, bint borrow):
        self.columns = columns
        cdef Py_ssize_t size = max(4 * nodes, <Py_ssize_t>SMALLEST_BLOCK)
        size = min(size, <Py_ssize_t>LARGEST_BLOCK)
        cdef Py_ssize_t blocks = 1 + rows * columns // size
        self.capacity = max(1, (rows + blocks - 1) // blocks)
        if isinstance(values, tuple):
            self.starts, self.indices, self.entries = values
        elif values.itemsize == 4:
            self.singles, self.bits = values, 32
        else:
            self.doubles, self.bits = values, 64
        if borrow and self.bits and values.flags.c_contiguous:
            self.borrowed = <char*>address(values)
            return
        self.memory = (np.empty if self.bits else np.zeros)(self.capacity * columns)
        self.cells = <double*>address(self.memory)

    cdef void scatter(self, bint clear) noexcept nogil:
        cdef Py_ssize_t row, entry
        for row in range(self.rows):
            for entry in range(self.starts[self.first + row], self.starts[self.first + row + 1]):
                self.cells[row * self.columns + self.indices[entry]] = (
                    0 if clear else self.entries[entry]
                )

    cdef void load(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row, column, columns = self.columns
        cdef double* cells = self.cells
        if not self.bits:
            self.scatter(True)
        self.first, self.rows = first, min(stop - first, self.capacity)
        if self.borrowed != NULL:
            self.walked = Rows(self.borrowed + first * columns * (self.bits // 8), self.bits, 1)
        else:
            self.walked = Rows(cells, 64, 1)
        if not self.bits:
            self.scatter(False)
            return
        for row in range(first, first + self.rows if self.borrowed == NULL else first):
            for column in range(columns):
                cells[column] = (
                    self.singles[row, column] if self.bits == 32 else self.doubles[row, column]
                )
            cells += columns
        # In a wide table, looking for gaps costs more than allowing for them.
        self.walked.gaps = columns > SEARCHED_COLUMNS or any_nan(self.walked, self.rows * columns)

    cdef void reorder(self, Py_ssize_t column, const int32_t* order, int32_t size) noexcept nogil:
        """Put a tree's own positions in place of a column's category codes."""
        cdef Py_ssize_t row
        cdef double code
        cdef bint gaps = False
        for row in range(self.rows):
            if self.bits == 32:
                code = self.singles[self.first + row, column]
            else:
                code = self.doubles[self.first + row, column]
            if order != NULL:
                code = order[<Py_ssize_t>code] if 0 <= code < size else -1
            gaps |= not code >= 0
            self.cells[row * self.columns + column] = code if code >= 0 else NAN
        self.walked.gaps |= gaps


cdef struct Request:
    double* sums  # rows x width, or NULL
    int32_t* nodes  # rows x trees, or NULL
    const uint8_t* skip  # trees x rows, or NULL
    Py_ssize_t rows
    double factor
    Share* stack
    const volatile int32_t* cancel


cdef inline bint cancelled(const Request* request) noexcept nogil:
    return request.cancel != NULL and request.cancel[0]


cdef class Walker:
    """Holds no state while it walks, so threads may share it.

    `tables`, if given, replaces each tree's values by a dense records x width array.
    """

    cdef object keep
    cdef TreeView* trees
    cdef Py_ssize_t count, columns, width, stack_size, nodes, most_nodes, categories
    cdef int32_t[::1] ordered, order_sizes
    cdef bint plain, packable

    def __init__(self, trees, Py_ssize_t columns, Py_ssize_t width, tables=None):
        sizes = {column: len(order) for tree in trees for column, order in tree.orders.items()}
        self.ordered = np.array(list(sizes), dtype=np.int32)
        self.order_sizes = np.array(list(sizes.values()), dtype=np.int32)
        self.count, self.columns, self.width = len(trees), columns, width
        views = np.zeros(self.count * sizeof(TreeView), dtype=np.uint8)
        orders = np.zeros(self.count * len(sizes), dtype=np.uintp)
        self.keep = (trees, tables, views, orders)
        self.trees = <TreeView*>address(views)
        self.plain = self.packable = True
        cdef TreeView* view
        cdef Py_ssize_t index, slot
        for index, tree in enumerate(trees):
            view = self.trees + index
            describe(view, tree, None if tables is None else tables[index], width)
            view.orders = <const int32_t**>address(orders) + index * self.ordered.shape[0]
            for slot, column in enumerate(sizes):
                view.orders[slot] = <const int32_t*>address(tree.orders.get(column))
            self.plain &= view.plain
            self.packable &= view.plain and len(tree.orders) == len(sizes)
            self.nodes += view.size
            self.most_nodes = max(self.most_nodes, view.size)
            if view.shares:
                self.stack_size = max(self.stack_size, view.size)
        self.categories = sum(sizes.values())
        self.packable &= (
            self.most_nodes <= MOST_NODES and columns <= MOST_COLUMNS
            and self.categories <= MOST_CATEGORIES
        )

    def __len__(self):
        return self.count

    def add(self, values, double[:, ::1] sums, span, double factor=1, skip=None, cancel=None):
        """Add to `sums` the trees' values, in tree order, for the rows in the range `span`."""
        stack = np.empty(self.stack_size * sizeof(Share), np.uint8) if self.stack_size else None
        self.run(values, span, Request(
            &sums[0, 0], NULL, <uint8_t*>address(skip), sums.shape[0], factor,
            <Share*>address(stack), <int32_t*>address(cancel),
        ))

    def locate(self, values, int32_t[:, ::1] nodes, span, cancel=None):
        """Write, for each row and tree, the node at which the row ends."""
        self.run(values, span, Request(
            NULL, &nodes[0, 0], NULL, nodes.shape[0], 1, NULL, <int32_t*>address(cancel)
        ))

    def packs(self, values, Py_ssize_t rows):
        """Whether so many rows are walked through packed trees."""
        if not self.packable or rows < FEWEST_PACKED_ROWS or isinstance(values, tuple):
            return False
        rows = self.packed_block(rows)
        # In units of what packing saves on one level of one walk.
        cost = (0.5 if chosen_vectors() >= Vectors.AVX2 else 1.3) * self.nodes
        cost += 0.5 * self.categories * self.count + rows * self.columns
        return cost < rows * self.count * log2(self.most_nodes)

    cdef Py_ssize_t packed_block(self, Py_ssize_t rows) noexcept:
        """How many of so many rows to take at once."""
        cdef Py_ssize_t size = 2 * (self.most_nodes + self.categories) * self.columns
        size = min(max(size, <Py_ssize_t>SMALLEST_PACKED_BLOCK), <Py_ssize_t>LARGEST_PACKED_BLOCK)
        cdef Py_ssize_t blocks = 1 + rows * self.columns // size
        return (rows + blocks - 1) // blocks

    cdef run(self, values, span, Request request):
        cdef Py_ssize_t first = span.start, stop = span.stop
        if self.packs(values, stop - first):
            first = self.run_packed(values, first, stop, request)
        if first < stop:
            self.run_in_place(values, first, stop, request)

    cdef run_packed(self, values, Py_ssize_t first, Py_ssize_t stop, Request request):
        """Returns the first row that it left undone."""
        cdef Py_ssize_t rows = self.packed_block(stop - first)
        cdef Packed* packed = make_packed(
            grid_of(values), self.columns,
            Ordered(&self.ordered[0], &self.order_sizes[0], self.ordered.shape[0]),
            rows, self.most_nodes, chosen_vectors(),
        )
        if packed == NULL:
            raise MemoryError("There is no memory to prepare a block of rows for prediction.")
        with nogil:
            while first < stop and not cancelled(&request):
                rows = min(rows, stop - first)
                load_rows(packed, first, rows)
                load_tree(packed, self.trees[0].steps, self.trees[0].size, self.trees[0].orders)
                if not keys_suffice(packed):
                    break
                if self.count >= SORTED_TREES and self.trees[0].size >= SORTED_NODES:
                    sort_rows(packed)
                self.walk_packed(packed, &request, first, rows)
                first += rows
            free_packed(packed)
        return first

    cdef void walk_packed(
        self, Packed* packed, const Request* request, Py_ssize_t first, Py_ssize_t rows
    ) noexcept nogil:
        """The rows and the first tree are loaded."""
        cdef Place ends[BATCH_ROWS]
        cdef const TreeView* tree
        cdef const uint8_t* skip = NULL
        cdef Py_ssize_t index, batch, count, end
        for index in range(self.count):
            if cancelled(request):
                return
            tree = self.trees + index
            if index:
                load_tree(packed, tree.steps, tree.size, tree.orders)
            if request.skip != NULL:
                skip = request.skip + index * request.rows + first
            for batch in range((rows + BATCH_ROWS - 1) // BATCH_ROWS):
                count = walk_batch(packed, batch * BATCH_ROWS, skip, ends)
                if request.nodes == NULL:
                    add_leaves(
                        tree[0], ends, count, request.factor, request.sums + first * self.width,
                        self.width,
                    )
                    continue
                for end in range(count):
                    request.nodes[(first + ends[end].row) * self.count + index] = ends[end].node

    cdef run_in_place(self, values, Py_ssize_t first, Py_ssize_t stop, Request request):
        cdef Py_ssize_t tree, together, slot
        cdef Block block = Block(
            values, self.columns, stop - first, self.trees[0].size,
            self.plain and not self.ordered.shape[0],
        )
        with nogil:
            while first < stop and not cancelled(&request):
                block.load(first, stop)
                # With few rows, several trees fill the lockstep instead.
                together = 1 if self.ordered.shape[0] else max(1, WALKS // block.rows)
                tree = 0
                while tree < self.count:
                    for slot in range(self.ordered.shape[0]):
                        block.reorder(
                            self.ordered[slot], self.trees[tree].orders[slot],
                            self.order_sizes[slot],
                        )
                    self.walk_block(block, &request, tree, min(tree + together, self.count))
                    tree += together
                first += block.rows

    cdef void walk_block(
        self, Block block, const Request* request, Py_ssize_t first_tree, Py_ssize_t stop_tree
    ) noexcept nogil:
        cdef Walk walks[WALKS]
        cdef const Step* ends[WALKS]
        cdef Py_ssize_t first = 0, rows, row, tree, count, slot
        cdef const uint8_t* skip = request.skip
        while first < block.rows:
            rows = min(block.rows - first, <Py_ssize_t>WALKS)
            count = slot = 0
            memset(ends, 0, rows * (stop_tree - first_tree) * sizeof(Step*))
            for tree in range(first_tree, stop_tree):
                for row in range(first, first + rows):
                    walks[count] = Walk(self.trees[tree].steps, row * self.columns, slot)
                    count += skip == NULL or not skip[tree * request.rows + block.first + row]
                    slot += 1
            if self.plain:
                walk_in_lockstep(walks, count, block.walked, ends)
            else:
                for slot in range(count):
                    ends[walks[slot].slot] = follow(
                        self.trees + first_tree + walks[slot].slot // rows,
                        walks[slot].at,
                        block.cells + walks[slot].cells,
                    )
            for tree in range(first_tree, stop_tree):
                self.deliver(block, request, tree, first, rows, ends + (tree - first_tree) * rows)
            first += rows

    cdef inline void deliver(
        self, Block block, const Request* request, Py_ssize_t index,
        Py_ssize_t first, Py_ssize_t rows, const Step** ends,
    ) noexcept nogil:
        cdef TreeView tree = self.trees[index]
        cdef Py_ssize_t row, width = self.width
        cdef double* sums
        if request.nodes != NULL:
            for row in range(rows):
                request.nodes[(block.first + first + row) * self.count + index] = (
                    ends[row] - tree.steps
                )
            return
        sums = request.sums + (block.first + first) * width
        for row in range(rows):
            if ends[row] == NULL:
                continue
            if tree.shares:
                request.stack[0] = Share(ends[row], request.factor)
                add_blend(
                    &tree, block.cells + (first + row) * self.columns, request.stack,
                    sums + row * width, width,
                )
            else:
                add_record(&tree, ends[row], request.factor, sums + row * width, width)


cdef inline void add_leaves(
    TreeView tree, Place* ends, Py_ssize_t count, double factor, double* sums, Py_ssize_t width
) noexcept nogil:
    """`add_record` for each of the `ends`, which it overwrites."""
    cdef Py_ssize_t index, mixed = 0, label
    cdef Place end
    cdef double shares[2]
    if tree.class_starts != NULL:
        # Leaves of one class go first, without a branch. The others add zero here.
        shares[0], shares[1] = factor, 0
        for index in range(count):
            end = ends[mixed] = ends[index]
            label = <Py_ssize_t>tree.steps[end.node].number
            sums[end.row * width + label + (label < 0)] += shares[label < 0]
            mixed += label < 0
        count = mixed
    for index in range(count):
        end = ends[index]
        add_record(&tree, tree.steps + end.node, factor, sums + end.row * width, width)


cdef Grid grid_of(values) except *:
    """The caller keeps `values` alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(values, &view, PyBUF_STRIDES)
    cdef Grid grid = Grid(<char*>view.buf, view.strides[0], view.strides[1], view.itemsize)
    PyBuffer_Release(&view)
    return grid


cdef describe(TreeView* view, tree, table, Py_ssize_t width):
    records = tree.records
    view.steps = <Step*>address(tree.steps)
    view.size = len(tree.steps)
    view.shares = tree.blends
    view.plain = tree.plain
    view.weight = <double*>address(records.weight)
    view.values = <double*>address(records.values if table is None else table)
    view.class_starts = <int64_t*>address(records.class_starts if table is None else None)
    view.class_ids = <int32_t*>address(records.class_ids)
    view.shortcut = table is None and width == 1
    view.subset_starts = <int64_t*>address(tree.subset_starts)
    view.subset_codes = <int32_t*>address(tree.subset_codes)
