/* Settling a small node's cut without the decider, where rounding can't have mattered. */
#ifndef SPINNEY_VECTORS_WINNER_H
#define SPINNEY_VECTORS_WINNER_H

#include "scans.h"

enum { MASKED_MOST = 32 };
#define MISSING_KEYS (UINT32_MAX - POSITION_MASK)

/* A group's cuts with the missing rows second. If it has any, the next scan puts them first. */
typedef struct Scan {
    BestCuts cuts;
    const Ranks *keys; /* Ranks over positions, sorted. */
    uint32_t first;    /* Of the columns. */
    bool missing_first;
} Scan;

INLINE uint32_t rank_of(uint32_t key) { return (key + SMALL_NODE_MOST) >> POSITION_BITS; }

INLINE Ranks priorities_of(const Worker *worker, const uint32_t *columns) {
    Ranks bits;
    memcpy(&bits, columns, sizeof bits);
    if (!worker->problem->rules.random_ties) return bits;
    bits += (uint32_t)worker->node.seed;
    return SCRAMBLE(bits);
}

/* In each lane, the column offered so far that a tie would go to. */
typedef struct {
    Ranks priorities;
    Ints offers; /* -1 for none. */
} Favourites;

#define NO_FAVOURITES ((Favourites){SPLAT(Ranks, UINT32_MAX), SPLAT(Ints, -1)})

INLINE void offer_lanes(const Worker *worker, const uint32_t *columns, Ints live, uint32_t offer,
                        Favourites *favourites) {
    Ranks lowest = lesser(priorities_of(worker, columns) | (Ranks)~live, favourites->priorities);
    live &= lowest == priorities_of(worker, columns);
    favourites->offers = pick(live, SPLAT(Ints, (int32_t)offer), favourites->offers);
    favourites->priorities = lowest;
}

/* LANES if nothing was offered. */
INLINE uint32_t favourite_lane(Favourites favourites) {
    Ints lowest =
        (favourites.priorities == least(favourites.priorities)) & (favourites.offers >= 0);
    return (uint32_t)__builtin_ctz(lane_bits(lowest) | 1u << LANES);
}

/* As bits, the positions on the side of each lane's best cut that has the node's first row. */
INLINE Ints members_of(const Scan *scan, uint32_t size) {
    Ints members = {0}, first_size = (Ints)scan->cuts.best & POSITION_MASK;
    for (uint32_t index = 0; index + 1 < size; index++)
        members |= (Ints)(SPLAT(Ranks, 1) << (scan->keys[index] & (MASKED_MOST - 1))) &
                   (first_size > (int32_t)index);
    return (members ^ ((members & 1) - 1)) & (int32_t)(UINT32_MAX >> (MASKED_MOST - size));
}

/* The sorted keys spare the partition another read of the column. No missing row goes first. */
INLINE void mark_sorted(Worker *worker, const uint32_t *keys, uint32_t size, uint32_t first_size) {
    Sides *sides = &worker->sides;
    bool flipped = 2 * first_size > size;
    const uint32_t *key = keys + flipped * first_size * LANES;
    const uint32_t *end = keys + (flipped ? size : first_size) * LANES;
    uint64_t firsts = -(uint64_t)flipped;
    if (size <= 64) {
        for (; key < end; key += LANES) firsts ^= (uint64_t)1 << (*key & 63);
        sides->firsts[0] = firsts;
    } else {
        for (int word = 0; word < SMALL_NODE_MOST / 64; word++) sides->firsts[word] = firsts;
        for (; key < end; key += LANES)
            sides->firsts[(*key & POSITION_MASK) / 64] ^= (uint64_t)1 << (*key & 63);
    }
    uint32_t below = keys[(first_size - 1) * LANES], above = keys[first_size * LANES];
    sides->size = first_size;
    sides->missing = keys[(size - 1) * LANES] >= MISSING_KEYS;
    sides->below = make_key(rank_of(below), worker->node.samples[below & POSITION_MASK].row);
    sides->above = make_key(rank_of(above), worker->node.samples[above & POSITION_MASK].row);
}

/* Several columns often part a small node's rows in the same way. That tie needs no arithmetic. */
INLINE bool sole_winner(Worker *worker, const uint32_t *columns, uint32_t size, const Scan *scans,
                        uint32_t count, int32_t floor, Cut *cut) {
    Favourites favourites = NO_FAVOURITES;
    uint32_t shortlisted = 0, doubts = 0;
    for (uint32_t index = 0; index < count; index++) {
        Ints live = (Ints)scans[index].cuts.best >= floor;
        offer_lanes(worker, columns + scans[index].first, live, index, &favourites);
        shortlisted += (uint32_t)__builtin_popcount(lane_bits(live));
        doubts |= lane_bits((Ints)scans[index].cuts.second >= floor);
    }
    uint32_t lane = favourite_lane(favourites);
    const Scan *winner = scans + favourites.offers[lane];
    uint32_t column = columns[winner->first + lane];
    if (shortlisted > 1) {
        if (size > MASKED_MOST) return false;
        Ranks highest = {0}, lowest = ~highest;
        for (uint32_t index = 0; index < count; index++) {
            Ranks live = (Ranks)((Ints)scans[index].cuts.best >= floor);
            Ranks members = (Ranks)members_of(scans + index, size);
            highest = greater(highest, members & live);
            lowest = lesser(lowest, members | ~live);
        }
        doubts |= lane_bits(highest > least(lowest));
    }
    if (doubts || is_constrained(worker->problem, column)) return false;
    const uint32_t *keys = (const uint32_t *)winner->keys + lane;
    uint32_t first_size = winner->cuts.best[lane] & POSITION_MASK;
    *cut = (Cut){.column = column,
                 .rank = rank_of(keys[(first_size - 1) * LANES]),
                 .missing_first = winner->missing_first,
                 .marked = !winner->missing_first};
    if (cut->marked) mark_sorted(worker, keys, size, first_size);
    return true;
}

#endif
