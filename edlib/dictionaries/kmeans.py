"""k-means and k-means++: Lloyd's algorithm on growing samples, in integers.

Early steps only move the centres roughly, so they need few points; the last ones settle them and get many.
Centres are rounded to the descriptors' 8-bit grid, which keeps every distance exact.

The solver "fast" takes a few steps, and ends about 1% above the inertia of a converged run. "auto" takes enough to
converge where k is small, and is "fast" elsewhere: a step's cost grows with k².
"""

import warnings
from collections.abc import Sequence
from typing import Literal

import numpy as np

from edlib._fast.kmeans import BLOCK, lloyd, spread_seeds
from edlib._fast.nearest import Points
from edlib.errors import InputError

MAX_K = 4096
MAX_WORDS = 600_000
Init = Literal["uniform", "k-means++"]
Solver = Literal["auto", "fast", "sklearn"]
DEFAULT_SOLVER: Solver = "auto"
LARGEST_CONVERGED_K = 100

_SEEDING_POINTS_PER_CENTER = 8
# Stretches of (steps, points for each centre, momentum). Lloyd's last hundreds of steps drift one way; momentum
# covers that ground in tens, and plain steps then settle the centres.
_Schedule = Sequence[tuple[int, int, float]]
_QUICK: _Schedule = [(8, 24, 0), (6, 48, 0), (2, 96, 0), (1, 256, 0)]
_THOROUGH: _Schedule = [
    (4, 24, 0),
    (60, 64, 0.7),
    (24, 128, 0.7),
    (12, 256, 0.7),
    (1, 512, 0),
    (1, 1024, 0),
    (1, 2200, 0),
]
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
    centers = seed_words(points, k, init, rng)
    schedule = _THOROUGH if solver == "auto" and k <= LARGEST_CONVERGED_K else _QUICK
    steps, sizes, momenta = map(np.array, zip(*schedule, strict=True))
    blocks, momenta = np.repeat(sizes * max(k, _SMALL_K) // BLOCK, steps), np.repeat(momenta.astype(float), steps)
    first = rng.integers(-(-len(points.rows) // BLOCK))
    lloyd(points.rows, points.tiles, points.terms, centers, first, blocks, momenta)
    return centers


def seed_words(points: Points, k: int, init: Init, rng: np.random.Generator) -> np.ndarray:
    """The words that "auto" and "fast" start from, drawn from a sample."""
    n = len(points.rows)
    sample = points.rows[rng.choice(n, min(n, _SEEDING_POINTS_PER_CENTER * max(k, _SMALL_K)), replace=False)]
    return sample[np.arange(k) % len(sample)] if init == "uniform" else spread_seeds(sample, rng.random(k))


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
