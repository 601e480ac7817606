"""One tree of a model in reading order, with all that the text and the pictures say of it."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from spinney.base.arrays import Array, Bools, Floats
from spinney.base.messages import counted, percent
from spinney.core.tree.passes import sum_upward
from spinney.explain.conditions import Condition, both, branch_conditions
from spinney.explain.criteria import Criteria
from spinney.explain.step import step_of
from spinney.explain.wording import amount, digits_to_tell_apart, quoted, signed
from spinney.learn.multiway import C45
from spinney.learners import learner_of, title_of
from spinney.model.derived import Calendar, Words
from spinney.model.link import Exp
from spinney.model.model import Model
from spinney.model.tree import Missing
from spinney.tables.schema import Column

_MOST_TARGETS_NAMED = 4
_ROUNDING = 1e-6
_MISSING_NOTES = {
    Missing.SHARED: "A missing value goes down every branch, in proportion to the branch's rows.",
    Missing.STOP: "A missing value that no branch takes gets the outcome of the node it stops at.",
}


@dataclass(frozen=True)
class Branch:
    """The way into a node. `given` is what the ancestors already asked of the same column."""

    column: Column
    condition: Condition
    given: Condition | None


@dataclass(frozen=True)
class Visit:
    node: int
    depth: int
    # None at the root.
    branch: Branch | None
    # All the tests from the root, merged by column number.
    path: Mapping[int, Condition]


@dataclass(frozen=True)
class Outcome:
    """What a node predicts for one output. `share` and `position` are the predicted class's."""

    text: str
    share: float | None = None
    position: int = 0


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0


