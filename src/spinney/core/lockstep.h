/* Walks many rows through binary threshold trees at once, so that their memory reads overlap. */
#ifndef SPINNEY_LOCKSTEP_H
#define SPINNEY_LOCKSTEP_H

#include <stddef.h>

#include "steps.h"

typedef struct {
    const Step *at;
    uint32_t cells; /* Where its row starts in the block. */
    uint32_t slot;  /* Where its leaf is to be written. */
} Walk;

/* One level down, without a branch. A leaf stays where it is. */
static inline const Step *descend(const Step *at, const double *row, int gaps) {
    double value = row[at->code >> COLUMN_SHIFT];
    int32_t second = !(value <= at->number);
    if (gaps) second &= ~((value != value) & at->code);
    return at + (uint32_t)((at->link + second) & ~(at->link >> 31));
}

static inline __attribute__((always_inline)) void
walk_all(Walk *walks, size_t count, const double *block, const Step **leaves, int gaps) {
    while (count) {
        size_t going = 0;
        for (size_t index = 0; index < count; index++) {
            Walk walk = walks[index];
            int inner = walk.at->link > 0;
            leaves[walk.slot] = walk.at;
            walk.at = descend(walk.at, block + walk.cells, gaps);
            __builtin_prefetch(walk.at);
            walks[going] = walk;
            going += inner;
        }
        count = going;
    }
}

static void walk_in_lockstep(Walk *walks, size_t count, const double *block, const Step **leaves,
                             int gaps) {
    if (gaps) walk_all(walks, count, block, leaves, 1);
    else walk_all(walks, count, block, leaves, 0);
}

#endif
