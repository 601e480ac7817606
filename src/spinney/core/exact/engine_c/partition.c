/* Sending a node's samples to its two children, and writing down the test that does it. */
#include "partition.h"
#include "categories.h"
#include "columns.h"
#include "decide.h"
#include "row_passes.h"
#include "sorting.h"
#include "sparse.h"

enum { MARKED_ONE_BY_ONE = 12 };

static void mark_few_rows(const Node *node, const uint32_t *ranks, const Cut *cut, Sides *sides) {
    /* Less one, a missing rank wraps round to the highest. */
    uint32_t bias = !cut->missing_first, last = cut->rank - bias, size = 0;
    uint64_t below = 0, above = UINT64_MAX, firsts = 0;
    for (size_t position = 0; position < node->size; position++) {
        uint64_t key = make_key(ranks[position] - bias, node->samples[position].row);
        uint64_t goes_first = ranks[position] - bias <= last, mask = 0 - goes_first;
        firsts |= goes_first << position;
        size += (uint32_t)goes_first;
        below = MAX(below, key & mask);
        above = MIN(above, key | mask);
    }
    sides->firsts[0] = firsts;
    sides->size = size;
    sides->below = below + make_key(bias, 0);
    sides->above = above + make_key(bias, 0);
}

static bool saw_missing(const Worker *worker, const uint32_t *ranks, uint32_t column) {
    if (!worker->problem->gaps[column]) return false;
    for (uint32_t position = 0; position < worker->node.size; position++)
        if (!ranks[position]) return true;
    return false;
}

static void bound_children(Worker *worker, const uint32_t *ranks, const Cut *cut,
                           Task children[2]) {
    int sign = worker->problem->monotone ? worker->problem->monotone[cut->column] : 0;
    if (sign) children[sign < 0].upper = children[sign > 0].lower = middle_of(worker, ranks, cut);
}

static void mark_sides(Worker *worker, const Cut *cut, Task children[2]) {
    const Node *node = &worker->node;
    uint32_t *ranks = has_subsets(worker, cut->column)     ? load_category_ranks(worker, cut)
                      : !worker->problem->cells.start      ? load_sparse_ranks(worker, cut->column)
                      : worker->problem->rules.random_cuts ? load_sides(worker, cut)
                                                           : load_ranks(worker, cut->column);
    bound_children(worker, ranks, cut, children);
    if (node->size <= MARKED_ONE_BY_ONE) mark_few_rows(node, ranks, cut, &worker->sides);
    else worker->passes->mark(node, ranks, cut, &worker->sides);
    worker->sides.missing = saw_missing(worker, ranks, cut->column);
}

/* Steps through the positions whose bits, once flipped, are set. */
typedef struct {
    const uint64_t *words;
    uint64_t flip, bits;
    size_t word;
} Cursor;

INLINE size_t next_position(Cursor *cursor) {
    while (!cursor->bits) cursor->bits = cursor->words[++cursor->word] ^ cursor->flip;
    size_t position = 64 * cursor->word + (size_t)__builtin_ctzll(cursor->bits);
    cursor->bits &= cursor->bits - 1;
    return position;
}

INLINE void swap_pieces(void *one, void *other) {
    _Static_assert(sizeof(Sample) == RANK_PIECE, "A sample is swapped as one piece.");
    char held[RANK_PIECE];
    memcpy(held, one, RANK_PIECE);
    memcpy(one, other, RANK_PIECE);
    memcpy(other, held, RANK_PIECE);
}

/* Only the rows that are on the wrong side move, and after a lopsided cut they are few. */
static void swap_misplaced(const Worker *worker) {
    Sample *samples = worker->node.samples;
    size_t size = worker->sides.size, stride = (size_t)worker->tree->ranks.row_stride;
    char *ranks = stride ? (char *)copied_rows(worker, 0).grid.start : NULL;
    const uint64_t *words = worker->sides.firsts;
    Cursor seconds = {words, UINT64_MAX, ~words[0]};
    Cursor firsts = {words, 0, words[size / 64] & UINT64_MAX << size % 64, size / 64};
    for (size_t one; (one = next_position(&seconds)) < size;) {
        size_t other = next_position(&firsts);
        swap_pieces(samples + one, samples + other);
        for (size_t piece = 0; piece < stride; piece += RANK_PIECE)
            swap_pieces(ranks + one * stride + piece, ranks + other * stride + piece);
    }
}

/* The larger child has what the smaller leaves. */
static void share_out(const Worker *worker, uint32_t first_size, Task children[2]) {
    children[0].size = first_size;
    children[1].size -= first_size;
    children[1].start += first_size;
    Task *smaller = children + (children[1].size < first_size),
         *larger = children + (smaller == children);
    const Sample *sample = worker->tree->samples + smaller->start, *end = sample + smaller->size;
    uint64_t count = 0, ones = 0;
    if (worker->counts_classes && smaller->size > FEW_ROWS) {
        Sums sums = worker->passes->sum(sample, smaller->size, 0);
        count = (uint64_t)sums.weight, ones = (uint64_t)sums.sum;
    } else if (worker->counts_classes)
        for (; sample < end; sample++)
            count += sample->count, ones += sample->count * (uint64_t)(int64_t)sample->target;
    else
        for (; sample < end; sample++) count += sample->count;
    larger->count -= smaller->count = count;
    larger->ones -= smaller->ones = ones;
}

static bool first_is_heavier(const Node *node, const Task children[2]) {
    if (!node->weights) return children[0].count > children[1].count;
    double weight = 0;
    for (uint32_t position = 0; position < children->size; position++)
        weight += weight_of(node, node->samples + position);
    return weight > (0.5 + WEIGHT_TOLERANCE) * node->weight;
}

void partition(Worker *worker, Cut *cut, Task children[2], GrownNode *split) {
    const Sides *sides = &worker->sides;
    bool subset = has_subsets(worker, cut->column);
    if (!cut->marked) mark_sides(worker, cut, children);
    swap_misplaced(worker);
    share_out(worker, sides->size, children);
    if (!sides->missing) cut->missing_first = first_is_heavier(&worker->node, children);
    split->code = cut->column << COLUMN_SHIFT |
                  (subset ? TEST_SUBSET : TEST_THRESHOLD) << TEST_SHIFT |
                  (cut->missing_first ? MISSING_FIRST : MISSING_SECOND);
    split->below_row = NO_ROW;
    if (subset) record_subset(worker, cut, split);
    else if (sides->above >> 32 == 0) split->number = INFINITY;
    else if (worker->problem->rules.random_cuts) split->number = cut->threshold;
    else if (order_of(worker, cut->column))
        split->number = (double)((sides->below >> 32) + (sides->above >> 32)) / 2 - 1;
    else {
        /* `finish_subtree` reads their values, when it can overlap the cache misses. */
        split->below_row = (uint32_t)sides->below;
        split->above_row = (uint32_t)sides->above;
    }
}
