"""Choosing the strength of hierarchical shrinkage (Agarwal and others, 2022)."""

import numpy as np

from spinney.base.arrays import Floats, Rows
from spinney.learn.validation import Bagged, Validation
from spinney.model.bagging import predict_by_shrinkage, useful_threads
from spinney.tables.target import Target

STRENGTHS = np.array([0.0, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0])

_ROUNDING = 1e-9
_WIDEST_EXPONENT = 1000


def _draws_per_row(forest: Bagged) -> float:
    """Whole weights count as draws, and survey weights in the thousands would dwarf a strength."""
    weights, nodes = forest.bags.tree_weights, forest.part.nodes(0)
    if weights is None or nodes.draws[0] == nodes.rows[0]:
        return 1.0
    mean = weights.sum() / np.count_nonzero(weights)
    return float(np.clip(mean, 1, 2.0**_WIDEST_EXPONENT))


def strengths_for(forest: Bagged, fixed: float | None) -> Floats:
    return STRENGTHS * _draws_per_row(forest) if fixed is None else np.array([fixed])


def output_scales(target: Target) -> tuple[Floats, Floats]:
    """For each column of a prediction, a factor on its values, and one on its squared errors."""
    if target.outputs.classes is not None:
        return np.ones(target.outputs.width), np.ones(target.outputs.width)
    values = target.values if target.weights is None else target.values[target.weights > 0]
    # Powers of two keep the squares in range, and change no digit.
    exponents = np.frexp(np.abs(values).max(axis=0))[1]
    scales = np.ldexp(1.0, -exponents.clip(-_WIDEST_EXPONENT, _WIDEST_EXPONENT))
    # Each output counts alike, whatever its unit.
    variances = (values * scales).var(axis=0)
    varies = values.min(axis=0) < values.max(axis=0)
    return scales, varies / np.where(variances > 0, variances, 1)


def scaled_actual(target: Target, scales: Floats) -> Floats:
    """Rows x width: what a perfect prediction would be, times the scales."""
    if target.outputs.classes is None:
        return np.asarray(target.values * scales)
    actual = np.zeros((len(target), target.outputs.width))
    offsets = np.cumsum([0, *target.outputs.class_counts[:-1]])
    actual[np.arange(len(target))[:, None], target.values + offsets] = 1
    return actual


class ShrinkageLosses:
    """Adds up each strength's squared error, or Brier loss, over validations."""

    def __init__(self, forest: Bagged, fixed: float | None = None, *, keep: bool = False) -> None:
        """With `fixed`, that is the only strength. `keep` is for `held_out`."""
        self._strengths = strengths_for(forest, fixed)
        self._kept: list[tuple[Floats, Rows, Floats]] | None = [] if keep else None
        self._losses = np.zeros(len(self._strengths))
        self._scales, self._importance = output_scales(forest.data.target)

    def add(self, validation: Validation, threads: int) -> None:
        forest, threads = validation.forest, useful_threads(len(validation.forest.data), threads)
        errors, scored = predict_by_shrinkage(
            forest.part,
            validation.held.table,
            validation.drawn,
            self._strengths,
            self._scales,
            threads,
        )
        target = validation.held.target
        if self._kept is not None and scored.any():
            self._kept.append((errors[scored], target.codes[scored], validation.weights[scored]))
        errors -= scaled_actual(target, self._scales)[:, :, None]
        np.square(errors, out=errors)
        errors *= (validation.weights * scored)[:, None, None]
        self._losses += (errors.sum(axis=0) * self._importance[:, None]).sum(axis=0)

    @property
    def _winner(self) -> int:
        return int(np.argmax(self._losses <= self._losses.min() * (1 + _ROUNDING)))

    def best(self) -> float:
        """The weakest of the strengths with the least loss."""
        return float(self._strengths[self._winner])

    def held_out(self) -> tuple[Floats, Rows, Floats] | None:
        """The class shares at the best strength, with their rows' classes and weights."""
        if not self._kept:
            return None
        shares, codes, weights = map(np.concatenate, zip(*self._kept, strict=True))
        return shares[:, :, self._winner], codes, weights
