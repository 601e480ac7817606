"""Time and memory, and a process of its own for each library."""

import contextlib
import ctypes
import gc
import multiprocessing
import re
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def seconds(work):
    gc.collect()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work, runs):
    durations = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def interleaved(works, runs):
    """The median seconds of each piece of work, taking turns so that noise hits all alike."""
    rounds = [[seconds(work) for work in works] for _ in range(runs)]
    return [statistics.median(durations) for durations in zip(*rounds, strict=True)]


def _resident_bytes(field):
    status = Path("/proc/self/status")
    if not status.exists():
        # Without /proc there is only the peak of the whole process, in bytes on macOS.
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return int(re.search(rf"{field}:\s+(\d+)", status.read_text())[1]) * 1024


def seconds_and_peak(work):
    """With the most memory that the process held meanwhile, above what it held before."""
    gc.collect()
    with contextlib.suppress(OSError, AttributeError):
        # Hand back freed memory, which the work could otherwise reuse unseen.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    before = _resident_bytes("VmRSS")
    duration = seconds(work)
    return duration, _resident_bytes("VmHWM") - before


def own_process(initializer=None, *arguments):
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer, arguments)


def middle(runs, field):
    return statistics.median(v for run in runs if (v := getattr(run, field)) is not None)


def rounded(value):
    """To three digits."""
    return f"{float(f'{value:.3g}'):g}"


def print_table(header, rows):
    """As Markdown, ready for the docs."""
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
