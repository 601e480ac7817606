/* The nodes that a worker has grown, and what each predicts. */
#ifndef SPINNEY_RECORD_H
#define SPINNEY_RECORD_H

#include "node.h"

/* A node as grown, before `write_tree` puts it in its place. */
typedef struct GrownNode {
    uint32_t code;
    uint32_t child;                /* The first of two; 0 for a leaf. */
    uint32_t below_row, above_row; /* The rows whose values lie nearest to the threshold. */
    uint32_t rows;
    uint32_t entries; /* Where its values start in the worker's entries; 0 if `number` has all. */
    double number, weight, impurity;
} GrownNode;

/* `code` of a node that stands for node `child` of worker `rows`. */
#define LINK UINT32_MAX
/* `below_row` of a node whose `number` is final. */
#define NO_ROW UINT32_MAX

/* A list of a leaf's values or a subset's codes is an Entry with their count, then one each. */
typedef struct Entry {
    uint32_t id;
    double value;
} Entry;

INLINE GrownNode *grown_node(const Worker *worker, uint32_t index) {
    ASSERT(index < worker->grown.node_count);
    return worker->grown.nodes.data + index;
}

INLINE uint32_t new_nodes(Worker *worker, size_t count) {
    worker->grown.node_count += count;
    RESERVE(worker, worker->grown.nodes, worker->grown.node_count);
    return (uint32_t)(worker->grown.node_count - count);
}

/* Half of a full tree's nodes are leaves of one row, which need no arithmetic. */
INLINE void record_row(Worker *worker, const Task *task) {
    const TreeRows *tree = worker->tree;
    const Sample *sample = tree->samples + task->start;
    double weight = tree->weights ? tree->weights[sample->row] : sample->count;
    *grown_node(worker, task->node) = (GrownNode){.below_row = NO_ROW,
                                                  .rows = 1,
                                                  .number = sample->target + 0.0,
                                                  .weight = weight * tree->weight_unit};
}

/* Writes the open node's record. */
void record_node(Worker *worker, uint32_t index);
/* Starts a list of `count` entries, and returns the first after the one that holds the count. */
Entry *new_entries(Worker *worker, uint32_t count);

#endif
