"""Learn and apply each dictionary of a job once, however many methods and points use it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edlib._fast.nearest import Points
from edlib.dictionaries.histograms import Bags, Pool
from edlib.dictionaries.kmeans import shuffled
from edlib.methods.bag_of_words import Channel, pack_sparse, unpack_sparse
from edlib.methods.base import Arrays
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.study.engine.job import Job, Progress
from edlib.threads import in_threads
from edlib.timing import Seconds

Found = tuple[np.ndarray, np.ndarray]  # each descriptor's nearest word, and its distance
Recipe = tuple[Channel, ...]  # the dictionaries merged in one pooled histogram


@dataclass
class WordCounts:
    """Histograms of all the dataset's images, in dictionaries that saw only the job's training images."""

    job: Job
    described: list[Arrays]
    cache: Cache

    def __post_init__(self) -> None:
        self.entries: dict[Channel, Arrays] = {}
        self.pooled: dict[Recipe, Arrays] = {}
        code = source_fingerprint(__name__)
        training = self.job.training
        self._key = key(code, self.job.digest, self.job.train, training.seed, training.options.solver)

    def compute(self, channels: list[Channel], pools: list[Recipe], progress: Progress) -> None:
        """Make ready `channels` and `pools`. Each pool's dictionaries are among `channels`."""
        self.entries = self._cached(channels)
        self.pooled = self._cached(pools)
        for nest in _nests([recipe for recipe in pools if recipe not in self.pooled]):
            pool, pooling = Pool(self._layout[0]), 0.0
            for size, (channel, found) in enumerate(self._search(list(nest[-1]), channels, progress), 1):
                start = time.thread_time()
                pool.add(*found, channel.k)
                pooling += time.thread_time() - start
                if (recipe := nest[-1][:size]) in nest:
                    self.pooled[recipe] = {**pack_sparse(pool.histograms()), "seconds": np.array(pooling)}
                    self.cache.put(key(self._key, recipe), self.pooled[recipe])
        for _ in self._search([c for c in channels if c not in self.entries], channels, progress):
            pass

    def counts(self, channels: list[Channel], pooled: bool) -> list[Any]:
        """One (images, words) array for each channel, or one for all when they are pooled."""
        if pooled:
            return [unpack_sparse(self.pooled[tuple(channels)])]
        return [self.entries[channel]["counts"] for channel in channels]

    def seconds(self, channels: list[Channel], pooled: bool) -> Seconds:
        """What these dictionaries alone cost when they were computed."""
        learn, encode = np.sum([self.entries[channel]["seconds"] for channel in channels], axis=0)
        learn += self.entries[channels[0]]["layout seconds"]
        return {"learn": learn, "encode": encode + (self.pooled[tuple(channels)]["seconds"] if pooled else 0)}

    def _cached(self, names: list[Any]) -> dict[Any, Arrays]:
        entries = in_threads(lambda name: self.cache.get(key(self._key, name)), names, self.job.training.n_jobs)
        return {name: entry for name, entry in zip(names, entries, strict=True) if entry is not None}

    @cached_property
    def _layout(self) -> tuple[Bags, Points, float]:
        """All descriptors, the training ones shuffled, and the time it took to lay them out."""
        start, descriptors = time.thread_time(), [image["descriptors"] for image in self.described]
        points = shuffled([descriptors[i] for i in self.job.train], self.job.training.seed)
        return Bags(descriptors), points, time.thread_time() - start

    def _search(
        self, channels: list[Channel], everything: list[Channel], progress: Progress
    ) -> Iterator[tuple[Channel, Found]]:
        """Yield each channel with its nearest words and distances. New ones are learnt and stored."""
        if not channels:
            return
        (bags, points, layout), total = self._layout, sum(channel.k for channel in everything)

        def search(channel: Channel) -> Found:
            if channel in self.entries:
                return bags.points.nearest(self.entries[channel]["centers"])
            start = time.thread_time()
            centers = channel.learn(points, self.job.training)
            learnt = time.thread_time()
            words, distances = bags.points.nearest(centers)
            counts = bags.count(words, channel.k)
            seconds = np.array([learnt - start, time.thread_time() - learnt])
            entry = {
                "centers": centers,
                "counts": counts,
                "seconds": seconds,
                "layout seconds": np.array(layout),
            }
            self.entries[channel] = entry
            self.cache.put(key(self._key, channel), entry)
            return words, distances

        for channel, found in zip(channels, in_threads(search, channels, self.job.training.n_jobs), strict=True):
            progress(channel.k / total)
            yield channel, found


def _nests(recipes: list[Recipe]) -> list[list[Recipe]]:
    """Group recipes that each begin with the one before, so that one running minimum serves the group."""
    nests: list[list[Recipe]] = []
    for recipe in recipes:
        if nests and recipe[: len(nests[-1][-1])] == nests[-1][-1]:
            nests[-1].append(recipe)
        else:
            nests.append([recipe])
    return nests
