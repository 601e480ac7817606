"""Small tables with known signal."""

import datetime

import numpy as np
import polars as pl

FEW_TREES = ("--trees", 15)


def sales(rows=240, seed=0, first_day=0):
    """`amount` follows `size` and `kind`; `late` is a rare class that follows `size`."""
    random = np.random.default_rng(seed)
    size, kind = random.uniform(0, 10, rows).round(3), random.choice(["a", "b", "c"], rows)
    start = datetime.date(2024, 1, 1)
    return pl.DataFrame(
        {
            "size": size,
            "kind": kind,
            "shop": [f"shop {code}" for code in random.integers(24, size=rows)],
            "day": [start + datetime.timedelta(first_day + row) for row in range(rows)],
            "weight": random.integers(1, 5, rows),
            "amount": (3 * size + 5 * (kind == "b") + random.normal(size=rows)).round(3),
            "late": np.where(size + random.normal(size=rows) > 8, "late", "on time"),
        }
    )


def saved(frame, path):
    frame.write_csv(path)
    return path


def r2_oos(actual, predicted, baseline, weights=1.0):
    actual, predicted = np.asarray(actual), np.asarray(predicted)
    errors = [np.sum(weights * (actual - guess) ** 2) for guess in (predicted, baseline)]
    return 1 - errors[0] / errors[1]
