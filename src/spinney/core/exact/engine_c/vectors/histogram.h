/* Adding a large node's rows into buckets by rank, as integers. */
#ifndef SPINNEY_VECTORS_HISTOGRAM_H
#define SPINNEY_VECTORS_HISTOGRAM_H

#include "gather.h"

enum {
    MOST_BUCKETS = 2048,
    CHUNK_ROWS = 128, /* Gathered at once, to stay in the nearest cache. */
    SAMPLE_ROWS = 256,
    SAMPLE_RUNS = 16,
    HELD_MOST = 2048, /* A node up to this size is gathered once, and its ranges are exact. */
};

/* Real weights add up to this, and so do a regression's squares. */
#define FIXED_ONE 0x1p30
/* Its sums are in units of this over the root of the node's weight times its squares, which by
   Cauchy and Schwarz none can pass. */
#define FIXED_SUM_ONE 0x1p62

/* A regression row or bucket: its centred sum, then its squares over its weight. */
typedef int64_t Quad __attribute__((vector_size(16), may_alias));

typedef struct ClassRow {
    int32_t weight, place;
} ClassRow;

typedef struct Histogram {
    Ranks low, high, shift;
    Ints coarse;       /* Lanes in which a bucket may hold several values, */
    Ints coarse_first; /* and in which the first one may. */
    Ints gaps;
    Floats peak;
    uint32_t buckets;
    bool within_range; /* No rank is missing, or outside its lane's range. */
    Ints *cells;       /* Running sums: of the missing rows, and then up to each bucket's end. */
    Floats *ceilings;  /* With the missing rows second, and then first. */
} Histogram;

#if LANES == 8
#define IN_FOURS(a, b, i, j, k, l) SHUFFLE(Ints, a, b, i, j, k, l, i + 4, j + 4, k + 4, l + 4)
#else
#define IN_FOURS(a, b, i, j, k, l) SHUFFLE(Ints, a, b, i, j, k, l)
#endif

/* A regression bucket keeps four integers together for each lane, so that a row is one addition.
   This is the place of a lane's four; `unpack` turns them into one vector each. */
INLINE Ints quad_places(void) { return (lane_numbers() & 3) * (LANES / 4) + (lane_numbers() >> 2); }

/* `sum` is the high half of a 64-bit sum, whose low half only the decider needs. */
typedef struct {
    Ints sum, weight, squares;
} Moments;

INLINE Moments unpack(const Ints *cell) {
    Ints a = IN_FOURS(cell[0], cell[1], 0, LANES, 1, LANES + 1),
         b = IN_FOURS(cell[0], cell[1], 2, LANES + 2, 3, LANES + 3);
    Ints c = IN_FOURS(cell[2], cell[3], 0, LANES, 1, LANES + 1),
         d = IN_FOURS(cell[2], cell[3], 2, LANES + 2, 3, LANES + 3);
    return (Moments){IN_FOURS(a, c, 2, 3, LANES + 2, LANES + 3),
                     IN_FOURS(b, d, 0, 1, LANES, LANES + 1),
                     IN_FOURS(b, d, 2, 3, LANES + 2, LANES + 3)};
}

/* Real weights are rounded up, so that no bucket with a row in it looks empty. */
INLINE int32_t fixed_weight(const Node *node, const Sample *sample, bool whole, double scale) {
    return whole ? (int32_t)sample->count : (int32_t)(weight_of(node, sample) * scale) + 1;
}

/* Both of these write each output's rows in turn, and return their weight. */
INLINE int32_t write_class_rows(Worker *worker, bool whole) {
    Node node = worker->node;
    if (whole) node.weights = NULL;
    uint32_t outputs = worker->problem->outputs, position = 0;
    ClassRow *rows = RESERVE(worker, worker->buckets.class_rows, (size_t)node.size * outputs);
    const uint32_t *places = worker->scalar ? (const uint32_t[]){0, 1} : worker->classes.places;
    for (; whole && worker->scalar && position + 4 <= node.size; position += 4) {
        FourRows four = four_rows(node.samples + position);
        FourWords words = four.counts | (((FourWords)four.targets != 0) & (int64_t)LANES << 32);
        words = SHUFFLE(FourWords, words, words, 0, 2, 1, 3);
        memcpy(rows + position, &words, sizeof words);
    }
    int32_t total = 0;
    for (; position < node.size; position++) {
        const Sample *sample = node.samples + position;
        total += rows[position].weight =
            fixed_weight(&node, sample, whole, FIXED_ONE / node.weight);
        rows[position].place = (int32_t)places[(int32_t)sample->target] * LANES;
    }
    for (size_t output = 1; output < outputs; output++)
        for (position = 0; position < node.size; position++) {
            double label = target_of(worker->problem, node.samples + position, (uint32_t)output);
            rows[output * node.size + position] =
                (ClassRow){rows[position].weight, (int32_t)places[(int32_t)label] * LANES};
        }
    return whole ? (int32_t)node.weight : total;
}

