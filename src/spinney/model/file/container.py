"""The model file's outer layer: safetensors, with a format version and a checksum."""

import hashlib
import io
import json
import math
import os
from collections.abc import Callable
from typing import IO, Any, NoReturn

import numpy as np

from spinney._version import VERSION
from spinney.model.file.arrays import (
    ArrayReader,
    ArrayWriter,
    DamageError,
    Filler,
    Survey,
    Tensor,
    entry_of,
    require,
)

FORMAT = 2
MAX_HEADER_BYTES = 2**24
LENGTH_BYTES = 8

_KEY = "spinney"
# Tensors are laid out by falling item size and then by name, so this one ends the file.
_CHECKSUM = "~checksum"
_CHECKSUM_BYTES, _HASHED_AT_ONCE = hashlib.sha256().digest_size, 2**18
_DTYPES = {"U8": "u1", "F32": "<f4", "F64": "<f8"}
_MAX_NESTING = 32


class ForeignError(ValueError):
    """A file is no model, or one of a format that this version doesn't know."""


def write(file: IO[bytes], contents: Callable[[ArrayWriter], dict[str, Any]]) -> None:
    """To an empty file that can be read too. `contents` writes the arrays, and gives the header."""
    header = contents(survey := Survey())
    tensors = survey.tensors() | {_CHECKSUM: Tensor(np.dtype(np.uint8), (_CHECKSUM_BYTES,))}
    start, tensors = _laid_out(header, tensors)
    end = tensors[_CHECKSUM].start
    # The end comes first, so that a file in memory is sized once.
    file.seek(end)
    file.write(bytes(_CHECKSUM_BYTES))
    file.seek(0)
    file.write(start)
    contents(Filler(file, tensors))
    checksum = _checksum(file, end)
    file.seek(end)
    file.write(checksum)


def _laid_out(
    header: dict[str, Any], tensors: dict[str, Tensor]
) -> tuple[bytes, dict[str, Tensor]]:
    """The file up to its first tensor, and the tensors in their places."""
    text = json.dumps({"format": FORMAT, **header}, separators=(",", ":"), allow_nan=False)
    # Measured as it will be written, within a JSON string, with room for the list of tensors.
    if len(json.dumps(text)) + 200 * len(tensors) > MAX_HEADER_BYTES:
        raise ValueError(
            f"The model's settings take {len(text):,} bytes, but a model file's header holds "
            f"{MAX_HEADER_BYTES:,}. Give long settings, such as monotonic_cst, as a dict."
        )
    kinds = {np.dtype(dtype): kind for kind, dtype in _DTYPES.items()}
    entries, end = {}, 0
    for name in sorted(tensors, key=lambda name: (-tensors[name].dtype.itemsize, name)):
        tensor, first = tensors[name], end
        end += tensor.shape[0] * tensor.row_bytes
        span = [first, end]
        entries[name] = {
            "dtype": kinds[tensor.dtype],
            "shape": [*tensor.shape],
            "data_offsets": span,
        }
    outer = json.dumps({"__metadata__": {_KEY: text}, **entries}, separators=(",", ":")).encode()
    outer += b" " * (-len(outer) % 8)
    start = len(outer).to_bytes(LENGTH_BYTES, "little") + outer
    return start, _tensors(entries, len(start), end)


def _checksum(file: IO[bytes], end: int) -> bytes:
    digest = hashlib.sha256()
    file.seek(0)
    for first in range(0, end, _HASHED_AT_ONCE):
        digest.update(file.read(min(_HASHED_AT_ONCE, end - first)))
    return digest.digest()


def _header_length(start: bytes) -> int:
    """From the file's first nine bytes."""
    if start[LENGTH_BYTES : LENGTH_BYTES + 1] != b"{":
        raise ForeignError("it is not a Spinney model file" if start else "it is empty")
    length = int.from_bytes(start[:LENGTH_BYTES], "little")
    require(
        length <= MAX_HEADER_BYTES,
        f"its header claims {length:,} bytes, and the limit is {MAX_HEADER_BYTES:,}",
    )
    return length


