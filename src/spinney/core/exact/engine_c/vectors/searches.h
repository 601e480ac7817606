/* What each instruction set provides, and all that its searches use of the rest of the engine.
   A file includes this before it sets its target, so that shared code is not compiled for that. */
#ifndef SPINNEY_VECTORS_SEARCHES_H
#define SPINNEY_VECTORS_SEARCHES_H

#include "../columns.h"
#include "../decide.h"
#include "../row_passes.h"
#include "sorting.h"

/* The vector searches, compiled once for each instruction set. Each gives the decider the cuts
   that may win. If `sole` is not NULL and the winner is already certain, it puts it there instead
   and returns true. */
typedef bool Search(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole);
Search small_portable, small_avx2, small_avx512, small_avx512_narrow;
Search buckets_portable, buckets_avx2, buckets_avx512_narrow;
Search random_portable, random_avx2, random_avx512, random_avx512_narrow;

extern const RowPasses row_passes_portable, row_passes_avx2, row_passes_avx512;

/* The small-node search keeps a row's position in this many bits, under its rank. */
enum { POSITION_BITS = 8, SMALL_NODE_MOST = 1 << POSITION_BITS };
enum { WEIGHT_BITS = 10 };
/* In a node of fewer rows, tracking the spent columns costs more than it saves. */
enum { SPENT_FEWEST = 9 };

/* Whether that search can pack a row into one word, with room for any sum of weights. */
INLINE bool packs_weights(const Worker *worker) {
    bool squares =
        worker->vector_search == SQUARED_ERROR_SEARCH || worker->vector_search == GINI_SEARCH;
    return squares && worker->problem->outputs == 1 && !worker->node.weights &&
           worker->node.weight < 1 << WEIGHT_BITS;
}

#endif
