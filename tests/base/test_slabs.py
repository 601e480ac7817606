import gc
import weakref

import numpy as np

from spinney.base.arrays import STEP
from spinney.base.slabs import Slabs


def test_arrays_are_as_asked_and_do_not_overlap():
    slabs, rng = Slabs(), np.random.default_rng(0)
    kinds = [np.uint8, np.int32, np.float64]
    asked = [((int(rng.integers(90_000)), 3), kinds[turn % 3]) for turn in range(100)]
    asked += [((0,), np.int32), ((2**20,), np.float64), ((7,), STEP)]
    arrays = [slabs.empty(shape, dtype) for shape, dtype in asked]
    for mark, array in enumerate(arrays):
        array[:] = mark
    for mark, (array, (shape, dtype)) in enumerate(zip(arrays, asked, strict=True)):
        assert array.flags.aligned
        assert array.dtype == dtype
        assert np.array_equal(array, np.full(shape, mark, dtype))


def test_a_little_needs_no_slab_and_a_slab_goes_with_its_last_array():
    slabs = Slabs()
    assert slabs.empty(1000).base is None
    array = slabs.empty(300_000)
    slab = weakref.ref(array.base)
    del slabs, array
    gc.collect()
    assert slab() is None
