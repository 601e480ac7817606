/* The search for random cuts: one threshold for each column, scored side by side in float64. */
#ifndef SPINNEY_VECTORS_RANDOM_H
#define SPINNEY_VECTORS_RANDOM_H

#include "gather.h"

enum {
    DOUBLE_LANES = LANES / 2,
    RANDOM_CHUNK = 32,
    HELD_VALUES = 1 << 17, /* A larger node is read twice: for its ranges, and for its sums. */
};

typedef double Doubles __attribute__((vector_size(4 * LANES)));
typedef uint64_t Words __attribute__((vector_size(4 * LANES)));
typedef int64_t Longs __attribute__((vector_size(4 * LANES)));

INLINE Doubles only(Longs mask, Doubles values) { return (Doubles)((Longs)values & mask); }

typedef float Singles __attribute__((vector_size(2 * LANES)));

INLINE Doubles doubled(Singles values) {
#if LANES > 4
    return INTRINSIC(cvtps_pd)(values);
#else
    return __builtin_convertvector(values, Doubles);
#endif
}

/* With a NaN first, these give the second. */
#if LANES > 4
INLINE Doubles smaller(Doubles a, Doubles b) { return INTRINSIC(min_pd)(a, b); }
INLINE Doubles larger(Doubles a, Doubles b) { return INTRINSIC(max_pd)(a, b); }
#else
INLINE Doubles smaller(Doubles a, Doubles b) {
    return (Doubles)pick((Ints)(a < b), (Ints)a, (Ints)b);
}
INLINE Doubles larger(Doubles a, Doubles b) {
    return (Doubles)pick((Ints)(a > b), (Ints)a, (Ints)b);
}
#endif

INLINE void gather_values_as(const Grid grid, Group group, const Sample *samples, size_t size,
                             int bytes, Doubles *restrict values) {
    const char *first = cell_at(&grid, 0, group.columns[0]), *starts[DOUBLE_LANES];
    Singles narrow = {0};
    Doubles wide = {0};
    for (size_t index = 0; group.adjacent && index < size; index++) {
        const char *cells = first + samples[index].row * grid.row_stride;
        memcpy(bytes == 4 ? (void *)&narrow : (void *)&wide, cells, (size_t)bytes * DOUBLE_LANES);
        values[index] = bytes == 4 ? doubled(narrow) : wide;
    }
    if (group.adjacent) return;
    for (uint32_t lane = 0; lane < DOUBLE_LANES; lane++)
        starts[lane] = cell_at(&grid, 0, group.columns[MIN(lane, group.count - 1)]);
    for (size_t index = 0; index < size; index++) {
        ptrdiff_t offset = samples[index].row * grid.row_stride;
        Singles singles = {0};
        Doubles doubles = {0};
        for (int lane = 0; lane < DOUBLE_LANES; lane++) {
            if (bytes == 4) singles[lane] = *(const float *)(starts[lane] + offset);
            else doubles[lane] = *(const double *)(starts[lane] + offset);
        }
        values[index] = bytes == 4 ? doubled(singles) : doubles;
    }
}

/* A smaller node finds its rows in the cache, where its parent left them. */
enum { FETCHED_FEWEST = 1000 };

INLINE bool fits_few_lines(const Grid *grid) {
    return grid->column_stride == grid->bytes && 0 < grid->row_stride && grid->row_stride <= 192;
}

/* Asks for the cache lines of a later row. */
INLINE void fetch_row(const Grid *grid, const Sample *sample, ptrdiff_t row_bytes) {
    const char *start = cell_at(grid, sample[ROWS_AHEAD].row, 0);
    __builtin_prefetch(start);
    if (row_bytes > 64) __builtin_prefetch(start + 64);
    __builtin_prefetch(start + row_bytes - 1);
}

/* Up to RANDOM_CHUNK of the node's rows, from `first`. Returns how many. */
static uint32_t gather_values(const Worker *worker, Group group, uint32_t first, Doubles *values) {
    const Grid grid = worker->problem->cells;
    const Sample *samples = worker->node.samples + first;
    uint32_t left = worker->node.size - first, size = MIN(left, RANDOM_CHUNK);
    bool fetch =
        left >= size + ROWS_AHEAD && worker->node.size > FETCHED_FEWEST && fits_few_lines(&grid);
    for (uint32_t index = 0; fetch && index < size; index++)
        fetch_row(&grid, samples + index, grid.row_stride);
    if (grid.bytes == 4) gather_values_as(grid, group, samples, size, 4, values);
    else gather_values_as(grid, group, samples, size, 8, values);
    for (uint32_t lane = 0; worker->tree->orders && lane < group.count; lane++) {
        const int32_t *order = order_of(worker, group.columns[lane]);
        for (size_t index = 0; order && index < size; index++)
            values[index][lane] = position_in(order, values[index][lane]);
    }
    return size;
}

