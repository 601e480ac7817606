/* What each x86-64 vector path is compiled with, and beside it the test for just those. */
#ifndef SPINNEY_INSTRUCTION_SETS_H
#define SPINNEY_INSTRUCTION_SETS_H
#if defined(__x86_64__)

#include <stdbool.h>

#define AVX2_SETS "avx2,popcnt,bmi"
static inline bool has_avx2_sets(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt") &&
           __builtin_cpu_supports("bmi");
}

#define AVX512_SETS "avx2,popcnt,bmi,avx512f,avx512dq,avx512vl,avx512bw"
static inline bool has_avx512_sets(void) {
    return has_avx2_sets() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512bw");
}

/* For one function. */
#define FOR_AVX2 __attribute__((target(AVX2_SETS)))

/* For all the functions between the two. */
#define PRAGMA(words) _Pragma(#words)
#if defined(__clang__)
#define BEGIN_TARGET(sets)                                                                         \
    PRAGMA(clang attribute push(__attribute__((target(sets))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define BEGIN_TARGET(sets) PRAGMA(GCC push_options) PRAGMA(GCC target(sets))
#define END_TARGET PRAGMA(GCC pop_options)
#endif

#endif
#endif
