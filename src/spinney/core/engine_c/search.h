/* Finding a node's cut. */
#ifndef SPINNEY_SEARCH_H
#define SPINNEY_SEARCH_H

#include "columns.h"
#include "items.h"

/* Of tied columns, the one with the lowest priority wins. No two have the same. */
#define SCRAMBLE(bits)                                                                             \
    (bits *= 0x9E3779B1u, bits ^= bits >> 15, bits *= 0x85EBCA77u, bits ^= bits >> 13, bits)

INLINE uint32_t priority_of(const Worker *worker, uint32_t column) {
    uint32_t bits = column + (uint32_t)worker->node.seed;
    return worker->problem->rules.random_ties ? SCRAMBLE(bits) : column;
}

/* search.c */
void decide_column(Worker *worker, uint32_t column);
bool find_cut(Worker *worker, Cut *cut);

/* The vector searches apply. */
bool complete; /* Inner nodes keep their records. */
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
uint32_t loaded;         /* The column whose ranks are in their buffer, or NO_COLUMN. */
double threshold;        /* The random one of the column last loaded. */
uint32_t category_count; /* Present in the column last ordered. */
uint32_t sparse_columns; /* With entries in the node, if it was transposed. */
uint32_t last_stamp;     /* Marks its rows, if it was not. */
bool transposed;

size_t bud_count, entry_count;
Sizes sizes;
}
;

/* worker.c */
void prepare_worker(Worker *worker);
void enlarge(Worker *worker, Buffer *buffer, size_t bytes, bool zeroed);

INLINE void *reserve(Worker *worker, Buffer *buffer, size_t bytes, bool zeroed) {
    if (__builtin_expect(bytes > buffer->size || !buffer->data, 0))
        enlarge(worker, buffer, bytes, zeroed);
    return buffer->data;
}

/* Room for `count` of a type in a named buffer, which keeps its content. */
#define ROOM(worker, name, type, count)                                                            \
    ((type *)reserve(worker, &(worker)->buffers.name, (size_t)(count) * sizeof(type), false))
/* The same, with any new part set to zero. */
#define ZEROED(worker, name, type, count)                                                          \
    ((type *)reserve(worker, &(worker)->buffers.name, (size_t)(count) * sizeof(type), true))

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

/* node.c */
void open_node(Worker *worker, const Task *task);
void record_node(Worker *worker, uint32_t bud);
double true_value(const Worker *worker, uint32_t output, double from_centre);
double loss_in_units(const Worker *worker, double loss, double unit);
Entry *new_entries(Worker *worker, uint32_t count);

/* harvest.c */
void settle_buds(Worker *worker, uint32_t first);

/* The vector searches, compiled once for each instruction set. Each gives the decider the cuts
   that may win. If `sole` is not NULL and the winner is already certain, it puts it there instead
   and returns true. */
typedef bool Search(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole);
Search small_portable, small_avx2, small_avx512, small_avx512_narrow;
Search buckets_portable, buckets_avx2, buckets_avx512_narrow;
Search random_portable, random_avx2, random_avx512, random_avx512_narrow;

/* The small-node search keeps a row's position in this many bits, under its rank. */
enum { POSITION_BITS = 8, SMALL_NODE_MOST = 1 << POSITION_BITS, MOST_CHANNELS = 24 };

#endif
