"""How a forest drew its rows, as plain data that a pickle can hold."""

import zlib
from dataclasses import fields
from typing import Any

import numpy as np

from spinney.core.arrays import Ints
from spinney.learn.bags import Bags
from spinney.learn.training import Fitted, Training

# One fit's draws: the fields of its `bags`, the `first` tree that it grew, and a checksum of its
# rows' `order`. Each warm start adds one.
Draws = dict[str, Any]


def draws_of(fitted: Fitted, training: Training | None) -> list[Draws]:
    if fitted.bags is None:
        return []
    return [{"first": 0, "bags": _plain(fitted.bags), "order": training and _order(training)}]


def _plain(bags: Bags) -> dict[str, Any]:
    return {entry.name: getattr(bags, entry.name) for entry in fields(bags)}


def _order(training: Training) -> int:
    return zlib.crc32(np.ascontiguousarray(training.target.values).data)


def _covers_every_tree(draws: list[Draws]) -> bool:
    return bool(draws) and draws[0]["first"] == 0


def drawn_alike(draws: list[Draws], bags: Bags, training: Training) -> bool:
    """Whether `bags` also gives the rows that every earlier tree drew."""
    order = _order(training)
    return _covers_every_tree(draws) and all(
        entry["order"] == order and np.array_equal(entry["bags"][name], value)
        for entry in draws
        for name, value in _plain(bags).items()
    )


def drawn_rows(draws: list[Draws], trees: int) -> list[Ints]:
    if not _covers_every_tree(draws):
        raise AttributeError(
            "estimators_samples_ is unknown for a forest that was loaded from a model file, or "
            "fitted in parts. A pickle keeps it."
        )
    samples = []
    stops = [entry["first"] for entry in draws[1:]] + [trees]
    for entry, stop in zip(draws, stops, strict=True):
        bags = Bags(**entry["bags"])
        rows = np.arange(bags.rows, dtype=np.int32)
        samples += [rows.repeat(bags.counts(tree)) for tree in range(entry["first"], stop)]
    return samples
