"""`joblib.parallel_config` chooses where a forest grows, and changes no bit of it."""

import pytest
from joblib import parallel_config
from joblib.parallel import LokyBackend
from numpy.testing import assert_array_equal

import spinney
from spinney.learn import forest as growing
from tests.estimators.examples import mixed, small


class CountingBackend(LokyBackend):
    calls = 0

    def start_call(self):
        self.calls += 1
        super().start_call()


def test_a_backend_of_processes_grows_the_same_forest():
    X, y = mixed(spinney.RandomForestRegressor(), rows=300)
    expected = spinney.RandomForestRegressor(7, random_state=0).fit(X, y)
    forest = spinney.RandomForestRegressor(3, random_state=0, warm_start=True)
    backend = CountingBackend()
    # With no limit in bytes, the workers get every array as a read-only map.
    with parallel_config(backend, n_jobs=2, max_nbytes=0):
        predicted = forest.fit(X, y).set_params(n_estimators=7).fit(X, y).predict(X)
    assert backend.calls == 2
    assert_array_equal(predicted, expected.predict(X))


@pytest.mark.parametrize(("own", "threads"), [(None, 3), (2, 2)])
def test_the_configured_jobs_serve_a_forest_without_its_own(own, threads, monkeypatch):
    used, map_ahead = [], growing.map_ahead

    def recording(work, items, threads, cancel):
        used.append(threads)
        return map_ahead(work, items, threads, cancel)

    monkeypatch.setattr(growing, "map_ahead", recording)
    forest = small(spinney.RandomForestRegressor, n_jobs=own)
    with parallel_config(n_jobs=3):
        forest.fit(*mixed(forest, rows=1000))
    assert used == [threads]
    assert forest.n_jobs == own
