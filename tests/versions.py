"""Skips for comparisons with a scikit-learn that is too old."""

import pytest
import sklearn
from packaging.version import Version


def require_sklearn(version, otherwise):
    """`otherwise` says what the releases before this version do."""
    if Version(sklearn.__version__) < Version(version):
        pytest.skip(f"scikit-learn before {version} {otherwise}")
