"""`evaluate` and `report`: a scorecard, and a page, for any scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from spinney.base.files import replacing
from spinney.base.messages import Urgent, warn
from spinney.base.threads import thread_count
from spinney.estimators.arguments import Keywords, Request, Sample
from spinney.estimators.base import Estimator
from spinney.estimators.other_estimators import score_any_estimator, was_fitted_to
from spinney.estimators.scorer import PREDICTING, final_estimator, overrides
from spinney.evaluation.fit_and_score import Evaluation, design_for, fit_and_score, score_model
from spinney.evaluation.training_rows import are_training_rows
from spinney.learn.workers import Workers
from spinney.scoring.measures import with_cut_off
from spinney.scoring.scorecard import Scorecard, held_out_of, with_warnings
from spinney.scoring.table_cautions import require_no_sorting_id
from spinney.tables.dataset import Dataset, new_rows

_UNKNOWN_CUT_OFF = (
    "The estimator has no one cut-off on its probabilities, so the accuracy and the confusion "
    "matrix are those of the likeliest class, and not of its predict."
)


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
    baseline: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Scorecard:
    """Score clones of an estimator on rows they never saw, against their training mean.

    With neither `cv` nor `test`, the design is forward in time if `time` is given, out-of-bag
    for a Spinney forest that bootstraps with equal weights, and otherwise ten folds
    (leave-one-out below 30 rows). Copies, subjects and series are held out together. A fitted
    Spinney model that is given other rows than its own is scored as it is.

    Parameters
    ----------
    estimator : a Spinney model, or any scikit-learn estimator or pipeline
        It is left as it was.
    X : a table or an array
        The columns to predict from.
    y : a column
        The target.
    cv : a fold count, "loo", "oob", a splitter, or "prefit"
        "prefit" scores a fitted Spinney model on the new rows `X` and `y`. With `time`, a count
        is the number of blocks to score.
    test : a pair
        Fit on all of `X`, and score the rows in `(X_test, y_test)`.
    groups : an array or a column name
        Rows of one group are held out together. A named column is not a feature.
    time : an array or a column name
        Each of the last eight blocks of time is predicted from all before it, and the model is
        also judged against a naive forecast.
    horizon : a length such as "1mo", or a number if the times are numbers
        The length of those blocks. By default the distinct times are cut into nine.
    baseline : an array or a column name
        Your own forecast of each scored row, to beat in place of the training mean. For classes
        it holds labels, or the probability of the positive one of two. A named column is not a
        feature.
    sample_weight : an array
        Weighs the rows of `X` in fitting, in the baseline and in the score.
    n_jobs : int
        Threads for a Spinney model, in place of its own; folds fitted at once for any other.
    random_state : int
        Seeds the folds, and the estimator where its own `random_state` is None.
    """
    given = Keywords(cv, test, groups, time, horizon, sample_weight, n_jobs, random_state, baseline)
    return _announced(_evaluated(estimator, Request.of(X, y, given)).card)


def report(
    estimator: Any,
    X: Any,
    y: Any,
    path: str | PathLike[str] | None = None,
    title: str | None = None,
    *,
    cv: Any = None,
    test: tuple[Any, Any] | None = None,
    groups: Any = None,
    time: Any = None,
    horizon: Any = None,
    baseline: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Scorecard:
    """Score an estimator as `evaluate` does, make one HTML page on it, and return the scorecard.

    The page is written to `path`, or without one is shown in the notebook. It needs no network and
    runs no script. `title` is its heading, and the other keywords are those of `evaluate`. For an
    estimator that is not Spinney's own, it has the scores and their charts, but no importance,
    partial dependence or tree.
    """
    given = Keywords(cv, test, groups, time, horizon, sample_weight, n_jobs, random_state, baseline)
    request = Request.of(X, y, given)
    if is_classifier(estimator) and np.shape(y)[1:] > (1,):
        raise ValueError(
            f"y has {np.shape(y)[1]} columns of classes, but a report is for one. Write one for "
            "each, or use evaluate."
        )
    if not isinstance(title, str | None):
        raise TypeError(f"title must be text, not {title!r}.")
    from spinney.reporting import notebook
    from spinney.reporting.page import Report, Source

    rows, new = len(request.sample), request.test

    def scored() -> Report:
        result = _evaluated(estimator, request, explain=True)
        source = Source(rows) if new is None else Source(len(new), training=("", rows))
        if result.evidence is None:
            names = held_out_of(result.card).target.outputs.names
            return Report(result.card, names, type(estimator).__name__, source, title=title)
        return Report.of(result, source, title)

    # The page's place is found first, so that having none costs no fit.
    if path is None:
        show, page = notebook.viewer(), scored()
        show(page.html())
    else:
        with replacing(path) as temporary:
            page = scored()
            page.write(temporary)
    return _announced(page.card)


def _evaluated(estimator: Any, request: Request, *, explain: bool = False) -> Evaluation:
    if request.prefit:
        return _score_fitted(estimator, request)
    copy = request.seeded_clone(estimator)
    if (scored := _instead_of_refitting(estimator, request)) is not None:
        return scored
    # A user's subclass that fits or predicts in its own way goes by the protocol.
    if not isinstance(copy, Estimator) or overrides(copy, "fit", *PREDICTING):
        return Evaluation(_with_final_cut_off(score_any_estimator(copy, request), copy))
    threshold = vars(copy).get("threshold")
    learner, data, test = (
        copy._learner().for_scoring(),
        _dataset(copy, request.sample),
        request.test,
    )
    workers = copy._workers() if request.n_jobs is None else Workers(thread_count(request.n_jobs))
    if test is None:
        if request.plan.is_open(data.placing):
            require_no_sorting_id(data)
        design = design_for([learner], data, request.plan)
        result = fit_and_score(learner, data, design, workers, explain=explain)
        return result.with_threshold(threshold)
    new = new_rows(data.schema, data.outputs, test.X, test.y, placing=test.placing)
    new = new.with_baseline(test.baseline, (data.outputs, data.target.mean()))
    return fit_and_score(learner, data, new, workers).with_threshold(threshold)


def _with_final_cut_off(card: Scorecard, estimator: Any) -> Scorecard:
    """With the cut-off and class of the classifier that ends the pipelines and searches."""
    tuned = False
    while isinstance(estimator, Pipeline | FrozenEstimator) or _is_search(estimator):
        tuned |= _is_search(estimator) and _tunes_cut_off(estimator)
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.estimator
    own = vars(estimator) if isinstance(estimator, Estimator) else {}
    threshold, positive = own.get("threshold"), own.get("positive")
    if isinstance(estimator, FixedThresholdClassifier) and card.classes is not None:
        positive = card.classes[-1] if estimator.pos_label is None else estimator.pos_label
        threshold = None if estimator.threshold == "auto" else estimator.threshold
        tuned |= estimator.response_method == "decision_function"
    if tuned or isinstance(estimator, TunedThresholdClassifierCV):
        return with_warnings(with_cut_off(card, None, positive), [_UNKNOWN_CUT_OFF])
    return with_cut_off(card, threshold, positive)


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def _tunes_cut_off(search: Any) -> bool:
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", {})
    names = (name for grid in ([grids] if isinstance(grids, Mapping) else grids) for name in grid)
    return any(name.rpartition("__")[2] == "threshold" for name in names)


def _dataset(estimator: Estimator, sample: Sample) -> Dataset:
    if sample.removed and np.ndim(estimator.categorical_features) == 1:
        given = estimator.categorical_features
        estimator.categorical_features = [name for name in given if name not in sample.removed]
    data = estimator._dataset(sample.X, sample.y, sample.weights)
    return replace(data, placing=sample.placing).with_baseline(sample.baseline)


def _announced(card: Scorecard) -> Scorecard:
    """The card as the user gets it, once its urgent warnings have been raised as well."""
    for caution in card.warnings:
        if isinstance(caution, Urgent):
            warn(str(caution))
    return replace(card, warnings=[str(caution) for caution in card.warnings])


def _instead_of_refitting(estimator: Any, request: Request) -> Evaluation | None:
    """A fitted model's own score, if it was given new rows and no way to hold rows out."""
    if request.test is not None:
        return None
    if isinstance(estimator, FrozenEstimator):
        raise ValueError(
            "A FrozenEstimator can't be refitted without the scored rows. Give its training rows "
            "as X and y, and new rows as test."
        )
    if request.plan.cv is not None or request.plan.horizon is not None or not _is_fitted(estimator):
        return None
    to_refit = "To score clones that are fitted to these rows, pass an unfitted one, or cv."
    if not isinstance(estimator, Estimator) or overrides(estimator, "fit", *PREDICTING):
        if was_fitted_to(estimator, request):
            return None
        raise ValueError(
            f"This {type(estimator).__name__} was fitted to other rows, or fits differently each "
            f"time. {to_refit} To score it on new rows, pass its training rows as X and y and the "
            'new ones as test, or cv="prefit" if it ends in a Spinney model.'
        )
    try:
        new = _new_rows(estimator, request.sample)
    except ValueError as error:
        raise ValueError(f"The fitted model can't score these rows. {error} {to_refit}") from None
    if are_training_rows(estimator.model_, new):
        return None
    return score_model(estimator.model_, new, _threads(estimator, request))


def _threads(estimator: Estimator, request: Request) -> int:
    return estimator._threads if request.n_jobs is None else thread_count(request.n_jobs)


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return bool(get_tags(estimator).requires_fit)


def _score_fitted(estimator: Any, request: Request) -> Evaluation:
    final = final_estimator(estimator)[0]
    if overrides(final, *PREDICTING):
        raise TypeError(
            f'{type(final).__name__} predicts in its own way, which cv="prefit" would ignore. '
            "Use r2_oos_scorer(estimator, X, y), or give the new rows as test."
        )
    new = _new_rows(estimator, request.sample)
    return score_model(final.model_, new, _threads(final, request))


def _new_rows(estimator: Any, sample: Sample) -> Dataset:
    final, transformers = final_estimator(estimator)
    model, X = final.model_, sample.for_columns(getattr(estimator, "feature_names_in_", ()))
    for transformer in transformers:
        X = transformer.transform(X)
    new = new_rows(model.schema, model.outputs, X, sample.y, sample.weights, sample.placing)
    return new.with_baseline(sample.baseline, (model.outputs, model.baseline))
