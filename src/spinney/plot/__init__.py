"""Plots on matplotlib. Each draws on `ax`, or else on a new figure, and returns the axes."""

from spinney.plot.classes import calibration, lift, precision_recall, roc
from spinney.plot.drivers import dependence, importance
from spinney.plot.forecast import over_time
from spinney.plot.regression import predictions, residuals
from spinney.plot.rounds import learning_curve
from spinney.plot.shap import explanation, shap_summary

__all__ = [
    "calibration",
    "dependence",
    "explanation",
    "importance",
    "learning_curve",
    "lift",
    "over_time",
    "precision_recall",
    "predictions",
    "residuals",
    "roc",
    "shap_summary",
]
