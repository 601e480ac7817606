from dataclasses import replace

import numpy as np
import pytest

from spinney.base.messages import Urgent
from spinney.reporting import opening, skill
from spinney.reporting.numbers import amount, share, span
from spinney.scoring.choosing import Aim
from spinney.scoring.designs import hold_out
from spinney.scoring.held_out import from_one_model
from spinney.scoring.measures import make_scorecard
from spinney.scoring.scorecard import with_warnings
from spinney.tables.baseline import Baseline
from spinney.tables.target import Outputs, Target

N = 1001
RANDOM = np.random.default_rng(0)
PRICE = RANDOM.lognormal(12, 0.4, N)
GUESS = PRICE * RANDOM.lognormal(0, 0.2, N)
CHANCE = RANDOM.beta(1, 4, N)
BOUGHT = RANDOM.random(N) < CHANCE
WEIGHTS = RANDOM.integers(0, 4, N)


def card_of(actual, predicted, classes=None, weights=None, **held_fields):
    outputs = Outputs(("y",), classes and (np.array(classes, dtype=object),))
    weights = None if weights is None else np.asarray(weights, float)
    target = Target(outputs, np.asarray(actual, np.int32 if classes else float)[:, None], weights)
    held = from_one_model(target, hold_out(len(target)), predicted, target.mean())
    return make_scorecard(replace(held, **held_fields))


def buyers(chance=CHANCE, bought=BOUGHT, **keywords):
    return card_of(bought, np.column_stack([1 - chance, chance]), ["no", "yes"], **keywords)


def said(card):
    return " ".join(f"{one.sentence} {one.beside}" for one in opening.answers(card))


def test_prices_are_within_a_percentage():
    text, errors = said(card_of(PRICE, GUESS)), np.sort(abs(GUESS / PRICE - 1))
    assert f"typically within {errors[500]:.0%} of the actual “y” (half are)" in text
    assert f"mostly within {errors[900]:.0%}" in text
    assert f"As an amount, within {np.median(abs(GUESS - PRICE)):,.0f}." in text
    assert f"the average: within {np.median(abs(PRICE.mean() / PRICE - 1)):.0%}." in text


@pytest.mark.parametrize("shift", [PRICE.mean(), PRICE.min(), 10 * PRICE.max()])
def test_a_target_that_reaches_zero_or_below_is_within_an_amount(shift):
    text = said(card_of(PRICE - shift, GUESS - shift))
    assert f"within {np.median(abs(GUESS - PRICE)):,.0f} of the actual" in text
    assert "%" not in text


def test_so_is_one_that_lies_within_its_errors_of_zero():
    assert "%" not in said(card_of(CHANCE**3, CHANCE**3 + 0.01))


def test_the_top_rows_and_the_cut_off():
    chance, bought = CHANCE[:1000], BOUGHT[:1000]
    text, top = said(buyers(chance, bought, threshold=0.25)), bought[np.argsort(-chance)[:100]]
    assert f"hold {top.sum() / bought.sum():.0%} of the “yes” cases" in text
    assert f"Of those rows, {top.mean():.0%} are" in text
    flags = chance >= 0.25
    assert f"flags {flags.mean():.0%} of rows and catches {flags[bought].mean():.0%}" in text
    assert f"Of the flagged rows, {bought[flags].mean():.0%} are “yes”" in text
    assert text.endswith(f"at random: {bought.mean():.0%}.")
    assert "flags no row" in said(buyers(threshold=0.99))


def test_earnings():
    flags, last = CHANCE >= 0.25, opening.answers(buyers(threshold=0.25), Aim(40, 6))[-1]
    assert last.figure == f"{40 * BOUGHT[flags].sum() - 6 * flags.sum():,}"
    assert f"every row: {40 * BOUGHT.sum() - 6 * N:,}." in last.beside


def test_tied_rows_gain_nothing_from_their_order():
    card = buyers(np.full(N, BOUGHT.mean()), np.sort(BOUGHT)[::-1])
    assert opening.answers(card)[0].figure == "10%"


