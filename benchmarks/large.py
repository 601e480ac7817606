"""`spinney fit --out` on a million rows of Friedman's ten columns, beside full trees."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import own_process, print_table, rounded, seconds_and_peak

SETTINGS = {"Defaults": [], "Full trees": ["--set", "min_samples_leaf=1"]}
TEST_ROWS = 100_000


def write_tables(folder, rows):
    import polars as pl
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(rows + TEST_ROWS, 10, noise=1, random_state=0)
    frame = pl.DataFrame(X, schema=[f"x{column}" for column in range(10)]).with_columns(y=y)
    frame.head(rows).write_csv(folder / "train.csv")
    frame.tail(TEST_ROWS).write_csv(folder / "test.csv")


def command(*words):
    """Its output, its seconds, and the most bytes that its whole process held."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "spinney", *words], stdout=subprocess.PIPE) as run:
        printed = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"spinney {words[0]} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return printed, time.perf_counter() - start, usage.ru_maxrss * unit


def load_and_save(path):
    """The leaf size; and the peaks of loading, and of saving with the model, over its bytes."""
    from spinney.model.file import load_model, save_model

    loaded = []
    loading = seconds_and_peak(lambda: loaded.append(load_model(path)))[1]
    [model] = loaded
    saving = seconds_and_peak(lambda: save_model(model, path))[1]
    arrays = (
        own for tree in model.part.trees for own in (tree.steps, *vars(tree.records).values())
    )
    size = sum(own.nbytes for own in arrays if own is not None)
    return model.settings["min_samples_leaf"], size, loading / size, 1 + saving / size


def _alone(work, *arguments):
    """This process stays small, since a command's peak starts from its parent's."""
    with own_process() as process:
        return process.submit(work, *arguments).result()


def measure(folder, settings, jobs):
    model, test = folder / "model.spinney", folder / "test.csv"
    fitting = ["--target", "y", "--out", model, "--force", *settings]
    _, duration, peak = command("fit", folder / "train.csv", *fitting, *jobs)
    skill = json.loads(command("evaluate", model, test, "--json", *jobs)[0])["skill"]
    predicting = command("predict", model, test, *jobs)[2]
    leaf, size, loading, saving = _alone(load_and_save, model)
    return {
        "min_samples_leaf": leaf,
        "Test skill": f"{skill:.4f}",
        "`spinney fit --out`, s": rounded(duration),
        "`spinney fit --out`, peak MB": rounded(peak / 1e6),
        "File, MB": rounded(model.stat().st_size / 1e6),
        "Model in memory, MB": rounded(size / 1e6),
        "Peak while saving, × the model": f"{saving:.2f}",
        "Peak while loading, × the model": f"{loading:.2f}",
        "`spinney predict`, peak MB": rounded(predicting / 1e6),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--no-full", dest="full", action="store_false", help="only the defaults")
    options = parser.parse_args()
    trees, jobs = ["--trees", str(options.trees)], ["--jobs", str(options.jobs)]
    with tempfile.TemporaryDirectory() as name:
        _alone(write_tables, folder := Path(name), options.rows)
        found = {
            label: measure(folder, [*trees, *settings], jobs)
            for label, settings in SETTINGS.items()
            if options.full or not settings
        }
    rows = [[figure, *(own[figure] for own in found.values())] for figure in found["Defaults"]]
    print_table([f"{options.rows:,} rows, {options.trees} trees", *found], rows)


if __name__ == "__main__":
    main()
