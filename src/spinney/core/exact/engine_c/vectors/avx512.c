/* The vector searches for AVX-512, on sixteen columns at once. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "searches.h"
#include "instruction_sets.h"

BEGIN_TARGET(AVX512_SETS)

#define LANES 16
#define HAS_AVX512
#define NAMED(search) search##_avx512
#include "random.h"
#include "rows.h"
#include "small.h"

END_TARGET
#endif
