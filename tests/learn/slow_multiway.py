"""C4.5 and ID3 written the obvious way, to check the kernels against.

A node's rows are a dict from row to weight, and a tree is nested dicts.
"""

import math
from collections import defaultdict
from itertools import pairwise
from statistics import NormalDist

import numpy as np

SMALL = 1e-6


def weigh(rows):
    return sum(rows.values())


def x_log_x(x):
    return x * math.log2(x) if x > SMALL else 0


def first_best(scored, start, margin=SMALL):
    best, holder = start, None
    for score, candidate in scored:
        if score - best > margin:
            best, holder = score, candidate
    return holder


class SlowLearner:
    def __init__(self, training):
        self.cells = training.table.values.tolist()
        self.labels = training.target.values[:, 0].tolist()
        self.schema, self.classes = training.table.schema, training.target.outputs.classes[0]
        weights = np.ones(len(training)) if training.weights is None else training.weights
        self.rows = dict(enumerate(weights.tolist()))

    def by_class(self, rows):
        totals = defaultdict(float)
        for row, weight in rows.items():
            totals[self.labels[row]] += weight
        return totals

    def information(self, rows):
        return x_log_x(weigh(rows)) - sum(map(x_log_x, self.by_class(rows).values()))

    def error(self, rows):
        return weigh(rows) - max(self.by_class(rows).values(), default=0)

    def values(self, rows, column):
        cells = (self.cells[row][column] for row in rows)
        return sorted({cell for cell in cells if not math.isnan(cell)})

    def divide(self, rows, column, threshold):
        """The rows of each branch, and the rows without a value."""
        parts, missing = [{} for _ in range(self.schema.category_counts[column] or 2)], {}
        for row, weight in rows.items():
            cell = self.cells[row][column]
            if math.isnan(cell):
                missing[row] = weight
            else:
                parts[int(cell if threshold is None else cell > threshold)][row] = weight
        return parts, missing

    def describe(self, tree, rows, inherited=None):
        totals = sorted(self.by_class(rows).items())
        label = first_best(((weight, code) for code, weight in totals), 0) if rows else inherited
        if not tree:
            return {"weight": weigh(rows), "class": self.classes[label]}
        pairs = zip(tree["children"], self.route(rows, *tree["test"]), strict=True)
        column, threshold = tree["test"]
        return {
            "weight": weigh(rows),
            "column": self.schema.names[column],
            "children": [self.describe(child, part, label) for child, part in pairs],
            **({} if threshold is None else {"threshold": threshold}),
        }


class SlowID3(SlowLearner):
    def tree(self):
        return self.describe(self.grow(self.rows), self.rows)

    def route(self, rows, column, threshold):
        parts, missing = self.divide(rows, column, threshold)
        return [*parts, missing] if missing else parts

    def tests(self, rows):
        for column, categories in enumerate(self.schema.category_counts):
            values = self.values(rows, column)
            cuts = [(low + high) / 2 for low, high in pairwise(values)] or values
            yield from ((column, cut) for cut in ([None] if categories else cuts))

    def gain(self, rows, test):
        after = sum(map(self.information, self.route(rows, *test)))
        return (self.information(rows) - after) / weigh(rows)

    def grow(self, rows):
        scored = [(self.gain(rows, test), test) for test in self.tests(rows)] if rows else []
        test = first_best(scored, 0, 1e-9)
        if test is None or self.gain(rows, test) < SMALL:
            return {}
        return {"test": test, "children": [self.grow(part) for part in self.route(rows, *test)]}


