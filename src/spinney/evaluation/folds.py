"""Cross-validation: a model for each fold, one after another or side by side."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from spinney.base.arrays import Floats, Rows
from spinney.base.progress import Progress, progress_bar
from spinney.base.threads import cancel_flag, map_in_order, within_cores
from spinney.evaluation.evidence import FoldModel
from spinney.evaluation.intervals import new_row_bounds
from spinney.learn.learner import Learner
from spinney.learn.workers import ONE_THREAD, Workers
from spinney.model.model import Model
from spinney.scoring.designs import Design
from spinney.scoring.held_out import HeldOut, pool_folds
from spinney.tables.dataset import Dataset

# Folds that are fitted at once in one process may together take about this many bytes.
_SIDE_BY_SIDE_BYTES = 2**30
# A fold's rows, the copy made while narrowing them, and their bins; its scores and gradients.
_BYTES_FOR_CELL, _BYTES_FOR_SCORE = 20, 32
# With so many units, a few choices can't flatter the fold that made them.
_MANY_UNITS = 1_000

Item = TypeVar("Item")
Result = TypeVar("Result")
# It must call its progress often, since that is how it is stopped.
Work = Callable[[Item, Workers, Progress], Result]
Split = tuple[Rows, Rows]


class CrossFit(NamedTuple):
    held: HeldOut
    folds: list[FoldModel]
    # The model of all the rows, with what the folds chose.
    refit: Callable[[Progress | None], Model]


@dataclass(frozen=True, kw_only=True)
class CrossFitter(Learner):
    """A learner that is tuned on folds, which can score it too."""

    def can_score_on(self, design: Design) -> bool:
        if len(design.folds) != 1:
            return bool(design.folds)
        return len(np.unique(design.units[design.folds[0].test])) >= _MANY_UNITS

    @abstractmethod
    def cross_fit(
        self, data: Dataset, design: Design, workers: Workers, progress: Progress | None
    ) -> CrossFit:
        """No fold is scored by a choice that it took part in, unless it is the only one."""


def cross_validate(
    learner: Learner,
    data: Dataset,
    design: Design,
    workers: Workers = ONE_THREAD,
    kept_trees: int = 0,
    *,
    verbose: bool = False,
) -> tuple[HeldOut, list[FoldModel]]:
    """Each fold's predictions; and with `kept_trees`, its model, thinned to so many."""
    score = partial(_scored, learner, data, kept_trees)
    with progress_bar(f"Scoring {learner.name}", verbose) as progress:
        if learner.folds_side_by_side:
            scored = on_folds(score, data, design, workers, progress)
        else:
            scored = []
            for split in design.splits(data.target):
                scored.append(score(split, workers, None))
                if progress:
                    progress(len(scored), len(design.folds))
    held = pool_folds(data.target, design, (predicted for predicted, _, _ in scored))
    if bounds := [own for _, own, _ in scored if own is not None]:
        held = replace(held, bounds=np.vstack(bounds))
    return held, [fold for _, _, fold in scored if fold is not None]


def _scored(
    learner: Learner,
    data: Dataset,
    kept_trees: int,
    split: Split,
    workers: Workers,
    progress: Progress | None,
) -> tuple[Floats, Floats | None, FoldModel | None]:
    train, test = split
    rows = data.take(train).narrowed()
    model = learner.for_fold(rows).fit(rows, workers, progress).model
    table, threads = data.table.take(test).under(model.schema), workers.threads
    kept = FoldModel(model.thinned(kept_trees), test) if kept_trees else None
    return model.predict(table, threads), new_row_bounds(model, table, threads), kept


def on_folds(
    work: Work[Split, Result],
    data: Dataset,
    design: Design,
    workers: Workers,
    progress: Progress | None,
    widening: float = 1,
) -> list[Result]:
    """The folds' results, worked out side by side. `work` copies each cell `widening` times."""
    count = sum(1 for _ in design.splits(data.target))
    if progress:
        progress(0, count)
    if count == 1 and not workers.remote:
        [split] = design.splits(data.target)
        return list(side_by_side(work, [split], 1, workers.threads, [progress]))
    job = partial(_some_folds, work, data, design, folds_at_once(data, widening))
    return workers.map(job, range(count), progress) if count else []


def folds_at_once(data: Dataset, widening: float) -> int:
    """As many as memory allows."""
    cells, scores = data.table.values.size * widening, len(data) * data.outputs.width
    return int(_SIDE_BY_SIDE_BYTES // (_BYTES_FOR_CELL * cells + _BYTES_FOR_SCORE * scores or 1))


def _some_folds(
    work: Work[Split, Result],
    data: Dataset,
    design: Design,
    most: int,
    numbers: range,
    threads: int,
) -> Iterator[Result]:
    splits = (split for at, split in enumerate(design.splits(data.target)) if at in numbers)
    return side_by_side(work, splits, min(most, len(numbers)), threads, [None] * len(numbers))


def side_by_side(
    work: Work[Item, Result],
    items: Iterable[Item],
    most: int,
    threads: int,
    progresses: Iterable[Progress | None],
) -> Iterator[Result]:
    """At `most` so many items at once. They share threads only where there are more threads."""
    cores = within_cores(threads)
    at_once = max(1, min(cores, most))
    workers, cancel = Workers(cores // at_once), cancel_flag()

    def report(progress: Progress | None, done: int, total: int) -> None:
        if cancel[0]:
            raise CancelledError
        if progress:
            progress(done, total)

    return map_in_order(
        lambda pair: work(pair[0], workers, partial(report, pair[1])),
        zip(items, progresses, strict=True),
        at_once,
        cancel if at_once > 1 else None,
    )
