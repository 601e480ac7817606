"""Python threads over kernels that release the GIL, stoppable by Ctrl-C."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Result = TypeVar("Result")

# One int32 that long kernels poll: they return early once it is not zero.
CancelFlag = NDArray[np.int32]

# Waits are cut into slices because a signal may wake another thread than the waiting one.
WAIT_SECONDS = 0.1
_STARTING_SECONDS = 1.0
_pool_numbers = itertools.count()


def cancel_flag() -> CancelFlag:
    return np.zeros(1, dtype=np.int32)


def thread_count(n_jobs: int | None) -> int:
    """None is one thread, -1 all cores, -2 all but one, as in scikit-learn."""
    if n_jobs is None:
        return 1
    if n_jobs == 0:
        raise ValueError("n_jobs is 0. Give a number of threads, or -1 for all cores.")
    if n_jobs > 0:
        return int(n_jobs)
    # It knows a container's quota. Imported here, since only "all cores" needs it.
    from joblib import cpu_count

    return max(1, int(cpu_count()) + 1 + int(n_jobs))


@contextmanager
def thread_pool(threads: int, cancel: CancelFlag | None = None) -> Iterator[ThreadPoolExecutor]:
    """A pool that no thread outlives, so a later fork is safe. An exception raises `cancel`."""
    name = f"spinney-{next(_pool_numbers)}-"
    pool = ThreadPoolExecutor(threads, name)
    try:
        yield pool
        pool.shutdown()
    except BaseException as error:
        if cancel is not None:
            cancel[0] = 1
        pool.shutdown(cancel_futures=True)
        _await_unlisted(name)
        if isinstance(error, RuntimeError) and "can't start new thread" in str(error):
            raise MemoryError("There is no memory for another thread.") from None
        raise


def _await_unlisted(name: str) -> None:
    """A pool doesn't know of a thread whose start Ctrl-C cut short. It may not even be joinable."""
    deadline = time.monotonic() + _STARTING_SECONDS
    for thread in threading.enumerate():
        if thread.name.startswith(name):
            while thread in threading.enumerate() and (
                thread.is_alive() or time.monotonic() < deadline
            ):
                time.sleep(0.001)


def result_of(future: Future[Result]) -> Result:
    while not future.done():
        wait([future], timeout=WAIT_SECONDS)
    return future.result()


def map_in_order(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    cancel: CancelFlag | None = None,
) -> Iterator[Result]:
    """Yield `work(item)` in order, holding only a few results at a time.

    With `cancel`, the work leaves the calling thread even when `threads` is 1, so that the
    caller stays free to receive Ctrl-C and raise the flag.
    """
    if threads == 1 and cancel is None:
        yield from map(work, items)
        return
    with thread_pool(threads, cancel) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield result_of(running.popleft())
        while running:
            yield result_of(running.popleft())


def map_ahead(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    threads: int,
    cancel: CancelFlag | None = None,
) -> Iterator[Result]:
    """As `map_in_order`, for a caller that keeps every result.

    Threads take their next item themselves, and the caller wakes only every `WAIT_SECONDS`.
    Waking it for each result costs about 0.1 ms, taken from a thread at work.
    """
    if threads == 1 and cancel is None:
        yield from map(work, items)
        return
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def take_turns() -> None:
        while not errors:
            try:
                place, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[place] = work(item)
            except BaseException as error:
                errors[place] = error

    with thread_pool(threads, cancel) as pool:
        try:
            running = [pool.submit(take_turns) for _ in range(min(threads, len(items)))]
            for place in range(len(items)):
                while place not in results:
                    if place in errors:
                        raise errors[place]
                    wait(running, WAIT_SECONDS)
                yield results.pop(place)
        finally:
            waiting.clear()


@contextmanager
def meanwhile(work: Callable[[], object], threads: int) -> Iterator[None]:
    """Do `work` by the end of the block: during it, if there are several threads."""
    if threads == 1:
        yield
        work()
        return
    with thread_pool(1, None) as pool:
        running = pool.submit(work)
        yield
        result_of(running)


def within_cores(threads: int) -> int:
    """For work in which a thread without a core of its own would only add to it."""
    return threads if threads == 1 else min(threads, thread_count(-1))
