/* The search for a large node: add its rows into buckets by rank, bound the gain in each bucket,
   and let the decider open only those that could hold the best cut. */
#ifndef SPINNEY_VECTORS_BUCKETS_H
#define SPINNEY_VECTORS_BUCKETS_H

#include "bounds.h"
#include "opening.h"

/* Below, u = 2^-24 is one rounding. */

/* A ceiling has a spread (6u), a square and a root (8u), products and scaling (8u), and a sum with
   one rounding for each channel. 2e-5 is 335u, enough for 256 of them. */
static double relative_slack(uint32_t channels) {
    return 2e-5 + (MAX(channels, 256) - 256) * 0x1p-23;
}

/* With its share's error of 3u, an x log x is off by x (5.5 + 6.1 |log x|)u. Over both sides and
   their K classes that is (20 + 6.1 log K)u. Summing them adds K (0.7 + log K)u, and the last
   subtractions 3u log K. `rounding` is (K + 2)(16.8 + 2.1 log K)u, which is more. A bound inside a
   bucket has as many roundings again, and takes the slack twice.

   Weights rounded up by `excess` in all can't lower the sides' loss. They raise the sides' x log x
   by less than 2 excess, and lower the classes' by most if all 2K get an equal part. */
static float entropy_slack(double classes, double excess) {
    double rounding = 1e-6 * (classes + 2) * (1 + log(classes) / 8);
    return (float)(excess > 0 ? rounding + excess * (2 + log(2 * classes / excess)) : rounding);
}

/* `one` is what the node weighs in the cells' integers, and `excess` how much rounding may add. */
static void scale_weights(const Worker *worker, double one, double excess, Scales *scales) {
    const Node *node = &worker->node;
    double rows = worker->problem->rules.min_leaf, each = one / node->weight;
    double least = MIN(rows * node->lightest * each, one / 2);
    double sure =
        MIN(((rows - 1) * node->heaviest + node->lightest) * each + 256 * excess, one / 2);
    scales->product_slack = (float)(excess * scales->total);
    scales->least_product = (float)(least * (one - least) * (1 - 0x1p-21));
    scales->sure_product = (float)(sure * (one - sure) * (1 - 0x1p-21));
}

static void scale_numbers(const Worker *worker, double one, Scales *scales) {
    const Node *node = &worker->node;
    uint32_t outputs = worker->problem->outputs;
    scales->channels = 4 * outputs;
    scales->unit = FIXED_ONE * FIXED_ONE / (one * one * node->squares);
    /* 16u of the most that a sum can be. That also covers the low halves, which are dropped. */
    scales->sum_slack = 0x1p10f;
    scales->reach = (float)(FIXED_ONE / one);
    scales->squares_unit = (float)(FIXED_ONE / one);
    if (worker->vector_search != POISSON_SEARCH) return;
    double mean = worker->centres->pivot + worker->centres->offset;
    scales->rate = (float)(sqrt(node->squares / node->weight) / mean * one / FIXED_ONE);
    scales->unit *= 2 * mean;
}

static void scale_classes(Worker *worker, double one, double excess, Scales *scales) {
    const Node *node = &worker->node;
    uint32_t outputs = worker->problem->outputs;
    uint32_t channels = scales->channels = worker->scalar ? 2 : node->classes;
    scales->weighed = worker->scalar ? 2 : worker->classes.outputs->stop;
    if (worker->vector_search == ENTROPY_SEARCH) {
        scales->unit = 1 / node->weight;
        scales->squares_unit = (float)(1 / one);
        scales->loss = (float)(node->loss / node->weight);
        scales->loss_slack = entropy_slack(channels, excess / one);
        return;
    }
    ASSERT(worker->vector_search == GINI_SEARCH);
    float *shares = RESERVE(worker, worker->buckets.shares, channels);
    double squares = outputs, lowest = 1;
    for (uint32_t place = 0; place < channels; place++) {
        double share = !worker->scalar
                           ? worker->classes.weights[worker->classes.list[place]] / node->weight
                       : place ? true_value(worker, 0, 0)
                               : 1 - true_value(worker, 0, 0);
        shares[place] = (float)share;
        squares += share * share;
        lowest = MIN(lowest, share);
    }
    scales->shares = shares;
    /* Of two classes, one tells as much as both. Else this is the furthest that a row's indicators
       can lie from the shares, squared. */
    bool two = channels == 2;
    squares = two ? 1 : squares - 2 * lowest * outputs;
    scales->unit = (two && !worker->scalar ? 0.5 : 1) / node->weight;
    scales->reach = (float)sqrt(squares);
    scales->squares_unit = (float)squares;
    /* A surplus has 6u of roundings, and weights rounded up move each of its two terms. Two
       classes' terms are both within the lesser share. */
    scales->sum_slack = (float)((0x1p-20 * one * (two ? lowest : 1) + 2 * excess) * outputs);
}

