"""`evaluate`: a scorecard for any scikit-learn estimator."""

from typing import Any

from spinney.estimators.any_estimator import score_any_estimator
from spinney.estimators.dispatch import Ways, announced, dispatch
from spinney.estimators.scoring_task import Keywords, Task
from spinney.learn.assess import assess
from spinney.scoring.scorecard import Scorecard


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
    given = Keywords(cv, test, groups, time, horizon, sample_weight, n_jobs, random_state)
    ways: Ways[Scorecard] = Ways(lambda scored, _: scored.card, assess, score_any_estimator)
    return announced(dispatch(estimator, Task.of(X, y, given), ways))
