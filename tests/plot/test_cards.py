"""The plots of a scorecard draw what scikit-learn, or plain arithmetic, gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression, LogisticRegression

import spinney
from spinney import plot
from tests.plot.drawn import keys, line, table

X, y = table()
NUMBERS, BOUGHT = X[["size", "noise"]], (y > 58_000).to_numpy()
WEIGHTS = np.random.default_rng(1).integers(1, 5, len(y))


@pytest.fixture(scope="module")
def card():
    return spinney.evaluate(LogisticRegression(), NUMBERS, BOUGHT, cv=3, sample_weight=WEIGHTS)


def test_roc(card):
    xs, ys = plot.roc(card).lines[0].get_data()
    *expected, _ = metrics.roc_curve(
        BOUGHT, card.predictions[:, 1], sample_weight=WEIGHTS, drop_intermediate=False
    )
    np.testing.assert_allclose([xs, ys], expected, atol=1e-12)


def test_precision_recall(card):
    ax = plot.precision_recall(card)
    recall, precision = ax.lines[0].get_data()
    expected = metrics.precision_recall_curve(BOUGHT, card.predictions[:, 1], sample_weight=WEIGHTS)
    np.testing.assert_allclose(precision[1:], expected[0][-2::-1])
    np.testing.assert_allclose(recall, expected[1][::-1])
    assert ax.lines[1].get_ydata()[0] == pytest.approx(np.average(BOUGHT, weights=WEIGHTS))


def test_lift(card):
    order = np.argsort(-card.predictions[:, 1])
    sums = np.cumsum([WEIGHTS[order], (WEIGHTS * BOUGHT)[order]], axis=1)
    xs, ys = plot.lift(card).lines[0].get_data()
    np.testing.assert_allclose([xs[1:], ys[1:]], sums / sums[:, -1:])


def test_calibration():
    card = spinney.evaluate(LogisticRegression(), NUMBERS, BOUGHT, cv=3)
    observed, stated = calibration_curve(
        BOUGHT, card.predictions[:, 1], n_bins=10, strategy="quantile"
    )
    np.testing.assert_allclose(plot.calibration(card).lines[0].get_data(), [stated, observed])


def test_the_cut_off_is_marked():
    model = spinney.DecisionTreeClassifier(max_depth=3, threshold=0.2)
    card = spinney.evaluate(model, NUMBERS, BOUGHT, cv=3)
    flagged = card.predictions[:, 1] >= 0.2
    [dot] = plot.lift(card).lines[1].get_xydata()
    np.testing.assert_allclose(dot, [flagged.mean(), flagged[BOUGHT].mean()])


def test_each_of_several_classes_has_a_curve():
    card = spinney.evaluate(
        LogisticRegression(max_iter=1000), NUMBERS.assign(y=y / 1e4), X["town"], cv=3
    )
    ax = plot.roc(card)
    for code, name in enumerate("abc"):
        expected = metrics.roc_auc_score(X["town"] == name, card.predictions[:, code])
        assert metrics.auc(*line(ax, name)) == pytest.approx(expected)


def test_many_rows_give_few_points():
    random = np.random.default_rng(0)
    cells = random.normal(size=(30_000, 1))
    actual = cells[:, 0] + random.normal(size=len(cells))
    card = spinney.evaluate(LogisticRegression(), cells, actual > 1, cv=2)
    xs, ys = plot.roc(card).lines[0].get_data()
    assert len(xs) < 4000
    expected = metrics.roc_auc_score(actual > 1, card.predictions[:, 1])
    assert metrics.auc(xs, ys) == pytest.approx(expected, abs=1e-4)
    ax = plot.predictions(spinney.evaluate(LinearRegression(), cells, actual, cv=2))
    assert len(ax.collections[0].get_offsets()) == 2000
    assert "2,000 of 30,000" in ax.get_title("right")


def test_predictions_and_residuals():
    card = spinney.evaluate(LinearRegression(), NUMBERS, y, cv=3, sample_weight=WEIGHTS)
    order, errors = np.argsort(card.predictions), y.to_numpy() - card.predictions
    for draw, expected in ((plot.predictions, y.to_numpy()), (plot.residuals, errors)):
        ax = draw(card)
        dots = np.asarray(ax.collections[0].get_offsets())
        np.testing.assert_allclose(
            dots[dots[:, 0].argsort()].T, [card.predictions[order], expected[order]]
        )
    means = [np.average(errors[own], weights=WEIGHTS[own]) for own in np.split(order, 10)]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), means)
    assert "50,000" in [text.get_text() for text in ax.get_xticklabels()]


def test_over_time():
    rising = pd.Series(np.arange(200.0), name="sales")
    card = spinney.evaluate(LinearRegression(), NUMBERS, rising, time=X["day"], horizon="1mo")
    ax = plot.over_time(pickle.loads(pickle.dumps(card)))
    days, actual = line(ax, "Actual")
    np.testing.assert_array_equal(days, X["day"][31:])
    np.testing.assert_allclose(actual, rising[31:])
    np.testing.assert_allclose(line(ax, "Predicted")[1], card.predictions[31:])
    # The last value of the month before.
    np.testing.assert_allclose(line(ax, "Naive")[1], (rising - X["day"].dt.day)[31:])
    starts = [one.get_xdata()[0] for one in ax.lines[3:]]
    assert starts == [np.datetime64(block.start) for block in card.blocks]


def test_over_time_averages_weeks_from_monday():
    cells, values = table(1500)
    card = spinney.evaluate(LinearRegression(), cells[["size"]], values, time=cells["day"])
    ax, scored = plot.over_time(card), ~np.isnan(card.predictions)
    expected = values[scored].groupby(cells["day"][scored].dt.to_period("W")).mean()
    np.testing.assert_allclose(line(ax, "Actual")[1], expected)
    assert ax.get_ylabel() == "price, mean of each week"


def test_over_time_has_the_interval():
    model = spinney.RandomForestRegressor(10, quantiles=True)
    card = spinney.evaluate(model, NUMBERS, y, time=X["day"], cv=2)
    ax = plot.over_time(card)
    assert "90% interval" in keys(ax)
    corners = pd.DataFrame(ax.collections[0].get_paths()[0].vertices).groupby(0)[1]
    assert (corners.max() - corners.min()).mean() == pytest.approx(card.width)


def test_refusals(card):
    numbers = spinney.evaluate(LinearRegression(), NUMBERS, y, cv=3)
    for draw in (plot.predictions, plot.residuals, plot.over_time):
        with pytest.raises(ValueError, match="is for a regression"):
            draw(card)
    for draw in (plot.calibration, plot.roc, plot.precision_recall, plot.lift):
        with pytest.raises(ValueError, match="is for a classifier"):
            draw(numbers)
    with pytest.raises(ValueError, match="time="):
        plot.over_time(numbers)
    with pytest.raises(TypeError, match=r"spinney\.evaluate"):
        plot.roc(spinney.DecisionTreeClassifier())
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        plot.roc(card, ax=np.array([None, None]))
