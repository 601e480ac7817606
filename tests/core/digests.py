"""Prints a digest of each of many fits, for `make test-arm` to compare between processors."""

import hashlib
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import spinney
from spinney.tables.conforming import conform

ROWS = 3000


def tables():
    """Made by sums and products alone, which round alike everywhere."""
    random = np.random.default_rng(0)
    a, b, c, noise = random.random((4, ROWS))
    shop = random.integers(12, size=ROWS)
    X = pl.DataFrame(
        {
            "a": a,
            "b": np.where(random.random(ROWS) < 0.1, np.nan, b),
            "c": np.floor(20 * c),
            "shop": [f"shop {code}" for code in shop],
        }
    )
    number = 3 * a * b + c * c + (shop % 3) / 2 + noise
    return X, {"number": number, "two": number > 2.6, "three": np.digitize(number, [1.5, 2.5])}


def estimators():
    forest = {"n_estimators": 4, "random_state": 0}
    booster = {"max_iter": 15, "random_state": 0}
    for criterion in ("squared_error", "absolute_error", "poisson"):
        yield "number", spinney.RandomForestRegressor(criterion=criterion, **forest)
    yield "number", spinney.ExtraTreesRegressor(**forest)
    yield "number", spinney.RandomForestRegressor(monotonic_cst={"a": 1}, **forest)
    yield "number", spinney.DecisionTreeRegressor(ccp_alpha="cv", random_state=0)
    for loss in ("squared_error", "absolute_error", "poisson", "gamma"):
        yield "number", spinney.HistGradientBoostingRegressor(loss=loss, **booster)
    for target in ("two", "three"):
        for criterion in ("gini", "entropy"):
            yield target, spinney.RandomForestClassifier(criterion=criterion, **forest)
        yield target, spinney.ExtraTreesClassifier(**forest)
        yield target, spinney.C45Classifier()
        yield target, spinney.ID3Classifier(max_depth=6)
        yield target, spinney.HistGradientBoostingClassifier(**booster)
        yield target, spinney.HistGradientBoostingClassifier(splitter="random", **booster)


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


if __name__ == "__main__":
    X, targets = tables()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        for target, estimator in estimators():
            estimator.fit(X, targets[target]).save(path)
            # Before any link, whose exp is numpy's and may round otherwise.
            model = estimator.model_
            predicted = replace(model.parts[0], link=None).predict(conform(X, model.schema), 2)
            name = " ".join(repr(estimator).split())
            print(digest(path.read_bytes()), digest(predicted.tobytes()), target, name)
