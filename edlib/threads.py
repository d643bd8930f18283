"""Spread work over cores with plain threads. numba's own pool does not survive a fork, so it is never started."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import joblib

Item = TypeVar("Item")
Result = TypeVar("Result")
_BATCH = 32


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None) -> Iterator[Result]:
    """`map(work, items)` on `n_jobs` threads (None: all cores), in order and only a few items ahead."""
    threads = joblib.effective_n_jobs(n_jobs or -1)
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def in_batches(work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None) -> Iterator[Result]:
    """`in_threads` for many small items, which a thread takes several at a time."""
    size = min(_BATCH, len(items) // 8 + 1)
    starts = range(0, len(items), size)
    for results in in_threads(lambda start: [work(item) for item in items[start : start + size]], starts, n_jobs):
        yield from results