class Outline:
    def __init__(
        self,
        model: Model,
        tree: int = 0,
        max_depth: int | None = None,
        criteria: bool = False,
        written: Callable[[float], str] | None = None,
    ) -> None:
        """`written` gives a regression's value as text, where that is no plain amount."""
        count = model.tree_count
        if not _is_count(tree) or tree >= count:
            choice = "0" if count == 1 else f"a number from 0 to {count - 1}"
            raise ValueError(
                f"tree is {tree!r}, but the model has {counted(count, 'tree')}. Give {choice}."
            )
        if max_depth is not None and not _is_count(max_depth):
            raise ValueError(f"max_depth is {max_depth!r}. Give a whole number from 0, or None.")
        self.model, self.tree, self._written = model, int(tree), written
        self.nodes = model.nodes(self.tree)
        self.step = step_of(model, self.tree)
        # What the nodes' values are of: the model's outputs, or for a step one score.
        self.outputs = self.nodes.outputs
        self.full_depth = int(self.nodes.depth[-1])
        self.depth = self.full_depth if max_depth is None else min(int(max_depth), self.full_depth)
        # Nodes lie breadth first, so those shown are the first `size`.
        self.size = int(np.searchsorted(self.nodes.depth, self.depth, side="right"))
        self.value: Floats = self.nodes.predictions()[: self.size]
        self.criteria: Criteria | None = None
        if criteria:
            by_ratio, boosted = learner_of(model) is C45, self.step is not None
            self.criteria = Criteria(self.nodes, by_ratio=by_ratio, boosted=boosted)

    @cached_property
    def ends(self) -> Bools:
        """The leaves, and the nodes at which the depth limit cuts the tree."""
        return np.asarray(self.nodes.leaf | (self.nodes.depth == self.depth))[: self.size]

    def column(self, node: int) -> Column:
        return self.columns[int(self.nodes.column[node])]

    @cached_property
    def columns(self) -> list[Column]:
        """The model's features. A calendar column or a score of text has its source's gaps."""
        columns = list(self.model.features.schema.columns)
        for index, one in enumerate(self.model.derived, len(self.model.schema)):
            if isinstance(one, Calendar | Words):
                share = columns[one.column].missing_share
                columns[index] = replace(columns[index], missing_share=share)
        return columns

    def figures(self, node: int) -> list[str]:
        """The node's criteria and then its split's, if they were asked for."""
        if self.criteria is None:
            return []
        return self.criteria.of_node(node) + self._split_figures(node)

    def figure_lines(self, node: int) -> list[str]:
        """The same, as a line for the node and one for its split."""
        lines = ["; ".join(self.criteria.of_node(node))] if self.criteria else []
        if split := self._split_figures(node):
            lines.append(f"split on {quoted(self.column(node).name)}: {', '.join(split)}")
        return list(filter(None, lines))

    def _split_figures(self, node: int) -> list[str]:
        return self.criteria.of_split(node) if self.criteria and not self.ends[node] else []

    def visits(self) -> Iterator[Visit]:
        """Depth first, from the root."""
        stack = [Visit(0, 0, None, {})]
        while stack:
            visit = stack.pop()
            yield visit
            if not self.ends[visit.node]:
                stack.extend(reversed(self.children(visit)))

    def children(self, visit: Visit) -> list[Visit]:
        index, column = int(self.nodes.column[visit.node]), self.column(visit.node)
        given = visit.path.get(index)
        conditions = branch_conditions(self.nodes, visit.node, column)
        visits = []
        for child, own in zip(self.nodes.children_of(visit.node), conditions, strict=True):
            merged = both(given, own)
            possible = merged.takes_values or merged.missing
            # A number's branch keeps its own one bound; a list of categories is narrowed.
            if not possible:
                branch = Branch(column, own, None)
            elif column.kind == "category":
                branch = Branch(column, merged, given)
            else:
                branch = Branch(column, replace(own, missing=merged.missing), None)
            visits.append(Visit(child, visit.depth + 1, branch, {**visit.path, index: merged}))
        return visits

    @cached_property
    def _leaves_below(self) -> Floats:
        counts = self.nodes.leaf.astype(np.float64)
        sum_upward(self.nodes.children, counts)
        return counts

    def hidden(self, node: int) -> str:
        """What the depth limit hides below the node, or ""."""
        if self.nodes.leaf[node] or not self.ends[node]:
            return ""
        return f"{counted(int(self._leaves_below[node]), 'leaf', 'leaves')} below"

    @cached_property
    def _weighted(self) -> bool:
        if self.step and self.step.is_trend:
            return False
        return not np.allclose(self.nodes.weight, self.nodes.rows, rtol=1e-9, atol=0)

    @cached_property
    def _counts_parts(self) -> bool:
        """Whether weights count rows, of which C4.5 shared some among its branches."""
        whole = math.isclose(self.nodes.weight[0], self.nodes.rows[0])
        return whole and self.nodes.tree.blends

    def rows(self, node: int) -> str:
        weight = float(self.nodes.weight[node])
        if weight == 0:
            return "no rows"
        if self._counts_parts:
            count = amount(round(weight, 1), 12) if weight >= 0.1 else amount(weight, 1)
            return "1 row" if count == "1" else f"{count} rows"
        rows = counted(int(self.nodes.rows[node]), "row")
        return f"{rows}, weight {amount(weight)}" if self._weighted else rows

    def size_text(self, node: int) -> str:
        return "; ".join(filter(None, [self.rows(node), self.true_rate(node)]))

    @property
    def _class_weighted(self) -> bool:
        return self.model.settings.get("class_weight") is not None

    @cached_property
    def true_rates(self) -> Floats | None:
        """Under class weights, the class shares without them, if those can be recovered.

        A class's weight is its share at the root over its share in the table. That fails for a
        forest's draws, several outputs' products, clipped shares and a class of no weight.
        """
        model, root = self.model, self.value[0]
        of_forest = "n_estimators" in model.settings or not model.is_averaged
        clipped = self.nodes.tree.records.impurity is not None
        if not self._class_weighted or of_forest or clipped or len(model.outputs) > 1:
            return None
        if ((root > 0) != (model.baseline > 0)).any():
            return None
        amounts = self.value / np.where(root > 0, root, 1) * model.baseline
        return np.asarray(amounts / amounts.sum(axis=1, keepdims=True))

    def true_rate(self, node: int) -> str:
        """That of the predicted class, or ""."""
        if self.true_rates is None:
            return ""
        return f"true rate {percent(self.true_rates[node, self.outcomes(node)[0].position])}"

    @property
    def weighting_note(self) -> str:
        if not self._class_weighted:
            return ""
        if self.step:
            return "Values and weights include class_weight."
        if self.true_rates is None:
            return "Shares, rates and lifts are weighted by class_weight. They are not true rates."
        return "Outcomes, shares and weights include class_weight. True rates leave it out."

    @property
    def cut_off_note(self) -> str:
        """Without it, an outcome with a small share would look like a mistake."""
        model = self.model
        if self.step or model.threshold is None or model.positive is None:
            return ""
        label = quoted(model.outputs.labels[0][model.positive])
        return f"The outcome is {label} where its share is at least {percent(model.threshold)}."

    @property
    def weekday_note(self) -> str:
        shown = self.nodes.column[: self.size][~self.ends] - len(self.model.schema)
        derived = (self.model.derived[index] for index in np.unique(shown[shown >= 0]).tolist())
        weekdays = any(isinstance(one, Calendar) and one.field == "weekday" for one in derived)
        return "Weekdays count from 1 for Monday to 7 for Sunday." if weekdays else ""

    @property
    def logarithm_note(self) -> str:
        """A step says so by itself."""
        if self.step or not isinstance(self.model.place_of(self.tree)[0].link, Exp):
            return ""
        return "Outcomes are natural logarithms of the target."

    @cached_property
    def digits(self) -> list[int]:
        """For each output of a regression, the significant digits to print."""
        return [digits_to_tell_apart(values) for values in self.value.T]

    @cached_property
    def _classes(self) -> list[tuple[list[str], Floats, Array]]:
        outputs = self.outputs
        return [
            ([quoted(label) for label in labels], shares, self.model.winners(shares))
            for labels, shares in zip(
                outputs.classes or (), outputs.per_output(self.value), strict=True
            )
        ]

    def value_text(self, value: float, output: int = 0) -> str:
        return self._written(value) if self._written else amount(value, self.digits[output])

    def outcomes(self, node: int) -> list[Outcome]:
        """One for each output, named if there are several."""
        if self.step:
            return [Outcome(signed(self._step_at(node), self.digits[0]))]
        outputs = self.outputs
        names = [f"{quoted(name)} = " if len(outputs) > 1 else "" for name in outputs.names]
        if outputs.classes is None:
            values = enumerate(self.value[node].tolist())
            return [Outcome(names[at] + self.value_text(value, at)) for at, value in values]
        return [
            Outcome(name + labels[won[node]], float(shares[node, won[node]]), int(won[node]))
            for name, (labels, shares, won) in zip(names, self._classes, strict=True)
        ]

    def _step_at(self, node: int) -> float:
        """Where the steps below an inner node cancel, as at a first root, rounding is left out."""
        value = float(self.value[node, 0])
        cancelled = not self.nodes.leaf[node] and abs(value) < _ROUNDING * self.largest_step
        return 0.0 if cancelled else value

    @cached_property
    def largest_step(self) -> float:
        return float(np.abs(self.value).max())

    def outcome_texts(self, node: int) -> list[str]:
        """Each output's prediction, a class with its share unless the node is empty."""
        bare = self.nodes.weight[node] == 0
        return [
            one.text if one.share is None or bare else f"{one.text} {percent(one.share)}"
            for one in self.outcomes(node)
        ]

    @property
    def heading(self) -> str:
        model, names = self.model, self.model.outputs.names
        many = len(names) > _MOST_TARGETS_NAMED
        targets = f"{len(names)} outputs" if many else ", ".join(map(quoted, names))
        subject = f"{title_of(model)} for {targets}"
        if learner_of(model).ensemble:
            role = "one step of a sum" if self.step else "not the whole model"
            return f"{subject}: tree {self.tree} of {model.tree_count}, {role}"
        leaves = counted(int(self.nodes.leaf.sum()), "leaf", "leaves")
        return f"{subject}: {leaves}, depth {self.full_depth}"

    @property
    def notes(self) -> list[str]:
        """What a reader must know that no single node says."""
        gappy = np.array([column.missing_share > 0 for column in self.columns])
        routes = self.nodes.missing[: self.size][~self.ends & gappy[self.nodes.column[: self.size]]]
        learner = learner_of(self.model)
        notes = self.step.notes if self.step else []
        if not learner.ensemble:
            notes += learner.remarks(self.model)
        if self.logarithm_note:
            notes.append(self.logarithm_note)
        notes += [note for route, note in _MISSING_NOTES.items() if (routes == route).any()]
        if (self.nodes.weight[: self.size] == 0).any():
            notes.append("A leaf with no rows takes the outcome of its parent.")
        notes += filter(None, [self.cut_off_note, self.weekday_note, self.weighting_note])
        if self.nodes.shrinkage:
            strength = amount(self.nodes.shrinkage)
            notes.append(f"Outcomes are shrunk towards the root's, with strength {strength}.")
        if self.criteria:
            if self.outputs.classes is not None and self._weighted and not self._counts_parts:
                notes.append("Classes are counted by weight.")
            notes += self.criteria.notes(np.flatnonzero(~self.ends).tolist())
        if self.depth < self.full_depth:
            notes.append(f"Shown to depth {self.depth} of {self.full_depth}.")
        return notes
