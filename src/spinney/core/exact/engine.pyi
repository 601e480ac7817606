from typing import Any

from spinney.base.arrays import Array, Ints
from spinney.base.threads import CancelFlag
from spinney.core.exact.problem import Data, Rules, Vectors, Weighting

CRITERIA: tuple[str, ...]
WIDEST_VECTORS: int

class Engine:
    def __init__(self, data: Data, rules: Rules, vectors: Vectors) -> None: ...

class Growth:
    @property
    def orders(self) -> dict[int, Ints]: ...
    def __init__(
        self, engine: Engine, seed: int, weighting: Weighting, workers: int, cancel: CancelFlag
    ) -> None: ...
    def start_tree(self) -> dict[str, Any]: ...
    def grow(
        self, number: int, task: dict[str, Any], handed_rows: int
    ) -> tuple[int, list[dict[str, Any]]]: ...
    def link_subtree(self, number: int, node: int, other_number: int, other_node: int) -> None: ...
    def write_tree(self, root_number: int, with_below: bool) -> dict[str, Array]: ...
