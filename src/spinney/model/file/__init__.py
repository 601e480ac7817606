"""Saving and loading a model. docs/model-file.md specifies the format."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spinney.base.arrays import Floats
from spinney.base.files import replacing
from spinney.model.boosted import Boosted
from spinney.model.cut_off import CLASS_TIE
from spinney.model.derived import Derived
from spinney.model.file import container
from spinney.model.file.arrays import ArrayReader, ArrayWriter, DamageError, entry_of, require
from spinney.model.file.derived import read_derived, with_derived, write_derived
from spinney.model.file.parts import read_averaged, read_parts, write_averaged, write_parts
from spinney.model.file.quantiles import read_quantiles, write_quantiles
from spinney.model.file.schema import read_outputs, read_schema, write_outputs, write_schema
from spinney.model.file.sketch import read_sketch, write_sketch
from spinney.model.file.spread import read_spread, write_spread
from spinney.model.file.trees import SHARE_TOLERANCE
from spinney.model.model import Model
from spinney.model.part import Part
from spinney.tables.target import Outputs

LIMITS = {
    "trees": 1_000_000,
    "parts": 2_000,
    "columns": 2**24,
    "derived columns": 2**20,
    "outputs": 2**20,
}

# One order, so that one model has one file.
_KEY_ORDER = (
    *("version", "learner", "task", "criterion", "trees", "columns", "outputs", "named"),
    *(
        "shrinkage",
        "quantiles",
        "link",
        "parts",
        "spread",
        "threshold",
        "flagged",
        "fingerprint",
        "sketch",
        "settings",
        "origin",
    ),
    "derived",
)
_SINGLE_TREES = ("cart", "id3", "c45")
_CLASSES_ONLY = ("id3", "c45")
# C4.5 has a wider margin by definition.
_CLASS_TIES = {"c45": 1e-6}


def to_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    container.write(file := io.BytesIO(), partial(_write, model))
    return file.getvalue()


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """A file already at `path` is replaced only once the new one is whole."""
    with replacing(path) as temporary, temporary.open("wb+") as file:
        container.write(file, partial(_write, model))


def from_bytes(data: bytes) -> Model:
    with _loading("the model"):
        return _model_of(*container.read(io.BytesIO(data)))


def load_model(path: str | os.PathLike[str]) -> Model:
    with _loading(repr(os.fspath(path))), Path(path).expanduser().open("rb") as file:
        return _model_of(*container.read(file))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except DamageError as fault:
        raise ValueError(
            f"Cannot load {name}, which is damaged: {fault}. Copy it again, or refit the model."
        ) from None
    except container.ForeignError as fault:
        raise ValueError(f"Cannot load {name}: {fault}.") from None


def require_storable(name: str, count: int) -> None:
    """`name` is a key of `LIMITS`."""
    if count > LIMITS[name]:
        raise ValueError(
            f"The model has {count:,} {name}, but a model file holds at most {LIMITS[name]:,}. "
            "Fit a smaller one."
        )


def _write(model: Model, writer: ArrayWriter) -> dict[str, Any]:
    """Returns the header."""
    counts = {
        "trees": model.tree_count,
        "columns": len(model.schema),
        "outputs": len(model.outputs),
    }
    others = {"parts": len(model.parts), "derived columns": len(model.derived)}
    for name, count in (counts | others).items():
        require_storable(name, count)
    write_schema(writer, model.schema)
    write_outputs(writer, model.outputs)
    writer.floats("baseline", model.baseline)
    quantiles = model.quantiles
    entries: dict[str, Any] = {
        "version": model.version,
        "learner": model.learner,
        "task": "regression" if model.outputs.classes is None else "classification",
        **counts,
        "named": bool(model.schema.named),
        "quantiles": quantiles and write_quantiles(writer, quantiles, model.part.trees),
        "fingerprint": model.fingerprint,
        "sketch": model.sketch and write_sketch(writer, model.sketch),
        "settings": dict(model.settings),
        "origin": dict(model.origin),
    }
    if model.derived:
        entries["derived"] = len(model.derived)
        write_derived(writer, model.derived, model.schema)
    if model.threshold is not None:
        entries |= {"threshold": model.threshold, "flagged": model.positive}
    if model.spread is not None:
        entries["spread"] = write_spread(writer, model.spread)
    if model.is_averaged:
        entries |= write_averaged(writer, model.part, model.schema)
    else:
        entries["parts"] = write_parts(writer, model.parts, model.schema)
    return {key: entries[key] for key in sorted(entries, key=_KEY_ORDER.index)}


def _model_of(header: dict[str, Any], reader: ArrayReader) -> Model:
    own = read_schema(reader, _count(header, "columns"), entry_of(header, "named", bool))
    derived: tuple[Derived, ...] = ()
    if "derived" in header:
        count = _within_limits("derived columns", entry_of(header, "derived", int))
        derived = read_derived(reader, count, own)
    columns = with_derived(own, len(derived))
    outputs = read_outputs(reader, header, _count(header, "outputs"))
    description = _description(header, outputs)
    baseline = _read_baseline(reader, outputs)
    parts: tuple[Part, ...]
    if "parts" in header:
        entries = entry_of(header, "parts", list)
        _within_limits("parts", len(entries))
        trees = _within_limits("trees", entry_of(header, "trees", int), least=0)
        parts, forest = read_parts(reader, entries, trees, columns, outputs), None
    else:
        _count(header, "trees")
        forest = read_averaged(reader, header, columns, outputs)
        parts = (forest,)
    boosted = any(isinstance(part, Boosted) for part in parts)
    require(
        boosted or header["learner"] not in ("boost", "auto"),
        "it is a booster without boosted trees",
    )
    quantiles = None
    if header.get("quantiles") is not None:
        if forest is None or header["learner"] in _SINGLE_TREES or not outputs.is_one_number:
            raise DamageError("it has quantiles, but is no forest for one number")
        quantiles = read_quantiles(reader, header["quantiles"], forest.trees, len(own.kinds))
    spread = header.get("spread")
    spread = None if spread is None else read_spread(reader, spread, columns, outputs)
    sketch = header.get("sketch")
    sketch = None if sketch is None else read_sketch(reader, sketch)
    reader.finish()
    model = Model(
        own.schema(),
        outputs,
        parts,
        baseline=baseline,
        sketch=sketch,
        class_tie=_CLASS_TIES.get(description["learner"], CLASS_TIE),
        threshold=_read_threshold(header, outputs),
        quantiles=quantiles,
        spread=spread,
        derived=derived,
        **description,
    )
    return model if model.threshold is None else _flagging(model, entry_of(header, "flagged", int))


def _flagging(model: Model, flagged: int) -> Model:
    """The file says which class its cut-off is for, whatever the default has become since."""
    require(flagged in (0, 1), "its cut-off is for no class")
    if flagged == model.positive:
        return model
    require(model.outputs.positive is None, "its cut-off is not for its positive class")
    return replace(model, outputs=replace(model.outputs, positive=flagged))


def _count(header: dict[str, Any], name: str) -> int:
    return _within_limits(name, entry_of(header, name, int))


def _within_limits(name: str, count: int, least: int = 1) -> int:
    most = LIMITS[name]
    require(least <= count <= most, f"it must have from {least} to {most:,} {name}")
    return count


def _description(header: dict[str, Any], outputs: Outputs) -> dict[str, Any]:
    """The fields of `Model` that the header holds as they are."""
    kinds = dict.fromkeys(("learner", "fingerprint", "version"), str)
    fields = {
        name: entry_of(header, name, kind)
        for name, kind in {**kinds, "settings": dict, "origin": dict}.items()
    }
    classify, learner = outputs.classes is not None, fields["learner"]
    require(classify or learner not in _CLASSES_ONLY, f"its learner is {learner[:40]!r}")
    single = header.get("trees") == 1 and "parts" not in header
    require(single or learner not in _SINGLE_TREES, "it has several trees, but is no forest")
    return fields


def _read_threshold(header: dict[str, Any], outputs: Outputs) -> float | None:
    if (threshold := header.get("threshold")) is None:
        return None
    require(
        type(threshold) in (int, float) and 0 <= threshold <= 1, "its cut-off is no probability"
    )
    require(outputs.class_counts == (2,), "it has a cut-off, but not two classes")
    return float(threshold)


def _read_baseline(reader: ArrayReader, outputs: Outputs) -> Floats:
    if outputs.classes is None:
        return reader.floats("baseline", outputs.width)
    shares = reader.floats("baseline", outputs.width, 0, 1 + SHARE_TOLERANCE)
    whole = all(abs(part.sum() - 1) <= SHARE_TOLERANCE for part in outputs.per_output(shares))
    require(whole, "the baseline's class shares don't add up to 1")
    return shares
