"""Small tables, and what a plot shows."""

import numpy as np
import pandas as pd


def table(rows=200):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": random.normal(50, 10, rows),
            "town": random.choice(["a", "b", "c"], rows),
            "day": pd.date_range("2020-01-01", periods=rows),
            "noise": random.normal(size=rows),
        }
    )
    y = 1000 * X["size"] + 9000 * (X["town"] == "b") + random.normal(0, 5000, rows)
    return X, y.rename("price")


def names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def keys(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def line(ax, start):
    [found] = [one for one in ax.lines if one.get_label().startswith(start)]
    return found.get_xdata(), found.get_ydata()
