/* The decider: every search ends here, in float64, under one rule for ties. */
#ifndef SPINNEY_DECIDE_H
#define SPINNEY_DECIDE_H

#include "items.h"

/* Of tied columns, the one with the lowest priority wins. No two have the same. */
#define SCRAMBLE(bits)                                                                             \
    (bits *= 0x9E3779B1u, bits ^= bits >> 15, bits *= 0x85EBCA77u, bits ^= bits >> 13, bits)

INLINE uint32_t priority_of(const Worker *worker, uint32_t column) {
    uint32_t bits = column + (uint32_t)worker->node.seed;
    return worker->problem->rules.random_ties ? SCRAMBLE(bits) : column;
}

/* Whether only the decider knows which of the column's cuts are allowed. */
INLINE bool is_constrained(const Problem *problem, uint32_t column) {
    return problem->rules.min_weight_share > 0 || (problem->monotone && problem->monotone[column]);
}

INLINE void clear_candidates(Worker *worker) {
    worker->decider.count = 0;
    worker->decider.best_gain = -INFINITY;
}

/* Keeps a cut whose gain is known, if it may yet win. */
void offer_cut(Worker *worker, Cut cut);
/* Tries the missing rows on each side of every cut, and alone against the rest. */
void decide_items(Worker *worker, Items list, uint32_t column, uint32_t subset);
/* The value midway between the children's, within the node's bounds. `ranks` are the column's. */
double middle_of(Worker *worker, const uint32_t *ranks, const Cut *cut);
/* Settles the tie among the best candidates. Returns false if there are none. */
bool winning_cut(const Worker *worker, Cut *cut);

#endif
