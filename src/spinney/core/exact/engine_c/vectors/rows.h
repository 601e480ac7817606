/* The two passes that every larger node makes over its rows: summing them, and marking their sides.
 */
#ifndef SPINNEY_VECTORS_ROWS_H
#define SPINNEY_VECTORS_ROWS_H

#include "gather.h"

/* Four running sums on every path, so that all round alike. */
static Sums sum_rows(const Sample *samples, size_t size, double origin) {
    Four weight = {0}, sum = {0}, squares = {0};
    FourWords differences = {0};
    size_t position = 0;
    for (; position + 4 <= size; position += 4) {
        FourRows rows = four_rows(samples + position);
        Four distance = rows.targets - origin, own = rows.weights;
        weight += own;
        sum += own * distance;
        squares += own * distance * distance;
        differences |= (FourWords)distance & INT64_MAX;
    }
    Sums sums = sum_few_rows(samples + position, size - position, origin);
    for (int part = 0; part < 4; part++) {
        sums.weight += weight[part];
        sums.sum += sum[part];
        sums.squares += squares[part];
        sums.varied |= differences[part] != 0;
    }
    return sums;
}

/* The key of `rank` over the first row that has it. */
INLINE uint64_t key_of_rank(const Sample *samples, const uint32_t *ranks, uint32_t rank) {
    for (;; ranks += LANES, samples += LANES) {
        uint32_t found = lane_bits(*(const Ranks *)ranks == rank);
        if (found) return (uint64_t)rank << 32 | samples[__builtin_ctz(found)].row;
    }
}

/* As `mark_few_rows`, with the neighbours' rows found afterwards. */
static void mark_rows(const Node *node, uint32_t *ranks, const Cut *cut, Sides *sides) {
    uint32_t bias = !cut->missing_first, last = cut->rank - bias, size = node->size, count = 0;
    for (uint32_t position = 0; position < RANK_PADDING; position++)
        ranks[size + position] = bias - 1;
    /* The least distance from the cut. On the other side, a distance wraps round. */
    Ranks below = SPLAT(Ranks, UINT32_MAX), above = below;
    for (uint32_t first = 0; first < size; first += RANK_PADDING) {
        uint64_t firsts = 0;
        for (int part = 0; part < RANK_PADDING; part += LANES) {
            Ranks own = *(const Ranks *)(ranks + first + part) - bias;
            below = lesser(below, last - own);
            above = lesser(above, own - (last + 1));
            firsts |= (uint64_t)lane_bits(own <= last) << part;
        }
        sides->firsts[first / RANK_PADDING] = firsts;
        count += (uint32_t)__builtin_popcountll(firsts);
    }
    sides->size = count;
    sides->below = key_of_rank(node->samples, ranks, cut->rank - least(below));
    sides->above = key_of_rank(node->samples, ranks, cut->rank + 1 + least(above));
}

const RowPasses NAMED(row_passes) = {sum_rows, mark_rows};

#endif
