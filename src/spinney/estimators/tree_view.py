"""A tree in the shape of scikit-learn's `tree_`, for the tools that read one."""

from collections.abc import Callable
from functools import cached_property, wraps
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config

from spinney.base.arrays import Array, Bools, Floats, Ints
from spinney.base.messages import warn
from spinney.core.tree import passes
from spinney.estimators.shap_package import is_boolean, prepare_shap
from spinney.estimators.sklearn_private import compiled_tree_class
from spinney.model.model import Model
from spinney.model.nodes import Nodes
from spinney.model.tree import Missing, Test
from spinney.tables.conforming import conform
from spinney.tables.schema import Schema
from spinney.tables.table import Table

# scikit-learn's marks for a leaf's children, and for its column and threshold.
_NO_CHILD = -1
_UNDEFINED = -2


class Splits(NamedTuple):
    """For each node. Where `swapped`, the left child is the second."""

    threshold: Floats
    swapped: Bools
    missing_left: Bools


def as_thresholds(nodes: Nodes, schema: Schema) -> Splits:
    """A Boolean column, such as a one-hot one, is read as 0 and 1. Other categories give NaN."""
    threshold, swapped = nodes.number.copy(), np.zeros(len(nodes), dtype=bool)
    is_category = np.array([column.kind == "category" for column in schema.columns])
    for node in np.flatnonzero(is_category[nodes.column] & ~nodes.leaf).tolist():
        column = schema.columns[nodes.column[node]]
        threshold[node] = np.nan
        if is_boolean(column):
            false, true = (_goes_second(nodes, node, column.codes.get(v)) for v in (False, True))
            threshold[node], swapped[node] = np.inf if false == true else 0.5, false
    return Splits(threshold, swapped, (nodes.missing == Missing.FIRST) != swapped)


def _goes_second(nodes: Nodes, node: int, code: int | None) -> bool:
    missing_second = bool(nodes.missing[node] != Missing.FIRST)
    if code is None:
        return missing_second
    if nodes.test[node] == Test.SUBSET:
        return missing_second != (code in nodes.subset(node))
    if nodes.test[node] == Test.BRANCHES:
        return code > 0
    order = nodes.tree.orders.get(int(nodes.column[node]))
    position = code if order is None else order[code]
    return missing_second if position < 0 else bool(position > nodes.number[node])


def _by_node(compute: Callable[["TreeView"], Array]) -> "cached_property[Array]":
    """A lazy, read-only, depth-first array from one in the model's order."""

    @wraps(compute)
    def renumbered(view: "TreeView") -> Array:
        values = compute(view)
        array = np.empty_like(values)
        array[view.numbers] = values
        array.flags.writeable = False
        return array

    return cached_property(renumbered)


