/* The kernels for AVX2. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "../categories.h"
#include "instruction_sets.h"

BEGIN_TARGET(AVX2_SETS)

#define LANES 8
#define KERNELS kernels_avx2
#include "kernels.h"

END_TARGET
#endif
