/* The search for a large node: add its rows into buckets by rank, bound the gain in each bucket,
   and let the decider open only those that could hold the best cut. */
#include "lanes_fill.h"
#include "sorting.h"

/* Above this many vectors, the groups take turns to use one set of cells. */
enum { KEPT_CELLS_MOST = 1 << 17 };

/* Writes the group's ceilings, and returns a gain that one of its cuts reaches. */
static float sweep_group(Worker *worker, Group group, const Scales *scales, Survey *survey, int32_t weight) {
    Ints total = used_lanes(group) & weight, *sides = ROOM(worker, lane_sides, Ints, scales->channels);
    const Ints *missing = survey->cells + (size_t)survey->buckets * scales->channels;
    bool classes = worker->problem->width;
    survey->gaps = (classes ? weight_in(missing, scales->channels) : unpack(missing).weight) > 0;
    survey->peak = SPLAT(Floats, -1.f);
    float floor = 0;
    for (int side = 0; side <= (lane_bits(survey->gaps) != 0); side++) {
        Sweep sweep = {survey->cells, survey->buckets, side, survey->coarse, survey->coarse_first,
                       survey->ceilings + side * survey->buckets, .peak = survey->peak};
        if (!classes) sweep_numbers(*scales, &sweep, total);
        else if (scales->channels == 2) sweep_two_classes(*scales, &sweep, total);
        else sweep_classes(*scales, &sweep, total, sides);
        survey->peak = sweep.peak;
        floor = MAX(floor, highest(sweep.floor));
    }
    return floor;
}

/* The buckets of one column whose ceilings reach the floor. */
typedef struct {
    const Survey *survey;
    int lane;
    uint32_t column, count;
    Bucketing buckets;
    uint16_t live[MOST_BUCKETS + 2];
    bool opens, both_sides, missing_first;
} Shortlist;

INLINE bool is_coarse(const Shortlist *list, uint32_t bucket) {
    return bucket ? list->survey->coarse[list->lane] : list->survey->coarse_first[list->lane];
}

static void fill_shortlist(Shortlist *list, float floor) {
    const Survey *survey = list->survey;
    int lane = list->lane;
    const Floats *second = survey->ceilings, *first = second + (survey->gaps[lane] ? survey->buckets : 0);
    list->buckets = (Bucketing){survey->low[lane], survey->high[lane], survey->shift[lane]};
    uint32_t count = 0, buckets = bucket_of(list->buckets, list->buckets.high) + 1;
    for (uint32_t bucket = 0; bucket < buckets; bucket++) {
        list->live[count] = (uint16_t)bucket;
        count += MAX(second[bucket][lane], first[bucket][lane]) >= floor;
    }
    uint32_t last = list->live[count ? count - 1 : 0];
    list->count = count;
    list->opens = is_coarse(list, last);
    list->missing_first = second[last][lane] < floor;
    list->both_sides = first != second && !list->missing_first && first[last][lane] >= floor;
}

static const uint32_t *ranks_of(Worker *worker, const Survey *survey, int lane, uint32_t column) {
    if (!survey->ranks || worker->loaded == column) return load_ranks(worker, column);
    uint32_t *ranks = rank_room(worker);
    const Ranks *held = survey->ranks;
    for (size_t position = 0, size = worker->node.size; position < size; position++)
        ranks[position] = held[position][lane];
    worker->loaded = column;
    return ranks;
}