/* To the nearest, for values within 2^51. AVX2 has no instruction for it. */
INLINE FourWords rounded(Four values) {
    return (FourWords)(values + 0x1.8p52) - (FourWords)SPLAT(Four, 0x1.8p52);
}

/* Squares are rounded up, and never to 0: a cut that gains nothing still needs a ceiling. */
INLINE int32_t write_number_rows(Worker *worker, bool whole) {
    Node node = worker->node;
    if (whole) node.weights = NULL;
    uint32_t outputs = worker->problem->outputs;
    Quad *quads = RESERVE_VECTORS(worker, worker->buckets.number_rows, Quad,
                                  (size_t)node.size * outputs, false);
    double weight_scale = FIXED_ONE / node.weight, spread = sqrt(node.weight / node.squares);
    int32_t total = 0;
    for (uint32_t output = 0; output < outputs; output++, quads += node.size) {
        const Centre centre = worker->centres[output];
        uint32_t position = 0;
        for (; whole && !output && position + 4 <= node.size; position += 4) {
            FourRows rows = four_rows(node.samples + position);
            Four distance =
                ((rows.targets * node.target_scale - centre.pivot) - centre.offset) * spread;
            Four sum = rows.weights * weight_scale * distance, high = sum + 0x1.8p52 - 0x1.8p52;
            FourWords sums = rounded(sum) * ((int64_t)1 << 32) + rounded((sum - high) * 0x1p32);
            store_pairs(quads + position, sums, rounded(sum * distance + 1) << 32 | rows.counts);
        }
        for (total = 0; position < node.size; position++) {
            const Sample *sample = node.samples + position;
            double distance =
                centred(&node, &centre, target_of(worker->problem, sample, output)) * spread;
            double sum = weight_of(&node, sample) * weight_scale * distance;
            int32_t weight = fixed_weight(&node, sample, whole, weight_scale);
            int64_t squares = (int64_t)(sum * distance) + 1;
            quads[position] =
                (Quad){(int64_t)(sum * (FIXED_SUM_ONE / FIXED_ONE)), squares << 32 | weight};
            total += weight;
        }
    }
    return whole ? (int32_t)node.weight : total;
}

static int32_t write_bucket_rows(Worker *worker, bool whole) {
    if (worker->problem->class_count)
        return whole ? write_class_rows(worker, true) : write_class_rows(worker, false);
    return whole ? write_number_rows(worker, true) : write_number_rows(worker, false);
}

/* Fits each lane's buckets to the range of `ranks`: all of the node's, a sample, or none. */
static void fit_buckets(const Worker *worker, Group group, Ranks distinct, const Ranks *ranks,
                        uint32_t size, uint32_t most_buckets, Histogram *histogram) {
    Ranks below_low = SPLAT(Ranks, UINT32_MAX), high = {0}, one = SPLAT(Ranks, 1);
#pragma GCC unroll 4
    for (uint32_t index = 0; index < size; index++) {
        below_low = lesser(below_low, ranks[index] - 1);
        high = greater(high, ranks[index]);
    }
    bool sampled = size < worker->node.size;
    Ints fitted = used_lanes(group) & (high != 0);
    if (sampled) fitted &= distinct > most_buckets;
    Ranks low = (Ranks)pick(fitted, (Ints)below_low + 1, (Ints)one);
    high = (Ranks)pick(fitted, (Ints)high, (Ints)(sampled ? distinct : one));
    /* A float's exponent is a logarithm. The margin is above its rounding, and below one bucket. */
    Floats excess = TO_FLOATS(high - low) * (2.0001f / (float)most_buckets);
    Ranks shift = greater((Ranks)excess >> 23, SPLAT(Ranks, 127)) - 127;
    Ints open_below = (low > 1) & -sampled, open_above = (high < distinct) & -sampled;
    histogram->low = low;
    histogram->high = high;
    histogram->shift = shift;
    histogram->coarse = (shift != 0) | open_below | open_above;
    histogram->coarse_first = open_below | (open_above & (low == high));
    histogram->buckets = ~least(~((high - low + (one << shift) - 1) >> shift)) + 1;
    histogram->within_range =
        !group_has_gaps(worker->problem, group) && !lane_bits(open_below | open_above);
}

INLINE void add_rows_to(uint32_t lanes, const Ranks *places, uint32_t size, const void *rows,
                        bool classes, void *cells) {
#pragma GCC unroll 4
    for (uint32_t index = 0; index < size; index++) {
        const uint32_t *place = (const uint32_t *)(places + index);
        if (classes) {
            ClassRow row = ((const ClassRow *)rows)[index];
            int32_t *own = (int32_t *)cells + row.place;
            for (uint32_t lane = 0; lane < lanes; lane++) own[place[lane]] += row.weight;
        } else {
            Quad quad = ((const Quad *)rows)[index];
            for (uint32_t lane = 0; lane < lanes; lane++)
                *(Quad *)((int32_t *)cells + place[lane]) += quad;
        }
    }
}