static Scales scales_of(Worker *worker, bool whole) {
    Scales scales = {.total = write_bucket_rows(worker, whole)};
    /* A row is rounded up by at most one integer. 1,024 more are 16u, for a share's own error. */
    double one = whole ? worker->node.weight : FIXED_ONE;
    double excess = whole ? 0 : worker->node.size + 1024.;
    scale_weights(worker, one, excess, &scales);
    if (worker->problem->class_count) scale_classes(worker, one, excess, &scales);
    else scale_numbers(worker, one, &scales);
    return scales;
}

/* Writes the group's ceilings, and returns about the best score between its buckets. */
static float sweep_group(Worker *worker, const Scales *scales, Histogram *histogram) {
    const Ints *missing = histogram->cells;
    const Ints *zeros =
        RESERVE_VECTORS(worker, worker->buckets.zeros, Ints, scales->channels, true);
    bool classes = worker->problem->class_count;
    Sweep sweep = {missing, zeros, histogram->buckets, histogram->coarse, histogram->coarse_first};
    histogram->gaps = (classes ? weight_at(scales, &sweep, 0) : unpack(missing).weight) > 0;
    for (int side = 0; side <= (lane_bits(histogram->gaps) != 0); side++) {
        sweep.aside = side ? zeros : missing;
        sweep.ceilings = histogram->ceilings + side * histogram->buckets;
        if (!classes) sweep_numbers(scales, &sweep);
        else if (worker->vector_search == ENTROPY_SEARCH)
            sweep_entropy(
                scales, &sweep,
                RESERVE_VECTORS(worker, worker->buckets.logs, Floats, scales->channels, false));
        else if (scales->channels == 2) sweep_two_classes(scales, &sweep);
        else sweep_classes(scales, &sweep);
    }
    histogram->peak = sweep.peak;
    return highest(sweep.guess);
}

/* The columns that pass the floor, the best first: its exact gain may rule others out. */
static uint32_t queue_columns(const Histogram *histograms, size_t groups, float floor,
                              uint64_t *queue) {
    uint32_t queued = 0;
    for (uint32_t index = 0; index < groups; index++)
        for (uint32_t live = lane_bits(histograms[index].peak > floor); live; live &= live - 1) {
            int lane = __builtin_ctz(live);
            queue[queued++] =
                make_key(~((Ranks)histograms[index].peak)[lane], index * LANES + (uint32_t)lane);
        }
    sort_keys(queue, queue + queued, queued);
    return queued;
}

/* A cut whose ceiling is at most this can't tie with the decider's best. */
INLINE float decided_floor(const Worker *worker, const Scales *scales) {
    double gain = worker->decider.best_gain - 10 * TIE_BAND * worker->node.loss;
    return (float)(MAX(gain, 0) * scales->unit * (1 - relative_slack(scales->channels)));
}

/* The node's histograms, ready to be opened. */
typedef struct {
    Scales scales;
    const Histogram *histograms;
    size_t groups;
    const Ranks *held; /* The last group's ranks, or NULL. */
    bool exact_cells;
} Buckets;

