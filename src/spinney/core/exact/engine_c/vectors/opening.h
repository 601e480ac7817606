/* One column's promising buckets as items for the decider, with the rest added together. */
#ifndef SPINNEY_VECTORS_OPENING_H
#define SPINNEY_VECTORS_OPENING_H

#include "histogram.h"

/* The buckets of one column whose ceilings pass the floor. */
typedef struct {
    const Histogram *histogram;
    const Ranks *held; /* The group's ranks, or NULL. */
    int lane;
    uint32_t column, count;
    Bucketing buckets;
    uint16_t live[MOST_BUCKETS + 2];
    bool opens;
    /* Whether a cut with the missing rows there is among them. */
    bool missing_first, missing_second;
} Shortlist;

INLINE bool is_coarse(const Shortlist *list, uint32_t bucket) {
    return bucket ? list->histogram->coarse[list->lane] : list->histogram->coarse_first[list->lane];
}

static void fill_shortlist(Shortlist *list, float floor) {
    const Histogram *histogram = list->histogram;
    int lane = list->lane;
    const Floats *second = histogram->ceilings,
                 *first = second + (histogram->gaps[lane] ? histogram->buckets : 0);
    list->buckets =
        (Bucketing){histogram->low[lane], histogram->high[lane], histogram->shift[lane]};
    uint32_t count = 0, buckets = bucket_of(list->buckets, list->buckets.high) + 1;
    for (uint32_t bucket = 0; bucket < buckets; bucket++) {
        list->live[count] = (uint16_t)bucket;
        count += MAX(second[bucket][lane], first[bucket][lane]) > floor;
    }
    list->count = count;
    list->opens = is_coarse(list, list->live[count ? count - 1 : 0]);
    list->missing_first = list->missing_second = false;
    for (uint32_t index = 0; index < count; index++) {
        list->missing_second |= second[list->live[index]][lane] > floor;
        list->missing_first |= first != second && first[list->live[index]][lane] > floor;
    }
}

static const uint32_t *ranks_of(Worker *worker, const Shortlist *list) {
    if (!list->held || worker->column.loaded == list->column)
        return load_ranks(worker, list->column);
    uint32_t *ranks = rank_room(worker);
    const uint32_t *held = (const uint32_t *)list->held + list->lane;
#pragma GCC unroll 4
    for (size_t position = 0, size = worker->node.size; position < size; position++)
        ranks[position] = held[position * LANES];
    worker->column.loaded = list->column;
    return ranks;
}

/* The rows in the buckets to be opened, in order of rank. Returns how many there are. */
static uint32_t list_opened(Worker *worker, const Shortlist *list, uint64_t *keys) {
    uint32_t lows[MOST_BUCKETS + 2], highs[MOST_BUCKETS + 2];
    uint32_t runs = 0, listed = 0, size = worker->node.size;
    for (uint32_t index = 0; index < list->count; index++) {
        uint32_t bucket = list->live[index],
                 low = bucket ? top_of(list->buckets, bucket - 1) + 1 : 1;
        if (!is_coarse(list, bucket)) continue;
        if (!runs || highs[runs - 1] + 1 != low) lows[runs++] = low;
        highs[runs - 1] = top_of(list->buckets, bucket);
    }
    const uint32_t *ranks = ranks_of(worker, list);
    for (uint32_t first = 0; first < size; first += RANK_PADDING) {
        uint64_t hits = 0;
        for (uint32_t run = 0; run < runs; run++)
            for (int part = 0; part < RANK_PADDING; part += LANES) {
                Ranks own = *(const Ranks *)(ranks + first + part) - lows[run];
                hits |= (uint64_t)lane_bits(own <= highs[run] - lows[run]) << part;
            }
        if (size - first < RANK_PADDING) hits &= ((uint64_t)1 << (size - first)) - 1;
        for (; hits; hits &= hits - 1) {
            uint32_t position = first + (uint32_t)__builtin_ctzll(hits);
            keys[listed++] = make_key(ranks[position], position);
        }
    }
    sort_keys(keys, keys + listed, listed);
    return listed;
}

/* What the running sums gain from `from`, which may be NULL, to `to`: as one item, or as one for
   each class. */
