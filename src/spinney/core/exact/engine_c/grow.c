/* Growing a subtree from a frontier of nodes, depth first or best first. */
#include "assemble.h"
#include "categories.h"
#include "columns.h"
#include "partition.h"
#include "record.h"
#include "search.h"
#include "vectors/dispatch.h"

/* A node whose samples are parted, but which isn't yet an inner node of the tree. */
typedef struct Split {
    Task children[2];
    GrownNode test;
    uint32_t node;
    double gain;
} Split;

static bool may_split(const Worker *worker, const Task *task) {
    const Rules *rules = &worker->problem->rules;
    return !worker->node.pure && task->depth < rules->max_depth && task->size >= rules->min_split;
}

/* In the terms of `min_impurity_decrease`, for targets divided by `unit`. */
static double decrease_of(const Worker *worker, double gain, double unit) {
    return loss_in_units(worker, gain / (worker->tree->total_weight * worker->node.weight_scale),
                         unit);
}

/* Returns false, having recorded a leaf, if the node isn't to be split. */
INLINE bool try_split(Worker *worker, const Task *task, Split *split) {
    const Rules *rules = &worker->problem->rules;
    Cut cut;
    poll_cancel(worker);
    open_node(worker, task);
    bool found = may_split(worker, task) && find_cut(worker, &cut);
    if (found && rules->min_decrease > 0)
        found =
            decrease_of(worker, cut.gain + TIE_BAND * worker->node.loss, 1) >= rules->min_decrease;
    if (found) {
        for (uint32_t side = 0; side < 2; side++) {
            Task *child = split->children + side;
            *child = *task;
            child->depth++;
            child->spent = worker->node.spent;
            child->seed = draw(task->seed, DRAW_CHILDREN + side);
        }
        partition(worker, &cut, split->children, &split->test);
        ASSERT(MIN(split->children[0].size, split->children[1].size) >= rules->min_leaf);
        split->node = task->node;
        if (rules->max_leaves) split->gain = decrease_of(worker, cut.gain, worker->problem->unit);
    }
    if (!found || worker->keeps_inner_records || rules->max_leaves) record_node(worker, task->node);
    return found;
}

INLINE void add_children(Worker *worker, Split *split) {
    uint32_t child = new_nodes(worker, 2);
    GrownNode *grown = grown_node(worker, split->node);
    grown->code = split->test.code;
    grown->child = child;
    grown->number = split->test.number;
    grown->below_row = split->test.below_row;
    grown->above_row = split->test.above_row;
    split->children[0].node = child;
    split->children[1].node = child + 1;
}

/* The smaller child goes first, which keeps the stack within log2 of the rows. */
static void grow_depth_first(Worker *worker, Task root, uint32_t handed_rows, Task handed[2]) {
    Task stack[64] = {root};
    bool plain_leaves = worker->problem->outputs == 1 && !worker->keeps_inner_records;
    Split split = {0};
    for (int height = 1; height;) {
        Task task = stack[--height];
        if (!try_split(worker, &task, &split)) continue;
        add_children(worker, &split);
        bool second_smaller = split.children[1].size < split.children[0].size;
        if (handed_rows && !height && split.children[second_smaller].size >= handed_rows) {
            for (int side = 0; side < 2; side++) {
                handed[side] = split.children[side];
                *grown_node(worker, handed[side].node) =
                    (GrownNode){.code = LINK, .below_row = NO_ROW};
            }
            return;
        }
        for (int turn = 0; turn < 2; turn++) {
            const Task *child = split.children + (turn == second_smaller);
            if (child->size == 1 && plain_leaves) record_row(worker, child);
            else stack[height++] = *child;
        }
        ASSERT(height <= 33);
    }
}

static bool outranks(const Split *one, const Split *other) {
    return one->gain != other->gain ? one->gain > other->gain : one->node < other->node;
}

