/* What the grower's parts share. */
#ifndef SPINNEY_WORKER_H
#define SPINNEY_WORKER_H

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <string.h>

#include "engine.h"
#include "mixing.h"

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Cuts whose gains differ by less than this share of the node's loss are tied. */
#define TIE_BAND 1e-10
#define LN_2 0.693147180559945309417

/* The draws that a node makes from its seed start at these counters. */
#define DRAW_CHILDREN ((uint64_t)1 << 32)
#define DRAW_THRESHOLDS ((uint64_t)2 << 32)
#define DRAW_ORDERS ((uint64_t)3 << 32)

typedef struct {
    void *data;
    size_t size; /* In bytes. */
} Buffer;

/* The node being split. Its weights and targets are scaled by powers of two where their size
   demands it, so that no product overflows or vanishes. */
typedef struct {
    const Sample *samples;
    uint32_t size;
    uint64_t seed;
    double lower, upper;
    const double *weights; /* NULL where the samples' counts are the weights. */
    double weight_scale, target_scale;
    double weight, lightest, heaviest;
    double range; /* No target is further than this from its pivot. */
    double loss;  /* Weight times impurity, summed over the outputs. */
    bool pure;
    uint32_t classes; /* How many are present. */
} Node;

/* An output's centre is a pivot, which is one of its values, plus an offset. Subtracting them in
   turn loses nothing, however large the values are. */
typedef struct {
    double pivot, offset;
    uint32_t major; /* The heaviest class. */
} Centre;

/* A row of the node, or several with the same rank and class added together. */
typedef struct {
    uint32_t rank, rows, position, label;
    double weight, sum; /* The sum is of weight times centred target. */
} Item;

typedef struct {
    uint32_t column;
    uint32_t rank;   /* Ranks up to this go to the first child. */
    uint32_t subset; /* If not 0, a bit for each present category that has rank 1, not 2. */
    bool missing_first;
    double gain;
    double threshold; /* Of a random cut. */
    double middle; /* Between the children's values, under a monotonic constraint. */
} Cut;

/* Ranks in buckets: the first holds `low` and below, each later one 2^shift ranks, and the last
   also all above `high`. */
typedef struct {
    uint32_t low, high, shift;
} Bucketing;

enum { BUCKET_MERGED, BUCKET_KEPT, BUCKET_OPENED };

/* A node as grown, before the harvest puts it in its place. */
typedef struct {
    uint32_t code;
    uint32_t child;              /* The first of two; 0 for a leaf. */
    uint32_t below_row, above_row; /* The rows whose values lie nearest to the threshold. */
    uint32_t rows;
    uint32_t entries; /* Where its values start in the worker's entries; 0 if `number` has all. */
    double number, weight, impurity;
} Bud;

/* `code` of a bud that stands for bud `child` of worker `rows`. */
#define GRAFT UINT32_MAX
/* `below_row` of a bud whose `number` is final. */
#define NO_ROW UINT32_MAX

/* A list of a leaf's values or a subset's codes is an Entry with their count, then one each. */
typedef struct {
    uint32_t id;
    double value;
} Entry;

typedef struct {
    Buffer ranks, values, keys, items, gains, side_values, cells, cuts, columns, swaps, frontier;
    Buffer centres, class_weights, class_sides, class_terms, class_list, class_places;
    Buffer target_ranks, sorted_targets, prefix_tree;
    Buffer category_list, category_places, category_items, category_scores, category_ranks, axis;
    Buffer positions, sparse_entries, sparse_starts, sparse_sizes, sparse_columns, sparse_rows;
    Buffer lane_keys, lane_payload, lane_cells, lane_groups, lane_bounds, lane_list, lane_shares, lane_sides;
    Buffer fast_columns, buds, entries, samples;
} Buffers;

/* Whole-weighted sums of the targets' distances from an origin. */
typedef struct {
    double weight, sum, squares;
    bool varied; /* Whether any distance is not zero. */
} Sums;

