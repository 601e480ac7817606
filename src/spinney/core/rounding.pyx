"""Short stand-ins for thresholds, each kept as one byte.

The byte's low bits give a precision: significant digits for a number, or for a date or duration
one of day, hour, minute, second, millisecond and microsecond, counted from 1. The threshold is
rounded down to it, or up if the top bit is set. 0 leaves the threshold as it is.
"""

import numpy as np

from libc.math cimport fabs, floor, ilogb, isfinite
from libc.stdint cimport int32_t, uint8_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memset

from spinney.core.routing cimport SHARED, TreeView, child_for, known_branches, test_of
from spinney.core.steps cimport COLUMN_SHIFT, TEST_THRESHOLD, Step, address

cdef enum:
    UP = 128
    ZERO = 127  # a precision so coarse that only 0 is left
    MOST_DIGITS = 15  # every decimal this short survives float64
    TIME_UNITS = 6
    EXACT_POWERS = 22  # float64 holds the powers of ten up to this one exactly
    LEAST_POWER = -323
    GREATEST_POWER = 308

cdef double[GREATEST_POWER - LEAST_POWER + 2] POWERS
POWERS = [float(f"1e{power}") for power in range(LEAST_POWER, GREATEST_POWER + 2)]
cdef double[TIME_UNITS] TIME_STEPS = [86400, 3600, 60, 1, 1e3, 1e6]


cdef inline double ten_to(int power) noexcept nogil:
    return POWERS[power - LEAST_POWER]


cdef inline int magnitude(double value) noexcept nogil:
    """The power of ten of the first digit. Unlike log10, it is the same on every platform."""
    cdef int power = max(<int>floor(ilogb(value) * 0.30102999566398120), <int>LEAST_POWER)
    return power + (fabs(value) >= ten_to(power + 1))


cdef inline double to_power(double value, int power, bint up) noexcept nogil:
    """A multiple of 10**power next to `value`: the very float that its decimal form reads as."""
    cdef char[40] text
    if 0 <= power <= EXACT_POWERS:
        return (floor(value / ten_to(power)) + up) * ten_to(power)
    if -EXACT_POWERS <= power < 0:
        return (floor(value * ten_to(-power)) + up) / ten_to(-power)
    if power < LEAST_POWER:
        return value
    snprintf(text, sizeof(text), "%.0fe%d", floor(value / ten_to(power)) + up, power)
    return strtod(text, NULL)


cdef inline double to_time_unit(double value, int unit, bint up) noexcept nogil:
    cdef double step = TIME_STEPS[unit - 1], seconds = floor(value)
    if unit <= 4:
        return (floor(value / step) + up) * step
    # Whole seconds and the rest apart, as tables read their dates.
    return seconds + (floor((value - seconds) * step) + up) / step


cdef inline double to_precision(double value, int precision, bint up, bint time) noexcept nogil:
    if time:
        return to_time_unit(value, precision, up)
    return to_power(value, magnitude(value) + 1 - precision, up)


cdef inline int fitting_code(
    double low, double value, double high, int precision, bint time
) noexcept nogil:
    """The code of the nearer rounding that lies in [low, high), or 0 if neither does."""
    cdef double down = to_precision(value, precision, False, time)
    cdef double up = to_precision(value, precision, True, time)
    if low <= down < high and not (low <= up < high and up - value < value - down):
        return precision
    return precision | UP if low <= up < high else 0


cdef inline int shortest_code(double low, double value, double high, bint time) noexcept nogil:
    cdef int precision = 1, code = 0, coarser, most = TIME_UNITS if time else MOST_DIGITS
    if not (isfinite(value) and low <= value < high):
        return 0
    if not time and low <= 0 < high:
        return ZERO
    if not time and isfinite(high - low):
        # The gap's width tells the precision that is sure to fit, which saves most trials.
        precision = max(1, min(magnitude(value) - magnitude(high - low), most))
    code = fitting_code(low, value, high, precision, time)
    if code:
        while precision > 1:
            precision -= 1
            coarser = fitting_code(low, value, high, precision, time)
            if not coarser:
                break
            code = coarser
    while not code and precision < most:
        precision += 1
        code = fitting_code(low, value, high, precision, time)
    return code


def shortest_codes(steps, const double[::1] low, const double[::1] high, const uint8_t[::1] times):
    """For each node, the code of its shortest threshold in [low, high). `times` is by column."""
    codes = np.zeros(len(steps), dtype=np.uint8)
    cdef uint8_t[::1] code = codes
    cdef const Step* step = <Step*>address(steps)
    cdef Py_ssize_t node
    with nogil:
        for node in range(code.shape[0]):
            if test_of(step + node) == TEST_THRESHOLD:
                code[node] = shortest_code(
                    low[node], step[node].number, high[node], times[step[node].code >> COLUMN_SHIFT]
                )
    return codes


def rounded(double threshold, uint8_t code, bint time):
    """The number that a code stands for. Any byte is safe, since it may come from a file."""
    cdef int precision = code & ~UP
    if code == ZERO:
        return 0.0
    if not isfinite(threshold) or threshold == 0:
        return threshold
    if not 1 <= precision <= (TIME_UNITS if time else MOST_DIGITS):
        return threshold
    return to_precision(threshold, precision, code >= UP, time)


def narrow_gaps(tree, const double[:, ::1] rows, double[::1] low, double[::1] high):
    """Move each threshold's `low` up and its `high` down to the nearest values among `rows`.

    For trees without subsets or category orders, whose leaves may share a row.
    """
    cdef TreeView view
    cdef const Step* steps = <Step*>address(tree.steps)
    cdef int32_t[::1] stack = np.empty(len(tree.steps), dtype=np.int32)
    cdef Py_ssize_t row, height, node, child
    cdef const Step* step
    cdef double value
    memset(&view, 0, sizeof(view))
    with nogil:
        for row in range(rows.shape[0]):
            stack[0], height = 0, 1
            while height:
                height -= 1
                node = stack[height]
                while steps[node].link > 0:
                    step = steps + node
                    child = child_for(&view, step, &rows[row, 0])
                    if child == SHARED:
                        for child in range(known_branches(step)):
                            stack[height] = node + step.link + child
                            height += 1
                        break
                    if child < 0:
                        break
                    value = rows[row, step.code >> COLUMN_SHIFT]
                    if low[node] < value <= step.number:
                        low[node] = value
                    if step.number < value < high[node]:
                        high[node] = value
                    node += step.link + child
