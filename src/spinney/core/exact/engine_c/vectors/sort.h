/* Sorting every lane at once, with networks that have no branch on the data. */
#ifndef SPINNEY_VECTORS_SORT_H
#define SPINNEY_VECTORS_SORT_H

#include "lanes.h"

#define ORDER(a, b)                                                                                \
    do {                                                                                           \
        Ranks low_ = lesser(held[a], held[b]);                                                     \
        held[b] = greater(held[a], held[b]);                                                       \
        held[a] = low_;                                                                            \
    } while (0)
#define ORDER_WITHIN(a, b)                                                                         \
    if (b < size) ORDER(a, b)

enum { BLOCK = 8 };

/* Batcher's network for 8 keys, less the steps that fewer don't need. `size` is a constant. */
INLINE void sort_block(Ranks *keys, uint32_t size) {
    Ranks held[BLOCK];
    for (uint32_t index = 0; index < size; index++) held[index] = keys[index];
    ORDER_WITHIN(0, 1);
    ORDER_WITHIN(2, 3);
    ORDER_WITHIN(4, 5);
    ORDER_WITHIN(6, 7);
    ORDER_WITHIN(0, 2);
    ORDER_WITHIN(1, 3);
    ORDER_WITHIN(4, 6);
    ORDER_WITHIN(5, 7);
    ORDER_WITHIN(1, 2);
    ORDER_WITHIN(5, 6);
    ORDER_WITHIN(0, 4);
    ORDER_WITHIN(1, 5);
    ORDER_WITHIN(2, 6);
    ORDER_WITHIN(3, 7);
    if (size > 4) {
        ORDER_WITHIN(2, 4);
        ORDER_WITHIN(3, 5);
        ORDER_WITHIN(1, 2);
        ORDER_WITHIN(3, 4);
        ORDER_WITHIN(5, 6);
    }
    for (uint32_t index = 0; index < size; index++) keys[index] = held[index];
}

/* Of two sorted blocks, leaves the lower half of the keys in the first, and both sorted. */
static void merge_blocks(Ranks *restrict first, Ranks *restrict second) {
    Ranks held[2 * BLOCK];
#pragma GCC unroll 8
    for (int index = 0; index < BLOCK; index++)
        held[index] = first[index], held[BLOCK + index] = second[index];
    ORDER(0, 8);
    ORDER(4, 12);
    ORDER(4, 8);
    ORDER(2, 10);
    ORDER(6, 14);
    ORDER(6, 10);
    ORDER(2, 4);
    ORDER(6, 8);
    ORDER(10, 12);
    ORDER(1, 9);
    ORDER(5, 13);
    ORDER(5, 9);
    ORDER(3, 11);
    ORDER(7, 15);
    ORDER(7, 11);
    ORDER(3, 5);
    ORDER(7, 9);
    ORDER(11, 13);
    ORDER(1, 2);
    ORDER(3, 4);
    ORDER(5, 6);
    ORDER(7, 8);
    ORDER(9, 10);
    ORDER(11, 12);
    ORDER(13, 14);
#pragma GCC unroll 8
    for (int index = 0; index < BLOCK; index++)
        first[index] = held[index], second[index] = held[BLOCK + index];
}

/* Any sorting network still sorts if its keys are blocks and its steps merge them. This one is
   Batcher's merge exchange (Knuth, 5.2.2 M). `keys` has room for one more block. */
static void sort_blocks(Ranks *keys, uint32_t size) {
    uint32_t blocks = (size + BLOCK - 1) / BLOCK;
    for (uint32_t index = 0; index < BLOCK - 1; index++)
        keys[size + index] = SPLAT(Ranks, UINT32_MAX);
    for (uint32_t block = 0; block < blocks; block++) sort_block(keys + BLOCK * block, BLOCK);
    if (blocks == 1) return;
    uint32_t widest = 1u << (31 - __builtin_clz(blocks - 1));
    for (uint32_t bit = widest; bit; bit /= 2)
        for (uint32_t reach = widest, wanted = 0, gap = bit;;
             gap = reach - bit, reach /= 2, wanted = bit) {
            for (uint32_t block = wanted; block + gap < blocks;
                 block = (((block | bit) + 1) & ~bit) | wanted)
                merge_blocks(keys + BLOCK * block, keys + BLOCK * (block + gap));
            if (reach == bit) break;
        }
}

#endif
