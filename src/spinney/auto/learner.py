"""Auto: a few boosters on derived columns, tuned and scored on the same folds, and blended."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spinney.auto.encoding import Encoded, encoded
from spinney.auto.intervals import held_out_bounds, spread_of
from spinney.auto.members import Member, members_for
from spinney.auto.trend import detrended, with_trend
from spinney.auto.trials import Trials
from spinney.base.arrays import Floats
from spinney.base.messages import counted
from spinney.base.progress import Progress, in_steps
from spinney.evaluation.evidence import FoldModel
from spinney.evaluation.fit_and_score import design_for
from spinney.evaluation.folds import CrossFit, CrossFitter, side_by_side
from spinney.learn.learner import Fitted, switch
from spinney.learn.logarithm import exponentiated, logged, require_positive, total_shift
from spinney.learn.preparing import Preparing
from spinney.learn.workers import ONE_THREAD, Workers
from spinney.model.boosted import Boosted
from spinney.model.model import Model
from spinney.scoring.designs import Design, Plan
from spinney.scoring.held_out import HeldOut, pool_folds
from spinney.tables.dataset import Dataset, Placing

# A fit of all the rows can use more rounds than a fold's.
_MORE_ROUNDS = 1.15
# More scored rows than this, from many units, would change no choice and hardly narrow a score.
_ENOUGH_ROWS = 50_000
# On more cells, a booster makes good use of all the threads by itself.
_CELLS_SIDE_BY_SIDE = 2**21
_LARGEST_TARGET = 1e305


@dataclass(frozen=True, kw_only=True)
class Auto(CrossFitter):
    name = "auto"
    title = "blend"
    ensemble = True
    default_folds = 5
    folds_side_by_side = True
    to_shrink = "use --model boost, and limit its rounds"

    log_target: bool = switch(False)

    @property
    def reads_text(self) -> bool:
        return True

    @classmethod
    def describe(cls, model: Model) -> str:
        size = f"{counted(len(model.parts), 'booster')}, {counted(model.tree_count, 'tree')}"
        return f"{cls.title} of {size}{Preparing.preparation(model)}"

    def check(self, data: Dataset) -> None:
        super().check(data)
        if len(data.outputs) > 1:
            raise ValueError(
                f"Auto predicts one column, but y has {len(data.outputs)}. Fit one for each, or a "
                "forest for them all."
            )
        if len(data.with_weight()) < 2:
            raise ValueError("Auto holds rows out, so it can't learn from 1 sample. Give more.")
        if self.log_target:
            require_positive(data.target)
        elif (size := np.abs(data.with_weight().target.values).max()) > _LARGEST_TARGET:
            raise ValueError(
                f"The target is as large as {size:g}, but beyond {_LARGEST_TARGET:g} Auto's sums "
                "would overflow. Divide it by a constant first."
            )

    def trimmed(self, design: Design) -> Design:
        scored = np.cumsum([len(fold.test) for fold in design.folds])
        kept = 1 + int(np.searchsorted(scored, _ENOUGH_ROWS))
        if kept >= len(scored) or not self.can_score_on(replace(design, folds=design.folds[:1])):
            return design
        name = f"{design.name} ({kept} of the folds)"
        shuffled = design.shuffled and self.trimmed(design.shuffled)
        return replace(design, name=name, folds=design.folds[:kept], shuffled=shuffled)

    def fit(
        self, data: Dataset, workers: Workers = ONE_THREAD, progress: Progress | None = None
    ) -> Fitted:
        self.check(data)
        rows = data if _can_be_parted(data) else replace(data, placing=Placing())
        design = design_for([self], rows, Plan(seed=self.seed))
        trying, refitting = in_steps(progress, 2)
        return Fitted(self._blend(rows, design, workers, trying).model(refitting), data)

    def cross_fit(
        self, data: Dataset, design: Design, workers: Workers, progress: Progress | None
    ) -> CrossFit:
        blend = self._blend(data, design, workers, progress)
        return CrossFit(blend.with_bounds(blend.held_out()), blend.fold_models(), blend.model)

    def _blend(
        self, data: Dataset, design: Design, workers: Workers, progress: Progress | None
    ) -> "_Blend":
        self.check(data)
        rows = _with_plain_weights(logged(data) if self.log_target else data)
        members = members_for(rows.with_weight(), self.seed)
        trials = Trials.of(members, rows, design, workers, progress)
        return _Blend(self, data, rows, design, members, trials, workers.threads)


def _can_be_parted(data: Dataset) -> bool:
    """A fold of another design may have been left with one time, or one group."""
    placing = data.with_weight().placing
    keys = placing.groups if placing.times is None else placing.times.values
    return keys is None or bool(keys.min() < keys.max())


def _with_plain_weights(data: Dataset) -> Dataset:
    """With a mean of 1, and rounded, so that the weights' unit changes nothing."""
    weights = None
    if data.weights is not None:
        shares = data.weights / data.weights.max()
        weights = (shares / shares[shares > 0].mean()).astype(np.float32).astype(np.float64)
        # Rounding must not take a row's weight away.
        weights[(weights == 0) & (data.weights > 0)] = np.finfo(np.float32).tiny
    return data.restated(target=replace(data.target, weights=weights))


