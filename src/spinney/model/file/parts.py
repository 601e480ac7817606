"""A model's parts in the model file, each with its link."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spinney.base.arrays import Floats
from spinney.model.averaged import Averaged
from spinney.model.boosted import Boosted
from spinney.model.criteria import spellings
from spinney.model.file.arrays import ArrayReader, ArrayWriter, entry_of, require
from spinney.model.file.schema import StoredSchema
from spinney.model.file.stack import read_stack, write_stack
from spinney.model.file.trees import SHARE_TOLERANCE, read_trees, write_trees
from spinney.model.link import Calibration, Exp, Link, Logistic, Softmax
from spinney.model.part import Part
from spinney.tables.schema import Schema
from spinney.tables.target import Outputs

# Far beyond any fitted link, and yet no score can overflow.
_MOST_IN_LINK = 1e6
_PLAIN_LINKS: dict[str, Link] = {"exp": Exp(), "logistic": Logistic(), "softmax": Softmax()}
_LINK_KINDS = {link: kind for kind, link in _PLAIN_LINKS.items()}


def write_parts(writer: ArrayWriter, parts: Sequence[Part], schema: Schema) -> list[dict[str, Any]]:
    """Returns the header's entry."""
    entries = []
    for number, part in enumerate(parts):
        own = writer.section(f"part{number}")
        if isinstance(part, Boosted):
            entry = {"kind": "boosted", **write_boosted(own, part)}
        else:
            assert isinstance(part, Averaged)
            entry = {"kind": "averaged", **write_averaged(own, part, schema)}
        entries.append({**entry, "trees": len(part), "weight": float(part.weight)})
    return entries


def write_boosted(writer: ArrayWriter, part: Boosted) -> dict[str, Any]:
    writer.floats("start", part.start)
    write_stack(writer, part.stack)
    return {"link": _write_link(writer, part.link), "history": _write_history(writer, part.history)}


def write_averaged(writer: ArrayWriter, part: Averaged, schema: Schema) -> dict[str, Any]:
    write_trees(writer, part.trees, schema)
    link = _write_link(writer, part.link)
    return {"criterion": part.criterion, "shrinkage": float(part.shrinkage), "link": link}


def _write_history(writer: ArrayWriter, history: Floats) -> dict[str, int] | None:
    if not history.size:
        return None
    writer.floats("history", history.ravel())
    return {"series": history.shape[0], "length": history.shape[1]}


def _write_link(writer: ArrayWriter, link: Link | None) -> dict[str, Any] | None:
    if isinstance(link, Exp) and link.shifts:
        writer.floats("link.shift", np.array(link.shifts))
        return {"kind": "exp", "shifted": True}
    if not isinstance(link, Calibration):
        return None if link is None else {"kind": _LINK_KINDS[link]}
    writer.floats("link.floor", link.floors)
    writer.floats("link.offset", link.offsets)
    return {"power": float(link.power)}


def read_parts(
    reader: ArrayReader, entries: list[Any], trees: int, columns: StoredSchema, outputs: Outputs
) -> tuple[Part, ...]:
    """They must have so many `trees` in all."""
    counts = [entry_of(entry, "trees", int) for entry in entries]
    require(min(counts) >= 0 and sum(counts) == trees, "its parts' trees don't add up")
    weights = [entry_of(entry, "weight", float) for entry in entries]
    require(min(weights) >= 0 and 0 < sum(weights) < np.inf, "its parts' weights are out of range")
    whole = outputs.classes is None or abs(sum(weights) - 1) <= SHARE_TOLERANCE
    require(whole, "its parts' weights don't add up to 1")
    sections = reader.sections([f"part{number}" for number in range(len(entries))])
    parts = []
    for own, entry, weight in zip(sections, entries, weights, strict=True):
        kind = entry_of(entry, "kind", str)
        require(kind in ("averaged", "boosted"), f"it has a part of the kind {kind[:40]!r}")
        read = read_boosted if kind == "boosted" else read_averaged
        parts.append(replace(read(own, entry, columns, outputs), weight=weight))
        own.finish()
    return tuple(parts)


