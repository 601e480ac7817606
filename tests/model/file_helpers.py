"""Model files taken apart and put together as docs/model-file.md says, without Spinney's code."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping

import numpy as np
import safetensors.numpy


def opened(data):
    length = int.from_bytes(data[:8], "little")
    header = json.loads(json.loads(data[8 : 8 + length])["__metadata__"]["spinney"])
    return header, {name: array.copy() for name, array in safetensors.numpy.load(data).items()}


def resealed(data):
    return bytes(data[:-32]) + hashlib.sha256(data[:-32]).digest()


def closed(header, tensors):
    text = header if isinstance(header, str) else json.dumps(header)
    return resealed(safetensors.numpy.save(tensors, {"spinney": text}))


def unpacked(tensor):
    """With the zeros that pad it to a multiple of eight values."""
    bits = np.unpackbits(tensor.ravel(), bitorder="little").reshape(-1, tensor.shape[1])
    return bits.astype(np.int64) @ (1 << np.arange(tensor.shape[1]))


def packed(values):
    values = np.pad(np.asarray(values, dtype=np.int64), (0, -len(values) % 8))
    width = max(1, int(values.max()).bit_length())
    bits = (values[:, None] >> np.arange(width) & 1).astype(np.uint8)
    return np.packbits(bits.ravel(), bitorder="little").reshape(-1, width)


def assert_identical(one, other, where="model"):
    """The same types and bits throughout."""
    assert type(one) is type(other), where
    if dataclasses.is_dataclass(one):
        for field in dataclasses.fields(one):
            name = field.name
            assert_identical(getattr(one, name), getattr(other, name), f"{where}.{name}")
    elif isinstance(one, np.ndarray):
        assert (one.dtype, one.shape) == (other.dtype, other.shape), where
        if one.dtype.kind in "OT":
            assert_identical(one.tolist(), other.tolist(), where)
        else:
            assert one.tobytes() == other.tobytes(), where
    elif isinstance(one, Mapping):
        assert one.keys() == other.keys(), where
        for key in one:
            assert_identical(one[key], other[key], f"{where}[{key!r}]")
    elif isinstance(one, list | tuple):
        for index, pair in enumerate(zip(one, other, strict=True)):
            assert_identical(*pair, f"{where}[{index}]")
    else:
        assert repr(one) == repr(other), where
