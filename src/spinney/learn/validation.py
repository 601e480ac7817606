"""Rows that trees never saw, on which to choose shrinkage, to calibrate, and to meet a total."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from spinney.base.arrays import Array, Bools, Floats, Rows
from spinney.learn.bags import Bags
from spinney.model.averaged import Averaged
from spinney.model.bagging import predict_out_of_bag
from spinney.model.model import Model
from spinney.model.part import Part
from spinney.scoring.designs import k_fold
from spinney.tables.dataset import Dataset
from spinney.tables.target import Target

_FOLDS = 5
# More held-out rows than this would hardly change a choice, and many classes allow fewer.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 8_000, 200, 2**20
# A skewed target's total takes more.
ENOUGH_FOR_TOTAL = 50_000
# A fold grows about as many trees as leave a row out of bag.
_FOLD_TREES, _FEWEST_FOLD_TREES = 1 / math.e, 10
_LEAST_SHARE_OUT_OF_BAG = 0.2
# Each class is sampled to at least this much of an even share.
_RARE_CLASSES = 0.25


@dataclass(frozen=True, eq=False)
class Bagged:
    """Trees, with the rows that they were grown on and those that each drew."""

    part: Averaged
    data: Dataset
    bags: Bags


@dataclass(frozen=True, eq=False)
class Validation:
    """`held` is coded for `forest`. Its weights compare with those of other folds."""

    forest: Bagged
    held: Dataset
    # Out of bag only: where the held rows stand among the forest's own.
    own_rows: Array | None = None

    @classmethod
    def of(cls, fold: Bagged, held: Dataset) -> "Validation":
        """For rows of the table that the fold's are from."""
        return cls(fold, replace(held, table=held.table.under(fold.data.schema)))

    @property
    def weights(self) -> Floats:
        assert self.held.weights is not None
        return self.held.weights

    def drawn(self, tree: int) -> Bools:
        if self.own_rows is None:
            return np.zeros(len(self.held), dtype=np.bool_)
        return self.forest.bags.drawn(tree)[self.own_rows]


def validations(
    forest: Bagged, weights: Floats | None, seed: int, regrow: Callable[[Dataset, int], Bagged]
) -> Iterator[Validation]:
    """One out of bag if that is fair, else one for each fold; none for a single row.

    `weights` include those of the classes. `regrow(rows, count)` grows a fold's trees.
    """
    data, groups = forest.data, forest.data.units
    weighted = data.grouped().with_weights(weights)
    rows, units = weighted.target.weighted(), _unit_count(weighted)
    if units < 2:
        return

    def held(among: Rows) -> tuple[Dataset, Rows]:
        chosen, shares = held_sample(weighted.target, among, seed)
        some = weighted if len(chosen) == len(data) else weighted.take(chosen)
        return some.with_weights(shares), chosen

    if _bags_are_fair(forest, units):
        yield Validation(forest, *held(rows))
        return
    scored, design = 0, k_fold(weighted.target, min(_FOLDS, units), groups, seed)
    for train, test in design.splits(weighted.target):
        fold = regrow(data.take(train).narrowed(), fold_trees(forest))
        yield Validation.of(fold, held(test)[0])
        scored += len(test)
        # Groups may be few and differ widely, so all of them have their turn.
        if scored >= _rows_wanted(data.target) and groups is None:
            return


def held_out_scores(
    forest: Bagged, seed: int, regrow: Callable[[Dataset, int], Bagged], threads: int
) -> Floats:
    """The trees' mean for rows that they never saw: out of bag if that is fair, else by folds."""
    data, part = forest.data, forest.part
    if _bags_are_fair(forest, _unit_count(data)):
        return predict_out_of_bag(part, data.table, forest.bags.drawn, threads)

    def fit(rows: Dataset) -> Averaged:
        return replace(regrow(rows, fold_trees(forest)).part, shrinkage=part.shrinkage)

    return out_of_fold(data, seed, fit, threads, ENOUGH_FOR_TOTAL)


def out_of_fold(
    data: Dataset,
    seed: int,
    fit: Callable[[Dataset], Part | Model],
    threads: int,
    enough: float = math.inf,
) -> Floats:
    """Rows x width, from folds that keep units together. NaN after `enough` rows have a value."""
    predicted = np.full((len(data), data.outputs.width), np.nan)
    if (units := _unit_count(data)) < 2:
        return predicted
    for train, test in k_fold(data.target, min(_FOLDS, units), data.units, seed).splits(
        data.target
    ):
        rows = data.take(train).narrowed()
        predicted[test] = fit(rows).predict(data.table.take(test).under(rows.schema), threads)
        if (enough := enough - len(test)) <= 0 and data.units is None:
            break
    return predicted


def _unit_count(data: Dataset) -> int:
    rows = data.target.weighted()
    return len(rows) if data.units is None else len(np.unique(data.units[rows]))


def fold_trees(forest: Bagged) -> int:
    trees = len(forest.part)
    return min(trees, max(_FEWEST_FOLD_TREES, round(trees * _FOLD_TREES)))


def _bags_are_fair(forest: Bagged, units: int) -> bool:
    """Whether every row has the same chance, and a real one, to be out of bag."""
    bags, trees = forest.bags, len(forest.part)
    if bags.draws is None or forest.data.related is not None:
        return False
    # Groups are drawn evenly, but rows by weight, and then the heavy ones are in every bag.
    if bags.groups is None and bags.weights is not None and np.ptp(bags.weights[bags.weights > 0]):
        return False
    out_of_one = (1 - 1 / units) ** bags.draws
    return bool(out_of_one >= _LEAST_SHARE_OUT_OF_BAG and out_of_one * trees * units >= 1)


def _rows_wanted(target: Target) -> int:
    return max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_CELLS // target.outputs.width))


def held_sample(
    target: Target, rows: Rows, seed: int, wanted: int | None = None
) -> tuple[Rows, Floats]:
    """Enough of the rows to choose on, in order, with weights that make them stand for all.

    A rare class gets more than its share, or a large table might show none of it.
    """
    wanted, weights = wanted or _rows_wanted(target), target.row_weights
    if len(rows) <= wanted:
        return rows, weights[rows]
    chances = np.full(len(rows), wanted / len(rows))
    if target.classes is not None:
        sizes = np.bincount(target.codes[rows])
        least = _RARE_CLASSES * wanted / len(sizes) / sizes[target.codes[rows]]
        chances = np.minimum(1, np.maximum(chances, least))
    chosen = np.random.default_rng(seed).random(len(rows)) < chances
    return rows[chosen], weights[rows[chosen]] / chances[chosen]