def _start_of(file: IO[bytes]) -> bytes:
    """Up to the end of the header."""
    start = file.read(LENGTH_BYTES + 1)
    return start + file.read(max(0, _header_length(start) - 1))


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        raise DamageError("its header is not valid JSON") from None


def _check_nesting(header: dict[str, Any]) -> None:
    level: list[Any] = [header]
    for _ in range(_MAX_NESTING):
        inside = (part.values() if isinstance(part, dict) else part for part in level)
        level = [entry for part in inside for entry in part if isinstance(entry, dict | list)]
    require(not level, f"its header is nested more than {_MAX_NESTING} deep")


def _read_header(start: bytes, file_size: int | None) -> dict[str, Any]:
    """`start` is the file up to the end of its header."""
    end = LENGTH_BYTES + _header_length(start)
    require(len(start) >= end, "it is cut short within its header")
    outer = _parsed(start[LENGTH_BYTES:end])
    metadata = outer.pop("__metadata__", None) if isinstance(outer, dict) else None
    if not isinstance(metadata, dict) or _KEY not in metadata:
        raise ForeignError("it is not a Spinney model file")
    header: dict[str, Any] = _parsed(entry_of(metadata, _KEY, str))
    version = entry_of(header, "format", int)
    require(1 <= version < 2**31, "its format version is out of range")
    if version > FORMAT:
        raise ForeignError(
            f"it has the newer format {version}, and Spinney {VERSION} reads up to format "
            f"{FORMAT}. Upgrade Spinney"
        )
    _check_nesting(header)
    offsets = entry_of(outer.get(_CHECKSUM), "data_offsets", list)
    require(len(offsets) == 2 and type(offsets[1]) is int, "its checksum is misplaced")
    if file_size is not None:
        require(file_size >= end + offsets[1], f"it is cut short, at {file_size:,} bytes")
        require(file_size == end + offsets[1], "it goes on past its checksum")
    return header


def read(file: IO[bytes]) -> tuple[dict[str, Any], ArrayReader]:
    """The header is judged first, so that a large file of another kind is never read."""
    start = _start_of(file)
    if not file.seekable():
        _read_header(start, None)
        file = io.BytesIO(start + file.read())
    size = file.seek(0, os.SEEK_END)
    header = _read_header(start, size)
    checksum = _checksum(file, size - _CHECKSUM_BYTES)
    require(file.read(_CHECKSUM_BYTES) == checksum, "its checksum doesn't match its contents")
    entries = _parsed(start[LENGTH_BYTES:])
    del entries["__metadata__"]
    tensors = _tensors(entries, len(start), size - len(start))
    del tensors[_CHECKSUM]
    return header, ArrayReader(file, tensors)


def _tensors(entries: dict[str, Any], start: int, length: int) -> dict[str, Tensor]:
    """They must fill `length` bytes from `start`."""
    mismatch = "its list of arrays doesn't match its contents"
    spans, tensors = [], {}
    for name, entry in entries.items():
        require(isinstance(entry, dict), mismatch)
        kind, shape, span = (entry.get(key) for key in ("dtype", "shape", "data_offsets"))
        require(_are_counts(shape) and _are_counts(span) and len(span) == 2, mismatch)
        known = isinstance(kind, str) and kind in _DTYPES and len(shape) <= 2 and all(shape)
        require(known, f"{name[:40]!r} has the wrong type or shape")
        dtype = np.dtype(_DTYPES[kind])
        size = math.prod(shape) * dtype.itemsize
        require(span[0] + size == span[1] <= length, mismatch)
        spans.append(span)
        tensors[name] = Tensor(dtype, tuple(shape), start + span[0])
    edges = [0, *(edge for span in sorted(spans) for edge in span), length]
    require(edges[::2] == edges[1::2], mismatch)
    return tensors


def _are_counts(values: Any) -> bool:
    return isinstance(values, list) and all(type(one) is int and one >= 0 for one in values)
