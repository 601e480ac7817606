"""The figures behind a tree's splits: class counts, impurity and gain."""

import math

import numpy as np

from spinney.explain.wording import amount, bits, quoted
from spinney.model.nodes import Nodes
from spinney.model.tree import Missing, Test

# What each criterion calls a node's impurity, and the fall in it.
_NAMES = {
    "gini": ("Gini", "Gini gain"),
    "entropy": ("entropy", "gain"),
    "squared_error": ("variance", "variance reduction"),
    "absolute_error": ("mean absolute error", "reduction"),
    "poisson": ("half Poisson deviance", "reduction"),
}
# With more classes than this, a node lists only those that it holds.
_FEW_CLASSES = 8
_UNCHARGED, _SHARED = "before the threshold's charge", "with gaps shared out"


class Criteria:
    """They are worked out from the nodes' records, so a loaded model has them too."""

    def __init__(self, nodes: Nodes, *, by_ratio: bool, boosted: bool) -> None:
        self.nodes, self.by_ratio, self.boosted = nodes, by_ratio, boosted
        self.classify = nodes.outputs.classes is not None
        # Constraints clip the shares, which then no longer give the counts.
        self.clipped = self.classify and nodes.tree.records.impurity is not None

    def of_node(self, node: int) -> list[str]:
        """Its class counts, for each output, and its impurity."""
        if self.boosted or self.nodes.weight[node] == 0:
            return []
        name = _NAMES[self.nodes.criterion][0]
        return [*self._counts(node), f"{name} {self._figure(self.nodes.impurity[node])}"]

    def of_split(self, node: int) -> list[str]:
        nodes = self.nodes
        if nodes.weight[node] == 0:
            return []
        if self.boosted:
            return [f"gain {amount(nodes.gain[node])}"]
        gain = float(nodes.in_target_units(nodes.gain[node] / nodes.weight[node]))
        figures = [f"{_NAMES[nodes.criterion][1]} {self._figure(gain)}"]
        if self.by_ratio:
            weights = nodes.weight[nodes.children_of(node)]
            shares = weights[weights > 0] / weights.sum()
            information = float(shares @ np.log2(1 / shares))
            ratio = gain / information if information else math.nan
            figures += [f"split information {bits(information)}", f"gain ratio {bits(ratio)}"]
        return figures + self._caveats(node)

    def _figure(self, value: float) -> str:
        return bits(value) if self.classify else amount(value)

    def _counts(self, node: int) -> list[str]:
        nodes, outputs = self.nodes, self.nodes.outputs
        if outputs.classes is None or self.clipped:
            return []
        texts = []
        each = outputs.per_output(nodes.value[node] * nodes.weight[node])
        for name, labels, counts in zip(outputs.names, outputs.classes, each, strict=True):
            shown = np.flatnonzero((counts > 0) | (len(labels) <= _FEW_CLASSES))
            text = ", ".join(f"{quoted(labels[at])}: {_count(counts[at])}" for at in shown)
            texts.append(f"{quoted(name)} ({text})" if len(outputs) > 1 else text)
        return texts

    def _caveats(self, node: int) -> list[str]:
        """Where C4.5 chose by other figures, which take the training rows to work out."""
        nodes = self.nodes
        if not self.by_ratio:
            return []
        # A row with a gap is counted in every branch that it enters.
        shared = nodes.missing[node] == Missing.SHARED
        shared &= nodes.rows[nodes.children_of(node)].sum() > nodes.rows[node]
        holds = {_UNCHARGED: nodes.test[node] == Test.THRESHOLD, _SHARED: shared}
        return [caveat for caveat, applies in holds.items() if applies]

    def notes(self, splits: list[int]) -> list[str]:
        """`splits` are the nodes whose tests are shown."""
        if self.boosted:
            return [
                "A booster fits the gradients of its loss, so its nodes have no class counts or "
                "impurity. A gain is the split's score on those, over all the node's rows."
            ]
        caveats = {caveat for node in splits for caveat in self._caveats(node)}
        notes = {
            f'"{_UNCHARGED.capitalize()}": to choose a column, C4.5 first took '
            "log2(admissible cuts) / rows off that gain.": _UNCHARGED in caveats,
            f'"{_SHARED.capitalize()}": the figures follow from the counts shown. To choose a '
            "column, C4.5 took the gain among rows with a value, times their share, and counted "
            "gaps as a branch in the split information.": _SHARED in caveats,
            "Class counts are left out, since monotonic_cst clipped the shares.": self.clipped,
            "Impurities and gains are means over the outputs.": len(self.nodes.outputs) > 1,
        }
        return [note for note, applies in notes.items() if applies]


def _count(weight: float) -> str:
    """Weights, and rows that C4.5 shared out, can be fractions."""
    return amount(round(weight, 2), 12) if weight >= 0.1 else amount(weight, 2)