@dataclass(frozen=True, eq=False)
class _Blend:
    """`data` is the user's, and `rows` are the same as the members learn them."""

    auto: Auto
    data: Dataset
    rows: Dataset
    design: Design
    members: Sequence[Member]
    trials: Trials
    threads: int

    def held_out(self) -> HeldOut:
        # A prediction that overflows is refused when it is pooled.
        with np.errstate(all="ignore"):
            return self._pooled(list(self.trials.blended(logs=self.auto.log_target)))

    def with_bounds(self, held: HeldOut) -> HeldOut:
        if held.target.outputs.classes is not None:
            return held
        auto, wide = self.auto, self.rows.with_weight().restated(self._encoded.table)
        low, high = held_out_bounds(
            wide, self._unshifted(), auto.log_target, auto.seed, self.threads
        ).T
        predicted = held.predicted[:, 0]
        return replace(held, bounds=np.c_[np.minimum(low, predicted), np.maximum(high, predicted)])

    def _unshifted(self) -> HeldOut:
        blended = self.trials.blended(logs=self.auto.log_target)
        return pool_folds(self.data.target, self.design, blended)

    @cached_property
    def _encoded(self) -> Encoded:
        """All the rows, with the columns that the members which have weight read."""
        pairs = zip(self.members, self.trials.weights, strict=True)
        combine = any(member.view == "combined" for member, weight in pairs if weight)
        return encoded(self.rows.with_weight(), self.auto.seed, combine=combine)

    def _pooled(self, predicted: list[Floats]) -> HeldOut:
        """The folds' predictions with any shift, each beside its baseline."""
        if self.auto.log_target:
            pairs = zip(predicted, self._shifts(predicted), strict=False)
            predicted = [own * np.exp(shift) for own, shift in pairs]
        return pool_folds(self.data.target, self.design, predicted)

    def _shifts(self, predicted: Sequence[Floats]) -> list[Floats]:
        """For each fold, the shift that meets the others' total; and last, that for all."""
        target = self.data.target.take(np.concatenate([fold.held for fold in self.trials.folds]))
        logs, owners = np.log(np.vstack(predicted)), np.arange(len(predicted))
        owners = np.repeat(owners, list(map(len, predicted)))[:, None]
        left_out = range(len(predicted) + 1) if len(predicted) > 1 else (1, 1)
        return [total_shift(target, np.where(owners == fold, np.nan, logs)) for fold in left_out]

    def _in_own_units(self, parts: Sequence[Boosted], fold: int) -> tuple[Boosted, ...]:
        kept = tuple(part for part in parts if part.weight)
        if not self.auto.log_target:
            return kept
        return tuple(exponentiated(part, self._blend_shifts[fold]) for part in kept)

    @cached_property
    def _blend_shifts(self) -> list[Floats]:
        return self._shifts(list(self.trials.blended(logs=True)))

    def fold_models(self) -> list[FoldModel]:
        outputs, mean = self.data.outputs, self.data.target.mean()
        models = []
        for number, fold in enumerate(self.trials.folds):
            own, parts = fold.features, self._in_own_units(fold.parts, number)
            model = Model(own.own, outputs, parts, Auto.name, mean, "", derived=own.derived)
            models.append(FoldModel(model, fold.held))
        return models

    def model(self, progress: Progress | None) -> Model:
        """The members that have weight, grown again on all the rows."""
        trials, rows = self.trials, self.rows.with_weight()
        chosen = [
            (member.with_rounds(math.ceil(_MORE_ROUNDS * rounds)), weight)
            for member, rounds, weight in zip(
                self.members, trials.rounds, trials.weights.tolist(), strict=True
            )
            if weight
        ]
        found = self._encoded
        wide = rows.restated(found.table)
        level = detrended(wide, found.trend)

        def grown(choice: tuple[Member, float], workers: Workers, step: Progress) -> Boosted:
            member, weight = choice
            part = member.grown(level, found.widths[member.view], None, workers.threads, step)
            return replace(with_trend(part, found.trend), weight=weight)

        at_once = len(chosen) if found.table.values.size < _CELLS_SIDE_BY_SIDE else 1
        steps = in_steps(progress, len(chosen))
        parts = list(side_by_side(grown, chosen, at_once, self.threads, steps))
        first, *others = self._in_own_units(parts, -1)
        model = self.auto.model_of(first, self.data, self.threads, members=self._standings())
        model = replace(model, parts=(first, *others), derived=found.features.derived)
        if rows.outputs.classes is not None:
            return model
        probe = self.members[-1].with_rounds(trials.rounds[-1])
        width = found.widths[probe.view]
        spread = spread_of(model, wide, self._unshifted(), probe, width, self.threads)
        return replace(model, spread=spread)

    def _standings(self) -> list[dict[str, Any]]:
        standings = []
        for at, member in enumerate(self.members):
            own = [fold[at] for fold in self.trials.predicted]
            held = self._pooled(list(map(np.exp, own)) if self.auto.log_target else own)
            weight, skill = self.trials.weights[at], 1 - held.losses.ratio()
            standings.append({"member": member.name, "skill": skill, "weight": weight})
        return standings
