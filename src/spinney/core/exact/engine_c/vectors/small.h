/* The search for a small node: sort its columns side by side, and score every cut in float32. That
   only shortlists. A cut wins here if rounding can't have mattered; if not, the decider has it. */
#ifndef SPINNEY_VECTORS_SMALL_H
#define SPINNEY_VECTORS_SMALL_H

#include "sort.h"
#include "winner.h"

/* Less one, a missing rank sorts last. */
INLINE void gather_keys(const Worker *worker, Group group, uint32_t size, Ranks *keys) {
    Scaling scaling = {SMALL_NODE_MOST, SPLAT(Ranks, MISSING_KEYS), 1};
    gather(worker, group, 0, size, scaling, keys);
}

INLINE void sort_sized(Ranks *keys, uint32_t size, bool one_block) {
    if (one_block) sort_block(keys, size);
    else sort_blocks(keys, size);
}

/* The missing rows join those of the lowest rank: the plain scan has tried them alone. */
static void scan_missing_first(const SmallNode *small, const Scan *plain, uint32_t size, Ranks used,
                               Ranks *keys, Scan *added) {
    const Ranks *sorted = plain->keys;
    for (uint32_t index = 0; index < size; index++)
        keys[index] =
            (Ranks)pick(sorted[index] >= MISSING_KEYS,
                        (Ints)(sorted[index] & (sorted[0] | POSITION_MASK)), (Ints)sorted[index]);
    sort_blocks(keys, size);
    BestCuts cuts = scan(small, keys, size, LANES, small->scoring);
    Ranks gaps = (Ranks)(sorted[size - 1] >= MISSING_KEYS) & used;
    *added = (Scan){{cuts.best & gaps, cuts.second & gaps}, keys, plain->first, true};
}

static void decide_lane(Worker *worker, const Ranks *keys, int lane, uint32_t column) {
    Items list = {item_room(worker, worker->node.size), worker->node.size, 0};
    for (uint32_t index = 0; index < list.count; index++) {
        uint32_t key = keys[index][lane];
        list.items[index] = item_of(worker, key & POSITION_MASK, rank_of(key));
        list.missing += key >= MISSING_KEYS;
    }
    decide_items(worker, list, column, 0);
}

/* Its bits, which are 0 if there is no cut. */
INLINE int32_t best_score(const Scan *scans, uint32_t count) {
    Ranks best = {0};
    for (uint32_t index = 0; index < count; index++) best = greater(best, scans[index].cuts.best);
    return (int32_t)~least(~best);
}

INLINE int32_t decided_least(const Worker *worker, const SmallNode *small) {
    return shortlist_floor(small, (float)(MAX(worker->decider.best_gain, 0) * small->unit));
}

/* The best columns go first. Others follow only if a constraint forbade the cuts that led. */
static void decide_shortlist(Worker *worker, const uint32_t *columns, const SmallNode *small,
                             Scan *scans, uint32_t count) {
    for (;;) {
        double before = worker->decider.best_gain;
        int32_t top = best_score(scans, count), floor = shortlist_floor(small, from_bits(top));
        if (top < decided_least(worker, small)) return;
        for (Scan *scan = scans; scan < scans + count; scan++) {
            Scan *twin = scan + (scan + 1 < scans + count && scan[1].missing_first);
            Ints live = (Ints)greater(scan->cuts.best, twin->cuts.best) >= floor;
            for (uint32_t lanes = lane_bits(live); lanes; lanes &= lanes - 1)
                decide_lane(worker, scan->keys, __builtin_ctz(lanes),
                            columns[scan->first + (uint32_t)__builtin_ctz(lanes)]);
            scan->cuts.best &= (Ranks)~live;
            twin->cuts.best &= (Ranks)~live;
            scan = twin;
        }
        ASSERT(worker->decider.best_gain == before || top >= decided_least(worker, small));
    }
}

