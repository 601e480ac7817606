/* Half the Poisson deviance. */
#include "../items.h"

/* (1 + x) log(1 + x) - x, whose two parts nearly cancel for a small x. At 1e-3 that costs a share
   of 2^-51 / x = 4e-13, and the series leaves out x^4 / 15 = 7e-14: both far below the tie band. */
static double poisson_term(double ratio) {
    if (fabs(ratio) < 1e-3)
        return ratio * ratio * (1. / 2 - ratio * (1. / 6 - ratio * (1. / 12 - ratio / 20)));
    return ratio > -1 ? (1 + ratio) * log1p(ratio) - ratio : 1;
}

static double node_loss(Worker *worker, uint32_t output) {
    const Node *node = &worker->node;
    const Centre *centre = worker->centres + output;
    double mean = centre->pivot + centre->offset, loss = 0;
    for (const Sample *sample = node->samples; mean > 0 && sample < node->samples + node->size;
         sample++) {
        double distance = centred(node, centre, target_of(worker->problem, sample, output));
        loss += weight_of(node, sample) * mean * poisson_term(distance / mean);
    }
    return loss;
}

/* A side of only zeros would predict a rate of zero, which Poisson regression forbids. */
static void score_side(Worker *worker, const Item *items, uint32_t count, int direction,
                       uint32_t output, double *scores) {
    double mean = worker->centres[output].pivot + worker->centres[output].offset;
    const Item *item;
    double weight = 0, sum = 0;
    bool positive = false;
    FOR_EACH_CUT (items, count, direction, item, cut) {
        weight += item->weight;
        sum += item->sum;
        positive |= item->label;
        if (items[cut].rank != items[cut + 1].rank)
            scores[cut] += positive ? weight * mean * poisson_term(sum / weight / mean) : -INFINITY;
    }
}

static double reported_loss(const Worker *worker, double loss, double target_unit) {
    return loss > 0 ? loss * target_unit : 0;
}

const Criterion POISSON = {
    .name = "poisson",
    .node_loss = node_loss,
    .score_side = score_side,
    .side_values = side_means,
    .reported_loss = reported_loss,
    .scores_gain = true,
    .vector_search = POISSON_SEARCH,
};
