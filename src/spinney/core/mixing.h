/* Random numbers by position: any draw follows from a seed and a counter, in any order. */
#ifndef SPINNEY_MIXING_H
#define SPINNEY_MIXING_H

#include <stdint.h>

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
#define MIX(bits)                                                                                  \
    (bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u,                                           \
     bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu, bits ^= bits >> 31)
#define DRAW_STEP 0x9E3779B97F4A7C15u

static inline uint64_t mix(uint64_t bits) { return MIX(bits); }

static inline uint64_t draw(uint64_t seed, uint64_t counter) {
    return mix(seed + (counter + 1) * DRAW_STEP);
}

static inline uint32_t draw_below(uint64_t seed, uint64_t counter, uint32_t limit) {
    return (uint32_t)(((unsigned __int128)draw(seed, counter) * limit) >> 64);
}

/* In [0, 1). */
static inline double draw_share(uint64_t seed, uint64_t counter) {
    return (double)(int64_t)(draw(seed, counter) >> 11) * 0x1p-53;
}

#endif
