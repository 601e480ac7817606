/* Choosing the vector code for a processor. */
#include "dispatch.h"

#include "instruction_sets.h"

Vectors widest_vectors(void) {
#if defined(__x86_64__)
    if (has_avx512_sets()) return AVX512;
    if (has_avx2_sets()) return AVX2;
#endif
    return PORTABLE;
}

const RowPasses *row_passes_for(Vectors vectors) {
#if defined(__x86_64__)
    if (vectors == AVX512) return &row_passes_avx512;
    if (vectors == AVX2) return &row_passes_avx2;
#endif
    return &row_passes_portable;
}
