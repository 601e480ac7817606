"""Folds side by side."""

import _thread
import signal
import threading

import numpy as np
import pytest

from spinney.evaluation import folds
from spinney.learn.boost import Boost
from spinney.learn.workers import Workers
from spinney.model.file import to_bytes
from spinney.scoring.designs import k_fold
from tests.fitting import dataset_of
from tests.learn.forest_helpers import noisy

DATA = dataset_of(*noisy(300))
DESIGN = k_fold(DATA.target, 5, None, 0)
BOOST = Boost(max_iter=20, subsample=0.7, early_stopping=True)


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr(folds, "within_cores", lambda threads: min(threads, 16))


@pytest.mark.parametrize("threads", [1, 2, 12])
def test_they_have_the_bits_of_one_fold_after_another(threads):
    held, kept = folds.cross_validate(BOOST, DATA, DESIGN, Workers(threads), kept_trees=1)
    predicted = held.in_row_order()
    for (train, test), fold in zip(DESIGN.splits(DATA.target), kept, strict=True):
        model = BOOST.fit(DATA.take(train)).model
        assert to_bytes(fold.model) == to_bytes(model)
        assert np.array_equal(predicted[test], model.predict(DATA.table.take(test))[:, 0])


@pytest.mark.parametrize(("memory", "wanted"), [(2**30, (1, False)), (1, (3, True))])
def test_a_large_table_shares_each_fold_among_the_threads(monkeypatch, memory, wanted):
    seen, fit = set(), Boost.fit

    def spied(self, data, workers, progress):
        seen.add((workers.threads, threading.current_thread() is threading.main_thread()))
        return fit(self, data, workers, progress)

    monkeypatch.setattr(Boost, "fit", spied)
    monkeypatch.setattr(folds, "_SIDE_BY_SIDE_BYTES", memory)
    folds.cross_validate(BOOST, DATA, DESIGN, Workers(3))
    assert seen == {wanted}


def test_ctrl_c_stops_every_fold(monkeypatch):
    ended, fit, first = [], Boost.fit, threading.Lock()

    def interrupted(self, data, workers, progress):
        if first.acquire(blocking=False):
            _thread.interrupt_main()
        ended.append(fit(self, data, workers, progress))

    monkeypatch.setattr(Boost, "fit", interrupted)
    before = threading.active_count()
    # A shell's background job ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            folds.cross_validate(Boost(max_iter=200_000, max_depth=2), DATA, DESIGN, Workers(2))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (ended, threading.active_count()) == ([], before)
