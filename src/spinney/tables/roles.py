"""Which column is the target, a weight, a group, a time or a baseline, and which are features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from spinney.base.arrays import Floats
from spinney.base.messages import listing
from spinney.tables.dataset import Dataset, Placing
from spinney.tables.encoding import Settled, encode
from spinney.tables.held_text import retyped
from spinney.tables.left_out import GUESSED, KEPT, holds_free_text, reason_to_leave_out
from spinney.tables.matching import fold
from spinney.tables.parsing.options import only_about
from spinney.tables.positive import with_positive
from spinney.tables.row_ids import DISTINCT, ROW_ID, named_like_subject, sorting_ids
from spinney.tables.schema import Column, Schema
from spinney.tables.series import (
    is_text,
    require_column,
    require_filled,
    unnamed,
    with_target,
)
from spinney.tables.table import Table
from spinney.tables.target import encode_weights
from spinney.tables.task import Task, require_order, spells_quantity, target_of
from spinney.tables.times import Times

# Conventions that say nothing about how a cell is written.
_OF_THE_FILE = ("names", "encoding", "second_headers")


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    target: str
    task: Task | None = None
    drop: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    positive: str | None = None
    baseline: str | None = None
    # No features, but copied to the held-out predictions.
    keep: tuple[str, ...] = ()
    # Whether free text is kept as such, for a model that derives columns.
    text: bool = False
    # Free text whose words say nothing, and so are no reason to keep it.
    idle_text: tuple[str, ...] = ()

    def spelt_as(self, names: Sequence[str]) -> "Roles":
        """With each column named as the table names it. Absent ones and clashes are refused."""
        flags: dict[str, set[str]] = {}

        def spelt(name: str, role: str) -> str:
            found = require_column(names, name, f"--{role}")
            flags.setdefault(found, set()).add(f"--{role}")
            return found

        given: dict[str, Any] = {}
        for role in ("target", "weight", "group", "time", "baseline"):
            if (name := getattr(self, role)) is not None:
                given[role] = spelt(name, role)
        for role in ("drop", "use", "keep"):
            given[role] = tuple(spelt(name, role) for name in getattr(self, role))
        for name, naming in flags.items():
            if _clash(naming):
                both = " and ".join(sorted(naming))
                raise ValueError(f"Column {name!r} is named by {both}. Choose one.")
        return replace(self, **given)

    def not_features(self) -> dict[str, str]:
        reasons = dict.fromkeys(self.drop, "dropped") | dict.fromkeys(self.keep, KEPT)
        named = {self.weight: "weight", self.group: "group", self.baseline: "baseline"}
        return reasons | {name: role for name, role in named.items() if name is not None}

    def may_be_text(self, name: str) -> bool:
        """Whether the column serves as labels at most, so that its type can't matter."""
        if _among(name, self.target):
            return self.task == "classification"
        typed = _among(name, self.weight, self.time, self.baseline)
        return _among(name, *self.drop, *self.keep, self.group) and not typed

    def is_only_copied(self, name: str) -> bool:
        others = self.target, self.weight, self.time, self.baseline
        return _among(name, *self.keep) and not _among(name, *others)

    def undecided(self, names: Sequence[str]) -> list[str]:
        """The columns that the user said nothing about."""
        decided = {self.target, self.time, *self.use, *self.not_features()}
        return [name for name in names if name not in decided]


def _among(name: str, *given: str | None) -> bool:
    return any(one is not None and fold(one) == fold(name) for one in given)


def _clash(flags: set[str]) -> bool:
    """--drop and --keep are harmless beside a role, and so is --use beside --time."""
    if "--keep" in flags:
        flags = flags - {"--keep"} | {"--drop"}
    harmless = flags == {"--time", "--use"} or (len(flags) == 2 and "--drop" in flags)
    return len(flags) > 1 and ("--target" in flags or flags == {"--drop", "--use"} or not harmless)


