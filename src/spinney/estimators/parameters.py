"""An estimator's parameters: their descriptions, and the way to a learner's settings and back."""

import inspect
import os
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from joblib.parallel import get_active_backend

from spinney.base.arrays import Array
from spinney.base.json_values import plain
from spinney.base.threads import thread_count
from spinney.estimators.scored_boost import ScoredBoost
from spinney.learn import losses
from spinney.learn.boost import Boost
from spinney.learn.learner import Learner, refusal
from spinney.model.averaged import Averaged
from spinney.model.model import Model
from spinney.tables.positive import named_positive, with_positive

# The parameters that are no setting of a learner are saved among its settings, under this key.
_RECORD = "estimator"
Class = TypeVar("Class", bound=type)

_MEANINGS = {
    "n_estimators": "The number of trees.",
    "criterion": 'The loss that a split reduces. For classes "gini", or "entropy" (also called '
    '"log_loss"); for numbers "squared_error", "absolute_error" or "poisson".',
    "splitter": '"best" finds each column\'s best cut; "random" draws one.',
    "max_depth": "The most tests on the way to a leaf, or None for no limit.",
    "min_samples_split": "The fewest rows in a node that is split: a count, or a share of all.",
    "min_samples_leaf": "The fewest rows in a leaf: a count, or a share of all.",
    "min_weight_fraction_leaf": "The least share of the total weight in a leaf.",
    "max_features": 'How many columns each node tries: a count, a share, "sqrt", "log2", or None '
    "for all. It tries more if those can't split it.",
    "max_leaf_nodes": "Grow the best split first, and stop at this many leaves.",
    "min_impurity_decrease": "The least that a split must gain, per unit of the total weight.",
    "bootstrap": "Whether each tree draws its rows with replacement, or takes them all.",
    "oob_score": "Whether to score each row by the trees that didn't draw it, giving `oob_score_` "
    "and `oob_prediction_` or `oob_decision_function_`. A function `(y_true, y_pred)` replaces "
    "R2 or accuracy; it gets classes as positions in `classes_`.",
    "n_jobs": "The number of threads: None is one, and -1 all cores. It never changes the result.",
    "random_state": "A seed, a numpy RandomState or Generator, or None to draw a seed from "
    "numpy's global state.",
    "verbose": "Above 0, fitting shows a progress bar on standard error.",
    "warm_start": "Whether `fit` keeps the trees it has, and adds more up to `n_estimators`.",
    "class_weight": "A weight for each class: a dict (a list of them for several outputs), or "
    '"balanced" for equal totals. In a forest, "balanced_subsample" balances each draw of rows.',
    "ccp_alpha": "Prune each branch that gains less than this for each leaf it adds. In a single "
    'tree, "cv" chooses it by cross-validation, with the one-standard-error rule.',
    "max_samples": "How many rows each tree draws: a count, a share of the rows, or None for as "
    "many as there are.",
    "monotonic_cst": "For each column, 1 if the prediction may only rise with it, -1 if it may "
    "only fall, or 0; or a dict of those by column name. For one output, or the second of two "
    "classes.",
    "categorical_features": "Names or positions of columns to treat as categories, besides text, "
    "Boolean and categorical ones.",
    "positive": "The class that cut-offs, rules and plots are about. None takes yes, true or 1 of "
    "such a pair, and otherwise the rarer of two classes.",
    "threshold": "The cut-off, for two classes: `predict` gives the positive one where its "
    "probability is at least this. None gives the likeliest. Changing it needs no refit.",
    "shrinkage": "Pull each node towards its parent, the more so the fewer rows it has. This "
    'helps on noisy targets. "auto" chooses the strength out-of-bag.',
    "quantiles": "Keep what `predict_quantiles` and `predict_interval` need. The model then holds "
    "the training targets.",
    "calibrate": "Whether to bend the trees' mean so that probabilities come true at their own "
    "rate, as judged out-of-bag.",
    "derive": "Whether dates also give calendar columns, and free text a score. Importance and "
    "SHAP values are still for the columns of X.",
    "log_target": "Whether to fit the logarithm of a target above 0. Predictions are in its own "
    "units, scaled so that those of held-out rows add up to the true total.",
    "confidence": "Above 0 and at most 0.5. The lower it is, the more is pruned.",
    "min_cases": "A split needs two branches with at least this weight.",
    "prune": "Whether to prune by estimated error.",
    "subtree_raising": "Whether pruning may put a node's heaviest branch in its place.",
}


