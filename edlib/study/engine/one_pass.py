"""All of Fig. 1 for one split, from one set of dictionaries.

The χ² distance is a sum over channels, so a method whose channels grow with K only adds the new ones.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from edlib import svm
from edlib.methods.bag_of_words import BagOfWords, Channel, choose_C, distance
from edlib.methods.base import Arrays
from edlib.study.engine.cache import Cache
from edlib.study.engine.job import Job, Progress, outcome
from edlib.study.engine.word_counts import WordCounts
from edlib.timing import Seconds, stage, stopwatch

_DICTIONARY_SHARE = 0.75  # of a job's time, roughly: only the progress bar reads it


def curves(
    job: Job, methods: dict[str, BagOfWords], described: list[Arrays], cache: Cache, progress: Progress
) -> Iterator[tuple[str, Arrays]]:
    """Yield each method's name and outcome."""
    alike = defaultdict(list)  # ED-M and ED-C need the same distances
    for name, method in methods.items():
        alike[tuple(map(tuple, job.channels(method))), method.join == "pool"].append(name)
    everything = sorted({channel for recipes, _ in alike for recipe in recipes for channel in recipe})
    pools = [recipe for recipes, pooled in alike if pooled for recipe in recipes]
    words = WordCounts(job, described, cache)
    words.compute(everything, pools, lambda share: progress(share * _DICTIONARY_SHARE))

    for (recipes, pooled), names in alike.items():
        rows = defaultdict(list)
        for recipe, train, test, seconds in _distances(job, words, list(map(list, recipes)), pooled):
            for name in names:
                kernels = (methods[name].kernel(part, len(recipe)) for part in (train, test))
                rows[name].append(_classify(job, seconds, *kernels))
            progress((1 - _DICTIONARY_SHARE) / len(alike) / len(recipes))
        for name in names:
            yield name, outcome(*map(list, zip(*rows[name], strict=True)))


def _distances(
    job: Job, words: WordCounts, recipes: list[list[Channel]], pooled: bool
) -> Iterator[tuple[list[Channel], np.ndarray, np.ndarray, Seconds]]:
    """For each recipe: distances among training images, from test images to them, and the cost so far."""
    options, n_jobs = job.training.options, job.training.n_jobs
    summed: list[Channel] = []
    for recipe in recipes:
        if pooled or not summed or len(recipe) <= len(summed) or recipe[: len(summed)] != summed:
            summed, spent = [], 0.0
            train, test = np.zeros((len(job.train),) * 2), np.zeros((len(job.test), len(job.train)))
        with stopwatch() as seconds, stage("kernel"):
            new = words.counts(recipe[len(summed) :], pooled)
            known = [counts[job.train] for counts in new]
            train += distance(known, None, options, n_jobs)
            test += distance((counts[job.test] for counts in new), known, options, n_jobs)
        summed, spent = recipe, spent + seconds["kernel"]
        yield recipe, train, test, {**words.seconds(recipe, pooled), "kernel": spent}


def _classify(job: Job, spent: Seconds, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, float, Seconds]:
    training = job.training
    with stopwatch() as seconds, stage("svm"):
        C = choose_C(train, training)
        predicted = svm.train(train, training.y, C).scores(test).argmax(axis=1)
    return (
        predicted,
        svm.held_out_accuracy(train, training.y, C, training.folds, training.n_jobs),
        spent | seconds,
    )
