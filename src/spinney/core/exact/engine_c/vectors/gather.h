/* Reading ranks and samples into vectors. */
#ifndef SPINNEY_VECTORS_GATHER_H
#define SPINNEY_VECTORS_GATHER_H

#include "lanes.h"

INLINE Ranks widened(const char *cells, int bytes) {
    Ranks ranks;
#if LANES == 16
    if (bytes == 1) return (Ranks)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)cells));
    if (bytes == 2) return (Ranks)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)cells));
#elif LANES == 8
    if (bytes == 1) return (Ranks)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)cells));
    if (bytes == 2) return (Ranks)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)cells));
#endif
    if (bytes == 4) memcpy(&ranks, cells, sizeof ranks);
    else
        FOR_EACH_LANE (lane) ranks[lane] = read_rank(cells + lane * bytes, bytes);
    return ranks;
}

/* Up to LANES columns that are searched together. */
typedef struct {
    const uint32_t *columns;
    uint32_t count;
    bool adjacent; /* Their ranks lie side by side in each row. */
} Group;

INLINE Group group_at(const Worker *worker, const uint32_t *columns, uint32_t count,
                      uint32_t first) {
    const Grid *grid = &worker->problem->ranks;
    bool in_order = columns == worker->search.columns && !worker->search.drawn;
    return (Group){columns + first, MIN(count - first, LANES),
                   in_order && grid->column_stride == grid->bytes};
}

INLINE Ints used_lanes(Group group) { return lane_numbers() < (int32_t)group.count; }

/* As bits, the group's columns below 32 in the lanes of `chosen`. */
INLINE Ranks column_bits(Group group, Ints chosen) {
    Ranks columns;
    memcpy(&columns, group.columns, sizeof columns);
    return shifted_up((Ranks)(chosen & used_lanes(group)) & 1, columns);
}

INLINE bool group_has_gaps(const Problem *problem, Group group) {
    bool gaps = false;
    for (uint32_t lane = 0; problem->any_gaps && lane < group.count; lane++)
        gaps |= problem->gaps[group.columns[lane]];
    return gaps;
}

/* What to make of each rank: times `factor`, plus `offset`, plus `step` for each row before it. */
typedef struct {
    uint32_t factor;
    Ranks offset;
    uint32_t step;
} Scaling;

#define UNSCALED ((Scaling){1})

INLINE Ranks scaled(Scaling *scaling, Ranks ranks) {
    Ranks result = ranks * scaling->factor + scaling->offset;
    scaling->offset += scaling->step;
    return result;
}

/* `lanes` is a constant, which keeps their addresses in registers. */
INLINE void gather_apart(const RankRows *rows, Group group, int lanes, size_t size, int bytes,
                         Scaling scaling, Ranks *restrict ranks) {
    const char *starts[LANES];
    for (int lane = 0; lane < lanes; lane++)
        starts[lane] = cell_at(&rows->grid, 0, group.columns[lane]);
#pragma GCC unroll 2
    for (size_t index = 0; index < size; index++) {
        const void *cells[LANES];
        for (int lane = 0; lane < lanes; lane++)
            cells[lane] = starts[lane] + row_offset(rows, index);
        ranks[index] =
            scaled(&scaling, (Ranks)assembled(cells, lanes) & (UINT32_MAX >> (32 - 8 * bytes)));
    }
}

/* For rows of up to `row_bytes`, which is a constant. */
INLINE void gather_permuted(const RankRows *rows, Group group, int row_bytes, size_t size,
                            int bytes, Scaling scaling, Ranks *restrict ranks) {
    Ranks offsets;
    memcpy(&offsets, group.columns, sizeof offsets);
    offsets *= (uint32_t)bytes;
#pragma GCC unroll 4
    for (size_t index = 0; index < size; index++) {
        Ranks words = (Ranks)words_at(rows->grid.start + row_offset(rows, index),
                                      (Ints)(offsets >> 2), row_bytes);
        if (bytes < 4) words = words >> 8 * (offsets & 3) & (UINT32_MAX >> (32 - 8 * bytes));
        ranks[index] = scaled(&scaling, words);
    }
}

