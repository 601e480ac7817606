"""Each parameter's description, written once and added to every class that takes it."""

import inspect
import textwrap
from typing import TypeVar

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
    "shrinkage": "Pull each node towards its parent, the more so the fewer rows it has. This "
    'helps on noisy targets. "auto" chooses the strength out-of-bag.',
    "quantiles": "Keep what `predict_quantiles` and `predict_interval` need. The model then holds "
    "the training targets.",
    "confidence": "Above 0 and at most 0.5. The lower it is, the more is pruned.",
    "min_cases": "A split needs two branches with at least this weight.",
    "prune": "Whether to prune by estimated error.",
    "subtree_raising": "Whether pruning may put a node's heaviest branch in its place.",
}


def with_parameters_described(cls: Class) -> Class:
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for name, parameter in inspect.signature(cls).parameters.items():
        lines.append(f"{name} : default={parameter.default!r}")
        lines += textwrap.wrap(_MEANINGS[name], 88, initial_indent="    ", subsequent_indent="    ")
    cls.__doc__ = "\n".join(lines)
    return cls
