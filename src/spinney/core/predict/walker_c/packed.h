/* Many dense rows through binary threshold trees, in half the instructions of lockstep.h.

   A block's cells become 32-bit keys, and one tree at a time becomes 64-bit words (words.h). Both
   last only for the call, so this pays where the rows are many for the size of the trees. */
#ifndef SPINNEY_PACKED_H
#define SPINNEY_PACKED_H

#include <stddef.h>

#include "exact/engine_c/engine.h"
#include "tree/steps.h"

enum { NODE_BITS = 21, COLUMN_BITS = 32 - NODE_BITS };
enum {
    MOST_NODES = 1 << NODE_BITS,
    MOST_COLUMNS = 1 << (COLUMN_BITS - 1), /* Gaps double them. */
    MOST_CATEGORIES = 1 << 24,             /* A float32 must hold each position. */
    BATCH_ROWS = 512,
};

/* The columns whose categories every tree puts in an order of its own. */
typedef struct {
    const int32_t *columns, *sizes;
    ptrdiff_t count;
} Ordered;

typedef struct {
    uint32_t node;
    uint32_t row; /* Within the block. */
} Place;

typedef struct Packed Packed;

/* For blocks and trees of at most so many rows and nodes. NULL if memory ran out. */
Packed *make_packed(Grid grid, ptrdiff_t columns, Ordered ordered, ptrdiff_t rows, ptrdiff_t nodes,
                    int vectors);
void free_packed(Packed *packed);

void load_rows(Packed *packed, ptrdiff_t first, ptrdiff_t rows);
/* `orders` has one for each ordered column. A tree is loaded after the rows. */
void load_tree(Packed *packed, const Step *steps, ptrdiff_t size, const int32_t *const *orders);
/* Whether the keys settle nearly every test of the loaded tree, as far as one batch shows. They
   don't where a column's values differ only past a float32's digits, as times can. */
int keys_suffice(Packed *packed);
/* Puts rows that start alike in the loaded tree side by side. They go much the same way in the
   forest's other trees too, so a batch then needs only a part of each in the cache. */
void sort_rows(Packed *packed);
/* Walks the batch that starts after `done` rows, but for any row marked in `skip`, which covers
   the block. Returns how many `ends` it wrote, in no particular order. */
size_t walk_batch(Packed *packed, ptrdiff_t done, const uint8_t *skip, Place *ends);

#endif
