from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinney.core.arrays import Array, Floats

def shortest_codes(
    steps: Array, low: Floats, high: Floats, times: NDArray[np.uint8]
) -> NDArray[np.uint8]: ...
def rounded(threshold: float, code: int, time: bool) -> float: ...
def narrow_gaps(tree: Any, rows: Floats, low: Floats, high: Floats) -> None: ...