typedef struct {
    uint32_t size;         /* Of the first child. */
    uint64_t below, above; /* Keys of the nearest rank on each side, over a row that has it. */
    uint64_t count;        /* The first child's whole weight. */
} Sides;

/* From lanes_rows.h, for nodes of more than FEW_ROWS. */
typedef struct {
    Sums (*sum)(const Sample *samples, size_t size, double origin);
    Sides (*part)(const Node *node, const uint32_t *ranks, const Cut *cut, Sample *children);
} RowPasses;

enum { FEW_ROWS = 24 };
extern const RowPasses row_passes_portable, row_passes_avx2, row_passes_avx512;

INLINE Sums sum_few_rows(const Sample *samples, size_t size, double origin) {
    Sums sums = {0};
    uint64_t differences = 0, bits;
    for (const Sample *sample = samples; sample < samples + size; sample++) {
        double distance = sample->target - origin, weight = sample->count;
        sums.weight += weight;
        sums.sum += weight * distance;
        sums.squares += weight * distance * distance;
        memcpy(&bits, &distance, sizeof bits);
        differences |= bits << 1;
    }
    sums.varied = differences;
    return sums;
}

struct Worker {
    const RowPasses *passes;
    const Problem *problem;
    Sapling *sapling;
    const volatile int32_t *cancel;
    jmp_buf escape;
    Buffers buffers;

    /* Facts about the problem. */
    bool scalar;      /* One output under squared error, or two classes under Gini. */
    bool summable;    /* Rows may be added together into items. */
    bool shortlisted; /* The vector searches apply. */
    bool complete;    /* Inner nodes keep their records. */
    bool needs_gain;

    Node node;
    Centre *centres;
    double *class_weights;  /* By class; 0 for one that isn't in `class_list`. */
    uint32_t *class_list;   /* The classes present. */
    uint32_t *class_places; /* By class, its place in that list. */
    uint32_t *columns;      /* All columns, with the node's drawn ones first. */
    uint32_t drawn;
    uint32_t cut_count; /* The cuts that may yet win. */
    double best_gain;
    uint32_t loaded;           /* The column whose ranks are in their buffer, or NO_COLUMN. */
    double threshold;          /* The random one of the column last loaded. */
    uint32_t category_count;   /* Present in the column last ordered. */
    uint32_t sparse_columns;   /* With entries in the node, if it was transposed. */
    uint32_t last_stamp;       /* Marks its rows, if it was not. */
    bool transposed;

    size_t bud_count, entry_count;
    Sizes sizes;
};

/* worker.c */
void prepare_worker(Worker *worker);
void enlarge(Worker *worker, Buffer *buffer, size_t bytes, bool zeroed);

INLINE void *reserve(Worker *worker, Buffer *buffer, size_t bytes, bool zeroed) {
    if (__builtin_expect(bytes > buffer->size || !buffer->data, 0))
        enlarge(worker, buffer, bytes, zeroed);
    return buffer->data;
}

/* Room for `count` of a type in a named buffer, which keeps its content. */
#define ROOM(worker, name, type, count) \
    ((type *)reserve(worker, &(worker)->buffers.name, (size_t)(count) * sizeof(type), false))
/* The same, with any new part set to zero. */
#define ZEROED(worker, name, type, count) \
    ((type *)reserve(worker, &(worker)->buffers.name, (size_t)(count) * sizeof(type), true))

#define NO_COLUMN UINT32_MAX
enum { RANK_PADDING = 64, ROWS_AHEAD = 24 };

/* Room for a rank for each of the node's rows, which may be read in blocks of RANK_PADDING. */
INLINE uint32_t *rank_room(Worker *worker) {
    worker->loaded = NO_COLUMN;
    return ROOM(worker, ranks, uint32_t, worker->node.size + RANK_PADDING);
}

INLINE void poll_cancel(Worker *worker) {
    if (__builtin_expect(*worker->cancel, 0)) longjmp(worker->escape, CANCELLED);
}