INLINE void add_rows(uint32_t lanes, const Ranks *places, uint32_t size, const void *rows,
                     bool classes, void *cells) {
    ASSERT(lanes <= 8);
#define ADD_FOR(count)                                                                             \
    case count: add_rows_to(MIN(count, LANES), places, size, rows, classes, cells); break
    switch (lanes) {
        ADD_FOR(1);
        ADD_FOR(2);
        ADD_FOR(3);
        ADD_FOR(4);
        ADD_FOR(5);
        ADD_FOR(6);
        ADD_FOR(7);
        ADD_FOR(8);
    }
#undef ADD_FOR
}

/* From each rank to the place of its lane's cell, as `scaling` gives for a bucket. */
INLINE void place_ranks(const Histogram *histogram, Scaling scaling, const Ranks *ranks,
                        size_t size, Ranks *places) {
    Ranks low = histogram->low, high = histogram->high, shift = histogram->shift;
    Ranks round_up = (SPLAT(Ranks, 2) << shift) - 1 - low;
    size_t plain = histogram->within_range ? size : 0;
#pragma GCC unroll 4
    for (size_t index = 0; index < plain; index++)
        places[index] = scaled(&scaling, (ranks[index] + round_up) >> shift);
#pragma GCC unroll 4
    for (size_t index = plain; index < size; index++) {
        Ranks bucket = (lesser(greater(ranks[index], low), high) + round_up) >> shift;
        places[index] = scaled(&scaling, bucket & ~(Ranks)(ranks[index] == 0));
    }
}

/* Adds `size` of the node's rows, from `first`. */
static void add_chunk(const Worker *worker, const Histogram *histogram, uint32_t lanes,
                      const Ranks *places, uint32_t first, uint32_t size) {
    bool classes = worker->problem->class_count;
    for (size_t output = 0; output < worker->problem->outputs; output++) {
        size_t start = output * worker->node.size + first;
        if (classes)
            add_rows(lanes, places, size, worker->buckets.class_rows.data + start, true,
                     histogram->cells);
        else
            add_rows(lanes, places, size, (Quad *)worker->buckets.number_rows.data + start, false,
                     histogram->cells + 4 * output);
    }
}

static void gather_ranks(const Worker *worker, Group group, uint32_t first, size_t size,
                         Ranks *ranks) {
    gather(worker, group, first, size, UNSCALED, ranks);
}

/* No 32-bit part of a sum carries into the next, so all are added as 64-bit words. */
static void accumulate(Ints *cells, uint32_t channels, size_t buckets) {
    typedef uint64_t Pairs __attribute__((vector_size(4 * LANES), may_alias));
    for (uint32_t channel = 0; channel < channels; channel++) {
        Pairs sum = {0}, *cell = (Pairs *)cells + channel;
        for (size_t bucket = 0; bucket <= buckets; bucket++, cell += channels) *cell = sum += *cell;
    }
}

/* Fills `histogram->cells`. Returns the ranks of the node's rows, if it has held them all. */
static const Ranks *fill_buckets(Worker *worker, Group group, uint32_t channels,
                                 uint32_t most_buckets, Histogram *histogram) {
    const Node *node = &worker->node;
    Ranks distinct = SPLAT(Ranks, 1);
    for (uint32_t lane = 0; lane < group.count; lane++)
        distinct[lane] = MAX(worker->problem->distinct[group.columns[lane]], 1);
    /* Where every value has a bucket anyway, a narrower range would save less than it costs. */
    bool ranged = lane_bits(distinct > MIN(most_buckets, node->size / 2));
    bool held = ranged && node->size <= HELD_MOST;
    uint32_t seen = !ranged ? 0 : held ? node->size : SAMPLE_ROWS;
    Ranks *ranks = RESERVE_VECTORS(worker, worker->buckets.ranks, Ranks, seen, true),
          places[CHUNK_ROWS];
    if (held) gather_ranks(worker, group, 0, seen, ranks);
    for (size_t run = 0, size = SAMPLE_ROWS / SAMPLE_RUNS; ranged && !held && run < SAMPLE_RUNS;
         run++)
        gather_ranks(worker, group, (uint32_t)(run * (node->size - size) / (SAMPLE_RUNS - 1)), size,
                     ranks + run * size);
    fit_buckets(worker, group, distinct, ranks, seen, most_buckets, histogram);
    ASSERT(histogram->buckets < most_buckets + 2 && (ranged || !lane_bits(histogram->coarse)));
    memset(histogram->cells, 0, (size_t)(histogram->buckets + 1) * channels * sizeof(Ints));
    Scaling scaling = {channels * LANES,
                       (Ranks)(worker->problem->class_count ? lane_numbers() : 4 * quad_places())};
    for (uint32_t first = 0; first < node->size; first += CHUNK_ROWS) {
        uint32_t size = MIN(node->size - first, CHUNK_ROWS);
        poll_cancel(worker);
        if (!ranged) gather(worker, group, first, size, scaling, places);
        else if (!held) gather_ranks(worker, group, first, size, places);
        if (ranged) place_ranks(histogram, scaling, held ? ranks + first : places, size, places);
        add_chunk(worker, histogram, group.count, places, first, size);
    }
    accumulate(histogram->cells, channels, histogram->buckets);
    return held ? ranks : NULL;
}

#endif
