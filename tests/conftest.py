import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
# The only reasons for which a test may skip under --strict-skips.
ALLOWED_SKIPS = re.compile(r"the processor lacks AVX(2|512)|scikit-learn before [0-9.]+ .+")


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail a test that skips")


def _fail_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--strict-skips"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not ALLOWED_SKIPS.fullmatch(reason):
            report.outcome, report.longrepr = "failed", f"This test may not skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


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
