/* The vector searches for AVX2. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "searches.h"
#include "instruction_sets.h"

BEGIN_TARGET(AVX2_SETS)

#define LANES 8
#define NAMED(search) search##_avx2
#include "buckets.h"
#include "random.h"
#include "rows.h"
#include "small.h"

END_TARGET
#endif
