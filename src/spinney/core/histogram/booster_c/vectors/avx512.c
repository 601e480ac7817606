/* The kernels for AVX-512. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "../categories.h"
#include "instruction_sets.h"

BEGIN_TARGET(AVX512_SETS)

#define LANES 16
#define KERNELS kernels_avx512
#include "kernels.h"

END_TARGET
#endif
