"""A folder of tables to measure accuracy on: NAME.csv.gz with the target last, and tasks.json."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

MOST_ROWS, TEST_SHARE = 12_000, 0.25


class Split(NamedTuple):
    """`classes` is 0 for regression."""

    X: pd.DataFrame
    y: np.ndarray
    new_X: pd.DataFrame
    new_y: np.ndarray
    classes: int

    def loss(self, predicted):
        """The mean squared or Brier error of the test rows."""
        actual = self._as_rows(self.new_y)
        return np.sum((actual - np.reshape(predicted, (-1, actual.shape[1]))) ** 2) / len(actual)

    def skill(self, predicted):
        return 1 - self.loss(predicted) / self.loss(self._as_rows(self.y).mean(axis=0))

    def _as_rows(self, y):
        return np.eye(self.classes)[y] if self.classes else y[:, None]


def tasks(folder: Path) -> dict[str, str]:
    """For each table's name, "classification" or "regression"."""
    return json.loads((folder / "tasks.json").read_text("utf-8"))


def split(folder: Path, name: str, seed: int) -> Split:
    frame = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
    X = frame.head(MOST_ROWS).sample(frac=1, random_state=seed).reset_index(drop=True)
    y, classes = X.pop(X.columns[-1]).to_numpy(), 0
    if tasks(folder)[name] == "classification":
        labels, y = np.unique(y, return_inverse=True)
        classes = len(labels)
    cut = round(len(y) * (1 - TEST_SHARE))
    return Split(X[:cut], y[:cut], X[cut:], y[cut:], classes)


def with_categories(rows: Split) -> Split:
    """As LightGBM and XGBoost need it: plain names, and text as pandas' categories."""
    both = pd.concat([rows.X, rows.new_X]).set_axis(
        map("x{}".format, range(rows.X.shape[1])), axis=1
    )
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    return rows._replace(X=both[: len(rows.X)], new_X=both[len(rows.X) :])
