import threading
import time

import pytest

from spinney.base.threads import cancel_flag, map_ahead, map_in_order, thread_count


@pytest.mark.parametrize("mapping", [map_in_order, map_ahead])
def test_a_thread_whose_start_is_interrupted_does_not_outlive_the_call(monkeypatch, mapping):
    started, start = [], threading.Thread.start

    def interrupted(thread):
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    cancel = cancel_flag()
    with pytest.raises(KeyboardInterrupt):
        list(mapping(time.sleep, [0.1], 1, cancel))
    assert cancel[0] == 1
    assert started[0] not in threading.enumerate()


@pytest.mark.parametrize(("n_jobs", "threads"), [(-1, 3), (-2, 2), (-9, 1), (5, 5), (None, 1)])
def test_all_cores_are_those_that_joblib_allows(monkeypatch, n_jobs, threads):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    assert thread_count(n_jobs) == threads


def test_a_thread_that_cannot_start_is_a_lack_of_memory(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(MemoryError):
        list(map_in_order(abs, range(4), 2))


@pytest.mark.parametrize("threads", [1, 3, 50])
@pytest.mark.parametrize("count", [0, 1, 20])
def test_results_made_ahead_come_in_order(threads, count):
    def work(item):
        time.sleep(0.001 * (item % 3))
        return -item

    results = map_ahead(work, range(count), threads, cancel_flag())
    assert list(results) == [-item for item in range(count)]


def test_the_earliest_items_error_is_raised_and_no_more_work_starts():
    started, second_failed = [], threading.Event()

    def work(item):
        started.append(item)
        if item == 0:
            second_failed.wait()
        second_failed.set()
        raise ValueError(item)

    cancel = cancel_flag()
    with pytest.raises(ValueError, match="0"):
        list(map_ahead(work, range(100), 2, cancel))
    assert sorted(started) == [0, 1]
    assert cancel[0] == 1


def test_results_come_while_later_items_run_and_leaving_stops_those():
    started, cancel = [], cancel_flag()

    def work(item):
        started.append(item)
        while item and not cancel[0]:
            time.sleep(0.001)
        return item

    results = map_ahead(work, range(100), 2, cancel)
    assert next(results) == 0
    results.close()
    assert len(started) <= 3
