/* AVX-512 on eight columns: for few columns, and for buckets, where sixteen would not fit the
   nearest cache. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "searches.h"
#include "instruction_sets.h"

BEGIN_TARGET(AVX512_SETS)

#define LANES 8
#define HAS_AVX512
#define NAMED(search) search##_avx512_narrow
#include "buckets.h"
#include "random.h"
#include "small.h"

END_TARGET
#endif
