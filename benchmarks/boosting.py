"""Boosters beside their peers: fit, skill, prediction and memory, and how a fit scales."""

import argparse
import contextlib
import itertools
import statistics
import sys
import time
import warnings
from typing import NamedTuple

import numpy as np

from benchmarks import workloads
from benchmarks.boosters import BOOSTERS, limit_threads
from benchmarks.measuring import (
    median_seconds,
    middle,
    own_process,
    print_table,
    rounded,
    seconds,
    seconds_and_peak,
)

OURS, REFERENCE = "Spinney", "LightGBM"
THREADS = 2
NAMES = (*workloads.PACKAGED, "satimage", "classes20")
SCALING_ROWS = (50_000, 500_000, 5_000_000)
SINGLE_ROWS = 51
SKILL_MARGIN = 0.005
# OpenMP's threads spin for a while after their work, on the cores that the next library needs.
SETTLING_SECONDS = 0.3


class Run(NamedTuple):
    fit: float
    batch: float
    one_row: float
    skill: float
    peak: int | None = None


def new_booster(library, workload, rounds):
    warnings.simplefilter("ignore")
    classes = int(workload.y_train.max()) + 1 if workload.classify else 0
    return BOOSTERS[library](classes, rounds, THREADS)


def warm_up(library, workload):
    """A tiny fit loads the library's code, which is no part of any figure."""
    booster = new_booster(library, workload, 2)
    booster.fit(workload.X_train[:500], workload.y_train[:500])
    booster.predict(workload.X_test[:500])


def skill_of(predicted, workload):
    """R², or Brier skill against the training shares."""
    truth, predicted = workload.y_test, np.asarray(predicted, dtype=np.float64)
    if not workload.classify:
        return 1 - np.mean((predicted.ravel() - truth) ** 2) / truth.var()
    if predicted.ndim == 1:
        predicted = np.column_stack([1 - predicted, predicted])
    shares = np.bincount(workload.y_train) / len(workload.y_train)
    truth = np.eye(len(shares))[truth]
    return 1 - np.sum((predicted - truth) ** 2) / np.sum((shares - truth) ** 2)


def run_once(library, workload, rounds):
    """The batch is the first prediction after the fit, so it pays for any lazy set-up."""
    warm_up(library, workload)
    booster = new_booster(library, workload, rounds)
    fit = seconds(lambda: booster.fit(workload.X_train, workload.y_train))
    if not booster.fits:
        time.sleep(SETTLING_SECONDS)
    found = []
    batch = seconds(lambda: found.append(booster.predict(workload.X_test)))
    booster.prepare_for_single_rows()
    rows = itertools.cycle(workload.X_test[:SINGLE_ROWS, None])
    one_row = median_seconds(lambda: booster.predict(next(rows)), SINGLE_ROWS)
    time.sleep(SETTLING_SECONDS)
    return Run(fit, batch, one_row, skill_of(found[0], workload))


def cost_of_fit(library, workload, rounds):
    """For a new process: an old one holds memory from earlier fits, and reuses it unseen."""
    warm_up(library, workload)
    booster = new_booster(library, workload, rounds)
    return seconds_and_peak(lambda: booster.fit(workload.X_train, workload.y_train))


def cost_at_size(library, rows, rounds):
    X, y = workloads.noisy(rows)
    X, y = X.astype(np.float32), y.astype(np.int64)
    return cost_of_fit(library, workloads.Workload(X, y, X, y, True), rounds)


def fault_of(library):
    try:
        BOOSTERS[library](0, 1, THREADS)
    except (ImportError, AttributeError, OSError) as error:
        return str(error)
    return None


def measure(workload, processes, options):
    runs = {library: [] for library in processes}
    for _ in range(options.runs):
        for library, process in processes.items():
            done = process.submit(run_once, library, workload, options.rounds)
            runs[library].append(done.result())
    for library in runs.keys() & {OURS, REFERENCE} if options.memory else ():
        with own_process() as process:
            _, peak = process.submit(cost_of_fit, library, workload, options.rounds).result()
        runs[library][0] = runs[library][0]._replace(peak=peak)
    return runs


