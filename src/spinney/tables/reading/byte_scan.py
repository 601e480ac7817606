"""Quick counts over a file's bytes, to prove that polars reads it as the general path would."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

_QUOTE, _NEWLINE, _RETURN, _ZERO = b'"\n\r0'
# Small enough for the temporaries to stay in the processor's cache.
_CHUNK = 1 << 18
BEFORE_CODE = '\n" \t'


def _windows(data: bytes, start: int) -> list[Bytes]:
    """Chunks that overlap by two, so that each byte is once seen with both its neighbours."""
    view = np.frombuffer(data, np.uint8)
    ends = [np.frombuffer(b"\n" + data[start : start + 2], np.uint8)]
    middle = [view[at : at + _CHUNK + 2] for at in range(start, len(data), _CHUNK)]
    return [*ends, *middle, np.frombuffer(data[-2:] + b"\n", np.uint8)]


def _table(members: bytes) -> NDArray[np.bool_]:
    table = np.zeros(256, np.bool_)
    table[list(members)] = True
    return table


def count_byte(data: bytes, start: int, byte: int) -> int:
    return sum(int(np.count_nonzero(window[1:-1] == byte)) for window in _windows(data, start))


def has_lone_return(data: bytes) -> bool:
    return b"\r" in data and any(
        ((window[1:-1] == _RETURN) & (window[2:] != _NEWLINE)).any() for window in _windows(data, 0)
    )


def is_strictly_quoted(data: bytes, start: int, separator: bytes) -> bool:
    """Whether every quote opens a field, closes one, or is doubled inside one."""
    if data.find(b'"', start) < 0:
        return True
    edges = _table(separator + b'"\r\n')
    inside = 0
    for window in _windows(data, start):
        quotes = np.flatnonzero(window[1:-1] == _QUOTE)
        before_opening, after_closing = quotes[inside::2], quotes[1 - inside :: 2] + 2
        if not (edges[window[before_opening]].all() and edges[window[after_closing]].all()):
            return False
        inside = (inside + len(quotes)) % 2
    return not inside


def count_leading_zeros(data: bytes, start: int, separator: bytes) -> int:
    """How often a zero and another digit start a field or a word."""
    members = separator + BEFORE_CODE.encode()
    starts = _table(members)
    total = 0
    for window in _windows(data, start):
        before = window[:-2]
        likely = (window[1:-1] == _ZERO) & (window[2:] - _ZERO < 10)
        likely &= (before <= _QUOTE) | (before == members[0])
        if likely.any():
            total += int(np.count_nonzero(starts[before[likely]]))
    return total
