import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinney.model.file import container
from tests.model.file_helpers import opened, packed


def written(kind, values, cut):
    """The file's tensors and its reader, after the values are written in two pieces."""

    def contents(writer):
        for piece in np.split(values, [cut]):
            getattr(writer, kind)("a", piece)
        return {}

    container.write(file := io.BytesIO(), contents)
    return opened(file.getvalue())[1], container.read(io.BytesIO(file.getvalue()))[1]


@pytest.mark.parametrize("bits", range(1, 32))
def test_integers_are_packed_as_specified(bits):
    random = np.random.default_rng(bits)
    for count in (1, 7, 8, 9, 100):
        values = random.integers(0, 2**bits, count)
        values[-1] = 2**bits - 1
        tensors, reader = written("integers", values, count // 3)
        np.testing.assert_array_equal(tensors["a"], packed(values))
        for piece in np.split(values, [count // 2]):
            np.testing.assert_array_equal(reader.integers("a", len(piece)), piece)
        reader.finish()


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.floats(allow_nan=False)
        | st.floats(allow_nan=False, width=32)
        | st.sampled_from([0.0, -0.0, 1.0, 2.0**31 - 1, 2.0**31]),
        max_size=20,
    )
)
def test_floats_keep_their_bits(values):
    reader = written("floats", np.array(values), len(values) // 2)[1]
    assert reader.unchecked_floats("a", len(values)).tobytes() == np.array(values).tobytes()
    reader.finish()
