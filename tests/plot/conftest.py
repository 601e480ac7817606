import matplotlib
import pytest


@pytest.fixture(autouse=True)
def figures():
    matplotlib.use("agg")
    yield
    from matplotlib import pyplot

    pyplot.close("all")
