"""Fit a folder of Parquet files that is larger than the workers' memory limits put together."""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import spinney

WORKERS = 2
COLUMNS = 20
ROWS_PER_FILE = 100_000
MEGABYTE = 10**6


def friedman(rows: int, seed: int, span: tuple[float, float] = (0, 1)) -> pl.DataFrame:
    """Friedman's first function of five columns, among noise. Column 3 lies within `span`."""
    random = np.random.default_rng(seed)
    X = random.random((rows, COLUMNS))
    X[:, 3] = random.uniform(*span, rows)
    signal = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    y = signal + 10 * X[:, 3] + 5 * X[:, 4] + random.normal(size=rows)
    return pl.DataFrame(X).with_columns(y=y)


def write_files(folder: Path, files: int) -> int:
    """The files are in order of the strongest column, so none is a fair sample. Returns bytes."""
    for number in range(files):
        rows = friedman(ROWS_PER_FILE, number + 1, (number / files, (number + 1) / files))
        rows.write_parquet(folder / f"{number:04}.parquet", compression="uncompressed")
    return sum(file.stat().st_size for file in folder.glob("*.parquet"))


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MEGABYTE


def local_cluster(megabytes: int, scratch: Path) -> LocalCluster:
    return LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=megabytes * MEGABYTE,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=scratch,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=90, help="of 100,000 rows, or 17 MB, each")
    parser.add_argument("--worker-megabytes", type=int, default=700)
    arguments = parser.parse_args()
    files, limit = arguments.files, arguments.worker_megabytes

    with (
        tempfile.TemporaryDirectory() as data,
        tempfile.TemporaryDirectory() as scratch,
        local_cluster(limit, Path(scratch)) as cluster,
        Client(cluster) as client,
    ):
        size = write_files(Path(data), files) / MEGABYTE
        print(f"Table: {files * ROWS_PER_FILE:,} rows, {size:,.0f} MB in {files} files")
        print(
            f"Workers: {WORKERS} x {limit} MB; the table is {size / WORKERS / limit:.2f} times that"
        )
        workers = set(client.run(os.getpid).values())
        table = dd.read_parquet(data)
        forest = spinney.RandomForestRegressor(
            files, min_samples_leaf=10, max_features=0.5, oob_score=True, random_state=0
        )
        start = time.perf_counter()
        spinney.dask.fit(forest, table.drop(columns="y"), table["y"], client)
        print(f"Fit: {files} trees in {time.perf_counter() - start:.0f} s")
        print(f"Peak memory of a worker: {max(client.run(peak_megabytes).values()):.0f} MB")
        print(f"Peak memory of the client and scheduler: {peak_megabytes():.0f} MB")
        print(f"Workers restarted: {len(workers - set(client.run(os.getpid).values()))}")

    test = friedman(50_000, seed=0)
    print(
        f"R2: {forest.score(test, test['y']):.3f} on new rows, {forest.oob_score_:.3f} out-of-bag"
    )


if __name__ == "__main__":
    main()