/* The rows at or below the threshold, above it, or missing. Classes have a sum each. */
typedef struct {
    Longs rows;
    Doubles weight, sums[MOST_CHANNELS];
} Side;

/* `random_threshold` in each lane. */
INLINE Doubles random_thresholds(const Worker *worker, Group group, Doubles least, Doubles most) {
    uint32_t __attribute__((vector_size(2 * LANES))) columns;
    memcpy(&columns, group.columns, sizeof columns);
    Words bits = (__builtin_convertvector(columns, Words) + DRAW_THRESHOLDS + 1) * DRAW_STEP +
                 worker->node.seed;
    MIX(bits);
    Doubles share = (Doubles)(bits >> 12 | (Words)SPLAT(Doubles, 1.)) - 1,
            largest = SPLAT(Doubles, DBL_MAX);
    Doubles thresholds = larger(least, -largest) * (1 - share) + smaller(most, largest) * share;
    return (Doubles)pick((Ints)((least <= thresholds) & (thresholds < most)), (Ints)thresholds,
                         (Ints)least);
}

/* What a row adds to a side: its weight, and its centred sum or the place of its class. */
typedef struct Term {
    double weight;
    union {
        double sum;
        size_t place;
    };
} Term;

static void write_terms(Worker *worker) {
    const Node node = worker->node;
    const Centre centre = worker->centres[0];
    Term *terms = RESERVE(worker, worker->random.terms, node.size);
    uint32_t position = 0;
    for (; worker->scalar && !node.weights && position + 4 <= node.size; position += 4) {
        FourRows rows = four_rows(node.samples + position);
        Four sums =
            rows.weights * ((rows.targets * node.target_scale - centre.pivot) - centre.offset);
        store_pairs(terms + position, (FourWords)rows.weights, (FourWords)sums);
    }
    for (; position < node.size; position++) {
        const Sample *sample = node.samples + position;
        double weight = terms[position].weight = weight_of(&node, sample);
        if (worker->scalar) terms[position].sum = weight * centred(&node, &centre, sample->target);
        else terms[position].place = worker->classes.places[(int32_t)sample->target];
    }
}

INLINE void add_to_side(const Term *terms, const Doubles *values, size_t size, Doubles thresholds,
                        bool missing, bool scalar, Side *side) {
    Longs rows = side->rows;
    Doubles weight = side->weight, sum = side->sums[0];
    for (size_t index = 0; index < size; index++) {
        Longs mask = missing ? values[index] != values[index] : values[index] <= thresholds;
        Doubles own = only(mask, SPLAT(Doubles, terms[index].weight));
        rows -= mask;
        weight += own;
        if (scalar) sum += only(mask, SPLAT(Doubles, terms[index].sum));
        else side->sums[terms[index].place] += own;
    }
    side->rows = rows;
    side->weight = weight;
    if (scalar) side->sums[0] = sum;
}

INLINE void clear_side(Side *side, uint32_t channels) {
    side->rows = (Longs){0};
    side->weight = side->sums[0] = (Doubles){0};
    for (uint32_t channel = 1; channel < channels; channel++) side->sums[channel] = (Doubles){0};
}

INLINE Doubles squared_gains(const Worker *worker, const Side *side) {
    const Node *node = &worker->node;
    ASSERT(worker->scalar || worker->vector_search == GINI_SEARCH);
    Doubles squares = worker->scalar ? side->sums[0] * side->sums[0] : (Doubles){0};
    for (uint32_t place = 0; !worker->scalar && place < node->classes; place++) {
        Doubles surplus =
            side->sums[place] -
            side->weight * (worker->classes.weights[worker->classes.list[place]] / node->weight);
        squares += surplus * surplus;
    }
    return squares * node->weight / (side->weight * (node->weight - side->weight));
}

/* What a class's weight on a side adds to the gain, where `fair` would add nothing. */
INLINE double divergence(double weight, double fair) {
    return weight > 0 && fair > 0 ? weight * log(weight / fair) : 0;
}

static Doubles random_entropy_gains(const Worker *worker, const Side *side, uint32_t lanes) {
    const Node *node = &worker->node;
    Doubles gains = {0};
    for (uint32_t place = 0; place < node->classes; place++) {
        double total = worker->classes.weights[worker->classes.list[place]];
        for (uint32_t lane = 0; lane < lanes; lane++) {
            double own = side->sums[place][lane], fair = side->weight[lane] * total / node->weight;
            gains[lane] += divergence(own, fair) + divergence(total - own, total - fair);
        }
    }
    return gains;
}

