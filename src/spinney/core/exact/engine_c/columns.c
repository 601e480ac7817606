/* One column of the node's rows, as ranks in the order of its samples. */
#include "columns.h"

double sparse_value(const Compressed *rows, uint32_t row, uint32_t column) {
    int64_t low = rows->starts[row], high = rows->starts[row + 1], end = high;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if ((uint32_t)rows->indices[middle] < column) low = middle + 1;
        else high = middle;
    }
    return low < end && (uint32_t)rows->indices[low] == column ? rows->values[low] : 0;
}

/* Moving a wider row would cost more than it saves, and so would each thread's copy. */
enum { COPIED_BYTES_MOST = 256 };

static void reorder_copy(const Worker *worker, uint32_t column, const int32_t *order) {
    const Grid *grid = &worker->tree->ranks;
    uint32_t lowered = worker->problem->lowered && worker->problem->lowered[column];
    for (uint32_t position = 0; position < worker->tree->size; position++) {
        char *cell = (char *)cell_at(grid, position, column);
        uint32_t rank = rank_in(order, read_rank(cell, grid->bytes) + lowered) - lowered;
        if (grid->bytes == 1) *(uint8_t *)cell = (uint8_t)rank;
        else if (grid->bytes == 2) *(uint16_t *)cell = (uint16_t)rank;
        else *(uint32_t *)cell = rank;
    }
}

void copy_tree_ranks(Worker *worker) {
    const Grid shared = worker->problem->ranks;
    TreeRows *tree = worker->tree;
    size_t bytes = (size_t)worker->problem->columns * (size_t)shared.bytes;
    if (!shared.start || shared.column_stride != shared.bytes || bytes > COPIED_BYTES_MOST) return;
    size_t stride = (bytes + RANK_PIECE - 1) / RANK_PIECE * RANK_PIECE;
    /* Vector loads may run past the last row. */
    char *copy = RESERVE_ZEROED(worker, worker->column.tree_ranks, stride * tree->size + 128);
    const Sample *samples = tree->samples;
    for (size_t position = 0, size = tree->size; position < size; position++)
        for (size_t piece = 0; piece < stride; piece += RANK_PIECE)
            memcpy(copy + position * stride + piece,
                   cell_at(&shared, samples[position].row, 0) + piece, RANK_PIECE);
    tree->ranks = (Grid){copy, (ptrdiff_t)stride, shared.bytes, shared.bytes};
    for (uint32_t column = 0; column < worker->problem->columns; column++)
        if (order_of(worker, column)) reorder_copy(worker, column, order_of(worker, column));
}

INLINE void read_ranks_as(const RankRows rows, uint32_t column, size_t size, int bytes,
                          uint32_t *restrict ranks) {
    const char *start = cell_at(&rows.grid, 0, column);
#pragma GCC unroll 8
    for (size_t position = 0; position < size; position++)
        ranks[position] = read_rank(start + row_offset(&rows, position), bytes);
}

INLINE void read_ranks(const RankRows rows, uint32_t column, size_t size, uint32_t *ranks) {
    if (rows.grid.bytes == 1) read_ranks_as(rows, column, size, 1, ranks);
    else if (rows.grid.bytes == 2) read_ranks_as(rows, column, size, 2, ranks);
    else read_ranks_as(rows, column, size, 4, ranks);
}

static double *load_values(Worker *worker, uint32_t column) {
    const Node *node = &worker->node;
    const Grid grid = worker->problem->cells;
    double *values = RESERVE(worker, worker->column.values, node->size);
    for (uint32_t position = 0; position < node->size; position++) {
        __builtin_prefetch(cell_at(
            &grid, node->samples[MIN(position + 2 * ROWS_AHEAD, node->size - 1)].row, column));
        values[position] =
            read_value(cell_at(&grid, node->samples[position].row, column), grid.bytes);
    }
    return values;
}

/* The table's own ranks. Those of a category column are its codes plus 1. */
uint32_t *load_codes(Worker *worker, uint32_t column) {
    ASSERT(worker->problem->cells.start);
    const Node *node = &worker->node;
    uint32_t *ranks = rank_room(worker);
    if (!worker->problem->ranks.start) {
        const double *codes = load_values(worker, column);
        for (uint32_t position = 0; position < node->size; position++)
            ranks[position] = codes[position] >= 0 ? (uint32_t)codes[position] + 1 : 0;
    } else if (worker->tree->ranks.start)
        read_ranks(copied_rows(worker, 0), column, node->size, ranks);
    else read_ranks(shared_rows(worker, 0), column, node->size, ranks);
    if (worker->problem->lowered && worker->problem->lowered[column])
        for (size_t position = 0, size = node->size; position < size; position++) ranks[position]++;
    return ranks;
}

void rank_at_random(Worker *worker, uint32_t column, const double *values, uint32_t count,
                    uint32_t *ranks) {
    double least = INFINITY, most = -INFINITY;
    for (uint32_t index = 0; index < count; index++) {
        least = MIN(values[index], least);
        most = MAX(values[index], most);
    }
    double threshold = worker->column.threshold = random_threshold(worker, column, least, most);
    for (uint32_t index = 0; index < count; index++)
        ranks[index] = side_of(values[index], threshold);
}

/* As the tree's thresholds see them. */
static double *load_tested_values(Worker *worker, uint32_t column) {
    const int32_t *order = order_of(worker, column);
    double *values = load_values(worker, column);
    for (uint32_t position = 0; order && position < worker->node.size; position++)
        values[position] = position_in(order, values[position]);
    return values;
}

/* The ranks of a random cut whose threshold is already drawn. */
uint32_t *load_sides(Worker *worker, const Cut *cut) {
    if (worker->column.loaded == cut->column) return worker->column.ranks.data;
    const double *values = load_tested_values(worker, cut->column);
    uint32_t *ranks = rank_room(worker);
    for (size_t position = 0, size = worker->node.size; position < size; position++)
        ranks[position] = side_of(values[position], cut->threshold);
    return ranks;
}

uint32_t *load_ranks(Worker *worker, uint32_t column) {
    uint32_t size = worker->node.size;
    const int32_t *order = order_of(worker, column);
    if (worker->problem->rules.random_cuts) {
        uint32_t *ranks = rank_room(worker);
        rank_at_random(worker, column, load_tested_values(worker, column), size, ranks);
        return ranks;
    }
    if (worker->column.loaded == column) return worker->column.ranks.data;
    uint32_t *ranks = load_codes(worker, column);
    worker->column.loaded = column;
    for (uint32_t position = 0; order && reorders(worker->tree) && position < size; position++)
        ranks[position] = rank_in(order, ranks[position]);
    return ranks;
}