INLINE Item *emit_sums(const Worker *worker, const Ints *from, const Ints *to, int lane,
                       uint32_t rank, Item *item) {
    const Node *node = &worker->node;
    if (!worker->problem->class_count) {
        int place = quad_places()[lane];
        Quad total = ((const Quad *)to)[place] - (from ? ((const Quad *)from)[place] : (Quad){0});
        double sum = (double)total[0] * (sqrt(node->weight * node->squares) / FIXED_SUM_ONE);
        *item = (Item){rank, .weight = (uint32_t)total[1], .sum = sum};
        return item + (item->weight > 0);
    }
    for (uint32_t channel = 0; channel < (worker->scalar ? 2 : node->classes); channel++) {
        int32_t weight = to[channel][lane] - (from ? from[channel][lane] : 0);
        uint32_t label = worker->scalar ? channel : worker->classes.list[channel];
        *item = (Item){rank, .label = label, .weight = weight,
                       .sum = weight * centred(node, worker->centres, label)};
        item += weight > 0;
    }
    return item;
}

static uint32_t rows_up_to(const uint32_t *ranks, uint32_t size, uint32_t top) {
    uint32_t count = 0;
    for (size_t position = 0; position < size; position++) count += ranks[position] <= top;
    return count;
}

/* Cells don't count their rows, which only `min_leaf` needs. A rank's last item gets them all. */
static void count_rows(Worker *worker, const Shortlist *list, Items items) {
    const uint32_t *ranks = ranks_of(worker, list);
    uint32_t size = worker->node.size, known = items.count - items.missing, counted = 0;
    if (items.missing) counted = items.items[items.count - 1].rows = rows_up_to(ranks, size, 0);
    for (Item *item = items.items, *end = item + known; item < end; counted += item++->rows)
        if (!item->rows && (item + 1 == end || item[1].rank != item->rank))
            item->rows = rows_up_to(ranks, size, item->rank) - counted;
}

/* With whole weights the buckets' sums are as exact as the decider's own, so only the rows of
   opened buckets need to be read again. */
static Items items_from_cells(Worker *worker, const Shortlist *list, uint32_t channels) {
    uint64_t *key = RESERVE(worker, worker->keys, list->opens ? 2 * (size_t)worker->node.size : 0);
    uint32_t listed = list->opens ? list_opened(worker, list, key) : 0;
    const uint64_t *last_key = key + listed;
    size_t room = listed + (size_t)(list->count + 2) * channels;
    Item *items = item_room(worker, room), *item = items;
    const Ints *cells = list->histogram->cells, *done = cells;
    for (uint32_t index = 0; index < list->count; index++) {
        uint32_t bucket = list->live[index], top = top_of(list->buckets, bucket);
        size_t stop = is_coarse(list, bucket) ? bucket : bucket + 1;
        if (cells + stop * channels > done)
            item = emit_sums(worker, done, cells + stop * channels, list->lane,
                             top_of(list->buckets, (uint32_t)stop - 1), item);
        while (key < last_key && *key >> 32 <= top) {
            *item = item_of(worker, (uint32_t)*key, (uint32_t)(*key >> 32));
            for (key++; worker->scalar && key < last_key && *key >> 32 == item->rank; key++) {
                Item more = item_of(worker, (uint32_t)*key, 0);
                item->rows++, item->weight += more.weight, item->sum += more.sum;
            }
            item++;
        }
        done = cells + ((size_t)bucket + 1) * channels;
    }
    const Ints *all = cells + (size_t)list->histogram->buckets * channels;
    item = emit_sums(worker, done, all, list->lane, INT32_MAX, item);
    Item *end = emit_sums(worker, NULL, cells, list->lane, 0, item);
    ASSERT(end <= items + room && key == last_key);
    Items result = {items, (uint32_t)(end - items), (uint32_t)(end - item)};
    if (worker->problem->rules.min_leaf > 1) count_rows(worker, list, result);
    return result;
}

static Items items_from_rows(Worker *worker, const Shortlist *list) {
    uint8_t actions[MOST_BUCKETS + 2] = {BUCKET_MERGED};
    for (uint32_t index = 0; index < list->count; index++)
        actions[list->live[index]] =
            is_coarse(list, list->live[index]) ? BUCKET_OPENED : BUCKET_KEPT;
    return items_by_bucket(worker, ranks_of(worker, list), list->buckets, actions);
}

#endif
