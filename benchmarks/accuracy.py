"""Auto beside other libraries' defaults, in test loss and time: python -m benchmarks.accuracy"""

import argparse
import contextlib
import importlib.util
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import table_folder, workloads
from benchmarks.boosters import limit_threads
from benchmarks.chart import draw_loss_against_time
from benchmarks.measuring import own_process, print_table, rounded, seconds

OURS, REFERENCE, THREADS = "Spinney Auto", "CatBoost", 2
SETTLING_SECONDS = 0.2


class Run(NamedTuple):
    loss: float
    seconds: float
    # Auto's own score less its test skill, and the share of test rows inside its 90% intervals.
    flattery: float = np.nan
    coverage: float = np.nan


def with_spinney(library, rows):
    kind = library.AutoClassifier if rows.classes else library.AutoRegressor
    return kind(n_jobs=THREADS), rows, {}


def with_catboost(library, rows):
    kind = library.CatBoostClassifier if rows.classes else library.CatBoostRegressor
    return kind(thread_count=THREADS, verbose=0, allow_writing_files=False), *_with_labels(rows)


def with_chimeraboost(library, rows):
    kind = library.ChimeraBoostClassifier if rows.classes else library.ChimeraBoostRegressor
    return kind(random_state=0), *_with_labels(rows)


def _with_labels(rows):
    """These two take text once its columns are named, and its gaps filled."""
    names = list(rows.X.select_dtypes(exclude="number"))
    X, new_X = (
        one.assign(**{name: one[name].fillna("").map(str).astype(object) for name in names})
        for one in (rows.X, rows.new_X)
    )
    return rows._replace(X=X, new_X=new_X), {"cat_features": names or None}


def with_lightgbm(library, rows):
    kind = library.LGBMClassifier if rows.classes else library.LGBMRegressor
    return kind(n_jobs=THREADS, verbose=-1), table_folder.with_categories(rows), {}


def with_xgboost(library, rows):
    kind = library.XGBClassifier if rows.classes else library.XGBRegressor
    return kind(n_jobs=THREADS, enable_categorical=True), table_folder.with_categories(rows), {}


# Each library's module; and its estimator, with the rows and the keywords that it is fitted on.
LIBRARIES = {
    OURS: ("spinney", with_spinney),
    REFERENCE: ("catboost", with_catboost),
    "ChimeraBoost": ("chimeraboost", with_chimeraboost),
    "LightGBM": ("lightgbm", with_lightgbm),
    "XGBoost": ("xgboost", with_xgboost),
}


def run_once(name, rows):
    warnings.simplefilter("ignore")
    module, prepare = LIBRARIES[name]
    model, rows, keywords = prepare(importlib.import_module(module), rows)
    taken = seconds(lambda: model.fit(rows.X, rows.y, **keywords))
    predicted = model.predict_proba(rows.new_X) if rows.classes else model.predict(rows.new_X)
    time.sleep(SETTLING_SECONDS)
    run = Run(rows.loss(predicted), taken)
    if name != OURS:
        return run
    if not rows.classes:
        low, high = model.predict_interval(rows.new_X).T
        run = run._replace(coverage=np.mean((low <= rows.new_y) & (rows.new_y <= high)))
    return run._replace(flattery=model.scorecard_.skill - rows.skill(predicted))


def measure(processes, options):
    """For each library, tables x the fields of a `Run`, as means over the splits."""
    found = {name: [] for name in processes}
    for table in options.tables:
        print(f"{table} ...", file=sys.stderr)
        splits = [table_folder.split(options.folder, table, seed) for seed in range(options.splits)]
        for name, process in processes.items():
            if name != REFERENCE or not found[name]:
                # Some libraries load or compile code for each kind of table.
                few = splits[0]._replace(X=splits[0].X[:600], y=splits[0].y[:600])
                process.submit(run_once, name, few).result()
            runs = [process.submit(run_once, name, rows).result() for rows in splits]
            found[name].append(np.mean(runs, axis=0))
    return {name: Run(*np.array(runs).T) for name, runs in found.items()}


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def show(results, options):
    reference, ours = results[REFERENCE], results[OURS]
    ratios = {name: run.loss / reference.loss for name, run in results.items()}
    others = [name for name in results if name != REFERENCE]
    rows = [
        [
            table,
            *(f"{ratios[name][at]:.3f}" for name in others),
            *(rounded(run.seconds[at]) for run in (ours, reference)),
            f"{ours.flattery[at]:+.3f}",
            "" if np.isnan(ours.coverage[at]) else f"{ours.coverage[at]:.1%}",
        ]
        for at, table in enumerate(options.tables)
    ]
    extras = ["Auto, s", f"{REFERENCE}, s", "Card − test", "In 90% interval"]
    print_table([f"Loss ÷ {REFERENCE}'s", *others, *extras], rows)
    points = {
        name: (geometric_mean(run.seconds), geometric_mean(ratios[name]))
        for name, run in results.items()
    }
    rows = [
        [
            name,
            f"{loss:.3f}",
            "" if name == REFERENCE else np.count_nonzero(ratios[name] < 1),
            rounded(taken),
            rounded(results[name].seconds.sum()),
        ]
        for name, (taken, loss) in points.items()
    ]
    print_table(["Defaults of", "Loss", f"Beats {REFERENCE} on", "Fit, s", "All fits, s"], rows)
    print(f"\nAuto's card less its test skill, on average: {ours.flattery.mean():+.4f}")
    if options.chart:
        draw_loss_against_time(points, options.chart, REFERENCE, len(options.tables))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="all of the folder's unless given")
    parser.add_argument("--folder", type=Path, default=workloads.FOLDER, help=table_folder.__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="draw loss against time in this file")
    options = parser.parse_args()
    present = [name for name, (module, _) in LIBRARIES.items() if importlib.util.find_spec(module)]
    if REFERENCE not in present or not options.folder.is_dir():
        print(f"Skipping: it needs {REFERENCE}, and tables in {options.folder} or --folder.")
        return
    options.tables = options.tables or list(table_folder.tasks(options.folder))
    limit_threads(THREADS)
    with contextlib.ExitStack() as stack:
        show(
            measure({name: stack.enter_context(own_process()) for name in present}, options),
            options,
        )


if __name__ == "__main__":
    main()
