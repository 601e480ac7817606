"""Trees, forests and boosters on tables as they are. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spinney._version import VERSION

if TYPE_CHECKING:
    from spinney.estimators.auto import AutoClassifier, AutoRegressor
    from spinney.estimators.boosting import (
        HistGradientBoostingClassifier,
        HistGradientBoostingRegressor,
    )
    from spinney.estimators.evaluation import evaluate, report
    from spinney.estimators.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from spinney.estimators.loading import load
    from spinney.estimators.scorer import r2_oos_scorer
    from spinney.estimators.trees import (
        C45Classifier,
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        ID3Classifier,
    )
    from spinney.explain.splits import split_table
    from spinney.io import read_table
    from spinney.scoring.metrics import mse, pearson, r2_oos, r2_score, spearman, sums_of_squares
    from spinney.scoring.scorecard import Scorecard

__version__ = VERSION

# Each name is imported on first use, so that a command pays only for what it runs.
_HOMES: dict[str, str] = {
    "AutoClassifier": "estimators.auto",
    "AutoRegressor": "estimators.auto",
    "C45Classifier": "estimators.trees",
    "DecisionTreeClassifier": "estimators.trees",
    "DecisionTreeRegressor": "estimators.trees",
    "ID3Classifier": "estimators.trees",
    "ExtraTreesClassifier": "estimators.forests",
    "ExtraTreesRegressor": "estimators.forests",
    "RandomForestClassifier": "estimators.forests",
    "RandomForestRegressor": "estimators.forests",
    "HistGradientBoostingClassifier": "estimators.boosting",
    "HistGradientBoostingRegressor": "estimators.boosting",
    "load": "estimators.loading",
    "report": "estimators.evaluation",
    "r2_oos_scorer": "estimators.scorer",
    "evaluate": "estimators.evaluation",
    "Scorecard": "scoring.scorecard",
    "mse": "scoring.metrics",
    "pearson": "scoring.metrics",
    "r2_oos": "scoring.metrics",
    "r2_score": "scoring.metrics",
    "spearman": "scoring.metrics",
    "sums_of_squares": "scoring.metrics",
    "read_table": "io",
    "split_table": "explain.splits",
}

__all__: list[str] = [
    "AutoClassifier",
    "AutoRegressor",
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "ID3Classifier",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Scorecard",
    "evaluate",
    "load",
    "mse",
    "pearson",
    "r2_oos",
    "r2_oos_scorer",
    "r2_score",
    "read_table",
    "report",
    "spearman",
    "split_table",
    "sums_of_squares",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("dask", "ensemble", "plot", "tree"):
            return import_module(f"spinney.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'spinney' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"spinney.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
