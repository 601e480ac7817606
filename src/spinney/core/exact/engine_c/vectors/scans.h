/* Scoring every cut of a small node's sorted columns in float32, with a bound on the rounding. */
#ifndef SPINNEY_VECTORS_SCANS_H
#define SPINNEY_VECTORS_SCANS_H

#include "gather.h"
#include "logarithms.h"

enum {
    POSITION_MASK = SMALL_NODE_MOST - 1,
    WEIGHT_MASK = (1 << WEIGHT_BITS) - 1,
    COUNTS_IN_A_WORD = 32 / WEIGHT_BITS,
};

/* The packed forms need only one look-up for each row, as its whole weight shares a word. */
typedef enum { PACKED_SUMS, PACKED_COUNTS, SUMS, INDICATORS, ENTROPIES, RATES } Scoring;

/* The node's rows by position. A score is a gain times `unit`. A computed score s is within
   `share` s + sqrt(`variance` s) + `amount` of the true one. */
typedef struct {
    _Alignas(64) int32_t words[SMALL_NODE_MOST];
    float weights[SMALL_NODE_MOST], shares[MOST_CHANNELS];
    float (*sums)[SMALL_NODE_MOST]; /* By output. */
    Scoring scoring;
    uint32_t channels, min_leaf;
    float weight, offset;
    double unit;
    struct {
        float share, variance, amount;
    } error;
} SmallNode;

/* Each lane's two best scores, or 0 for none. Their lowest bits hold the first child's size. */
typedef struct {
    Ranks best, second;
} BestCuts;

/* The cut after `key`, which leaves `rows` in the first child. Floats that aren't negative compare
   as their bits do. */
INLINE void consider_cut(BestCuts *cuts, const Ranks *key, Ranks rows, Floats score,
                         Ints forbidden) {
    forbidden |= (key[0] | POSITION_MASK) == (key[1] | POSITION_MASK);
    Ranks own = (((Ranks)score & ~(uint32_t)POSITION_MASK) | rows) & ~(Ranks)forbidden;
    cuts->second = greater(cuts->second, lesser(cuts->best, own));
    cuts->best = greater(cuts->best, own);
}

/* Below, u = 2^-24 is one rounding, n the node's size, W its weight and L its squared loss. */

/* The highest power of two whose square times `product` is at most 2^62. */
INLINE double scale_for_sums(double product) {
    uint64_t bits;
    memcpy(&bits, &product, sizeof bits);
    bits = (3 * 1023 + 61 - (bits >> 52)) / 2 << 52;
    memcpy(&product, &bits, sizeof bits);
    return product;
}

/* A word is a centred sum whose lowest bits give way to the weight. By Cauchy and Schwarz no side's
   sum passes sqrt(W L) / 2, which is scaled to within 2^30. It is off by at most (n / 2 + 2) 2^10,
   and the sides' weights have a product of at least W / 2. */
INLINE void pack_sums(const Worker *worker, uint32_t size, SmallNode *small) {
    const Node *node = &worker->node;
    double scale = scale_for_sums(node->weight * node->loss);
    const Centre centre = {worker->centres->pivot, worker->centres->offset};
    uint32_t position = 0;
    for (; position + 4 <= size; position += 4) {
        typedef int32_t FourInts __attribute__((vector_size(16)));
        FourRows rows = four_rows(node->samples + position);
        Four sums = rows.weights * scale *
                    (rows.targets * node->target_scale - centre.pivot - centre.offset);
        FourInts words =
            ((__builtin_convertvector(sums, FourInts) + WEIGHT_MASK / 2) & ~WEIGHT_MASK) |
            __builtin_convertvector(rows.weights, FourInts);
        words = SHUFFLE(FourInts, words, words, 0, 2, 1, 3);
        memcpy(small->words + position, &words, sizeof words);
    }
    for (; position < size; position++) {
        const Sample *sample = node->samples + position;
        double sum = sample->count * scale * centred(node, &centre, sample->target);
        small->words[position] =
            (((int32_t)sum + WEIGHT_MASK / 2) & ~WEIGHT_MASK) | (int32_t)sample->count;
    }
    float off = (float)((size / 2 + 2) << WEIGHT_BITS);
    small->unit = scale * scale / node->weight;
    small->error.variance = 4 * off * off * 2 / small->weight;
}

/* The words in the keys' order, for at least the first `lanes`. */
INLINE void sort_words(const void *table, const Ranks *keys, uint32_t size, uint32_t lanes,
                       Ints *words) {
    if (size <= 2 * LANES)
        for (uint32_t index = 0; index < size; index++)
            words[index] = look_up(table, size, keys + index, LANES);
    else if (lanes <= LANES / 2)
        for (uint32_t index = 0; index < size; index++)
            words[index] = look_up(table, size, keys + index, LANES / 2);
    else
        for (uint32_t index = 0; index < size; index++)
            words[index] = look_up(table, size, keys + index, LANES);
}

