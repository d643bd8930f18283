"""How edlib's inner loops are compiled and spread over cores.

Loops release the GIL and run in plain threads, so numba's own thread pool, which does not survive a fork, is
never started.
"""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

# A loop takes in the loops that it calls, but numba checks only the caller's file for changes. So check them all.
_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_STAMP = f"{zlib.crc32(b''.join(text for text in _SOURCES if b'@compiled' in text or b'@intrinsic' in text)):08x}"


def compiled(function: Callable[..., Any]) -> Any:
    """Compile with numba, keeping the machine code on disk where there is a place for it."""
    function.__qualname__ += f"_{_STAMP}"  # numba names its cache files after this
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # a read-only install and home folder: compile on each start
        dispatcher.enable_caching()
    return dispatcher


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
