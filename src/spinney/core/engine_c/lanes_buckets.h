/* The search for a large node: add its rows into buckets by rank, bound the gain in each bucket,
   and let the decider open only those that could hold the best cut. */
#include "lanes_bounds.h"
#include "sorting.h"

enum {
    MOST_BUCKETS = 256,
    FEWEST_BUCKETS = 16,
    CHUNK_ROWS = 512,      /* Gathered at once, to stay in the nearest cache. */
    HELD_ROWS = 8192,      /* A node up to this size is gathered whole, so its ranges are known. */
};

typedef int32_t Quad __attribute__((vector_size(16)));

/* What a row adds: four moments, or a weight and the place of its class. */
typedef struct {
    int32_t weight, place;
} ClassRow;

typedef struct {
    Ranks low, high, shift;
    Ints coarse, coarse_first, gaps;
    Floats peak;
    uint32_t buckets;
} Survey;

static Scales scales_of(Worker *worker, bool whole) {
    const Node *node = &worker->node;
    uint32_t min_leaf = worker->problem->rules.min_leaf;
    double rounding = (node->size + 1024.) / FIXED_ONE, weight_slack = whole ? 0 : rounding;
    Scales scales = {
        .unit = (float)(whole ? 1 / node->weight : 1 / FIXED_ONE),
        .weight_slack = (float)weight_slack,
        .sum_slack = (float)rounding,
        .lightest = (float)(node->lightest / node->weight),
        .surely_enough = min_leaf > 1 ? (float)((min_leaf - 0.5) * node->heaviest / node->weight + weight_slack) : 0,
        .perhaps_enough = (float)((min_leaf - 0.5) * node->lightest / node->weight - weight_slack),
        .to_loss = 1,
        .channels = 4,
    };
    if (!worker->problem->width) return scales;
    scales.channels = worker->scalar ? 2 : node->classes;
    float *shares = ROOM(worker, lane_shares, float, scales.channels);
    if (worker->scalar) shares[0] = (float)(1 - true_value(worker, 0, 0));
    for (uint32_t place = 0; !worker->scalar && place < node->classes; place++)
        shares[place] = (float)(worker->class_weights[worker->class_list[place]] / node->weight);
    scales.shares = shares;
    scales.sum_slack = (float)(0x1p-20 + 2 * weight_slack);
    scales.to_loss = (float)((!worker->scalar && scales.channels == 2 ? 2 : 1) * node->weight / node->loss);
    return scales;
}

/* Real weights are rounded up, so that no bucket with a row in it looks empty. */
INLINE int32_t fixed_weight(const Node *node, const Sample *sample, bool whole, double scale) {
    return whole ? (int32_t)sample->count : (int32_t)(weight_of(node, sample) * scale) + 1;
}

/* Returns the total weight. By Cauchy and Schwarz, no sum can pass FIXED_ONE. */
INLINE int32_t write_payload(Worker *worker, bool whole) {
    Node node = worker->node;
    if (whole) node.weights = NULL;
    const Centre centre = worker->centres[0];
    double weight_scale = FIXED_ONE / node.weight, spread = sqrt(node.weight / node.loss);
    int32_t total = 0;
    if (worker->problem->width) {
        ClassRow *rows = ROOM(worker, lane_payload, ClassRow, node.size);
        const uint32_t *places = worker->scalar ? (const uint32_t[]){0, 1} : worker->class_places;
        for (uint32_t position = 0; position < node.size; position++) {
            const Sample *sample = node.samples + position;
            total += rows[position].weight = fixed_weight(&node, sample, whole, weight_scale);
            rows[position].place = (int32_t)places[(int32_t)sample->target] * LANES;
        }
        return total;
    }
    Quad *quads = ROOM(worker, lane_payload, Quad, node.size);
    for (uint32_t position = 0; position < node.size; position++) {
        const Sample *sample = node.samples + position;
        double distance = centred(&node, &centre, sample->target) * spread;
        double sum = weight_of(&node, sample) * weight_scale * distance;
        int32_t weight = fixed_weight(&node, sample, whole, weight_scale), part = (int32_t)sum;
        int32_t above = MAX(part, 0);
        quads[position] = (Quad){weight, above, above - part, (int32_t)(sum * distance)};
        total += weight;
    }
    return total;
}

static uint32_t buckets_for(const Worker *worker, const Scales *scales) {
    uint32_t rows_each = worker->problem->width ? 2 * scales->channels : 4;
    return MIN(MAX(worker->node.size / rows_each, FEWEST_BUCKETS), MOST_BUCKETS);
}

