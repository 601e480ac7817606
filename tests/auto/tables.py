"""A table with something of everything, and the blends that are fitted to it."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from spinney import AutoClassifier, AutoRegressor
from spinney.auto.intervals import _OF_ERRORS
from spinney.auto.members import members_for

KINDS = ("number", "trend", "logarithm", "two classes", "three classes")


def sales(rows=150, seed=0, first=0):
    """The frame, with gaps in most columns, and a signal without a trend."""
    rng = np.random.default_rng(seed)
    price, size = rng.normal(size=(2, rows))
    shop, colour = rng.integers(12, size=rows), rng.integers(3, size=rows)
    days = first + np.arange(rows)
    signal = price - size + np.sin(shop) + (shop % 2 == colour) + (days % 7 == 2)
    frame = pl.DataFrame(
        {
            "day": np.datetime64("2024-01-01") + days.astype("timedelta64[D]"),
            "price": price,
            "size": size,
            "shop": [f"shop {code}" for code in shop],
            "colour": np.array(["red", "green", "blue"])[colour],
            "open": rng.random(rows) < 0.5,
        }
    )
    gappy = (frame[name].scatter(rng.choice(rows, 4), None) for name in ("price", "shop", "open"))
    return frame.with_columns(gappy), signal + 0.5 * rng.normal(size=rows)


def target_of(kind, signal):
    return {
        "number": signal,
        "trend": signal + np.arange(len(signal)) / 5,
        "logarithm": np.exp(signal / 3 + np.arange(len(signal)) / 30),
        "two classes": np.where(signal > 0.5, "yes", "no"),
        "three classes": np.array(["low", "middle", "high"])[np.digitize(signal, [0, 1.5])],
    }[kind]


def unfitted(kind):
    logs = kind == "logarithm"
    return AutoClassifier(1) if "classes" in kind else AutoRegressor(1, log_target=logs)


@cache
def fitted(kind):
    frame, signal = sales()
    time = "day" if kind in ("trend", "logarithm") else None
    return unfitted(kind).fit(frame, target_of(kind, signal), time=time)


def new_rows():
    """Some within the training days and some far beyond, with gaps and an unseen category."""
    frame = sales(420, seed=1, first=-20)[0][::7]
    return frame.with_columns(
        frame["day"].scatter([5], None), frame["shop"].scatter([1, 30], "new shop")
    )


@pytest.fixture
def brief(monkeypatch):
    """Members of a few rounds, where accuracy is not the point."""

    def members(data, seed):
        return [
            replace(one, booster=replace(one.booster, max_iter=6, learning_rate=0.4))
            for one in members_for(data, seed)
        ]

    monkeypatch.setattr("spinney.auto.learner.members_for", members)
    monkeypatch.setattr("spinney.auto.intervals._OF_ERRORS", replace(_OF_ERRORS, max_iter=6))
