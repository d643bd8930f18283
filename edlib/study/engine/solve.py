"""Run a job on this machine."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from edlib.methods.bag_of_words import BagOfWords
from edlib.methods.base import Arrays, Training
from edlib.methods.registry import METHODS
from edlib.options import Options
from edlib.study.engine.cache import Cache
from edlib.study.engine.job import Job, Progress, outcome
from edlib.study.engine.one_pass import curves
from edlib.timing import stopwatch


def solve(job: Job, described: list[Arrays], cache: Cache, progress: Progress) -> Iterator[tuple[str, Arrays]]:
    """Yield each method's name and outcome as soon as it is known."""
    for name in job.methods:
        warm_up(name)
    with_k = {name: method for name in job.methods if isinstance(method := METHODS[name], BagOfWords)}
    share, training = 1 / len(job.methods), job.training
    if with_k:
        yield from curves(job, with_k, described, cache, lambda done: progress(done * share * len(with_k)))
    for name in (name for name in job.methods if name not in with_k):
        with stopwatch() as seconds:
            model = METHODS[name].fit([described[i] for i in job.train], training)
            scores = METHODS[name].scores(model, [described[i] for i in job.test], training.options, training.n_jobs)
        progress(share)
        yield name, outcome([scores.argmax(axis=1)], [float("nan")], [seconds])


@cache
def warm_up(name: str) -> None:
    """Run a method on noise, so that compiling its loops is not counted in any stage's time."""
    method, options = METHODS[name], Options(k_max=3, atoms=2)
    noise = np.random.default_rng(0).integers(256, size=(2, 32, 32), dtype=np.uint8)
    described = method.describe(list(noise), options, 1)
    method.scores(method.fit(described, Training(np.arange(2), None, options, 0, 1)), described, options, 1)
