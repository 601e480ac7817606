/* The search for random cuts: one threshold for each column, scored side by side in float64. */

enum { WIDE_LANES = LANES / 2, RANDOM_CHUNK = 2048 };

typedef double Doubles __attribute__((vector_size(4 * LANES)));
typedef int64_t Longs __attribute__((vector_size(4 * LANES)));

INLINE Doubles only(Longs mask, Doubles values) { return (Doubles)((Longs)values & mask); }

/* With a NaN first, these give the second. */
#if LANES > 4
INLINE Doubles smaller(Doubles a, Doubles b) { return INTRINSIC(min_pd)(a, b); }
INLINE Doubles larger(Doubles a, Doubles b) { return INTRINSIC(max_pd)(a, b); }
#else
INLINE Doubles smaller(Doubles a, Doubles b) { return (Doubles)pick((Ints)(a < b), (Ints)a, (Ints)b); }
INLINE Doubles larger(Doubles a, Doubles b) { return (Doubles)pick((Ints)(a > b), (Ints)a, (Ints)b); }
#endif

/* The rows at or below the threshold, above it, or missing. Classes have a sum each. */
typedef struct {
    Longs rows;
    Doubles weight, sums[MOST_CHANNELS];
} Side;

INLINE void gather_values_as(const Grid *grid, Group group, const Sample *samples, size_t size, int bytes,
                             Doubles *restrict values) {
    const char *starts[WIDE_LANES];
    for (uint32_t lane = 0; lane < WIDE_LANES; lane++)
        starts[lane] = cell_at(grid, 0, group.columns[MIN(lane, group.count - 1)]);
    for (size_t index = 0; index < size; index++) {
        ptrdiff_t offset = samples[index].row * grid->row_stride;
        Doubles row;
        if (group.adjacent && bytes == 4) {
            float __attribute__((vector_size(2 * LANES))) narrow;
            memcpy(&narrow, starts[0] + offset, sizeof narrow);
            row = __builtin_convertvector(narrow, Doubles);
        } else if (group.adjacent) memcpy(&row, starts[0] + offset, sizeof row);
        else for (int lane = 0; lane < WIDE_LANES; lane++) row[lane] = read_value(starts[lane] + offset, bytes);
        values[index] = row;
    }
}

static void gather_values(const Worker *worker, Group group, const Sample *samples, size_t size, Doubles *values) {
    const Grid grid = worker->problem->cells;
    if (grid.bytes == 4) gather_values_as(&grid, group, samples, size, 4, values);
    else gather_values_as(&grid, group, samples, size, 8, values);
    for (uint32_t lane = 0; worker->sapling->orders && lane < group.count; lane++) {
        const int32_t *order = order_of(worker, group.columns[lane]);
        for (size_t index = 0; order && index < size; index++)
            values[index][lane] = position_in(order, values[index][lane]);
    }
}

