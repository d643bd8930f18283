"""Learn and apply each dictionary of a job once, however many methods and points use it."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from edlib._fast.nearest import Found, Points
from edlib.dictionaries.byte_scale import ByteScale, checked_bags
from edlib.dictionaries.histograms import Bags, Pool, pack_sparse, unpack_sparse
from edlib.dictionaries.kmeans import Solver, shuffled
from edlib.methods.bag_of_words import Dictionary
from edlib.stored import Arrays
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.study.engine.job import Job, Progress
from edlib.threads import in_threads
from edlib.timing import Seconds

Recipe = tuple[Dictionary, ...]  # the dictionaries of a method at one point K


class Applied(NamedTuple):
    """One dictionary, with every image's histogram in it."""

    centers: np.ndarray
    counts: np.ndarray
    seconds: np.ndarray  # to learn it, to apply it, and to lay out the descriptors, which dictionaries share


class Pooled(NamedTuple):
    counts: sparse.csr_array
    seconds: float


class WordCounts:
    """Histograms of all the dataset's images, in dictionaries that saw only the job's training images."""

    def __init__(self, job: Job, described: Sequence[Any], solver: Solver, cache: Cache) -> None:
        self.job, self.described, self.solver, self.cache = job, described, solver, cache
        self.applied: dict[Dictionary, Applied] = {}
        self.pooled: dict[Recipe, Pooled] = {}
        self._key = key(source_fingerprint(__name__), job.digest, job.train, job.training.seed, solver)

    def compute(self, dictionaries: list[Dictionary], pools: list[Recipe], progress: Progress) -> None:
        """Make ready `dictionaries` and `pools`. Each pool's dictionaries are among the former."""
        self.applied = {name: Applied(**entry) for name, entry in self._cached(dictionaries)}
        self.pooled = {
            name: Pooled(unpack_sparse(entry), float(entry["seconds"])) for name, entry in self._cached(pools)
        }
        for nest in _nests([recipe for recipe in pools if recipe not in self.pooled]):
            pool, pooling = Pool(self._layout[0]), 0.0
            for size, (dictionary, found) in enumerate(self._search(nest[-1], dictionaries, progress), 1):
                start = time.thread_time()
                pool.add(*found, dictionary.k)
                pooling += time.thread_time() - start
                if (recipe := nest[-1][:size]) in nest:
                    self.pooled[recipe] = Pooled(counts := pool.histograms(), pooling)
                    self.cache.put(
                        key(self._key, recipe), {**pack_sparse(counts), **_narrow(counts), "seconds": pooling}
                    )
        for _ in self._search([each for each in dictionaries if each not in self.applied], dictionaries, progress):
            pass

    def counts(self, recipe: Recipe, pooled: bool) -> list[Any]:
        """One (images, words) array for each dictionary, or one for all when they are pooled."""
        return [self.pooled[recipe].counts] if pooled else [self.applied[each].counts for each in recipe]

    def seconds(self, recipe: Recipe, pooled: bool) -> Seconds:
        """What these dictionaries alone cost when they were computed."""
        learn, encode, layout = np.transpose([self.applied[each].seconds for each in recipe])
        return {
            "learn": learn.sum() + layout[0],
            "encode": encode.sum() + (self.pooled[recipe].seconds if pooled else 0),
        }

    def _cached(self, names: list[Any]) -> list[tuple[Any, Any]]:
        entries = in_threads(lambda name: self.cache.get(key(self._key, name)), names, self.job.training.n_jobs)
        return [(name, entry) for name, entry in zip(names, entries, strict=True) if entry is not None]

    @cached_property
    def _layout(self) -> tuple[Bags, Points, float]:
        """All descriptors, the training ones shuffled, and the time it took to lay them out."""
        start, bags = time.thread_time(), checked_bags(self.described)
        bags = ByteScale.of([bags[i] for i in self.job.train]).apply(bags)
        points = shuffled([bags[i] for i in self.job.train], self.job.training.seed)
        return Bags(bags), points, time.thread_time() - start

    def _search(
        self, dictionaries: Sequence[Dictionary], everything: list[Dictionary], progress: Progress
    ) -> Iterator[tuple[Dictionary, Found]]:
        """Yield each dictionary with its nearest words and distances. New ones are learnt and stored."""
        if not dictionaries:
            return
        (bags, points, layout), total = self._layout, sum(each.k for each in everything)

        def search(dictionary: Dictionary) -> Found:
            if dictionary in self.applied:
                return bags.points.nearest(self.applied[dictionary].centers)
            start = time.thread_time()
            centers = dictionary.learn(points, self.job.training.seed, self.solver)
            learnt = time.thread_time()
            words, distances = bags.points.nearest(centers)
            counts = bags.count(words, dictionary.k)
            self.applied[dictionary] = Applied(
                centers, counts, np.array([learnt - start, time.thread_time() - learnt, layout])
            )
            self.cache.put(key(self._key, dictionary), self.applied[dictionary]._asdict())
            return words, distances

        for dictionary, found in zip(
            dictionaries, in_threads(search, dictionaries, self.job.training.n_jobs), strict=True
        ):
            progress(dictionary.k / total)
            yield dictionary, found


def _narrow(counts: sparse.csr_array) -> Arrays:
    """The two long arrays of `pack_sparse` in the smallest types that hold them, which the cache compresses sooner."""
    arrays = {"counts": counts.data, "bins": counts.indices}
    return {name: array.astype(np.min_scalar_type(array.max(initial=0))) for name, array in arrays.items()}


def _nests(recipes: list[Recipe]) -> list[list[Recipe]]:
    """Group recipes that each begin with the one before, so that one running minimum serves the group."""
    nests: list[list[Recipe]] = []
    for recipe in recipes:
        if nests and recipe[: len(nests[-1][-1])] == nests[-1][-1]:
            nests[-1].append(recipe)
        else:
            nests.append([recipe])
    return nests
