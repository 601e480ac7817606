"""Single trees and the tools that show them, under the name of scikit-learn's module."""

from typing import TYPE_CHECKING

from spinney.estimators.namesakes import export_graphviz, export_text, plot_tree
from spinney.estimators.namesakes import refusing as _refusing
from spinney.estimators.trees import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)

__all__ = [
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ID3Classifier",
    "export_graphviz",
    "export_text",
    "plot_tree",
]

if not TYPE_CHECKING:
    __getattr__ = _refusing(__name__)
