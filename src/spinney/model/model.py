"""The one model type that every learner gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from spinney._version import VERSION
from spinney.base.arrays import Array, Floats, Ints
from spinney.model.averaged import Averaged
from spinney.model.cut_off import CLASS_TIE, checked_threshold, require_class_to_flag, winners
from spinney.model.derived import Derived, Words
from spinney.model.features import Features
from spinney.model.link import Exp
from spinney.model.nodes import Nodes
from spinney.model.part import Part
from spinney.model.quantiles import Quantiles
from spinney.model.spread import Spread
from spinney.tables.positive import positive_class, with_positive
from spinney.tables.schema import Schema
from spinney.tables.sketch import Sketch
from spinney.tables.table import Table
from spinney.tables.target import Outputs

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Model:
    """It predicts the weighted sum of its parts. It never changes, so threads may share it.

    Trees are numbered on from part to part. Its methods take tables under `schema`, and its parts
    take the `features` of those.
    """

    schema: Schema
    outputs: Outputs
    parts: tuple[Part, ...]
    # A name in the table of learners.
    learner: str
    # The training means or class proportions, and a hash of the training rows.
    baseline: Floats
    fingerprint: str
    # None for a model of format 1.
    sketch: Sketch | None = None
    class_tie: float = CLASS_TIE
    # The cut-off for the `positive` class. Without one, the likeliest class is predicted.
    threshold: float | None = None
    quantiles: Quantiles | None = None
    spread: Spread | None = None
    derived: tuple[Derived, ...] = ()
    # What made it, as JSON: the learner's settings, and how its table was read.
    settings: Mapping[str, Any] = field(default_factory=dict)
    origin: Mapping[str, Any] = field(default_factory=dict)
    version: str = VERSION

    @cached_property
    def features(self) -> Features:
        return Features(self.schema, self.derived)

    @property
    def is_averaged(self) -> bool:
        """Whether it is just one tree or one forest."""
        first = self.parts[0]
        return len(self.parts) == 1 and isinstance(first, Averaged) and first.weight == 1

    @property
    def part(self) -> Averaged:
        """The only part of a tree or a forest."""
        part, *others = self.parts
        if others or not isinstance(part, Averaged):
            raise ValueError("This needs one tree or one forest, not a booster or a blend.")
        return part

    @property
    def scores_text(self) -> bool:
        return any(isinstance(one, Words) for one in self.derived)

    @cached_property
    def positive(self) -> int | None:
        """The position of the class that cut-offs and plots are about, if there is one."""
        return positive_class(self.outputs, self.baseline)

    @property
    def tree_count(self) -> int:
        return sum(map(len, self.parts))

    @property
    def node_count(self) -> int:
        return sum(part.node_count for part in self.parts)

    def nodes(self, tree: int = 0) -> Nodes:
        part, number = self.place_of(tree)
        return part.nodes(number)

    def place_of(self, tree: int) -> tuple[Part, int]:
        """The tree's part, and its number there."""
        number = tree
        for part in self.parts:
            if number < len(part):
                return part, number
            number -= len(part)
        raise IndexError(f"The model has no tree {tree}.")

    def one_tree(self, tree: int, learner: str) -> "Model":
        """A forest's tree as a model of its own, as if that learner had grown it."""
        # A calibration is for the trees' mean, but each tree's logarithms need undoing.
        link = self.part.link if isinstance(self.part.link, Exp) else None
        alone = replace(self.part.some_trees(range(tree, tree + 1)), link=link)
        return replace(self, parts=(alone,), learner=learner, quantiles=None, threshold=None)

    def with_threshold(self, threshold: Any, name: str = "threshold") -> "Model":
        """With this cut-off, or with none. `name` is what the user calls it."""
        if (checked := checked_threshold(threshold, name)) is not None:
            require_class_to_flag(self.outputs, self.baseline, name)
        return self if checked == self.threshold else replace(self, threshold=checked)

    def with_positive(self, label: Any, threshold: Any) -> "Model":
        """About the class that is named, if any. Another class needs a `threshold` of its own."""
        if label is None:
            return self
        named = replace(self, outputs=with_positive(self.outputs, label))
        if self.threshold is not None and threshold is None and named.positive != self.positive:
            raise ValueError(
                f"The model's cut-off of {self.threshold} is for the other class than {label!r}. "
                "Give --threshold too, or leave --positive out."
            )
        return named

    def thinned(self, trees: int) -> "Model":
        """A rougher, quicker model, with at most so many trees in each forest. Boosters stay."""
        parts = tuple(part.thinned(trees) for part in self.parts)
        return replace(self, parts=parts, quantiles=None)

    def tuned_like(self, other: "Model") -> "Model":
        """Its own trees, with all that `other` chose on held-out rows."""
        part = replace(self.part, shrinkage=other.part.shrinkage, link=other.part.link)
        quantiles = self.quantiles
        if quantiles is not None and other.quantiles is not None:
            quantiles = replace(other.quantiles, leaves=quantiles.leaves)
        return replace(self, parts=(part,), quantiles=quantiles)

    def predict(self, table: Table, threads: int = 1) -> Floats:
        """Rows x width: a number for each output, or every class's probability."""
        spans = self.row_blocks(len(table), len(self.derived) or 1)
        if self.derived and len(spans) > 1:
            return np.concatenate([self.predict(table.take(span), threads) for span in spans])
        return self._from_features(self.features.of(table), threads)

    def _from_features(self, features: Table, threads: int) -> Floats:
        return self.weighted_sum(lambda part: part.predict(features, threads))

    def predict_row(self, row: object) -> Floats | None:
        """A short cut for one row of an array that `conform` would take as it is, or else None."""
        filled, parts = self.schema.filled_numbers, self.parts
        if filled is None or self.derived or len(parts) > 1 or parts[0].weight != 1:
            return None
        return parts[0].predict_row(row, filled)

    def row_blocks(self, rows: int, per_row: int = 1) -> list[slice]:
        """Spans in which `per_row` predictions for each row take little memory. At least one."""
        size = max(1, _CELLS_AT_ONCE // (per_row * self.outputs.width))
        return [slice(first, first + size) for first in range(0, max(rows, 1), size)]

    def impurity_importances(self, threads: int = 1) -> Floats:
        """Each column's share of the loss that splits removed."""
        shares = self.weighted_sum(lambda part: part.impurity_importances(threads))
        return self.features.to_sources(shares)

    def tested_columns(self) -> set[int]:
        """The user's columns on which any prediction can depend."""
        return self.features.sources(set().union(*(part.tested_columns() for part in self.parts)))

    def weighted_sum(self, of_part: Callable[[Part], Floats]) -> Floats:
        """It overwrites what `of_part` gives, since rows x classes can be large."""
        first, *others = self.parts
        total = of_part(first)
        if first.weight != 1:
            total *= first.weight
        for part in others:
            total += part.weight * of_part(part)
        return total

    def apply(self, table: Table, threads: int = 1) -> Ints:
        """Rows x trees: the node at which each row ends."""
        features = self.features.of(table)
        ends = [part.apply(features, threads) for part in self.parts]
        return ends[0] if len(ends) == 1 else np.hstack(ends)

    def predict_quantiles(self, table: Table, q: Any, threads: int = 1) -> Floats:
        return self._kept_quantiles().at(self.part, self.features.of(table), q, threads)

    def predict_interval(self, table: Table, coverage: float = 0.9, threads: int = 1) -> Floats:
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9. Got {coverage!r}.")
        if self.spread is None:
            quantiles, features = self._kept_quantiles(), self.features.of(table)
            return quantiles.interval(self.part, features, float(coverage), threads)
        bounds = []
        for span in self.row_blocks(len(table), len(self.features.schema)):
            features = self.features.of(table.take(span))
            predicted = self._from_features(features, threads)
            bounds.append(self.spread.interval(features, predicted, float(coverage), threads))
        return np.concatenate(bounds)

    def _kept_quantiles(self) -> Quantiles:
        if self.quantiles is None:
            raise ValueError(
                "This model keeps no quantiles. Only a random forest or extra trees for a number "
                "can: fit one with quantiles=True. AutoRegressor has intervals too."
            )
        return self.quantiles

    def winners(self, probabilities: Floats) -> Array:
        """For one output's probabilities, the positive class where its own is `>= threshold`.

        Without a cut-off, the first class within `class_tie` of the likeliest.
        """
        return winners(probabilities, self.positive, self.threshold, self.class_tie)

    def labels(self, predictions: Floats) -> list[Array]:
        """For each output, the predicted numbers or class labels."""
        if self.outputs.classes is None:
            return list(predictions.T)
        pairs = zip(self.outputs.classes, self.outputs.per_output(predictions), strict=True)
        return [classes[self.winners(probabilities)] for classes, probabilities in pairs]