/* Offers the cuts whose first child is `side`, in the lanes of `allowed`. */
INLINE void offer_side(Worker *worker, Group group, const Side *side, Longs allowed,
                       Doubles thresholds, Cut cut) {
    const Node *node = &worker->node;
    int64_t min_leaf = worker->problem->rules.min_leaf;
    Doubles gains = worker->vector_search == ENTROPY_SEARCH
                        ? random_entropy_gains(worker, side, group.count)
                        : squared_gains(worker, side);
    allowed &= (Longs)(lane_numbers() < 2 * (int32_t)group.count);
    allowed &= (side->rows >= min_leaf) & (side->rows <= node->size - min_leaf);
    gains = (Doubles)pick((Ints)allowed, (Ints)gains, (Ints)SPLAT(Doubles, -1.));
    Doubles peak = gains;
    for (int stride = LANES / 2; stride > 1; stride /= 2)
        peak = larger(peak, (Doubles)permuted((Ints)peak, lane_numbers() ^ stride));
    double best = MAX(worker->decider.best_gain, peak[0]);
    uint32_t live = lane_bits((Ints)(allowed & (gains >= best - TIE_BAND * node->loss)));
    /* Each lane of doubles has two bits. */
    for (live &= 0x5555u; live; live &= live - 1) {
        cut.column = group.columns[__builtin_ctz(live) / 2];
        cut.gain = gains[__builtin_ctz(live) / 2];
        cut.threshold = thresholds[__builtin_ctz(live) / 2];
        offer_cut(worker, cut);
    }
}

static void offer_with_gaps(Worker *worker, Group group, Side *first, Side *missing,
                            Doubles thresholds, uint32_t channels) {
    Longs gaps = missing->rows > 0;
    first->rows += missing->rows;
    first->weight += missing->weight;
    for (uint32_t channel = 0; channel < channels; channel++)
        first->sums[channel] += missing->sums[channel];
    offer_side(worker, group, first, gaps & (first->rows > missing->rows), thresholds,
               (Cut){.rank = 1, .missing_first = true});
    offer_side(worker, group, missing, gaps & (first->rows < worker->node.size), thresholds,
               (Cut){.rank = 2});
}

/* Returns the node's values, if it has kept them all. */
static const Doubles *search_group(Worker *worker, Group group) {
    const Node *node = &worker->node;
    bool held = node->size <= HELD_VALUES;
    Doubles *values = RESERVE_VECTORS(worker, worker->random.values, Doubles,
                                      held ? node->size : RANDOM_CHUNK, false);
    Doubles least = SPLAT(Doubles, (double)INFINITY), most = -least;
    for (uint32_t first = 0; first < node->size; first += RANDOM_CHUNK) {
        Doubles *chunk = held ? values + first : values;
        for (uint32_t index = 0, size = gather_values(worker, group, first, chunk); index < size;
             index++) {
            least = smaller(chunk[index], least);
            most = larger(chunk[index], most);
        }
    }
    Doubles thresholds = random_thresholds(worker, group, least, most);
    uint32_t channels = worker->scalar ? 1 : node->classes;
    ASSERT(channels <= MOST_CHANNELS);
    bool gaps = group_has_gaps(worker->problem, group);
    Side below, missing;
    clear_side(&below, channels);
    clear_side(&missing, gaps ? channels : 1);
    for (uint32_t first = 0, size; first < node->size; first += size) {
        poll_cancel(worker);
        size = held ? node->size : gather_values(worker, group, first, values);
        const Term *terms = worker->random.terms.data + first;
        if (worker->scalar) add_to_side(terms, values, size, thresholds, false, true, &below);
        else add_to_side(terms, values, size, thresholds, false, false, &below);
        if (gaps) add_to_side(terms, values, size, thresholds, true, worker->scalar, &missing);
    }
    offer_side(worker, group, &below, SPLAT(Longs, -1), thresholds, (Cut){.rank = 1});
    if (gaps) offer_with_gaps(worker, group, &below, &missing, thresholds, channels);
    return held ? values : NULL;
}

/* Spares the partition another read of the table, if the winner is in the last group searched. */
static void load_winner(Worker *worker, Group group, const Doubles *values, const Cut *cut) {
    for (uint32_t lane = 0; values && lane < group.count; lane++) {
        if (group.columns[lane] != cut->column) continue;
        uint32_t *ranks = rank_room(worker);
        for (size_t position = 0, size = worker->node.size; position < size; position++)
            ranks[position] = side_of(values[position][lane], cut->threshold);
        worker->column.loaded = cut->column;
    }
}

bool NAMED(random)(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole) {
    const Grid *grid = &worker->problem->cells;
    /* The user's array has no padding, so the short group comes first, where a vector fits. */
    bool adjacent =
        !worker->search.drawn && grid->column_stride == grid->bytes && count >= DOUBLE_LANES;
    const Doubles *values = NULL;
    Group group = {0};
    write_terms(worker);
    for (uint32_t stop = (count - 1) % DOUBLE_LANES + 1; stop <= count; stop += DOUBLE_LANES) {
        group =
            (Group){columns + stop - MIN(stop, DOUBLE_LANES), MIN(stop, DOUBLE_LANES), adjacent};
        values = search_group(worker, group);
    }
    if (!sole || !winning_cut(worker, sole)) return false;
    load_winner(worker, group, values, sole);
    return true;
}

#endif
