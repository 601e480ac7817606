"""Refusing a model that a format can't hold."""

import math

from spinney.model.model import Model


def too_large(model: Model, target: str, unit: str, size: int, limit: int) -> ValueError:
    remedies = {
        "c45": "raise min_cases or lower confidence",
        "id3": "drop the columns with most categories",
        "cart": "set max_leaf_nodes, max_depth, min_samples_leaf or ccp_alpha",
    }
    of_forests = "lower n_estimators, or set max_leaf_nodes, max_depth or min_samples_leaf"
    return ValueError(
        f"The model is too large for {target}: it needs {size:,} {unit}, and the limit is "
        f"{limit:,}. Fit one at least {math.ceil(10 * size / limit) / 10:g} times smaller: "
        f"{remedies.get(model.learner, of_forests)}."
    )