/* The rows in the buckets to be opened, in order of rank. Returns how many there are. */
static uint32_t list_opened(Worker *worker, const Shortlist *list, uint64_t *keys) {
    uint32_t lows[MOST_BUCKETS + 2], highs[MOST_BUCKETS + 2], runs = 0, listed = 0, size = worker->node.size;
    for (uint32_t index = 0; index < list->count; index++) {
        uint32_t bucket = list->live[index], low = bucket ? top_of(list->buckets, bucket - 1) + 1 : 1;
        if (!is_coarse(list, bucket)) continue;
        if (!runs || highs[runs - 1] + 1 != low) lows[runs++] = low;
        highs[runs - 1] = top_of(list->buckets, bucket);
    }
    const uint32_t *ranks = ranks_of(worker, list->survey, list->lane, list->column);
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

/* The buckets from `first` to before `stop` as one item, or as one for each class. Their rows
   aren't counted, which matters only to `min_leaf`. */
static Item *emit_buckets(const Worker *worker, const Shortlist *list, uint32_t channels, uint32_t first,
                          uint32_t stop, uint32_t rank, Item *item) {
    const Node *node = &worker->node;
    const Ints *cells = list->survey->cells;
    if (!worker->problem->width) {
        Quad total = {0};
        for (size_t bucket = first, place = (size_t)quad_places()[list->lane]; bucket < stop; bucket++)
            total += ((const Quad *)cells)[bucket * LANES + place];
        double sum = (double)total[0] * (sqrt(node->weight * node->loss) / FIXED_SUM_ONE);
        *item = (Item){rank, .weight = (uint32_t)total[1], .sum = sum};
        return item + (item->weight > 0);
    }
    for (uint32_t channel = 0; channel < channels; channel++) {
        int32_t weight = 0;
        for (size_t bucket = first; bucket < stop; bucket++) weight += cells[bucket * channels + channel][list->lane];
        uint32_t label = worker->scalar ? channel : worker->class_list[channel];
        *item = (Item){rank, .label = label, .weight = weight, .sum = weight * centred(node, worker->centres, label)};
        item += weight > 0;
    }
    return item;
}

/* With whole weights the buckets' sums are as exact as the decider's own, so only the rows of
   opened buckets need to be read again. */
static Items items_from_cells(Worker *worker, const Shortlist *list, uint32_t channels) {
    uint64_t *key = ROOM(worker, keys, uint64_t, list->opens ? 2 * (size_t)worker->node.size : 0);
    uint32_t listed = list->opens ? list_opened(worker, list, key) : 0, done = 0;
    const uint64_t *last_key = key + listed;
    Item *items = item_room(worker, listed + (size_t)(list->count + 2) * channels), *item = items;
    for (uint32_t index = 0; index < list->count; index++) {
        uint32_t bucket = list->live[index], top = top_of(list->buckets, bucket);
        uint32_t stop = is_coarse(list, bucket) ? bucket : bucket + 1;
        if (stop > done) item = emit_buckets(worker, list, channels, done, stop, top_of(list->buckets, stop - 1), item);
        for (; key < last_key && *key >> 32 <= top; key++) *item++ = item_of(worker, (uint32_t)*key, (uint32_t)(*key >> 32));
        done = bucket + 1;
    }
    uint32_t missing = list->survey->buckets;
    item = emit_buckets(worker, list, channels, done, missing, INT32_MAX, item);
    Item *end = emit_buckets(worker, list, channels, missing, missing + 1, 0, item);
    return (Items){items, (uint32_t)(end - items), (uint32_t)(end - item)};
}

static Items items_from_rows(Worker *worker, const Shortlist *list) {
    uint8_t fates[MOST_BUCKETS + 2] = {BUCKET_MERGED};
    for (uint32_t index = 0; index < list->count; index++)
        fates[list->live[index]] = is_coarse(list, list->live[index]) ? BUCKET_OPENED : BUCKET_KEPT;
    return items_by_bucket(worker, ranks_of(worker, list->survey, list->lane, list->column), list->buckets, fates);
}

/* The columns that reach the floor, the most promising first: its exact gain may rule others out. */
static uint32_t queue_columns(const Survey *surveys, size_t groups, float floor, uint64_t *queue) {
    uint32_t queued = 0;
    for (uint32_t index = 0; index < groups; index++)
        for (uint32_t live = lane_bits(surveys[index].peak >= floor); live; live &= live - 1) {
            int lane = __builtin_ctz(live);
            queue[queued++] = make_key(~((Ranks)surveys[index].peak)[lane], index * LANES + (uint32_t)lane);
        }
    sort_keys(queue, queue + queued, queued);
    return queued;
}

bool NAMED(buckets)(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole) {
    const Node *node = &worker->node;
    bool whole = !node->weights && node->weight <= FIXED_ONE;
    Scales scales = scales_of(worker, whole);
    int32_t weight = whole ? write_payload(worker, true) : write_payload(worker, false);
    size_t groups = (count + LANES - 1) / LANES, buckets = buckets_for(worker, &scales) + 2;
    /* Each choice is made for eight lanes, so that every vector width makes the same one. */
    size_t eights = (count + 7) / 8, cell_count = buckets * scales.channels;
    bool adjacent = group_at(worker, columns, count, 0).adjacent;
    bool held = adjacent ? node->size <= HELD_ADJACENT : eights * node->size <= HELD_SCATTERED;
    bool exact_cells = whole && worker->problem->rules.min_leaf == 1 && eights * cell_count <= KEPT_CELLS_MOST;
    Survey *surveys = ROOM(worker, lane_groups, Survey, groups);
    Floats *ceilings = ROOM(worker, lane_bounds, Floats, groups * 2 * buckets);
    Ints *cells = ROOM(worker, lane_cells, Ints, (exact_cells ? groups : 1) * cell_count);
    Ranks *ranks = held ? ZEROED(worker, lane_keys, Ranks, (adjacent ? 1 : groups) * node->size) : NULL;
    float floor = 0;
    for (size_t index = 0; index < groups; index++) {
        Group group = group_at(worker, columns, count, (uint32_t)index * LANES);
        surveys[index] = fill_buckets(worker, group, &scales, held && !adjacent ? ranks + index * node->size : ranks,
                                      cells + (exact_cells ? index * cell_count : 0));
        surveys[index].ceilings = ceilings + index * 2 * buckets;
        if (adjacent) surveys[index].ranks = NULL;
        float own = sweep_group(worker, group, &scales, surveys + index, weight);
        floor = MAX(floor, own);
    }

    uint64_t *queue = ROOM(worker, lane_list, uint64_t, 2 * (size_t)count);
    uint32_t queued = queue_columns(surveys, groups, floor, queue);
    Shortlist list;
    for (uint32_t turn = 0; turn < queued; turn++) {
        uint32_t place = (uint32_t)queue[turn];
        list.survey = surveys + place / LANES;
        list.lane = place % LANES;
        list.column = columns[place];
        floor = MAX(floor, (float)(worker->best_gain / node->loss) * (1 - RELATIVE_SLACK));
        if (list.survey->peak[list.lane] < floor) break;
        fill_shortlist(&list, floor);
        if (sole && queued == 1 && list.count == 1 && !list.opens && !list.both_sides && floor > 0) {
            *sole = (Cut){.column = list.column, .rank = top_of(list.buckets, list.live[0]),
                          .missing_first = list.missing_first};
            ranks_of(worker, list.survey, list.lane, list.column);
            return true;
        }
        poll_cancel(worker);
        decide_items(worker, exact_cells ? items_from_cells(worker, &list, scales.channels) : items_from_rows(worker, &list),
                     list.column, 0);
    }
    return false;
}
