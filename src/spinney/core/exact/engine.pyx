"""The grower in engine_c/, on numpy arrays. It trusts `learn.grower` for their types and sizes."""

from concurrent.futures import CancelledError

import numpy as np

from spinney.core.tree.steps cimport address

from spinney.base.arrays import STEP


cdef tuple criterion_names():
    cdef list names = []
    while criterion_at(len(names)) != NULL:
        names.append(criterion_name(criterion_at(len(names))).decode())
    return tuple(names)


CRITERIA = criterion_names()
WIDEST_VECTORS = widest_vectors()


cdef const Criterion* criterion_named(name, bint classes) except NULL:
    if name not in CRITERIA:
        raise ValueError(f"The criterion {name!r} is unknown. Use one of {', '.join(CRITERIA)}.")
    cdef const Criterion* criterion = criterion_at(CRITERIA.index(name))
    if criterion_classifies(criterion) != classes:
        task = "classification" if classes else "regression"
        raise ValueError(f"The criterion {name!r} is not for {task}.")
    return criterion


cdef Grid grid_of(array):
    cdef size_t start = array.ctypes.data
    return Grid(<const char*>start, array.strides[0], array.strides[1], array.itemsize)


cdef Compressed compressed_of(arrays):
    return Compressed(
        <int64_t*>address(arrays[0]), <int32_t*>address(arrays[1]), <double*>address(arrays[2])
    )


cdef check(Outcome outcome):
    if outcome == CANCELLED:
        raise CancelledError
    if outcome == OUT_OF_MEMORY:
        raise MemoryError("There is not enough memory to grow the tree.")


cdef class Engine:
    """One table and its rules, with the idle workers that trees take turns to use."""

    cdef Problem problem
    cdef object data, ordered
    cdef list idle

    def __init__(self, data, rules, Vectors vectors):
        self.data, self.idle = data, []
        cdef Problem* problem = &self.problem
        problem.rules, problem.vectors = vars(rules), vectors
        problem.criterion = criterion_named(rules.criterion, data.class_count > 0)
        problem.rows, problem.outputs = data.targets.shape
        problem.columns, problem.class_count = len(data.categories), data.class_count
        if data.cells is None:
            problem.by_row = compressed_of(data.by_row)
            problem.by_column = compressed_of(data.by_column)
        else:
            problem.cells = grid_of(data.cells)
        if data.ranks is not None:
            problem.ranks = grid_of(data.ranks)
            problem.distinct = <uint32_t*>address(data.distinct)
            problem.lowered = <uint8_t*>address(data.lowered)
            problem.most_distinct = data.distinct.max()
        problem.gaps = <uint8_t*>address(data.gaps)
        problem.categories = <int32_t*>address(data.categories)
        problem.monotone = <int8_t*>address(data.monotone)
        problem.any_gaps, problem.any_categories = data.gaps.any(), data.categories.any()
        problem.targets, problem.unit = <double*>address(data.targets), data.unit
        self.ordered = np.flatnonzero(data.categories).tolist() if problem.rules.tree_orders else []


cdef class WorkerHandle:
    cdef Worker* worker

    def __dealloc__(self):
        if self.worker != NULL:
            free_worker(self.worker)


