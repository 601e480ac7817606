"""Table files as rows to learn from or to score on, with what was decided on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar

import polars as pl

from spinney.base.messages import counted, warn
from spinney.io import Reading, ReadOptions, read
from spinney.learn.word_scores import word_scores
from spinney.model.model import Model
from spinney.scoring.designs import Plan
from spinney.tables.dataset import Dataset, new_rows
from spinney.tables.matching import find_column
from spinney.tables.parsing.options import checked_conventions, only_about
from spinney.tables.roles import Roles, assign_roles, labels_of, placing_of, weights_of
from spinney.tables.schema import Column, Schema
from spinney.tables.series import require_column, with_target
from spinney.tables.target import Outputs

Data = TypeVar("Data", covariant=True)


@dataclass(frozen=True, eq=False)
class TableFile(Generic[Data]):
    path: str
    dialect: str
    # The rows that have a target, how many were read, and how many of those had none.
    data: Data
    rows: int
    dropped_rows: int
    # Why each column that is neither the target nor a feature was left out.
    left_out: Mapping[str, str]
    # The table as it was read. None for one in parts.
    frame: pl.DataFrame | None = None
    # What a model remembers of its training table, to read and score later ones alike.
    origin: Mapping[str, Any] = field(default_factory=dict)


class Coded(Protocol):
    """A model, or the rows that one will learn from."""

    @property
    def schema(self) -> Schema: ...

    @property
    def outputs(self) -> Outputs: ...


def read_training(path: str, options: ReadOptions, roles: Roles) -> TableFile[Dataset]:
    options = replace(options, may_be_text=roles.may_be_text, as_written=roles.is_only_copied)
    return as_training(path, read(path, options), roles)


def as_training(path: str, reading: Reading, roles: Roles) -> TableFile[Dataset]:
    roles = roles.spelt_as(reading.frame.columns)
    data, left_out = assign_roles(reading.frame, roles, reading.conventions)
    if idle := _idle_text(data):
        roles = replace(roles, idle_text=idle)
        data, left_out = assign_roles(reading.frame, roles, reading.conventions)
    dropped, times = reading.frame.height - len(data), data.placing.times
    used = {*data.schema.names, roles.target, roles.weight, roles.group, roles.time, roles.baseline}
    origin = {
        "dialect": reading.dialect,
        "conventions": only_about(reading.conventions, used),
        "dropped_rows": dropped,
        "left_out": left_out,
        "labels": list(data.placing.labels.schema.names) if data.placing.labels else [],
        "dated": times is not None and times.dated,
        **{role: getattr(roles, role) for role in ("weight", "group", "time")},
    }
    if roles.baseline is not None:
        numeric = data.outputs.classes is None or reading.frame[roles.baseline].dtype.is_numeric()
        origin |= {"baseline": roles.baseline, "numeric_baseline": numeric}
    return TableFile(
        path, reading.dialect, data, reading.frame.height, dropped, left_out, reading.frame, origin
    )


def _idle_text(data: Dataset) -> tuple[str, ...]:
    """Free text that gives trees nothing, so that new rows needn't have it. Never all columns."""
    columns = data.schema.columns
    bare = (index for index in data.table.texts if not columns[index].categories)
    idle = tuple(columns[index].name for index in bare if not word_scores(data, index, seed=0))
    return idle if len(idle) < len(columns) else ()


def model_reading(
    options: ReadOptions, schema: Schema, origin: Mapping[str, Any], more: Sequence[Column] = ()
) -> tuple[ReadOptions, list[Column] | None]:
    """How to read each of the model's columns, and of `more`, as the type that it had."""
    fallback = {**schema.conventions, **checked_conventions(origin.get("conventions"))}
    options = replace(options, fallback=fallback)
    added = [column for column in more if column.name not in schema.names]
    return options, [*schema.columns, *added] if schema.named else None


def features_for(schema: Schema, frame: pl.DataFrame, others: Sequence[str] = ()) -> pl.DataFrame:
    """A model fitted without names takes x0, x1 and so on, or else all but `others`, in order."""
    if schema.named:
        return frame
    names = list(schema.names)
    if not set(names) <= set(frame.columns):
        names = [name for name in frame.columns if name not in others]
    return pl.DataFrame([frame[name] for name in names])


