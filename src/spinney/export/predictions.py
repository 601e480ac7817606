"""A model's predictions as the columns of a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from spinney.base.arrays import Array, Floats
from spinney.base.messages import warn
from spinney.evaluation.table_files import features_for
from spinney.io.blocks import Block
from spinney.learners import LEARNERS
from spinney.model.model import Model
from spinney.scoring.scorecard import Scorecard
from spinney.tables.conforming import conform
from spinney.tables.left_out import KEPT
from spinney.tables.matching import find_column
from spinney.tables.row_ids import ROW_ID
from spinney.tables.series import is_filled, require_column, unnamed
from spinney.tables.table import Table


@dataclass(frozen=True)
class Wanted:
    """What to give beside each prediction. With `threshold`, that is a cut-off's."""

    proba: bool = False
    threshold: float | None = None
    interval: float | None = None
    shap: bool = False

    def check(self, model: Model) -> None:
        _check_classes(model, self.proba, self.threshold)
        _check_interval(model, self.interval)
        if self.shap and len(model.outputs) > 1:
            raise ValueError("--shap is for one target. For several, use shap_values in Python.")


def prediction_tables(
    model: Model, block: Block, keep: Sequence[str], wanted: Wanted, threads: int = 1
) -> Iterator[pl.DataFrame]:
    """A row for each of the block's own: its columns to `keep`, then the prediction and what is
    wanted. They come in pieces, so that rows x classes is never large.
    """
    frame = block.frame
    kept = list(dict.fromkeys(require_column(frame.columns, name, "--keep") for name in keep))
    table = conform(features_for(model.schema, frame, [*kept, *model.outputs.names]), model.schema)
    table, copied = table.take(block.own), [frame[name][block.own] for name in kept]
    for span in model.row_blocks(len(table), len(model.schema) if wanted.shap else 1):
        results = _results(model, table.take(span), wanted, threads)
        yield _side_by_side([column[span] for column in copied], results)


def _results(model: Model, rows: Table, wanted: Wanted, threads: int) -> list[pl.Series]:
    predicted = model.predict(rows, threads)
    if wanted.threshold is not None:
        model = model.with_threshold(wanted.threshold)
    if model.threshold is not None and model.positive is not None:
        label = model.outputs.labels[0][model.positive]
        warn(f"Predicting {label!r} where its probability is at least {model.threshold}.")
    results = _prediction_columns(model, predicted)
    if wanted.proba:
        results += _probability_columns(model, predicted)
    if wanted.interval is not None:
        results += _interval_columns(model, rows, wanted.interval, threads)
    if wanted.shap:
        results += _shap_columns(model, rows, predicted, threads)
    return results


def _series_of(name: str, labels: Array) -> pl.Series:
    return pl.Series(name, labels.tolist() if labels.dtype.kind == "O" else labels)


def _prediction_columns(model: Model, predicted: Floats) -> list[pl.Series]:
    names = model.outputs.names
    titles = ["prediction"] if len(names) == 1 else [f"prediction_{name}" for name in names]
    return list(map(_series_of, titles, model.labels(predicted)))


def _value_names(model: Model) -> list[str]:
    """A name for each number in a prediction: its output where there are several, and its class."""
    outputs = model.outputs
    if outputs.classes is None:
        return list(outputs.names)
    return [
        f"{name}_{label}" if len(outputs) > 1 else str(label)
        for name, labels in zip(outputs.names, outputs.classes, strict=True)
        for label in labels.tolist()
    ]


def _probability_columns(model: Model, predicted: Floats) -> list[pl.Series]:
    pairs = zip(_value_names(model), predicted.T, strict=True)
    return [pl.Series(f"proba_{name}", column) for name, column in pairs]


def _side_by_side(kept: Iterable[pl.Series], results: Sequence[pl.Series]) -> pl.DataFrame:
    """The user's columns, then the results, which keep their names where the two collide."""
    taken = {column.name for column in results}
    columns = []
    for column in kept:
        name = column.name
        while name in taken:
            name += "_input"
        if name != column.name:
            warn(f"The table's own column {column.name!r} is written as {name!r}.")
        taken.add(name)
        columns.append(column.alias(name))
    return pl.DataFrame([*columns, *results])