def seed_of(random_state: Any) -> int:
    """An integer is the seed itself. None draws one from numpy's global state."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    if random_state is None or random_state is np.random:
        return int(np.random.randint(2**32, dtype=np.int64))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**32, dtype=np.int64))
    wanted = "None, a whole number from 0 to 2**64 - 1, a RandomState or a Generator"
    raise refusal("random_state", wanted, random_state)


def parameter_names(kind: type) -> list[str]:
    return list(inspect.signature(kind).parameters)


def learner_with(learner: type[Learner], parameters: Mapping[str, Any]) -> Learner:
    if learner is Boost and parameters["scoring"] != "loss":
        learner = ScoredBoost
    state = parameters.get("random_state", 0)
    # A plain tree is the same at every fit, even where it shuffles rows to choose its pruning.
    unvarying = str(parameters.get("splitter")) == "best" and parameters.get("max_features") is None
    seed, scored = seed_of(0 if unvarying and state is None else state), parameters.get("oob_score")
    return learner.of({**parameters, "seed": seed, "out_of_bag": bool(scored)})


def check_fit_options(warm_start: Any, verbose: Any) -> None:
    if not isinstance(warm_start, bool | np.bool_):
        raise refusal("warm_start", "True or False", warm_start)
    if not (isinstance(verbose, Integral | np.bool_) and int(verbose) >= 0):
        raise refusal("verbose", "True, False or a whole number from 0", verbose)


def configured_jobs(n_jobs: Any) -> int | None:
    """An estimator's own `n_jobs` comes before that of `joblib.parallel_config`."""
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
        raise refusal("n_jobs", "None or a whole number other than 0", n_jobs)
    jobs: int | None = get_active_backend()[1] if n_jobs is None else int(n_jobs)
    return jobs


def jobs_or_all_cores(n_jobs: Any) -> int:
    """As for scikit-learn's boosters, the variable is how joblib's processes share the cores."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return thread_count(configured_jobs(n_jobs) or (limit.isdecimal() and int(limit)) or -1)


def with_cut_off(model: Model, parameters: Mapping[str, Any]) -> Model:
    """With the parameters' positive class and cut-off, neither of which needs a refit."""
    outputs = with_positive(model.outputs, parameters.get("positive"))
    if outputs.positive != model.outputs.positive:
        model = replace(model, outputs=outputs)
    return model.with_threshold(parameters.get("threshold"))


def with_parameters(model: Model, parameters: Mapping[str, Any]) -> Model:
    """The model, also recording what `saved_parameters` could not tell from its settings."""
    record: dict[str, Any] = {}
    if parameters.get("random_state", 0) is None:
        record["random_state"] = None
    if (chosen := parameters.get("categorical_features")) is not None:
        record["categorical_features"] = plain(chosen)
    if parameters.get("warm_start"):
        record["warm_start"] = True
    # A function can't be saved.
    if isinstance(scoring := parameters.get("scoring", "loss"), str | None) and scoring != "loss":
        record["scoring"] = scoring
    if record == model.settings.get(_RECORD, {}):
        return model
    return replace(model, settings={**model.settings, _RECORD: record})


def saved_parameters(model: Model) -> dict[str, Any]:
    """The parameters that made a model, among others that its class doesn't take."""
    saved = dict(model.settings)
    saved["random_state"] = saved.get("seed")
    saved["oob_score"] = saved.get("out_of_bag", False)
    if isinstance(part := model.parts[0], Averaged):
        saved["criterion"] = saved.get("criterion") or part.criterion
    weights, classes = saved.get("class_weight"), model.outputs.classes
    if "loss" in saved and saved["loss"] is None:
        saved["loss"] = next(iter(losses.FOR_NUMBERS)) if classes is None else losses.FOR_CLASSES
    if classes is not None and isinstance(weights, dict):
        saved["class_weight"] = _keyed_by_label(weights, classes[0])
    elif classes is not None and isinstance(weights, list):
        saved["class_weight"] = list(map(_keyed_by_label, weights, classes))
    saved["positive"] = named_positive(model.outputs)
    saved["threshold"] = model.threshold
    record = saved.get(_RECORD)
    return saved | record if isinstance(record, dict) else saved


def _keyed_by_label(weights: Mapping[str, float], classes: Array) -> dict[Any, float]:
    """JSON made every key text. A number may have been spelt another way than its class."""
    labels: dict[str, Any] = {}
    for label in classes.tolist():
        if isinstance(label, int | float) and label == int(label):
            labels |= {str(int(label)): label, str(float(label)): label}
        labels[str(label)] = label
    return {labels.get(key, key): weight for key, weight in weights.items()}


def public_estimator(cls: Class) -> Class:
    """Describes the parameters, and has pickles name the class by its public path."""
    meanings = _MEANINGS | getattr(cls, "_meanings", {})
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for name, parameter in inspect.signature(cls).parameters.items():
        lines.append(f"{name} : default={parameter.default!r}")
        lines += textwrap.wrap(meanings[name], 88, initial_indent="    ", subsequent_indent="    ")
    cls.__doc__ = "\n".join(lines)
    cls.__module__ = "spinney"
    return cls
