"""Trees as ONNX operators: coded columns in, the sum of the trees' answers out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise

import numpy as np
from onnx import helper, numpy_helper

from spinney.base.arrays import Array
from spinney.export.binary_parts import BinaryPart
from spinney.export.binary_trees import BinaryForest, Lookup
from spinney.export.onnx.builder import BOOL, DOUBLE, INT64, Builder

# onnxruntime recurses on depth when it loads a TreeEnsemble.
_DEEPEST_ENSEMBLE = 500
# Lookups are worked out for every row beforehand, from tables of all a column's categories. That
# pays only while they are few, and the tables not mostly empty.
_SPARE_LOOKUPS, _LOOKUPS_FOR_A_TREE = 64, 64
_SPARE_BYTES = 8 * 10**6
# Each lookup takes 8 bytes a row, so trees with more than these go into several ensembles.
_LOOKUPS_AT_ONCE = 1024
_BYTES_FOR_A_SPLIT, _BYTES_FOR_A_KEY = 64, 16
_BRANCH_LEQ = 0


def can_add_in_order(part: BinaryPart) -> bool:
    return part.answers.shape[1] > 1 and _suits_ensemble(part.forest)


def add_trees(build: Builder, part: BinaryPart, cells: Mapping[int, str], *, in_order: bool) -> str:
    """`cells` has each tested column as [n, 1] doubles. The result is [n, scores].

    With `in_order`, the trees are added one by one, as `predict` adds them.
    """
    if not _suits_ensemble(part.forest):
        return _add_walk(build, part, cells)
    if part.answers.shape[1] == 1:
        sums = (_summed(build, part, trees, cells) for trees in _batches(part.forest))
    else:
        answers = build.constant(part.answers)
        batches = (part.forest.some_trees(*trees) for trees in _batches(part.forest))
        leaves = [_gathered(build, forest, answers, cells) for forest in batches]
        if in_order:
            running = build("CumSum", build("Concat", *leaves, axis=1), 1)
            return build("Gather", running, -1, axis=1)
        sums = (build("ReduceSum", values, [1], keepdims=0) for values in leaves)
    return reduce(partial(build, "Add"), sums)


def size_of(part: BinaryPart) -> int:
    """A little more than it will take in the file."""
    forest = part.forest
    if _suits_ensemble(forest):
        batches = (forest.some_trees(*trees) for trees in _batches(forest))
        lookups = sum(_table_bytes(lookup) for batch in batches for lookup in batch.lookups)
    else:
        lookups = sum(_BYTES_FOR_A_KEY * len(lookup.codes) for lookup in forest.lookups)
    return _BYTES_FOR_A_SPLIT * len(forest.splits) + part.answers.nbytes + lookups


def _table_bytes(lookup: Lookup) -> int:
    return lookup.categories // 8 + 1 if lookup.positions is None else 8 * (lookup.categories + 1)


def _suits_ensemble(forest: BinaryForest) -> bool:
    for_a_tree = max(len(forest.columns), _LOOKUPS_FOR_A_TREE)
    few = len(forest.lookups) <= _SPARE_LOOKUPS + len(forest.roots) * for_a_tree
    waste = sum(_table_bytes(own) - _BYTES_FOR_A_KEY * len(own.codes) for own in forest.lookups)
    shallow = forest.depth <= _DEEPEST_ENSEMBLE
    return few and waste <= _SPARE_BYTES and shallow and not forest.blends


def _batches(forest: BinaryForest) -> list[tuple[int, int]]:
    """Runs of trees, each with about `_LOOKUPS_AT_ONCE` lookups at most."""
    trees, lookups, lookup = len(forest.roots), len(forest.lookups), forest.splits.lookup
    if lookups <= _LOOKUPS_AT_ONCE:
        return [(0, trees)]
    uses = np.unique((forest.tree_of_split * lookups + lookup)[lookup >= 0])
    firsts = (uses[_LOOKUPS_AT_ONCE::_LOOKUPS_AT_ONCE] // lookups).tolist()
    return list(pairwise(sorted({0, *firsts, trees})))


def _summed(
    build: Builder, part: BinaryPart, trees: tuple[int, int], cells: Mapping[int, str]
) -> str:
    """Each tree adds one number to one score, which the operator does by itself."""
    forest = part.forest.some_trees(*trees)
    links, tree, answer = _leaves(forest)
    targets, weights = part.first_scores[trees[0] + tree], part.answers[answer, 0]
    return _ensemble(build, forest, cells, links, _Leaves(targets, weights, part.width))


def _gathered(build: Builder, forest: BinaryForest, answers: str, cells: Mapping[int, str]) -> str:
    """[n, trees, scores]. Each tree is a target of its own, whose weight numbers the leaf."""
    links, tree, answer = _leaves(forest)
    numbers = _Leaves(tree, np.arange(len(tree), dtype=np.float64), len(forest.roots))
    leaves = build("Cast", _ensemble(build, forest, cells, links, numbers), to=INT64)
    return build("Gather", answers, build("Gather", answer, leaves))


def _leaves(forest: BinaryForest) -> tuple[Array, Array, Array]:
    """The splits' children with the leaves numbered, and each leaf's tree and answer."""
    children = forest.splits.children
    is_leaf = children < 0
    tree = forest.tree_of_split[np.nonzero(is_leaf)[0]]
    # Last leaf first: onnxruntime 1.23 takes a root for a leaf if its two links are one number.
    order = np.lexsort((-np.arange(len(tree)), tree))
    links = children.copy()
    links[is_leaf] = np.argsort(order)
    return links, tree, ~children[is_leaf][order]


@dataclass(frozen=True)
class _Leaves:
    """Each adds its weight to one of `width` targets."""

    targets: Array
    weights: Array
    width: int


def _ensemble(
    build: Builder, forest: BinaryForest, cells: Mapping[int, str], links: Array, leaves: _Leaves
) -> str:
    splits = forest.splits
    matrix, features = _features(build, forest, cells)
    is_leaf = (splits.children < 0).astype(int)
    return build(
        "TreeEnsemble",
        matrix,
        n_targets=leaves.width,
        tree_roots=forest.roots.tolist(),
        nodes_featureids=features.tolist(),
        nodes_modes=numpy_helper.from_array(np.full(len(splits), _BRANCH_LEQ, np.uint8)),
        nodes_splits=numpy_helper.from_array(splits.threshold),
        nodes_missing_value_tracks_true=(splits.gap_share == 0).astype(int).tolist(),
        nodes_truenodeids=links[:, 0].tolist(),
        nodes_trueleafs=is_leaf[:, 0].tolist(),
        nodes_falsenodeids=links[:, 1].tolist(),
        nodes_falseleafs=is_leaf[:, 1].tolist(),
        leaf_targetids=leaves.targets.tolist(),
        leaf_weights=numpy_helper.from_array(leaves.weights),
    )


def _features(build: Builder, forest: BinaryForest, cells: Mapping[int, str]) -> tuple[str, Array]:
    """The columns and then every lookup's positions, side by side; each split's place there."""
    blocks = [cells[column] for column in forest.columns]
    alike = defaultdict(list)
    for index, lookup in enumerate(forest.lookups):
        alike[lookup.column, lookup.positions is None].append(index)
    for (column, subsets), indices in alike.items():
        lookups = [forest.lookups[index] for index in indices]
        codes = build("Reshape", build.whole(cells[column], lookups[0].categories), [-1])
        if subsets:
            blocks.append(_in_subsets(build, lookups, codes))
        else:
            blocks.append(build("Gather", np.column_stack([own.dense() for own in lookups]), codes))
    placed = [index for indices in alike.values() for index in indices]
    place = len(forest.columns) + np.argsort([*placed, len(placed)])
    features = np.where(forest.splits.lookup < 0, forest.features, place[forest.splits.lookup])
    return build("Concat", *blocks, axis=1), features


def _in_subsets(build: Builder, subsets: Sequence[Lookup], codes: str) -> str:
    """[n, subsets]: 0 for a member, and otherwise NaN. The table has a bit for each category."""
    table = np.column_stack([np.packbits(subset.dense() == 0) for subset in subsets])
    masks = np.packbits(np.eye(8, dtype=bool), axis=1)
    own_bytes = build("Gather", table, build("Div", codes, 8))
    bits = build("BitwiseAnd", own_bytes, build("Gather", masks, build("Mod", codes, 8)))
    return build("Div", 0.0, build("Cast", bits, to=DOUBLE))


@dataclass(frozen=True)
class _Front:
    """The parts of rows that are on their way: each one's row, split and share of the row."""

    row: str
    split: str
    mass: str

    def names(self) -> list[str]:
        return [self.row, self.split, self.mass]

    def where(self, build: Builder, mask: str) -> "_Front":
        return _Front(*(build("Compress", name, mask, axis=0) for name in self.names()))


