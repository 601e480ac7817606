"""What `spinney.tree` and `spinney.ensemble` need to stand in for scikit-learn's modules."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from opcode import opname
from typing import Any

import numpy as np
from sklearn import tree

from spinney.base.messages import listing, warn
from spinney.estimators.tree_view import as_thresholds
from spinney.estimators.trees import SingleTree
from spinney.model.model import Model


def _for_thresholds(tool: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(tool)
    def checked(decision_tree: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(decision_tree, SingleTree):
            _require_thresholds(decision_tree._model, tool.__name__)
            if decision_tree._model.threshold is not None:
                warn(f"{tool.__name__} names each node's likeliest class, whatever the threshold.")
        return tool(decision_tree, *arguments, **options)

    # A pickle finds a function by this.
    checked.__module__ = "spinney.tree"
    return checked


def _require_thresholds(model: Model, tool: str) -> None:
    nodes, schema = model.nodes(0), model.features.schema
    faults = {
        "by categories": np.isnan(as_thresholds(nodes, schema).threshold),
        "more than two ways": np.diff(nodes.children) > 2,
    }
    for how, faulty in faults.items():
        if names := [schema.names[index] for index in np.unique(nodes.column[faulty])]:
            raise ValueError(
                f"{tool} shows only thresholds with two branches, but this tree splits "
                f"{listing(names)} {how}. Use its to_svg(), to_text() or to_dot()."
            )


export_graphviz = _for_thresholds(tree.export_graphviz)
export_text = _for_thresholds(tree.export_text)
plot_tree = _for_thresholds(tree.plot_tree)


def refusing(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for the module, which says where scikit-learn has what Spinney lacks."""
    theirs = module.replace("spinney", "sklearn")

    def refuse(name: str) -> Any:
        if name.startswith("_") or name not in import_module(theirs).__all__:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        message = f"Spinney has no {name}. Use scikit-learn's: from {theirs} import {name}"
        # `from ... import` drops an AttributeError's message, and `hasattr` takes no other error.
        caller = sys._getframe(1)
        if opname[caller.f_code.co_code[caller.f_lasti]] == "IMPORT_FROM":
            raise ImportError(message, name=module)
        raise AttributeError(message)

    return refuse
