/* The replays for AVX2. */
#if defined(__x86_64__)
#include <immintrin.h>
#include <stdlib.h>

#include "plan.h"
#include "instruction_sets.h"

BEGIN_TARGET(AVX2_SETS)

#define LANES 32
#define NAMED(name) name##_avx2
#define SHUFFLE(table, positions)                                                                  \
    _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table))),       \
                        (__m256i)(positions))
#include "replays.h"

END_TARGET
#endif
