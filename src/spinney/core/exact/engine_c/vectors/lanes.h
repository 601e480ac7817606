/* Vectors with one column in each lane. The file that includes this sets LANES to 4, 8 or 16. Every
   operation rounds as its scalar form does, so each width computes the same bits in each lane. */
#ifndef SPINNEY_VECTORS_LANES_H
#define SPINNEY_VECTORS_LANES_H

#include "searches.h"

typedef uint32_t Ranks __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES))); /* Also masks: 0 or -1. */
typedef float Floats __attribute__((vector_size(4 * LANES)));

/* RESERVE for `count` vectors of a type, in a buffer of their elements. */
#define RESERVE_VECTORS(worker, buffer, type, count, zeroed)                                       \
    ((type *)RESERVE_AS(worker, buffer, (count) * (sizeof(type) / sizeof *(buffer).data), zeroed))

#define FOR_EACH_LANE(lane) for (int lane = 0; lane < LANES; lane++)
#define SPLAT(type, value) ((value) - (type){0})
#define TO_FLOATS(ints) __builtin_convertvector((Ints)(ints), Floats)

#if defined(__clang__)
#define SHUFFLE(type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) __builtin_shuffle(a, b, (type){__VA_ARGS__})
#endif

#if LANES == 16
#define INTRINSIC(name) _mm512_##name
typedef __m512i IntRegister;
#elif LANES == 8
#define INTRINSIC(name) _mm256_##name
typedef __m256i IntRegister;
#endif

INLINE Ints pick(Ints mask, Ints one, Ints other) { return (one & mask) | (other & ~mask); }

INLINE Floats pick_floats(Ints mask, Floats one, Floats other) {
    return (Floats)pick(mask, (Ints)one, (Ints)other);
}

INLINE Floats where(Ints mask, Floats values) { return (Floats)((Ints)values & mask); }

INLINE Floats magnitude(Floats values) { return (Floats)((Ints)values & INT32_MAX); }

