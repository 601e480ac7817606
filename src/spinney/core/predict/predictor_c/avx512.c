/* The replays for AVX-512. */
#if defined(__x86_64__)
#include <immintrin.h>
#include <stdlib.h>

#include "plan.h"
#include "instruction_sets.h"

BEGIN_TARGET(AVX512_SETS)

#define LANES 64
#define NAMED(name) name##_avx512
#define SHUFFLE(table, positions)                                                                  \
    _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)(table))),            \
                        (__m512i)(positions))
#include "replays.h"

END_TARGET
#endif
