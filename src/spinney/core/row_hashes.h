/* The sum of a row's cells' hashes. Their values are part of the file format. */
#ifndef SPINNEY_ROW_HASHES_H
#define SPINNEY_ROW_HASHES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "instruction_sets.h"

/* Zero gives zero, so that sparse and dense tables agree. */
static inline uint64_t cell_hash(double value, uint64_t key) {
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    bits = value == value ? bits : 1;
    bits = (bits ^ (bits >> 32)) * key;
    return bits ^ (bits >> 29);
}

/* For a row whose cells are adjacent. The caller knows whether the processor has AVX2. */
#if defined(__x86_64__)
FOR_AVX2
#endif
static uint64_t sum_hashes_avx2(const void *cells, size_t cell_size, const uint64_t *keys,
                                size_t count) {
    uint64_t total = 0;
    if (cell_size == sizeof(float))
        for (size_t at = 0; at < count; at++)
            total += cell_hash(((const float *)cells)[at], keys[at]);
    else
        for (size_t at = 0; at < count; at++)
            total += cell_hash(((const double *)cells)[at], keys[at]);
    return total;
}

#endif
