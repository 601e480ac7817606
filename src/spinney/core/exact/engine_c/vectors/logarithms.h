/* Entropy and Poisson's deviance in float32, for weights that are shares of the node's. */
#ifndef SPINNEY_VECTORS_LOGARITHMS_H
#define SPINNEY_VECTORS_LOGARITHMS_H

#include "lanes.h"

/* With u = 2^-24, this is off by at most (2.5 + 2.1 |log x|)u. The series leaves out 0.5u, and its
   roundings add 4.1u of a value below 0.35. The exponent's term, which is below |log x| + 0.35, is
   off by 1.1u of itself, and the sum by u. For a share of 0 it is finite, so that x log x is 0. */
INLINE Floats logarithm(Floats shares) {
    enum { ROOT_HALF = 0x3F3504F3, FRACTION_BITS = 23 };
    Ints exponent = ((Ints)shares - ROOT_HALF) >> FRACTION_BITS;
    Floats fraction = (Floats)((Ranks)shares - ((Ranks)exponent << FRACTION_BITS));
    /* Twice the series of the inverse hyperbolic tangent, for a ratio within 0.172. */
    Floats ratio = (fraction - 1) / (fraction + 1), square = ratio * ratio;
    Floats series = 2 + square * (2.f / 3 + square * (2.f / 5 + square * (2.f / 7)));
    return TO_FLOATS(exponent) * (float)LN_2 + ratio * series;
}

/* Off by at most x (2.5 + 3.1 |log x|)u. */
INLINE Floats x_log_x(Floats shares) { return shares * logarithm(shares); }

/* One side of a cut, as rows join it. `terms` is the sum of x log x over its classes. */
typedef struct {
    Floats weight, terms, classes[MOST_CHANNELS];
} SideEntropy;

INLINE void clear_entropy(SideEntropy *side, uint32_t channels) {
    side->weight = side->terms = (Floats){0};
    for (uint32_t channel = 0; channel < channels; channel++) side->classes[channel] = (Floats){0};
}

/* Adds a row to each lane, and returns the side's loss. */
INLINE Floats add_to_entropy(SideEntropy *side, uint32_t channels, Ints places, Floats weights) {
    Floats before = {0};
    for (uint32_t channel = 0; channel < channels; channel++) {
        Ints own = places == (int32_t)channel;
        before = pick_floats(own, side->classes[channel], before);
        side->classes[channel] += where(own, weights);
    }
    side->terms += x_log_x(before + weights) - x_log_x(before);
    side->weight += weights;
    return x_log_x(side->weight) - side->terms;
}

/* What a side gains under Poisson, over what squared error over twice the node's mean would give,
   if its mean is 1 + x times the node's. It falls from 2 as x rises from -1, and is off by at most
   5e-5 of itself: the closed form's two parts nearly cancel for a small x, so that has a series. */
INLINE Floats poisson_factor(Floats x) {
    x = higher(x, SPLAT(Floats, -1.f));
    Floats series = 1 - x * (1.f / 3 - x * (1.f / 6 - x * (1.f / 10 - x * (1.f / 15))));
    return pick_floats(magnitude(x) < 0.125f, series, 2 * (x_log_x(1 + x) - x) / (x * x));
}

#endif
