"""A quantile forest's targets and calibration in the model file."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spinney.base.arrays import Bools
from spinney.core.tree import storing
from spinney.model.file.arrays import ArrayReader, ArrayWriter, entry_of, require, starts_of
from spinney.model.file.trees import batches
from spinney.model.quantiles import Calibration, Horizons, LeafTargets, Quantiles
from spinney.model.tree import Tree


def _leaves_by_batch(trees: Sequence[Tree]) -> Iterator[tuple[slice, Bools]]:
    """Some of the forest's nodes, and which of them are leaves."""
    starts = starts_of(sizes := [len(tree) for tree in trees])
    for batch in batches(sizes):
        leaf = np.concatenate([tree.steps["link"] < 0 for tree in trees[batch]])
        yield slice(starts[batch.start], starts[batch.stop]), leaf


def write_quantiles(
    writer: ArrayWriter, quantiles: Quantiles, trees: Sequence[Tree]
) -> dict[str, Any]:
    """Returns the header's entry."""
    leaves = quantiles.leaves
    writer.floats("quantile.target", leaves.targets)
    for nodes, leaf in _leaves_by_batch(trees):
        writer.integers("leaf.entries", np.diff(leaves.starts[nodes.start : nodes.stop + 1])[leaf])
    writer.integers("entry.rank", leaves.ranks)
    writer.floats("entry.running", leaves.running)
    calibrations = write_calibrations(writer, quantiles.calibration, quantiles.horizons)
    return {"targets": len(leaves.targets), **calibrations}


def write_calibrations(
    writer: ArrayWriter, usual: Calibration, horizons: Horizons | None
) -> dict[str, Any]:
    entry: dict[str, Any] = _write_calibration(writer, "calibration", usual)
    if horizons is not None:
        writer.floats("horizon.end", horizons.ends)
        bands = [
            _write_calibration(writer, f"horizon.{band}", calibration)
            for band, calibration in enumerate(horizons.calibrations)
        ]
        entry["horizons"] = {"column": horizons.column, "last": horizons.last, "bands": bands}
    return entry


def _write_calibration(writer: ArrayWriter, name: str, calibration: Calibration) -> dict[str, int]:
    writer.floats(f"{name}.depth", calibration.depths)
    writer.floats(f"{name}.weight", calibration.weights)
    return {"depths": len(calibration.depths), "units": calibration.units}


def read_quantiles(
    reader: ArrayReader, entry: Any, trees: Sequence[Tree], columns: int
) -> Quantiles:
    leaves = _read_leaves(reader, _count(entry, "targets"), trees)
    return Quantiles(leaves, *read_calibrations(reader, entry, columns))


def read_calibrations(
    reader: ArrayReader, entry: Any, columns: int
) -> tuple[Calibration, Horizons | None]:
    calibration, later = _read_calibration(reader, "calibration", entry), entry.get("horizons")
    return calibration, None if later is None else _read_horizons(reader, later, columns)


def _count(entry: Any, key: str) -> int:
    count: int = entry_of(entry, key, int)
    require(0 <= count < 2**31, "its quantile counts are out of range")
    return count


def _read_leaves(reader: ArrayReader, count: int, trees: Sequence[Tree]) -> LeafTargets:
    require(all(tree.plain for tree in trees), "a quantile forest has a tree of the wrong kind")
    targets = reader.floats("quantile.target", count)
    require((targets[:-1] < targets[1:]).all(), "the quantile targets are out of order")
    starts = np.zeros(sum(map(len, trees)) + 1, dtype=np.int64)
    for nodes, leaf in _leaves_by_batch(trees):
        filled = reader.integers("leaf.entries", int(leaf.sum()))
        require(filled.all(), "a leaf has no targets")
        starts[1:][nodes][leaf] = filled
    np.cumsum(starts, out=starts)
    ranks = reader.integers("entry.rank", int(starts[-1]), count)
    running = reader.floats("entry.running", len(ranks))
    rising = storing.rises_within(starts, ranks) and storing.rises_within(starts, running)
    require(rising and running.min() > 0, "a leaf's targets are out of order")
    return LeafTargets(targets, starts, ranks, running)


def _read_horizons(reader: ArrayReader, entry: Any, columns: int) -> Horizons:
    bands, last = entry_of(entry, "bands", list), entry_of(entry, "last", float)
    column = None if entry.get("column") is None else entry_of(entry, "column", int)
    require(column is None or 0 <= column < columns, "its time column is out of range")
    ends = reader.floats("horizon.end", len(bands))
    require(bands and (np.diff(ends, prepend=0) > 0).all(), "its horizons are out of order")
    calibrations = tuple(
        _read_calibration(reader, f"horizon.{band}", counts) for band, counts in enumerate(bands)
    )
    require(all(one.units for one in calibrations), "a horizon has no rows")
    return Horizons(column, last, ends, calibrations)


def _read_calibration(reader: ArrayReader, name: str, entry: Any) -> Calibration:
    count, units = _count(entry, "depths"), _count(entry, "units")
    require(bool(count) == bool(units), "its quantile counts are out of range")
    depths = reader.floats(f"{name}.depth", count, most=1)
    weights = reader.floats(f"{name}.weight", count, 0, 2**31)
    require((depths[:-1] > depths[1:]).all(), "the calibration is out of order")
    require(count == 0 or weights.any(), "the calibration has no weight")
    return Calibration(depths, weights, units)
