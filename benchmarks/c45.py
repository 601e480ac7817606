"""C4.5 with pruning against scikit-learn's unpruned entropy tree, on one thread.

Run: python -m benchmarks.c45 [--rows N] [--repeats N]
"""

import argparse
import time

from sklearn.tree import DecisionTreeClassifier

import spinney
from benchmarks import workloads

NAMES = ("tv16", "mnist5k", "noisy")


def seconds_to_fit(estimator, X, y):
    start = time.perf_counter()
    estimator.fit(X, y)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="use at most this many training rows")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    options = parser.parse_args()
    print("| Table | C4.5 | scikit-learn | Times as fast | C4.5 accuracy | scikit-learn accuracy |")
    print("|---|---|---|---|---|---|")
    for name in NAMES:
        data = workloads.load(name)
        X, y = data.X_train[: options.rows], data.y_train[: options.rows]
        rivals = (
            spinney.C45Classifier(),
            DecisionTreeClassifier(criterion="entropy", random_state=0),
        )
        runs = [[seconds_to_fit(rival, X, y) for rival in rivals] for _ in range(options.repeats)]
        ours, theirs = map(min, zip(*runs, strict=True))
        scores = " | ".join(f"{rival.score(data.X_test, data.y_test):.3f}" for rival in rivals)
        print(f"| {name} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f} | {scores} |")


if __name__ == "__main__":
    main()
