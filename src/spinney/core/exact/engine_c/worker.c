/* A worker's life and memory. */
#include "worker.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

typedef struct Allocation {
    void *data;
    struct Allocation *next;
} Allocation;

/* The list's entry for `data`, which for NULL is an unused one. */
static Allocation *allocation_of(Worker *worker, const void *data) {
    for (Allocation *known = worker->allocations; known; known = known->next)
        if (known->data == data) return known;
    Allocation *added = malloc(sizeof(Allocation));
    if (!added) longjmp(worker->escape, OUT_OF_MEMORY);
    *added = (Allocation){NULL, worker->allocations};
    return worker->allocations = added;
}

void *enlarge(Worker *worker, void *data, size_t *bytes, size_t wanted, bool zeroed) {
    Allocation *allocation = allocation_of(worker, data);
    size_t size = (MAX(wanted, *bytes + *bytes / 2) / ALIGNMENT + 1) * ALIGNMENT;
    char *larger = aligned_alloc(ALIGNMENT, size);
    if (!larger) longjmp(worker->escape, OUT_OF_MEMORY);
    if (data) memcpy(larger, data, *bytes);
    if (zeroed) memset(larger + *bytes, 0, size - *bytes);
    free(data);
    *bytes = size;
    return allocation->data = larger;
}

void *allocate_zeros(Worker *worker, size_t bytes) {
    return enlarge(worker, NULL, &(size_t){0}, bytes, true);
}

/* Constraints clip the values, so the inner nodes' can't be derived from the leaves'. */
bool keeps_inner_records(const Problem *problem) {
    return problem->criterion->keeps_inner_records || problem->monotone;
}

static VectorSearch vector_search_of(const Worker *worker) {
    const Problem *problem = worker->problem;
    VectorSearch search = problem->criterion->vector_search;
    if (problem->vectors == NO_SHORTLIST || !problem->cells.start) return NO_VECTOR_SEARCH;
    /* Random cuts have no decider after them. */
    if (problem->rules.random_cuts)
        return worker->summable && !worker->constrained ? search : NO_VECTOR_SEARCH;
    bool adds_outputs = search == SQUARED_ERROR_SEARCH || search == GINI_SEARCH;
    return problem->outputs <= (adds_outputs ? MOST_CHANNELS : 1) ? search : NO_VECTOR_SEARCH;
}

Worker *new_worker(const Problem *problem) {
    Worker *worker = calloc(1, sizeof(Worker));
    if (!worker) return NULL;
    const Rules *rules = &problem->rules;
    const Criterion *criterion = problem->criterion;
    ASSERT(criterion->score_side && criterion->side_values && criterion->reported_loss);
    ASSERT(criterion->node_loss || (criterion->is_squared_error && !criterion->classifies));
    bool single = problem->outputs == 1;
    worker->problem = problem;
    worker->criterion = criterion;
    worker->scalar = single && criterion->is_squared_error && problem->class_count <= 2;
    worker->summable = worker->scalar || (single && problem->class_count);
    worker->keeps_inner_records = keeps_inner_records(problem);
    worker->needs_gain = rules->max_leaves || rules->min_decrease > 0;
    worker->constrained = problem->monotone || rules->min_weight_share > 0;
    worker->vector_search = vector_search_of(worker);
    return worker;
}

void free_worker(Worker *worker) {
    for (Allocation *allocation = worker->allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        free(allocation->data);
        free(allocation);
    }
    free(worker);
}

void clear_worker(Worker *worker, TreeRows *tree, const volatile int32_t *cancel) {
    worker->tree = tree;
    worker->cancel = cancel;
    worker->counts_classes =
        worker->problem->class_count == 2 && worker->problem->outputs == 1 && !tree->weights;
    worker->grown.node_count = 0;
    worker->grown.entry_count = 1; /* A node's `entries` of 0 means that it has none. */
    worker->sizes = (Sizes){0};
}