/* Fits each lane's buckets to the range of `ranks`: all of the node's, or else a sample. */
static Survey survey_ranges(const Worker *worker, Group group, const Ranks *ranks, uint32_t size,
                            uint32_t most_buckets) {
    Ranks below_low = SPLAT(Ranks, UINT32_MAX), high = {0};
    for (uint32_t index = 0; index < size; index++) {
        below_low = lesser(below_low, ranks[index] - 1);
        high = greater(high, ranks[index]);
    }
    Survey survey = {.low = SPLAT(Ranks, 1), .high = SPLAT(Ranks, 1), .buckets = 1};
    for (uint32_t lane = 0; lane < group.count; lane++) {
        uint32_t distinct = MAX(worker->problem->distinct[group.columns[lane]], 1);
        Bucketing own = {MAX(below_low[lane] + 1, 1), MAX(high[lane], 1), 0};
        bool sampled = size < worker->node.size;
        if (sampled && (distinct <= most_buckets || !high[lane])) own = (Bucketing){1, distinct, 0};
        while ((own.high - own.low) >> own.shift >= most_buckets) own.shift++;
        bool open_below = sampled && own.low > 1, open_above = sampled && own.high < distinct;
        survey.low[lane] = own.low;
        survey.high[lane] = own.high;
        survey.shift[lane] = own.shift;
        survey.coarse[lane] = -(own.shift || open_below || open_above);
        survey.coarse_first[lane] = -(open_below || (open_above && own.low == own.high));
        survey.buckets = MAX(survey.buckets, bucket_of(own, own.high) + 1);
    }
    return survey;
}

INLINE void add_rows_to(uint32_t lanes, const Ranks *places, uint32_t size, const void *payload,
                        bool classes, void *cells) {
    for (uint32_t index = 0; index < size; index++) {
        const uint32_t *place = (const uint32_t *)(places + index);
        if (classes) {
            ClassRow row = ((const ClassRow *)payload)[index];
            int32_t *own = (int32_t *)cells + row.place;
            for (uint32_t lane = 0; lane < lanes; lane++) own[place[lane]] += row.weight;
        } else {
            Quad quad = ((const Quad *)payload)[index];
            for (uint32_t lane = 0; lane < lanes; lane++) *(Quad *)((int32_t *)cells + place[lane]) += quad;
        }
    }
}

/* Turns `ranks` into places among the cells, and adds the rows there. */
INLINE void add_rows(const Survey *survey, uint32_t lanes, uint32_t channels, Ranks *ranks, uint32_t size,
                     const void *payload, bool classes, void *cells) {
    Ranks low = survey->low, high = survey->high, shift = survey->shift;
    Ranks round_up = (SPLAT(Ranks, 1) << shift) - 1 - low, missing = SPLAT(Ranks, survey->buckets);
    Ranks within = (Ranks)(classes ? lane_numbers() : 4 * quad_places());
    for (uint32_t index = 0; index < size; index++) {
        Ranks bucket = (lesser(greater(ranks[index], low), high) + round_up) >> shift;
        bucket |= (Ranks)(ranks[index] == 0) & missing;
        ranks[index] = bucket * (channels * LANES) + within;
    }
#define ADD_FOR(count) case count: add_rows_to(MIN(count, LANES), ranks, size, payload, classes, cells); break
    switch (lanes) { ADD_FOR(1); ADD_FOR(2); ADD_FOR(3); ADD_FOR(4); ADD_FOR(5); ADD_FOR(6); ADD_FOR(7); ADD_FOR(8); }
#undef ADD_FOR
}

static Survey fill_buckets(Worker *worker, Group group, const Scales *scales) {
    const Node *node = &worker->node;
    bool held = node->size <= HELD_ROWS;
    Ranks *ranks = ZEROED(worker, lane_keys, Ranks, MIN(node->size, HELD_ROWS));
    if (held) {
        gather(worker, group, node->samples, node->size, ranks);
    } else {
        Sample spaced[CHUNK_ROWS];
        for (size_t index = 0; index < CHUNK_ROWS; index++) spaced[index] = node->samples[index * node->size / CHUNK_ROWS];
        gather(worker, group, spaced, CHUNK_ROWS, ranks);
    }
    Survey survey = survey_ranges(worker, group, ranks, held ? node->size : CHUNK_ROWS, buckets_for(worker, scales));
    size_t vectors = (size_t)(survey.buckets + 1) * scales->channels;
    Ints *cells = memset(ROOM(worker, lane_cells, Ints, vectors + scales->channels), 0, vectors * sizeof(Ints));
    for (uint32_t first = 0; first < node->size; first += CHUNK_ROWS) {
        uint32_t size = MIN(node->size - first, CHUNK_ROWS);
        Ranks *chunk = held ? ranks + first : ranks;
        void *payload = worker->buffers.lane_payload.data;
        poll_cancel(worker);
        if (!held) gather(worker, group, node->samples + first, size, chunk);
        if (worker->problem->width)
            add_rows(&survey, group.count, scales->channels, chunk, size, (ClassRow *)payload + first, true, cells);
        else add_rows(&survey, group.count, 4, chunk, size, (Quad *)payload + first, false, cells);
    }
    return survey;
}

