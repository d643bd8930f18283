"""Run a job on this machine."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from edlib.methods.base import Method
from edlib.study.engine.cache import Cache
from edlib.study.engine.job import Job, Outcome, Progress
from edlib.study.engine.one_pass import curves, fits_the_pass
from edlib.timing import Seconds, stopwatch
from edlib.training import Training, encode_labels

_COMPILED = ("edlib.methods.paper", "edlib.methods.scspm", "edlib.methods.ed_plus")


def solve(job: Job, described: Sequence[Any], cache: Cache, progress: Progress) -> Iterator[tuple[str, Outcome]]:
    """Yield each method's name and outcome as soon as it is known."""
    for method in job.methods.values():
        if type(method).__module__ in _COMPILED:
            _warm_up(type(method))
    together = {name: method for name, method in job.methods.items() if fits_the_pass(method)}
    share = 1 / len(job.methods)
    yield from curves(job, together, described, cache, lambda done: progress(done * share * len(together)))
    for name, method in job.methods.items():
        if name not in together:
            variants = [method.at(K) for K in job.points] if method.has_k else [method]
            yield name, Outcome.of([_alone(each, job, described) for each in variants])
            progress(share)


def _alone(method: Method, job: Job, described: Sequence[Any]) -> tuple[np.ndarray, float, Seconds]:
    def predict(fit: np.ndarray, held: np.ndarray, training: Training) -> np.ndarray:
        model = method.fit([described[i] for i in fit], training)
        return method.assess(model, [described[i] for i in held], training.n_jobs).best

    start, training = time.process_time(), job.training
    with stopwatch() as seconds:
        predicted = predict(job.train, job.test, training)
    seconds["learn"] += max(0, time.process_time() - start - sum(seconds.values()))  # for a method that names no stages
    if not method.has_k:
        return predicted, float("nan"), seconds
    right = [np.zeros(0)]
    for fit, held in training.folds:
        groups = None if training.groups is None else training.groups[fit]
        classes, y = encode_labels(training.y[fit])  # a fold may lack a rare class
        inner = replace(training, y=y, groups=groups)
        right.append(classes[predict(job.train[fit], job.train[held], inner)] == training.y[held])
    return predicted, float(np.hstack(right).mean()) if training.folds else 0.0, seconds


@cache
def _warm_up(kind: type[Method]) -> None:
    """Run a method on noise, so that compiling its loops is not counted in any stage's time."""
    method = kind().under({"k_max": 3, "atoms": 2})
    described = method.describe(list(np.random.default_rng(0).integers(256, size=(2, 32, 32), dtype=np.uint8)), 1)
    method.scores(method.fit(described, Training(np.arange(2), n_jobs=1)), described, 1)
