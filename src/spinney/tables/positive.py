"""The class that cut-offs, SHAP values and plots are about."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spinney.base.arrays import Floats
from spinney.base.messages import listing
from spinney.tables.matching import Matcher, fold
from spinney.tables.target import Outputs

# Answers to a question, the positive one first.
_ANSWERS = (
    *(("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"), ("1", "-1")),
    *(("positive", "negative"), ("pos", "neg"), ("是", "否")),
)
# Closer than this, the rarer class could be the other one after retraining.
_CLEAR_GAP = 0.1
_ROUNDING = 1e-9


def with_positive(outputs: Outputs, label: Any) -> Outputs:
    """With the class that the user named, or with none named."""
    if label is None:
        return outputs if outputs.positive is None else replace(outputs, positive=None)
    if len(outputs.labels) != 1:
        found = "several columns" if outputs.labels else "a quantity"
        raise ValueError(
            f"positive is {label!r}, which needs one column of classes, but the target is {found}."
        )
    [labels] = outputs.labels
    position = labels.index(label) if label in labels else Matcher(labels).find(label)
    if position is None:
        raise ValueError(f"positive is {label!r}, but the classes are {listing(labels)}.")
    return replace(outputs, positive=position)


def named_positive(outputs: Outputs) -> Any:
    """The label that the user named, or None."""
    return None if outputs.positive is None else outputs.labels[0][outputs.positive]


def positive_class(outputs: Outputs, shares: Floats) -> int | None:
    """The one that was named; or of two classes the answer yes, or else the rarer in `shares`."""
    if (settled := _settled_by_name(outputs)) is not None:
        return settled
    return rarer_class(shares) if outputs.class_counts == (2,) else None


def class_to_flag(outputs: Outputs, shares: Floats) -> int:
    """The positive one of two classes, if retraining would leave it so."""
    if (settled := _settled_by_name(outputs)) is not None:
        return settled
    if abs(shares[0] - shares[1]) < _CLEAR_GAP - _ROUNDING:
        raise ValueError(
            f"The classes {listing(outputs.labels[0])} are about equally common, so it is unclear "
            "which one the cut-off is for. Name it with positive (--positive)."
        )
    return rarer_class(shares)


def rarer_class(shares: Floats) -> int:
    """The position of the rarer of two classes; the second if they are even."""
    return 0 if shares[0] < shares[1] - _ROUNDING else 1


def _settled_by_name(outputs: Outputs) -> int | None:
    if outputs.positive is not None or outputs.class_counts != (2,):
        return outputs.positive
    return answer_yes(outputs.labels[0])


def answer_yes(labels: Sequence[Any]) -> int | None:
    """The position of yes, true or 1, if the labels are such a pair."""
    words = tuple(fold(str(label)).removesuffix(".0") for label in labels)
    return 0 if words in _ANSWERS else 1 if words[::-1] in _ANSWERS else None
