import pytest

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="package")
def client(tmp_path_factory):
    """Two worker processes, reachable only from this machine."""
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def small_parts(monkeypatch):
    """Tables of any size are fitted in parts, as otherwise only those above 16 MB are."""
    monkeypatch.setattr("spinney.cluster.census.SMALLEST_PART_CELLS", 1)
