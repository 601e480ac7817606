"""A model's cut-off, for an engine whose rounding may differ from `predict`'s."""

import math
from collections.abc import Sequence

import numpy as np

from spinney.export.binary_parts import BinaryPart
from spinney.export.naming import plain_labels
from spinney.model.model import Model
from spinney.tables.schema import Category

_ROUNDING = 1e-12
# Multiples of 2**-20 that are at most 1 add up without rounding.
_EXACT_BITS = 20


def flagged_label(model: Model) -> Category:
    assert model.outputs.classes is not None
    assert model.positive is not None
    return plain_labels(model.outputs.classes[0])[model.positive]


def is_plain_mean(parts: Sequence[BinaryPart]) -> bool:
    """Whether adding one leaf of each tree, in the trees' order, gives `predict`'s very bits."""
    part, *others = parts
    return not (others or part.link or part.weight != 1 or part.forest.blends)


def least_flagged(model: Model, parts: Sequence[BinaryPart], *, in_order: bool) -> float:
    """The cut-off itself, where the engine's probabilities have `predict`'s bits.

    Elsewhere it is lower by their rounding, so that a row exactly on the cut-off is still flagged.
    `in_order` is whether the engine adds the trees one by one.
    """
    threshold, part = model.threshold, parts[0]
    assert threshold is not None
    if is_plain_mean(parts):
        votes = not (np.ldexp(part.answers, _EXACT_BITS) % 1).any()
        if in_order or votes or len(part.forest.roots) <= 2:
            return threshold
    if threshold in (0, 1):
        return threshold
    return threshold - max(_ROUNDING * min(threshold, 1 - threshold), 4 * math.ulp(threshold))
