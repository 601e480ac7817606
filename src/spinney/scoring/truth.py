"""The targets to be scored, and the baselines that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spinney.core.arrays import Array, Floats
from spinney.scoring import sums
from spinney.scoring.arrays import Rows
from spinney.tables.matching import Matcher, listing
from spinney.tables.target import Outputs, Target, encode_target


@dataclass(frozen=True, eq=False)
class Truth:
    """`values` is rows x outputs of floats, or with `classes` each row's position among them."""

    values: Array
    classes: tuple[Any, ...] | None = None
    weights: Floats | None = None

    @classmethod
    def of(cls, target: Target, weights: Floats | None = None) -> "Truth":
        if target.outputs.classes is None:
            return cls(target.values, None, weights)
        if len(target.outputs) > 1:
            raise ValueError(
                f"y has {len(target.outputs)} columns of classes, but a scorecard is for one. "
                "Score them one at a time."
            )
        classes = tuple(target.outputs.classes[0].tolist())
        return cls(target.values[:, 0].astype(np.intp), classes, weights)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        """The number of columns in a prediction."""
        return int(self.values.shape[1]) if self.classes is None else len(self.classes)

    @cached_property
    def matrix(self) -> Floats:
        """What a perfect model would predict."""
        if self.classes is None:
            return self.values
        return np.asarray(self.values[:, None] == np.arange(self.width), dtype=np.float64)

    @cached_property
    def row_weights(self) -> Floats:
        """Weights of at most 1, whose sums can't overflow."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.max()

    def take(self, rows: Rows) -> "Truth":
        weights = None if self.weights is None else self.weights[rows]
        return Truth(self.values[rows], self.classes, weights)

    def weighted(self, rows: Rows) -> Rows:
        """Those of `rows` that have a weight above zero."""
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def mean(self) -> Floats:
        """The weighted mean of each output, or the class proportions."""
        if self.classes is None:
            return np.array([sums.mean(column, self.row_weights) for column in self.values.T])
        totals = np.bincount(self.values, self.row_weights, self.width)
        return np.asarray(totals / totals.sum())

    def means_outside(self, units: Rows) -> Floats:
        """For each row, the mean of the rows in all other units; NaN if there are none."""
        centre = self.mean() if self.classes is None else 0.0
        weights = self.row_weights[:, None]
        totals = sums.sums_of_others(sums.sums_by(units, weights * (self.matrix - centre)))
        with np.errstate(invalid="ignore"):
            means: Floats = centre + totals / sums.sums_of_others(sums.sums_by(units, weights))
        return means[units]


def encode_new_target(data: Any, rows: int, known: Outputs) -> Target:
    """New rows' targets, coded as in training. Classes new to the model come after its own."""
    target = encode_target(data, rows, classify=known.classes is not None)
    if len(target.outputs) != len(known):
        raise ValueError(
            f"The new y has {len(target.outputs)} columns, but the model predicts {len(known)}."
        )
    if set(target.outputs.names) == set(known.names) and len(set(known.names)) == len(known) > 1:
        order = [target.outputs.names.index(name) for name in known.names]
        target = replace(target, values=target.values[:, order])
    if known.classes is None:
        return Target(known, target.values)
    truth, labels = Truth.of(target), known.classes[0].tolist()
    position, matcher = {label: code for code, label in enumerate(labels)}, Matcher(labels)
    codes = []
    for label in truth.classes or ():
        code = position[label] if label in position else matcher.find(label)
        codes.append(len(labels) if code is None else code)
        if code is None:
            labels.append(label)
    if min(codes) >= len(position):
        raise ValueError(
            f"The new y holds {listing(truth.classes or ())}, but the model's classes are "
            f"{listing(list(position))}. Spell the classes as in training."
        )
    outputs = Outputs(known.names, (np.array(labels, dtype=object),))
    return Target(outputs, np.array(codes, dtype=np.int32)[target.values])
