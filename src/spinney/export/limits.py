"""The refusal of what an export can't give."""

import math

from spinney.learners import learner_of
from spinney.model.model import Model


def require_classes(model: Model, name: str) -> None:
    if model.outputs.classes is None:
        raise ValueError(f"{name} is for classes, but this is a regression model. Leave it out.")


def too_large(model: Model, target: str, unit: str, size: int, limit: int) -> ValueError:
    return ValueError(
        f"The model is too large for {target}: it needs {size:,} {unit}, and the limit is "
        f"{limit:,}. Fit one at least {math.ceil(10 * size / limit) / 10:g} times smaller: "
        f"{learner_of(model).to_shrink}."
    )
