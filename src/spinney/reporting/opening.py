"""The report's first screen: what the held-out rows say, in words that need no statistics."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from spinney.base.arrays import Floats
from spinney.base.messages import Urgent, counted, shortened
from spinney.reporting.numbers import amount, share
from spinney.scoring.cautions import score_cautions
from spinney.scoring.choosing import Aim, outcome
from spinney.scoring.held_out import COVERAGE, HeldOut
from spinney.scoring.ranking import ranking_of
from spinney.scoring.scorecard import Scorecard, held_out_of

MOST_OUTPUTS = 3
_TOP, _MOST = 0.1, 0.9
# A skill below this makes errors about 5% smaller at most.
_SLIGHT = 0.1
_USEFUL_AUC = 0.6


class Verdict(NamedTuple):
    tone: Literal["good", "doubtful", "bad"]
    sentence: str


class Answer(NamedTuple):
    """A large `figure` with its `label`, the sentence it comes from, and what to compare it to."""

    label: str
    figure: str
    sentence: str
    beside: str


def verdict(card: Scorecard) -> Verdict:
    """A forecast has to beat the naive one too."""
    given = held_out_of(card).given
    rival = "guessing without a model" if given is None else given.title
    if math.isnan(card.skill):
        return Verdict("bad", f"The model can't be judged here, since {rival} makes no error.")
    if card.skill <= 0:
        how = "worse" if card.interval[1] < 0 else "no better"
        if given is None and _ranks_well(card):
            ranks = "The model ranks rows better than chance"
            return Verdict("doubtful", f"{ranks}, but its probabilities are {how} than guessing.")
        return Verdict("bad", f"The model is {how} than {rival}.")
    if card.naive_skill is not None and card.naive_skill <= 0:
        how = "loses to" if card.naive_skill < 0 else "only ties"
        return Verdict("bad", f"The model {how} a naive forecast.")
    if not card.interval[0] > 0:
        return Verdict(
            "doubtful", f"The model may be no better than {rival}: its lead could be luck."
        )
    if card.naive_skill is not None and card.naive_skill < _SLIGHT:
        return Verdict("doubtful", "The model is only slightly better than a naive forecast.")
    also = ", and than a naive forecast" * (card.naive_skill is not None and card.naive_skill > 0)
    return Verdict("good", f"The model does better than {rival}{also}.")


def _ranks_well(card: Scorecard) -> bool:
    """Class weights, or a deep tree's certainty, spoil the probabilities but not their order."""
    if card.auc is None:
        return False
    held = held_out_of(card)
    counts = np.unique(held.target.codes[held.distinct_rows], return_counts=True)[1]
    # By chance, an AUC's standard deviation is at most about this.
    spread = math.sqrt(1 / (6 * counts.min()))
    return card.auc > max(_USEFUL_AUC, 0.5 + 3 * spread)


def basis(card: Scorecard) -> str:
    held = held_out_of(card)
    rows = counted(card.n, "row")
    which = ", each predicted from earlier ones" * card.design.startswith("forward in time")
    weighted = " Each row counts by its weight." * (held.target.weights is not None)
    return f"Tested on {rows} that the model did not learn from{which}.{weighted}"


def warnings_by_place(card: Scorecard) -> tuple[list[str], list[str]]:
    """Those for the first screen, and those that only qualify a statistic or repeat the verdict."""
    lesser = set(score_cautions(card, held_out_of(card)))
    first, later = list[str](), list[str]()
    for text in card.warnings:
        repeats = card.naive_forecast is not None and card.naive_forecast in text
        can_wait = (text in lesser or repeats) and not isinstance(text, Urgent)
        (later if can_wait else first).append(text)
    return first, later


def answers(card: Scorecard, aim: Aim | None = None) -> list[Answer]:
    """`aim` is what the cut-off was chosen for, if that is known."""
    held = held_out_of(card)
    if card.classes is not None:
        return [*_of_classes(card, held), *_earnings(held, aim), *_against_naive(card)]
    outputs = len(held.target.outputs)
    errors = [_of_errors(held, output) for output in range(min(outputs, MOST_OUTPUTS))]
    sizes = errors[0] if outputs == 1 else [typical for typical, _ in errors]
    return [*sizes, *_against_naive(card), *_of_intervals(card, held)]


def _name(label: object) -> str:
    return f"“{shortened(str(label))}”"


def _rival(held: HeldOut) -> str:
    return "Without a model" if held.given is None else f"With {held.given.title}"


def _quantile(values: Floats, level: float, held: HeldOut) -> float:
    weights = held.scored.row_weights
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))


def _of_errors(held: HeldOut, output: int) -> list[Answer]:
    """How far off half of the predictions are, and nine in ten."""
    actual, name = held.scored.values[:, output], _name(held.target.outputs.names[output])
    with np.errstate(over="ignore"):
        own, rival = (np.abs(one[:, output] - actual) for one in (held.predicted, held.to_beat))
        # A percentage of a value that is within an ordinary error of zero says nothing.
        relative = actual.min() > 0 and _quantile(actual, 0.1, held) > _quantile(own, 0.5, held)
        scale, written = (actual, share) if relative else (1.0, amount)
        errors = own / scale, rival / scale
    how = ", always guessing the average" * (held.given is None)
    found = []
    for often, level, many in (("typically", 0.5, "half are"), ("mostly", _MOST, "9 in 10 are")):
        size, other = (written(_quantile(one, level, held)) for one in errors)
        sentence = f"Predictions are {often} within {size} of the actual {name} ({many})."
        if relative:
            sentence += f" As an amount, within {amount(_quantile(own, level, held))}."
        label = f"{often.capitalize()} within"
        found.append(Answer(label, size, sentence, f"{_rival(held)}{how}: within {other}."))
    return found


