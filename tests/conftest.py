from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def shared():
    """Reference data that can't be shipped for its licences, in a folder beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data folder is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def penguins_csv():
    return ROOT / "examples" / "penguins.csv"
