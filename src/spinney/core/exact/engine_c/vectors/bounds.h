/* For each bucket a ceiling on the gain of the cuts in it and after it. Weights and sums are
   fixed-point integers here, and every ceiling allows for their rounding. */
#ifndef SPINNEY_VECTORS_BOUNDS_H
#define SPINNEY_VECTORS_BOUNDS_H

#include "histogram.h"
#include "logarithms.h"

/* A score is a gain times `unit`. Weights are in the cells' integers. */
typedef struct {
    double unit;
    int32_t total;       /* The node's weight. */
    float product_slack; /* The product of two sides' weights may be too high by this. */
    /* That product is never below the first for an allowed cut. From the second up, a cut is
       allowed by `min_leaf` and its score is close. */
    float least_product, sure_product;
    float sum_slack;        /* The length of a side's centred sums may be off by this. */
    float squares_unit;     /* From squares over a weight to a score. */
    float reach;            /* No row of weight 1 moves a side's sums further. */
    float rate;             /* For Poisson: from a centred mean to its share of the mean. */
    float loss, loss_slack; /* For entropy: the node's, and how far its children's may be off. */
    const float *shares;    /* Of the classes. */
    uint32_t channels, weighed; /* Vectors in a bucket; how many of them add up to its weight. */
} Scales;

/* One sweep over a group's buckets, with the missing rows on one side. */
typedef struct {
    const Ints *cells; /* Running sums, from the missing rows on. */
    const Ints *aside; /* What to take off them: the missing rows, or zeros. */
    uint32_t buckets;
    Ints coarse, coarse_first;
    Floats *ceilings; /* Out: 0 for a bucket without a cut. */
    Floats peak;      /* Out: the highest ceiling. */
    Floats guess;     /* Out: about the best score of a cut between buckets. */
} Sweep;

/* A place between buckets. */
typedef struct {
    Ints before;    /* The weight, */
    Floats product; /* that times the weight after it, */
    Floats spread;  /* and the most that its inverse can be for a cut here. */
} Edge;

INLINE Edge edge_at(const Scales *scales, Ints before) {
    Floats product = TO_FLOATS(before) * TO_FLOATS(scales->total - before);
    Floats least = higher(product - scales->product_slack, SPLAT(Floats, scales->least_product));
    return (Edge){before, product, 1 / least};
}

INLINE Floats square(Floats values) { return values * values; }

/* No cut inside the bucket scores above `inside`, nor the one at its end above `most`. */
INLINE void close_bucket(const Scales *scales, Sweep *sweep, uint32_t bucket, Edge start, Edge end,
                         Floats inside, Floats most, Floats likely) {
    Ints coarse = bucket ? sweep->coarse : sweep->coarse_first;
    Floats ceiling = pick_floats(coarse, inside, where(end.product >= scales->least_product, most));
    sweep->ceilings[bucket] = ceiling = where(end.before > start.before, ceiling);
    sweep->peak = higher(sweep->peak, ceiling);
    sweep->guess = higher(sweep->guess, where(end.product >= scales->sure_product, likely));
}

/* A cut gains no more than making each row on one side a leaf would, over the other side's share of
   the weight. That is the tighter bound near the ends. The squares are of the rows up to the
   bucket's end, and from its start. */
INLINE Floats end_bound(const Scales *scales, Edge start, Edge end, Floats first, Floats second) {
    Ints nearer_first = end.before < scales->total - start.before;
    Ints other = pick(nearer_first, scales->total - end.before, start.before);
    Floats least = TO_FLOATS(other) - scales->product_slack / (float)scales->total;
    return pick_floats(nearer_first, first, second) * scales->squares_unit /
           higher(least, SPLAT(Floats, 1e-9f));
}

/* Under squared error a cut scores the squared length of its centred sums, times its spread. That
   length is `one` and `other` at the bucket's ends, and the sums move by at most `path` between. */
INLINE Floats inside_bound(Edge start, Edge end, Floats one, Floats other, Floats path) {
    return square((one + other + path) * 0.5f) * higher(start.spread, end.spread);
}

/* The state of a regression at an edge. */
typedef struct {
    Edge edge;
    Ints squares;
    Floats sum, length; /* The first output's; at least the length of them all. */
} Totals;

INLINE Totals numbers_at(const Scales *scales, const Sweep *sweep, uint32_t outputs,
                         const Moments *aside, uint32_t bucket) {
    Totals sides = {0};
    for (uint32_t output = 0; output < outputs; output++) {
        Moments own = unpack(sweep->cells + ((size_t)bucket * outputs + output) * 4);
        Floats sum = TO_FLOATS(own.sum - aside[output].sum);
        if (!output) sides = (Totals){edge_at(scales, own.weight - aside->weight), {0}, sum};
        sides.squares += own.squares - aside[output].squares;
        sides.length += sum * sum;
    }
    sides.length = (outputs == 1 ? magnitude(sides.sum) : root(sides.length)) + scales->sum_slack;
    return sides;
}

/* The most that Poisson's gain can be of squared error's, for a sum between `low` and `high` and a
   weight between the edges'. */
