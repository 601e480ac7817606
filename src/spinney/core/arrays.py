"""The arrays that the packages pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
# A 2-D float32 or float64 array in any layout, or a scipy CSR array of float64.
Matrix = Any

# One node of a tree, as steps.h declares it.
STEP = np.dtype([("number", np.float64), ("link", np.int32), ("code", np.uint32)], align=True)


class Realigned:
    """For classes whose arrays go to kernels. Dask unpickles an array in place, at any address."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_aligned(state))


def _aligned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _aligned(entry) for key, entry in value.items()}
    return value.copy("A") if isinstance(value, np.ndarray) and not value.flags.aligned else value