class TreeView:
    """One array for each property of the nodes, which are numbered depth first."""

    _model: Model
    _nodes: Nodes

    def __init__(self, model: Model) -> None:
        vars(self).update(_model=model, _nodes=model.nodes(0))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"tree_ is a read-only view on the model: {name!r} can't be set.")

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        # The shap package asks this just before it reads the arrays.
        prepare_shap(self._model)
        return compiled_tree_class()

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeView, (self._model,)

    @property
    def node_count(self) -> int:
        return len(self._nodes)

    capacity = node_count

    @property
    def max_depth(self) -> int:
        return int(self._nodes.depth[-1])

    @property
    def n_leaves(self) -> int:
        return int(self._nodes.leaf.sum())

    @property
    def n_features(self) -> int:
        """Any derived columns count too, and follow the user's."""
        return len(self._model.features.schema)

    @property
    def n_outputs(self) -> int:
        return len(self._model.outputs)

    @property
    def n_classes(self) -> Array:
        return np.array(self._model.outputs.class_counts or (1,) * self.n_outputs, dtype=np.intp)

    @property
    def max_n_classes(self) -> int:
        return int(self.n_classes.max())

    @cached_property
    def numbers(self) -> Ints:
        """The number here of each of the model's nodes."""
        return depth_first_numbers(self._model.nodes(0))

    @cached_property
    def _splits(self) -> Splits:
        return as_thresholds(self._nodes, self._model.features.schema)

    def _child(self, side: Array) -> Array:
        starts = self._nodes.children.astype(np.intp)
        if (np.diff(starts)[~self._nodes.leaf] != 2).any():
            raise AttributeError(
                "This tree has a node with other than two children, so they are not left and "
                "right. Read it with to_dict()."
            )
        child = self.numbers.take(starts[:-1] + side, mode="clip").astype(np.intp)
        return np.where(self._nodes.leaf, _NO_CHILD, child)

    @_by_node
    def children_left(self) -> Array:
        return self._child(self._splits.swapped)

    @_by_node
    def children_right(self) -> Array:
        return self._child(~self._splits.swapped)

    @_by_node
    def feature(self) -> Array:
        return np.where(self._nodes.leaf, _UNDEFINED, self._nodes.column.astype(np.intp))

    @_by_node
    def threshold(self) -> Array:
        """At most this goes left. NaN where a node tests categories other than False and True."""
        threshold = np.where(self._nodes.leaf, _UNDEFINED, self._splits.threshold)
        if np.isnan(threshold).any():
            warn(
                "tree_.threshold is NaN where a node tests a category, so tools that read it "
                "will misread this tree. Use to_dict(), to_text(), to_svg() or shap_values()."
            )
        return threshold

    @_by_node
    def missing_go_to_left(self) -> Array:
        return (self._splits.missing_left & ~self._nodes.leaf).astype(np.uint8)

    @_by_node
    def impurity(self) -> Array:
        return self._nodes.impurity

    @_by_node
    def n_node_samples(self) -> Array:
        return self._nodes.rows.astype(np.intp)

    @_by_node
    def weighted_n_node_samples(self) -> Array:
        return self._nodes.weight

    @_by_node
    def value(self) -> Array:
        """Nodes x outputs x classes: what the model predicts there, shrinkage included."""
        return self._by_output(self._nodes.predictions())

    @_by_node
    def _depth(self) -> Array:
        return self._nodes.depth.astype(np.int64)

    def _by_output(self, values: Floats) -> Floats:
        if self._model.outputs.classes is None:
            return values[:, :, None]
        padded = np.zeros((len(values), self.n_outputs, self.max_n_classes))
        for output, shares in enumerate(self._model.outputs.per_output(values)):
            padded[:, output, : shares.shape[1]] = shares
        return padded

    def _table(self, X: Any) -> Table:
        return conform(X, self._model.schema)

    def predict(self, X: Any) -> Floats:
        values = self._model.predict(self._table(X))
        return values if self.n_outputs == 1 else self._by_output(values)

    def apply(self, X: Any) -> Array:
        return self.numbers[self._model.apply(self._table(X))[:, 0]].astype(np.intp)

    def decision_path(self, X: Any) -> Any:
        return paths_to(self._nodes, self.numbers, self._model.apply(self._table(X))[:, 0])

    def compute_node_depths(self) -> Array:
        """The root's is 1."""
        return self._depth + 1

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        if normalize:
            return self._model.part.impurity_importances()
        nodes = self._nodes
        gains = np.bincount(nodes.column + 1, nodes.gain, self.n_features + 1)[1:]
        return nodes.in_target_units(gains / nodes.weight[0])


def depth_first_numbers(nodes: Nodes) -> Ints:
    """A node follows its parent and the subtrees of its earlier siblings."""
    sizes = np.ones(len(nodes))
    passes.sum_upward(nodes.children, sizes)
    before = np.cumsum(sizes) - sizes
    numbers = np.zeros(len(nodes), dtype=np.int32)
    numbers[1:] = 1 + before[1:] - before[nodes.children[nodes.parent[1:]]]
    levels = np.searchsorted(nodes.depth, np.arange(1, nodes.depth[-1] + 2))
    for first, stop in pairwise(levels.tolist()):
        numbers[first:stop] += numbers[nodes.parent[first:stop]]
    return numbers


def paths_to(nodes: Nodes, numbers: Ints, ends: Ints) -> Any:
    """A sparse rows x nodes matrix, with a 1 at the number of each node up to the row's end."""
    starts = np.concatenate([[0], np.cumsum(nodes.depth[ends] + 1, dtype=np.int64)])
    visited = np.empty(starts[-1], dtype=np.int32)
    places = starts[1:] - 1
    while len(ends):
        visited[places] = numbers[ends]
        below_root = ends > 0
        places, ends = places[below_root] - 1, nodes.parent[ends[below_root]]
    ones = np.ones(len(visited), dtype=np.intp)
    paths = csr_array((ones, visited, starts), shape=(len(starts) - 1, len(nodes)))
    return paths if get_config().get("sparse_interface") == "sparray" else csr_matrix(paths)
