/* Scoring the cuts along a list of items, and choosing among the candidates. */
#include "decide.h"

static double tie_floor(const Worker *worker) {
    return worker->decider.best_gain - TIE_BAND * worker->node.loss;
}

void offer_cut(Worker *worker, Cut cut) {
    ASSERT(isfinite(cut.gain) && cut.column < worker->problem->columns);
    if (cut.gain < tie_floor(worker)) return;
    worker->decider.best_gain = MAX(worker->decider.best_gain, cut.gain);
    Cut *candidates = RESERVE(worker, worker->decider.candidates, worker->decider.count + 1);
    candidates[worker->decider.count++] = cut;
}

static void load_output(const Worker *worker, Item *items, uint32_t count, uint32_t output) {
    for (Item *item = items; item < items + count; item++)
        set_target(worker, item, worker->node.samples + item->position, output);
}

/* `gains[i]` is for the cut after item i. It has no meaning within a run of equal ranks. */
static void score_cuts(Worker *worker, Item *items, uint32_t count, double *gains) {
    const Criterion *criterion = worker->criterion;
    double start = worker->scalar || criterion->scores_gain ? 0 : worker->node.loss;
    for (uint32_t cut = 0; cut < count; cut++) gains[cut] = start;
    for (uint32_t output = 0; output < worker->problem->outputs; output++) {
        if (worker->problem->outputs > 1) load_output(worker, items, count, output);
        criterion->score_side(worker, items, count, 1, output, gains);
        criterion->score_side(worker, items, count, -1, output, gains);
    }
}

static void forbid_light_sides(const Worker *worker, const Item *items, uint32_t count,
                               double *gains) {
    const Node *node = &worker->node;
    const Rules *rules = &worker->problem->rules;
    double least = rules->min_weight_share * worker->tree->total_weight * node->weight_scale;
    least = least > 0 ? least * (1 - WEIGHT_TOLERANCE) : -INFINITY;
    double weight = 0;
    uint32_t rows = 0;
    for (uint32_t cut = 0; cut + 1 < count; cut++) {
        rows += items[cut].rows;
        weight += items[cut].weight;
        if ((rules->min_leaf > 1 && MIN(rows, node->size - rows) < rules->min_leaf) ||
            MIN(weight, node->weight - weight) < least)
            gains[cut] = -INFINITY;
    }
}

/* What each cut's first child would predict, less the node's centre; and then its second child. */
static double *both_side_values(Worker *worker, const Item *items, uint32_t count) {
    double *values = RESERVE(worker, worker->decider.side_values, 2 * (size_t)count);
    worker->criterion->side_values(worker, items, count, 1, values);
    worker->criterion->side_values(worker, items, count, -1, values + count);
    return values;
}

/* From the rows themselves, so that its bits don't depend on which search added them together. */
double middle_of(Worker *worker, const uint32_t *ranks, const Cut *cut) {
    const Node *node = &worker->node;
    uint32_t bias = !cut->missing_first, first = 0, second = node->size;
    Item *items = item_room(worker, node->size);
    for (uint32_t position = 0; position < node->size; position++) {
        bool goes_first = ranks[position] - bias <= cut->rank - bias;
        second -= !goes_first;
        items[goes_first ? first : second] = item_of(worker, position, 2 - goes_first);
        first += goes_first;
    }
    const double *values = both_side_values(worker, items, node->size) + first - 1;
    double middle =
        true_value(worker, 0, values[0]) / 2 + true_value(worker, 0, values[node->size]) / 2;
    return MIN(MAX(middle, node->lower), node->upper);
}