def held_out_table(model: Model, card: Scorecard, frame: pl.DataFrame) -> pl.DataFrame:
    """One row for each row of `frame`, the scored table as read; empty where none was scored."""
    target = find_column(frame.columns, model.outputs.names[0])
    assert target is not None
    known = np.flatnonzero(is_filled(frame[target]).to_numpy())
    # New rows may hold classes that the model lacks; those come last.
    values = card.predictions.reshape(len(known), -1)[:, : model.outputs.width]
    scored = ~np.isnan(values).any(axis=1)
    results = _prediction_columns(model, values[scored])
    if model.outputs.classes is not None:
        results += _probability_columns(model, values[scored])
    positions = pl.repeat(None, frame.height, dtype=pl.Int64, eager=True)
    positions.scatter(known[scored], np.arange(scored.sum()))
    ids = [name for name, why in model.origin.get("left_out", {}).items() if why in (ROW_ID, KEPT)]
    names = [*ids, *(model.origin.get(role) for role in ("group", "time", "weight")), target]
    found = (find_column(frame.columns, name) for name in names if name is not None)
    kept = [frame[name] for name in dict.fromkeys(found) if name is not None]
    spread = [unnamed(column).gather(positions).alias(column.name) for column in results]
    numbers = pl.Series("row", np.arange(1, frame.height + 1))
    table = _side_by_side(kept, [numbers, *spread])
    return table.insert_column(0, table.drop_in_place("row"))


def _check_classes(model: Model, proba: bool, threshold: float | None) -> None:
    counts = model.outputs.class_counts
    if proba and not counts:
        raise ValueError(
            "--proba is for classes, but this is a regression model. For a range, use --interval."
        )
    model.with_threshold(threshold, "--threshold")


def _check_interval(model: Model, interval: float | None) -> None:
    if interval is None:
        return
    if model.outputs.classes is not None:
        raise ValueError("--interval is for regression. For classes, use --proba.")
    if not 0 < interval < 1:
        raise ValueError(f"--interval is a share between 0 and 1, such as 0.9, not {interval:g}.")
    if model.quantiles is None and model.spread is None:
        able = [name for name, learner in LEARNERS.items() if hasattr(learner, "quantiles")]
        raise ValueError(
            "--interval needs --model auto, or a forest that was fitted with --set quantiles=true: "
            f"--model {' or '.join(able)}."
        )


def _interval_columns(model: Model, rows: Table, share: float, threads: int) -> list[pl.Series]:
    bounds = model.predict_interval(rows, share, threads)
    return [pl.Series("lower", bounds[:, 0]), pl.Series("upper", bounds[:, 1])]


def _shap_columns(model: Model, rows: Table, predicted: Floats, threads: int) -> list[pl.Series]:
    """A column for each feature. With the expected value, they add up to what they explain."""
    from spinney.explain.shap import expected_value, shap_values

    explained = _explained(model, predicted)
    values = shap_values(model, rows, threads)[np.arange(len(rows)), :, explained]
    pairs = zip(model.schema.names, values.T, strict=True)
    return [
        pl.Series("expected_value", np.ravel(expected_value(model))[explained]),
        *(pl.Series(f"shap_{name}", column) for name, column in pairs),
    ]


def _explained(model: Model, predicted: Floats) -> Array:
    """For each row, which of its predicted numbers to explain."""
    if model.outputs.classes is None:
        return np.zeros(len(predicted), dtype=np.intp)
    labels = model.outputs.classes[0].tolist()
    if (positive := model.positive) is None:
        warn("The shap columns explain the probability of each row's predicted class.")
        return model.winners(predicted)
    warn(f"The shap columns explain the probability of {labels[positive]!r}.")
    return np.full(len(predicted), positive)