INLINE double weight_of(const Node *node, const Sample *sample) {
    if (!node->weights) return sample->count;
    double weight = node->weights[sample->row] * node->weight_scale;
    return MAX(weight, 1e-300);
}

INLINE double target_of(const Problem *problem, const Sample *sample, uint32_t output) {
    return output ? problem->targets[(size_t)sample->row * problem->outputs + output]
                  : sample->target;
}

INLINE double centred(const Node *node, const Centre *centre, double target) {
    return (target * node->target_scale - centre->pivot) - centre->offset;
}

INLINE void set_target(const Worker *worker, Item *item, const Sample *sample, uint32_t output) {
    double target = target_of(worker->problem, sample, output);
    /* Under regression the label says whether the target is above zero, which Poisson needs. */
    item->label = worker->problem->width ? (uint32_t)target : target > 0;
    item->sum = item->weight * centred(&worker->node, worker->centres + output, target);
}

INLINE Item item_of(const Worker *worker, uint32_t position, uint32_t rank) {
    const Sample *sample = worker->node.samples + position;
    Item item = {rank, 1, position, .weight = weight_of(&worker->node, sample)};
    set_target(worker, &item, sample, 0);
    return item;
}

/* Of tied columns, the one with the lowest priority wins. No two have the same. */
#define SCRAMBLE(bits) \
    (bits *= 0x9E3779B1u, bits ^= bits >> 15, bits *= 0x85EBCA77u, bits ^= bits >> 13, bits)

INLINE uint32_t priority_of(const Worker *worker, uint32_t column) {
    uint32_t bits = column + (uint32_t)worker->node.seed;
    return worker->problem->rules.random_ties ? SCRAMBLE(bits) : column;
}

INLINE const char *cell_at(const Grid *grid, uint32_t row, uint32_t column) {
    return grid->start + (ptrdiff_t)row * grid->row_stride + (ptrdiff_t)column * grid->column_stride;
}

INLINE uint32_t read_rank(const char *cell, int bytes) {
    return bytes == 1 ? *(const uint8_t *)cell
         : bytes == 2 ? *(const uint16_t *)cell
                      : *(const uint32_t *)cell;
}

INLINE double read_value(const char *cell, int bytes) {
    return bytes == 4 ? *(const float *)cell : *(const double *)cell;
}

INLINE const int32_t *order_of(const Worker *worker, uint32_t column) {
    return worker->sapling->orders ? worker->sapling->orders[column] : NULL;
}

/* An order has -1 before its first entry, for a missing cell. */
INLINE uint32_t rank_in(const int32_t *order, uint32_t rank) {
    return (uint32_t)(order[(ptrdiff_t)rank - 1] + 1);
}

INLINE double position_in(const int32_t *order, double code) {
    return code >= 0 ? order[(int32_t)code] : code;
}

/* Whether the column is split by a subset that is chosen in the node. */
INLINE bool has_subsets(const Worker *worker, uint32_t column) {
    return worker->problem->categories[column] && !worker->problem->rules.tree_orders;
}

/* In [least, most), unless they are equal. */
INLINE double random_threshold(const Worker *worker, uint32_t column, double least, double most) {
    double share = (double)(int64_t)(draw(worker->node.seed, DRAW_THRESHOLDS + column) >> 12) * 0x1p-52;
    double threshold = MAX(least, -DBL_MAX) * (1 - share) + MIN(most, DBL_MAX) * share;
    return least <= threshold && threshold < most ? threshold : least;
}

/* A random cut is a column of two ranks, which the decider then treats as any other. */
INLINE uint32_t side_of(double value, double threshold) { return (value == value) + (value > threshold); }

INLINE uint32_t bucket_of(Bucketing buckets, uint32_t rank) {
    uint32_t within = MIN(MAX(rank, buckets.low), buckets.high) - buckets.low;
    return (within + (1u << buckets.shift) - 1) >> buckets.shift;
}

/* The highest rank that a bucket can hold. */
INLINE uint32_t top_of(Bucketing buckets, uint32_t bucket) {
    bool last = bucket == bucket_of(buckets, buckets.high);
    return last ? INT32_MAX : buckets.low + (bucket << buckets.shift);
}

