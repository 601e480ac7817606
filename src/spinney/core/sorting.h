/* Sorting keys that carry a payload in their low 32 bits, and ranking floats with it. */
#ifndef SPINNEY_SORTING_H
#define SPINNEY_SORTING_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { INSERTION_SORT_MOST = 24, WIDEST_DIGIT = 11 };

static inline uint64_t make_key(uint32_t high, uint32_t payload) {
    return (uint64_t)high << 32 | payload;
}

static inline void insertion_sort(uint64_t *keys, size_t count) {
    for (size_t index = 1; index < count; index++) {
        uint64_t key = keys[index];
        size_t place = index;
        for (; place && keys[place - 1] >> 32 > key >> 32; place--) keys[place] = keys[place - 1];
        keys[place] = key;
    }
}

static inline void radix_pass(const uint64_t *from, uint64_t *to, size_t count, uint64_t least,
                              int shift, int bits) {
    uint32_t starts[1 << WIDEST_DIGIT], mask = (1u << bits) - 1, total = 0;
    memset(starts, 0, sizeof(uint32_t) << bits);
    for (size_t index = 0; index < count; index++) starts[(from[index] - least) >> shift & mask]++;
    for (uint32_t digit = 0; digit <= mask; digit++) {
        uint32_t size = starts[digit];
        starts[digit] = total;
        total += size;
    }
    for (size_t index = 0; index < count; index++)
        to[starts[(from[index] - least) >> shift & mask]++] = from[index];
}

/* A stable sort by the high 32 bits. `spare` is as long as `keys`. */
static inline void sort_keys(uint64_t *keys, uint64_t *spare, size_t count) {
    if (count <= INSERTION_SORT_MOST) {
        insertion_sort(keys, count);
        return;
    }
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t index = 0; index < count; index++) {
        uint32_t high = (uint32_t)(keys[index] >> 32);
        least = high < least ? high : least;
        most = high > most ? high : most;
    }
    if (least == most) return;
    int bits = 32 - __builtin_clz(most - least), widest = 64 - __builtin_clzll(count);
    widest = widest > WIDEST_DIGIT ? WIDEST_DIGIT : widest;
    int passes = (bits + widest - 1) / widest, digit = (bits + passes - 1) / passes;
    for (int pass = 0; pass < passes; pass++)
        radix_pass(pass & 1 ? spare : keys, pass & 1 ? keys : spare, count, make_key(least, 0),
                   32 + pass * digit, digit);
    if (passes & 1) memcpy(keys, spare, count * sizeof(uint64_t));
}

/* Bits that compare as the floats do, with the two zeros equal. */
static inline uint64_t ordered_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t sign = (uint64_t)1 << 63, negative = 0 - (bits >> 63);
    return sign + ((bits & ~sign) ^ negative) - negative;
}

/* Replaces sorted keys' high bits by their ranks, counting on from `rank`. Returns the last. */
static inline uint32_t number_keys(uint64_t *keys, size_t count, uint32_t rank) {
    uint64_t last = UINT64_MAX;
    for (size_t index = 0; index < count; index++) {
        rank += keys[index] >> 32 != last;
        last = keys[index] >> 32;
        keys[index] = make_key(rank, (uint32_t)keys[index]);
    }
    return rank;
}

/* Leaves in `keys` the positions of the values that aren't NaN, in rising order of value, each
   under its rank from 1. Returns how many there are. */
static inline size_t sort_values(const double *values, size_t size, uint64_t *keys,
                                 uint64_t *spare) {
    size_t count = 0;
    for (size_t index = 0; index < size; index++) {
        keys[count] = make_key((uint32_t)(ordered_bits(values[index]) >> 32), (uint32_t)index);
        count += values[index] == values[index];
    }
    sort_keys(keys, spare, count);
    uint32_t rank = 0;
    for (size_t first = 0, stop; first < count; first = stop) {
        for (stop = first + 1; stop < count && keys[stop] >> 32 == keys[first] >> 32;) stop++;
        if (stop - first > 1) {
            /* They share their high bits, so the low bits decide. */
            for (size_t index = first; index < stop; index++) {
                uint32_t position = (uint32_t)keys[index];
                keys[index] = make_key((uint32_t)ordered_bits(values[position]), position);
            }
            sort_keys(keys + first, spare, stop - first);
        }
        rank = number_keys(keys + first, stop - first, rank);
    }
    return count;
}

/* The same for float32, whose bits all fit in a key. */
static inline size_t sort_singles(const float *values, size_t size, uint64_t *keys,
                                  uint64_t *spare) {
    size_t count = 0;
    for (size_t index = 0; index < size; index++) {
        uint32_t bits;
        memcpy(&bits, values + index, sizeof bits);
        uint32_t negative = 0 - (bits >> 31), size_bits = bits & INT32_MAX;
        keys[count] = make_key((1u << 31) + (size_bits ^ negative) - negative, (uint32_t)index);
        count += values[index] == values[index];
    }
    sort_keys(keys, spare, count);
    number_keys(keys, count, 0);
    return count;
}

#endif
