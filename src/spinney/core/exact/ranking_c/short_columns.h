/* Sorting several short columns at once, one in each lane of a vector. */
#ifndef SPINNEY_SHORT_COLUMNS_H
#define SPINNEY_SHORT_COLUMNS_H

#include <stdint.h>

enum { MOST_COLUMNS = 8, SPARE_ROWS = 8 };

/* `sort` takes `lanes` columns of `size` keys, which is over 8, and leaves each one's keys rising
   down its column of `sorted`. That is aligned as a row, and has SPARE_ROWS more, the first of
   which it sets. */
typedef struct {
    uint32_t lanes;
    void (*sort)(uint32_t *const *columns, uint32_t size, uint32_t *sorted);
} ColumnSorter;

extern const ColumnSorter column_sorter_portable, column_sorter_avx2;

/* The caller knows whether the processor has AVX2. */
static inline const ColumnSorter *column_sorter(int avx2) {
#if defined(__x86_64__)
    if (avx2) return &column_sorter_avx2;
#endif
    (void)avx2;
    return &column_sorter_portable;
}

#endif
