/* A worker: the node that it is splitting, its scratch space, and the nodes that it has grown. */
#ifndef SPINNEY_WORKER_H
#define SPINNEY_WORKER_H

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <string.h>

#include "criteria/criterion.h"
#include "engine.h"
#include "mixing.h"

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Checked under `make sanitize`. Not `assert`: whether NDEBUG is set is up to Python's build. */
#if defined(SPINNEY_ASSERTIONS)
#undef NDEBUG
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

/* Cuts whose gains differ by less than this share of the node's loss are tied. */
#define TIE_BAND 1e-10
/* Sums of weights this close, as a share, are equal. A sum of n is off by at most n 2^-53, so that
   is sure to cover 9,000 rows, and covers their square if the roundings are independent. */
#define WEIGHT_TOLERANCE 1e-12
/* Scaled weights are kept above this, so that a division by one stays finite. */
#define LEAST_WEIGHT 1e-300
#define LN_2 0.693147180559945309417

/* The draws that a node makes from its seed start at these counters. */
#define DRAW_CHILDREN ((uint64_t)1 << 32)
#define DRAW_THRESHOLDS ((uint64_t)2 << 32)
#define DRAW_ORDERS ((uint64_t)3 << 32)

/* An array that grows by RESERVE, and is freed with the worker. */
#define BUFFER(type)                                                                               \
    struct {                                                                                       \
        type *data;                                                                                \
        size_t bytes;                                                                              \
    }

/* A list of columns is padded by this, for a vector to be read from any place in it. */
enum { MOST_LANES = 16 };
/* Of outputs or classes, where a vector search keeps a sum for each. */
enum { MOST_CHANNELS = 24 };

/* The node being split. Its weights and targets are scaled by powers of two where their size
   demands it, so that no product overflows or vanishes. */
typedef struct {
    Sample *samples;
    uint32_t start, size;
    uint32_t spent; /* As in its task. A search adds what it finds. */
    uint64_t seed, ones;
    double lower, upper;
    const double *weights; /* NULL where the samples' counts are the weights. */
    double weight_scale, target_scale;
    double weight, lightest, heaviest;
    double range;   /* No target is further than this from its pivot. */
    double loss;    /* Weight times impurity, summed over the outputs. */
    double squares; /* Under regression or two classes, the squared error. */
    bool pure;
    uint32_t classes; /* How many are present. */
} Node;

/* A way to split the node. */
typedef struct {
    uint32_t column;
    uint32_t rank;   /* Ranks up to this go to the first child. */
    uint32_t subset; /* If not 0, a bit for each present category that has rank 1, not 2. */
    bool missing_first;
    bool marked; /* The search has filled in `worker->sides`. */
    double gain;
    double threshold; /* Of a random cut. */
} Cut;

/* How a cut parts the node's rows. */
typedef struct {
    uint64_t *firsts;      /* A bit for each position, set if it goes to the first child. */
    uint32_t size;         /* Of that child. */
    bool missing;          /* Whether any row is missing in the column. */
    uint64_t below, above; /* Keys of the nearest rank on each side, over a row that has it. */
} Sides;

/* Each part is sized by the file named above it, which also defines its `struct` types. */
struct Worker {
    const Problem *problem;
    const Criterion *criterion;
    const struct RowPasses *passes;
    TreeRows *tree;
    const volatile int32_t *cancel;
    jmp_buf escape; /* Where cancelling, or running out of memory, unwinds to. */
    struct Allocation *allocations;

    /* Facts about the problem. */
    bool scalar;   /* One output, scored as the squared error of one number: see `Criterion`. */
    bool summable; /* Rows may be added together into items. */
    bool keeps_inner_records;
    bool counts_classes; /* There are two, and the tree's weights are whole. */
    bool needs_gain;
    bool constrained;           /* A cut may be forbidden for more than its number of rows. */
    VectorSearch vector_search; /* The criterion's, if the problem allows one. */

    /* Room to sort in, for any file. A call into another file may overwrite or move it. */
    BUFFER(uint64_t) keys;

    /* The criterion's file. */
    void *criterion_state;

