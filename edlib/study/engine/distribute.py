"""Run jobs on a Dask cluster. Descriptors and outcomes cross the network, so workers need no disk."""

import threading
import warnings
from collections.abc import Iterator
from dataclasses import replace

from edlib.errors import InputError
from edlib.methods.base import Arrays
from edlib.study.engine.cache import Cache
from edlib.study.engine.job import Job
from edlib.study.engine.solve import solve

_ONE_AT_A_TIME = threading.Lock()  # stages are timed by the whole process's clock


def solve_all(address: str, work: list[tuple[Job, list[Arrays]]]) -> Iterator[tuple[int, dict[str, Arrays]]]:
    """Yield each job's place in `work` and its outcomes, as the workers finish them."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError('--scheduler needs Dask: in the checkout, run pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # A task, unlike scattered data, is remembered by the scheduler and outlives the worker that held it.
        distinct = {job.digest: described for job, described in work}
        sent = {digest: client.submit(_Parcel(described).open, pure=False) for digest, described in distinct.items()}
        futures = {
            client.submit(_solve, job, sent[job.digest], job.key(job.methods[0]), pure=False): index
            for index, (job, _) in enumerate(work)
        }
        for future, outcomes in as_completed(futures, with_results=True, loop=client.loop):
            yield futures[future], outcomes


class _Parcel:
    """Keeps Dask from searching thousands of arrays for tasks."""

    def __init__(self, described: list[Arrays]) -> None:
        self.described = described

    def open(self) -> list[Arrays]:
        return self.described


def _solve(job: Job, described: list[Arrays], expected_key: str) -> dict[str, Arrays]:
    from distributed import get_worker

    if job.key(job.methods[0]) != expected_key:
        raise InputError("a worker has other versions of edlib, Python or their libraries; install the same on all")
    job = replace(job, training=replace(job.training, n_jobs=job.training.n_jobs or get_worker().state.nthreads))
    with _ONE_AT_A_TIME:
        return dict(solve(job, described, Cache(None), lambda share: None))
