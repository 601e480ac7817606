"""Spinney's forest beside fastforest, each at its own defaults, on the ten workloads.

They grow different forests. Spinney's has 100 full trees with exact splits. fastforest's has 32 to
64 trees, which stop at small nodes and choose each split on a sample of the node's rows.
"""

import argparse
import contextlib
import os
import statistics
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from benchmarks import workloads
from benchmarks.measuring import middle, own_process, print_table, rounded, seconds

OURS, THEIRS = "Spinney", "fastforest"
THREADS = 2


class Run(NamedTuple):
    fit: float
    batch: float
    score: float
    brier: float | None


def new_forest(library, classify, seed):
    if library == OURS:
        import spinney

        kind = spinney.RandomForestClassifier if classify else spinney.RandomForestRegressor
        return kind(n_jobs=THREADS, random_state=seed)
    import fastforest

    return (fastforest.FastForestClassifier if classify else fastforest.FastForest)(seed=seed)


def run_once(library, workload, seed):
    """The batch is the first prediction after the fit, so it pays for any lazy set-up."""
    X, y, new, truth, classify = workload
    # A tiny forest loads the library's code, which is no part of any figure.
    new_forest(library, classify, seed).fit(X[:200], y[:200]).predict(X[:200])
    forest, found = new_forest(library, classify, seed), []
    fit = seconds(lambda: forest.fit(X, y))
    predict = forest.predict_proba if classify else forest.predict
    batch = seconds(lambda: found.append(predict(new)))
    predicted = np.asarray(found[0], dtype=np.float64)
    if not classify:
        return Run(fit, batch, 1 - np.mean((predicted - truth) ** 2) / truth.var(), None)
    classes = np.asarray(forest.classes_)
    brier = np.mean(np.sum((predicted - (truth[:, None] == classes)) ** 2, axis=1))
    return Run(fit, batch, np.mean(classes[predicted.argmax(axis=1)] == truth), brier)


def measure(workload, processes, seeds):
    runs = {library: [] for library in processes}
    for seed in range(seeds):
        for library, process in processes.items():
            runs[library].append(process.submit(run_once, library, workload, seed).result())
    return runs


def print_times(results, title, field, scale):
    rows, ratios = [], []
    for name, runs in results.items():
        ours, theirs = (middle(own, field) * scale for own in runs.values())
        ratios.append(theirs / ours)
        rows.append([name, rounded(ours), rounded(theirs), f"{ratios[-1]:.2f}"])
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}"])
    print_table([title, OURS, THEIRS, f"× {THEIRS}"], rows)


def print_scores(results):
    def mean(runs, field):
        values = [getattr(run, field) for run in runs]
        return "" if None in values else f"{np.mean(values):.4f}"

    rows = [
        [name, *(mean(own, field) for field in ("score", "brier") for own in runs.values())]
        for name, runs in results.items()
    ]
    titles = [f"{own}: {of}" for of in ("R² or accuracy", "Brier loss") for own in (OURS, THEIRS)]
    print_table(["Test rows", *titles], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="seeds; each time is their median")
    options = workloads.parse_with_workloads(parser)
    if find_spec(THEIRS) is None:
        print(f"Skipping {THEIRS}, which is not installed.")
        return
    # fastforest has no setting for its threads.
    os.environ["RAYON_NUM_THREADS"] = str(THREADS)
    print(f"{__doc__}Each has its own process and {THREADS} threads, and they take turns.")
    with contextlib.ExitStack() as stack:
        processes = {library: stack.enter_context(own_process()) for library in (OURS, THEIRS)}
        results = {
            name: measure(workload, processes, options.runs)
            for name, workload in workloads.each(options.workloads, options.folder)
        }
    if results:
        print_times(results, "Fit, s", "fit", 1)
        print_times(results, "Test rows, ms", "batch", 1e3)
        print_scores(results)


if __name__ == "__main__":
    main()
