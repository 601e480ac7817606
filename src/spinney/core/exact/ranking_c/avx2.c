/* Sorting short columns with AVX2. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "../engine_c/vectors/searches.h"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define LANES 8
#define NAMED(name) name##_avx2
#include "sorter.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
