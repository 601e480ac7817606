"""Memory for many arrays that are kept together, such as a forest's."""

import math
import threading

import numpy as np
from numpy.typing import DTypeLike

from spinney.base.arrays import Array

_HUGE_PAGE = 2**21
# numpy asks Linux for huge pages for an array of this size.
_LARGE_BYTES = 2**22
_SLAB_BYTES = 2**25
_CACHE_LINE = 64


class Slabs:
    """Cuts arrays from slabs large enough for huge pages, which cost far less to fault in.

    A slab is freed with its last array. Its unused end is never touched, so it takes no memory.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._free: Array = np.empty(0, np.uint8)
        self._given = 0

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
        """As `np.empty`."""
        size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
        with self._lock:
            self._given += size
            # A small total would leave most of a huge page unused.
            if size >= _LARGE_BYTES or self._given < _HUGE_PAGE // 2:
                return np.empty(shape, dtype)
            if size > len(self._free):
                slab = np.empty(_SLAB_BYTES, np.uint8)
                self._free = slab[-slab.ctypes.data % _HUGE_PAGE :]
            array = np.ndarray(shape, dtype, self._free)
            self._free = self._free[size + -size % _CACHE_LINE :]
            return array