cdef class Growth:
    """One tree being grown. Threads may call `grow` at once, each with its own worker number."""

    cdef Engine engine
    cdef TreeRows tree
    cdef list handles
    cdef object keep
    cdef readonly object orders

    def __init__(self, Engine engine, uint64_t seed, weighting, int workers, cancel):
        counts, weights, unit = weighting
        self.engine, self.orders = engine, {}
        self.tree.seed, self.tree.weight_unit = seed, unit
        self.tree.counts = <int32_t*>address(counts)
        self.tree.weights = <double*>address(weights)
        pointers = np.zeros(engine.problem.columns, dtype=np.uintp) if engine.ordered else None
        self.tree.orders = <int32_t**>address(pointers)
        for column in engine.ordered:
            # The engine keeps the position of a missing cell before the first category's.
            self.orders[column] = np.empty(engine.problem.categories[column] + 1, np.int32)[1:]
            self.tree.orders[<Py_ssize_t>column] = <int32_t*>address(self.orders[column])
        self.keep = (weighting, pointers, cancel)
        self.handles = []
        cdef WorkerHandle handle
        for _ in range(workers):
            try:
                handle = engine.idle.pop()
            except IndexError:
                handle = WorkerHandle()
                handle.worker = new_worker(&engine.problem)
                check(GROWN if handle.worker != NULL else OUT_OF_MEMORY)
            clear_worker(handle.worker, &self.tree, <int32_t*>address(cancel))
            self.handles.append(handle)

    cdef Worker* worker(self, Py_ssize_t number) except NULL:
        return (<WorkerHandle>self.handles[number]).worker

    def start_tree(self):
        """Returns the root's task."""
        cdef Task root
        cdef Worker* worker = self.worker(0)
        cdef Outcome outcome
        with nogil:
            outcome = start_tree(worker, &root)
        check(outcome)
        return root

    def grow(self, Py_ssize_t number, Task task, uint32_t handed_rows):
        """Returns the subtree's root, and any tasks that were left for other workers."""
        cdef Task handed[2]
        cdef Worker* worker = self.worker(number)
        cdef Outcome outcome
        with nogil:
            outcome = grow(worker, &task, handed_rows, handed)
        check(outcome)
        return task.node, [handed[0], handed[1]] if handed[0].size else []

    def link_subtree(
        self, Py_ssize_t number, uint32_t node, uint32_t other_number, uint32_t other_node
    ):
        link_subtree(self.worker(number), node, other_number, other_node)

    def write_tree(self, size_t root_number, bint with_below):
        """The tree's arrays by name. The growth is then over."""
        cdef Py_ssize_t number, count = len(self.handles)
        pointers = np.empty(count, dtype=np.uintp)
        cdef Worker** workers = <Worker**>address(pointers)
        for number in range(count):
            workers[number] = self.worker(number)
        arrays = allocate(&self.engine.problem, tree_sizes(workers, count), with_below)
        cdef TreeArrays out = TreeArrays(
            steps=<Step*>address(arrays["steps"]),
            rows=<int32_t*>address(arrays["rows"]),
            class_ids=<int32_t*>address(arrays.get("class_ids")),
            subset_codes=<int32_t*>address(arrays.get("subset_codes")),
            class_starts=<int64_t*>address(arrays.get("class_starts")),
            subset_starts=<int64_t*>address(arrays.get("subset_starts")),
            weight=<double*>address(arrays["weight"]),
            values=<double*>address(arrays["values"]),
            impurity=<double*>address(arrays.get("impurity")),
            below=<double*>address(arrays.get("below")),
        )
        with nogil:
            write_tree(workers, root_number, &out)
        self.engine.idle.extend(self.handles)
        self.handles = []
        return arrays


cdef dict allocate(const Problem* problem, Sizes sizes, bint with_below):
    arrays = {
        "steps": np.empty(sizes.nodes, STEP),
        "rows": np.empty(sizes.records, np.int32),
        "weight": np.empty(sizes.records),
    }
    if problem.class_count:
        arrays["values"] = np.empty(sizes.entries)
        arrays["class_ids"] = np.empty(sizes.entries, np.int32)
        arrays["class_starts"] = np.empty(sizes.records + 1, np.int64)
    else:
        arrays["values"] = np.empty((sizes.records, problem.outputs))
    if not problem.class_count or keeps_inner_records(problem):
        arrays["impurity"] = np.empty(sizes.records)
    if sizes.subsets:
        arrays["subset_starts"] = np.empty(sizes.subsets + 1, np.int64)
        arrays["subset_codes"] = np.empty(sizes.subset_codes, np.int32)
    if with_below:
        arrays["below"] = np.empty(sizes.nodes)
    return arrays
