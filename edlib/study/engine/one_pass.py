"""All of Fig. 1 for one split, from one set of dictionaries.

The χ² distance is a sum over dictionaries, so a method whose dictionaries grow with K only adds the new ones.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeGuard

import numpy as np

from edlib import svm
from edlib.methods.bag_of_words import BagOfWords
from edlib.methods.base import Method
from edlib.study.engine.cache import Cache
from edlib.study.engine.job import Job, Outcome, Progress
from edlib.study.engine.word_counts import Recipe, WordCounts
from edlib.timing import Seconds, stage, stopwatch

_DICTIONARY_SHARE = 0.75  # of a job's time, roughly: only the progress bar reads it
_STEPS_OF_THE_PASS = ("fit", "scores", "assess", "distance", "_counts")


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

    for (recipes, *_), names in alike.items():
        rows = defaultdict(list)
        for K, (recipe, train, test, seconds) in zip(
            job.points, _distances(job, words, recipes, methods[names[0]]), strict=True
        ):
            for name in names:
                method = methods[name].at(K)
                kernels = (method.kernel(part.copy(), len(recipe)) for part in (train, test))  # it may work in place
                rows[name].append(_classify(job, method, seconds, *kernels))
            progress((1 - _DICTIONARY_SHARE) / len(alike) / len(recipes))
        for name in names:
            yield name, Outcome.of(rows[name])


def _distances(
    job: Job, words: WordCounts, recipes: Sequence[Recipe], method: BagOfWords
) -> Iterator[tuple[Recipe, np.ndarray, np.ndarray, Seconds]]:
    """For each recipe: distances among training images, from test images to them, and the cost so far."""
    pooled, n_jobs = method.join == "pool", job.training.n_jobs
    summed: Recipe = ()
    for recipe in recipes:
        if pooled or not summed or len(recipe) <= len(summed) or recipe[: len(summed)] != summed:
            summed, spent = (), 0.0
            train, test = np.zeros((len(job.train),) * 2), np.zeros((len(job.test), len(job.train)))
        with stopwatch() as seconds, stage("kernel"):
            new = words.counts(recipe[len(summed) :], pooled)
            known = [counts[job.train] for counts in new]
            train += method.distance(known, None, n_jobs)
            test += method.distance((counts[job.test] for counts in new), known, n_jobs)
        summed, spent = recipe, spent + seconds["kernel"]
        yield recipe, train, test, {**words.seconds(recipe, pooled), "kernel": spent}


def _classify(
    job: Job, method: BagOfWords, spent: Seconds, train: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, float, Seconds]:
    training = job.training
    with stopwatch() as seconds, stage("svm"):
        C = method.choose_C(train, training)
        predicted = svm.train(train, training.y, C).scores(test).argmax(axis=1)
    return predicted, svm.held_out_accuracy(train, training.y, C, training.folds, training.n_jobs), spent | seconds