/* Gives the decider every cut whose ceiling passes `floor`, unless a better one turns up. */
static void decide_above(Worker *worker, const uint32_t *columns, const Buckets *all, float floor) {
    uint64_t *queue = RESERVE(worker, worker->buckets.queue, 2 * all->groups * LANES);
    uint32_t queued = queue_columns(all->histograms, all->groups, floor, queue);
    Shortlist list;
    for (uint32_t turn = 0; turn < queued; turn++) {
        uint32_t place = (uint32_t)queue[turn];
        list.histogram = all->histograms + place / LANES;
        list.held = place / LANES + 1 == all->groups ? all->held : NULL;
        list.lane = place % LANES;
        list.column = columns[place];
        floor = MAX(floor, decided_floor(worker, &all->scales));
        if (list.histogram->peak[list.lane] <= floor) return;
        fill_shortlist(&list, floor);
        poll_cancel(worker);
        Items items = all->exact_cells ? items_from_cells(worker, &list, all->scales.channels)
                                       : items_from_rows(worker, &list);
        items.never_first = !list.missing_first;
        items.never_second = !list.missing_second;
        decide_items(worker, items, list.column, 0);
        ASSERT(decided_floor(worker, &all->scales) <= MAX(floor, list.histogram->peak[list.lane]));
    }
}

enum {
    FEWEST_BUCKETS = 24,
    CELLS_MOST = 1 << 13,
    KEPT_CELLS_MOST = 1 << 17, /* Above this many vectors, the groups share one set of cells. */
};

/* A weak signal's best cut stands out by about the root of the rows, so larger nodes need finer
   buckets to rule the others out. */
static uint32_t buckets_for(const Worker *worker, const Scales *scales) {
    uint32_t size = worker->node.size;
    uint32_t rows_each = scales->weighed > 2 ? MAX(scales->channels / 3, 4) : 3;
    uint32_t enough = MIN(MAX((uint32_t)(6 * sqrtf((float)size)), 256), MOST_BUCKETS);
    /* With many classes, a bucket has a cell for each. */
    enough = MIN(enough, MAX(CELLS_MOST / scales->channels, 256));
    return MIN(MAX(size / rows_each, FEWEST_BUCKETS), enough);
}

bool NAMED(buckets)(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole) {
    const Node *node = &worker->node;
    bool whole = !node->weights && node->weight <= FIXED_ONE;
    Buckets all = {scales_of(worker, whole), .groups = (count + LANES - 1) / LANES};
    uint32_t channels = all.scales.channels, most_buckets = buckets_for(worker, &all.scales);
    size_t buckets = most_buckets + 2, cell_count = buckets * channels;
    /* The choice is made for eight lanes, so that every vector width makes the same one. */
    all.exact_cells = whole && worker->summable && (count + 7) / 8 * cell_count <= KEPT_CELLS_MOST;
    Histogram *histograms = RESERVE(worker, worker->buckets.histograms, all.groups);
    Floats *ceilings =
        RESERVE_VECTORS(worker, worker->buckets.ceilings, Floats, all.groups * 2 * buckets, false);
    Ints *cells = RESERVE_VECTORS(worker, worker->buckets.cells, Ints,
                                  (all.exact_cells ? all.groups : 1) * cell_count, false);
    float guess = 0;
    for (size_t index = 0; index < all.groups; index++) {
        histograms[index].cells = cells + (all.exact_cells ? index * cell_count : 0);
        histograms[index].ceilings = ceilings + index * 2 * buckets;
        Group group = group_at(worker, columns, count, (uint32_t)index * LANES);
        all.held = fill_buckets(worker, group, channels, most_buckets, histograms + index);
        float own = sweep_group(worker, &all.scales, histograms + index);
        guess = MAX(guess, own);
        worker->node.spent |= any_bits(column_bits(group, histograms[index].peak == 0));
    }
    all.histograms = histograms;
    /* The guess only saves work. If a constraint or rounding has spoilt it, the floor comes down.
     */
    const float shares[] = {whole ? 0.997f : 0.98f, 0.5f, 0.125f, 0};
    for (int turn = 0; turn < 4; turn++) {
        decide_above(worker, columns, &all, guess * shares[turn]);
        if (decided_floor(worker, &all.scales) >= guess * shares[turn]) break;
    }
    return false;
}

#endif
