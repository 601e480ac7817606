"""Random forests and extra trees: one grower, a bag and a seed for each tree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, Literal, Self

from spinney.base.messages import warn
from spinney.base.progress import Progress
from spinney.base.threads import cancel_flag, map_ahead, meanwhile
from spinney.learn import warm_start
from spinney.learn.bags import Bags
from spinney.learn.class_weights import balancing_factors, with_class_weights
from spinney.learn.exact import ExactLearner
from spinney.learn.later_rows import horizons_of
from spinney.learn.leaf_size import LARGE_ROWS, Pilot
from spinney.learn.learner import (
    NONE,
    SIZE,
    Fitted,
    among,
    fraction,
    refusal,
    setting,
    switch,
    whole,
)
from spinney.learn.logarithm import exponentiated, shifted_apart, total_shift, unlogged
from spinney.learn.preparing import Preparing
from spinney.learn.probabilities import calibrated_apart, fit_link
from spinney.learn.pruning import prune
from spinney.learn.quantiles import calibration_of, depths_in, leaf_targets
from spinney.learn.shrinkage import ShrinkageLosses
from spinney.learn.validation import Bagged, Validation, held_out_scores, out_of_fold, validations
from spinney.learn.workers import ONE_THREAD, Workers
from spinney.model.bagging import predict_out_of_bag
from spinney.model.features import Features
from spinney.model.link import Calibration, Exp
from spinney.model.model import Model
from spinney.model.nodes import Nodes
from spinney.model.quantiles import Quantiles
from spinney.model.tree import Tree
from spinney.tables.dataset import Dataset

_MAX_DRAWS = 2**31 - 1
# A tree on this few cells takes less time to grow than threads take to pass the GIL.
_UNTHREADED_CELLS = 1_000
# numpy holds the GIL for most of its work on this few cells.
_FEW_CELLS = 20_000


@dataclass(frozen=True, kw_only=True)
class Forest(ExactLearner, Preparing):
    name = "forest"
    title = "random forest"
    ensemble = True
    trees_setting = "n_estimators"
    to_shrink = "lower n_estimators, or set max_leaf_nodes, max_depth or min_samples_leaf"

    n_estimators: int = setting(100, "a whole number from 1", whole(1))
    min_samples_leaf: Any = setting(
        1,
        "a whole number from 1, a share in (0, 1), or 'auto'",
        whole(1),
        fraction(lambda value: 0 < value < 1),
        among("auto"),
    )
    bootstrap: bool = switch(True)
    max_samples: int | float | None = setting(
        None,
        "None, a whole number from 1, or a share above 0",
        NONE,
        whole(1),
        fraction(lambda value: 0 < value < math.inf),
    )
    shrinkage: float | Literal["auto"] = setting(
        0.0, "a number from 0, or 'auto'", SIZE, among("auto")
    )
    quantiles: bool = switch(False)
    calibrate: bool = switch(False)
    out_of_bag: bool = False
    # Whether a pilot chose `min_samples_leaf`.
    leaf_size_chosen: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ccp_alpha == "cv":
            raise refusal("ccp_alpha", "a number from 0 in a forest", "cv")
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`."
            )

    @classmethod
    def recommended(cls, *, classify: bool) -> dict[str, Any]:
        features = "sqrt" if classify else 1.0
        return {
            "max_features": features,
            "min_samples_leaf": "auto",
            "shrinkage": "auto",
            "calibrate": classify,
            "derive": True,
        }

    @classmethod
    def describe(cls, model: Model) -> str:
        shrinkage, calibrated = model.part.shrinkage, isinstance(model.part.link, Calibration)
        tuning = f", shrinkage {shrinkage:g}" * (shrinkage > 0) + ", calibrated" * calibrated
        return super().describe(model) + tuning + cls.preparation(model)

    @classmethod
    def remarks(cls, model: Model) -> list[str]:
        if not model.settings.get("leaf_size_chosen"):
            return []
        if (size := model.settings.get("min_samples_leaf")) == 1:
            return ["Leaves: min_samples_leaf=1, since more may cost skill on held-out rows."]
        return [
            f"Leaves: min_samples_leaf={size}, for a smaller model with as much held-out skill."
        ]

    @property
    def loss_name(self) -> str | None:
        return self.criterion

    def widened(self, features: Features, data: Dataset) -> Self:
        wide, tried = super().widened(features, data), self.max_features
        if not isinstance(tried, Integral):
            return wide
        # A count keeps its share of the columns.
        return replace(wide, max_features=-(-int(tried) * len(features.schema) // len(data.schema)))

    def bags_suit(self, data: Dataset) -> bool:
        # Heavy rows are in every bag, and so would never be scored.
        even = data.weights is None or data.weights.min() == data.weights.max()
        text = self.derive and data.table.texts
        return bool(self.bootstrap and self.class_weight is None and even and not text)

    @property
    def draws_units_alike(self) -> bool:
        # A share of ten runs is another forest than that share of their rows.
        return self.bootstrap and self.max_samples is None

    def with_out_of_bag(self) -> Self:
        return replace(self, out_of_bag=True) if self.bootstrap else super().with_out_of_bag()

    def for_scoring(self) -> Self:
        return replace(self, out_of_bag=False)

    def check(self, data: Dataset) -> None:
        # Shrinkage pulls small leaves further than large ones, which can reverse their order.
        if self.shrinkage not in (0, "auto") and self.constrained:
            raise refusal("shrinkage", "0 or 'auto' with monotonic_cst", self.shrinkage)
        if self.quantiles and not data.outputs.is_one_number:
            found = f"{len(data.outputs)} outputs" if data.outputs.classes is None else "classes"
            raise ValueError(
                f"quantiles=True needs one numeric target, but this one has {found}. Leave "
                "quantiles out, or fit a regression forest for each number."
            )
        # A leaf's targets take no notice of the constraint on its value.
        if self.quantiles and self.constrained:
            raise ValueError(
                "Quantiles and intervals can't keep to monotonic_cst. Leave one of the two out, or "
                "fit a forest for each."
            )
        if self.calibrate and len(data.outputs.labels) != 1:
            found = "several" if data.outputs.labels else "numbers"
            raise ValueError(
                f"calibrate=True needs one column of classes, but the target has {found}. Leave "
                "calibrate out."
            )
        super().check(data)

    def settled(self, data: Dataset, threads: int = 1) -> Self:
        if self.min_samples_leaf != "auto":
            return self
        full = replace(self, min_samples_leaf=1)
        if len(data.target.weighted()) < LARGE_ROWS:
            return full
        self.check(data)
        prepared = full.prepared(data)
        grow = partial(prepared.learner._one_by_one, threads=threads)
        pilot = Pilot(grow, self.n_estimators, self._fixed_shrinkage, self.calibrate, self.seed)
        rows = prepared.data.with_weight()
        size = pilot.leaf_size(rows, with_class_weights(self.class_weight, rows.target))
        return replace(self, min_samples_leaf=size or 1, leaf_size_chosen=size is not None)

    def settled_like(self, model: Model) -> Self:
        if self.min_samples_leaf != "auto":
            return self
        size, chosen = map(model.settings.get, ("min_samples_leaf", "leaf_size_chosen"))
        return replace(self, min_samples_leaf=size or 1, leaf_size_chosen=bool(chosen))

    def _one_by_one(self, data: Dataset, leaf: int, count: int, threads: int) -> Iterator[Bagged]:
        bags = self.bags(data)
        for tree in replace(self, min_samples_leaf=leaf).grow(data, bags, range(count), threads):
            yield Bagged(self.part_of([tree], data), data, bags)

    def fit(
        self, data: Dataset, workers: Workers = ONE_THREAD, progress: Progress | None = None
    ) -> Fitted:
        if self.min_samples_leaf == "auto":
            return self.settled(data, workers.threads).fit(data, workers, progress)
        self.check(data)
        prepared, threads = self.prepared(data), workers.threads
        fitted = prepared.restored(
            prepared.learner._grown(prepared.data, workers, progress), threads
        )
        if not (self.out_of_bag and fitted.model.scores_text):
            return fitted
        # A text's score has learnt from every row, so only a fold leaves a row out.
        plain = replace(self, quantiles=False)
        held = out_of_fold(
            data, self.seed, lambda rows: plain.for_fold(rows).fit(rows, workers).model, threads
        )
        return replace(fitted, out_of_bag=held)

    def _grown(self, data: Dataset, workers: Workers, progress: Progress | None = None) -> Fitted:
        """On prepared rows."""
        return self._add(Bagged(self.part_of((), data), data, self.bags(data)), workers, progress)

    def add_trees(
        self,
        earlier: Model,
        data: Dataset,
        workers: Workers = ONE_THREAD,
        progress: Progress | None = None,
    ) -> Fitted:
        """A warm start: `earlier` with more trees, up to `n_estimators`."""
        data = warm_start.coded_as(earlier, data)
        self.check(data)
        if earlier.part.criterion != self.criterion_for(data.outputs):
            raise ValueError("The earlier trees differ in their criterion. Start a new forest.")
        if isinstance(self.class_weight, str) and data.fingerprint() != earlier.fingerprint:
            warn(
                f"class_weight={self.class_weight!r} balances each warm start's rows apart. For "
                "the same weights throughout, give a dict."
            )
        # One seed throughout makes the forest the one that a single fit would have grown.
        seeded = replace(self.settled_like(earlier), seed=earlier.settings.get("seed", self.seed))
        prepared = seeded.prepared(data, warm_start.derived_by(earlier, self))
        bags = seeded.bags(data)
        if self.out_of_bag or self._is_tuned:
            warm_start.require_same_draws(earlier.part, prepared.data, bags, workers.threads)
        grown = prepared.learner._add(Bagged(earlier.part, prepared.data, bags), workers, progress)
        fitted = prepared.restored(grown, workers.threads)
        return replace(fitted, model=warm_start.with_earlier_rows(fitted.model, earlier))

    def _add(self, forest: Bagged, workers: Workers, progress: Progress | None) -> Fitted:
        numbers = range(len(forest.part), self.n_estimators)
        # The search for copies needs no tree, and would leave the other threads idle.
        few = len(forest.data) * len(forest.data.schema) <= _FEW_CELLS
        with meanwhile(forest.data.sketch, 1 if few else workers.threads):
            trees = workers.map(partial(self.grow, forest.data, forest.bags), numbers, progress)
        return self.finish(replace(forest, part=forest.part.with_more(trees)), workers)

    @property
    def _is_tuned(self) -> bool:
        """Whether anything is chosen on held-out rows."""
        return self.shrinkage == "auto" or self.quantiles or self.calibrate or self.meets_total

    @property
    def _fixed_shrinkage(self) -> float | None:
        """None if it is to be chosen."""
        if self.shrinkage == "auto":
            return 0.0 if self.constrained else None
        return float(self.shrinkage)

    @property
    def _balances_each_bag(self) -> bool:
        return bool(self.bootstrap and self.class_weight == "balanced_subsample")

    def bags(self, data: Dataset) -> Bags:
        weights, groups = data.weights, data.groups
        if not self._balances_each_bag:
            weights = with_class_weights(self.class_weight, data.target)
        if not self.bootstrap:
            return Bags(self.seed, len(data), None, weights)
        units = len(data) if groups is None else int(groups.max()) + 1
        size = self.max_samples
        if size is None:
            draws = units
        else:
            draws = int(size) if isinstance(size, Integral) else max(int(size * units), 1)
        if draws * (1 if groups is None else len(data) / units) > _MAX_DRAWS / 2:
            raise ValueError(f"max_samples={size!r} asks for too many draws. Give a smaller one.")
        return Bags(self.seed, len(data), draws, weights, groups)

    def grow(self, data: Dataset, bags: Bags, numbers: range, threads: int) -> Iterator[Tree]:
        """Any of the forest's trees, by their numbers. The ranks are freed with the last."""
        grower = self.grower(data, bags.weights, threads)
        criterion = self.criterion_for(data.outputs)
        if len(data) * len(data.schema) <= _UNTHREADED_CELLS:
            threads = 1
        # With fewer trees than threads, each tree uses several.
        within = max(1, threads // max(1, len(numbers)))
        cancel = None if grower.quick and threads == 1 else cancel_flag()

        def grow_one(number: int) -> Tree:
            counts = None if bags.draws is None else bags.counts(number)
            weights = bags.tree_weights
            if self._balances_each_bag:
                drawn = counts if weights is None or counts is None else counts * weights
                factors = balancing_factors(data.target, drawn)
                weights = factors if weights is None else weights * factors
            tree = grower.grow(bags.tree_seed(number), counts, weights, within, cancel)
            return prune(Nodes(tree, data.outputs, criterion), float(self.ccp_alpha))

        yield from map_ahead(grow_one, numbers, threads, cancel)

    def finish(self, forest: Bagged, workers: Workers) -> Fitted:
        """What follows the growing: the choices on held-out rows, and out-of-bag predictions."""
        data, bags, threads = forest.data, forest.bags, workers.threads
        model = self.model_of(forest.part, data, threads)
        if self.quantiles:
            uncalibrated = Quantiles(leaf_targets(forest, threads), calibration_of([]))
            model = replace(model, quantiles=uncalibrated)
        if self._is_tuned and self.draws_units_alike and data.related is not None:
            # Related rows are in each other's bags, so a twin that draws them whole chooses.
            twin = replace(self, out_of_bag=False)._grown(data.grouped(), workers)
            model = model.tuned_like(twin.model)
        else:
            model = self._tuned(model, forest, threads)
        if not self.out_of_bag:
            return Fitted(model, data, bags)
        predicted = predict_out_of_bag(model.part, data.table, bags.drawn, threads)
        if isinstance(link := model.part.link, Calibration):
            weighted = data.with_weights(with_class_weights(self.class_weight, data.target))
            predicted = calibrated_apart(predicted, link.floors, weighted, self.seed)
        elif self.meets_total:
            predicted = shifted_apart(unlogged(data.target), predicted, data.groups)
        elif link is not None:
            predicted = link.apply(predicted)
        return Fitted(model, data, bags, predicted)

    def _tuned(self, model: Model, forest: Bagged, threads: int) -> Model:
        """With its shrinkage, its link, and its calibration of intervals."""
        calibrating = self.calibrate and forest.data.outputs.width > 1
        fixed = self._fixed_shrinkage
        quantiles, losses, depths = model.quantiles, None, []
        if fixed is None or calibrating:
            losses = ShrinkageLosses(forest, fixed, keep=calibrating)
        # One round serves all, since folds are costly.
        for found in self.validations(forest, threads) if losses or quantiles else ():
            if losses:
                losses.add(found, threads)
            if quantiles:
                fold = found.forest
                leaves = quantiles.leaves if fold is forest else leaf_targets(fold, threads)
                depths.append(depths_in(found, leaves, threads))
        held = losses.held_out() if losses else None
        link = fit_link(*held) if held else None
        part = replace(forest.part, shrinkage=losses.best() if losses else fixed or 0.0, link=link)
        regrow = partial(self._regrown, threads=threads)
        if self.meets_total:
            logs = held_out_scores(replace(forest, part=part), self.seed, regrow, threads)
            part = exponentiated(part, total_shift(unlogged(forest.data.target), logs))
        elif self.log_target:
            part = replace(part, link=Exp())
        if quantiles:
            horizons = horizons_of(forest, self.seed, regrow, threads)
            quantiles = Quantiles(quantiles.leaves, calibration_of(depths), horizons)
        return replace(model, parts=(part,), quantiles=quantiles)

    def validations(self, forest: Bagged, threads: int) -> Iterator[Validation]:
        weights = with_class_weights(self.class_weight, forest.data.target)
        return validations(forest, weights, self.seed, partial(self._regrown, threads=threads))

    def _regrown(self, data: Dataset, count: int, threads: int) -> Bagged:
        bags = self.bags(data)
        return Bagged(self.part_of(self.grow(data, bags, range(count), threads), data), data, bags)


@dataclass(frozen=True, kw_only=True)
class ExtraTrees(Forest):
    name = "extra-trees"
    title = "extra-trees forest"

    bootstrap: bool = switch(False)

    @property
    def random_cuts(self) -> bool:
        return True
