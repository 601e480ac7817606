"""One tree of a booster in every form, and what the report says of the whole."""

import json
import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from spinney.evaluation.fit_and_score import design_for, fit_and_score, score_model
from spinney.explain.importance import permutation_importance
from spinney.explain.readable import to_dict, to_dot, to_rules, to_svg, to_text
from spinney.learn.boost import Boost
from spinney.reporting.page import Report, Source
from spinney.scoring.designs import Plan
from tests.model import zoo
from tests.model.boosters import (
    TWINS,
    booster,
    data_of,
    of_lone_leaves,
    twins,
    with_stack,
)


@pytest.mark.parametrize("form", [to_text, to_rules, to_dot, to_svg, to_dict])
@pytest.mark.parametrize(
    ("kind", "tree", "words"),
    [
        ("number", 0, "round 1 of 4, a row's leaf is added to y."),
        ("count", 3, "round 4 of 4, a row's leaf is added to the logarithm of y."),
        ("two", 1, "round 2 of 4, a row's leaf is added to the log odds of y = yes."),
        ("three", 4, "round 2 of 4, a row's leaf is added to the log odds of y = low."),
        ("blend-two", 7, "round 2 of 2, a row's leaf is added to the log odds of y = yes."),
        ("blend-two", 7, "one of the 3 predictions that the model blends, with weight 0.2."),
    ],
)
def test_every_form_says_what_the_tree_adds_to(form, kind, tree, words):
    shown = form(booster(kind), tree)
    if form is to_svg:
        shown = " ".join(ElementTree.fromstring(shown).itertext())
    text = " ".join(str(shown).replace("\\n", " ").split())
    assert "one step of a sum" in text
    assert words in text


def test_a_blends_forest_is_shown_as_a_forest():
    text = to_text(booster("blend-two"), 4)
    assert "not the whole model" in text
    assert re.search(r"all rows: (yes|no) \d", text)


def leaf_of(data, row):
    node = data["nodes"][0]
    while "children" in node:
        cell = row[node["column"]]
        if "threshold" in node:
            child = node["missing"] if cell is None else int(cell > node["threshold"])
        else:
            lists = enumerate(node["categories"])
            child = next((child for child, own in lists if cell in own), node["missing"])
        node = data["nodes"][node["children"][child]]
    return node


@pytest.mark.parametrize("kind", TWINS)
def test_following_the_dicts_gives_scikit_learns_predictions(kind):
    (model, theirs), rows = twins(kind), zoo.frame(200, 0).to_dicts()
    scores = np.tile(model.parts[0].start, (len(rows), 1))
    for tree in range(model.tree_count):
        data = json.loads(json.dumps(to_dict(model, tree), allow_nan=False))
        score = data["classes"].index(data["step"]["class"]) if kind == "three" else 0
        scores[:, score] += [leaf_of(data, row)["value"][0] for row in rows]
    cells = data_of(kind).table.values
    if data["step"]["unit"] != "log odds":
        found = np.exp(scores) if data["step"]["unit"] == "logarithm" else scores
        assert_allclose(found[:, 0], theirs.predict(cells))
    elif kind == "two":
        assert data["step"]["class"] == "yes"
        assert_allclose(expit(scores[:, 0]), theirs.predict_proba(cells)[:, 1])
    else:
        assert_allclose(softmax(scores, axis=1), theirs.predict_proba(cells))


@pytest.mark.parametrize("kind", TWINS)
def test_values_are_signed_and_rules_fall(kind):
    model = booster(kind)
    nodes = model.nodes(1)
    leaves = np.sort(nodes.value[nodes.leaf, 0])[::-1]
    in_text = re.findall(r"-> ([+-]\S+)", to_text(model, 1))
    in_rules = re.findall(r"then add ([+-]\S+) to ", to_rules(model, 1))
    assert sorted(in_text) == sorted(in_rules)
    assert_allclose(np.array(in_rules, float), leaves, rtol=1e-3)


def test_an_inner_node_predicts_nothing_and_shows_no_rounding():
    value = booster("number").parts[0].stack.value.copy()
    value[0] = 3e-17
    model = with_stack(booster("number"), value=value)
    assert "all rows: 0 (200 rows)" in to_text(model)
    assert "would add 0<" in to_svg(model, max_depth=2)


def test_infinite_thresholds_and_lone_leaves():
    stack = booster("number").parts[0].stack
    for threshold, words in [(math.inf, "size is not missing"), (-math.inf, "size > -inf")]:
        steps = stack.steps.copy()
        steps["number"][(steps["link"] > 0) & ~stack.by_subset] = threshold
        model = with_stack(booster("number"), steps=steps)
        assert words in to_text(model)
        json.dumps(to_dict(model), allow_nan=False)
        ElementTree.fromstring(to_svg(model))
    assert "all rows -> +0.5 (1 row)" in to_text(of_lone_leaves(3), 1)
    assert "if   any row\n  then add -1 to y" in to_rules(of_lone_leaves(3))
    ElementTree.fromstring(to_svg(of_lone_leaves(3)))


@pytest.mark.parametrize("kind", ["number", "three", "blend-two"])
def test_permutation_importance_finds_the_columns_that_matter(kind):
    unseen = replace(booster(kind), fingerprint="", sketch=None)
    found = permutation_importance(unseen, data_of(kind))
    assert set(found["column"][:2]) == {"size", "colour"}
    assert found["low"][1] > 0


@pytest.mark.parametrize("kind", ["number", "two", "three"])
def test_the_report_from_folds(kind):
    data, learner = data_of(kind), Boost(max_iter=12, early_stopping=True, n_iter_no_change=2)
    result = fit_and_score(learner, data, design_for([learner], data, Plan(3)), explain=True)
    assert result.evidence.source == "the fold that left it out"
    html = Report.of(result, Source(len(data))).html()
    sections = re.findall(r'<section id="(\w+)"', html)
    assert sections == ["skill", "fit", "importance", "dependence", "tree", "read"]
    assert "stands for the booster" in html
    assert "forest" not in html


def test_the_report_on_a_blend():
    unseen = replace(booster("blend-three"), fingerprint="", sketch=None)
    html = Report.of(score_model(unseen, data_of("three")), Source(200)).html()
    assert "stands for the blend" in html


def test_a_booster_has_no_intervals_and_names_the_models_that_do():
    with pytest.raises(ValueError, match=r"random forest or extra trees .* quantiles=True"):
        booster("number").predict_interval(data_of("number").table)
