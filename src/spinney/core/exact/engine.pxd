# The declarations of engine_c/engine.h, which says what each field means.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from spinney.core.tree.steps cimport Step


cdef extern from "exact/engine_c/engine.h" nogil:
    ctypedef struct Criterion:
        pass

    ctypedef enum Vectors:
        pass

    ctypedef enum Outcome:
        GROWN, CANCELLED, OUT_OF_MEMORY

    ctypedef struct Grid:
        const char* start
        Py_ssize_t row_stride, column_stride
        int bytes

    ctypedef struct Compressed:
        const int64_t* starts
        const int32_t* indices
        const double* values

    ctypedef struct Rules:
        bint random_cuts, random_ties, tree_orders
        uint32_t max_depth, min_split, min_leaf, max_features, max_leaves
        double min_weight_share, min_decrease

    ctypedef struct Problem:
        Rules rules
        const Criterion* criterion
        Vectors vectors
        uint32_t rows, columns, outputs, class_count
        Grid cells, ranks
        Compressed by_row, by_column
        const uint32_t* distinct
        const uint8_t* gaps
        const uint8_t* lowered
        const int32_t* categories
        const int8_t* monotone
        bint any_gaps, any_categories
        uint32_t most_distinct
        const double* targets
        double unit

    ctypedef struct TreeRows:
        uint64_t seed
        const int32_t* counts
        const double* weights
        double weight_unit
        int32_t** orders

    ctypedef struct Task:
        uint32_t start, size, depth, node, spent
        uint64_t count, ones, seed
        double lower, upper

    ctypedef struct Sizes:
        size_t nodes, records, entries, subsets, subset_codes

    ctypedef struct TreeArrays:
        Step* steps
        int32_t* rows
        int32_t* class_ids
        int32_t* subset_codes
        int64_t* class_starts
        int64_t* subset_starts
        double* weight
        double* values
        double* impurity
        double* below

    ctypedef struct Worker:
        pass

    const Criterion* criterion_at(size_t index)
    const char* criterion_name(const Criterion* criterion)
    bint criterion_classifies(const Criterion* criterion)
    bint keeps_inner_records(const Problem* problem)
    Vectors widest_vectors()
    Worker* new_worker(const Problem* problem)
    void free_worker(Worker* worker)
    void clear_worker(Worker* worker, TreeRows* tree, const int32_t* cancel)
    Outcome start_tree(Worker* worker, Task* root)
    Outcome grow(Worker* worker, Task* task, uint32_t handed_rows, Task* handed)
    void link_subtree(Worker* worker, uint32_t node, uint32_t other_worker, uint32_t other_node)
    Sizes tree_sizes(Worker** workers, size_t count)
    void write_tree(Worker** workers, size_t root_worker, const TreeArrays* out)