    /* node.c */
    Node node;
    struct Centre *centres; /* By output. */
    struct {
        double *weights;  /* By class; 0 for one that isn't in `list`. */
        uint32_t *list;   /* The classes present. */
        uint32_t *places; /* By class, its place in that list. */
        struct OutputClasses *outputs;
    } classes;

    /* grow.c */
    struct {
        BUFFER(Sample) samples;
        BUFFER(struct Split) frontier;
    } growth;

    /* partition.c */
    Sides sides;

    /* record.c */
    struct {
        BUFFER(struct GrownNode) nodes;
        BUFFER(struct Entry) entries;
        size_t node_count, entry_count;
    } grown;

    /* assemble.c */
    Sizes sizes;

    /* search.c */
    struct {
        uint32_t *columns; /* All of them, with the node's drawn ones first. */
        uint32_t drawn;
        BUFFER(uint32_t) swaps, kept;
    } search;

    /* decide.c */
    struct {
        BUFFER(Cut) candidates; /* The cuts that may yet win. */
        uint32_t count;
        double best_gain;
        BUFFER(double) gains, side_values;
    } decider;

    /* items.c */
    struct {
        BUFFER(Item) list;
        BUFFER(struct Cell) cells;
        BUFFER(uint32_t) ranks;
    } items;

    /* columns.c */
    struct {
        BUFFER(char) tree_ranks;
        BUFFER(uint32_t) ranks;
        BUFFER(double) values;
        uint32_t loaded;  /* The column that `ranks` holds, or NO_COLUMN. */
        double threshold; /* The random one of the column last loaded. */
    } column;

    /* categories.c */
    struct {
        uint32_t count; /* Present in the column last ordered. */
        BUFFER(uint32_t) codes, places, ranks;
        BUFFER(Item) items;
        BUFFER(double) scores, axis;
    } categories;

    /* sparse.c */
    struct {
        bool transposed;
        uint32_t column_count; /* With entries in the node, if it was transposed. */
        uint32_t last_stamp;   /* Marks its rows, if it was not. */
        BUFFER(uint32_t) columns, sizes, stamps;
        BUFFER(size_t) starts;
        BUFFER(struct Stored) node_entries, column_entries;
        BUFFER(double) values;
    } sparse;

    /* vectors/small.h. Here and below, vectors and their structs are as wide as the last search. */
    struct {
        BUFFER(uint32_t) keys;
        BUFFER(float) sums;
        BUFFER(struct Scan) scans;
    } small;

    /* vectors/buckets.h */
    struct {
        BUFFER(uint32_t) ranks;
        BUFFER(struct ClassRow) class_rows;
        BUFFER(int64_t) number_rows;
        BUFFER(struct Histogram) histograms;
        BUFFER(int32_t) cells, zeros;
        BUFFER(float) ceilings, shares, logs;
        BUFFER(uint64_t) queue;
    } buckets;

    /* vectors/random.h */
    struct {
        BUFFER(double) values;
        BUFFER(struct Term) terms;
    } random;
};

/* Zeros that last as long as the worker. */
void *allocate_zeros(Worker *worker, size_t bytes);
/* Moves `data` to more than `wanted` bytes, and updates `bytes`. */
void *enlarge(Worker *worker, void *data, size_t *bytes, size_t wanted, bool zeroed);

#define RESERVE_AS(worker, buffer, count, zeroed)                                                  \
    ({                                                                                             \
        size_t wanted_ = (size_t)(count) * sizeof *(buffer).data;                                  \
        if (__builtin_expect(wanted_ >= (buffer).bytes, 0))                                        \
            (buffer).data = enlarge(worker, (buffer).data, &(buffer).bytes, wanted_, zeroed);      \
        (buffer).data;                                                                             \
    })
/* The buffer's data, with room for `count` elements. It keeps its content, but may move. */
#define RESERVE(worker, buffer, count) RESERVE_AS(worker, buffer, count, false)
/* The same, with any new part set to zero. */
#define RESERVE_ZEROED(worker, buffer, count) RESERVE_AS(worker, buffer, count, true)

#define HOLDS(buffer, count) ((size_t)(count) * sizeof *(buffer).data <= (buffer).bytes)

INLINE void poll_cancel(Worker *worker) {
    if (__builtin_expect(*worker->cancel, 0)) longjmp(worker->escape, CANCELLED);
}

#endif
