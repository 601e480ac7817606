/* Reading a node's cells and ranks, from a dense or a sparse table. */
#ifndef SPINNEY_COLUMNS_H
#define SPINNEY_COLUMNS_H

#include "worker.h"

#define NO_COLUMN UINT32_MAX
enum { RANK_PADDING = 64, ROWS_AHEAD = 24 };

/* Room for a rank for each of the node's rows, which may be read in blocks of RANK_PADDING. */
INLINE uint32_t *rank_room(Worker *worker) {
    worker->column.loaded = NO_COLUMN;
    return RESERVE(worker, worker->column.ranks, worker->node.size + RANK_PADDING);
}

INLINE const char *cell_at(const Grid *grid, uint32_t row, uint32_t column) {
    return grid->start + (ptrdiff_t)row * grid->row_stride +
           (ptrdiff_t)column * grid->column_stride;
}

/* Where the node's ranks are. If `samples` is NULL, the grid's rows are its positions. */
typedef struct {
    Grid grid;
    const Sample *samples;
} RankRows;

INLINE RankRows copied_rows(const Worker *worker, uint32_t first) {
    Grid grid = worker->tree->ranks;
    grid.start = cell_at(&grid, worker->node.start + first, 0);
    return (RankRows){grid, NULL};
}

INLINE RankRows shared_rows(const Worker *worker, uint32_t first) {
    const Sample *samples = worker->node.samples + first;
    if (!samples) __builtin_unreachable();
    return (RankRows){worker->problem->ranks, samples};
}

INLINE ptrdiff_t row_offset(const RankRows *rows, size_t index) {
    return (ptrdiff_t)(rows->samples ? rows->samples[index].row : index) * rows->grid.row_stride;
}

INLINE uint32_t read_rank(const char *cell, int bytes) {
    return bytes == 1   ? *(const uint8_t *)cell
           : bytes == 2 ? *(const uint16_t *)cell
                        : *(const uint32_t *)cell;
}

INLINE double read_value(const char *cell, int bytes) {
    return bytes == 4 ? *(const float *)cell : *(const double *)cell;
}

INLINE const int32_t *order_of(const Worker *worker, uint32_t column) {
    return worker->tree->orders ? worker->tree->orders[column] : NULL;
}

/* An order has -1 before its first entry, for a missing cell. */
INLINE uint32_t rank_in(const int32_t *order, uint32_t rank) {
    return (uint32_t)(order[(ptrdiff_t)rank - 1] + 1);
}

INLINE double position_in(const int32_t *order, double code) {
    return code >= 0 ? order[(int32_t)code] : code;
}

/* Whether ranks that are read must still be put in the tree's orders. The copy has them already. */
INLINE bool reorders(const TreeRows *tree) { return tree->orders && !tree->ranks.start; }

/* Whether the column is split by a subset that is chosen in the node. */
INLINE bool has_subsets(const Worker *worker, uint32_t column) {
    return worker->problem->categories[column] && !worker->problem->rules.tree_orders;
}

/* In [least, most), unless they are equal. */
INLINE double random_threshold(const Worker *worker, uint32_t column, double least, double most) {
    double share =
        (double)(int64_t)(draw(worker->node.seed, DRAW_THRESHOLDS + column) >> 12) * 0x1p-52;
    double threshold = MAX(least, -DBL_MAX) * (1 - share) + MIN(most, DBL_MAX) * share;
    return least <= threshold && threshold < most ? threshold : least;
}

/* A random cut is a column of two ranks, which the decider then treats as any other. */
INLINE uint32_t side_of(double value, double threshold) {
    return (value == value) + (value > threshold);
}

double sparse_value(const Compressed *rows, uint32_t row, uint32_t column);

INLINE double cell_value(const Problem *problem, uint32_t row, uint32_t column) {
    if (!problem->cells.start) return sparse_value(&problem->by_row, row, column);
    return read_value(cell_at(&problem->cells, row, column), problem->cells.bytes);
}

/* A copied row is a whole number of these. */
enum { RANK_PIECE = 16 };
/* Fills in the tree's `ranks`, once it has its samples and orders. */
void copy_tree_ranks(Worker *worker);

/* These three are for dense tables. */
uint32_t *load_codes(Worker *worker, uint32_t column);
uint32_t *load_ranks(Worker *worker, uint32_t column);
uint32_t *load_sides(Worker *worker, const Cut *cut);

/* Draws the column's threshold, and gives each value its `side_of` that. */
void rank_at_random(Worker *worker, uint32_t column, const double *values, uint32_t count,
                    uint32_t *ranks);

#endif