INLINE void add_to_side(const Worker *worker, const Sample *samples, const Doubles *values, size_t size,
                        Doubles thresholds, bool missing, Side *side) {
    const Node node = worker->node;
    const Centre centre = worker->centres[0];
    Longs rows = side->rows;
    Doubles weight = side->weight, sum = side->sums[0];
    bool scalar = worker->scalar;
    for (size_t index = 0; index < size; index++) {
        Longs mask = missing ? values[index] != values[index] : values[index] <= thresholds;
        double own = weight_of(&node, samples + index), target = samples[index].target;
        rows -= mask;
        weight += only(mask, SPLAT(Doubles, own));
        if (scalar) sum += only(mask, SPLAT(Doubles, own * centred(&node, &centre, target)));
        else side->sums[worker->class_places[(int32_t)target]] += only(mask, SPLAT(Doubles, own));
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

/* Offers the cuts whose first child is `side`, in the lanes of `allowed`. */
INLINE void offer_side(Worker *worker, Group group, const Side *side, Longs allowed, Cut cut) {
    const Node *node = &worker->node;
    int64_t min_leaf = worker->problem->rules.min_leaf;
    Doubles squares = worker->scalar ? side->sums[0] * side->sums[0] : (Doubles){0};
    for (uint32_t place = 0; !worker->scalar && place < node->classes; place++) {
        Doubles surplus = side->sums[place] - side->weight * (worker->class_weights[worker->class_list[place]] / node->weight);
        squares += surplus * surplus;
    }
    Doubles gains = squares * node->weight / (side->weight * (node->weight - side->weight));
    allowed &= (side->rows >= min_leaf) & (side->rows <= node->size - min_leaf);
    gains = (Doubles)pick((Ints)allowed, (Ints)gains, (Ints)SPLAT(Doubles, -1.));
    double best = MAX(worker->best_gain, 0);
    for (uint32_t lane = 0; lane < WIDE_LANES; lane++) best = MAX(best, gains[lane]);
    uint32_t live = lane_bits((Ints)(allowed & (gains >= best - TIE_BAND * node->loss)));
    /* Each lane of doubles has two bits. */
    for (live &= 0x5555u & ((1u << 2 * group.count) - 1); live; live &= live - 1) {
        cut.column = group.columns[__builtin_ctz(live) / 2];
        cut.gain = gains[__builtin_ctz(live) / 2];
        offer_cut(worker, cut);
    }
}

static void offer_with_gaps(Worker *worker, Group group, Side *first, Side *missing, uint32_t channels) {
    Longs gaps = missing->rows > 0;
    first->rows += missing->rows;
    first->weight += missing->weight;
    for (uint32_t channel = 0; channel < channels; channel++) first->sums[channel] += missing->sums[channel];
    offer_side(worker, group, first, gaps & (first->rows > missing->rows), (Cut){.rank = 1, .missing_first = true});
    offer_side(worker, group, missing, gaps & (first->rows < worker->node.size), (Cut){.rank = 2});
}

static void search_group(Worker *worker, Group group) {
    const Node *node = &worker->node;
    Doubles *values = ROOM(worker, lane_keys, Doubles, MIN(node->size, RANDOM_CHUNK));
    Doubles least = SPLAT(Doubles, (double)INFINITY), most = -least, thresholds = {0};
    for (uint32_t first = 0; first < node->size; first += RANDOM_CHUNK) {
        uint32_t size = MIN(node->size - first, RANDOM_CHUNK);
        gather_values(worker, group, node->samples + first, size, values);
        for (uint32_t index = 0; index < size; index++) {
            least = smaller(values[index], least);
            most = larger(values[index], most);
        }
    }
    for (uint32_t lane = 0; lane < WIDE_LANES; lane++)
        thresholds[lane] = random_threshold(worker, group.columns[MIN(lane, group.count - 1)], least[lane], most[lane]);
    uint32_t channels = worker->scalar ? 1 : node->classes;
    bool gaps = group_has_gaps(worker->problem, group);
    Side below, missing;
    clear_side(&below, channels);
    if (gaps) clear_side(&missing, channels);
    for (uint32_t first = 0; first < node->size; first += RANDOM_CHUNK) {
        uint32_t size = MIN(node->size - first, RANDOM_CHUNK);
        poll_cancel(worker);
        if (node->size > RANDOM_CHUNK) gather_values(worker, group, node->samples + first, size, values);
        add_to_side(worker, node->samples + first, values, size, thresholds, false, &below);
        if (gaps) add_to_side(worker, node->samples + first, values, size, thresholds, true, &missing);
    }
    offer_side(worker, group, &below, SPLAT(Longs, -1), (Cut){.rank = 1});
    if (gaps) offer_with_gaps(worker, group, &below, &missing, channels);
}

bool NAMED(random)(Worker *worker, const uint32_t *columns, uint32_t count, Cut *sole) {
    const Grid *grid = &worker->problem->cells;
    (void)sole;
    for (uint32_t first = 0; first < count; first += WIDE_LANES) {
        /* The user's array has no padding, so only a full group is read in one piece. */
        bool adjacent = !worker->drawn && grid->column_stride == grid->bytes && count - first >= WIDE_LANES;
        search_group(worker, (Group){columns + first, MIN(count - first, WIDE_LANES), adjacent});
    }
    return false;
}
