/* The arithmetic of shapley.pyx, on several rows side by side so that it vectorises.
   A curve holds a polynomial's value at each quadrature point: points x lanes. */
#ifndef SPINNEY_SHAPLEY_LANES_H
#define SPINNEY_SHAPLEY_LANES_H

#include <stddef.h>
#include <stdint.h> /* for __GLIBC__ */

/* Where the loader can, it picks one of two builds of each function. They give the same bits. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE __attribute__((target_clones("avx2", "default"))) static
#else
#define WIDE static inline
#endif

typedef struct {
    const double *points, *weights;
    ptrdiff_t count, lanes;
} Grid;

/* A column's factor on a path is the line `cover + t * slope`. It is zero on a branch that neither
   training nor the row took, and all below is then zero too, so any finite inverse will do. */
#define NEVER_ZERO 1e-300

/* Multiply in a column's line, keeping its inverse for when the column is tested again. */
WIDE void multiply_line(Grid grid, double cover, const double *restrict slope,
                        const double *restrict before, double *restrict after,
                        double *restrict inverse) {
    for (ptrdiff_t point = 0, at = 0; point < grid.count; point++, at += grid.lanes) {
        double t = grid.points[point];
        for (ptrdiff_t lane = 0; lane < grid.lanes; lane++) {
            double line = cover + t * slope[lane];
            after[at + lane] = before[at + lane] * line;
            inverse[at + lane] = 1 / (line + NEVER_ZERO);
        }
    }
}

WIDE void multiply_curve(Grid grid, const double *restrict factor, double *restrict curve) {
    for (ptrdiff_t at = 0; at < grid.count * grid.lanes; at++) curve[at] *= factor[at];
}

/* Add a leaf to `below`, and its share to the column that was tested last. */
WIDE void add_leaf(Grid grid, double value, double cover, const double *restrict slope,
                   const double *restrict others, double *restrict below, double *restrict credit) {
    for (ptrdiff_t point = 0, at = 0; point < grid.count; point++, at += grid.lanes) {
        double t = grid.points[point], weight = grid.weights[point];
        for (ptrdiff_t lane = 0; lane < grid.lanes; lane++) {
            double part = value * others[at + lane];
            below[at + lane] += part * (cover + t * slope[lane]);
            credit[lane] += weight * part * slope[lane];
        }
    }
}

/* Add `sign` times the integral of `below` with one column's line replaced by its slope. */
WIDE void add_integral(Grid grid, double sign, const double *restrict slope,
                       const double *restrict inverse, const double *restrict below,
                       double *restrict credit) {
    for (ptrdiff_t point = 0, at = 0; point < grid.count; point++, at += grid.lanes) {
        double weight = sign * grid.weights[point];
        for (ptrdiff_t lane = 0; lane < grid.lanes; lane++)
            credit[lane] += weight * (slope[lane] * inverse[at + lane]) * below[at + lane];
    }
}

WIDE void add_curves(ptrdiff_t size, const double *restrict part, double *restrict sum) {
    for (ptrdiff_t at = 0; at < size; at++) sum[at] += part[at];
}

#endif
