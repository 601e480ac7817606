"""Other learners, tables and sizes, beside scikit-learn or beside Spinney's own plain fit."""

import argparse
import pickle
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn import ensemble, tree

import spinney
from benchmarks import workloads
from benchmarks.measuring import (
    interleaved,
    median_seconds,
    own_process,
    print_table,
    seconds_and_peak,
)

RUNS = 3
load = cache(workloads.load)


def model(library, family, classify, trees=32, threads=2, **options):
    name = family + ("Classifier" if classify else "Regressor")
    if family != "DecisionTree":
        options |= {"n_estimators": trees, "n_jobs": threads}
    elif library is spinney:
        options |= {"n_jobs": threads}
    return getattr(library, name)(random_state=0, **options)


def speed_up(family, X, y, classify, runs=RUNS, **options):
    theirs = tree if family == "DecisionTree" else ensemble
    fits = [partial(model(lib, family, classify, **options).fit, X, y) for lib in (theirs, spinney)]
    slow, fast = interleaved(fits, runs)
    return slow / fast


def print_by_workload(title, measures):
    rows = []
    for label, measure in measures.items():
        ratios = [measure(load(name)) for name in workloads.PACKAGED]
        rows.append([label, *(f"{ratio:.2f}" for ratio in (*ratios, geometric_mean(ratios)))])
    print_table([title, *workloads.PACKAGED, "geometric mean"], rows)


def learners():
    def of(family, rows=None, **options):
        return lambda w: speed_up(family, w.X_train[:rows], w.y_train[:rows], w.classify, **options)

    print_by_workload(
        "Times scikit-learn's speed",
        {
            "Extra trees, 8 trees": of("ExtraTrees", trees=8),
            "One tree, one thread": of("DecisionTree", threads=1),
            "100 trees on 500 rows, one thread": of("RandomForest", 500, trees=100, threads=1),
            "100 trees on 500 rows, two threads": of("RandomForest", 500, trees=100),
        },
    )


def against_plain(workload, X=None, weights=None, family="RandomForest", threads=2):
    """The time of a changed fit over that of the plain one."""
    plain, changed = (model(spinney, family, workload.classify, 16, n) for n in (2, threads))
    X = workload.X_train if X is None else X
    before, after = interleaved(
        [
            partial(plain.fit, workload.X_train, workload.y_train),
            partial(changed.fit, X, workload.y_train, sample_weight=weights),
        ],
        RUNS,
    )
    return after / before


def costs():
    rng = np.random.default_rng(0)

    def with_gaps(w):
        return against_plain(w, np.where(rng.random(w.X_train.shape) < 0.1, np.nan, w.X_train))

    def with_weights(w, **options):
        return against_plain(w, weights=rng.uniform(0.5, 2, len(w.y_train)), **options)

    print_by_workload(
        "Time over the plain fit's",
        {
            "10% of cells missing": with_gaps,
            "Weights": with_weights,
            "Weights, one tree": partial(with_weights, family="DecisionTree"),
            "One thread": partial(against_plain, threads=1),
            "One thread, one tree": partial(against_plain, threads=1, family="DecisionTree"),
        },
    )


def serving():
    @cache
    def pair(name):
        w = load(name)
        libraries = (ensemble, spinney)
        forests = [model(lib, "RandomForest", w.classify, 100) for lib in libraries]
        return [f.fit(w.X_train[:20_000], w.y_train[:20_000]).set_params(n_jobs=1) for f in forests]

    def one_row(forest, name):
        rows = iter(load(name).X_test)
        return median_seconds(lambda: forest.predict(next(rows)[None]), 101)

    rows = []
    for name in workloads.PACKAGED:
        theirs, ours = pair(name)
        with tempfile.TemporaryDirectory() as folder:
            ours.save(path := Path(folder) / "forest.spinney")
            size = path.stat().st_size
        nodes = ours.model_.node_count
        figures = (
            one_row(theirs, name) / one_row(ours, name),
            size / nodes,
            len(pickle.dumps(theirs)) / size,
        )
        rows.append([name, *(f"{figure:.1f}" for figure in figures)])
        pair.cache_clear()
    header = ["One row, × scikit-learn", "File, bytes a node", "scikit-learn's pickle, × ours"]
    print_table(["100 trees on up to 20,000 rows", *header], rows)


