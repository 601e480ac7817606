/* Vectors with one column in each lane. The file that includes this sets LANES to 4, 8 or 16. Every
   operation rounds as its scalar form does, so each width computes the same bits in each lane. */
#include "worker.h"

typedef uint32_t Ranks __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES))); /* Also masks: 0 or -1. */
typedef float Floats __attribute__((vector_size(4 * LANES)));

#define FOR_EACH_LANE(lane) for (int lane = 0; lane < LANES; lane++)
#define SPLAT(type, value) ((value) - (type){0})
#define TO_FLOATS(ints) __builtin_convertvector((Ints)(ints), Floats)

#if LANES == 16
#define INTRINSIC(name) _mm512_##name
typedef __m512i Whole;
#elif LANES == 8
#define INTRINSIC(name) _mm256_##name
typedef __m256i Whole;
#endif

INLINE Ints pick(Ints mask, Ints one, Ints other) { return (one & mask) | (other & ~mask); }

INLINE Floats pick_floats(Ints mask, Floats one, Floats other) {
    return (Floats)pick(mask, (Ints)one, (Ints)other);
}

INLINE Floats where(Ints mask, Floats values) { return (Floats)((Ints)values & mask); }

INLINE Floats magnitude(Floats values) { return (Floats)((Ints)values & INT32_MAX); }

#if LANES > 4
INLINE Ranks lesser(Ranks a, Ranks b) { return (Ranks)INTRINSIC(min_epu32)((Whole)a, (Whole)b); }
INLINE Ranks greater(Ranks a, Ranks b) { return (Ranks)INTRINSIC(max_epu32)((Whole)a, (Whole)b); }
INLINE Floats lower(Floats a, Floats b) { return INTRINSIC(min_ps)(a, b); }
INLINE Floats higher(Floats a, Floats b) { return INTRINSIC(max_ps)(a, b); }
INLINE Floats root(Floats a) { return INTRINSIC(sqrt_ps)(a); }
#else
INLINE Ranks lesser(Ranks a, Ranks b) { return (Ranks)pick(a < b, (Ints)a, (Ints)b); }
INLINE Ranks greater(Ranks a, Ranks b) { return (Ranks)pick(a > b, (Ints)a, (Ints)b); }
INLINE Floats lower(Floats a, Floats b) { return pick_floats(a < b, a, b); }
INLINE Floats higher(Floats a, Floats b) { return pick_floats(a > b, a, b); }
INLINE Floats root(Floats a) { return (Floats){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])}; }
#endif

/* One bit for each lane of a mask. */
INLINE uint32_t lane_bits(Ints mask) {
#if LANES == 16
    return _mm512_movepi32_mask((Whole)mask);
#elif LANES == 8
    return (uint32_t)_mm256_movemask_ps((Floats)mask);
#else
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

INLINE Ints lane_numbers(void) {
    Ints numbers = {0};
    FOR_EACH_LANE(lane) numbers[lane] = lane;
    return numbers;
}

/* Lane i of the result is lane `places[i]`, counted round and round. */
INLINE Ints permuted(Ints values, Ints places) {
#if LANES == 16
    return (Ints)_mm512_permutexvar_epi32((Whole)places, (Whole)values);
#elif LANES == 8
    return (Ints)_mm256_permutevar8x32_epi32((Whole)values, (Whole)places);
#else
    return (Ints){values[places[0] & 3], values[places[1] & 3], values[places[2] & 3], values[places[3] & 3]};
#endif
}

INLINE float highest(Floats values) {
    for (int stride = LANES / 2; stride; stride /= 2)
        values = higher(values, (Floats)permuted((Ints)values, lane_numbers() ^ stride));
    return values[0];
}

INLINE uint32_t least(Ranks values) {
    for (int stride = LANES / 2; stride; stride /= 2)
        values = lesser(values, (Ranks)permuted((Ints)values, lane_numbers() ^ stride));
    return values[0];
}

/* `table[places]`, for a table of `size` entries that is padded to whole pairs of vectors. */
INLINE Floats look_up(const float *table, uint32_t size, Ints places) {
    const Ints *vectors = (const Ints *)table;
#if LANES == 16
    if (size <= 16) return (Floats)permuted(vectors[0], places);
    Floats found = _mm512_permutex2var_ps((Floats)vectors[0], (Whole)places, (Floats)vectors[1]);
    for (uint32_t first = 32; first < size; first += 32) {
        Floats later = _mm512_permutex2var_ps((Floats)vectors[first / 16], (Whole)places, (Floats)vectors[first / 16 + 1]);
        found = pick_floats(places >= (int32_t)first, later, found);
    }
    return found;
#elif LANES == 8
    if (size > 24) return _mm256_i32gather_ps(table, (Whole)places, 4);
    Ints found = permuted(vectors[0], places);
    for (uint32_t first = 8; first < size; first += 8)
        found = pick(places >= (int32_t)first, permuted(vectors[first / 8], places), found);
    return (Floats)found;
#else
    (void)size, (void)vectors;
    return (Floats){table[places[0]], table[places[1]], table[places[2]], table[places[3]]};
#endif
}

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
    else FOR_EACH_LANE(lane) ranks[lane] = read_rank(cells + lane * bytes, bytes);
    return ranks;
}

