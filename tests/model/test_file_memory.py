"""The memory that saving and loading take."""

import json
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy

import spinney
from spinney.model.file import from_bytes, load_model, save_model, to_bytes
from tests.model import zoo
from tests.model.file_helpers import assert_identical, opened

LOAD = """
import os, re, resource, sys, spinney
small, large = sys.argv[1:]
spinney.load(small)
for share in (0.5, 1.2, 1.5, 1.8, 2.5):
    used = int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (used + int(share * os.path.getsize(large)), -1))
    try:
        spinney.load(large)
    except MemoryError:
        print("short")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_DATA")
def test_too_little_memory_is_a_memory_error(tmp_path):
    X = np.random.default_rng(0).random((20_000, 2))
    for name, trees in (("small", 1), ("large", 20)):
        forest = spinney.ExtraTreesRegressor(trees, random_state=0)
        forest.fit(X[: 1000 * trees, :1], X[: 1000 * trees, 1]).save(tmp_path / name)
    words = [sys.executable, "-c", LOAD, tmp_path / "small", tmp_path / "large"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stderr, done.stdout[:5]) == (0, "", "short")


def with_pieces_of(monkeypatch, size):
    for module in ("arrays", "trees"):
        monkeypatch.setattr(f"spinney.model.file.{module}.PIECE", size)


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_the_size_of_the_pieces_changes_nothing(kind, monkeypatch):
    data = to_bytes(model := zoo.model_of_kind(kind))
    whole = from_bytes(data)
    with_pieces_of(monkeypatch, 16)
    assert to_bytes(model) == data
    assert_identical(from_bytes(data), whole)


@pytest.mark.parametrize("kind", zoo.KINDS)
def test_the_layout_is_that_of_the_safetensors_library(kind):
    header, tensors = opened(data := to_bytes(zoo.model_of_kind(kind)))
    text = json.dumps(header, separators=(",", ":"))
    assert safetensors.numpy.save(tensors, {"spinney": text}) == data


@pytest.mark.parametrize("kind", ["numbers", "quantiles", "classes"])
def test_saving_and_loading_need_little_more_than_the_model(kind, tmp_path, monkeypatch):
    with_pieces_of(monkeypatch, 4096)
    X = np.random.default_rng(0).random((3_000, 2))
    if kind == "classes":
        forest = spinney.ExtraTreesClassifier(50, random_state=0).fit(X[:, :1], X[:, 1] > 0.5)
    else:
        forest = spinney.ExtraTreesRegressor(50, quantiles=kind == "quantiles", random_state=0)
        forest.fit(X[:, :1], X[:, 1])
    tracemalloc.start()
    save_model(forest.model_, tmp_path / "model")
    saving = tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    model = load_model(tmp_path / "model")
    size, loading = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert model.tree_count == 50
    assert max(saving, loading - size) < 0.15 * size


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_model_loads_from_a_pipe(tmp_path):
    data = to_bytes(zoo.model_of_kind("forest-shrunk"))
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(pipe.write_bytes, data)
        assert to_bytes(load_model(pipe)) == data
