/* What the engine asks of a criterion. A new one is a file in this folder and a row in table.c. */
#ifndef SPINNEY_CRITERIA_CRITERION_H
#define SPINNEY_CRITERIA_CRITERION_H

#include "../engine.h"

typedef struct Item Item; /* See items.h. */

/* The formula that the vector searches shortlist by. It must be the criterion's own. */
typedef enum {
    NO_VECTOR_SEARCH,
    SQUARED_ERROR_SEARCH,
    GINI_SEARCH,
    ENTROPY_SEARCH,
    POISSON_SEARCH
} VectorSearch;

/* A loss is weight times impurity, in the node's scaled weights and targets. The functions are
   called for a node or a list of items, never for a row. */
struct Criterion {
    const char *name;

    /* The loss of one output in the node being opened, whose mean or class weights are known.
       Regression predicts the output's `Centre`, which this may move off the mean. */
    double (*node_loss)(Worker *worker, uint32_t output);
    /* For each cut, takes one side's loss from `scores[cut]`: the first side's if `direction` is 1,
       and the second's if -1. -INFINITY forbids a cut. Sum a side from its own end, as FOR_EACH_CUT
       does: taking one from the total would lose a side of little weight. Under regression an item
       is one row. With classes it may be many rows of one class, or weigh nothing. */
    void (*score_side)(Worker *worker, const Item *items, uint32_t count, int direction,
                       uint32_t output, double *scores);
    /* For each cut, what that side would predict less the node's centre. For constraints. */
    void (*side_values)(Worker *worker, const Item *items, uint32_t count, int direction,
                        double *values);
    /* A loss as users see it, if a scaled target of 1 stands for `target_unit`. */
    double (*reported_loss)(const Worker *worker, double loss, double target_unit);

    /* The rest may be left out. With none of them, it is regression without shortcuts. */
    bool classifies;
    /* Inner nodes' values and impurities are stored, so Python needs no formula for them. */
    bool keeps_inner_records;
    /* With one output and at most two classes, the best subset of categories is a cut along their
       means (Breiman and others, 1984). */
    bool orders_categories;
    /* `score_side` adds the side's part of the gain, instead of taking off its loss. */
    bool scores_gain;
    /* With one output and at most two classes, the loss is the squared error of the targets as
       numbers. The worker is then `scalar`, and `score_side` must add gains. Under regression,
       centring gives that loss, so `node_loss` is left out. */
    bool is_squared_error;
    VectorSearch vector_search;
    /* The size of `worker->criterion_state`, which starts as zeros and may hold BUFFERs. */
    size_t state_bytes;
};

#endif
