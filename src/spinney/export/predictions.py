"""A model's predictions as the columns of a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from spinney.base.arrays import Array, Floats
from spinney.base.messages import warn
from spinney.evaluation.table_files import features_for
from spinney.explain.dependence import Dependence
from spinney.explain.reasons import Written, reason_columns, require_reasons
from spinney.explain.shap import Advance, effects_on, expected_value, explained
from spinney.export.naming import probability_names
from spinney.io.blocks import Block
from spinney.learners import LEARNERS
from spinney.model.model import Model
from spinney.scoring.scorecard import Scorecard
from spinney.tables.conforming import conform, conform_with_uncoded
from spinney.tables.left_out import KEPT
from spinney.tables.matching import find_column
from spinney.tables.row_ids import ROW_ID
from spinney.tables.series import is_filled, require_column, unnamed
from spinney.tables.table import Table
from spinney.tables.values import values_of


@dataclass(frozen=True)
class Wanted:
    """What to give beside each prediction. With `threshold`, that is a cut-off's."""

    proba: bool = False
    threshold: float | None = None
    interval: float | None = None
    shap: bool = False
    reasons: int | None = None

    def check(self, model: Model) -> None:
        _check_classes(model, self.proba, self.threshold)
        _check_interval(model, self.interval)
        if self.shap and len(model.outputs) > 1:
            raise ValueError("--shap is for one target. For several, use shap_values in Python.")
        if self.reasons is not None:
            require_reasons(model, self.reasons, "--reasons")

    @property
    def explains(self) -> bool:
        return self.shap or self.reasons is not None


def prediction_tables(
    model: Model,
    block: Block,
    keep: Sequence[str],
    wanted: Wanted,
    threads: int = 1,
    advance: Advance | None = None,
) -> Iterator[pl.DataFrame]:
    """A row for each of the block's own: its columns to `keep`, then the prediction and what is
    wanted. They come in pieces, so that rows x classes is never large.
    """
    frame = block.frame
    kept = list(dict.fromkeys(require_column(frame.columns, name, "--keep") for name in keep))
    features = features_for(model.schema, frame, [*kept, *model.outputs.names])
    uncoded: dict[int, Array] = {}
    if wanted.reasons is None:
        table = conform(features, model.schema)
    else:
        table, uncoded = conform_with_uncoded(features, model.schema)
    rows, copied = (
        Written(table, uncoded).take(block.own),
        [frame[name][block.own] for name in kept],
    )
    for span in model.row_blocks(len(rows.table), len(model.schema) if wanted.explains else 1):
        results = _results(model, rows.take(span), wanted, threads, advance)
        yield _side_by_side([column[span] for column in copied], results)


def _results(
    model: Model, rows: Written, wanted: Wanted, threads: int, advance: Advance | None
) -> list[pl.Series]:
    predicted = model.predict(rows.table, threads)
    if wanted.threshold is not None:
        model = model.with_threshold(wanted.threshold)
    if model.threshold is not None and model.positive is not None:
        label = model.outputs.labels[0][model.positive]
        warn(f"Predicting {label!r} where its probability is at least {model.threshold}.")
    results = _prediction_columns(model, predicted)
    if wanted.proba:
        results += _probability_columns(model, predicted)
    if wanted.interval is not None:
        results += _interval_columns(model, rows.table, wanted.interval, threads)
    if wanted.explains:
        results += _explanations(model, rows, predicted, wanted, threads, advance)
    return results


def _series_of(name: str, labels: Array) -> pl.Series:
    return pl.Series(name, labels.tolist() if labels.dtype.kind == "O" else labels)


def _prediction_columns(model: Model, predicted: Floats) -> list[pl.Series]:
    names = model.outputs.names
    titles = ["prediction"] if len(names) == 1 else [f"prediction_{name}" for name in names]
    return list(map(_series_of, titles, model.labels(predicted)))


def _probability_columns(model: Model, predicted: Floats) -> list[pl.Series]:
    pairs = zip(probability_names(model.outputs), predicted.T, strict=True)
    return [pl.Series(name, column) for name, column in pairs]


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


def dependence_table(model: Model, curve: Dependence) -> pl.DataFrame:
    """The column's values, with a null for a gap, and the mean prediction or probabilities."""
    grid, means = curve.grid, curve.means
    if curve.gap is not None:
        grid, means = np.append(grid, np.nan), np.vstack([means, curve.gap])
    columns = _prediction_columns if model.outputs.classes is None else _probability_columns
    return _side_by_side([values_of(curve.column, grid)], columns(model, means))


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


def _explanations(
    model: Model,
    rows: Written,
    predicted: Floats,
    wanted: Wanted,
    threads: int,
    advance: Advance | None,
) -> list[pl.Series]:
    """The reasons, and a column for each feature that with the expected value adds up."""
    if model.outputs.classes is not None:
        given = ["reasons"] * (wanted.reasons is not None) + ["shap columns"] * wanted.shap
        label = "each row's predicted class"
        if model.positive is not None:
            label = repr(model.outputs.labels[0][model.positive])
        warn(f"The {' and '.join(given)} explain the probability of {label}.")
    numbers = explained(model, predicted)
    effects, columns = effects_on(model, rows.table, numbers, threads, advance), []
    if wanted.reasons is not None:
        columns += reason_columns(model, rows, predicted, effects, wanted.reasons)
    if wanted.shap:
        pairs = zip(model.schema.names, effects.T, strict=True)
        columns.append(pl.Series("expected_value", np.ravel(expected_value(model))[numbers]))
        columns += [pl.Series(f"shap_{name}", column) for name, column in pairs]
    return columns
