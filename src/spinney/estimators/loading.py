"""A model file as an estimator."""

from os import PathLike
from typing import Any

from spinney.estimators import forests, trees
from spinney.estimators.base import Estimator
from spinney.estimators.parameters import saved_parameters
from spinney.learn.training import Fitted
from spinney.model.model import Model

# By learner, and whether it predicts classes.
_CLASSES: dict[tuple[str, bool], type[Estimator]] = {
    ("cart", True): trees.DecisionTreeClassifier,
    ("cart", False): trees.DecisionTreeRegressor,
    ("id3", True): trees.ID3Classifier,
    ("c45", True): trees.C45Classifier,
    ("forest", True): forests.RandomForestClassifier,
    ("forest", False): forests.RandomForestRegressor,
    ("extra-trees", True): forests.ExtraTreesClassifier,
    ("extra-trees", False): forests.ExtraTreesRegressor,
}


def load(path: str | PathLike[str]) -> Any:
    """The fitted estimator in a file written by `save` or `spinney fit --out`.

    Loading runs no code from the file, and raises ValueError if it is damaged. The estimator has
    its parameters back, but for `n_jobs` and `verbose`. Out-of-bag results are not in the file.
    """
    from spinney.model.file import load_model

    return estimator_of(load_model(path))


def estimator_of(model: Model) -> Estimator:
    kind = _CLASSES[model.learner, model.outputs.classes is not None]
    saved = saved_parameters(model)
    parameters = {name: saved[name] for name in kind._get_param_names() if name in saved}
    return kind(**parameters)._adopt(Fitted(model))
