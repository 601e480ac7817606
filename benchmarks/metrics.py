"""Time the metrics against scikit-learn's and SciPy's: python -m benchmarks.metrics [--rows N]"""

import argparse
import timeit

import numpy as np
from scipy import stats
from sklearn import metrics

import spinney


def contests(rows):
    """For each name, Spinney's call and its peer's."""
    rng = np.random.default_rng(0)
    actual, noise, train = rng.normal(size=(3, rows))
    predicted, weights = actual + noise, rng.random(rows)
    return {
        "r2_oos(y_train=) / r2_score": (
            lambda: spinney.r2_oos(actual, predicted, y_train=train),
            lambda: metrics.r2_score(actual, predicted),
        ),
        "r2_oos(baseline=) / r2_score": (
            lambda: spinney.r2_oos(actual, predicted, baseline=0.0),
            lambda: metrics.r2_score(actual, predicted),
        ),
        "weighted r2_oos / r2_score": (
            lambda: spinney.r2_oos(actual, predicted, y_train=train, sample_weight=weights),
            lambda: metrics.r2_score(actual, predicted, sample_weight=weights),
        ),
        "r2_score / r2_score": (
            lambda: spinney.r2_score(actual, predicted),
            lambda: metrics.r2_score(actual, predicted),
        ),
        "pearson / pearsonr": (
            lambda: spinney.pearson(actual, predicted),
            lambda: stats.pearsonr(actual, predicted),
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    print(f"{rows:,} rows, best of 5\n{'':32}{'Spinney':>10}{'peer':>10}{'ratio':>8}")
    for name, calls in contests(rows).items():
        ours, theirs = (min(timeit.repeat(call, number=1, repeat=5)) for call in calls)
        print(f"{name:32}{ours * 1000:7.1f} ms{theirs * 1000:7.1f} ms{ours / theirs:8.2f}")


if __name__ == "__main__":
    main()
