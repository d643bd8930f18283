"""Processor time by stage of the pipeline.

Times are core-seconds: summed over threads, and little changed by the thread count or by other programs.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

STAGES = ("describe", "learn", "encode", "kernel", "svm")
Seconds = dict[str, float]
_totals: ContextVar[Seconds | None] = ContextVar("totals", default=None)


@contextmanager
def stopwatch() -> Iterator[Seconds]:
    """Collect the time of every `stage` that this thread enters within the block."""
    totals: Seconds = defaultdict(float)
    token = _totals.set(totals)
    try:
        yield totals
    finally:
        _totals.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Charge the block to one of STAGES. Stages do not nest."""
    start = time.process_time()
    yield
    if (totals := _totals.get()) is not None:
        totals[name] += time.process_time() - start
