"""Quick counts over a file's bytes, to prove that polars reads it as the general path would."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from spinney.tables.reading.source import Content

Bytes = NDArray[np.uint8]

_QUOTE, _NEWLINE, _RETURN, _ZERO, _SPACE = b'"\n\r0 '
# Small enough for the temporaries to stay in the processor's cache.
_CHUNK = 1 << 18
_MARGIN = 3


@dataclass
class Survey:
    """What the bytes of a file's data rows hold.

    `codes` counts a zero and another digit after a separator, a line break or a quote, with
    or without spaces between.
    """

    separators: int = 0
    quotes: int = 0
    codes: int = 0
    quoted_na: bool = False
    lone_return: bool = False
    stray_quote: bool = False


def line_counts(data: Content) -> list[int]:
    """The number of line breaks in each chunk."""
    view = np.frombuffer(data, np.uint8)
    chunks = (view[at : at + _CHUNK] for at in range(0, len(view), _CHUNK))
    return [int(np.count_nonzero(chunk == _NEWLINE)) for chunk in chunks]


def may_have_line_over(size: int, counts: list[int]) -> bool:
    run = max((len(list(group)) for count, group in groupby(counts) if not count), default=0)
    return (run + 2) * _CHUNK > size


def has_lone_return(data: bytes) -> bool:
    return data.count(b"\r") != data.count(b"\r\n")


def survey(data: Content, start: int, separator: str) -> Survey:
    found = Survey()
    mark = ord(separator)
    edges = np.zeros(256, np.bool_)
    edges[[mark, _QUOTE, _NEWLINE, _RETURN]] = True
    has_quotes, has_returns = (data.find(byte, start) >= 0 for byte in (b'"', b"\r"))
    for window in _windows(data, start):
        own = _shifted(window, 0)
        found.separators += int(np.count_nonzero(own == mark))
        _survey_codes(window, mark, found)
        if has_quotes:
            _survey_quotes(window, edges, found)
        if has_returns:
            found.lone_return |= bool(((own == _RETURN) & (_shifted(window, 1) != _NEWLINE)).any())
    found.stray_quote |= found.quotes % 2 == 1
    return found


def _windows(data: Content, start: int) -> Iterator[Bytes]:
    """Chunks with a margin of their neighbours' bytes, or of line breaks at the two ends."""
    view = np.frombuffer(data, np.uint8)[start:]
    for at in range(0, len(view), _CHUNK):
        first, last = at - _MARGIN, min(at + _CHUNK, len(view)) + _MARGIN
        window = view[max(first, 0) : last]
        lacking = max(-first, 0), max(last - len(view), 0)
        yield np.pad(window, lacking, constant_values=_NEWLINE) if any(lacking) else window


def _shifted(window: Bytes, by: int) -> Bytes:
    return window[_MARGIN + by : len(window) - _MARGIN + by]


def _survey_codes(window: Bytes, separator: int, found: Survey) -> None:
    before = _shifted(window, -1)
    likely = (before <= _QUOTE) | (before == separator)
    likely &= _shifted(window, 0) == _ZERO
    likely &= _shifted(window, 1) - _ZERO < 10
    if not likely.any():
        return
    starts = (before == separator) | (before == _NEWLINE) | (before == _QUOTE)
    earlier = _shifted(window, -2)
    starts |= (before <= _SPACE) & ((earlier <= _QUOTE) | (earlier == separator))
    found.codes += int(np.count_nonzero(likely & starts))


def code_pattern(separator: str) -> str:
    """Finds in a parsed cell what `Survey.codes` counts in the bytes."""
    return rf'(?:^|[\n"{separator}]|(?:^|[\x00-"{separator}])[\x00- ])0[0-9]'


def _survey_quotes(window: Bytes, edges: NDArray[np.bool_], found: Survey) -> None:
    """Every quote must open a field, close one, or be doubled inside one."""
    quotes = np.flatnonzero(_shifted(window, 0) == _QUOTE)
    inside = found.quotes % 2
    opening, closing = quotes[inside::2], quotes[1 - inside :: 2]
    outer = np.concatenate([_shifted(window, -1).take(opening), _shifted(window, 1).take(closing)])
    found.stray_quote |= not edges.take(outer).all()
    found.quotes += len(quotes)
    for offset, byte in ((3, _QUOTE), (2, ord("A")), (1, ord("N"))):
        opening = opening.compress(_shifted(window, offset).take(opening) == byte)
    found.quoted_na |= len(opening) > 0
