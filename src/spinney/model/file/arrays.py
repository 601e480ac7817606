"""The model file's arrays, each in its narrowest exact form. docs/model-file.md has the format.

An array is written and read a piece at a time: each call goes on where the last of its name ended.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import IO, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spinney.base.arrays import Array, Floats
from spinney.core.tree import storing

_MAX_BITS = 31
_WHOLE_LIMIT = 2**_MAX_BITS
# So many values, or nodes, are converted at once.
PIECE = 2**18


class DamageError(ValueError):
    """Something in a model file breaks a rule of the format."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise DamageError(fault)


def entry_of(mapping: object, key: str, kind: type) -> Any:
    """An entry of the JSON header, which must have exactly this type."""
    value = mapping.get(key) if isinstance(mapping, dict) else None
    require(type(value) is kind, f"the header's {key!r} is absent or not of type {kind.__name__}")
    return value


def starts_of(sizes: Array | Sequence[int]) -> NDArray[np.int64]:
    """Where each of some runs laid end to end starts, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, dtype=np.int64)
    starts[1:] = sizes
    return np.cumsum(starts, out=starts)


def joined(parts: Sequence[Array | None], dtype: DTypeLike) -> Array:
    present = [part.ravel() for part in parts if part is not None]
    return np.concatenate(present, dtype=dtype) if present else np.empty(0, dtype)


def _pieces(count: int) -> Iterator[slice]:
    return (slice(first, first + PIECE) for first in range(0, count, PIECE))


@dataclass(frozen=True)
class Tensor:
    """Where a tensor lies in a file. A row of packed integers holds eight of them."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    start: int = 0

    @property
    def row_bytes(self) -> int:
        return self.dtype.itemsize * (self.shape[1] if len(self.shape) == 2 else 1)

    def rows(self, file: IO[bytes], first: int, stop: int) -> Array:
        size = (stop - first) * self.row_bytes
        file.seek(self.start + first * self.row_bytes)
        require(len(data := file.read(size)) == size, "it changed while it was read")
        return np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])


class ArrayWriter(ABC):
    """Lengths aren't written: the reader knows each from earlier arrays.

    An array's form depends on all its values, so they go to a `Survey` and then to a `Filler`.
    """

    _prefix = ""

    def section(self, section: str) -> Self:
        """A writer to the same file, whose arrays' names start with `section`."""
        own = copy(self)
        own._prefix = f"{self._prefix}{section}."
        return own

    def raw(self, name: str, data: bytes) -> None:
        self._vector(self._prefix + name, np.frombuffer(data, dtype=np.uint8))

    def integers(self, name: str, given: Array | Sequence[int]) -> None:
        values = np.asarray(given)
        dtype = values.dtype if values.dtype in (np.uint8, np.float64) else np.int32
        for piece in _pieces(len(values)):
            self._integers(self._prefix + name, np.ascontiguousarray(values[piece], dtype))

    def floats(self, name: str, given: Array | Sequence[float]) -> None:
        values = np.asarray(given)
        for piece in _pieces(len(values)):
            self._floats(self._prefix + name, np.ascontiguousarray(values[piece], np.float64))

    def _by_kind(self, name: str, values: Floats) -> None:
        kinds, singles, doubles = storing.split_floats(values)
        self._integers(f"{name}.kind", kinds)
        self._vector(f"{name}.f32", singles)
        self._vector(f"{name}.f64", doubles)

    @abstractmethod
    def _vector(self, name: str, values: Array) -> None: ...

    @abstractmethod
    def _integers(self, name: str, values: Array) -> None: ...

    @abstractmethod
    def _floats(self, name: str, values: Floats) -> None: ...


