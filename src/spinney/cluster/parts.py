"""A table too large for one worker: each tree or booster grows on one shuffled part of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
from dask.delayed import delayed

from spinney.base.arrays import Floats, Ints
from spinney.base.messages import warn
from spinney.base.progress import Progress
from spinney.cluster import sample, workers
from spinney.cluster.census import Census, Coding
from spinney.cluster.sample import Digest, PartBoosters, SampleBags
from spinney.cluster.shuffling import shuffled, unpacked
from spinney.learn.boost import Boost
from spinney.learn.forest import Forest
from spinney.learn.learner import Fitted, Learner
from spinney.learn.preparing import Preparing
from spinney.learn.validation import Bagged
from spinney.learn.workers import Workers
from spinney.model.derived import Derived
from spinney.model.model import Model
from spinney.model.part import Part
from spinney.model.tree import Tree
from spinney.scoring.held_out import HeldOut
from spinney.tables.dataset import UNPLACED
from spinney.tables.schema import Schema
from spinney.tables.sketch import Sketch
from spinney.tables.target import Outputs

# A tree, and how often it drew each of its part's rows that are in the sample.
_Grown = tuple[Tree, Ints]
_Columns = tuple[Derived, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedInParts(Fitted):
    """`data` is a random sample of the table, and `baselines` are for its rows."""

    baselines: Floats
    # In place of `bags`.
    boosters: PartBoosters | None = None

    def held_out(self) -> HeldOut:
        """Each sampled row is scored by the trees that never saw it, or its group."""
        held = super().held_out()
        name = held.design.name
        if self.boosters is not None:
            name = name.replace("out-of-bag", "leave-one-part-out")
        design = replace(held.design, name=f"{name} on a random sample")
        return replace(held, design=design, baseline=self.baselines[held.rows])


@dataclass(frozen=True, eq=False)
class Partitioned:
    """A table on a cluster, as delayed `Partition`s, with what its census found."""

    client: Any
    partitions: Sequence[Any]
    coding: Coding
    census: Census

    @property
    def schema(self) -> Schema:
        return self.census.schema

    @property
    def outputs(self) -> Outputs:
        return self.census.outputs

    def fit(
        self,
        learner: Learner,
        threads: int = 1,
        progress: Progress | None = None,
        *,
        out_of_bag: bool = False,
    ) -> FittedInParts:
        """A tree leaves out the rows of all other parts, so any model has out-of-bag rows."""
        learner = require_divisible(learner)
        if isinstance(learner, Boost):
            return self._boosters(learner, threads, progress, out_of_bag)
        forest = replace(learner, out_of_bag=out_of_bag or learner.out_of_bag)
        return self._forest(forest, threads, progress)

    def _forest(self, forest: Forest, threads: int, progress: Progress | None) -> FittedInParts:
        if forest.n_estimators < self.census.parts:
            warn(
                f"The table is in {self.census.parts:,} parts, and a tree learns from one, so "
                f"{forest.n_estimators:,} trees leave some rows unused. Grow more trees."
            )
        forest, digests, grown, derived = _on_workers(self, forest, progress)
        rows = sample.joined(digests)
        starts = list(accumulate((len(digest.sample) for digest in digests), initial=0))
        drawn = [
            (starts[number % len(digests)], counts) for number, (_, counts) in enumerate(grown)
        ]
        bags = SampleBags(forest.seed, len(rows), draws=len(rows), own_counts=drawn)
        prepared = forest.prepared(rows, derived)
        trees = forest.part_of((tree for tree, _ in grown), prepared.data)
        finished = prepared.learner.finish(Bagged(trees, prepared.data, bags), Workers(threads))
        finished = prepared.restored(finished, threads)
        model = _of_whole_table(finished.model, digests)
        return FittedInParts(
            model, rows, bags, finished.out_of_bag, baselines=sample.baselines(digests)
        )

    def _boosters(
        self, boost: Boost, threads: int, progress: Progress | None, out_of_bag: bool
    ) -> FittedInParts:
        digests, grown, derived = _boosted_on_workers(self, boost, progress)
        rows, weights = sample.joined(digests), np.array([digest.weight for digest in digests])
        if not sample.whole_mean(digests).any():
            # A part may lack counts, but the whole table may not.
            boost.check(rows)
        shares = (weights / weights.sum()).tolist()
        parts = tuple(replace(one, weight=share) for one, share in zip(grown, shares, strict=True))
        model = replace(boost.model_of(parts[0], rows), parts=parts, derived=derived)
        model = _of_whole_table(model, digests)
        ends = np.cumsum([len(digest.sample) for digest in digests])
        boosters = PartBoosters(parts, ends, self.outputs.width, model.features)
        held = boosters.left_out(rows.table, np.arange(len(rows)), threads) if out_of_bag else None
        return FittedInParts(
            model, rows, None, held, baselines=sample.baselines(digests), boosters=boosters
        )


def _of_whole_table(model: Model, digests: Sequence[Digest]) -> Model:
    """The model, which was made with the sample, as one of all the rows."""
    return replace(
        model,
        baseline=sample.whole_mean(digests),
        fingerprint=sample.whole_fingerprint(digests),
        sketch=Sketch.joined([one.sketch for one in digests]).for_model_of(model.node_count),
    )


def require_divisible(learner: Learner) -> Forest | Boost:
    if isinstance(learner, Boost):
        return learner
    if not isinstance(learner, Forest):
        what = f"A {learner.title}" if learner.ensemble else "A single tree"
        raise ValueError(
            f"{what} needs the whole table in one process, but this table is in parts. Fit a "
            "forest or a booster, or take a sample."
        )
    if learner.quantiles:
        raise ValueError(
            "Quantiles keep every training row in the model, which a table in parts is too large "
            "for. Fit without them, or fit a sample."
        )
    return learner


def _on_workers(
    table: Partitioned, forest: Forest, progress: Progress | None
) -> tuple[Forest, list[Digest], list[_Grown], _Columns]:
    """Tree t grows on part t mod the number of parts, however many workers there are."""
    frames = shuffled(table.partitions, table.coding, table.census, forest.seed)
    census, on_worker = workers.shared(table.census), workers.shared(forest)
    derived = delayed(_derived)(frames[0], census, on_worker)
    if forest.min_samples_leaf == "auto":
        on_worker = delayed(_settled)(frames[0], census, on_worker)
    total, parts = forest.n_estimators, len(frames)
    most = -(-workers.slots(table.client) // parts)
    batches = [b for part in range(parts) for b in workers.batches(range(part, total, parts), most)]
    work = [
        *(delayed(_digest)(frame, census) for frame in frames),
        *(
            delayed(_grow)(frames[batch[0] % parts], census, on_worker, derived, batch)
            for batch in batches
        ),
    ]
    digests: dict[int, Digest] = {}
    grown: dict[int, _Grown] = {}
    for position, result in workers.finished(table.client, [*work, delayed((on_worker, derived))]):
        if position == len(work):
            forest, columns = result
            continue
        if position < parts:
            digests[position] = result
            continue
        grown.update(zip(batches[position - parts], result, strict=True))
        if progress:
            progress(len(grown), total)
    return (
        forest,
        [digests[part] for part in range(parts)],
        [grown[number] for number in range(total)],
        columns,
    )


def _boosted_on_workers(
    table: Partitioned, boost: Boost, progress: Progress | None
) -> tuple[list[Digest], list[Part], _Columns]:
    frames = shuffled(table.partitions, table.coding, table.census, boost.seed)
    census, on_worker = workers.shared(table.census), workers.shared(boost)
    derived = delayed(_derived)(frames[0], census, on_worker)
    work = [
        delayed(_boost)(frame, census, on_worker, derived, part)
        for part, frame in enumerate(frames)
    ]
    done: dict[int, tuple[Digest, Part, _Columns]] = {}
    for part, result in workers.finished(table.client, work):
        done[part] = result
        if progress:
            progress(len(done), len(frames))
    digests, boosters, columns = zip(*(done[part] for part in range(len(frames))), strict=True)
    return list(digests), list(boosters), columns[0]


def _derived(frame: Any, census: Census, learner: Preparing) -> _Columns:
    """A shuffled part is a fair sample, so it can choose the calendar columns for all."""
    if not learner.derive:
        return ()
    return learner.prepared(unpacked(frame, census)[0].ungrouped()).features.derived


def _settled(frame: Any, census: Census, forest: Forest) -> Forest:
    """A tree learns from one part, so one part can choose the leaf size for all."""
    part = unpacked(frame, census)[0]
    return forest.settled(replace(part, placing=part.placing.narrowed()))


def _boost(
    frame: Any, census: Census, boost: Boost, derived: _Columns, number: int
) -> tuple[Digest, Part, _Columns]:
    """The part keeps the table's codes. It takes a category that it lacks as a missing value."""
    part, tickets = unpacked(frame, census)
    digest = Digest.of(part, sample.sampled(tickets, census))
    part = replace(part, placing=part.placing.narrowed())
    # With one seed, the boosters would all draw the same columns, and err alike.
    own = replace(boost, seed=(boost.seed + number) % 2**64)
    return digest, own.for_fold(part).boost(part, derived=derived).parts[0], derived


def _digest(frame: Any, census: Census) -> Digest:
    part, tickets = unpacked(frame, census)
    return Digest.of(part, sample.sampled(tickets, census))


def _grow(
    frame: Any, census: Census, forest: Forest, derived: _Columns, numbers: range
) -> list[_Grown]:
    part, tickets = unpacked(frame, census)
    # Without a bootstrap a tree takes its whole part, and so whole groups, anyway.
    placing = part.placing.narrowed() if forest.bootstrap else UNPLACED
    # No bag depends on related rows, so they needn't be found.
    part = replace(part, placing=replace(placing, unrelated=True))
    forest.check(part)
    prepared = forest.prepared(part, derived)
    bags, size = forest.bags(part), sample.sampled(tickets, census)
    counts = (bags.counts(number)[:size].copy() for number in numbers)
    return list(zip(prepared.learner.grow(prepared.data, bags, numbers, 1), counts, strict=True))