def assign_roles(
    whole: pl.DataFrame, roles: Roles, conventions: Mapping[str, Any]
) -> tuple[Dataset, dict[str, str]]:
    """The rows that have a target, coded; and why each column that is no feature was left out.

    `roles` are spelt as the table is, and `conventions` are those of its file.
    """
    whole, conventions = _typed(whole, roles, conventions)
    frame = with_target(whole, roles.target)
    if frame.height == 1:
        raise ValueError(f"Only one row has a value of {roles.target!r}: too few to learn from.")
    target = target_of(frame[roles.target], roles.task)
    left_out = roles.not_features()
    for name in roles.undecided(frame.columns):
        reason = reason_to_leave_out(frame[name], whole[name], frame[roles.target])
        if reason and not (
            roles.text and name not in roles.idle_text and holds_free_text(frame[name])
        ):
            left_out[name] = reason
    names = features(frame.columns, roles.target, left_out)
    placing = placing_of(frame, roles.group, roles.time)
    table = _table(pl.DataFrame([frame[name] for name in names]), conventions, roles.text)
    # Shuffling a table hides its counter from `reason_to_leave_out`, but not from a tree.
    if ids := set(sorting_ids(table, target)) & set(roles.undecided(names)):
        left_out |= dict.fromkeys(sorted(ids), ROW_ID)
        names = features(frame.columns, roles.target, left_out)
        table = _table(pl.DataFrame([frame[name] for name in names]), conventions, roles.text)
    unused = [
        *roles.drop,
        *roles.keep,
        *(name for name, why in left_out.items() if why == DISTINCT),
    ]
    labels = [name for name in dict.fromkeys(unused) if _may_name_subjects(frame[name])]
    placing = replace(placing, labels=labels_of(frame, labels))
    if roles.task is None:
        require_order(table, target)
    outputs = with_positive(target.outputs, roles.positive)
    target = replace(target, outputs=outputs, weights=weights_of(frame, roles.weight))
    given = None if roles.baseline is None else frame[roles.baseline]
    return Dataset(table, target, placing).with_baseline(given, role="--baseline"), left_out


def _may_name_subjects(column: pl.Series) -> bool:
    return is_text(column) or (column.dtype.is_integer() and named_like_subject(column.name))


def labels_of(frame: pl.DataFrame, names: Sequence[str]) -> Table | None:
    """Columns that are no features. Dropping a patient's id doesn't make the rows unrelated."""
    if not names:
        return None
    codes = [unnamed(frame[name]).rank("dense").cast(pl.Float64).to_numpy() - 1 for name in names]
    columns = tuple(
        Column(name, "category", _spellings(frame[name], own))
        for name, own in zip(names, codes, strict=True)
    )
    return Table(Schema(columns), np.column_stack(codes))


def _spellings(column: pl.Series, codes: Floats) -> tuple[str, ...]:
    """Each code's label, by which another table's are matched."""
    filled = np.flatnonzero(~np.isnan(codes))
    examples = np.zeros(int(np.nanmax(codes, initial=-1)) + 1, dtype=np.intp)
    examples[codes[filled].astype(np.intp)] = filled
    return tuple(map(str, unnamed(column).gather(examples).to_list()))


def _typed(
    stored: pl.DataFrame, roles: Roles, conventions: Mapping[str, Any]
) -> tuple[pl.DataFrame, Mapping[str, Any]]:
    names = [name for name in stored.columns if not roles.may_be_text(name)]
    frame, conventions = retyped(stored, names, conventions)
    if frame is not stored and not spells_quantity(frame[roles.target], roles.task):
        frame = frame.replace_column(frame.columns.index(roles.target), stored[roles.target])
    return frame, conventions


def _table(frame: pl.DataFrame, conventions: Mapping[str, Any], text: bool) -> Table:
    # Times that were written with a zone are in UTC now.
    zoned = [name for name, zone in conventions.get("zones", {}).items() if zone]
    written = {key: value for key, value in conventions.items() if key not in _OF_THE_FILE}
    settled = Settled(conventions=only_about(written, set(frame.columns)))
    table = encode(frame, settled=settled, text=text)
    columns = [
        replace(one, zone=None) if one.name in zoned else one for one in table.schema.columns
    ]
    return replace(table, schema=replace(table.schema, columns=tuple(columns)))


def features(names: Sequence[str], target: str, left_out: dict[str, str]) -> list[str]:
    kept = [name for name in names if name != target and name not in left_out]
    if not kept:
        guessed = [name for name, reason in left_out.items() if reason in GUESSED]
        hint = f" Left out as a row id or constant: {listing(guessed)}; --use COLUMN keeps one."
        raise ValueError(f"No column is left to predict {target!r} from.{hint * bool(guessed)}")
    return kept


def weights_of(frame: pl.DataFrame, name: str | None) -> Floats | None:
    if name is None:
        return None
    column = require_filled(frame[name], "--weight")
    if is_text(column):
        raise ValueError(
            f"Column {name!r} (--weight) must hold numbers, not text such as "
            f"{listing([column[0]])}."
        )
    return encode_weights(column, len(column), f"column {name!r} (--weight)")


def placing_of(frame: pl.DataFrame, group: str | None, time: str | None) -> Placing:
    groups = None if group is None else require_filled(frame[group], "--group").to_numpy()
    if time is None:
        return Placing.of(frame.height, groups)
    moments = unnamed(require_filled(frame[time], "--time"))
    try:
        times = Times.of(
            moments if getattr(moments.dtype, "time_zone", None) else moments.to_numpy()
        )
    except ValueError as error:
        raise ValueError(f"Column {time!r} can't be used: {error}") from None
    return Placing.of(frame.height, groups, times)
