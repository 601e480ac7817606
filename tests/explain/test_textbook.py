"""Every figure of ID3, C4.5 and CART on the weather table, against fractions written out here."""

import re
from math import log2

import numpy as np
import polars as pl
import pytest

import spinney

DAYS = pl.read_csv(b"""outlook,temperature,humidity,wind,degrees,percent,play
sunny,hot,high,weak,85,85,no
sunny,hot,high,strong,80,90,no
overcast,hot,high,weak,83,86,yes
rainy,mild,high,weak,70,96,yes
rainy,cool,normal,weak,68,80,yes
rainy,cool,normal,strong,65,70,no
overcast,cool,normal,strong,64,65,yes
sunny,mild,high,weak,72,95,no
sunny,cool,normal,weak,69,70,yes
rainy,mild,normal,weak,75,80,yes
sunny,mild,normal,strong,75,70,yes
overcast,mild,high,strong,72,90,yes
overcast,hot,normal,weak,81,75,yes
rainy,mild,high,strong,71,91,no
""")
X, y = DAYS.select("outlook", "temperature", "humidity", "wind"), DAYS["play"]
NUMERIC = DAYS.select("outlook", "degrees", "percent", "wind")


def entropy(*counts):
    return sum(count / sum(counts) * log2(sum(counts) / count) for count in counts if count)


def gini(no, yes):
    return 2 * no * yes / (no + yes) ** 2


def fall(impurity, branches):
    """`branches` has each one's (no, yes)."""
    no, yes = map(sum, zip(*branches, strict=True))
    return impurity(no, yes) - sum(sum(one) / (no + yes) * impurity(*one) for one in branches)


def figures(tree):
    """For each node its test, and then the numbers in its brackets."""
    nodes = []
    for line in tree.to_text(criteria=True).partition("\n\n")[2].splitlines():
        if (line := line.lstrip("| ")).startswith("["):
            nodes[-1] += map(float, re.findall(r" (\d[\d.]*)", line))
        else:
            nodes.append([re.split(":| ->", line)[0]])
    return nodes


def rounded(nodes):
    return [[test, *(round(number, 3) for number in numbers)] for test, *numbers in nodes]


# Test, no, yes, entropy; then gain, split information and gain ratio.
MULTIWAY = [
    ["all rows", 5, 9, 0.940, 0.247, 1.577, 0.156],
    ["outlook = overcast", 0, 4, 0],
    ["outlook = rainy", 2, 3, 0.971, 0.971, 0.971, 1],
    ["wind = strong", 2, 0, 0],
    ["wind = weak", 0, 3, 0],
    ["outlook = sunny", 3, 2, 0.971, 0.971, 0.971, 1],
    ["humidity = high", 3, 0, 0],
    ["humidity = normal", 0, 2, 0],
]


def test_id3_and_c45_at_every_node(tmp_path):
    assert figures(spinney.ID3Classifier().fit(X, y)) == [node[:5] for node in MULTIWAY]
    spinney.C45Classifier().fit(X, y).save(tmp_path / "c45.spinney")
    assert figures(spinney.load(tmp_path / "c45.spinney")) == MULTIWAY


def test_cart_at_every_node():
    # Test, no, yes, Gini; then Gini gain.
    assert figures(spinney.DecisionTreeClassifier().fit(X, y)) == rounded(
        [
            ["all rows", 5, 9, 90 / 196, 90 / 196 - 10 / 14 * 1 / 2],
            ["outlook in {rainy, sunny}", 5, 5, 1 / 2, 1 / 2 - 8 / 25],
            ["humidity = high", 4, 1, 8 / 25, 8 / 25 - 2 / 5 * 1 / 2],
            ["outlook = sunny", 3, 0, 0],
            ["outlook = rainy", 1, 1, 1 / 2, 1 / 2],
            ["wind = strong", 1, 0, 0],
            ["wind = weak", 0, 1, 0],
            ["humidity = normal", 1, 4, 8 / 25, 8 / 25 - 2 / 5 * 1 / 2],
            ["wind = strong", 1, 1, 1 / 2, 1 / 2],
            ["outlook = rainy", 1, 0, 0],
            ["outlook = sunny", 0, 1, 0],
            ["wind = weak", 0, 3, 0],
            ["outlook = overcast", 0, 4, 0],
        ]
    )


# At each inner node of those trees, each column's (no, yes) for every category that is there.
WET = "outlook in {rainy, sunny}"
TALLIES = {
    (): [[(0, 4), (2, 3), (3, 2)], [(1, 3), (2, 2), (2, 4)], [(4, 3), (1, 6)], [(3, 3), (2, 6)]],
    ("outlook=rainy",): [[(2, 3)], [(1, 1), (1, 2)], [(1, 1), (1, 2)], [(2, 0), (0, 3)]],
    ("outlook=sunny",): [[(3, 2)], [(0, 1), (2, 0), (1, 1)], [(3, 0), (0, 2)], [(1, 1), (2, 1)]],
    (WET,): [[(2, 3), (3, 2)], [(1, 2), (2, 0), (2, 3)], [(4, 1), (1, 4)], [(3, 1), (2, 4)]],
    (WET, "humidity=high"): [[(1, 1), (3, 0)], [(2, 0), (2, 1)], [(4, 1)], [(2, 0), (2, 1)]],
    (WET, "humidity=normal"): [[(1, 2), (0, 2)], [(1, 2), (0, 2)], [(1, 4)], [(1, 1), (0, 3)]],
    ("outlook=rainy", "humidity=high"): [[(1, 1)], [(1, 1)], [(1, 1)], [(1, 0), (0, 1)]],
    (WET, "humidity=normal", "wind=strong"): [[(1, 0), (0, 1)]] * 2 + [[(1, 1)]] * 2,
}


