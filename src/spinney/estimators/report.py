"""`report`: a model's scores and workings on one HTML page."""

import warnings
from dataclasses import replace
from os import PathLike
from typing import Any

from sklearn.base import is_classifier

from spinney.core.threads import thread_count
from spinney.estimators.any_estimator import score_any_estimator
from spinney.estimators.evaluation import _check_refitting, _is_own, training_and_settings
from spinney.estimators.scorer import fitted_model
from spinney.estimators.scoring_task import Task
from spinney.learn.assess import NewRows, assess, assess_model, assess_test, design_for
from spinney.learn.fitting import fit
from spinney.reporting.evidence import FoldKeeper, from_new_rows
from spinney.reporting.page import Report, Source
from spinney.scoring.cautions import Urgent
from spinney.scoring.scorecard import Scorecard
from spinney.tables.target import encode_target
from spinney.tables.writing import replacing


def report(
    estimator: Any,
    X: Any,
    y: Any,
    path: str | PathLike[str],
    *,
    cv: Any = None,
    test: tuple[Any, Any] | None = None,
    groups: Any = None,
    time: Any = None,
    horizon: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Scorecard:
    """Score an estimator as `evaluate` does, write one HTML page on it, and return the scorecard.

    The page needs no network and runs no script. The keywords are those of `evaluate`. For an
    estimator that is not Spinney's own, it has the scores and their charts, but no importance,
    partial dependence or tree.
    """
    task = Task.of(
        X,
        y,
        cv=cv,
        test=test,
        groups=groups,
        time=time,
        horizon=horizon,
        sample_weight=sample_weight,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    # Opened first, so that a path that can't be written costs no fit.
    with replacing(path) as temporary:
        if task.prefit:
            needed = isinstance(groups, str) and groups in list(
                getattr(estimator, "feature_names_in_", ())
            )
            page = _of_fitted(estimator, X if needed else task.sample.X, task)
        else:
            copy = task.seeded_clone(estimator)
            _check_refitting(estimator, task)
            page = _of_own(copy, task) if _is_own(copy) else _of_other(copy, task)
        page.write(temporary)
    for caution in page.card.warnings:
        if isinstance(caution, Urgent):
            warnings.warn(str(caution), stacklevel=2)
    return replace(page.card, warnings=[str(caution) for caution in page.card.warnings])


def _of_own(estimator: Any, task: Task) -> Report:
    training, settings = training_and_settings(estimator, task)
    settings = replace(settings, out_of_bag=False, quantiles=False)
    threads = thread_count(settings.n_jobs)
    if task.test is not None:
        model = fit(training, settings).model
        new = NewRows.of(model, task.test.X, task.test.y, placing=task.test.placing)
        card = assess_test(model, training, new, task.sample.placing, threads)
        source = Source(len(new.table), training=("", len(training)))
        return Report.of(card, from_new_rows(model, card, new.table, threads), source)
    design = design_for(training, settings, task.plan)
    fitted = fit(training, replace(settings, out_of_bag=design.out_of_bag))
    keeper = FoldKeeper(fitted, training.table, design)
    card = assess(training, settings, design, fitted=fitted, on_fold=keeper)
    return Report.of(card, keeper.evidence(card, threads), Source(len(training)))


def _of_fitted(estimator: Any, X: Any, task: Task) -> Report:
    model, transformers = fitted_model(estimator)
    sample, threads = task.sample, thread_count(task.n_jobs)
    for transformer in transformers:
        X = transformer.transform(X)
    new = NewRows.of(model, X, sample.y, sample.weights, sample.placing)
    card = assess_model(model, new, threads)
    return Report.of(card, from_new_rows(model, card, new.table, threads), Source(len(new.table)))


def _of_other(estimator: Any, task: Task) -> Report:
    card, sample = score_any_estimator(estimator, task), task.sample
    names = encode_target(sample.y, len(sample), classify=is_classifier(estimator)).outputs.names
    source = Source(len(sample))
    if task.test is not None:
        source = Source(len(task.test), training=("", len(sample)))
    return Report(card, names, type(estimator).__name__, source)
