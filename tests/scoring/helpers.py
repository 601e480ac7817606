import numpy as np

from spinney.scoring import designs
from spinney.scoring.held_out import cross_predict, from_one_model
from spinney.scoring.plan import choose_design
from spinney.scoring.scorecard import make_scorecard
from spinney.scoring.truth import Truth


def line_card(x, y, plan, groups=None, weights=None):
    """The scorecard of a least-squares line."""
    truth = Truth(y[:, None], weights=weights)

    def fit_predict(train, test):
        return np.polyval(np.polyfit(x[train], y[train], 1), x[test])

    return make_scorecard(cross_predict(truth, choose_design(plan, truth, groups), fit_predict))


def hold_out_card(truth, predicted, baseline):
    design = designs.hold_out(len(truth))
    return make_scorecard(from_one_model(truth, design, predicted, np.asarray(baseline)))


def noisy_line(rows=200, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return x, x + noise


def warns_of(card, words):
    return any(words in warning for warning in card.warnings)
