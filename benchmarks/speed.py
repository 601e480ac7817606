"""Forests beside their peers on the ten workloads: fit, prediction, memory, size and score.

A whole run takes about 20 minutes on two cores, two thirds of it in the part `predict`.
"""

import argparse
import contextlib
import statistics
import sys
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import workloads
from benchmarks.chart import draw_chart
from benchmarks.libraries import LIBRARIES
from benchmarks.measuring import (
    median_seconds,
    middle,
    own_process,
    print_table,
    rounded,
    seconds,
    seconds_and_peak,
)

OURS, BUILD, REFERENCE = "Spinney", "that build", "scikit-learn"
THREADS = 2
# A peer is not fitted again once its fits of a workload have taken this long.
ENOUGH_SECONDS = 5


class Part(NamedTuple):
    trees: int
    runs: int


PARTS = {"fit": Part(32, 5), "predict": Part(100, 3)}
QUICK = Part(4, 1)


class Run(NamedTuple):
    fit: float
    batch: float
    one_row: float
    size: int | None
    score: float
    peak: int | None


def kind_of(library):
    return LIBRARIES[OURS if library == BUILD else library]


def warm_up(library, workload):
    """A tiny forest loads the library's code, which is no part of any figure."""
    warnings.simplefilter("ignore")
    forest = kind_of(library)(workload, 2, THREADS, 0)
    forest.fit(workload.X_train[:200], workload.y_train[:200])
    forest.predict(workload.X_test[:200])


def run_once(library, workload, trees, seed, sizes):
    """`sizes` is for a process's first run: later ones reuse freed memory unseen."""
    forest = kind_of(library)(workload, trees, THREADS, seed)
    work = partial(forest.fit, workload.X_train, workload.y_train)
    fit, peak = seconds_and_peak(work) if sizes else (seconds(work), None)
    found = []
    batch = median_seconds(lambda: found.append(forest.predict(workload.X_test)), 1)
    truth = workload.y_test
    errors = found[0] != truth if workload.classify else (found[0] - truth) ** 2 / truth.var()
    forest.use_one_thread()
    rows = iter(workload.X_test)
    one_row = median_seconds(lambda: forest.predict(next(rows)[None]), 9)
    size = forest.saved_bytes() if sizes else None
    return Run(fit, batch, one_row, size, 1 - float(errors.mean()), peak)


def import_from(folder):
    sys.path.insert(0, str(folder))


def process_for(library, options):
    return own_process(import_from, options.build) if library == BUILD else own_process()


def import_fault(library):
    try:
        import_module(LIBRARIES[library].module)
    except ImportError as error:
        return str(error)
    return None


def installed(libraries):
    for library in libraries:
        with own_process() as process:
            fault = process.submit(import_fault, library).result()
        if fault:
            print(f"Skipping {library}: {fault}")
        else:
            yield library


def measure(workload, libraries, options):
    """For each part, each library's runs."""
    found = {}
    with contextlib.ExitStack() as stack:
        processes = {own: stack.enter_context(process_for(own, options)) for own in libraries}
        for done in [processes[own].submit(warm_up, own, workload) for own in libraries]:
            done.result()
        for name, part in options.parts.items():
            runs = {library: [] for library in libraries}
            for seed in range(part.runs):
                for library, own in runs.items():
                    if library in (OURS, BUILD) or sum(run.fit for run in own) < ENOUGH_SECONDS:
                        task = (library, workload, part.trees, seed, name == "fit" and not own)
                        own.append(processes[library].submit(run_once, *task).result())
            found[name] = runs
    return found


def print_figures(results, title, field, scale):
    libraries = list(next(iter(results.values())))
    rows, ratios = [], {}
    for name, runs in results.items():
        values = {library: middle(runs[library], field) for library in libraries}
        rivals = {own: values[own] for own in (BUILD, REFERENCE) if own in values}
        if peers := [value for own, value in values.items() if own not in (OURS, BUILD)]:
            rivals["best peer"] = min(peers)
        for rival, value in rivals.items():
            ratios.setdefault(rival, []).append(value / max(values[OURS], 1e-9))
        shown = [rounded(value * scale) for value in values.values()]
        rows.append([name, *shown, *(f"{own[-1]:.2f}" for own in ratios.values())])
    means = [f"{statistics.geometric_mean(own):.2f}" if all(own) else "" for own in ratios.values()]
    rows.append(["geometric mean", *[""] * len(libraries), *means])
    print_table([title, *libraries, *(f"× {rival}" for rival in ratios)], rows)


