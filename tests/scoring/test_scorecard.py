import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as peer

from spinney.evaluation.given_predictions import score_predictions
from spinney.scoring import designs
from spinney.scoring.comparison import rank
from spinney.scoring.designs import Plan
from spinney.scoring.held_out import from_bags
from spinney.scoring.measures import make_scorecard
from spinney.tables.times import Times
from tests.fitting import classes, numbers
from tests.scoring.helpers import cross_predict, hold_out_card, line_card, noisy_line, warns_of
from tests.versions import require_sklearn


def slow_inference(model, baseline, inflation):
    count, log = len(model), np.log(sum(model) / sum(baseline))
    each = [np.log(np.delete(model, g).sum() / np.delete(baseline, g).sum()) for g in range(count)]
    error = np.sqrt(inflation * (count - 1) / count * sum((each - np.mean(each)) ** 2))
    margin = stats.t.ppf(0.975, count - 1) * error
    return (1 - np.exp([log, log + margin, log - margin])), stats.t.cdf(log / error, count - 1)


def test_weighted_groups_against_a_slow_jackknife():
    (x, y), groups = noisy_line(60), np.arange(60) % 12
    weights = np.random.default_rng(1).random(60)
    card = line_card(x, y, Plan("loo"), groups, weights)
    model, baseline = [], []
    for inside in (groups == group for group in range(12)):
        mean = np.average(y[~inside], weights=weights[~inside])
        predicted = np.polyval(np.polyfit(x[~inside], y[~inside], 1), x[inside])
        model.append(weights[inside] @ (y[inside] - predicted) ** 2)
        baseline.append(weights[inside] @ (y[inside] - mean) ** 2)
    expected, p_value = slow_inference(model, baseline, 2)
    assert [card.skill, *card.interval] == pytest.approx(expected)
    assert card.p_value == pytest.approx(p_value)


@pytest.mark.parametrize("scale", [1, 1e-170, 1e170])
def test_a_hold_out_against_a_slow_jackknife(scale):
    x, y = noisy_line(50)
    card = hold_out_card(numbers(scale * y[:, None]), scale * x, [scale * 0.2])
    expected, p_value = slow_inference((y - x) ** 2, (y - 0.2) ** 2, 1)
    assert [card.r2_oos, *card.interval, card.p_value] == pytest.approx([*expected, p_value])
    assert card.r2 == pytest.approx(peer.r2_score(y, x))
    assert card.rmse / scale == pytest.approx(peer.root_mean_squared_error(y, x))
    assert card.mae / scale == pytest.approx(peer.mean_absolute_error(y, x))


def test_several_outputs_are_averaged():
    x, y = noisy_line()
    card = hold_out_card(numbers(np.c_[y, 100 * y]), np.c_[x, 0 * x], [0, 0])
    assert card.skill == pytest.approx(hold_out_card(numbers(y[:, None]), x, [0]).skill / 2)
    assert card.predictions.shape == (200, 2)


def test_repeating_folds_does_not_narrow_the_interval():
    x, y = noisy_line()
    splits = [(np.arange(200) % 5 != k, np.arange(200) % 5 == k) for k in range(5)]
    once, thrice = line_card(x, y, Plan(splits)), line_card(x, y, Plan(splits * 3))
    assert thrice.n == 200
    assert thrice.interval == pytest.approx(once.interval)
    assert thrice.predictions == pytest.approx(once.predictions)


def test_the_baseline_itself_ties_despite_rounding():
    truth = numbers(noisy_line()[1][:, None])
    held = cross_predict(
        truth,
        designs.leave_one_out(truth),
        lambda train, test: truth.values[train].mean(axis=0, keepdims=True),
    )
    card = make_scorecard(held)
    assert (card.skill, card.p_value) == pytest.approx((0, 0.5), abs=1e-4)
    assert card.r2 == pytest.approx(1 - (200 / 199) ** 2)


def test_rows_that_were_never_out_of_bag_are_dropped_and_counted():
    x, y = noisy_line()
    x[:10] = np.nan
    card = make_scorecard(from_bags(numbers(y[:, None]), designs.out_of_bag(200), x))
    others = (y.sum() - y) / 199
    assert card.skill == pytest.approx(1 - sum((y - x)[10:] ** 2) / sum((y - others)[10:] ** 2))
    assert card.n == 190
    assert np.isnan(card.predictions[:10]).all()
    assert warns_of(card, "10 rows, with 5% of the weight")


@pytest.mark.parametrize("count", [2, 4])
def test_class_measures_match_scikit_learn(count):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.arange(count, 0, -1), 40)[rng.integers(0, 40, 300)]
    codes, weights = np.array([rng.choice(count, p=row) for row in chances]), rng.random(300)
    truth = classes(codes, tuple("abcd"[:count]), weights)
    card, weighted = hold_out_card(truth, chances, truth.mean()), {"sample_weight": weights}
    scores, chosen = chances[:, 1] if count == 2 else chances, chances.argmax(axis=1)
    assert card.log_loss == pytest.approx(peer.log_loss(codes, chances, **weighted))
    assert card.auc == pytest.approx(
        peer.roc_auc_score(codes, scores, multi_class="ovr", **weighted)
    )
    assert card.accuracy == pytest.approx(peer.accuracy_score(codes, chosen, **weighted))
    assert card.baseline_accuracy == pytest.approx(truth.mean().max())
    assert card.confusion == pytest.approx(peer.confusion_matrix(codes, chosen, **weighted))
    assert (card.thresholds is None) == (count > 2)
    require_sklearn("1.8", "has no d2_brier_score")
    assert card.skill == pytest.approx(peer.d2_brier_score(codes, scores, **weighted))


