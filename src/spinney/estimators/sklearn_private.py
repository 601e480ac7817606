"""The only uses of scikit-learn's private names. Each is imported late, so `fit` needs none."""

from typing import Any

from spinney.base.arrays import Floats, Rows


def compiled_tree_class() -> Any:
    """The shap package reads only a `tree_` that passes for this class."""
    from sklearn.tree._tree import Tree

    return Tree


def take(data: Any, positions: Rows, axis: int = 0) -> Any:
    """Rows, or columns, of whatever container an estimator is given."""
    from sklearn.utils import _safe_indexing

    # scikit-learn can't index these before 1.7.
    if type(data).__module__.startswith("pyarrow"):
        return data.select(positions.tolist()) if axis else data.take(positions)
    return _safe_indexing(data, positions, axis=axis)


def mark_as_taking_weights(scorer: Any) -> None:
    """A search asks this of a scorer when metadata routing is off."""
    scorer._accept_sample_weight = lambda: True


class DependenceByWeight:
    """`partial_dependence` calls this hook on whatever passes for scikit-learn's own tree."""

    _model: Any

    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Floats:
        from spinney.explain.dependence import dependence_by_weight

        return dependence_by_weight(self._model, grid, target_features)