#if LANES > 4
INLINE Ranks lesser(Ranks a, Ranks b) {
    return (Ranks)INTRINSIC(min_epu32)((IntRegister)a, (IntRegister)b);
}
INLINE Ranks greater(Ranks a, Ranks b) {
    return (Ranks)INTRINSIC(max_epu32)((IntRegister)a, (IntRegister)b);
}
INLINE Floats lower(Floats a, Floats b) { return INTRINSIC(min_ps)(a, b); }
INLINE Floats higher(Floats a, Floats b) { return INTRINSIC(max_ps)(a, b); }
INLINE Floats root(Floats a) { return INTRINSIC(sqrt_ps)(a); }
INLINE Ranks shifted_up(Ranks a, Ranks bits) {
    return (Ranks)INTRINSIC(sllv_epi32)((IntRegister)a, (IntRegister)bits);
}
INLINE Ranks shifted_down(Ranks a, Ranks bits) {
    return (Ranks)INTRINSIC(srlv_epi32)((IntRegister)a, (IntRegister)bits);
}
#else
/* A shift by 32 bits or more gives 0. */
INLINE Ranks shifted_up(Ranks a, Ranks bits) { return a << (bits & 31) & (Ranks)(bits < 32); }
INLINE Ranks shifted_down(Ranks a, Ranks bits) { return a >> (bits & 31) & (Ranks)(bits < 32); }
INLINE Ranks lesser(Ranks a, Ranks b) { return (Ranks)pick(a < b, (Ints)a, (Ints)b); }
INLINE Ranks greater(Ranks a, Ranks b) { return (Ranks)pick(a > b, (Ints)a, (Ints)b); }
INLINE Floats lower(Floats a, Floats b) { return pick_floats(a < b, a, b); }
INLINE Floats higher(Floats a, Floats b) { return pick_floats(a > b, a, b); }
INLINE Floats root(Floats a) {
    return (Floats){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}
#endif

/* One bit for each lane of a mask. */
INLINE uint32_t lane_bits(Ints mask) {
#if LANES == 16
    return _mm512_movepi32_mask((IntRegister)mask);
#elif LANES == 8
    return (uint32_t)_mm256_movemask_ps((Floats)mask);
#else
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

INLINE Ints lane_numbers(void) {
    Ints numbers = {0};
    FOR_EACH_LANE (lane) numbers[lane] = lane;
    return numbers;
}

/* Lane i of the result is lane `places[i]`, counted round and round. */
INLINE Ints permuted(Ints values, Ints places) {
#if LANES == 16
    return (Ints)_mm512_permutexvar_epi32((IntRegister)places, (IntRegister)values);
#elif LANES == 8
    return (Ints)_mm256_permutevar8x32_epi32((IntRegister)values, (IntRegister)places);
#else
    return (Ints){values[places[0] & 3], values[places[1] & 3], values[places[2] & 3],
                  values[places[3] & 3]};
#endif
}

INLINE float highest(Floats values) {
    for (int stride = LANES / 2; stride; stride /= 2)
        values = higher(values, (Floats)permuted((Ints)values, lane_numbers() ^ stride));
    return values[0];
}

INLINE uint32_t any_bits(Ranks values) {
    for (int stride = LANES / 2; stride; stride /= 2)
        values |= (Ranks)permuted((Ints)values, lane_numbers() ^ stride);
    return values[0];
}

INLINE uint32_t least(Ranks values) {
    for (int stride = LANES / 2; stride; stride /= 2)
        values = lesser(values, (Ranks)permuted((Ints)values, lane_numbers() ^ stride));
    return values[0];
}

/* The 32-bit words at the first `count` of `cells`. Any other lanes repeat the first. */
INLINE Ints assembled(const void *const *cells, int count) {
    int32_t word;
    memcpy(&word, cells[0], sizeof word);
    Ints words = SPLAT(Ints, word);
#if LANES == 8
    /* A broadcast is only a load, and a blend is the cheapest of shuffles. */
#define BLEND(lane)                                                                                \
    if (lane < count)                                                                              \
    words = (Ints)_mm256_blend_ps((Floats)words, _mm256_broadcast_ss(cells[lane]), 1 << lane)
    BLEND(1);
    BLEND(2);
    BLEND(3);
    BLEND(4);
    BLEND(5);
    BLEND(6);
    BLEND(7);
#undef BLEND
#else
    for (int lane = 1; lane < count; lane++) {
        memcpy(&word, cells[lane], sizeof word);
        words[lane] = word;
    }
#endif
    return words;
}

/* The 32-bit words at `places` in a block of `bytes`, read whole and then permuted. That beats
   reading them one by one for blocks up to PERMUTED_BYTES. */
#if defined(HAS_AVX512)
enum { PERMUTED_BYTES = 128 };

INLINE Ints words_at(const void *block, Ints places, ptrdiff_t bytes) {
    __m512i first = _mm512_loadu_si512(block);
    __m512i second = bytes <= 64 ? first : _mm512_loadu_si512((const char *)block + 64);
#if LANES == 16
    return (Ints)_mm512_permutex2var_epi32(first, (IntRegister)places, second);
#else
    __m512i wide = _mm512_castsi256_si512((IntRegister)places);
    return (Ints)_mm512_castsi512_si256(_mm512_permutex2var_epi32(first, wide, second));
#endif
}
#else
enum { PERMUTED_BYTES = LANES > 4 ? 8 * LANES : 0 };

INLINE Ints words_at(const void *block, Ints places, ptrdiff_t bytes) {
    Ints first, second;
    memcpy(&first, block, sizeof first);
    if (bytes <= (ptrdiff_t)sizeof first) return permuted(first, places);
    memcpy(&second, (const char *)block + sizeof first, sizeof second);
    return pick(places >= LANES, permuted(second, places), permuted(first, places));
}
#endif

/* The 32-bit words at the lowest bytes of `key`, in a table of `size` that is padded to whole pairs
   of vectors. Loading them one by one beats AVX2's gather. */
INLINE Ints look_up(const void *table, uint32_t size, const Ranks *key, int lanes) {
    const Ints *vectors = table;
    Ints places = (Ints)*key & UINT8_MAX, found;
    if (LANES > 4 && size <= LANES) return permuted(vectors[0], (Ints)*key);
#if defined(HAS_AVX512)
    found = words_at(table, places, 128);
    for (uint32_t first = 32; first < size; first += 32)
        found = pick(places >= (int32_t)first,
                     words_at((const int32_t *)table + first, places, 128), found);
#else
    if (4 * size <= PERMUTED_BYTES) return words_at(table, places, PERMUTED_BYTES);
    const void *cells[LANES];
    /* Without `volatile`, the compiler takes each byte out of a register, which is slower. */
    for (int lane = 0; lane < lanes; lane++)
        cells[lane] = (const int32_t *)table + ((const volatile uint8_t *)key)[4 * lane];
    found = assembled(cells, lanes);
#endif
    return found;
}

#endif
