"""Following `joblib.parallel_config`, as scikit-learn's forests do."""

from collections.abc import Iterator
from dataclasses import replace

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from spinney.learn.forest import grow_batch, grow_trees
from spinney.learn.settings import Settings
from spinney.learn.training import Training
from spinney.model.tree import Tree


def configured(n_jobs: int | None) -> int | None:
    """An estimator's own `n_jobs` comes before the configured one."""
    return get_active_backend()[1] if n_jobs is None else n_jobs


def grow_on_backend(training: Training, settings: Settings, numbers: range) -> Iterator[Tree]:
    """On the processes or the cluster that the user has chosen; otherwise on our own threads."""
    backend = get_active_backend(prefer="threads")[0]
    jobs = 1 if getattr(backend, "uses_threads", False) else effective_n_jobs(settings.n_jobs)
    jobs = min(jobs, len(numbers))
    if jobs <= 1:
        yield from grow_trees(training, settings, numbers)
        return
    # Each batch ranks the table afresh, so there is only one for each job.
    ends = [len(numbers) * job // jobs for job in range(jobs + 1)]
    on_worker = replace(settings, n_jobs=1)
    batches = (numbers[ends[job] : ends[job + 1]] for job in range(jobs))
    work = (delayed(grow_batch)(training, on_worker, batch) for batch in batches)
    for trees in Parallel(jobs)(work):
        yield from trees
