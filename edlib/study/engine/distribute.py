"""Run jobs on a Dask cluster. Descriptors and outcomes cross the network, so workers need no disk."""

import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cloudpickle

from edlib.errors import InputError
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import is_users, source_fingerprint
from edlib.study.engine.job import Job, Outcome
from edlib.study.engine.solve import solve

_ONE_AT_A_TIME = threading.Lock()  # stages are timed by the whole process's clock


def solve_all(address: str, work: list[tuple[Job, list[Any]]]) -> Iterator[tuple[int, dict[str, Outcome]]]:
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
            client.submit(_solve, _with_users_code(job), sent[job.digest], _code(), pure=False): index
            for index, (job, _) in enumerate(work)
        }
        for future, outcomes in as_completed(futures, with_results=True, loop=client.loop):
            yield futures[future], outcomes


class _Parcel:
    """Keeps Dask from searching thousands of arrays for tasks."""

    def __init__(self, described: list[Any]) -> None:
        self.described = described

    def open(self) -> list[Any]:
        return self.described


def _with_users_code(job: Job) -> bytes:
    """Workers do not have the user's files, so the code in them travels with the job."""
    modules = {name: module for name, module in list(sys.modules.items()) if getattr(module, "__file__", None)}
    own = [module for name, module in modules.items() if module.__name__ == name and is_users(name)]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    except Exception as error:  # each kind of object fails in its own way
        raise InputError(f"one of the methods {', '.join(job.methods)} cannot be sent to a worker: {error}") from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _code() -> str:
    return source_fingerprint(__name__, "edlib.methods.registry")


def _solve(packed: bytes, described: list[Any], expected_code: str) -> dict[str, Outcome]:
    from distributed import get_worker

    if _code() != expected_code:
        raise InputError("a worker has other versions of edlib, Python or their libraries; install the same on all")
    job = cloudpickle.loads(packed)
    job = replace(job, training=replace(job.training, n_jobs=job.training.n_jobs or get_worker().state.nthreads))
    with _ONE_AT_A_TIME:
        return dict(solve(job, described, Cache(None), lambda share: None))
