"""One seed gives one tree, whichever instructions, threads or storage grow it."""

import numpy as np
import pytest
from scipy import sparse

from spinney import DecisionTreeRegressor
from spinney.core.exact.engine import WIDEST_VECTORS
from spinney.core.exact.problem import Vectors, chosen_vectors
from tests.core.obvious import random_case, same_trees

FAST_CRITERIA = ["squared_error", "gini", "entropy"]
LEARNERS = [
    {},
    {"learner": "forest"},
    {"learner": "forest", "max_features": "sqrt"},
    {"learner": "extra-trees"},
]


@pytest.fixture(params=["PORTABLE", "AVX2", "AVX512"])
def vectors(request):
    """A width that really runs. Asked for one that it lacks, the engine would go narrower."""
    if Vectors[request.param] > WIDEST_VECTORS:
        pytest.skip(f"the processor lacks {request.param}")
    return Vectors[request.param]


def grown_with(vectors, case, **changes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPINNEY_VECTORS", vectors.name.lower())
        assert chosen_vectors() == vectors
        return case.grow(**changes)[0]


def agrees_with_trying_every_cut(vectors, case, **changes):
    tree = grown_with(vectors, case, **changes)
    assert len(tree) > 1
    return same_trees(tree, grown_with(Vectors.NO_SHORTLIST, case, **changes))


@pytest.mark.parametrize("seed", range(32))
@pytest.mark.parametrize("criterion", FAST_CRITERIA)
def test_every_vector_width_agrees_with_trying_every_cut(criterion, seed, vectors):
    rows = 12_000 if seed % 5 == 0 else 1500
    categories = 20 * (seed % 3 == 0)
    case = random_case(seed, criterion, rows, categories=categories, **LEARNERS[seed % 4])
    assert agrees_with_trying_every_cut(vectors, case)


@pytest.mark.parametrize("seed", range(100, 116))
@pytest.mark.parametrize(
    ("criterion", "outputs"), [("poisson", 1), ("squared_error", 3), ("gini", 2)]
)
def test_counts_and_several_outputs_agree_with_trying_every_cut(criterion, outputs, seed, vectors):
    rows = 6000 if seed % 5 == 0 else 1200
    case = random_case(seed, criterion, rows, outputs=outputs, **LEARNERS[seed % 3])
    if criterion == "poisson" and seed % 2:
        # As claims are: mostly none, and a few that are huge.
        rng = np.random.default_rng(seed)
        case.y = case.y * (rng.random(case.y.shape) < 0.1) * rng.lognormal(0, 2, case.y.shape)
    assert agrees_with_trying_every_cut(vectors, case)


@pytest.mark.parametrize("seed", range(200, 212))
@pytest.mark.parametrize("criterion", [*FAST_CRITERIA, "poisson"])
def test_constraints_agree_with_trying_every_cut(criterion, seed, vectors):
    case = random_case(seed, criterion, 1500, **LEARNERS[seed % 3])
    if criterion in ("gini", "entropy"):
        case.y = case.y > np.quantile(case.y, 0.3, method="lower")
        case.y[:2, 0] = False, True
    # The first column is free, so that there is a split whatever the signs are.
    signs = [0, *np.random.default_rng(seed).integers(-1, 2, case.X.shape[1] - 1).tolist()]
    limit = {"monotonic_cst": signs} if seed % 4 else {"min_weight_fraction_leaf": 0.01}
    assert agrees_with_trying_every_cut(vectors, case, **limit)


def test_rounding_in_a_sum_over_many_classes_drops_no_tied_column(vectors):
    case = random_case(0, "gini", 10, learner="forest", max_depth=1, min_samples_leaf=1)
    rare = np.arange(1900)
    column = np.concatenate([np.repeat([0.0, 1.0], 1000), rare % 2])
    case.X, case.weights = np.column_stack([column] * 3), None
    case.y = np.concatenate([np.repeat([0, 1], 1000), 2 + rare])[:, None]
    for seed in range(4):
        assert agrees_with_trying_every_cut(vectors, case, seed=seed, max_features=3)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("criterion", ["squared_error", "gini", "absolute_error"])
def test_threads_that_share_a_tree_grow_the_same_one(criterion, seed):
    case = random_case(seed, criterion, 6000, categories=6 * (seed % 2), **LEARNERS[seed // 2])
    assert same_trees(case.grow(max_depth=9)[0], case.grow(threads=3, max_depth=9)[0])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("criterion", [*FAST_CRITERIA, "poisson", "absolute_error"])
def test_a_sparse_table_gives_the_dense_ones_tree(criterion, seed):
    case = random_case(seed, criterion, 300, **LEARNERS[seed % 4])
    case.X[np.random.default_rng(seed).random(case.X.shape) < 0.7] = 0
    stored = sparse.csr_array(case.X)
    stored.data[::17] = 0
    assert same_trees(case.grow(stored.toarray())[0], case.grow(stored)[0])


@pytest.mark.parametrize("learner", LEARNERS)
def test_layout_and_precision_do_not_matter(learner):
    case = random_case(5, "squared_error", 700, **learner)
    X = np.random.default_rng(0).normal(size=(700, 600)).astype(np.float32)
    first = case.grow(X, max_depth=4)[0]
    for other in (np.asfortranarray(X), X.astype(float), np.repeat(X[:, ::-1], 2, 1)[:, ::-2]):
        assert same_trees(first, case.grow(other, max_depth=4)[0])


@pytest.mark.parametrize("power", [-1000, -300, 300, 1000])
@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
def test_the_scale_of_targets_and_weights_does_not_matter(criterion, power):
    case = random_case(2, criterion, 400)
    case.weights = np.random.default_rng(0).uniform(0.5, 1, 400)
    plain = case.grow()[0]
    case.y, case.weights = case.y * 2.0**power, case.weights * 2.0 ** (-power * 9 // 10)
    scaled = case.grow()[0]
    assert np.array_equal(plain.number, scaled.number)
    assert np.allclose(plain.value, scaled.value / 2.0**power, rtol=1e-9)
    assert np.allclose(plain.gain / plain.gain.sum(), scaled.gain / scaled.gain.sum())


@pytest.mark.parametrize("seed", range(20))
def test_idle_lanes_have_no_say_in_a_random_cut(seed, vectors):
    case = random_case(seed, "gini", 200, categories=30, learner="extra-trees")
    case.X, case.categorical = case.X[:, :1], (0,)
    case.X[::5] = np.nan
    assert agrees_with_trying_every_cut(vectors, case)


def test_a_row_without_weight_does_not_set_the_scale():
    X, y = np.arange(6.0)[:, None], np.array([1, 1, 5, 5, 9, 1e200])
    tree = DecisionTreeRegressor(ccp_alpha=0.1).fit(X, y, sample_weight=[1, 1, 1, 1, 1, 0])
    assert tree.get_n_leaves() == 3
    assert tree.tree_.impurity[0] == pytest.approx(np.var(y[:5]))


def test_a_cut_that_gains_nothing_is_still_a_cut(vectors):
    case = random_case(0, "squared_error", 10, min_samples_leaf=1)
    # The first column only parts the rows at the mean from the rest, and the others make an XOR.
    case.X = np.tile([[0, 0, 0], [0, 1, 1], [1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]], (200, 1))
    case.y, case.weights = np.tile([0.0, 0, 1, -1, -1, 1], 200)[:, None], None
    case.X = case.X * 1.0
    assert grown_with(vectors, case).column[0] == 0
    assert agrees_with_trying_every_cut(vectors, case)


@pytest.mark.parametrize("values", [2047, 2048, 2049])
def test_a_column_with_as_many_values_as_there_are_buckets(values, vectors):
    case = random_case(0, "squared_error", 10, min_samples_leaf=1, max_depth=1)
    rng = np.random.default_rng(values)
    case.X, case.weights = rng.integers(0, values, (120_000, 1)) * 1.0, None
    case.y = (case.X > 1500) + rng.normal(size=case.X.shape)
    assert agrees_with_trying_every_cut(vectors, case)
