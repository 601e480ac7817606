/* From the workers' nodes to one breadth-first tree, the same however the work was shared. */
#include "assemble.h"
#include "columns.h"
#include "midpoint.h"
#include "record.h"

enum { LOOK_AHEAD = 12, FINISHED_AT_ONCE = 1024 };

static const Entry *entries_at(const Worker *worker, size_t start) {
    ASSERT(0 < start && start < worker->grown.entry_count);
    return worker->grown.entries.data + start;
}

static bool is_subset(const GrownNode *grown) {
    return (grown->code >> TEST_SHIFT & TEST_MASK) == TEST_SUBSET;
}

/* Thresholds wait until now, when the reads of their rows' cells can overlap. */
static void set_thresholds(Worker *worker, const uint32_t *nodes, size_t count) {
    const Problem *problem = worker->problem;
    for (size_t index = 0; index < count; index++) {
        const GrownNode *later = grown_node(worker, nodes[MIN(index + LOOK_AHEAD, count - 1)]);
        if (problem->cells.start) {
            __builtin_prefetch(
                cell_at(&problem->cells, later->below_row, later->code >> COLUMN_SHIFT));
            __builtin_prefetch(
                cell_at(&problem->cells, later->above_row, later->code >> COLUMN_SHIFT));
        }
        GrownNode *grown = grown_node(worker, nodes[index]);
        double below = cell_value(problem, grown->below_row, grown->code >> COLUMN_SHIFT);
        double above = cell_value(problem, grown->above_row, grown->code >> COLUMN_SHIFT);
        ASSERT(below < above);
        grown->number = midpoint(below, above);
    }
}

void finish_subtree(Worker *worker, uint32_t first) {
    Sizes sizes = worker->sizes;
    uint32_t unfinished[FINISHED_AT_ONCE];
    for (size_t node = first, end = worker->grown.node_count; node < end;) {
        size_t count = 0;
        for (size_t stop = MIN(node + FINISHED_AT_ONCE, end); node < stop; node++) {
            const GrownNode *grown = grown_node(worker, (uint32_t)node);
            if (grown->code == LINK) continue;
            bool recorded = !grown->child | worker->keeps_inner_records;
            sizes.nodes++;
            sizes.records += recorded;
            sizes.entries += recorded;
            if (grown->entries && recorded)
                sizes.entries += entries_at(worker, grown->entries)->id - 1;
            if (is_subset(grown)) {
                sizes.subsets++;
                sizes.subset_codes += entries_at(worker, (size_t)grown->number)->id;
            }
            unfinished[count] = (uint32_t)node;
            count += grown->below_row != NO_ROW;
        }
        set_thresholds(worker, unfinished, count);
    }
    worker->sizes = sizes;
}

void link_subtree(Worker *worker, uint32_t node, uint32_t other_worker, uint32_t other_node) {
    grown_node(worker, node)->rows = other_worker;
    grown_node(worker, node)->child = other_node;
}

Sizes tree_sizes(Worker **workers, size_t count) {
    Sizes total = {0};
    for (size_t index = 0; index < count; index++) {
        const Sizes *sizes = &workers[index]->sizes;
        total.nodes += sizes->nodes;
        total.records += sizes->records;
        total.entries += sizes->entries;
        total.subsets += sizes->subsets;
        total.subset_codes += sizes->subset_codes;
    }
    return total;
}

static void write_record(const Worker *worker, const GrownNode *grown, const TreeArrays *out,
                         Sizes *done) {
    size_t record = done->records++;
    out->rows[record] = (int32_t)grown->rows;
    out->weight[record] = grown->weight;
    if (out->impurity) out->impurity[record] = grown->impurity;
    if (!grown->entries) {
        if (out->class_ids) out->class_ids[done->entries] = (int32_t)grown->number;
        out->values[done->entries++] = out->class_ids ? 1 : grown->number;
    } else {
        const Entry *entries = entries_at(worker, grown->entries);
        for (const Entry *entry = entries + 1; entry <= entries + entries->id; entry++) {
            if (out->class_ids) out->class_ids[done->entries] = (int32_t)entry->id;
            out->values[done->entries++] = entry->value;
        }
    }
    if (out->class_starts) out->class_starts[record + 1] = (int64_t)done->entries;
}

static double write_subset(const Worker *worker, const GrownNode *grown, const TreeArrays *out,
                           Sizes *done) {
    const Entry *entries = entries_at(worker, (size_t)grown->number);
    for (const Entry *entry = entries + 1; entry <= entries + entries->id; entry++)
        out->subset_codes[done->subset_codes++] = (int32_t)entry->id;
    out->subset_starts[done->subsets + 1] = (int64_t)done->subset_codes;
    return (double)done->subsets++;
}

static double value_below(const Worker *worker, const GrownNode *grown) {
    if (grown->below_row == NO_ROW) return NAN;
    return cell_value(worker->problem, grown->below_row, grown->code >> COLUMN_SHIFT);
}

/* Until a step is written, it is the queue's entry for its node: a worker and its node. */
static const GrownNode *queued_node(Worker **workers, const Step *step) {
    return grown_node(workers[step->code], (uint32_t)step->link);
}

void write_tree(Worker **workers, size_t root_worker, const TreeArrays *out) {
    Step *steps = out->steps;
    Sizes done = {.nodes = 1};
    steps[0] = (Step){.code = (uint32_t)root_worker};
    if (out->class_starts) out->class_starts[0] = 0;
    if (out->subset_starts) out->subset_starts[0] = 0;
    for (size_t node = 0; node < done.nodes; node++) {
        __builtin_prefetch(queued_node(workers, steps + MIN(node + LOOK_AHEAD, done.nodes - 1)));
        const GrownNode *grown = queued_node(workers, steps + node);
        if (grown->code == LINK) {
            steps[node] = (Step){.link = (int32_t)grown->child, .code = grown->rows};
            grown = queued_node(workers, steps + node);
        }
        uint32_t owner = steps[node].code;
        const Worker *worker = workers[owner];
        steps[node] = (Step){grown->number, ~(int32_t)done.records, grown->code};
        if (out->below) out->below[node] = value_below(worker, grown);
        if (!grown->child || worker->keeps_inner_records) write_record(worker, grown, out, &done);
        if (!grown->child) continue;
        if (is_subset(grown)) steps[node].number = write_subset(worker, grown, out, &done);
        steps[node].link = (int32_t)(done.nodes - node);
        for (uint32_t side = 0; side < 2; side++)
            steps[done.nodes++] = (Step){.link = (int32_t)(grown->child + side), .code = owner};
    }
}
