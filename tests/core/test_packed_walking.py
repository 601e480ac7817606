"""Large batches, which walk packed trees, end where an obvious walk does and add up to its bits."""

from dataclasses import replace

import numpy as np
import pytest

from spinney.base.threads import cancel_flag
from spinney.core.predict.walker import Walker
from spinney.model.packing import Tests, class_records, pack
from spinney.model.tree import COLUMN_SHIFT, MISSING_MASK, Missing, Records, Test
from tests.core.test_predictor import EDGES, each_width  # noqa: F401
from tests.core.test_same_bits import vectors  # noqa: F401

pytestmark = pytest.mark.usefixtures("each_width")

SINGLE = np.finfo(np.float32)
SINGLE_EDGES = np.array([SINGLE.max, SINGLE.tiny, SINGLE.smallest_subnormal, 1, 2], dtype=float)
LAYOUTS = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
}


def random_tree(rng, splits, columns, thresholds, width, classify, categories):
    """And its leaves' values. Breadth first, splits in any order that doesn't die out will do."""
    inner = rng.permutation(np.arange(2 * splits + 1) < splits)
    inner = np.roll(inner, -1 - np.argmin(np.cumsum(2 * inner - 1)))
    size, leaves = len(inner), splits + 1
    column, number = rng.integers(columns, size=size), rng.choice(thresholds, size)
    orders = {}
    for at, count in categories.items():
        orders[at] = (rng.permutation(count) - 2).clip(-1).astype(np.int32)
        cuts = rng.integers(count, size=size) + rng.choice([0.5, 0, -1e-12], size)
        number = np.where(column == at, cuts, number)
    values = rng.normal(size=(leaves, width)) * 10.0 ** rng.integers(-6, 6, (leaves, 1))
    records = Records(np.ones(leaves, np.int32), np.ones(leaves), values)
    if classify:
        counts = rng.multinomial(rng.integers(1, 4, leaves), np.full(width, 1 / width))
        values = counts / counts.sum(axis=1, keepdims=True)
        records = class_records(records.rows, records.weight, values)
    test = np.where(inner, Test.THRESHOLD, Test.LEAF)
    tree = pack(Tests(test, column, number, rng.integers(2, size=size)), records)
    return replace(tree, orders=orders), values


def random_forest(splits, rows, columns=4, width=1, classify=False, categories=None, gaps=True):
    """The cells lie on the thresholds, and beside them as float64s and as float32s."""
    rng, categories = np.random.default_rng(rows), categories or {}
    thresholds = np.concatenate([EDGES, SINGLE_EDGES, -SINGLE_EDGES, rng.normal(size=20)])
    made = [random_tree(rng, n, columns, thresholds, width, classify, categories) for n in splits]
    with np.errstate(over="ignore"):
        near = [thresholds, thresholds.astype(np.float32)]
        near += [np.nextafter(some, side) for some in near for side in (-np.inf, np.inf)]
    X = rng.choice(np.concatenate(near), (rows, columns))
    for column, count in categories.items():
        X[:, column] = rng.integers(-1, count + 2, rows)
    if gaps:
        late = X[rows * 3 // 4 :]
        late[rng.random(late.shape) < 0.1] = np.nan
        late[rng.random(late.shape) < 0.1] = -np.nan
    return *zip(*made, strict=True), X


def obvious_ends(tree, X):
    X = X.astype(np.float64)
    for column, order in tree.orders.items():
        positions = {code: at for code, at in enumerate(order.tolist()) if at >= 0}
        X[:, column] = [positions.get(code, np.nan) for code in X[:, column].tolist()]
    ends = np.zeros(len(X), dtype=int)
    while len(rows := np.flatnonzero(tree.steps["link"][ends] > 0)):
        steps = tree.steps[ends[rows]]
        cells = X[rows, steps["code"] >> COLUMN_SHIFT]
        gap_second = steps["code"] & MISSING_MASK == Missing.SECOND
        ends[rows] += steps["link"] + np.where(np.isnan(cells), gap_second, cells > steps["number"])
    return ends


def check(trees, values, X, *, packs=True, tables=False):
    width, span = values[0].shape[1], range(3, len(X) - 2)
    walker = Walker(trees, X.shape[1], width, values if tables else None)
    assert walker.packs(X, len(span)) == packs
    expected = np.stack([obvious_ends(tree, X) for tree in trees], axis=1)
    outside = ~np.isin(np.arange(len(X)), span)
    ends = np.full(expected.shape, -1, dtype=np.int32)
    walker.locate(X, ends, span)
    assert np.array_equal(ends, np.where(outside[:, None], -1, expected))

    some = np.random.default_rng(0).random(expected.T.shape) < 0.6
    some[0] = True
    for skip in (None, some):
        sums, total = np.zeros((2, len(X), width))
        walker.add(X, sums, span, 0.25, skip)
        for number, tree in enumerate(trees):
            rows = ~outside if skip is None else ~outside & ~skip[number]
            total[rows] += 0.25 * values[number][~tree.steps["link"][expected[rows, number]]]
        assert sums.tobytes() == total.tobytes()


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cells_beside_thresholds_go_the_right_way(dtype, layout, gaps):
    trees, values, X = random_forest([0, 1, 3, 4, *[150] * 20], 1300, columns=19, gaps=gaps)
    with np.errstate(over="ignore"):
        X = LAYOUTS[layout](X.astype(dtype))
    check(trees, values, X)


@pytest.mark.parametrize("tables", [False, True])
@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("width", [1, 2, 7])
def test_each_kind_of_leaf_adds_up(width, classify, tables):
    check(*random_forest([60] * 8, 700, width=width, classify=classify), tables=tables)


@pytest.mark.parametrize("gaps", [False, True])
def test_each_tree_orders_categories_in_its_own_way(gaps):
    trees, values, X = random_forest([80] * 8, 900, categories={2: 5, 0: 40}, gaps=gaps)
    check(trees, values, X)
    unordered = replace(trees[0], orders={})
    assert not Walker([unordered, *trees], 4, 1).packs(X, len(X))


def test_gaps_may_first_turn_up_in_a_later_block():
    check(*random_forest([30] * 12, 9000, columns=30))


def test_cells_that_keys_cannot_tell_apart_may_first_turn_up_in_a_later_block():
    rng = np.random.default_rng(0)
    times = 1e12 + rng.normal(size=50)
    made = [random_tree(rng, 200, 20, times, 1, False, {}) for _ in range(8)]
    X = np.concatenate([rng.choice([0.1, 2e12], (6000, 20)), rng.choice(times, (6000, 20))])
    check(*zip(*made, strict=True), X)


@pytest.mark.parametrize("categories", [None, {1: 9}])
def test_rows_that_are_sorted_for_a_large_tree_keep_their_places(categories):
    check(*random_forest([2**14, *[40] * 15], 2000, categories=categories))


@pytest.mark.parametrize(("columns", "packs"), [(1024, True), (1025, False)])
def test_the_widest_table_that_is_packed(columns, packs):
    check(*random_forest([*[10] * 119, 2000], 150, columns=columns), packs=packs)


def test_few_rows_are_not_worth_packing_for():
    check(*random_forest([2000] * 3, 100), packs=False)


def test_a_cancelled_walk_adds_nothing():
    trees, _, X = random_forest([60] * 8, 700)
    walker, sums, cancel = Walker(trees, 4, 1), np.zeros((len(X), 1)), cancel_flag()
    cancel[0] = 1
    assert walker.packs(X, len(X))
    walker.add(X, sums, range(len(X)), cancel=cancel)
    assert not sums.any()
