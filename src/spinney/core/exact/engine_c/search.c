/* Finding a node's cut: drawing its columns, and choosing how to search them. */
#include "search.h"
#include "categories.h"
#include "columns.h"
#include "decide.h"
#include "sorting.h"
#include "sparse.h"
#include "vectors/dispatch.h"

void prepare_search(Worker *worker) {
    uint32_t count = worker->problem->columns;
    worker->search.columns =
        allocate_zeros(worker, ((size_t)count + MOST_LANES) * sizeof(uint32_t));
    for (uint32_t column = 0; column < count; column++) worker->search.columns[column] = column;
}

/* One step of a Fisher-Yates shuffle. */
static uint32_t draw_column(Worker *worker, uint32_t *swaps) {
    uint32_t *columns = worker->search.columns, turn = worker->search.drawn++;
    uint32_t other = turn + draw_below(worker->node.seed, turn, worker->problem->columns - turn);
    uint32_t column = columns[other];
    swaps[turn] = other;
    columns[other] = columns[turn];
    return columns[turn] = column;
}

/* Every node starts from the same order, so what a thread did before can't matter. */
static void undo_draws(Worker *worker, const uint32_t *swaps) {
    for (uint32_t turn = 0; turn < worker->search.drawn; turn++) {
        worker->search.columns[turn] = turn;
        worker->search.columns[swaps[turn]] = swaps[turn];
    }
    worker->search.drawn = 0;
}

INLINE bool is_spent(const Node *node, uint32_t column) {
    return (uint64_t)node->spent >> MIN(column, 32) & 1;
}

static void decide_column(Worker *worker, uint32_t column) {
    poll_cancel(worker);
    if (is_spent(&worker->node, column)) return;
    if (!worker->problem->cells.start) decide_sparse(worker, column);
    else if (has_subsets(worker, column)) decide_categories(worker, column);
    else decide_items(worker, items_by_rank(worker, load_ranks(worker, column)), column, 0);
}

/* Every cut that parts two rows is as good as any other. A third of all splits are of two rows. */
static bool cut_pair_at_random(Worker *worker, const uint32_t *columns, uint32_t count, Cut *cut) {
    const Grid grid = worker->problem->cells;
    uint32_t one = worker->node.samples[0].row, other = worker->node.samples[1].row;
    uint64_t winner = UINT64_MAX;
    for (uint32_t index = 0; index < count; index++) {
        double first = read_value(cell_at(&grid, one, columns[index]), grid.bytes);
        double second = read_value(cell_at(&grid, other, columns[index]), grid.bytes);
        uint64_t differ = (first != second) & ((first == first) | (second == second));
        winner = MIN(winner,
                     make_key(priority_of(worker, columns[index]), columns[index]) | (differ - 1));
    }
    if (winner == UINT64_MAX) return false;
    load_ranks(worker, (uint32_t)winner);
    worker->column.loaded = (uint32_t)winner;
    *cut = (Cut){.column = (uint32_t)winner, .rank = 1, .threshold = worker->column.threshold};
    return true;
}

/* Leaves out the spent columns, where that saves more than it costs. */
static const uint32_t *unspent(Worker *worker, const uint32_t *columns, uint32_t *count) {
    const Node *node = &worker->node;
    if (*count > 32 || (is_sorted(worker) && *count <= 8)) return columns;
    uint32_t *others = RESERVE_ZEROED(worker, worker->search.kept, *count + MOST_LANES), kept = 0;
    for (uint32_t index = 0; index < *count; index++) {
        others[kept] = columns[index];
        kept += !is_spent(node, columns[index]);
    }
    if (is_sorted(worker) && (kept + 7) / 8 == (*count + 7) / 8) return columns;
    *count = kept;
    return others;
}

/* Returns true if it has put the winner in `cut`; otherwise the decider has the candidates. */
static bool search_columns(Worker *worker, const uint32_t *columns, uint32_t count, Cut *cut) {
    const Problem *problem = worker->problem;
    Search *search = vector_search_for(worker, count);
    if (!search) {
        for (uint32_t index = 0; index < count; index++) decide_column(worker, columns[index]);
        return false;
    }
    if (problem->rules.random_cuts && worker->node.size == 2 && !worker->needs_gain)
        return cut_pair_at_random(worker, columns, count, cut);
    if (problem->any_categories && !problem->rules.tree_orders) {
        uint32_t *others = RESERVE_ZEROED(worker, worker->search.kept, count + MOST_LANES),
                 kept = 0;
        for (uint32_t index = 0; index < count; index++) {
            if (has_subsets(worker, columns[index])) decide_column(worker, columns[index]);
            else others[kept++] = columns[index];
        }
        columns = others;
        count = kept;
    } else if (worker->node.spent && worker->node.size >= SPENT_FEWEST)
        columns = unspent(worker, columns, &count);
    return count &&
           search(worker, columns, count, worker->needs_gain || worker->decider.count ? NULL : cut);
}

bool find_cut(Worker *worker, Cut *cut) {
    const Problem *problem = worker->problem;
    clear_candidates(worker);
    worker->column.loaded = NO_COLUMN;
    if (!problem->cells.start) open_sparse_node(worker);
    if (problem->rules.max_features >= problem->columns) {
        bool listed = !problem->cells.start && worker->sparse.transposed;
        const uint32_t *columns = listed ? worker->sparse.columns.data : worker->search.columns;
        return search_columns(worker, columns,
                              listed ? worker->sparse.column_count : problem->columns, cut) ||
               winning_cut(worker, cut);
    }
    uint32_t *swaps = RESERVE(worker, worker->search.swaps, problem->columns);
    while (worker->search.drawn < problem->rules.max_features) draw_column(worker, swaps);
    bool settled = search_columns(worker, worker->search.columns, worker->search.drawn, cut);
    while (!settled && !worker->decider.count && worker->search.drawn < problem->columns)
        decide_column(worker, draw_column(worker, swaps));
    undo_draws(worker, swaps);
    return settled || winning_cut(worker, cut);
}