/* Writes the group's ceilings, for missing second and then first, and returns its floor. */
static float sweep_group(Worker *worker, Group group, const Scales *scales, Survey *survey,
                         int32_t weight, Floats *ceilings) {
    Ints *cells = worker->buffers.lane_cells.data, total = used_lanes(group) & weight;
    Ints *missing = cells + (size_t)survey->buckets * scales->channels;
    bool classes = worker->problem->width;
    survey->gaps = (classes ? weight_in(missing, scales->channels) : unpack(missing).weight) > 0;
    survey->peak = SPLAT(Floats, -1.f);
    float floor = 0;
    for (int side = 0; side <= (lane_bits(survey->gaps) != 0); side++) {
        Sweep sweep = {cells, survey->buckets, side, survey->coarse, survey->coarse_first,
                       ceilings + side * survey->buckets, .peak = survey->peak};
        if (!classes) sweep_numbers(*scales, &sweep, total);
        else if (scales->channels == 2) sweep_two_classes(*scales, &sweep, total);
        else sweep_classes(*scales, &sweep, total, missing + scales->channels);
        survey->peak = sweep.peak;
        floor = fmaxf(floor, highest(sweep.floor));
    }
    return floor;
}

/* One column's part of a survey. */
typedef struct {
    Bucketing buckets;
    uint8_t fates[MOST_BUCKETS + 2];
    uint32_t live, last_live; /* Cuts, or buckets of them, that reach the floor. */
    bool opened, last_missing_first;
} Shortlist;

static void shortlist_lane(const Survey *survey, const Floats *ceilings, int lane, float floor, Shortlist *list) {
    list->buckets = (Bucketing){survey->low[lane], survey->high[lane], survey->shift[lane]};
    uint32_t count = bucket_of(list->buckets, list->buckets.high) + 1;
    memset(list->fates, BUCKET_MERGED, count);
    list->fates[count] = BUCKET_KEPT;
    list->live = list->opened = 0;
    for (int side = 0; side <= (survey->gaps[lane] != 0); side++)
        for (uint32_t bucket = 0; bucket < count; bucket++) {
            if (ceilings[side * survey->buckets + bucket][lane] < floor) continue;
            bool coarse = bucket ? survey->coarse[lane] : survey->coarse_first[lane];
            list->fates[bucket] = coarse ? BUCKET_OPENED : BUCKET_KEPT;
            list->opened |= coarse;
            list->live++;
            list->last_live = bucket;
            list->last_missing_first = side;
        }
}

static float raised_floor(const Worker *worker, float floor) {
    return fmaxf(floor, (float)(worker->best_gain / worker->node.loss) * (1 - RELATIVE_SLACK));
}

bool NAMED(buckets)(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole) {
    bool whole = !worker->node.weights && worker->node.weight <= FIXED_ONE;
    Scales scales = scales_of(worker, whole);
    int32_t weight = whole ? write_payload(worker, true) : write_payload(worker, false);
    size_t groups = (count + LANES - 1) / LANES, each = 2 * (buckets_for(worker, &scales) + 1);
    Survey *surveys = ROOM(worker, lane_groups, Survey, groups);
    Floats *ceilings = ROOM(worker, lane_bounds, Floats, groups * each);
    float floor = 0;
    for (uint32_t index = 0; index < groups; index++) {
        Group group = group_at(worker, columns, count, index * LANES);
        surveys[index] = fill_buckets(worker, group, &scales);
        floor = fmaxf(floor, sweep_group(worker, group, &scales, surveys + index, weight, ceilings + index * each));
    }

    /* The most promising column goes first: its exact gain may rule the others out. */
    uint64_t *queue = ROOM(worker, lane_list, uint64_t, 2 * (size_t)count);
    uint32_t queued = 0;
    for (uint32_t index = 0; index < groups; index++)
        for (uint32_t live = lane_bits(surveys[index].peak >= floor); live; live &= live - 1) {
            int lane = __builtin_ctz(live);
            queue[queued++] = make_key(~((Ranks)surveys[index].peak)[lane], index * LANES + (uint32_t)lane);
        }
    sort_keys(queue, queue + queued, queued);
    for (uint32_t turn = 0; turn < queued; turn++) {
        uint32_t place = (uint32_t)queue[turn], column = columns[place];
        const Survey *survey = surveys + place / LANES;
        floor = raised_floor(worker, floor);
        if (survey->peak[place % LANES] < floor) break;
        Shortlist list;
        shortlist_lane(survey, ceilings + place / LANES * each, place % LANES, floor, &list);
        if (sole && queued == 1 && list.live == 1 && !list.opened && floor > 0) {
            *sole = (Cut){.column = column, .rank = top_of(list.buckets, list.last_live),
                          .missing_first = list.last_missing_first};
            return true;
        }
        poll_cancel(worker);
        decide_items(worker, items_by_bucket(worker, load_ranks(worker, column), list.buckets, list.fates), column, 0);
    }
    return false;
}
