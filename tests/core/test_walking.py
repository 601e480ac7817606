"""The walker against routing rows by hand."""

import numpy as np
import pytest
from scipy import sparse

from spinney.tables.dataset import Dataset
from spinney.tables.encoding import encode
from spinney.tables.table import Table
from spinney.tables.target import encode_target
from tests.core import obvious
from tests.fitting import dataset_of, learner_named


def by_hand(model, table):
    total = 0
    for number in range(model.tree_count):
        nodes = model.nodes(number)
        ends = np.zeros(len(table), dtype=int)
        for node in np.flatnonzero(~nodes.leaf):
            cells = obvious.tested_values(nodes, table, nodes.column[node])
            if nodes.column[node] in nodes.tree.orders:
                cells = np.where(cells < 0, np.nan, cells)
            second = ~obvious.goes_first(nodes, node, cells)
            ends = np.where(ends == node, nodes.children[node] + second, ends)
        total = total + nodes.value[ends]
    return total / model.tree_count


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("learner", ["cart", "forest", "extra-trees"])
@pytest.mark.parametrize("criterion", ["squared_error", "gini"])
def test_any_number_of_rows_ends_where_routing_by_hand_does(criterion, learner, seed):
    case = obvious.random_case(
        seed, criterion, 1400, categories=60 * (seed % 2), outputs=1 + seed // 4
    )
    table = encode(case.X, case.categorical or None)
    target = encode_target(case.y, len(table), classify=criterion == "gini")
    settings = learner_named(learner, n_estimators=16, min_samples_leaf=1 + seed % 3)
    model = settings.fit(Dataset(table.take(np.arange(80)), target.take(np.arange(80)))).model
    expected = by_hand(model, table)
    assert np.allclose(model.predict(table, threads=2), expected, rtol=1e-12, atol=1e-12)
    for rows in (1, 7, 100):
        some = table.take(np.arange(len(table) - rows, len(table)))
        assert np.array_equal(model.predict(some), model.predict(table)[-rows:])
    if not case.categorical:
        stored = Table(table.schema, sparse.csr_array(table.values))
        assert np.array_equal(model.predict(stored), model.predict(table))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("classify", "width"), [(False, 1), (False, 3), (True, 2), (True, 5)])
def test_shrunk_leaves_have_the_bits_of_the_shrunk_nodes(classify, width, weighted):
    rng = np.random.default_rng(width)
    X, weights = rng.normal(size=(300, 3)), rng.random(300) if weighted else None
    y = rng.integers(width, size=300) if classify else rng.normal(size=(300, width))
    learner = learner_named(n_estimators=3, min_samples_leaf=2, bootstrap=False, shrinkage=2.5)
    model = learner.fit(dataset_of(X, y, weights, classify=classify)).model
    for nodes in map(model.nodes, range(3)):
        for block in (slice(0, width), slice(width // 2, width // 2 + 1)):
            expected = nodes.predictions()[nodes.leaf, block]
            assert np.array_equal(nodes.record_predictions(block), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("learner", ["c45", "cart", "forest"])
@pytest.mark.parametrize("tuned", [False, True])
def test_the_short_cut_for_one_row_gives_the_bits_of_a_batch(tuned, learner, dtype):
    rng = np.random.default_rng(0)
    X, y = np.asfortranarray(rng.normal(size=(200, 3)), dtype), rng.integers(3, size=200)
    data = dataset_of(X, y, classify=True)
    settings = learner_named(learner, n_estimators=30, shrinkage=2.0 * tuned, calibrate=tuned)
    model = settings.fit(data).model
    rows = [model.predict_row(row[None]) for row in X[:20]]
    assert np.array_equal(np.concatenate(rows), model.predict(data.table)[:20])
    row = X[:1].copy()
    for other in (
        X[:2],
        row[:, :2],
        row.tolist(),
        row.astype(int),
        row.astype(">f8"),
        row * np.nan,
    ):
        assert model.predict_row(other) is None