def _add_walk(build: Builder, part: BinaryPart, cells: Mapping[int, str]) -> str:
    """A loop that takes all rows one split down at a time, dividing them where a tree blends."""
    forest = part.forest
    matrix = build("Concat", *(cells[column] for column in forest.columns), axis=1)
    rows = build("Shape", matrix, end=1)
    trees, width = len(forest.roots), part.width
    walks = build("Mul", rows, trees)
    start = _Front(
        row=build("Div", build("Range", 0, build("Squeeze", walks), 1), trees),
        split=build("Tile", forest.roots, rows),
        mass=build("Expand", 1.0, walks),
    )
    zeros = build("Expand", 0.0, build("Mul", rows, width))
    flat = build("Reshape", matrix, [-1])

    body = build.nested()
    turn, going, sums = body.name(), body.name(), body.name()
    front = _Front(body.name(), body.name(), body.name())
    moved = _step(body, forest, front, flat)
    live, ended = body("Greater", moved.mass, 0.0), body("Less", moved.split, 0)
    onward = moved.where(body, body("And", live, body("Not", ended)))
    new_sums = _deliver(body, part, moved.where(body, body("And", live, ended)), sums)
    still_going = body("Greater", body("Size", onward.row), 0)

    info = helper.make_tensor_value_info
    types = [INT64, INT64, DOUBLE, DOUBLE]
    before, after = (
        [info(name, kind, [None]) for name, kind in zip(names, types, strict=True)]
        for names in ([*front.names(), sums], [*onward.names(), new_sums])
    )
    graph = body.graph(
        "step",
        [info(turn, INT64, []), info(going, BOOL, []), *before],
        [info(still_going, BOOL, []), *after],
    )
    results = [build.name() for _ in types]
    any_rows = build("Greater", build("Squeeze", rows), 0)
    build.add("Loop", ["", any_rows, *start.names(), zeros], results, body=graph)
    return build("Reshape", results[-1], [-1, width])


