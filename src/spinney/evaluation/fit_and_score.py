"""The one way to fit a learner and score it, and to score a model that is already fitted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from spinney.base.progress import progress_bar
from spinney.evaluation import evidence
from spinney.evaluation.evidence import Evidence
from spinney.evaluation.folds import CrossFitter, cross_validate
from spinney.evaluation.intervals import new_row_bounds, out_of_bag_bounds
from spinney.evaluation.training_rows import without_training_rows
from spinney.learn.learner import Fitted, Learner
from spinney.learn.workers import ONE_THREAD, Workers
from spinney.model.model import Model
from spinney.scoring.cautions import CLASS_WEIGHTS, QUANTILE_LOSS
from spinney.scoring.designs import Design, Plan, choose_design, keeping_together
from spinney.scoring.held_out import HeldOut, hold_out_rows
from spinney.scoring.measures import make_scorecard, with_cut_off
from spinney.scoring.naive import with_naive
from spinney.scoring.scorecard import Scorecard, held_out_of, with_warnings
from spinney.scoring.table_cautions import table_cautions
from spinney.tables.dataset import UNPLACED, Dataset
from spinney.tables.positive import named_positive

if TYPE_CHECKING:
    from spinney.cluster.parts import Partitioned


@dataclass(frozen=True, eq=False)
class Evaluation:
    card: Scorecard
    # The fitted model, and a way to ask about the scored rows. Folds alone leave none.
    evidence: Evidence | None = None

    @property
    def model(self) -> Model:
        assert self.evidence is not None
        return self.evidence.model

    def with_threshold(self, threshold: Any) -> Evaluation:
        """With this cut-off in the card, and in the model."""
        found = self.evidence
        if found is not None:
            found = replace(found, model=found.model.with_threshold(threshold))
        positive = named_positive(held_out_of(self.card).target.outputs)
        return Evaluation(with_cut_off(self.card, threshold, positive), found)


def design_for(learners: Sequence[Learner], data: Dataset, plan: Plan) -> Design:
    """One design that suits all these learners, so that their scores can be compared."""
    bags_suit = all(learner.bags_suit(data) for learner in learners)
    plan = replace(plan, default_folds=max(learner.default_folds for learner in learners))
    design = choose_design(plan, data.target, data.placing, bags_suit=bags_suit)
    if plan.is_open(data.placing) and data.related is not None:
        bags_suit = bags_suit and all(learner.draws_units_alike for learner in learners)
        design = keeping_together(design, data.related, plan, data.target, bags_suit=bags_suit)
    return learners[0].trimmed(design) if len(learners) == 1 and plan.cv is None else design


def fit_and_score(
    learner: Learner,
    data: Dataset | Partitioned,
    on: Design | Dataset | None = None,
    workers: Workers = ONE_THREAD,
    *,
    explain: bool = False,
    model: Model | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Score the learner `on` a design's held-out rows, or on new rows coded as `data` is.

    Without `on`, the data decide. Only with `explain` is there sure to be evidence: the learner is
    then fitted to all the rows as well, unless that `model` is given.
    """
    if isinstance(data, Dataset):
        learner = learner.settled(data, workers.threads)
    if isinstance(on, Dataset):
        model = _fit(learner, data, workers, verbose).model
        return score_model(model, on, workers.threads, data if isinstance(data, Dataset) else None)
    if not isinstance(data, Dataset):
        return _in_parts(learner, data, workers, explain, verbose)
    design, shuffled_skill = on or design_for([learner], data, Plan()), None
    threshold = None if model is None else model.threshold
    if design.out_of_bag:
        rows = data if design.shuffled is None else data.grouped()
        fitted = _fit(learner, rows, workers, verbose, out_of_bag=True)
        held = replace(fitted.held_out(), design=design, threshold=threshold)
        held = replace(held, bounds=out_of_bag_bounds(fitted, held, workers.threads))
        if design.shuffled is not None:
            # Related rows only say how to score and tune. The model's own trees draw rows.
            plain = _fit(learner, data.ungrouped(), workers, verbose, out_of_bag=True)
            shuffled_skill = 1 - plain.held_out().losses.ratio()
            model = model or plain.model.tuned_like(fitted.model)
        card = replace(_scorecard(held, learner.settings(), data), shuffled_skill=shuffled_skill)
        if not explain:
            return Evaluation(card)
        return Evaluation(card, evidence.from_bags(fitted, card, workers.threads, model))
    if design.shuffled is not None:
        alone = fit_and_score(learner, data.ungrouped(), design.shuffled, workers, verbose=verbose)
        shuffled_skill = alone.card.skill
    if isinstance(learner, CrossFitter) and learner.can_score_on(design):
        with progress_bar(f"Scoring {learner.name}", verbose) as progress:
            held, folds, refit = learner.cross_fit(data, design, workers, progress)
        if model is None and explain:
            with progress_bar("Fitting", verbose) as progress:
                model = refit(progress)
    else:
        model = model or (_fit(learner, data, workers, verbose).model if explain else None)
        kept = 0 if model is None else evidence.trees_to_keep(model, len(design.folds))
        held, folds = cross_validate(learner, data, design, workers, kept, verbose=verbose)
    held = replace(held, threshold=threshold)
    card = replace(_scorecard(held, learner.settings(), data), shuffled_skill=shuffled_skill)
    if model is None:
        return Evaluation(card)
    return Evaluation(card, evidence.from_folds(model, folds, card, data.table, workers.threads))


