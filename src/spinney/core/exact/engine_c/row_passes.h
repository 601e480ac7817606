/* Passes over a node's rows: summing their targets, and marking their sides. */
#ifndef SPINNEY_ROW_PASSES_H
#define SPINNEY_ROW_PASSES_H

#include "worker.h"

/* Count-weighted sums of the targets' distances from an origin. */
typedef struct {
    double weight, sum, squares;
    bool varied; /* Whether any distance is not zero. */
} Sums;

/* From vectors/rows.h, for nodes of more than FEW_ROWS. */
typedef struct RowPasses {
    Sums (*sum)(const Sample *samples, size_t size, double origin);
    /* `ranks` is from `rank_room`, and its padding is overwritten. */
    void (*mark)(const Node *node, uint32_t *ranks, const Cut *cut, Sides *sides);
} RowPasses;

enum { FEW_ROWS = 24 };

INLINE Sums sum_few_rows(const Sample *samples, size_t size, double origin) {
    Sums sums = {0};
    uint64_t differences = 0, bits;
    for (const Sample *sample = samples; sample < samples + size; sample++) {
        double distance = sample->target - origin, weight = sample->count;
        sums.weight += weight;
        sums.sum += weight * distance;
        sums.squares += weight * distance * distance;
        memcpy(&bits, &distance, sizeof bits);
        differences |= bits << 1;
    }
    sums.varied = differences;
    return sums;
}

#endif
