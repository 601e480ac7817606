"""The ONNX model around the trees: raw columns in, numbers or labels out."""

import json
from collections.abc import Mapping, Sequence
from functools import partial, reduce

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from spinney._version import VERSION
from spinney.base.arrays import Array
from spinney.export.binary_parts import BinaryPart
from spinney.export.cut_off import flagged_label, is_plain_mean, least_flagged
from spinney.export.derived import Needs
from spinney.export.naming import (
    free_prefix,
    output_names,
    plain_labels,
    unicode_text,
)
from spinney.export.onnx.builder import DOUBLE, INT64, ML_DOMAIN, Builder
from spinney.export.onnx.categories import coded, is_text
from spinney.export.onnx.derived import derived_cells
from spinney.export.onnx.links import linked
from spinney.export.onnx.trees import add_trees, can_add_in_order
from spinney.model.model import Model
from spinney.tables.schema import Column

# The oldest versions that have TreeEnsemble; runtimes reject an IR newer than they know.
_OPSETS = {"": 21, ML_DOMAIN: 5}
_IR_VERSION = 10
_ROWS = "n"


def onnx_model(model: Model, parts: Sequence[BinaryPart], needs: Needs) -> ModelProto:
    columns = model.schema.columns
    inputs = [_input(column) for column in columns]
    build = Builder.with_prefix(free_prefix(model.schema.names))
    cells = coded(build, {index: columns[index] for index in needs.own})
    for index, one in needs.derived.items():
        cells[index] = derived_cells(build, one, cells, model.schema)
    in_order = model.threshold is not None and is_plain_mean(parts) and can_add_in_order(parts[0])
    values = reduce(
        partial(build, "Add"), (_weighted(build, part, cells, in_order=in_order) for part in parts)
    )
    least = None if model.threshold is None else least_flagged(model, parts, in_order=in_order)
    result = helper.make_model(
        build.graph(f"spinney {model.learner}", inputs, _outputs(build, model, values, least)),
        opset_imports=[helper.make_opsetid(*entry) for entry in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="spinney",
        producer_version=VERSION,
    )
    notes = {"targets": json.dumps(model.outputs.names)}
    if model.outputs.classes is not None:
        notes["classes"] = json.dumps([plain_labels(labels) for labels in model.outputs.classes])
        if model.threshold is not None:
            notes["threshold"] = json.dumps(model.threshold)
            notes["positive"] = json.dumps(flagged_label(model))
    helper.set_model_props(result, notes)
    return result


def _weighted(build: Builder, part: BinaryPart, cells: Mapping[int, str], *, in_order: bool) -> str:
    total = add_trees(build, part, cells, in_order=in_order)
    scores = build.plus(build("Div", total, part.divisor), part.offset)
    return build.times(linked(build, part.link, scores), part.weight)


def _input(column: Column) -> ValueInfoProto:
    if not column.name or "\0" in column.name:
        raise ValueError(
            f"An ONNX input can't be called {column.name!r}. Rename that column, and fit again."
        )
    kind = TensorProto.STRING if is_text(column) else DOUBLE
    return helper.make_tensor_value_info(unicode_text(column.name), kind, [_ROWS, 1])


def _outputs(
    build: Builder, model: Model, values: str, least: float | None
) -> list[ValueInfoProto]:
    """`prediction` is shaped as `predict` gives it; probabilities lie side by side."""
    outputs = model.outputs
    wanted = ["prediction"] if outputs.classes is None else ["prediction", "probabilities"]
    names = output_names(wanted, model.schema.names)
    prediction, kind = (
        (values, DOUBLE) if outputs.classes is None else _labels(build, model, values, least)
    )
    each_row = [len(outputs)] if len(outputs) > 1 else []
    build.add("Reshape", [prediction, [-1, *each_row]], names[:1])
    described = [helper.make_tensor_value_info(names[0], kind, [_ROWS, *each_row])]
    if outputs.classes is not None:
        build.add("Identity", [values], names[1:])
        described.append(helper.make_tensor_value_info(names[1], DOUBLE, [_ROWS, outputs.width]))
    return described


def _labels(
    build: Builder, model: Model, probabilities: str, least: float | None
) -> tuple[str, int]:
    """Each output's class, by the rule of `Model.winners`, and the labels' ONNX type.

    `least` is the lowest probability that is flagged, if the model has a cut-off.
    """
    if least is None:
        winners = _likeliest(build, model, probabilities)
    else:
        own = build("Gather", probabilities, [model.positive], axis=1)
        flagged = build("Cast", build("GreaterOrEqual", own, least), to=INT64)
        winners = flagged if model.positive == 1 else build("Sub", 1, flagged)
    labels = _label_table(model.outputs.classes or ())
    kind = INT64 if labels.dtype.kind == "i" else helper.np_dtype_to_tensor_dtype(labels.dtype)
    return build("Gather", labels, winners), kind


def _likeliest(build: Builder, model: Model, probabilities: str) -> str:
    winners, first = [], 0
    for size in model.outputs.class_counts:
        own = build("Slice", probabilities, [first], [first + size], [1])
        enough = build("Sub", build("ReduceMax", own, [1]), model.class_tie)
        tied = build("Cast", build("GreaterOrEqual", own, enough), to=DOUBLE)
        winners.append(build("Add", build("ArgMax", tied, axis=1), first))
        first += size
    return build("Concat", *winners, axis=1)


def _label_table(classes: tuple[Array, ...]) -> Array:
    """All outputs' labels in one array: as text, unless a number type holds them all."""
    labels = [label for own in classes for label in plain_labels(own)]
    table = np.array(labels)
    if table.dtype.kind in "bif" and table.tolist() == labels:
        return table
    return np.array([unicode_text(str(label)) for label in labels], dtype=object)
