"""Headless Chromium, for tests of what a page or picture really shows."""

import os
import shutil
from contextlib import contextmanager

import pytest

# Without these, Chromium calls home on its own account.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Chromium hangs under the runtime that `make sanitize` preloads.
_ENVIRONMENT = {**os.environ, "LD_PRELOAD": ""}


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS, env=_ENVIRONMENT)
        yield browser
        browser.close()
