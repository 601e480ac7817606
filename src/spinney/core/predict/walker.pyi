from collections.abc import Sequence
from typing import Any

from spinney.base.arrays import Array, Bools, Compressed, Floats, Ints
from spinney.base.threads import CancelFlag

class Walker:
    def __init__(
        self, trees: Sequence[Any], columns: int, width: int, tables: Sequence[Floats] | None = None
    ) -> None: ...
    def __len__(self) -> int: ...
    def packs(self, values: Array | Compressed, rows: int) -> bool: ...
    def add(
        self,
        values: Array | Compressed,
        sums: Floats,
        span: range,
        factor: float = 1,
        skip: Bools | None = None,
        cancel: CancelFlag | None = None,
    ) -> None: ...
    def locate(
        self, values: Array | Compressed, nodes: Ints, span: range, cancel: CancelFlag | None = None
    ) -> None: ...