static void forbid_wrong_way(Worker *worker, const Item *items, uint32_t count, int sign,
                             double *gains) {
    const Node *node = &worker->node;
    const double *first = both_side_values(worker, items, count), *second = first + count;
    /* A child that lies on a bound, or level with its sibling, must not fail by rounding. This is a
       tolerance, not a bound: 900 roundings of the targets' range. */
    double slack = 1e-13 * node->range / node->target_scale;
    for (uint32_t cut = 0; cut + 1 < count; cut++) {
        if (items[cut].rank == items[cut + 1].rank) continue;
        double one = true_value(worker, 0, first[cut]), other = true_value(worker, 0, second[cut]);
        if ((one - other) * sign > slack || MIN(one, other) < node->lower - slack ||
            MAX(one, other) > node->upper + slack)
            gains[cut] = -INFINITY;
    }
}

/* Offers the cuts after the items from `first` to before `stop`. */
static void decide_order(Worker *worker, Item *items, uint32_t count, uint32_t first, uint32_t stop,
                         Cut cut) {
    const Problem *problem = worker->problem;
    double *gains = RESERVE(worker, worker->decider.gains, count);
    score_cuts(worker, items, count, gains);
    if (problem->rules.min_leaf > 1 || problem->rules.min_weight_share > 0)
        forbid_light_sides(worker, items, count, gains);
    if (problem->monotone && problem->monotone[cut.column])
        forbid_wrong_way(worker, items, count, problem->monotone[cut.column], gains);
    double best = -INFINITY;
    for (uint32_t index = first; index < stop; index++) {
        gains[index] += (double[]){-INFINITY, 0}[items[index].rank != items[index + 1].rank];
        best = MAX(gains[index], best);
    }
    if (best == -INFINITY || best < tie_floor(worker)) return;
    worker->decider.best_gain = MAX(worker->decider.best_gain, best);
    /* The lowest tied threshold wins, so a cut matters only if it beats all lower ones. */
    double floor = tie_floor(worker);
    cut.gain = -INFINITY;
    for (uint32_t index = first; cut.gain < best; index++) {
        if (!(gains[index] >= floor && gains[index] > cut.gain)) continue;
        cut.gain = gains[index];
        cut.rank = items[index].rank;
        offer_cut(worker, cut);
    }
}

INLINE bool in_order(Items list) {
    uint32_t known = list.count - list.missing;
    for (uint32_t index = 1; index < known; index++)
        if (list.items[index].rank < list.items[index - 1].rank) return false;
    for (uint32_t index = 0; index < list.count; index++)
        if ((list.items[index].rank == 0) != (index >= known)) return false;
    return true;
}

void decide_items(Worker *worker, Items list, uint32_t column, uint32_t subset) {
    uint32_t known = list.count - list.missing;
    Cut cut = {.column = column, .subset = subset, .threshold = worker->column.threshold};
    if (list.count < 2 || !known) return;
    ASSERT(in_order(list));
    ASSERT(list.items - list.missing >= worker->items.list.data);
    ASSERT(HOLDS(worker->items.list, list.items + list.count - worker->items.list.data));
    if (!list.never_second)
        decide_order(worker, list.items, list.count, 0, known - !list.missing, cut);
    if (!list.missing || known < 2 || list.never_first) return;
    Item *front =
        memcpy(list.items - list.missing, list.items + known, list.missing * sizeof(Item));
    cut.missing_first = true;
    decide_order(worker, front, list.count, list.missing, list.count - 1, cut);
}

static bool precedes(const Worker *worker, const Cut *one, const Cut *other) {
    if (one->column != other->column)
        return priority_of(worker, one->column) < priority_of(worker, other->column);
    if (one->subset != other->subset) return one->subset < other->subset;
    if (one->rank != other->rank) return one->rank < other->rank;
    return other->missing_first;
}

bool winning_cut(const Worker *worker, Cut *cut) {
    const Cut *cuts = worker->decider.candidates.data, *winner = NULL;
    double floor = tie_floor(worker);
    for (uint32_t index = 0; index < worker->decider.count; index++)
        if (cuts[index].gain >= floor && (!winner || precedes(worker, cuts + index, winner)))
            winner = cuts + index;
    if (winner) *cut = *winner;
    return winner;
}