def read_averaged(
    reader: ArrayReader, entry: dict[str, Any], columns: StoredSchema, outputs: Outputs
) -> Averaged:
    criterion, shrinkage = entry_of(entry, "criterion", str), entry_of(entry, "shrinkage", float)
    known = spellings(classify=outputs.classes is not None).values()
    require(criterion in known, f"its criterion is {criterion[:40]!r}")
    require(0 <= shrinkage < np.inf, f"its shrinkage is {shrinkage}")
    require(entry["trees"] > 0, "a part has no trees")
    trees = read_trees(reader, entry["trees"], columns, outputs)
    link = _read_link(reader, entry.get("link"), outputs)
    require(not isinstance(link, Logistic | Softmax), "its link doesn't suit a mean of trees")
    return Averaged(tuple(trees), len(columns.kinds), outputs, criterion, shrinkage, link=link)


def read_boosted(
    reader: ArrayReader, entry: dict[str, Any], columns: StoredSchema, outputs: Outputs
) -> Boosted:
    link = _read_link(reader, entry.get("link"), outputs)
    suited = outputs.classes is None or isinstance(link, Logistic | Softmax)
    require(suited, "its link doesn't turn a booster's scores into probabilities")
    start = reader.floats("start", 1 if isinstance(link, Logistic) else outputs.width)
    require(entry["trees"] % len(start) == 0, "a round lacks a tree for some class or output")
    stack = read_stack(reader, entry["trees"], columns.sizes)
    if link is not None:
        # Links subtract scores, which gives NaN for infinite ones.
        largest = max(stack.value.max(initial=0), -stack.value.min(initial=0), np.abs(start).max())
        require(2 * float(largest) * (len(stack) + 1) < np.inf, "its scores are out of range")
    history = _read_history(reader, entry.get("history"))
    return Boosted(stack, len(columns.kinds), start, history, link=link)


def _read_history(reader: ArrayReader, entry: Any) -> Floats:
    if entry is None:
        return np.zeros((0, 0))
    series, length = entry_of(entry, "series", int), entry_of(entry, "length", int)
    require(series in (1, 2) and length > 0, "its history is out of range")
    # A loss can overflow, and a scorer can give NaN.
    return reader.unchecked_floats("history", series * length).reshape(series, length)


def _read_link(reader: ArrayReader, entry: Any, outputs: Outputs) -> Link | None:
    if entry is None:
        return None
    link = None
    if isinstance(entry, dict) and "kind" in entry:
        kind = entry_of(entry, "kind", str)
        require(kind in _PLAIN_LINKS, f"it has a link of the kind {kind[:40]!r}")
        link = _PLAIN_LINKS[kind]
    if isinstance(link, Exp):
        require(outputs.classes is None, "it has an exponential link, but predicts classes")
        if "shifted" not in entry or not entry_of(entry, "shifted", bool):
            return link
        shifts = reader.floats("link.shift", outputs.width, -_MOST_IN_LINK, _MOST_IN_LINK)
        return Exp(tuple(shifts.tolist()))
    require(len(outputs.class_counts) == 1, "it has a link, but not one column of classes")
    two = outputs.width == 2
    require(two or not isinstance(link, Logistic), "it has a logistic link, but not two classes")
    return link or _read_calibration(reader, entry, outputs.width)


def _read_calibration(reader: ArrayReader, entry: Any, classes: int) -> Calibration:
    power = entry_of(entry, "power", float)
    floors = reader.floats("link.floor", classes, 0, 1)
    require(0 < power < _MOST_IN_LINK and floors.all(), "its link is out of range")
    offsets = reader.floats("link.offset", classes, -_MOST_IN_LINK, _MOST_IN_LINK)
    return Calibration(power, floors, offsets)