INLINE void gather_as(const RankRows *rows, Group group, size_t size, int bytes, Scaling scaling,
                      Ranks *restrict ranks) {
    ptrdiff_t row_bytes = rows->samples ? PTRDIFF_MAX : rows->grid.row_stride;
    if (group.adjacent) {
        const char *start = cell_at(&rows->grid, 0, group.columns[0]);
#pragma GCC unroll 4
        for (size_t index = 0; index < size; index++)
            ranks[index] = scaled(&scaling, widened(start + row_offset(rows, index), bytes));
    } else if (row_bytes <= PERMUTED_BYTES / 2)
        gather_permuted(rows, group, PERMUTED_BYTES / 2, size, bytes, scaling, ranks);
    else if (row_bytes <= PERMUTED_BYTES)
        gather_permuted(rows, group, PERMUTED_BYTES, size, bytes, scaling, ranks);
    else if (group.count <= LANES * 5 / 8)
        gather_apart(rows, group, LANES * 5 / 8, size, bytes, scaling, ranks);
    else gather_apart(rows, group, LANES, size, bytes, scaling, ranks);
}

INLINE void gather_from(const Problem *problem, const RankRows rows, Group group, size_t size,
                        Scaling scaling, Ranks *restrict ranks) {
    if (problem->lowered) {
        Ranks lowered = {0};
        FOR_EACH_LANE (lane) lowered[lane] = problem->lowered[group.columns[lane]];
        scaling.offset += lowered * scaling.factor;
    }
    if (rows.grid.bytes == 1) gather_as(&rows, group, size, 1, scaling, ranks);
    else if (rows.grid.bytes == 2) gather_as(&rows, group, size, 2, scaling, ranks);
    else gather_as(&rows, group, size, 4, scaling, ranks);
}

static void gather_shared(const Worker *worker, Group group, uint32_t first, size_t size,
                          Scaling scaling, Ranks *restrict ranks) {
    bool ordered = reorders(worker->tree);
    gather_from(worker->problem, shared_rows(worker, first), group, size,
                ordered ? UNSCALED : scaling, ranks);
    if (!ordered) return;
    for (uint32_t lane = 0; lane < group.count; lane++) {
        const int32_t *order = order_of(worker, group.columns[lane]);
        for (size_t index = 0; order && index < size; index++)
            ranks[index][lane] = rank_in(order, ranks[index][lane]);
    }
    for (size_t index = 0; index < size; index++) ranks[index] = scaled(&scaling, ranks[index]);
}

/* The ranks of `size` of the node's rows, from `first`. What unused lanes hold is arbitrary. */
INLINE void gather(const Worker *worker, Group group, uint32_t first, size_t size, Scaling scaling,
                   Ranks *restrict ranks) {
    if (worker->tree->ranks.start)
        gather_from(worker->problem, copied_rows(worker, first), group, size, scaling, ranks);
    else gather_shared(worker, group, first, size, scaling, ranks);
}

typedef double Four __attribute__((vector_size(32)));
typedef int64_t FourWords __attribute__((vector_size(32)));

/* Samples 0, 2, 1 and 3: that order needs no shuffle across a vector's halves. */
typedef struct {
    Four targets, weights;
    FourWords counts;
} FourRows;

INLINE FourRows four_rows(const Sample *samples) {
    FourWords one, other;
    memcpy(&one, samples, sizeof one);
    memcpy(&other, samples + 2, sizeof other);
    FourWords counts = SHUFFLE(FourWords, one, other, 1, 5, 3, 7) >> 32;
    /* A count laid into the low bits of 2^52 is that much more than 2^52. */
    Four weights = (Four)(counts | (FourWords)SPLAT(Four, 0x1p52)) - 0x1p52;
    return (FourRows){(Four)SHUFFLE(FourWords, one, other, 0, 4, 2, 6), weights, counts};
}

/* Two words for each of four rows, back in the samples' order. */
INLINE void store_pairs(void *pairs, FourWords firsts, FourWords seconds) {
    FourWords front = SHUFFLE(FourWords, firsts, seconds, 0, 4, 2, 6);
    FourWords back = SHUFFLE(FourWords, firsts, seconds, 1, 5, 3, 7);
    memcpy(pairs, &front, sizeof front);
    memcpy((char *)pairs + sizeof front, &back, sizeof back);
}

#endif