def test_several_classes():
    chances = np.random.default_rng(1).dirichlet([4, 2, 1], N)
    actual = (chances.cumsum(axis=1) < np.random.default_rng(2).random((N, 1))).sum(axis=1)
    text, right = said(card_of(actual, chances, list("abc"))), chances.argmax(axis=1) == actual
    assert f"the right one for {right.mean():.0%} of rows" in text
    assert f"the commonest: {(actual == 0).mean():.0%}." in text
    assert f"finds {right[actual == 2].mean():.0%} of the “c” cases" in text


def test_a_weight_counts_as_so_many_rows():
    rows = np.repeat(np.arange(N), WEIGHTS)
    assert said(card_of(PRICE, GUESS, weights=WEIGHTS)) == said(card_of(PRICE[rows], GUESS[rows]))
    weighted = buyers(weights=WEIGHTS, threshold=0.3)
    assert said(weighted) == said(buyers(CHANCE[rows], BOUGHT[rows], threshold=0.3))
    assert "by its weight" in opening.basis(weighted)


def test_the_users_own_forecast_is_the_rival():
    card = card_of(PRICE, GUESS, given=Baseline("plan", 1.5 * PRICE[:, None]))
    assert "With the baseline 'plan': within 50%." in said(card)
    given = Baseline("plan", np.column_stack([1 - CHANCE, CHANCE]))
    top = opening.answers(buyers(given=given))[0]
    assert top.beside == f"With the baseline 'plan': {top.figure} of the cases."


def test_intervals():
    text = said(replace(card_of(PRICE, GUESS), coverage=0.874, width=51234.5))
    assert "held 87% of the time, and are 51,234 wide" in text
    assert f"would be {np.sort(PRICE)[950] - np.sort(PRICE)[50]:,.0f} wide" in text


@pytest.mark.parametrize(
    ("ratio", "figure", "tone"),
    [
        (0.8, "20% better", "good"),
        (0.97, "3.0% better", "doubtful"),
        (1.5, "50% worse", "bad"),
        (1, "A tie", "bad"),
        (np.inf, "Worse", "bad"),
    ],
)
def test_a_forecast_is_judged_by_the_size_of_its_errors(ratio, figure, tone):
    card = replace(card_of(PRICE, GUESS), naive_skill=1 - ratio**2, naive_forecast="the last")
    assert (opening.answers(card)[-1].figure, opening.verdict(card).tone) == (figure, tone)


@pytest.mark.parametrize(
    ("value", "interval", "plainly", "exactly"),
    [
        (0.84, (0.81, 0.87), "does better", "from 81% to 87% lower, so the gain is unlikely"),
        (0.03, (-0.12, 0.15), "may be no better", "12% higher to 15% lower, so it may be no"),
        (-0.01, (-0.1, 0.1), "is no better", "is 1.0% higher"),
        (-0.5, (-0.7, -0.3), "is worse", "30% to 70% higher, so the model is worse"),
        (0.9999, (np.nan, np.nan), "may be no better", "is over 99.9% lower"),
        (np.nan, (np.nan, np.nan), "can't be judged", "undefined"),
    ],
)
def test_the_verdict_and_the_skill(value, interval, plainly, exactly):
    card = replace(card_of(PRICE, GUESS), skill=value, interval=interval)
    assert plainly in opening.verdict(card).sentence
    assert exactly in skill.in_words(card)


def test_poor_probabilities_in_a_good_order_are_not_called_useless():
    assert "ranks rows better than chance" in opening.verdict(buyers(CHANCE**0.2)).sentence
    assert "is worse than guessing" in opening.verdict(buyers(CHANCE[::-1] ** 0.2)).sentence


def test_only_warnings_about_statistics_leave_the_first_screen():
    card = with_warnings(card_of(PRICE[:50], GUESS[:50]), ["A leak.", Urgent("Urgent.")])
    first, later = opening.warnings_by_place(card)
    assert first == ["A leak.", "Urgent."]
    assert any("Few rows" in text for text in later)


def test_numbers():
    shares = [0, 1e-5, 0.063, 0.384, 0.992, 0.99999, 1, np.nan]
    assert " ".join(map(share, shares)) == "0% under 0.1% 6.3% 38% 99.2% over 99.9% 100% –"
    assert [amount(value) for value in (1.23456, 1234, 123456.7)] == ["1.235", "1,234", "123,457"]
    assert (span(1872, 2010), span(334, 4692)) == ("1872 to 2010", "334 to 4,692")
