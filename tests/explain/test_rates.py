import re

import numpy as np
import polars as pl
import pytest

import spinney
from spinney.base.messages import percent

FORMS = ["to_text", "to_rules", "to_svg", "to_dot"]
SHIFTS = pl.DataFrame({"shift": ["day"] * 300 + ["night"] * 200})
STATES = np.repeat(["bad", "good", "bad", "good"], [9, 291, 31, 169])


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0, "0%"),
        (1e-300, "<0.00000001%"),
        (3.2e-7, "0.000032%"),
        (0.0001, "0.01%"),
        (0.00144, "0.14%"),
        (0.00999, "1.0%"),
        (0.5, "50.0%"),
        (0.995, "99.5%"),
        (0.9996, "99.96%"),
        (1 - 1e-16, ">99.99999999%"),
        (1, "100%"),
    ],
)
def test_percentages(share, text):
    assert percent(share) == text


@pytest.mark.parametrize("form", FORMS)
def test_rare_rates_differ(form):
    X, y = [[0], [0], [1], [1]], [0, 1, 0, 1]
    tree = spinney.DecisionTreeClassifier().fit(X, y, sample_weight=[99_998, 2, 99_993, 7])
    expected = {"0.002%", "0.007%"} if form == "to_rules" else {"99.998%", "99.993%"}
    assert expected <= set(re.findall(r"[\d.]+%", getattr(tree, form)()))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("class_weight", ["balanced", {"bad": 20}])
def test_true_rates_are_recovered_from_under_class_weights(class_weight, weighted):
    weights = np.random.default_rng(0).uniform(1, 3, 500) if weighted else np.ones(500)
    tree = spinney.DecisionTreeClassifier(class_weight=class_weight).fit(SHIFTS, STATES, weights)
    night = np.average(STATES[300:] == "bad", weights=weights[300:])
    overall = np.average(STATES == "bad", weights=weights)
    assert f"{night:.1%} bad, lift {night / overall:.2f}" in tree.to_rules()
    assert f"all rows, {overall:.1%}" in tree.to_rules()
    for form in (tree.to_text, tree.to_svg, tree.to_dot):
        assert f"true rate {night:.1%}" in form()
        assert f"{tree.predict_proba(SHIFTS[-1])[0, 0]:.1%}" in form()
    assert pytest.approx(night) in [node["true_rates"][0] for node in tree.to_dict()["nodes"]]


@pytest.mark.parametrize("form", [*FORMS, "to_dict"])
def test_rates_that_cannot_be_recovered_are_called_weighted(form):
    forest = spinney.RandomForestClassifier(2, class_weight="balanced", random_state=0)
    tree = spinney.DecisionTreeClassifier(class_weight={"bad": 0})
    for model in (forest.fit(SHIFTS, STATES), forest[1], tree.fit(SHIFTS, STATES)):
        assert "weighted by class_weight" in str(getattr(model, form)())
    plain = spinney.DecisionTreeClassifier().fit(SHIFTS, STATES)
    assert "class_weight" not in str(getattr(plain, form)())
