/* A `ColumnSorter` on the grower's networks. The file that includes this sets LANES and NAMED. */
#include "../engine_c/vectors/sort.h"
#include "short_columns.h"

static void sort_columns(uint32_t *const *columns, uint32_t size, uint32_t *sorted) {
    Ranks *keys = (Ranks *)sorted;
    const uint32_t *from[LANES];
    FOR_EACH_LANE (lane) from[lane] = columns[lane];
    for (uint32_t row = 0; row < size; row++) {
        Ranks across = {0};
        FOR_EACH_LANE (lane) across[lane] = from[lane][row];
        keys[row] = across;
    }
    sort_blocks(keys, size);
}

const ColumnSorter NAMED(column_sorter) = {LANES, sort_columns};
