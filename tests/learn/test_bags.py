import numpy as np
from scipy.stats import chisquare

from spinney.learn.bags import Bags


def test_rows_are_drawn_in_proportion_to_their_weights():
    weights = np.array([0, 1, 2, 0, 5, 0.1, 12])
    counts = Bags(seed=1, rows=7, draws=200_000, weights=weights).counts(0)
    assert counts[weights == 0].tolist() == [0, 0]
    expected = 200_000 * weights / weights.sum()
    assert chisquare(counts[weights > 0], expected[weights > 0]).pvalue > 0.001


def test_a_bootstrap_leaves_out_a_share_of_one_in_e_anew_for_each_tree():
    bags = Bags(seed=0, rows=100_000, draws=100_000)
    out = [bags.counts(tree) == 0 for tree in range(2)]
    assert abs(out[0].mean() - np.exp(-1)) < 0.005
    assert abs((out[0] & out[1]).mean() - np.exp(-2)) < 0.005


def test_groups_are_drawn_whole():
    groups = np.repeat(np.arange(50, dtype=np.int32), 3)
    counts = Bags(seed=0, rows=150, draws=50, groups=groups).counts(4).reshape(50, 3)
    assert (counts == counts[:, :1]).all()
    assert counts[:, 0].sum() == 50