def _step(body: Builder, forest: BinaryForest, front: _Front, flat: str) -> _Front:
    """Every part sent to both children, with no mass on a side that it doesn't take."""

    def own(values: Array) -> str:
        return body("Gather", values, front.split)

    splits = forest.splits
    place = body("Add", body("Mul", front.row, len(forest.columns)), own(forest.features))
    cell = body("Gather", flat, place)
    if forest.lookups:
        merged = forest.merged_lookups(pack=False)
        offset = own(merged.offsets.astype(np.float64))
        direct = body("Less", offset, 0.0)
        key = body.whole(body("Where", direct, np.nan, body("Add", offset, cell)), -1)
        position = body.encode(key, merged.keys, merged.values.astype(np.float64), np.nan)
        cell = body("Where", direct, cell, position)
    above = body("Cast", body("Greater", cell, own(splits.threshold)), to=DOUBLE)
    second = body("Where", body("IsNaN", cell), own(splits.gap_share), above)
    parts = [body("Mul", front.mass, share) for share in (body("Sub", 1.0, second), second)]
    return _Front(
        row=body("Concat", front.row, front.row, axis=0),
        split=body("Concat", *map(own, splits.children.T), axis=0),
        mass=body("Concat", *parts, axis=0),
    )


def _deliver(body: Builder, part: BinaryPart, ended: _Front, sums: str) -> str:
    """The flat sums, with the answers that rows have reached added."""
    answer = body("Sub", -1, ended.split)
    amounts = body("Mul", body("Gather", part.answers, answer), body("Unsqueeze", ended.mass, [1]))
    first = body("Mul", ended.row, part.width)
    if part.first_scores.any():
        first = body("Add", first, body("Gather", part.answer_scores, answer))
    places = body("Add", body("Unsqueeze", first, [1]), np.arange(part.answers.shape[1]))
    flat = [body("Reshape", name, [-1]) for name in (places, amounts)]
    return body("ScatterElements", sums, *flat, reduction="add")
