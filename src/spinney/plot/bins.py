"""Rows of like predictions, and their weighted means."""

import numpy as np

from spinney.base.arrays import Array, Floats

_MOST_BINS, _ROWS_PER_BIN = 10, 20


def bins_of(values: Floats) -> Array:
    """Numbered from 0, of about equal size, and never parting equal values."""
    count = max(2, min(_MOST_BINS, len(values) // _ROWS_PER_BIN))
    edges = np.sort(values)[(np.arange(1, count) * len(values) - 1) // count]
    # A value that fills a bin by itself, such as a probability of 1, is kept apart.
    common = np.isin(values, edges[1:][edges[1:] == edges[:-1]])
    places = 2 * np.searchsorted(edges, values) + common
    return np.unique(places, return_inverse=True)[1]


def means_by(bins: Array, values: Array, weights: Floats) -> Floats:
    return np.asarray(np.bincount(bins, weights / np.bincount(bins, weights)[bins] * values))