/* The frontier is a binary heap. Returns its new size. */
static size_t push_if_split(Worker *worker, const Task *task, size_t size) {
    Split split = {0};
    if (!try_split(worker, task, &split)) return size;
    /* Without its last bits, the gain of equal splits is equal however it was summed, unless
       they fall either side of a rounding. 36 bits are a little finer than the tie band. */
    int exponent;
    double fraction = frexp(split.gain, &exponent);
    split.gain = ldexp(round(fraction * 0x1p36), exponent - 36);
    Split *heap = RESERVE(worker, worker->growth.frontier, size + 1);
    size_t place = size;
    for (; place && outranks(&split, heap + (place - 1) / 2); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = split;
    return size + 1;
}

static Split pop_best(Split *heap, size_t size) {
    Split best = heap[0], last = heap[--size];
    size_t place = 0;
    for (size_t child = 1; child < size; place = child, child = 2 * child + 1) {
        child += child + 1 < size && outranks(heap + child + 1, heap + child);
        if (!outranks(heap + child, &last)) break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return best;
}

static void grow_best_first(Worker *worker, Task root) {
    size_t size = push_if_split(worker, &root, 0);
    for (uint32_t leaves = 1; size && leaves < worker->problem->rules.max_leaves; leaves++) {
        Split split = pop_best(worker->growth.frontier.data, size--);
        add_children(worker, &split);
        for (int side = 0; side < 2; side++)
            size = push_if_split(worker, split.children + side, size);
    }
}

/* Not in `new_worker`, which has nowhere to unwind to. */
static void prepare_worker(Worker *worker) {
    if (worker->passes) return;
    worker->criterion_state = allocate_zeros(worker, worker->criterion->state_bytes);
    prepare_nodes(worker);
    prepare_search(worker);
    worker->sides.firsts =
        allocate_zeros(worker, (worker->problem->rows / 64 + 4) * sizeof(uint64_t));
    worker->passes = row_passes_for(worker->problem->vectors);
}

static Task take_samples(Worker *worker) {
    const Problem *problem = worker->problem;
    TreeRows *tree = worker->tree;
    Sample *samples = RESERVE(worker, worker->growth.samples, (size_t)problem->rows + 1);
    uint32_t size = 0, heaviest = 0;
    uint64_t draws = 0;
    for (uint32_t row = 0; row < problem->rows; row++) {
        uint32_t count = (uint32_t)tree->counts[row];
        samples[size] = (Sample){problem->targets[(size_t)row * problem->outputs], row, count};
        size += count != 0;
        draws += count;
        heaviest = MAX(heaviest, count);
    }
    tree->samples = samples;
    tree->ranks = (Grid){0};
    tree->size = size;
    tree->heaviest_count = heaviest;
    tree->total_weight = tree->weights ? 0 : (double)draws;
    for (uint32_t index = 0; tree->weights && index < size; index++)
        tree->total_weight += tree->weights[samples[index].row];
    Task root = {.size = size,
                 .count = draws,
                 .seed = mix(tree->seed),
                 .lower = -INFINITY,
                 .upper = INFINITY};
    if (worker->counts_classes) root.ones = (uint64_t)worker->passes->sum(samples, size, 0).sum;
    return root;
}

Outcome start_tree(Worker *worker, Task *root) {
    switch (setjmp(worker->escape)) {
    case CANCELLED: return CANCELLED;
    case OUT_OF_MEMORY: return OUT_OF_MEMORY;
    }
    const TreeRows *tree = worker->tree;
    prepare_worker(worker);
    *root = take_samples(worker);
    if (tree->orders) open_node(worker, root);
    for (uint32_t column = 0; tree->orders && column < worker->problem->columns; column++)
        if (tree->orders[column]) order_for_tree(worker, column, tree->orders[column]);
    copy_tree_ranks(worker);
    return GROWN;
}

Outcome grow(Worker *worker, Task *task, uint32_t handed_rows, Task handed[2]) {
    switch (setjmp(worker->escape)) {
    case CANCELLED: return CANCELLED;
    case OUT_OF_MEMORY: return OUT_OF_MEMORY;
    }
    prepare_worker(worker);
    handed[0].size = handed[1].size = 0;
    task->node = new_nodes(worker, 1);
    if (worker->problem->rules.max_leaves) grow_best_first(worker, *task);
    else grow_depth_first(worker, *task, handed_rows, handed);
    finish_subtree(worker, task->node);
    return GROWN;
}
