"""A tree's predictions under shrinkage: at all its leaves, or under many strengths at once."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from spinney.core.tree.steps cimport Step, address

cdef enum:
    MOST_STRENGTHS = 16


def shrunk_at(
    const int32_t[::1] ends, const int32_t[::1] parent, const double[::1] draws,
    const double[:, ::1] means, const double[::1] strengths,
):
    """Ends x outputs x strengths: the shrunk value at each of the nodes `ends`."""
    cdef Py_ssize_t count = strengths.shape[0], width = means.shape[1]
    if count > MOST_STRENGTHS:
        raise ValueError(f"At most {MOST_STRENGTHS} strengths can be tried at once.")
    result = np.zeros((ends.shape[0], width, count))
    cdef double[:, :, ::1] values = result
    cdef double[MOST_STRENGTHS] kept
    cdef Py_ssize_t row, node, above, output, trial
    cdef double step
    cdef double* out
    with nogil:
        for row in range(ends.shape[0]):
            node = ends[row]
            while node >= 0:
                above = parent[node]
                for trial in range(count):
                    kept[trial] = draws[above] / (draws[above] + strengths[trial]) if node else 1
                for output in range(width):
                    step = means[node, output] - (means[above, output] if node else 0)
                    out = &values[row, output, 0]
                    for trial in range(count):
                        out[trial] += kept[trial] * step
                node = above
    return result


def shrunk_leaves(tree, const double[::1] leaf_draws, block, double strength):
    """Leaves x the outputs in the slice `block`, for a binary tree with records only at its leaves.

    It gives the bits of `merge_means` and `shrink` in tree/passes.pyx, which take any tree, several
    times as fast: with the leaves listed apart from the inner nodes, no branch is hard to foresee.
    """
    records = tree.records
    cdef const Step* steps = <Step*>address(tree.steps)
    cdef const double[::1] leaf_weight = records.weight
    cdef const double* recorded = <double*>address(records.values)
    cdef const int64_t* starts = <int64_t*>address(records.class_starts)
    cdef const int32_t* ids = <int32_t*>address(records.class_ids)
    cdef Py_ssize_t size = len(tree.steps), count = leaf_weight.shape[0]
    cdef Py_ssize_t first = block.start, width = block.stop - block.start
    cdef Py_ssize_t outputs = records.values.size // count
    cdef int32_t[::1] leaves = np.empty(count + 1, np.int32), inner = np.empty(count, np.int32)
    cdef double[::1] weight = np.empty(size), draws = np.empty(size)
    # Each node's mean, and then its value. The means of inner nodes are needed for longer.
    cdef double[:, ::1] values = np.zeros((size, width)), means = np.empty((count, width))
    result = np.empty((count, width))
    cdef double[:, ::1] shrunk = result
    cdef Py_ssize_t node, index = 0, child, output, entry
    cdef double left, right, kept, base
    with nogil:
        for node in range(size):
            leaves[index] = inner[node - index] = node
            index += steps[node].link < 0
        for index in range(count):
            node = leaves[index]
            weight[node], draws[node] = leaf_weight[index], leaf_draws[index]
            if starts == NULL:
                for output in range(width):
                    values[node, output] = recorded[index * outputs + first + output]
                continue
            for entry in range(starts[index], starts[index + 1]):
                if first <= ids[entry] < first + width:
                    values[node, ids[entry] - first] = recorded[entry]
        for index in range(count - 2, -1, -1):
            node, child = inner[index], 2 * index + 1
            weight[node] = weight[child] + weight[child + 1]
            draws[node] = draws[child] + draws[child + 1]
            left, right = weight[child] / weight[node], weight[child + 1] / weight[node]
            for output in range(width):
                values[node, output] = means[index, output] = (
                    left * values[child, output] + right * values[child + 1, output]
                )
        for index in range(count - 1):
            node, child = inner[index], 2 * index + 1
            kept = draws[node] / (draws[node] + strength)
            for output in range(width):
                base = values[node, output] - kept * means[index, output]
                values[child, output] = base + kept * values[child, output]
                values[child + 1, output] = base + kept * values[child + 1, output]
        for index in range(count):
            for output in range(width):
                shrunk[index, output] = values[leaves[index], output]
    return result