INLINE BestCuts scan_packed_sums(const SmallNode *small, const Ranks *keys, uint32_t size,
                                 uint32_t lanes, uint32_t min_leaf) {
    BestCuts cuts = {0};
    Ints total = {0}, words[SMALL_NODE_MOST];
    sort_words(small->words, keys, size, lanes, words);
    size_t index = 0;
    for (; index + 1 < min_leaf; index++) total += words[index];
#pragma GCC unroll 2
    for (Ranks rows = SPLAT(Ranks, min_leaf); index < size - min_leaf; index++, rows += 1) {
        total += words[index];
        Floats sum = TO_FLOATS(total), weight = TO_FLOATS(total & WEIGHT_MASK);
        consider_cut(&cuts, keys + index, rows, sum * sum / (weight * (small->weight - weight)),
                     (Ints){0});
    }
    return cuts;
}

/* A word is a row's weight, its class's weight, and the bit at which its class's counter starts.
   The sums of squares are exact, and their quotient is off by at most 6u W. */
static void pack_counts(const Worker *worker, SmallNode *small) {
    const Node *node = &worker->node;
    for (uint32_t position = 0; position < node->size; position++) {
        uint32_t label = (uint32_t)node->samples[position].target;
        uint32_t place = worker->classes.places[label];
        uint32_t bit = 32 * (place / COUNTS_IN_A_WORD) + WEIGHT_BITS * (place % COUNTS_IN_A_WORD);
        uint32_t high = bit << WEIGHT_BITS | (uint32_t)worker->classes.weights[label];
        small->words[position] = (int32_t)(high << WEIGHT_BITS | node->samples[position].count);
    }
    small->offset = (float)rint((node->weight - node->loss) * node->weight);
    small->unit = 1;
    small->error.amount = 0x1p-21f * small->weight;
}

/* Gini needs only each side's sum of squared class weights, which a row changes by one term. */
static BestCuts scan_packed_counts(const SmallNode *small, const Ranks *keys, uint32_t size,
                                   uint32_t lanes) {
    Ranks words[SMALL_NODE_MOST], earlier[SMALL_NODE_MOST];
    sort_words(small->words, keys, size, lanes, (Ints *)words);
    memset(earlier, 0, size * sizeof(Ranks));
    for (uint32_t word = 0; word * COUNTS_IN_A_WORD < small->channels; word++) {
        Ranks counters = {0};
        for (uint32_t index = 0; index + 1 < size; index++) {
            Ranks bit = (words[index] >> 2 * WEIGHT_BITS) - 32 * word;
            earlier[index] |= shifted_down(counters, bit);
            counters += shifted_up(words[index] & WEIGHT_MASK, bit);
        }
    }
    BestCuts cuts = {0};
    Floats before = {0}, first = {0}, second = SPLAT(Floats, small->offset);
    float unsplit = small->offset / small->weight;
    Ranks rows = SPLAT(Ranks, 1);
    for (uint32_t index = 0; index < size - small->min_leaf; index++, rows += 1) {
        Floats weight = TO_FLOATS(words[index] & WEIGHT_MASK);
        Floats change = TO_FLOATS(earlier[index] & WEIGHT_MASK) * 2 + weight;
        first += weight * change;
        second += weight * (change - TO_FLOATS(words[index] >> WEIGHT_BITS & WEIGHT_MASK) * 2);
        before += weight;
        Floats after = small->weight - before;
        Floats gain = (first * after + second * before) / (before * after) - unsplit;
        if (index + 1 >= small->min_leaf)
            consider_cut(&cuts, keys + index, rows, higher(gain, (Floats){0}), (Ints){0});
    }
    return cuts;
}

/* A side of weight V has a sum that is off by at most (n + 3)u times its terms' sizes, which Cauchy
   and Schwarz bound by sqrt(V L). The sides' weights have a product of at least V times the
   lightest. `loss` is in the sums' units. */
static float variance_of_sums(const Node *node, double loss) {
    double off = (node->size + 4) * 0x1p-24;
    return (float)(4 * off * off * loss / node->lightest);
}