def _of_intervals(card: Scorecard, held: HeldOut) -> Iterator[Answer]:
    if card.coverage is None or card.width is None or math.isnan(card.coverage):
        return
    actual, held_share = held.scored.values[:, 0], share(card.coverage)
    low, high = (_quantile(actual, (1 + side * COVERAGE) / 2, held) for side in (-1, 1))
    yield Answer(
        "Intervals that held",
        held_share,
        f"Each prediction has an interval, meant to hold the actual value {share(COVERAGE)} of the "
        f"time. They held {held_share} of the time, and are {amount(card.width)} wide on average.",
        f"One interval for all rows would be {amount(high - low)} wide.",
    )


def _against_naive(card: Scorecard) -> Iterator[Answer]:
    """By root mean square, since a cut in squared error sounds larger than it is."""
    skill, name = card.naive_skill, card.naive_forecast
    if skill is None or name is None or math.isnan(skill):
        return
    label, beside = "Against a naive forecast", f"That forecast repeats {name}."
    change = math.sqrt(1 - skill) - 1
    if math.isinf(change):
        yield Answer(label, "Worse", "The naive forecast makes no error.", beside)
    elif change == 0:
        yield Answer(label, "A tie", "The model errs as much as the naive forecast.", beside)
    else:
        size = share(abs(change))
        way, than = ("worse", "larger") if change > 0 else ("better", "smaller")
        sentence = f"The model's errors are {size} {than} than the best naive forecast's."
        yield Answer(label, f"{size} {way}", sentence, beside)


def _of_classes(card: Scorecard, held: HeldOut) -> Iterator[Answer]:
    if held.positive is not None and (held.scored.codes == held.positive).any():
        yield _top_rows(card, held)
    if card.threshold is not None:
        yield from _at_cut_off(card, held, card.threshold)
        return
    assert card.accuracy is not None
    assert card.baseline_accuracy is not None
    right, how = share(card.accuracy), ", always guessing the commonest" * (held.given is None)
    yield Answer(
        "How often it is right",
        right,
        f"The class that the model finds likeliest is the right one for {right} of rows.",
        f"{_rival(held)}{how}: {share(card.baseline_accuracy)}.",
    )
    yield from _weakest_class(card)


def _top_rows(card: Scorecard, held: HeldOut) -> Answer:
    ranking, name = ranking_of(held), _name(card.positive)
    found, by_rival = ranking.recall_of_top(_TOP), _TOP
    if held.given is not None:
        by_rival = ranking_of(replace(held, predicted=held.to_beat)).recall_of_top(_TOP)
    how = ", picking at random" * (held.given is None)
    return Answer(
        f"Found in the top {share(_TOP)}",
        share(found),
        f"As the model ranks them, the top {share(_TOP)} of rows hold {share(found)} of the "
        f"{name} cases. Of those rows, {share(found * ranking.base_rate / _TOP)} are {name}.",
        f"{_rival(held)}{how}: {share(by_rival)} of the cases.",
    )


def _at_cut_off(card: Scorecard, held: HeldOut, threshold: float) -> Iterator[Answer]:
    own, name = ranking_of(held).at(threshold), _name(card.positive)
    flagged, caught, right = (float(one[0]) for one in (own.share, own.recall, own.precision))
    rule = f"The cut-off, a chance of {share(threshold)},"
    if not flagged:
        yield Answer("Flagged at the cut-off", share(0), f"{rule} flags no row.", "")
        return
    by_rival, how = flagged, "Without a model, flagging as many at random"
    if held.given is not None:
        by_rival = ranking_of(replace(held, predicted=held.to_beat)).recall_of_top(flagged)
        how = f"{_rival(held)}, flagging as many"
    if own.positives:
        yield Answer(
            "Caught at the cut-off",
            share(caught),
            f"{rule} flags {share(flagged)} of rows and catches {share(caught)} of the "
            f"{name} cases.",
            f"{how}: {share(by_rival)}.",
        )
    yield Answer(
        "Flags that are right",
        share(right),
        f"Of the flagged rows, {share(right)} are {name}.",
        f"{how}: {share(by_rival * own.base_rate / flagged)}.",
    )


def _earnings(held: HeldOut, aim: Aim | None) -> Iterator[Answer]:
    if aim is None or aim.gain is None or aim.cost is None:
        return
    facts = outcome(held, aim)
    earned = amount(facts["earnings"])
    yield Answer(
        "Earned at the cut-off",
        earned,
        f"If a case caught brings {amount(aim.gain)} and a flag costs {amount(aim.cost)}, these "
        f"rows earn {earned}. The cut-off was chosen on them, so new rows may earn less.",
        f"Flagging every row: {amount(facts['earnings_flagging_all'])}. Flagging none: 0.",
    )


def _weakest_class(card: Scorecard) -> Iterator[Answer]:
    """A high accuracy can hide a class that is hardly ever found."""
    assert card.classes is not None
    assert card.confusion is not None
    sizes = card.confusion.sum(axis=1)
    present = np.flatnonzero(sizes)
    recalls = card.confusion.diagonal()[present] / sizes[present]
    if len(present) < 2 or recalls.min() == 1:
        return
    weakest, found = present[recalls.argmin()], share(recalls.min())
    name = _name(card.classes[weakest])
    yield Answer(
        "Right on the hardest class",
        found,
        f"Going by the likeliest class, the model finds {found} of the {name} cases.",
        f"They are {share(sizes[weakest] / sizes.sum())} of all rows.",
    )
