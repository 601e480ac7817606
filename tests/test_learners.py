"""What every row of the tables of learners and criteria must offer."""

from dataclasses import replace

import numpy as np
import pytest

import spinney
from spinney.core.exact import engine
from spinney.evaluation.fit_and_score import fit_and_score
from spinney.learn.cart import Cart
from spinney.learners import LEARNERS, learner_of
from spinney.model.criteria import CRITERIA
from spinney.model.file import from_bytes, save_model, to_bytes
from spinney.model.nodes import Nodes
from tests.fitting import dataset_of
from tests.learn.forest_helpers import noisy

X, Y = noisy(120, 0.3)
CLASSES = dataset_of(X, Y > 0, classify=True)


@pytest.mark.parametrize("kind", LEARNERS.values())
def test_a_learner_beats_the_baseline_and_comes_back_from_its_file(kind):
    learner = kind(**kind.recommended(classify=True), seed=3)
    result = fit_and_score(learner, CLASSES, explain=True)
    assert result.card.skill > 0.2
    loaded = from_bytes(to_bytes(result.model))
    assert learner_of(loaded).of(loaded.settings).for_scoring() == learner.settled(CLASSES)
    assert loaded.class_tie == result.model.class_tie


def test_a_model_of_an_unknown_learner_is_refused(tmp_path):
    save_model(replace(Cart().fit(CLASSES).model, learner="oblique"), tmp_path / "model")
    with pytest.raises(ValueError, match="learner is 'oblique'"):
        spinney.load(tmp_path / "model")


def test_python_and_the_grower_know_the_same_criteria():
    assert set(CRITERIA) == set(engine.CRITERIA)


@pytest.mark.parametrize("name", CRITERIA)
def test_a_full_tree_removes_all_of_its_criterion(name):
    data = CLASSES if CRITERIA[name].classify else dataset_of(X, np.exp(Y))
    nodes = Cart(criterion=name).fit(data).model.nodes()
    assert nodes.gain.sum() == pytest.approx(nodes.loss[0])
    assert nodes.loss[0] > 0


def test_an_unknown_criterion_is_taken_for_no_other():
    tree = Cart().fit(CLASSES).model.nodes().tree
    with pytest.raises(KeyError, match="twoing"):
        Nodes(tree, CLASSES.outputs, "twoing")
