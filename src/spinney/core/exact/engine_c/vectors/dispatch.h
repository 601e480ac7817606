/* Choosing the vector code for a processor and a node. */
#ifndef SPINNEY_VECTORS_DISPATCH_H
#define SPINNEY_VECTORS_DISPATCH_H

#include "searches.h"

/* The heaviest weight is below 2 and there are under 2^31 rows, so this keeps a row's share above
   2e-19, and the product of two inverse shares within float32. */
#define LIGHTEST_SHORTLISTED 1e-9
/* Random cuts have no decider after them, and take one side's weight from the total, which costs a
   light side as many digits as it is lighter. This limits the loss, but is no proof: a tie between
   columns that both cut off so light a side may be settled by rounding, alike at every width. */
#define LIGHTEST_CUT_AT_RANDOM 1e-4
/* Nodes up to this size are sorted; with several classes, for which buckets bound the gain less
   well, all that can be. Both sizes are halved where a scan is slower, without packed words. */
enum { SORTED_MOST = 192 };
/* The buckets' integers have room to round up this many rows, times the outputs. */
enum { BUCKETED_MOST = 1 << 29 };

INLINE bool is_sorted(const Worker *worker) {
    bool packed = packs_weights(worker);
    uint32_t most = worker->scalar || worker->node.classes < 3 ? SORTED_MOST : SMALL_NODE_MOST;
    return worker->node.size <= (packed ? most : most / 2) &&
           worker->problem->most_distinct < UINT32_MAX >> POSITION_BITS;
}

/* NULL if the decider must try every cut. */
INLINE Search *vector_search_for(const Worker *worker, uint32_t columns) {
    const Problem *problem = worker->problem;
    const Node *node = &worker->node;
    if (!worker->vector_search || node->lightest < LIGHTEST_SHORTLISTED) return NULL;
    bool few_channels = worker->scalar || node->classes <= MOST_CHANNELS, small = is_sorted(worker);
    if (problem->rules.random_cuts) {
        if (!few_channels || node->lightest < LIGHTEST_CUT_AT_RANDOM) return NULL;
    } else if (small) {
        if (!few_channels && !packs_weights(worker)) return NULL;
    } else if ((uint64_t)node->size * problem->outputs > BUCKETED_MOST) return NULL;
#if defined(__x86_64__)
    if (problem->vectors == AVX512) {
        if (problem->rules.random_cuts) return columns > 4 ? random_avx512 : random_avx512_narrow;
        return !small ? buckets_avx512_narrow : columns > 8 ? small_avx512 : small_avx512_narrow;
    }
    if (problem->vectors == AVX2)
        return problem->rules.random_cuts ? random_avx2 : small ? small_avx2 : buckets_avx2;
#endif
    return problem->rules.random_cuts ? random_portable : small ? small_portable : buckets_portable;
}

const RowPasses *row_passes_for(Vectors vectors);

#endif