@pytest.mark.parametrize("where", TALLIES)
def test_every_candidate_at_every_node(where):
    found = spinney.split_table(X, y, where=where).drop("column", "split", "cart_split")
    for row, branches in zip(found.rows(), TALLIES[where], strict=True):
        node = np.sum(branches, axis=0)
        gain, information = fall(entropy, branches), entropy(*map(sum, branches))
        # With three categories at most, one side of a split in two is a single category.
        in_two = [fall(gini, [one, node - one]) for one in branches if len(branches) > 1]
        expected = [entropy(*node), entropy(*node) - gain, gain, information]
        expected += [gain / information if information else np.nan, gini(*node)]
        expected += [fall(gini, branches), max(in_two, default=0)]
        assert row == pytest.approx(expected, nan_ok=True)


def test_c45_says_where_it_chose_by_other_figures():
    tree = spinney.C45Classifier().fit(NUMERIC, y)
    assert figures(tree) == [*MULTIWAY[:6], ["percent <= 75", 0, 2, 0], ["percent > 75", 3, 0, 0]]
    [line] = [line for line in tree.to_text(criteria=True).splitlines() if "charge]" in line]
    assert "split on percent" in line
    # Quinlan's own example of a gap.
    gappy = NUMERIC.with_columns(NUMERIC["outlook"].clone().scatter(11, None))
    tree = spinney.C45Classifier(prune=False).fit(gappy, y)
    assert tree.to_text(criteria=True).count("with gaps shared out]") == 1
    branches = [(0, 3 + 3 / 13), (2, 3 + 5 / 13), (3, 2 + 5 / 13)]
    gain, information = fall(entropy, branches), entropy(3, 5, 5)
    root = ["all rows", 5, 9, 0.940, gain, information, gain / information]
    assert figures(tree)[:2] == [*rounded([root]), ["outlook = overcast", 0, 3.23, 0]]


def test_variance():
    tree = spinney.DecisionTreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [1, 2, 3, 10])
    assert figures(tree) == [["all rows", 12.5, 12], ["x0 <= 3.5", 0.6667], ["x0 > 3.5", 0]]


@pytest.mark.parametrize("form", ["to_svg", "to_dot"])
def test_pictures_have_the_figures(form):
    picture = getattr(spinney.C45Classifier().fit(X, y), form)(criteria=True)
    for words in ("no: 5, yes: 9", "entropy 0.940", "split information 1.577", "gain ratio 0.156"):
        assert words in picture


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (spinney.RandomForestClassifier(2, random_state=0), "counted by weight"),
        (spinney.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2), "gradients"),
        (spinney.DecisionTreeClassifier(monotonic_cst={"percent": -1}), "clipped"),
    ],
)
def test_other_models_say_what_their_figures_are(model, words):
    assert words in model.fit(NUMERIC, y).to_text(criteria=True)
    assert "gain" in model.to_svg(criteria=True)


@pytest.mark.parametrize("kind", [spinney.ID3Classifier, spinney.C45Classifier])
def test_max_depth(kind, tmp_path):
    random = np.random.default_rng(0)
    cells = random.integers(2, size=(200, 3))
    labels = cells @ [4, 2, 1]
    for depth, reached in ((1, 1), (2, 2), (10**30, 3), (None, 3)):
        assert kind(max_depth=depth).fit(cells, labels).get_depth() == reached
    kind(max_depth=1).fit(X, y).save(tmp_path / "tree.spinney")
    assert spinney.load(tmp_path / "tree.spinney").max_depth == 1
    with pytest.raises(ValueError, match="max_depth"):
        kind(max_depth=0).fit(X, y)


@pytest.mark.parametrize(
    ("tree", "advice"),
    [
        (spinney.DecisionTreeClassifier(ccp_alpha="cv"), "ccp_alpha=0"),
        (spinney.C45Classifier(confidence=0.01, max_depth=1), "prune=False"),
        (spinney.C45Classifier(min_cases=8, prune=False), "min_cases"),
    ],
)
def test_one_leaf_says_how_to_see_more(tree, advice):
    assert advice in tree.fit(X, y).to_text()
    assert advice in tree.to_rules()
    assert advice not in tree.fit(X, ["yes"] * 14).to_text()


@pytest.mark.parametrize("form", ["to_text", "to_rules", "to_svg", "to_dot"])
def test_only_columns_with_gaps_speak_of_them(form):
    for tree in (spinney.DecisionTreeClassifier(), spinney.C45Classifier()):
        assert "missing" not in getattr(tree.fit(NUMERIC, y), form)()
    gappy = X.with_columns(X["humidity"].clone().scatter(0, None))
    assert "or missing" in getattr(spinney.DecisionTreeClassifier().fit(gappy, y), form)()
    text = spinney.DecisionTreeClassifier().fit(gappy, y).to_text()
    assert all("humidity" in line for line in text.splitlines() if "missing" in line)


def test_a_cut_off_is_named():
    text = spinney.ID3Classifier(max_depth=1, threshold=0.3).fit(X, y).to_text()
    assert "The outcome is yes where its share is at least 30.0%." in text
    assert "outlook = sunny -> yes 40.0%" in text