class SlowC45(SlowLearner):
    def __init__(self, training, settings):
        super().__init__(training)
        self.settings = settings
        self.raised = 0

    def tree(self):
        tree = self.collapse(self.grow(self.rows), self.rows)
        if self.settings.prune:
            tree = self.prune(tree, self.rows)
        return self.describe(tree, self.rows)

    def route(self, rows, column, threshold):
        parts, missing = self.divide(rows, column, threshold)
        known = sum(map(weigh, parts))
        shares = [weigh(part) / known for part in parts]
        return [
            part | {row: weight * share for row, weight in missing.items() if share > SMALL}
            for part, share in zip(parts, shares, strict=True)
        ]

    def gain(self, rows, parts):
        known = {row: weight for part in parts for row, weight in part.items()}
        return (self.information(known) - sum(map(self.information, parts))) / weigh(rows)

    def best_test(self, rows, column):
        """The column's gain and threshold, or None if it has no valid test."""
        least = self.settings.min_cases
        parts, missing = self.divide(rows, column, None if self.is_category(column) else 0)
        if self.is_category(column):
            valid = sum(weigh(part) > least - SMALL for part in parts) >= 2
            return (self.gain(rows, parts), None) if valid else None
        side = 0.1 * (weigh(rows) - weigh(missing)) / len(self.classes)
        side = least if side <= least else min(side, 25)
        cuts = []
        for low, high in pairwise(self.values(rows, column)):
            parts = self.divide(rows, column, low)[0]
            if low + 1e-5 < high and min(map(weigh, parts)) > side - SMALL:
                gain = self.gain(rows, parts)
                cuts.append((gain, (gain, (low + high) / 2)))
        if (best := first_best(cuts, 0)) is None:
            return None
        gain = best[0] - math.log2(len(cuts)) / weigh(rows)
        threshold = max(cell for cell in self.values(self.rows, column) if cell < best[1] + SMALL)
        return (gain, threshold) if gain > SMALL else None

    def is_category(self, column):
        return self.schema.category_counts[column] > 0

    def ratio(self, rows, column, gain, threshold):
        parts, missing = self.divide(rows, column, threshold)
        split = x_log_x(weigh(rows)) - sum(x_log_x(weigh(part)) for part in [*parts, missing])
        return gain / (split / weigh(rows))

    def grow(self, rows):
        if weigh(rows) < 2 * self.settings.min_cases - SMALL or self.error(rows) < SMALL:
            return {}
        tests = {column: self.best_test(rows, column) for column in range(len(self.schema))}
        tests = {column: test for column, test in tests.items() if test}
        many = [count >= 0.3 * weigh(self.rows) for count in self.schema.category_counts]
        gains = [gain for column, (gain, _) in tests.items() if all(many) or not many[column]]
        scored = [
            (self.ratio(rows, column, gain, threshold), (column, threshold))
            for column, (gain, threshold) in tests.items()
            if gains and gain >= np.mean(gains) - 0.001
        ]
        if (test := first_best(scored, 0)) is None:
            return {}
        return {"test": test, "children": [self.grow(part) for part in self.route(rows, *test)]}

    def branches(self, tree, rows):
        return list(zip(tree["children"], self.route(rows, *tree["test"]), strict=True))

    def over_leaves(self, measure, tree, rows):
        if not tree:
            return measure(rows)
        return sum(self.over_leaves(measure, *branch) for branch in self.branches(tree, rows))

    def collapse(self, tree, rows):
        if self.over_leaves(self.error, tree, rows) >= self.error(rows) - 0.001:
            return {}
        return tree | {"children": [self.collapse(*branch) for branch in self.branches(tree, rows)]}

    def upper_limit(self, n, errors):
        confidence = self.settings.confidence
        if errors < 1:
            none = n * (1 - confidence ** (1 / n))
            return (1 - errors) * none + errors * self.upper_limit(n, 1)
        if errors + 0.5 >= n:
            return max(n, errors)
        z, p = NormalDist().inv_cdf(1 - confidence), (errors + 0.5) / n
        root = math.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
        return n * (p + z**2 / (2 * n) + z * root) / (1 + z**2 / n)

    def estimate(self, rows):
        return self.upper_limit(weigh(rows), self.error(rows)) if rows else 0

    def prune(self, tree, rows):
        if not tree:
            return tree
        tree = tree | {"children": [self.prune(*branch) for branch in self.branches(tree, rows)]}
        branches = self.branches(tree, rows)
        most = max(weigh(part) for _, part in branches)
        heaviest = [child for child, part in branches if weigh(part) > most - SMALL][-1]
        kept, raised = self.over_leaves(self.estimate, tree, rows), math.inf
        if self.settings.subtree_raising:
            raised = self.over_leaves(self.estimate, heaviest, rows)
        if self.estimate(rows) <= min(kept, raised) + 0.1 + SMALL:
            return {}
        if raised <= kept + 0.1 + SMALL:
            self.raised += 1
            return self.prune(heaviest, rows)
        return tree
