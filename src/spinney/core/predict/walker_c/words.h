/* Cells as keys and nodes as words, so that one addition takes a row down a level.

   Keys are in the order of the float32s that they stand for. A cell is rounded up to its key, and
   a threshold down. From the top, a word holds

       the column | the first child | the complement of the threshold's key, in 32 bits

   so a key above the threshold's carries into the child. A leaf is its own child, and its low half
   is zero. Where there are gaps, a column has two keys, which differ only for a gap: one sends it
   to the second child and the other to the first. */
#ifndef SPINNEY_WORDS_H
#define SPINNEY_WORDS_H

#include <string.h>

#include "packed.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef uint32_t Key;
typedef uint64_t Word;

/* Beyond the infinities' keys. No key is zero, so a leaf never looks like a close call. */
#define GAP_FIRST ((Key)1)
#define GAP_SECOND UINT32_MAX

/* Neighbouring floats have neighbouring keys, and both zeros the same. */
ALWAYS_INLINE Key key_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? -bits : bits | 1u << 31;
}

ALWAYS_INLINE Key key_above(double value) { return key_of((float)value) + ((float)value < value); }
ALWAYS_INLINE Key key_below(double value) { return key_of((float)value) - ((float)value > value); }

ALWAYS_INLINE Word word_of(const Step *step, uint32_t node, int gaps) {
    uint32_t inner = ~(uint32_t)(step->link >> 31), column = step->code >> COLUMN_SHIFT;
    if (gaps) column = 2 * column + (step->code & MISSING_FIRST);
    uint32_t high = column << NODE_BITS | (node + (step->link & inner));
    return (Word)high << 32 | (~key_below(step->number) & inner);
}

#if defined(__x86_64__)
#include <immintrin.h>

#include "instruction_sets.h"

enum { PREFETCHED_BYTES = 2048 };

typedef int32_t Eight __attribute__((vector_size(32)));

/* The low halves of the 64-bit lanes of a and b, or the high, in the order 0 1 4 5 2 3 6 7. */
#define LOW_HALVES(a, b) ((Eight)_mm256_shuffle_ps((__m256)(a), (__m256)(b), 0x88))
#define HIGH_HALVES(a, b) ((Eight)_mm256_shuffle_ps((__m256)(a), (__m256)(b), 0xdd))

/* `word_of` for as many whole eights of nodes as there are. Returns how many nodes that is. */
FOR_AVX2 static int32_t words_by_eights(const Step *steps, int32_t size, int gaps, Word *words) {
    Eight nodes = {0, 1, 4, 5, 2, 3, 6, 7};
    int32_t first = 0;
    for (; first + 8 <= size; first += 8, nodes += 8) {
        __m256d rest[2], rose[2];
        __m128 singles[2];
        for (int half = 0; half < 2; half++) {
            const Step *four = steps + first + 4 * half;
            /* The processor's own prefetching stops at each page. */
            __builtin_prefetch((const void *)((uintptr_t)four + PREFETCHED_BYTES));
            __m256d even = _mm256_loadu2_m128d(&four[2].number, &four[0].number);
            __m256d odd = _mm256_loadu2_m128d(&four[3].number, &four[1].number);
            __m256d numbers = _mm256_unpacklo_pd(even, odd);
            rest[half] = _mm256_unpackhi_pd(even, odd);
            singles[half] = _mm256_cvtpd_ps(numbers);
            rose[half] = _mm256_cmp_pd(_mm256_cvtps_pd(singles[half]), numbers, _CMP_GT_OQ);
        }
        Eight link = LOW_HALVES(rest[0], rest[1]), code = HIGH_HALVES(rest[0], rest[1]);
        Eight bits =
            (Eight)_mm256_permute4x64_pd((__m256d)_mm256_set_m128(singles[1], singles[0]), 0xd8);
        Eight key = (Eight)_mm256_sign_epi32((__m256i)(bits & INT32_MAX), (__m256i)bits);
        key = (key + LOW_HALVES(rose[0], rose[1])) ^ INT32_MIN;
        Eight leaf = link >> 31, column = code >> COLUMN_SHIFT;
        if (gaps) column += column + (code & MISSING_FIRST);
        __m256i high = _mm256_slli_epi32((__m256i)column, NODE_BITS);
        high |= (__m256i)(nodes + (link & ~leaf));
        __m256i low = (__m256i) ~(key | leaf);
        _mm256_storeu_si256((void *)(words + first), _mm256_unpacklo_epi32(low, high));
        _mm256_storeu_si256((void *)(words + first + 4), _mm256_unpackhi_epi32(low, high));
    }
    return first;
}
#else
#define FOR_AVX2
#define words_by_eights(steps, size, gaps, words) 0
#endif

ALWAYS_INLINE int is_inner(Word word) { return (Key)word != 0; }
ALWAYS_INLINE Word with_key(Word word, const Key *row) {
    return word + row[word >> (32 + NODE_BITS)];
}
ALWAYS_INLINE size_t child_in(Word sum) { return sum >> 32 & (MOST_NODES - 1); }
/* The cell's key is the next after the threshold's, so rounding may have taken it across. */
ALWAYS_INLINE int is_close_call(Word sum) { return (Key)sum == 0; }

#endif
