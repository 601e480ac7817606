/* The CART grower, as engine.pyx sees it. ARCHITECTURE.md explains the method. */
#ifndef SPINNEY_ENGINE_H
#define SPINNEY_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tree/steps.h"

typedef struct Criterion Criterion; /* See criteria/criterion.h. */
/* The widest vector instructions to use. NO_SHORTLIST sends every cut to the decider. */
typedef enum { NO_SHORTLIST, PORTABLE, AVX2, AVX512 } Vectors;
typedef enum { GROWN, CANCELLED, OUT_OF_MEMORY } Outcome;

typedef struct {
    const char *start;
    ptrdiff_t row_stride, column_stride;
    int bytes; /* Of one cell. */
} Grid;

typedef struct {
    const int64_t *starts;
    const int32_t *indices;
    const double *values;
} Compressed;

typedef struct {
    bool random_cuts; /* One random threshold for each column. */
    bool random_ties; /* Tied columns are settled by a draw, not by their order. */
    bool tree_orders; /* Categories are ordered once for a tree, not in each node. */
    uint32_t max_depth, min_split, min_leaf, max_features;
    uint32_t max_leaves; /* If not 0, the tree grows best first. */
    double min_weight_share, min_decrease;
} Rules;

/* The training data and the rules. Nothing in it changes, so all threads share it. */
typedef struct {
    Rules rules;
    const Criterion *criterion;
    Vectors vectors;
    uint32_t rows, columns, outputs;
    uint32_t class_count;         /* All outputs' classes; 0 for regression. */
    Grid cells;                   /* A dense table's floats. */
    Grid ranks;                   /* Their ranks from 1, with 0 for missing. Not for random cuts. */
    Compressed by_row, by_column; /* A sparse table, twice. */
    const uint32_t *distinct;     /* For each column: its highest rank, */
    const uint8_t *gaps;          /* whether it may have missing cells, */
    const uint8_t *lowered;    /* whether its ranks are stored less 1 (NULL if no column's are), */
    const int32_t *categories; /* its number of unordered categories, or 0, */
    const int8_t *monotone;    /* and its constraint; NULL if no column has one. */
    bool any_gaps, any_categories;
    uint32_t most_distinct;
    const double *targets; /* Rows x outputs. A class is its position within `class_count`. */
    double unit;           /* The power of two in which impurities are recorded. */
} Problem;

typedef struct {
    double target; /* Of the first output. */
    uint32_t row, count;
} Sample;

/* One tree's rows. Threads that share a tree work on separate ranges of them. */
typedef struct {
    uint64_t seed;
    const int32_t *counts; /* For each row its whole weight, or 0 to leave it out. */
    const double *weights; /* If not NULL, these take the place of the counts that aren't 0. */
    double weight_unit;    /* What a weight of 1 stands for. */
    int32_t **orders;      /* For each column NULL, or room for its categories' positions. */
    Sample *samples;       /* A node's are parted in place. */
    /* A narrow table's ranks are copied, a row for each sample, and move with the samples. Then a
       node's lie together in memory. Otherwise this is zeros. */
    Grid ranks;
    uint32_t size, heaviest_count;
    double total_weight;
} TreeRows;

/* A node that waits to be split. */
typedef struct {
    uint32_t start, size, depth, node;
    uint32_t spent;       /* As bits, columns below 32 that are known to have no cut. */
    uint64_t count, ones; /* Its whole weight, and that of the second of two classes. */
    uint64_t seed;
    double lower, upper; /* Bounds on its value, from monotonic constraints above it. */
} Task;

typedef struct {
    size_t nodes, records, entries, subsets, subset_codes;
} Sizes;

/* The arrays of a `Tree`. Those that it doesn't need are NULL. */
typedef struct {
    Step *steps;
    int32_t *rows, *class_ids, *subset_codes;
    int64_t *class_starts, *subset_starts;
    double *weight, *values, *impurity;
    double *below; /* For each node, the highest training value of its first child. */
} TreeArrays;

/* A thread's scratch space, and the nodes that it has grown. */
typedef struct Worker Worker;

/* The rows of the table of criteria, and NULL after the last. */
const Criterion *criterion_at(size_t index);
const char *criterion_name(const Criterion *criterion);
bool criterion_classifies(const Criterion *criterion);
/* Whether the problem's trees have a record and an impurity for every node. */
bool keeps_inner_records(const Problem *problem);

Vectors widest_vectors(void);
Worker *new_worker(const Problem *problem);
void free_worker(Worker *worker);
void clear_worker(Worker *worker, TreeRows *tree, const volatile int32_t *cancel);

/* Fills in the rest of the worker's `TreeRows`, and gives the root. */
Outcome start_tree(Worker *worker, Task *root);
/* Grows the subtree, and sets `task->node` to its root. If `handed_rows` is not 0, two siblings of
   at least that size may be left in `handed` for any worker to grow; otherwise their size is 0. */
Outcome grow(Worker *worker, Task *task, uint32_t handed_rows, Task handed[2]);
/* Says which worker grew a subtree that `worker` handed on. */
void link_subtree(Worker *worker, uint32_t node, uint32_t other_worker, uint32_t other_node);
Sizes tree_sizes(Worker **workers, size_t count);
void write_tree(Worker **workers, size_t root_worker, const TreeArrays *out);

#endif
