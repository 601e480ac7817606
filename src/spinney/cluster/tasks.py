"""Running tasks on the user's own cluster."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

import dask
import distributed
from dask.delayed import delayed


def shared(value: Any) -> Any:
    """A value that many tasks need, sent once.

    It is a task rather than scattered data, which is lost for good with the worker that holds it.
    """
    return delayed(value, name=f"spinney-data-{uuid4().hex}", traverse=False)


def slots(client: Any) -> int:
    """How many tasks can run at once. A cluster that scales on demand may have no worker yet."""
    return max(1, sum(client.nthreads().values()))


def batches(numbers: range, most: int) -> list[range]:
    """Tree numbers, dealt into at most `most` batches."""
    count = min(most, len(numbers))
    return [numbers[first::count] for first in range(count)]


def finished(client: Any, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """Yield each delayed task's position and result as it ends. An error cancels the others."""
    # A table in the graph is deliberate: see `shared`.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        futures = client.compute(list(tasks), optimize_graph=False)
    positions = {future: position for position, future in enumerate(futures)}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            result, position = future.result(), positions.pop(future)
            future.release()
            yield position, result
    finally:
        for future in positions:
            future.release()


def results(client: Any, tasks: Sequence[Any]) -> list[Any]:
    found = dict(finished(client, tasks))
    return [found[position] for position in range(len(tasks))]