INLINE Floats poisson_bound(const Scales *scales, Edge start, Edge end, Floats low, Floats high) {
    float slack = scales->product_slack / (float)scales->total;
    Floats tiny = SPLAT(Floats, 1e-9f),
           most[] = {TO_FLOATS(end.before), TO_FLOATS(scales->total - start.before)};
    Floats least[] = {higher(TO_FLOATS(start.before) - slack, tiny),
                      higher(TO_FLOATS(scales->total - end.before) - slack, tiny)};
    Floats first = low / pick_floats(low < 0, least[0], higher(most[0], tiny));
    Floats second = -high / pick_floats(high > 0, least[1], higher(most[1], tiny));
    return (most[1] * poisson_factor(first * scales->rate) +
            most[0] * poisson_factor(second * scales->rate)) *
           (1.001f / ((float)scales->total - slack));
}

INLINE void sweep_outputs(const Scales scales, Sweep *out, uint32_t outputs, bool poisson) {
    Sweep sweep = *out;
    Moments aside[MOST_CHANNELS];
    Ints all_squares = {0};
    for (uint32_t output = 0; output < outputs; output++) {
        aside[output] = unpack(sweep.aside + 4 * output);
        all_squares += unpack(sweep.cells + ((size_t)sweep.buckets * outputs + output) * 4).squares;
    }
    Totals start = numbers_at(&scales, &sweep, outputs, aside, 0);
    for (uint32_t bucket = 0; bucket < sweep.buckets; bucket++) {
        Totals end = numbers_at(&scales, &sweep, outputs, aside, bucket + 1);
        /* By Cauchy and Schwarz. */
        Floats path = root(TO_FLOATS(end.squares - start.squares) *
                           TO_FLOATS(end.edge.before - start.edge.before) * scales.reach);
        Floats cap = end_bound(&scales, start.edge, end.edge, TO_FLOATS(end.squares),
                               TO_FLOATS(all_squares - start.squares));
        Floats inside =
            lower(inside_bound(start.edge, end.edge, start.length, end.length, path), cap);
        Floats most = lower(square(end.length) * end.edge.spread, cap), likely = most;
        if (poisson) {
            Floats middle = (start.sum + end.sum) * 0.5f, stray = path * 0.5f + scales.sum_slack;
            inside *= poisson_bound(&scales, start.edge, end.edge, middle - stray, middle + stray);
            most *= poisson_bound(&scales, end.edge, end.edge, end.sum - scales.sum_slack,
                                  end.sum + scales.sum_slack);
            /* A side with only zeros is forbidden. */
            Floats lost = magnitude(end.sum) * (1.001f * scales.rate);
            Ints side = pick(end.sum < 0, end.edge.before, scales.total - end.edge.before);
            likely = where(lost < TO_FLOATS(side), most);
        }
        close_bucket(&scales, &sweep, bucket, start.edge, end.edge, inside, most, likely);
        start = end;
    }
    *out = sweep;
}

static void sweep_numbers(const Scales *scales, Sweep *sweep) {
    if (scales->channels > 4) sweep_outputs(*scales, sweep, scales->channels / 4, false);
    else if (scales->rate > 0) sweep_outputs(*scales, sweep, 1, true);
    else sweep_outputs(*scales, sweep, 1, false);
}

/* `end_bound`, where no row's squares are more than its weight times `scales->reach` squared. */
INLINE Floats class_end_bound(const Scales *scales, Edge start, Edge end) {
    return end_bound(scales, start, end, TO_FLOATS(end.before),
                     TO_FLOATS(scales->total - start.before));
}

INLINE Floats two_class_score(const Scales *scales, Edge edge, Floats first, Floats second) {
    return square(magnitude(first - second) + scales->sum_slack) * edge.spread;
}

/* The gain is convex in the two classes' weights, so in a bucket it is highest at a corner. */
static void sweep_two_classes(const Scales *given, Sweep *out) {
    const Scales scales = *given;
    Sweep sweep = *out;
    bool coarse = lane_bits(sweep.coarse);
    float shares[] = {scales.shares[0], scales.shares[1]};
    Ints firsts = sweep.cells[0] - sweep.aside[0], seconds = sweep.cells[1] - sweep.aside[1];
    Edge start = edge_at(&scales, firsts + seconds);
    Floats one = TO_FLOATS(firsts) * shares[1], other = TO_FLOATS(seconds) * shares[0];
    Floats at_start = two_class_score(&scales, start, one, other);
    for (uint32_t bucket = 0; bucket < sweep.buckets; bucket++) {
        Ints more_firsts = sweep.cells[2 * bucket + 2] - sweep.aside[0];
        Ints more_seconds = sweep.cells[2 * bucket + 3] - sweep.aside[1];
        Floats new_one = TO_FLOATS(more_firsts) * shares[1];
        Floats new_other = TO_FLOATS(more_seconds) * shares[0];
        Edge end = edge_at(&scales, more_firsts + more_seconds);
        Floats at_end = two_class_score(&scales, end, new_one, new_other);
        Floats inside = higher(at_start, at_end), most = at_end;
        if (coarse) {
            Edge corner = edge_at(&scales, more_firsts + seconds);
            inside = higher(inside, two_class_score(&scales, corner, new_one, other));
            corner = edge_at(&scales, firsts + more_seconds);
            inside = higher(inside, two_class_score(&scales, corner, one, new_other));
        }
        if (scales.product_slack > 0) {
            Floats cap = class_end_bound(&scales, start, end);
            inside = lower(inside, cap), most = lower(most, cap);
        }
        close_bucket(&scales, &sweep, bucket, start, end, inside, most, most);
        firsts = more_firsts, seconds = more_seconds, one = new_one, other = new_other;
        start = end, at_start = at_end;
    }
    *out = sweep;
}