/* Sums in units of sqrt(L / W). A word says whether the row's target is above 0. */
static void load_sums(Worker *worker, SmallNode *small) {
    const Node *node = &worker->node;
    double scale = sqrt(node->weight / node->squares);
    small->channels = worker->problem->outputs;
    small->sums = (void *)RESERVE(worker, worker->small.sums, small->channels * SMALL_NODE_MOST);
    for (uint32_t position = 0; position < node->size; position++) {
        const Sample *sample = node->samples + position;
        double weight = weight_of(node, sample) * scale;
        small->words[position] = sample->target > 0;
        for (uint32_t output = 0; output < small->channels; output++)
            small->sums[output][position] =
                (float)(weight * centred(node, worker->centres + output,
                                         target_of(worker->problem, sample, output)));
    }
    small->unit = 1 / node->squares;
    small->error.variance = variance_of_sums(node, node->weight);
}

/* Gini is the squared error of the classes' indicators, which a word has as bits. A share and its
   product with a weight are rounded, which adds 2u V to the error of a side's sums. That is covered
   if each output's loss is W / n more. */
static void load_indicators(const Worker *worker, SmallNode *small) {
    const Node *node = &worker->node;
    uint32_t outputs = worker->problem->outputs;
    for (uint32_t place = 0; place < node->classes; place++)
        small->shares[place] =
            (float)(worker->classes.weights[worker->classes.list[place]] / node->weight);
    for (uint32_t position = 0; position < node->size; position++) {
        small->words[position] = 0;
        for (uint32_t output = 0; output < outputs; output++) {
            double label = target_of(worker->problem, node->samples + position, output);
            small->words[position] |= 1 << worker->classes.places[(uint32_t)label];
        }
    }
    small->unit = 1 / node->weight;
    small->error.variance =
        variance_of_sums(node, node->loss + outputs * node->weight / node->size);
}

/* The rows of a scan in its order, and their weight after each cut. A light side would be lost if
   it were taken from the total. */
typedef struct {
    Floats weights[SMALL_NODE_MOST], after[SMALL_NODE_MOST];
    Ints words[SMALL_NODE_MOST];
} SortedRows;

INLINE Floats look_up_floats(const float *table, uint32_t size, const Ranks *key) {
    return (Floats)look_up(table, size, key, LANES);
}

static void squared_scores(const SmallNode *small, const Ranks *keys, uint32_t size,
                           const SortedRows *rows, Floats *scores) {
    for (uint32_t index = 0; index + 1 < size; index++) scores[index] = (Floats){0};
    for (uint32_t channel = 0; channel < small->channels; channel++) {
        Floats sum = {0};
        for (uint32_t index = 0; index + 1 < size; index++) {
            Floats weight = rows->weights[index];
            if (small->scoring == SUMS)
                sum += look_up_floats(small->sums[channel], size, keys + index);
            else
                sum += where((rows->words[index] & 1 << channel) != 0, weight) -
                       weight * small->shares[channel];
            scores[index] += sum * sum;
        }
    }
    Floats before = {0};
    for (uint32_t index = 0; index + 1 < size; index++)
        scores[index] /= (before += rows->weights[index]) * rows->after[index];
}

/* A class's x log x is later taken off exactly as it was added, so a row leaves only the rounding
   of two sums: (0.37 + log MOST_CHANNELS)u < 3.6u. Shares are off by (n + 3)u of themselves, which
   moves the gain by 6.6 times that: the sum of x |1 + log x| over both sides and their classes. The
   last logarithms add 20u, and the last subtractions 26u. That is less than 17(n + 4)u in all. */
static void load_classes(const Worker *worker, SmallNode *small) {
    const Node *node = &worker->node;
    for (uint32_t position = 0; position < node->size; position++)
        small->words[position] =
            (int32_t)worker->classes.places[(uint32_t)node->samples[position].target];
    small->unit = 1 / node->weight;
    small->offset = (float)(node->loss / node->weight);
    small->error.amount = (float)(node->size + 4) * 32 * 0x1p-24f;
}

static void entropy_scores(const SmallNode *small, uint32_t size, const SortedRows *rows,
                           Floats *scores) {
    float unit = 1 / small->weight;
    SideEntropy side;
    clear_entropy(&side, small->channels);
    for (uint32_t index = size - 1; index; index--)
        scores[index - 1] =
            small->offset -
            add_to_entropy(&side, small->channels, rows->words[index], rows->weights[index] * unit);
    clear_entropy(&side, small->channels);
    for (uint32_t index = 0; index + 1 < size; index++)
        scores[index] -=
            add_to_entropy(&side, small->channels, rows->words[index], rows->weights[index] * unit);
}

/* A side's mean over the node's is off by at most (n + 3)u of 2 or of itself. That moves its factor
   by less than 3e-4 of itself, and the factor is at most 2. */
static void load_rates(Worker *worker, SmallNode *small) {
    const Node *node = &worker->node;
    double mean = worker->centres->pivot + worker->centres->offset;
    load_sums(worker, small);
    small->offset = (float)(sqrt(node->squares / node->weight) / mean);
    small->unit *= 2 * mean * node->weight;
    small->error.variance *= 2 * small->weight;
    small->error.share += 5e-4f;
}