def print_figures(results, libraries, title, field, scale, against="fastest peer"):
    """With the least of the peers' figures over Spinney's, so above 1 is a win."""
    compared = OURS in libraries and len(libraries) > 1
    rows, ratios = [], []
    for name, runs in results.items():
        values = {library: middle(runs[library], field) for library in libraries}
        rows.append([name, *(rounded(value * scale) for value in values.values())])
        if compared:
            ours = values.pop(OURS)
            ratios.append(min(values.values()) / ours if ours else np.inf)
            rows[-1].append(f"{ratios[-1]:.2f}")
    if compared:
        mean = np.exp(np.mean(np.log(ratios)))
        rows.append(["geometric mean", *[""] * len(libraries), f"{mean:.2f}"])
    if libraries:
        print_table([title, *libraries, *[f"{against} ÷ {OURS}"] * compared], rows)


def print_skill(results, libraries):
    compared = {OURS, REFERENCE} <= set(libraries)
    rows = []
    for name, runs in results.items():
        skill = {own: statistics.mean(run.skill for run in runs[own]) for own in libraries}
        rows.append([name, *(f"{value:.4f}" for value in skill.values())])
        if compared:
            lead = skill[OURS] - skill[REFERENCE]
            rows[-1].append(f"{lead:+.4f}" + " TOO LOW" * int(lead < -SKILL_MARGIN))
    print_table(["R² or Brier skill", *libraries, *[f"{OURS} − {REFERENCE}"] * compared], rows)


def compare(processes, options):
    results = {
        name: measure(workload, processes, options)
        for name, workload in workloads.each(options.workloads, options.folder)
    }
    if not results:
        return
    libraries = list(processes)
    print_figures(results, [own for own in libraries if BOOSTERS[own].fits], "Fit, s", "fit", 1)
    print_skill(results, libraries)
    print_figures(results, libraries, "Test rows, ms", "batch", 1e3)
    print_figures(results, libraries, "One row, µs", "one_row", 1e6)
    if options.memory:
        pair = [own for own in libraries if own in (OURS, REFERENCE)]
        print_figures(results, pair, "Peak memory, MB", "peak", 1e-6, REFERENCE)


def print_scaling(library, options):
    rows, before = [], None
    for size in SCALING_ROWS:
        size //= 100 if options.quick else 1
        print(f"{size:,} rows ...", file=sys.stderr)
        costs = []
        for _ in range(options.runs):
            with own_process() as process:
                costs.append(process.submit(cost_at_size, library, size, options.rounds).result())
        cost = np.median(costs, axis=0)
        growth = ["", ""] if before is None else [f"{ratio:.1f}" for ratio in cost / before]
        rows.append([f"{size:,}", rounded(cost[0]), rounded(cost[1] * 1e-6), *growth])
        before = cost
    print_table([f"{library}, rows", "Fit, s", "Peak memory, MB", "× time", "× memory"], rows)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="5 rounds, once")
    parser.add_argument("--libraries", nargs="+", choices=BOOSTERS)
    parser.add_argument("--runs", type=int, help="3 unless given; each figure is their median")
    parser.add_argument("--no-memory", dest="memory", action="store_false", help="saves two fits")
    parser.add_argument("--scaling", action="store_true", help="fit 50,000 to 5,000,000 rows")
    options = workloads.parse_with_workloads(parser, NAMES)
    options.rounds = 5 if options.quick else 200
    options.runs = options.runs or (1 if options.quick else 3)
    options.libraries = options.libraries or ([OURS] if options.scaling else list(BOOSTERS))
    return options


def main():
    options = parse_options()
    limit_threads(THREADS)
    with contextlib.ExitStack() as stack:
        processes = {}
        for library in options.libraries:
            process = stack.enter_context(own_process())
            if fault := process.submit(fault_of, library).result():
                print(f"Skipping {library}: {fault}")
            else:
                processes[library] = process
        if options.scaling:
            for library in processes:
                print_scaling(library, options)
        elif processes:
            compare(processes, options)


if __name__ == "__main__":
    main()