def read_new_rows(
    path: str, options: ReadOptions, like: Coded, origin: Mapping[str, Any]
) -> TableFile[Dataset]:
    """Read a table to score on, with the weights, groups, times or baseline that training had."""
    schema, outputs = like.schema, like.outputs
    weight, group, time = (_stored_name(origin, role) for role in ("weight", "group", "time"))
    more = [*_target_columns(outputs), *([Column(weight)] if weight else [])]
    if time:
        more.append(Column(time, "date" if origin.get("dated") else "number"))
    baseline = _stored_name(origin, "baseline")
    if baseline and origin.get("numeric_baseline"):
        more.append(Column(baseline))
    reading = read(path, *model_reading(options, schema, origin, more))
    names = reading.frame.columns
    role = "the model's target"
    if outputs.names == ("y",):
        role += "; one fitted without a name is called y, so rename the column"
    targets = [
        find_column(names, name) or require_column(names, name, role) for name in outputs.names
    ]
    frame = with_target(reading.frame, *targets)
    if dropped := reading.frame.height - frame.height:
        warn(f"Dropped {counted(dropped, 'row')} with a missing target.")
    placing = placing_of(frame, _present(names, group, "group"), _present(names, time, "time"))
    data = new_rows(
        schema,
        outputs,
        features_for(schema, frame, targets),
        pl.DataFrame([frame[name] for name in targets]),
        weights_of(frame, _present(names, weight, "weight")),
        replace(placing, labels=labels_of(frame, _stored_labels(origin, names))),
    )
    if baseline := _present(names, baseline, "baseline"):
        assert isinstance(like, Model | Dataset)
        mean = like.baseline if isinstance(like, Model) else like.target.mean()
        data = data.with_baseline(frame[baseline], (outputs, mean), "--baseline")
    return TableFile(
        path,
        reading.dialect,
        data,
        reading.frame.height,
        dropped,
        _unused(names, like, origin),
        reading.frame,
    )


def read_test(path: str, options: ReadOptions, training: TableFile[Any]) -> TableFile[Dataset]:
    """Read before any tree is grown, so that a mistake in it costs no fit."""
    test, known = read_new_rows(path, options, training.data, training.origin), training.data
    if not isinstance(known, Dataset):
        return test
    if known.placing.baseline is not None and test.data.placing.baseline is None:
        raise ValueError(
            f"--test {path!r} has no column {known.placing.baseline.name!r} (--baseline). Add "
            "it, or leave --baseline out."
        )
    if test.data.fingerprint() == known.fingerprint():
        raise ValueError(
            f"--test {path!r} holds the training rows, so its score would say nothing "
            "about new rows. Give other rows, or leave --test out."
        )
    if known.placing.times is not None and test.data.placing.times is not None:
        known.placing.times.require_before(test.data.placing.times)
    return test


def plan_of(model: Model, data: Dataset) -> Plan:
    """How the model was scored on its training table, which `data` is."""
    horizon = None if data.placing.times is None else model.origin.get("horizon")
    return Plan(model.origin.get("folds"), horizon, model.settings.get("seed", 0))


def _unused(names: Sequence[str], like: Coded, origin: Mapping[str, Any]) -> dict[str, str]:
    used, reasons = {*like.schema.names, *like.outputs.names}, origin.get("left_out")
    known = reasons if isinstance(reasons, dict) else {}
    unused = [name for name in names if like.schema.named and name not in used]
    return {name: str(known.get(name, "not in the model")) for name in unused}


def _stored_name(origin: Mapping[str, Any], role: str) -> str | None:
    name = origin.get(role)
    return name if isinstance(name, str) else None


def _stored_labels(origin: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    stored = origin.get("labels")
    return [name for name in names if isinstance(stored, list) and name in stored]


def _present(names: Sequence[str], name: str | None, role: str) -> str | None:
    found = None if name is None else find_column(names, name)
    if name is not None and found is None:
        warn(f"The table lacks the {role} column {name!r}, so it is scored without it.")
    return found


def _target_columns(outputs: Outputs) -> list[Column]:
    if outputs.classes is None:
        return [Column(name) for name in outputs.names]
    return [
        Column(name)
        if labels.dtype.kind in "iuf"
        else Column(name, "category", tuple(labels.tolist()))
        for name, labels in zip(outputs.names, outputs.classes, strict=True)
    ]
