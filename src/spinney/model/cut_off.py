"""How probabilities become a class: the likeliest, or the positive one from a cut-off upwards."""

from numbers import Real
from typing import Any

import numpy as np

from spinney.base.arrays import Array, Floats
from spinney.base.messages import counted
from spinney.tables.positive import class_to_flag
from spinney.tables.target import Outputs

# A class must be ahead by more than rounding to win.
CLASS_TIE = 1e-12
_SHORT_ROW = 16


def likeliest(probabilities: Floats, tie: float = CLASS_TIE) -> Array:
    # numpy is slow to reduce many short rows, unless they lie by column.
    short = probabilities.shape[-1] <= _SHORT_ROW
    best = (np.asfortranarray(probabilities) if short else probabilities).max(-1, keepdims=True)
    return np.asarray((probabilities >= best - tie).argmax(axis=-1))


def winners(
    probabilities: Floats, positive: int | None, threshold: float | None, tie: float = CLASS_TIE
) -> Array:
    """Each row's class, as a position. A row that is exactly at the cut-off is flagged."""
    if threshold is None or positive is None:
        return likeliest(probabilities, tie)
    return np.where(probabilities[..., positive] >= threshold, positive, 1 - positive)


def checked_threshold(threshold: Any, name: str = "threshold") -> float | None:
    if threshold is None:
        return None
    if isinstance(threshold, bool) or not (
        isinstance(threshold, Real) and 0 <= float(threshold) <= 1
    ):
        shown = f"{threshold:g}" if isinstance(threshold, float) else repr(threshold)
        raise ValueError(f"{name} is a probability, from 0 to 1, not {shown}.")
    return float(threshold)


def require_class_to_flag(outputs: Outputs, shares: Floats | None, name: str = "threshold") -> None:
    """`shares` are the classes' in training, if known. `name` is what asks for a cut-off."""
    counts = outputs.class_counts
    if counts != (2,):
        has = f"has {counted(sum(counts), 'class', 'classes')}" if counts else "is regression"
        if len(counts) > 1:
            has = f"has {len(counts)} targets"
        raise ValueError(f"{name} is for two classes, but this model {has}.")
    if shares is not None:
        class_to_flag(outputs, shares)