@cache
def other_cases():
    """For each name: a label, X, y, whether y has classes, and the forest's options."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 16)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + X[:, 3] + 0.3 * rng.normal(size=len(X))
    wide = rng.normal(size=(500, 10_000)).astype(np.float32)
    rising = {"monotonic_cst": [0, 0, 0, 1, *[0] * 12]}
    return {
        "classes": ("100 classes", X, np.argsort(np.argsort(y)) * 100 // len(y), True, {}),
        "integers": ("Small integers", np.round(X), y, False, {}),
        "wide": ("500 rows of 10,000 columns", wide, wide[:, :5].sum(axis=1) > 0, True, {}),
        "leaves": ("min_samples_leaf=20", X, y, False, {"min_samples_leaf": 20}),
        "entropy": ("Entropy", X, y > 0, True, {"criterion": "entropy"}),
        "outputs": ("Three outputs", X, np.column_stack([y, y**2, X[:, 4]]), False, {}),
        "poisson": ("Poisson", X, rng.poisson(np.exp(y / 3)), False, {"criterion": "poisson"}),
        "monotonic": ("A monotonic constraint", X, y, False, rising),
        "absolute": ("Absolute error", X[:8000], y[:8000], False, {"criterion": "absolute_error"}),
    }


def other_tables(names=None):
    rows = [
        [label, f"{speed_up('RandomForest', X, y, classify, trees=8, **options):.1f}"]
        for label, X, y, classify, options in map(other_cases().get, names or other_cases())
    ]
    print_table(["Forest of 8 trees", "× scikit-learn"], rows)


def _fit_text(library):
    rng = np.random.default_rng(0)
    X = sparse.random_array((100_000, 50_000), density=0.001, format="csr", rng=rng)
    score = X @ rng.normal(size=X.shape[1])
    forest = model({"spinney": spinney, "sklearn": ensemble}[library], "RandomForest", True, 2)
    return seconds_and_peak(partial(forest.fit, X, score > np.median(score)))


def _fit_friedman(rows):
    w = workloads.split(*workloads.friedman(rows), classify=False)
    forest = model(spinney, "RandomForest", False)
    return seconds_and_peak(partial(forest.fit, w.X_train, w.y_train))


def _alone(work, argument):
    with own_process() as process:
        return process.submit(work, argument).result()


def scale():
    small, large = (_alone(_fit_friedman, rows) for rows in (100_000, 1_000_000))
    ours, theirs = (_alone(_fit_text, library) for library in ("spinney", "sklearn"))
    commands = (["-m", "spinney", "--help"], ["-c", "import sklearn.ensemble"])
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    helping, importing = interleaved([partial(run, [sys.executable, *c]) for c in commands], 5)
    print_table(
        ["Case", "Figure"],
        [
            ["Friedman at ten times the rows: time", f"{large[0] / small[0]:.1f} times"],
            ["Friedman at ten times the rows: memory", f"{large[1] / small[1]:.1f} times"],
            ["Sparse 100,000 x 50,000: speed", f"{theirs[0] / ours[0]:.1f} times scikit-learn's"],
            ["Sparse 100,000 x 50,000: memory", f"{ours[1] / 1e6:.0f} MB"],
            ["`spinney --help`", f"{helping / importing:.2f} of `import sklearn.ensemble`"],
        ],
    )


def main():
    parts = {part.__name__: part for part in (learners, costs, serving, other_tables, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument(
        "--rows", nargs="+", choices=other_cases(), help="run only these rows of other_tables"
    )
    options = parser.parse_args()
    parts["other_tables"] = partial(other_tables, options.rows)
    for name in options.parts or (["other_tables"] if options.rows else parts):
        parts[name]()


if __name__ == "__main__":
    main()