def _in_parts(
    learner: Learner, data: Partitioned, workers: Workers, explain: bool, verbose: bool
) -> Evaluation:
    """A table in parts is scored on a random sample."""
    threads = workers.threads
    with progress_bar("Fitting", verbose) as progress:
        fitted = data.fit(learner, threads, progress, out_of_bag=True)
    if fitted.data.related is None:
        card = _scorecard(fitted.held_out(), learner.settings(), fitted.data)
        if not explain:
            return Evaluation(card)
        if fitted.boosters is not None:
            return Evaluation(card, evidence.from_parts(fitted, fitted.boosters, card, threads))
        return Evaluation(card, evidence.from_bags(fitted, card, threads))
    # Related rows are in every part, so only a model of the sample can leave them out.
    learner = learner.settled_like(fitted.model)
    design = design_for([learner], fitted.data, Plan())
    design = replace(design, name=f"{design.name} on a random sample")
    workers = workers if learner.folds_side_by_side else Workers(threads)
    return fit_and_score(learner, fitted.data, design, workers, explain=explain, model=fitted.model)


def _fit(
    learner: Learner,
    data: Dataset | Partitioned,
    workers: Workers,
    verbose: bool,
    *,
    out_of_bag: bool = False,
) -> Fitted:
    with progress_bar("Fitting", verbose) as progress:
        if not isinstance(data, Dataset):
            return data.fit(learner, workers.threads, progress)
        return (learner.with_out_of_bag() if out_of_bag else learner).fit(data, workers, progress)


def score_model(
    model: Model, new: Dataset, threads: int = 1, training: Dataset | None = None
) -> Evaluation:
    """Score against the model's stored baseline. `training` has its own rows, if they are known."""
    predicted = model.predict(new.table, threads)
    earlier = UNPLACED if training is None else training.placing
    held = hold_out_rows(new.target, predicted, model.baseline, new.placing, earlier)
    bounds = new_row_bounds(model, new.table, threads)
    held = replace(
        held, threshold=model.threshold, bounds=None if bounds is None else bounds[held.rows]
    )
    sketch = model.sketch if training is None else training.sketch()
    held = without_training_rows(held, new, model.fingerprint, sketch)
    card = _scorecard(held, model.settings, new, training)
    return Evaluation(card, evidence.from_new_rows(model, card, new.table, threads))


def _scorecard(
    held: HeldOut, settings: Mapping[str, Any], data: Dataset, training: Dataset | None = None
) -> Scorecard:
    """`held` is about the rows of `data`. `training` has the model's, if they are known others."""
    card = with_naive(make_scorecard(replace(held, given=data.placing.baseline)), data, training)
    shifted = [CLASS_WEIGHTS] * (settings.get("class_weight") is not None)
    if settings.get("loss") == "quantile" and settings.get("quantile") != 0.5:
        shifted.append(QUANTILE_LOSS)
    return with_warnings(card, [*shifted, *table_cautions(card, training or data)])