def test_thresholds_are_for_the_rarer_class():
    chance = np.array([0.9, 0.4, 0.5, 0.1, 0.1])
    truth = classes(np.array([0, 0, 1, 1, 1]), ("rare", "usual"))
    card = hold_out_card(truth, np.c_[chance, 1 - chance], [0.3, 0.7])
    assert card.rarer_class == "rare"
    rows = {row[0]: row[1:] for row in card.thresholds.rows()}
    assert rows[0.5] == pytest.approx((0.4, 0.5, 0.5, 1.25))
    assert rows[0.2] == pytest.approx((0.6, 2 / 3, 1, 5 / 3))


def test_even_classes_do_not_zero_the_baseline_accuracy():
    truth = classes(np.arange(90) % 3, ("a", "b", "c"))
    card = make_scorecard(from_bags(truth, designs.out_of_bag(90), truth.perfect))
    assert card.baseline_accuracy == pytest.approx(1 / 3)


def test_blocks_of_time():
    x, y = noisy_line(90)
    days = np.datetime64("2024-01-01") + np.arange(90).astype("timedelta64[D]")
    card = line_card(x, y, Plan(), times=Times.of(days))
    assert np.isnan(card.predictions).tolist() == [True] * 10 + [False] * 80
    errors = (y - card.predictions)[80:], y[80:] - y[:80].mean()
    expected = 1 - sum(errors[0] ** 2) / sum(errors[1] ** 2)
    assert card.blocks[-1] == ("2024-03-21", "2024-03-30", 10, pytest.approx(expected))
    assert "2024-03-21 to 2024-03-30" in str(card)


def test_each_warning_fires_only_where_it_should():
    x, y = noisy_line()
    assert line_card(x, y, Plan()).warnings == []
    assert warns_of(line_card(x, y[::-1], Plan()), "doesn't beat the baseline")
    assert warns_of(line_card(x[:60], y[:60], Plan()), "Few rows")
    assert warns_of(line_card(x, y, Plan(), np.arange(200) % 15), "Few groups")
    assert warns_of(line_card(x, np.r_[99, y[1:]], Plan()), "A few rows hold")
    assert warns_of(hold_out_card(numbers(y[:, None]), x, [-3]), "level has shifted")
    assert hold_out_card(numbers(y[:, None]), x, [0]).warnings == []


def test_undefined_numbers_stay_undefined():
    x, _ = noisy_line()
    perfect = hold_out_card(numbers(x[:, None]), x, [0])
    assert perfect.skill == 1
    assert np.isnan([*perfect.interval, perfect.p_value]).all()
    constant = hold_out_card(numbers(np.full((200, 1), 0.1)), x, [0.1])
    assert constant.skill == -np.inf
    assert warns_of(constant, "skill is undefined")
    assert json.loads(json.dumps(constant.to_dict(), allow_nan=False))["interval"] == [None, None]


def test_labels_stay_text():
    labels = np.array(["<b>\x1b[2J", "plain"] * 3)
    card = score_predictions(labels, labels, train=labels)
    assert "\x1b" not in str(card)
    assert "&lt;b&gt;" in card._repr_html_()
    assert "<b>" not in card._repr_html_()
    assert "predictions" not in json.loads(json.dumps(card.to_dict(predictions=False)))


def test_ranking_pairs_the_rows():
    x, y = noisy_line(400)
    jitter = np.random.default_rng(5).normal(size=400)
    forecasts = {"worse": x + 0.45 * jitter, "good": x, "twin": x + 0.01 * jitter}
    cards = {name: hold_out_card(numbers(y[:, None]), p, [0]) for name, p in forecasts.items()}
    standings = rank(cards)
    assert [standing.name for standing in standings[2:]] == ["worse", "baseline"]
    assert [standing.tied_with_best for standing in standings] == [True, True, False, False]
    assert cards["worse"].interval[1] > cards["good"].interval[0]
    assert standings[-1].to_dict()["skill"] == 0
    with pytest.raises(ValueError, match="different folds"):
        rank({"a": line_card(x, y, Plan(seed=1)), "b": line_card(x, y, Plan(seed=2))})


def test_predictions_made_elsewhere():
    assert score_predictions([1, 5], [2, 4], train=[0, 2]).skill == pytest.approx(1 - 2 / 16)
    assert score_predictions([1, 5], [2, 4], baseline=0).skill == pytest.approx(1 - 2 / 26)
    bare = score_predictions([1, 5], [2, 4])
    assert np.isnan(bare.r2_oos)
    assert bare.r2 == pytest.approx(0.75)
    assert score_predictions([True, False], [0.9, 0.3], baseline=0.5).skill == pytest.approx(0.8)
    assert score_predictions(list("aab"), list("acb"), train=list("ab")).accuracy == 2 / 3


@pytest.mark.parametrize(
    ("actual", "predicted", "options", "message"),
    [
        ([1], [1], {"train": [1], "baseline": 1}, "Give one"),
        ([1, None], [1, 2], {}, "position 1 is missing"),
        (["a"], [0.5], {}, "code the target as 0 and 1"),
        (["a"], ["a"], {"baseline": 1}, "no baseline for classes"),
        ([True], [1.5], {}, "probabilities"),
    ],
)
def test_bad_predictions_made_elsewhere(actual, predicted, options, message):
    with pytest.raises(ValueError, match=message):
        score_predictions(actual, predicted, **options)
