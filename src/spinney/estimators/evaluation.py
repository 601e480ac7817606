"""`evaluate`: a scorecard for any scikit-learn estimator."""

import warnings
from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from spinney.core.threads import thread_count
from spinney.estimators.any_estimator import score_any_estimator
from spinney.estimators.scorer import fitted_model
from spinney.estimators.scoring_task import Task
from spinney.learn.assess import NewRows, assess, assess_model, assess_test, design_for
from spinney.learn.fitting import fit
from spinney.learn.settings import Settings
from spinney.learn.training import Training
from spinney.scoring.cautions import Urgent
from spinney.scoring.scorecard import Scorecard
from spinney.tables.target import encode_groups


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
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
    """Score clones of an estimator on rows they never saw, against their training mean.

    With neither `cv` nor `test`, the design is forward in time if `time` is given, out-of-bag
    for a Spinney forest that bootstraps with equal weights, and otherwise ten folds
    (leave-one-out below 30 rows).

    Parameters
    ----------
    cv : a fold count, "loo", "oob", a splitter, or "prefit"
        "prefit" scores a fitted Spinney model on the new rows `X` and `y`.
    test : (X_test, y_test)
        Fit on all of `X`, and score these rows.
    groups : an array or a column name
        Rows of one group are held out together. A named column is not a feature.
    time : an array or a column name
        Each of the last eight blocks of time is predicted from all before it.
    horizon : a length such as "1mo", or a number if the times are numbers
        The length of those blocks. By default the distinct times are cut into nine.
    sample_weight : an array
        Weighs the rows of `X` in fitting, in the baseline and in the score.
    n_jobs : int
        Threads for a Spinney model; folds fitted at once for any other.
    random_state : int
        Seeds the folds, and the estimator where its own `random_state` is None.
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
    if task.prefit:
        # A model that was fitted with the group column still needs it.
        needed = isinstance(groups, str) and groups in list(
            getattr(estimator, "feature_names_in_", ())
        )
        card = _score_fitted(estimator, X if needed else task.sample.X, task)
    else:
        copy = task.seeded_clone(estimator)
        _check_refitting(estimator, task)
        card = _score_own(copy, task) if _is_own(copy) else score_any_estimator(copy, task)
    for caution in card.warnings:
        if isinstance(caution, Urgent):
            warnings.warn(str(caution), stacklevel=2)
    return replace(card, warnings=[str(caution) for caution in card.warnings])


def training_and_settings(estimator: Any, task: Task) -> tuple[Training, Settings]:
    """What a Spinney estimator would be fitted with for this task."""
    sample, settings = task.sample, estimator._settings()
    training = estimator._training(sample.X, sample.y, sample_weight=sample.weights)
    training = replace(training, groups=encode_groups(sample.placing.groups, len(training)))
    return training, settings if task.n_jobs is None else replace(settings, n_jobs=task.n_jobs)


def _is_own(estimator: Any) -> bool:
    # A user's subclass may fit or predict in its own way, so it goes by the protocol.
    methods = (getattr(type(estimator), name, None) for name in ("fit", "predict"))
    return all(getattr(method, "__module__", "").startswith("spinney.") for method in methods)


def _check_refitting(estimator: Any, task: Task) -> None:
    if task.test is not None:
        return
    if isinstance(estimator, FrozenEstimator):
        raise ValueError(
            "A FrozenEstimator can't be refitted without the scored rows. Give its training rows "
            "as X and y, and new rows as test."
        )
    if task.plan.cv is not None:
        return
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return
    warnings.warn(
        "The estimator is already fitted, but clones of it are being refitted on these rows. "
        'To score a fitted Spinney model on new rows, pass cv="prefit".',
        stacklevel=3,
    )


def _score_own(estimator: Any, task: Task) -> Scorecard:
    training, settings = training_and_settings(estimator, task)
    if task.test is None:
        return assess(training, settings, design_for(training, settings, task.plan))
    model = fit(training, replace(settings, out_of_bag=False, quantiles=False)).model
    new = NewRows.of(model, task.test.X, task.test.y, placing=task.test.placing)
    return assess_test(model, training, new, task.sample.placing, thread_count(settings.n_jobs))


def _score_fitted(estimator: Any, X: Any, task: Task) -> Scorecard:
    model, transformers = fitted_model(estimator)
    sample = task.sample
    for transformer in transformers:
        X = transformer.transform(X)
    new = NewRows.of(model, X, sample.y, sample.weights, sample.placing)
    return assess_model(model, new, thread_count(task.n_jobs))
