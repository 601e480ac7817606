"""Forests, boosters and their blend, under the name of scikit-learn's module."""

from typing import TYPE_CHECKING

from spinney.estimators.auto import AutoClassifier, AutoRegressor
from spinney.estimators.boosting import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from spinney.estimators.forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from spinney.estimators.namesakes import refusing as _refusing

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

if not TYPE_CHECKING:
    __getattr__ = _refusing(__name__)
