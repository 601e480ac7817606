/* The threshold between two values. Where they are short decimals, so is it: 150.1 and 150.3 give
   the very double that "150.2" reads as, so that a new 150.2 goes the way that the print says. */
#ifndef SPINNEY_MIDPOINT_H
#define SPINNEY_MIDPOINT_H

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* These are exact, so a whole number times or over one of them is correctly rounded. */
enum { EXACT_TENS = 22 };
static const double TENS[EXACT_TENS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                            1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                            1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline double times_ten_to(double value, int power) {
    return power >= 0 ? value * TENS[power] : value / TENS[-power];
}

/* The decimal places that leave `size` with `digits` significant digits, or with one more. */
static inline int places_for(double size, int digits) {
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    /* 1233 / 4096 is log10(2). */
    int places = digits - 1 - (((int)(bits >> 52) - 1023) * 1233 >> 12);
    return places > EXACT_TENS ? EXACT_TENS : places < -EXACT_TENS ? -EXACT_TENS : places;
}

/* `value` in units of its last place, if it is within `error` of a whole number of them; or NaN. */
static inline double whole_units(double value, int places, double error) {
    double units = times_ten_to(value, places), whole = units + 0x1.8p52 - 0x1.8p52;
    return fabs(units - whole) <= times_ten_to(error, places) ? whole : NAN;
}

/* Midway between the decimals that two float32 stand for, or NaN if they have more places. */
static inline double midpoint_of_singles(double below, double above, int places) {
    double units = whole_units(below, places, FLT_EPSILON / 2 * fabs(below)) +
                   whole_units(above, places, FLT_EPSILON / 2 * fabs(above));
    double decimal = times_ten_to(units / 2, -places), single = (float)decimal;
    /* The decimal goes to the first child in either precision. */
    return single > decimal ? single : decimal;
}

/* The decimal that the midpoint is but for rounding, or NaN. */
static inline double short_midpoint(double below, double middle, double above) {
    double size = -below > above ? -below : above;
    /* A float32 column may have been widened on its way here, so it is known by its values. From
       2^23 these are whole, and their midpoint is short as it is. */
    if (size < 0x1p23 && (float)below == below && (float)above == above)
        return midpoint_of_singles(below, above, places_for(size, 6));
    int places = places_for(size, 12);
    /* A date has ten digits before its milliseconds. */
    if (places < 4 && size < 1e10) places = 4;
    return times_ten_to(whole_units(middle, places, 2 * DBL_EPSILON * size), -places);
}

/* In [below, above), also where they are adjacent or infinite. */
static inline double midpoint(double below, double above) {
    /* Small whole numbers are the commonest, and their midpoint is short as it is. */
    if (-0x1p23 < below && above < 0x1p23 && (int32_t)below == below && (int32_t)above == above)
        return (below + above) / 2;
    double middle = below / 2 + above / 2, decimal = short_midpoint(below, middle, above);
    if (below <= decimal && decimal < above) return decimal;
    return below <= middle && middle < above ? middle : below;
}

#endif