def as_accurate(runs):
    """At most 0.005 or two standard errors below scikit-learn's mean, whichever is more."""
    ours, theirs = ([run.score for run in runs.get(own, ())] for own in (OURS, REFERENCE))
    if len(ours) < 5 or not theirs:
        return "too few seeds"
    # Where scikit-learn had fewer seeds, only the stricter margin is left.
    variance = np.var(ours, ddof=1) + np.var(theirs, ddof=1) if len(theirs) == len(ours) else 0
    margin = max(0.005, 2 * np.sqrt(variance / len(ours)))
    return "yes" if np.mean(theirs) - np.mean(ours) <= margin else "NO"


def print_fit(results, trees):
    print_figures(results, f"Fit of {trees} trees, s", "fit", 1)
    print_figures(results, "Peak memory, MB", "peak", 1e-6)
    print_figures(results, "Saved model, MB", "size", 1e-6)
    rows = [
        [
            name,
            *(f"{np.mean([r.score for r in own]):.4f}" for own in runs.values()),
            as_accurate(runs),
        ]
        for name, runs in results.items()
    ]
    print_table(["R² or accuracy", *next(iter(results.values())), "As accurate"], rows)


def print_predict(results, trees):
    print_figures(results, f"Test rows, first after a fit of {trees} trees, ms", "batch", 1e3)
    print_figures(results, f"One row, {trees} trees, ms", "one_row", 1e3)


def print_method(options):
    print(f"Each library has its own process and {THREADS} threads, and they take turns.")
    for name, part in options.parts.items():
        print(f"Part {name}: {part.trees} trees, and the median of up to {part.runs} seeds.")
    print(f"A peer gets no more seeds once its fits of a workload have taken {ENOUGH_SECONDS} s.")
    if options.build:
        print(f"That build is {options.build}. It doesn't count as a peer.")


def parse_options():
    peers = [library for library in LIBRARIES if library != OURS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="4 trees, once, beside scikit-learn")
    parser.add_argument("--part", choices=PARTS, help="fit has memory, size and score too")
    parser.add_argument("--peers", nargs="*", choices=peers, help="only these, or none")
    parser.add_argument("--build", type=Path, help="the src folder of another build of Spinney")
    parser.add_argument("--chart", help="where to write the SVG chart of fit times")
    options = workloads.parse_with_workloads(parser)
    if options.build and not (options.build / "spinney/__init__.py").exists():
        parser.error(f"{options.build} holds no package spinney. Give a build's src folder.")
    if options.chart and options.part == "predict":
        parser.error("--chart needs the part fit.")
    if options.peers is None:
        options.peers = [REFERENCE] if options.quick else peers
    names = [options.part] if options.part else PARTS
    options.parts = {name: QUICK if options.quick else PARTS[name] for name in names}
    return options


def main():
    options = parse_options()
    libraries = [OURS, *[BUILD] * bool(options.build), *installed(options.peers)]
    print_method(options)
    results = {}
    for name, workload in workloads.each(options.workloads, options.folder):
        for part, runs in measure(workload, libraries, options).items():
            results.setdefault(part, {})[name] = runs
    for part, own in results.items():
        (print_fit if part == "fit" else print_predict)(own, options.parts[part].trees)
    if options.chart and results:
        fits = {
            name: {own: middle(runs[own], "fit") for own in libraries if own != BUILD}
            for name, runs in results["fit"].items()
        }
        title = f"Seconds to fit {options.parts['fit'].trees} trees on {THREADS} threads"
        draw_chart(fits, options.chart, title)


if __name__ == "__main__":
    main()