/* node.c */
void open_node(Worker *worker, const Task *task);
void record_node(Worker *worker, uint32_t bud);
double true_value(const Worker *worker, uint32_t output, double from_centre);
double loss_in_units(const Worker *worker, double loss, double unit);
Entry *new_entries(Worker *worker, uint32_t count);

/* Items from one end, and the cuts that follow them. The last item has no cut after it. */
#define FOR_EACH_CUT(items, count, direction, item, cut)                                        \
    for (ptrdiff_t step = 0, cut = (direction) > 0 ? 0 : (ptrdiff_t)(count) - 2;                \
         step + 1 < (ptrdiff_t)(count) && (item = (items) + cut + ((direction) < 0), true);     \
         step++, cut += (direction))

/* criteria.c and median.c */
void load_output(const Worker *worker, Item *items, uint32_t count, uint32_t output);
void score_cuts(Worker *worker, Item *items, uint32_t count, double *gains);
void side_values(Worker *worker, const Item *items, uint32_t count, double *first, double *second);
double poisson_term(double ratio);
double centre_on_median(Worker *worker, uint32_t output);
void median_side(Worker *worker, const Item *items, uint32_t count, int direction, uint32_t output,
                 double *scores, double *medians);

/* columns.c */
uint32_t *load_codes(Worker *worker, uint32_t column);
uint32_t *load_ranks(Worker *worker, uint32_t column);
uint32_t *load_sides(Worker *worker, const Cut *cut);
void rank_at_random(Worker *worker, uint32_t column, const double *values, uint32_t count,
                    uint32_t *ranks);

/* items.c */
typedef struct {
    Item *items; /* In rising rank, then the missing ones. There is room for those before it too. */
    uint32_t count, missing;
} Items;

Item *item_room(Worker *worker, size_t count);
Items items_by_rank(Worker *worker, const uint32_t *ranks);
Items items_by_bucket(Worker *worker, const uint32_t *ranks, Bucketing buckets,
                      const uint8_t *fates);

/* decide.c */
void offer_cut(Worker *worker, Cut cut);
void decide_items(Worker *worker, Items items, uint32_t column, uint32_t subset);
bool winning_cut(const Worker *worker, Cut *cut);

/* categories.c */
void order_for_tree(Worker *worker, uint32_t column, int32_t *order);
void decide_categories(Worker *worker, uint32_t column);
uint32_t *load_category_ranks(Worker *worker, const Cut *cut);
void record_subset(Worker *worker, const Cut *cut, Bud *bud);

/* sparse.c */
void open_sparse_node(Worker *worker);
void decide_sparse(Worker *worker, uint32_t column);
uint32_t *load_sparse_ranks(Worker *worker, uint32_t column);
double cell_value(const Problem *problem, uint32_t row, uint32_t column);

/* search.c */
void decide_column(Worker *worker, uint32_t column);
bool find_cut(Worker *worker, Cut *cut);

/* harvest.c */
void settle_buds(Worker *worker, uint32_t first);

/* partition.c */
uint32_t partition(Worker *worker, Cut *cut, Sample *children, Bud *split);

/* The vector searches, compiled once for each instruction set. Each gives the decider the cuts
   that may win. If `sole` is not NULL and the winner is already certain, it puts it there instead
   and returns true. */
typedef bool Search(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole);
Search small_portable, small_avx2, small_avx512, small_avx512_narrow;
Search buckets_portable, buckets_avx2, buckets_avx512_narrow;
Search random_portable, random_avx2, random_avx512, random_avx512_narrow;

/* The small-node search keeps a row's position in this many bits, under its rank. */
enum { POSITION_BITS = 8, SMALL_NODE_MOST = 1 << POSITION_BITS, MOST_CHANNELS = 24 };
/* A list of columns is padded by this, for a vector to be read from any place in it. */
enum { MOST_LANES = 16 };

#endif
