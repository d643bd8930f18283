"""k-means and k-means++: Lloyd's algorithm on growing samples, in integers.

Early steps only move the centres roughly, so they need few points; the last ones settle them and get many.
Centres are rounded to the descriptors' 8-bit grid, which keeps every distance exact.
"""

import warnings
from collections.abc import Sequence

import numpy as np

from edlib.compiled import compiled
from edlib.errors import InputError
from edlib.nearest import TILE, Points, search
from edlib.options import Init, Solver

_SEEDING_POINTS_PER_CENTER = 8
_POINTS_PER_CENTER = np.array([24] * 8 + [48] * 6 + [96] * 2 + [256])  # one entry for each step
_SMALL_K = 32  # a smaller k gets the samples of this one: they cost next to nothing


def shuffled(descriptors: Sequence[np.ndarray], seed: int) -> Points:
    """The training images' descriptors in random order, so that any slice is a fair sample."""
    rows = np.concatenate(descriptors)
    if not len(rows):
        raise InputError("the training images have no descriptors: keypoint SIFT needs corners or blobs")
    return Points(rows[np.random.default_rng(seed).permutation(len(rows))])


def learn_words(
    points: Points, k: int, seed: Sequence[int], init: Init = "k-means++", solver: Solver = "fast"
) -> np.ndarray:
    """A dictionary of k words, (k, d) uint8, for `shuffled` points. It depends on (seed, k) and no other k.

    With fewer than k distinct points some words repeat, and the later copies are never used.

    >>> points = shuffled([np.array([[0], [2], [100], [104]], np.uint8)], seed=0)
    >>> sorted(learn_words(points, 2, seed=[0]).ravel().tolist())
    [1, 102]
    """
    rng = np.random.default_rng([*seed, k])
    if solver == "sklearn":
        return _converged(points.rows, k, init, rng)
    n, share = len(points.rows), max(k, _SMALL_K)
    sample = points.rows[rng.choice(n, min(n, _SEEDING_POINTS_PER_CENTER * share), replace=False)]
    centers = sample[np.arange(k) % len(sample)] if init == "uniform" else _spread_seeds(sample, rng.random(k))
    first_tile = rng.integers(len(points.tiles))
    lloyd(points.rows, points.tiles, points.terms, centers, first_tile, _POINTS_PER_CENTER * share // TILE)
    return centers


@compiled
def _spread_seeds(sample: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """k-means++: draw each seed with odds in proportion to its squared distance from the seeds so far."""
    seeds = np.empty((len(draws), sample.shape[1]), np.uint8)
    odds = np.ones(len(sample), np.int64)
    for index in range(len(seeds)):
        running = np.cumsum(odds)
        chosen = int(np.searchsorted(running, int(draws[index] * running[-1]), side="right"))
        seed = sample[min(chosen, len(sample) - 1)]
        seeds[index] = seed
        for i in range(len(sample)):
            distance = np.int32(0)
            for j in range(len(seed)):
                gap = np.int16(np.int16(sample[i, j]) - np.int16(seed[j]))
                distance = np.int32(distance + np.int32(gap) * np.int32(gap))
            odds[i] = min(odds[i], distance) if index else distance
    return seeds


@compiled
def lloyd(
    rows: np.ndarray, tiles: np.ndarray, terms: np.ndarray, centers: np.ndarray, at: int, steps: np.ndarray
) -> None:
    """In each step, move `centers` to the means of their points among the next `steps[i]` tiles."""
    k, d = centers.shape
    for step in steps:
        sums, counts = np.zeros((k, d), np.uint32), np.zeros(k, np.int64)
        left = min(step, len(tiles))
        while left:  # twice when the slice wraps round the end
            stop = min(at + left, len(tiles))
            words, _ = search(tiles[at:stop], terms[at:stop], centers)
            batch = rows[at * TILE : stop * TILE]
            for i in range(len(batch)):
                counts[words[i]] += 1
                total = sums[words[i]]
                for j in range(d):
                    total[j] += batch[i, j]
            left, at = left - (stop - at), stop % len(tiles)
        for word in range(k):
            spare = rows[(at * TILE + word) % len(rows)]  # an unused word starts again from a random point
            for j in range(d):
                centers[word, j] = int(sums[word, j] / counts[word] + 0.5) if counts[word] else spare[j]


def _converged(rows: np.ndarray, k: int, init: Init, rng: np.random.Generator) -> np.ndarray:
    """The reference: scikit-learn's KMeans on all the points, until it converges."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    start = "random" if init == "uniform" else init
    model = KMeans(min(k, len(rows)), init=start, n_init=1, random_state=rng.integers(2**32))
    # With more threads, its sums would depend on their number.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(rows.astype(np.float32))
    return np.resize(np.rint(model.cluster_centers_).astype(np.uint8), (k, rows.shape[1]))