/* A cut that leaves a side with only zeros gets a NaN. */
static void poisson_scores(const SmallNode *small, const Ranks *keys, uint32_t size,
                           const SortedRows *rows, Floats *scores) {
    for (uint32_t second = 0; second < 2; second++) {
        Floats weight = {0}, sum = {0};
        Ints positive = {0};
        for (uint32_t step = 0; step + 1 < size; step++) {
            uint32_t index = second ? size - 1 - step : step;
            weight += rows->weights[index];
            sum += look_up_floats(small->sums[0], size, keys + index);
            positive |= rows->words[index];
            Floats mean = sum / weight, own = sum * mean * poisson_factor(mean * small->offset);
            own = (Floats)((Ints)own | (positive == 0));
            scores[index - second] = second ? scores[index - 1] + own : own;
        }
    }
}

static BestCuts scan_unpacked(const SmallNode *small, const Ranks *keys, uint32_t size) {
    SortedRows rows;
    Floats after = {0}, scores[SMALL_NODE_MOST];
    for (uint32_t index = size; index--;) {
        rows.after[index] = after;
        after += rows.weights[index] = look_up_floats(small->weights, size, keys + index);
        if (small->scoring != SUMS)
            rows.words[index] = look_up(small->words, size, keys + index, LANES);
    }
    if (small->scoring == ENTROPIES) entropy_scores(small, size, &rows, scores);
    else if (small->scoring == RATES) poisson_scores(small, keys, size, &rows, scores);
    else squared_scores(small, keys, size, &rows, scores);
    BestCuts cuts = {0};
    for (uint32_t index = small->min_leaf - 1; index < size - small->min_leaf; index++)
        consider_cut(&cuts, keys + index, SPLAT(Ranks, index + 1),
                     higher(scores[index], (Floats){0}), scores[index] != scores[index]);
    return cuts;
}

static void load_unpacked(Worker *worker, SmallNode *small) {
    const Node *node = &worker->node;
    ASSERT(worker->scalar || node->classes <= MOST_CHANNELS);
    for (uint32_t position = 0; position < node->size; position++)
        small->weights[position] = (float)weight_of(node, node->samples + position);
    /* For the sides' weights, and the sum over the channels. */
    small->error.share += (float)(2 * node->size + MOST_CHANNELS) * 0x1p-24f;
    if (small->scoring == SUMS) load_sums(worker, small);
    else if (small->scoring == INDICATORS) load_indicators(worker, small);
    else if (small->scoring == ENTROPIES) load_classes(worker, small);
    else load_rates(worker, small);
}

INLINE Scoring scoring_of(const Worker *worker) {
    if (worker->vector_search == ENTROPY_SEARCH) return ENTROPIES;
    if (worker->vector_search == POISSON_SEARCH) return RATES;
    bool numbers = worker->scalar || !worker->problem->class_count;
    if (packs_weights(worker)) return numbers ? PACKED_SUMS : PACKED_COUNTS;
    return numbers ? SUMS : INDICATORS;
}

INLINE void load_small_node(Worker *worker, uint32_t size, Scoring scoring, SmallNode *small) {
    small->scoring = scoring;
    small->weight = (float)worker->node.weight;
    small->channels = worker->node.classes;
    small->min_leaf = worker->problem->rules.min_leaf;
    /* The child's size takes 2^-15 of a score, and the last few steps round. */
    small->error = (typeof(small->error)){.share = 0x1.1p-15f};
    if (scoring == PACKED_SUMS) pack_sums(worker, size, small);
    else if (scoring == PACKED_COUNTS) pack_counts(worker, small);
    else load_unpacked(worker, small);
    small->error.amount += (float)(TIE_BAND * worker->node.loss * small->unit);
}

INLINE BestCuts scan(const SmallNode *small, const Ranks *keys, uint32_t size, uint32_t lanes,
                     Scoring scoring) {
    if (scoring == PACKED_SUMS)
        return scan_packed_sums(small, keys, size, lanes, size < 4 ? 1 : small->min_leaf);
    return scoring == PACKED_COUNTS ? scan_packed_counts(small, keys, size, lanes)
                                    : scan_unpacked(small, keys, size);
}

INLINE float from_bits(int32_t bits) { return ((Floats)(Ints){bits})[0]; }

/* The bits of a score below which no cut can tie with one that scores `best`. */
INLINE int32_t shortlist_floor(const SmallNode *small, float best) {
    float error =
        best * small->error.share + sqrtf(best * small->error.variance) + small->error.amount;
    Floats floor = {best - 2 * error};
    return MAX(((Ints)floor)[0], 1);
}

#endif
