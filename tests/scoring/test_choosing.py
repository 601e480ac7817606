"""Ranking held-out rows and choosing a cut-off, against scikit-learn and brute force."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_curve

from spinney.scoring import designs
from spinney.scoring.held_out import from_one_model
from spinney.scoring.measures import make_scorecard
from spinney.scoring.ranking import ranking_of
from spinney.scoring.scorecard import held_out_of
from spinney.tables.target import encode_target


def card_of(actual, chances, weights=None):
    target = encode_target(actual, len(actual), classify=True, weights=weights)
    predicted = np.c_[1 - np.array(chances), chances]
    held = from_one_model(target, designs.hold_out(len(actual)), predicted, np.array([0.7, 0.3]))
    return make_scorecard(held)


def tied_rows(seed):
    random = np.random.default_rng(seed)
    chances = random.integers(0, 37, 300) / 37
    return (random.random(300) < chances).astype(int), chances, random.integers(0, 4, 300) / 3


@pytest.mark.parametrize("seed", range(3))
def test_ranking_agrees_with_scikit_learn(seed):
    actual, chances, weights = tied_rows(seed)
    card = card_of(actual, chances, weights)
    expected = average_precision_score(actual, chances, sample_weight=weights)
    assert card.average_precision == pytest.approx(expected)
    ranking = ranking_of(held_out_of(card))
    curve = roc_curve(actual, chances, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose(
        [ranking.false_positive_rate, ranking.recall, ranking.cut_offs], curve
    )
    for cut, *_, lift in card.thresholds.rows():
        precision = np.average(actual, weights=weights * (chances >= cut))
        assert lift == pytest.approx(precision / np.average(actual, weights=weights))


def test_tied_rows_count_evenly_in_the_top_share():
    ranking = ranking_of(held_out_of(card_of([1, 1, 0, 0, 0], [0.9, 0.5, 0.5, 0.1, 0.1])))
    assert ranking.recall_of_top(0.4) == pytest.approx(0.75)


@pytest.mark.filterwarnings("ignore:No cut-off flags")
@pytest.mark.parametrize("seed", range(5))
def test_no_cut_off_does_better(seed):
    actual, chances, weights = tied_rows(seed)
    card, cuts = card_of(actual, chances, weights), np.unique(chances)

    def earned(cut):
        return (weights * (40 * actual - 13))[chances >= cut].sum()

    def missed(cut):
        return abs(np.average(chances >= cut, weights=weights) - 0.3)

    cut = card.choose_threshold(gain=40, cost=13)
    assert earned(cut) == pytest.approx(max(map(earned, cuts)))
    assert cut == round(cut, 2)
    assert np.abs(chances[weights > 0] - cut).min() > 1e-3
    assert missed(card.choose_threshold(share=0.3)) == pytest.approx(min(map(missed, cuts)))


@pytest.mark.parametrize(("low", "high"), [(0.3, 0.1 + 0.2), (1e-300, 3e-300), (0, 5e-324), (0, 1)])
def test_neighbours_are_parted(low, high):
    assert low < card_of([0, 1], [low, high]).choose_threshold(share=0.5) <= high


def test_nobody_and_everybody():
    card = card_of([1, 0, 1, 0], [0, 0.2, 0.6, 0.9])
    assert card.choose_threshold(gain=1, cost=2) == card.choose_threshold(share=0) == 1
    assert card.choose_threshold(gain=9, cost=1) == card.choose_threshold(share=1) == 0
    with pytest.raises(ValueError, match="best to flag nobody"):
        card_of([1, 0], [0.5, 1.0]).choose_threshold(gain=1, cost=2)


def test_a_share_that_ties_put_out_of_reach():
    with pytest.warns(UserWarning, match="nearest flags 50.0%"):
        assert card_of([1, 1, 0, 0], [0.8, 0.8, 0.2, 0.2]).choose_threshold(share=0.1) == 0.5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give both gain and cost, or share"),
        ({"gain": 4}, "Give both"),
        ({"gain": 4, "cost": 1, "share": 0.1}, "Give both"),
        ({"gain": np.nan, "cost": 1}, "gain must be"),
        ({"gain": 4, "cost": -1}, "cost must be"),
        ({"share": 10}, "share is from 0 to 1"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(ValueError, match=message):
        card_of([0, 1], [0.2, 0.8]).choose_threshold(**given)