INLINE bool search_sized(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole,
                         uint32_t size, bool one_block, Scoring scoring) {
    ASSERT(size <= SMALL_NODE_MOST && worker->problem->most_distinct < UINT32_MAX >> POSITION_BITS);
    size_t room = (size_t)(count + LANES - 1) / LANES << worker->problem->any_gaps;
    Ranks *keys = RESERVE_VECTORS(worker, worker->small.keys, Ranks, room * size + BLOCK, true);
    Scan *scans = RESERVE(worker, worker->small.scans, room);
    uint32_t scanned = 0;
    Ranks spent = {0};
    SmallNode small;
    load_small_node(worker, size, scoring, &small);
    for (uint32_t first = 0; first < count; first += LANES, keys += size, scanned++) {
        Group group = group_at(worker, columns, count, first);
        Ranks used = (Ranks)used_lanes(group);
        gather_keys(worker, group, size, keys);
        sort_sized(keys, size, one_block);
        scans[scanned] = (Scan){scan(&small, keys, size, group.count, scoring), keys, first, false};
        scans[scanned].cuts.best &= used;
        scans[scanned].cuts.second &= used;
        Ints cutless = scans[scanned].cuts.best == 0;
        if (worker->problem->any_gaps && lane_bits((keys[size - 1] & used) >= MISSING_KEYS)) {
            scan_missing_first(&small, scans + scanned, size, used, keys += size,
                               scans + scanned + 1);
            cutless &= scans[++scanned].cuts.best == 0;
        }
        spent |= column_bits(group, cutless);
    }
    if (size >= SPENT_FEWEST) worker->node.spent |= any_bits(spent);
    int32_t top = best_score(scans, scanned), floor = shortlist_floor(&small, from_bits(top));
    if (!top) return false;
    if (sole && sole_winner(worker, columns, size, scans, scanned, floor, sole)) return true;
    decide_shortlist(worker, columns, &small, scans, scanned);
    return false;
}

/* Every cut that parts two rows is as good as any other. A third of all splits are of two rows. */
static bool cut_pair(Worker *worker, const uint32_t *columns, uint32_t count, Cut *cut) {
    Favourites favourites = NO_FAVOURITES;
    Ranks *keys = RESERVE_VECTORS(worker, worker->small.keys, Ranks, 2 * (count / LANES + 1), true);
    for (uint32_t index = 0; index * LANES < count; index++) {
        Group group = group_at(worker, columns, count, index * LANES);
        Ranks *pair = keys + 2 * index;
        gather_keys(worker, group, 2, pair);
        sort_block(pair, 2);
        offer_lanes(worker, group.columns, used_lanes(group) & ((pair[0] ^ pair[1]) != 1), index,
                    &favourites);
    }
    uint32_t lane = favourite_lane(favourites);
    if (lane == LANES) return false;
    uint32_t group = (uint32_t)favourites.offers[lane];
    const uint32_t *sorted = (const uint32_t *)(keys + 2 * group) + lane;
    *cut = (Cut){.column = columns[group * LANES + lane], .rank = rank_of(*sorted), .marked = true};
    mark_sorted(worker, sorted, 2, 1);
    return true;
}

/* Most nodes have a handful of rows. With the size a constant, their loops unroll. */
bool NAMED(small)(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole) {
    uint32_t size = worker->node.size;
    Scoring scoring = scoring_of(worker);
    if (size == 2 && sole && scoring != RATES && !worker->constrained)
        return cut_pair(worker, columns, count, sole);
    if (scoring != PACKED_SUMS)
        return search_sized(worker, columns, count, sole, size, false, scoring);
    switch (size) {
    case 3: return search_sized(worker, columns, count, sole, 3, true, PACKED_SUMS);
    case 4: return search_sized(worker, columns, count, sole, 4, true, PACKED_SUMS);
    case 5: return search_sized(worker, columns, count, sole, 5, true, PACKED_SUMS);
    case 6: return search_sized(worker, columns, count, sole, 6, true, PACKED_SUMS);
    case 7: return search_sized(worker, columns, count, sole, 7, true, PACKED_SUMS);
    case 8: return search_sized(worker, columns, count, sole, 8, true, PACKED_SUMS);
    default: return search_sized(worker, columns, count, sole, size, false, PACKED_SUMS);
    }
}

#endif
