"""The CART grower, set up once for a table and used for any number of trees."""

from spinney.core.arrays import Floats, Ints
from spinney.core.threads import CancelFlag
from spinney.learn.settings import Settings
from spinney.model.tree import Tree
from spinney.tables.table import Table
from spinney.tables.target import Target


class Grower:
    def __init__(self, table: Table, target: Target, settings: Settings) -> None:
        """Ranks the table. `settings` must have been through `checking.checked`."""

    def grow(
        self,
        seed: int,
        counts: Ints | None = None,
        weights: Floats | None = None,
        threads: int = 1,
        cancel: CancelFlag | None = None,
    ) -> Tree:
        """An unpruned tree. A row's weight is its count times its weight; at 0 it is left out."""
        raise NotImplementedError