/* Up to LANES columns that are searched together. */
typedef struct {
    const uint32_t *columns;
    uint32_t count;
    bool adjacent; /* Their ranks lie side by side in each row. */
} Group;

INLINE Group group_at(const Worker *worker, const uint32_t *columns, uint32_t count, uint32_t first) {
    const Grid *grid = &worker->problem->ranks;
    bool in_order = columns == worker->columns && !worker->drawn;
    return (Group){columns + first, MIN(count - first, LANES), in_order && grid->column_stride == grid->bytes};
}

INLINE Ints used_lanes(Group group) { return lane_numbers() < (int32_t)group.count; }

INLINE bool group_has_gaps(const Problem *problem, Group group) {
    bool gaps = false;
    for (uint32_t lane = 0; problem->any_gaps && lane < group.count; lane++)
        gaps |= problem->gaps[group.columns[lane]];
    return gaps;
}

INLINE void gather_as(const Grid *grid, Group group, const Sample *samples, size_t size, int bytes,
                      Ranks *restrict ranks) {
    ptrdiff_t stride = grid->row_stride;
    if (group.adjacent) {
        const char *start = cell_at(grid, 0, group.columns[0]);
        for (size_t index = 0; index < size; index++)
            ranks[index] = widened(start + samples[index].row * stride, bytes);
        return;
    }
    /* Four columns at a time keep their addresses in registers. */
    for (uint32_t lane = 0; lane < group.count; lane += 4) {
        const char *starts[4];
        for (uint32_t next = 0; next < 4; next++)
            starts[next] = cell_at(grid, 0, group.columns[MIN(lane + next, group.count - 1)]);
        for (size_t index = 0; index < size; index++)
            for (uint32_t next = 0; next < 4; next++)
                ranks[index][lane + next] = read_rank(starts[next] + samples[index].row * stride, bytes);
    }
}

/* The samples' ranks in the group's columns. What unused lanes hold is arbitrary. */
INLINE void gather(const Worker *worker, Group group, const Sample *samples, size_t size,
                   Ranks *restrict ranks) {
    const Grid *grid = &worker->problem->ranks;
    if (grid->bytes == 1) gather_as(grid, group, samples, size, 1, ranks);
    else if (grid->bytes == 2) gather_as(grid, group, samples, size, 2, ranks);
    else gather_as(grid, group, samples, size, 4, ranks);
    for (uint32_t lane = 0; worker->sapling->orders && lane < group.count; lane++) {
        const int32_t *order = order_of(worker, group.columns[lane]);
        for (size_t index = 0; order && index < size; index++)
            ranks[index][lane] = rank_in(order, ranks[index][lane]);
    }
}
