/* Sorting short columns with AVX2. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "../engine_c/vectors/searches.h"
#include "instruction_sets.h"

BEGIN_TARGET(AVX2_SETS)

#define LANES 8
#define NAMED(name) name##_avx2
#include "sorter.h"

END_TARGET
#endif