INLINE Ints weight_at(const Scales *scales, const Sweep *sweep, uint32_t bucket) {
    Ints weight = {0};
    for (uint32_t channel = 0; channel < scales->weighed; channel++)
        weight += sweep->cells[(size_t)bucket * scales->channels + channel] - sweep->aside[channel];
    return weight;
}

/* Of each class's weight on the first side, less its fair share of that side. */
INLINE Floats surplus_length(const Scales *scales, const Sweep *sweep, uint32_t bucket, Edge edge) {
    const Ints *cell = sweep->cells + (size_t)bucket * scales->channels;
    Floats squares = {0}, weight = TO_FLOATS(edge.before);
    for (uint32_t channel = 0; channel < scales->channels; channel++)
        squares += square(TO_FLOATS(cell[channel] - sweep->aside[channel]) -
                          weight * scales->shares[channel]);
    return root(squares) + scales->sum_slack;
}

static void sweep_classes(const Scales *given, Sweep *out) {
    const Scales scales = *given;
    Sweep sweep = *out;
    Edge start = edge_at(&scales, weight_at(&scales, &sweep, 0));
    Floats one = surplus_length(&scales, &sweep, 0, start);
    for (uint32_t bucket = 0; bucket < sweep.buckets; bucket++) {
        Edge end = edge_at(&scales, weight_at(&scales, &sweep, bucket + 1));
        Floats other = surplus_length(&scales, &sweep, bucket + 1, end);
        Floats path = TO_FLOATS(end.before - start.before) * scales.reach;
        Floats cap = class_end_bound(&scales, start, end);
        Floats most = lower(square(other) * end.spread, cap);
        close_bucket(&scales, &sweep, bucket, start, end,
                     lower(inside_bound(start, end, one, other, path), cap), most, most);
        start = end, one = other;
    }
    *out = sweep;
}

/* Wherever a cut inside a bucket puts one of its rows, the row adds to that side's loss at least
   the logarithm of the side's least weight over the most that its class can weigh there. `logs` has
   room for each class's share on the second side. */
static void sweep_entropy(const Scales *given, Sweep *out, Floats *logs) {
    const Scales scales = *given;
    Sweep sweep = *out;
    uint32_t channels = scales.channels;
    const Ints *totals = sweep.cells + (size_t)sweep.buckets * channels;
#define SHARE(weight) (TO_FLOATS(weight) * scales.squares_unit)
    Edge start = edge_at(&scales, weight_at(&scales, &sweep, 0));
    Floats log_start = logarithm(SHARE(start.before)), loss_start = SHARE(start.before) * log_start;
    for (uint32_t channel = 0; channel < channels; channel++) {
        Ints own = sweep.cells[channel] - sweep.aside[channel];
        logs[channel] = logarithm(SHARE(totals[channel] - own));
        loss_start -= x_log_x(SHARE(own));
    }
    for (uint32_t bucket = 0; bucket < sweep.buckets; bucket++) {
        const Ints *earlier = sweep.cells + (size_t)bucket * channels, *cell = earlier + channels;
        Edge end = edge_at(&scales, weight_at(&scales, &sweep, bucket + 1));
        Floats before = SHARE(end.before), after = SHARE(scales.total - end.before);
        Floats log_end = logarithm(before), log_rest = logarithm(after);
        Floats loss_end = before * log_end, loss_rest = after * log_rest, added = {0};
        for (uint32_t channel = 0; channel < channels; channel++) {
            Ints own = cell[channel] - sweep.aside[channel];
            before = SHARE(own);
            after = SHARE(totals[channel] - own);
            Floats log_before = logarithm(before);
            Floats cost = lower(log_start - log_before, log_rest - logs[channel]);
            added += SHARE(cell[channel] - earlier[channel]) * higher(cost, (Floats){0});
            logs[channel] = logarithm(after);
            loss_end -= before * log_before;
            loss_rest -= after * logs[channel];
        }
        Floats gain = scales.loss - loss_end - loss_rest;
        Floats inside = scales.loss - loss_start - loss_rest - added;
        close_bucket(&scales, &sweep, bucket, start, end, inside + 2 * scales.loss_slack,
                     gain + scales.loss_slack, gain - scales.loss_slack);
        start = end;
        log_start = log_end;
        loss_start = loss_end;
    }
#undef SHARE
    *out = sweep;
}

#endif
