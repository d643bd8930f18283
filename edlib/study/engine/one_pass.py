"""All of Fig. 1 for one split, from one set of dictionaries.

The χ² distance is a sum over dictionaries, so a method whose dictionaries grow with K only adds the new ones.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeGuard

import joblib
import numpy as np

from edlib import svm
from edlib.methods.bag_of_words import BagOfWords
from edlib.methods.base import Method
from edlib.study.engine.cache import Cache
from edlib.study.engine.job import Job, Outcome, Progress
from edlib.study.engine.word_counts import Recipe, WordCounts
from edlib.threads import in_threads
from edlib.timing import Seconds

_DICTIONARY_SHARE = 0.75  # of a job's time, roughly: only the progress bar reads it
_STEPS_OF_THE_PASS = ("fit", "scores", "assess", "distance", "_counts")
_MOST_ENTRIES = 60_000_000  # in the kernels of all threads. Past it they share one point K, to save memory
_Row = tuple[np.ndarray, float, Seconds]


class _Point(NamedTuple):
    """One K of some methods that have the same distances."""

    methods: dict[str, BagOfWords]
    recipe: Recipe
    n_summed: int  # how many of its first dictionaries the point before has summed
    before: SimpleQueue[Any]  # where that point leaves its distances and their cost
    after: SimpleQueue[Any]


def fits_the_pass(method: Method) -> TypeGuard[BagOfWords]:
    """The pass stands in for some of a method's steps, so a subclass that has its own must run alone."""
    ours = (
        getattr(getattr(method, step, None), "__func__", None) is getattr(BagOfWords, step)
        for step in _STEPS_OF_THE_PASS
    )
    return isinstance(method, BagOfWords) and method.has_k and all(ours)


def curves(
    job: Job, methods: dict[str, BagOfWords], described: Sequence[Any], cache: Cache, progress: Progress
) -> Iterator[tuple[str, Outcome]]:
    """Yield each method's name and outcome."""
    by_solver: dict[Any, dict[str, BagOfWords]] = defaultdict(dict)
    for name, method in methods.items():
        by_solver[method.parameters.solver][name] = method
    for solver, some in by_solver.items():
        words = WordCounts(job, described, solver, cache)
        yield from _curves(job, some, words, lambda share: progress(share / len(by_solver)))


def _curves(
    job: Job, methods: dict[str, BagOfWords], words: WordCounts, progress: Progress
) -> Iterator[tuple[str, Outcome]]:
    alike = defaultdict(list)  # ED-M and ED-C need the same distances
    for name, method in methods.items():
        recipes = tuple(tuple(method.at(K).dictionaries(K, job.training.seed)) for K in job.points)
        alike[recipes, method.join == "pool", method.parameters.histogram].append(name)
    everything = sorted({each for recipes, *_ in alike for recipe in recipes for each in recipe})
    pools = [recipe for recipes, pooled, _ in alike if pooled for recipe in recipes]
    words.compute(everything, pools, lambda share: progress(share * _DICTIONARY_SHARE))

    def points() -> Iterator[_Point]:
        for (recipes, pooled, _), names in alike.items():
            summed: Recipe = ()
            after: SimpleQueue[Any] = SimpleQueue()
            for K, recipe in zip(job.points, recipes, strict=True):
                grows = not pooled and len(recipe) > len(summed) and recipe[: len(summed)] == summed
                before, after = after if grows else SimpleQueue(), SimpleQueue()
                yield _Point({name: methods[name].at(K) for name in names}, recipe, grows * len(summed), before, after)
                summed = recipe

    n_jobs, rows = job.training.n_jobs, defaultdict(list)
    entries = joblib.effective_n_jobs(n_jobs or -1) * len(job.train) * (len(job.train) + len(job.test))
    outer, inner = (n_jobs, 1) if entries <= _MOST_ENTRIES else (1, n_jobs)
    job = replace(job, training=replace(job.training, n_jobs=inner))
    _ = job.training.folds  # drawn once, before the threads start
    for found in in_threads(partial(_solve_point, job, words), points(), outer):
        progress((1 - _DICTIONARY_SHARE) / len(alike) / len(job.points))
        for name, row in found.items():
            rows[name].append(row)
            if len(rows[name]) == len(job.points):
                yield name, Outcome.of(rows[name])


def _solve_point(job: Job, words: WordCounts, point: _Point) -> dict[str, _Row]:
    method, distances = next(iter(point.methods.values())), None
    try:
        distances = _distances(job, words, point, method)
    finally:  # even after an error, the next point must not be left waiting
        point.after.put(distances)
    *parts, seconds = distances
    spent = {**words.seconds(point.recipe, method.join == "pool"), "kernel": seconds}
    return {
        name: _classify(job, each, spent, *(_kernel(each, part, len(point.recipe)) for part in parts))
        for name, each in point.methods.items()
    }


def _kernel(method: BagOfWords, distance: np.ndarray, n_dictionaries: int) -> np.ndarray:
    ours = getattr(method.kernel, "__func__", None) is BagOfWords.kernel  # another may work in place
    return method.kernel(distance if ours else distance.copy(), n_dictionaries)


def _distances(job: Job, words: WordCounts, point: _Point, method: BagOfWords) -> tuple[np.ndarray, np.ndarray, float]:
    """Distances among training images, from test images to them, and their cost so far."""
    start, n_jobs = _clock(job), job.training.n_jobs
    new = words.counts(point.recipe[point.n_summed :], method.join == "pool")
    known = [counts[job.train] for counts in new]
    train = method.distance(known, None, n_jobs)
    test = method.distance((counts[job.test] for counts in new), known, n_jobs)
    if not point.n_summed:
        return train, test, _clock(job) - start
    train_before, test_before, seconds = point.before.get()
    train += train_before
    test += test_before
    return train, test, seconds + _clock(job) - start


def _classify(job: Job, method: BagOfWords, spent: Seconds, train: np.ndarray, test: np.ndarray) -> _Row:
    start, training = _clock(job), job.training
    C = method.choose_C(train, training)
    predicted = svm.train(train, training.y, C).scores(test).argmax(axis=1)
    seconds = spent | {"svm": _clock(job) - start}
    return predicted, svm.held_out_accuracy(train, training.y, C, training.folds, training.n_jobs), seconds


def _clock(job: Job) -> float:
    """Core-seconds of this point's work alone. If it has one thread, other points may be running beside it."""
    return time.thread_time() if job.training.n_jobs == 1 else time.process_time()
