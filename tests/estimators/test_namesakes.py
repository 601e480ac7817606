import pickle
import pydoc

import pytest
import sklearn.tree

import spinney
from spinney import ensemble, tree

X, y = [[1, 5], [2, 4], [3, 9], [4, 1]], [0, 0, 1, 1]


@pytest.mark.parametrize("module", [tree, ensemble])
def test_the_modules_hold_spinneys_own(module):
    for name in module.__all__:
        found = getattr(module, name)
        assert pickle.loads(pickle.dumps(found)) is found
        assert name.islower() or found is getattr(spinney, name)
    assert not hasattr(module, "__wrapped__")
    assert module.__all__[0] in pydoc.render_doc(module)


@pytest.mark.parametrize("kind", [tree.DecisionTreeClassifier, sklearn.tree.DecisionTreeClassifier])
def test_the_tools_are_scikit_learns(kind):
    fitted = kind(random_state=0).fit(X, y)
    assert tree.export_text(fitted, decimals=1) == sklearn.tree.export_text(fitted, decimals=1)
    assert tree.export_graphviz(decision_tree=fitted) == sklearn.tree.export_graphviz(fitted)


@pytest.mark.parametrize("tool", [tree.export_text, tree.export_graphviz, tree.plot_tree])
@pytest.mark.parametrize("kind", [tree.DecisionTreeClassifier, tree.ID3Classifier])
def test_a_split_on_categories_is_refused(tool, kind):
    with pytest.raises(ValueError, match=r"'x0' by categories.*to_svg"):
        tool(kind(categorical_features=[0]).fit(X, y))


def test_a_name_that_spinney_lacks_says_where_it_is():
    with pytest.raises(ImportError, match=r"from sklearn\.ensemble import AdaBoostClassifier"):
        from spinney.ensemble import AdaBoostClassifier  # noqa: F401
    with pytest.raises(AttributeError, match=r"from sklearn\.tree import ExtraTreeRegressor"):
        _ = spinney.tree.ExtraTreeRegressor
    assert not hasattr(ensemble, "VotingClassifier")
    assert not hasattr(ensemble, "nonsense")


@pytest.mark.parametrize("kind", [tree.ID3Classifier, tree.C45Classifier])
def test_quinlans_trees_of_thresholds_are_drawn_with_their_entropy(kind):
    assert "entropy = 1.0" in tree.export_graphviz(kind().fit(X, y))


def test_the_tools_say_that_they_know_no_cut_off():
    with pytest.warns(UserWarning, match="likeliest class"):
        tree.export_text(tree.DecisionTreeClassifier(threshold=0.1).fit(X, y))