class Survey(ArrayWriter):
    """Finds which tensors the arrays need. Floats are counted in both forms, and one is dropped."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._dtypes: dict[str, np.dtype[Any]] = {}
        self._bits: dict[str, int] = {}
        self._whole: dict[str, bool] = {}

    def _vector(self, name: str, values: Array) -> None:
        self._counts[name] += len(values)
        self._dtypes[name] = values.dtype.newbyteorder("<")

    def _integers(self, name: str, values: Array) -> None:
        self._counts[name] += len(values)
        self._bits[name] = max(self._bits.get(name, 1), int(values.max()).bit_length())

    def _floats(self, name: str, values: Floats) -> None:
        self._whole[name] = self._whole.get(name, True) and storing.all_whole(values)
        if self._whole[name]:
            self._integers(name, values)
        self._by_kind(name, values)

    def tensors(self) -> dict[str, Tensor]:
        """Not yet placed."""
        counts = +self._counts
        for name, whole in self._whole.items():
            for unused in (".kind", ".f32", ".f64") if whole else ("",):
                del counts[name + unused]
        return {
            name: Tensor(np.dtype(np.uint8), ((count + 7) // 8, self._bits[name]))
            if name in self._bits
            else Tensor(self._dtypes[name], (count,))
            for name, count in counts.items()
        }


class Filler(ArrayWriter):
    """Writes the surveyed arrays into their `tensors`."""

    def __init__(self, file: IO[bytes], tensors: dict[str, Tensor]) -> None:
        self._file, self._tensors = file, tensors
        self._full_rows: Counter[str] = Counter()
        # The integers of a row that is not yet full. It is written again with the next ones.
        self._spare: dict[str, Array] = {}

    def _put(self, name: str, rows: Array, full: int) -> None:
        tensor = self._tensors[name]
        self._file.seek(tensor.start + self._full_rows[name] * tensor.row_bytes)
        self._file.write(rows.astype(tensor.dtype, copy=False).data)
        self._full_rows[name] += full

    def _vector(self, name: str, values: Array) -> None:
        if len(values):
            self._put(name, values, len(values))

    def _integers(self, name: str, values: Array) -> None:
        if name in self._spare:
            values = np.concatenate([self._spare[name], values])
        full = len(values) // 8
        self._put(name, storing.pack_bits(values, self._tensors[name].shape[1]), full)
        self._spare[name] = values[8 * full :].copy()

    def _floats(self, name: str, values: Floats) -> None:
        (self._integers if name in self._tensors else self._by_kind)(name, values)


class ArrayReader:
    """Hands each value out once. Every value takes at least a bit of the file, and lengths are
    checked before memory is taken, so a false count can't cause a huge allocation.
    """

    def __init__(self, file: IO[bytes], tensors: dict[str, Tensor]) -> None:
        self._file, self._tensors = file, tensors
        self._taken: Counter[str] = Counter()

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def sections(self, names: Sequence[str]) -> list["ArrayReader"]:
        """Hands over the arrays of each section, to a reader of its own."""
        found: dict[str, dict[str, Tensor]] = {name: {} for name in names}
        for whole in list(self._tensors):
            section, _, name = whole.partition(".")
            if section in found:
                found[section][name] = self._tensors.pop(whole)
        return [ArrayReader(self._file, tensors) for tensors in found.values()]

    def finish(self) -> None:
        for name, tensor in sorted(self._tensors.items()):
            require(
                taken := self._taken[name], f"it has an array {name[:40]!r} that doesn't belong"
            )
            rows = (taken + 7) // 8 if len(tensor.shape) == 2 else taken
            require(rows == tensor.shape[0], f"{name!r} should hold {taken:,} values")

    def _claim(self, name: str, count: int, room: int) -> int:
        """The position of the next value."""
        first = self._taken[name]
        require(0 < count <= room - first, f"{name!r} should hold {first + count:,} values or more")
        self._taken[name] += count
        return first

    def _vector(self, name: str, dtype: str, count: int | None = None) -> Array:
        """Without a `count`, all of it."""
        tensor = self._tensors.get(name, Tensor(np.dtype(dtype), (0,)))
        fits = tensor.dtype == dtype and len(tensor.shape) == 1
        require(fits, f"{name!r} has the wrong type or shape")
        if (count := tensor.shape[0] if count is None else count) == 0:
            return np.empty(0, dtype)
        first = self._claim(name, count, tensor.shape[0])
        return tensor.rows(self._file, first, first + count)

    def raw(self, name: str) -> bytes:
        return self._vector(name, "u1").tobytes()

    def integers(
        self, name: str, count: int, below: int = _WHOLE_LIMIT, dtype: DTypeLike = np.int32
    ) -> Array:
        if count == 0:
            return np.empty(0, dtype)
        require(name in self, f"it lacks the array {name!r}")
        packed = self._tensors[name]
        require(
            packed.dtype == np.uint8 and len(packed.shape) == 2 and packed.shape[1] <= _MAX_BITS,
            f"{name!r} has the wrong type or shape",
        )
        row, skipped = divmod(self._claim(name, count, 8 * packed.shape[0]), 8)
        values = np.empty(skipped + count, dtype)
        for piece in _pieces(len(values)):
            first, some = row + piece.start // 8, values[piece]
            rows = packed.rows(self._file, first, first + (len(some) + 7) // 8)
            largest = storing.unpack_bits(rows, some)
            require(largest < below, f"{name!r} holds {largest:,}, but must stay below {below:,}")
        return values[skipped:]

    def flags(self, name: str, count: int) -> NDArray[np.bool_]:
        return self.integers(name, count, 2, np.uint8).view(np.bool_)

    def unchecked_floats(self, name: str, count: int) -> Floats:
        if count == 0 or name in self:
            return self.integers(name, count, dtype=np.float64)
        kinds, values = self.integers(f"{name}.kind", count, 3, np.uint8), np.empty(count)
        for piece in _pieces(count):
            some = kinds[piece]
            singles = self._vector(f"{name}.f32", "<f4", int(np.count_nonzero(some == 1)))
            doubles = self._vector(f"{name}.f64", "<f8", int(np.count_nonzero(some == 2)))
            values[piece] = storing.join_floats(some, singles, doubles)
        return values

    def floats(self, name: str, count: int, least: float = -np.inf, most: float = np.inf) -> Floats:
        """Finite values from `least` to `most`."""
        values = self.unchecked_floats(name, count)
        for extreme in (values.min(), values.max()) if count else ():
            fits = np.isfinite(extreme) and least <= extreme <= most
            require(fits, f"{name!r} holds {extreme}, which is out of range")
        return values
