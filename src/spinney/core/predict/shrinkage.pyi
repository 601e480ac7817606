from typing import Any

from spinney.base.arrays import Floats, Ints

def shrunk_at(
    ends: Ints, parent: Ints, draws: Floats, means: Floats, strengths: Floats
) -> Floats: ...
def shrunk_leaves(tree: Any, leaf_draws: Floats, block: slice, strength: float) -> Floats: ...
