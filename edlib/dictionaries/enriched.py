"""The paper's Algorithm 1: a dictionary for every k, and each image's histogram in each."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from edlib.dictionaries.histograms import Bags, frequencies
from edlib.dictionaries.kmeans import learn_words, shuffled
from edlib.errors import InputError
from edlib.options import MAX_K, MAX_WORDS, Init, Options, Solver
from edlib.threads import in_threads

MAX_WIDTH = 16_384  # twice the squared distance between two rows of bytes must fit in 32 bits


class EnrichedDictionary(TransformerMixin, BaseEstimator):
    """Learn one k-means dictionary for each k in `ks`.

    Parameters
    ----------
    ks : distinct dictionary sizes; the paper's 2..350 by default.
    init : "k-means++" or "uniform" seeds.
    solver : "fast" (Lloyd on growing samples) or "sklearn" (`KMeans` until it converges).
    random_state : a dictionary depends on this and on its own k only.
    n_jobs : threads; None uses every core. The words do not depend on it.

    Attributes
    ----------
    centers_ : dict from k to its words, (k, d) uint8.

    >>> bags = [np.array([[0], [1], [1], [9]], np.uint8), np.array([[8], [9]], np.uint8)]
    >>> EnrichedDictionary(ks=[2, 3], random_state=0).fit_transform(bags).sum(axis=1).tolist()
    [2.0, 2.0]
    """

    def __init__(
        self,
        ks: Sequence[int] | None = None,
        *,
        init: Init = "k-means++",
        solver: Solver = "fast",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.ks = ks
        self.init = init
        self.solver = solver
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, descriptors: Iterable[np.ndarray], y: Any = None) -> Self:
        """Learn from the training images' descriptors: one (n_i, d) uint8 array for each image."""
        ks = self._checked_ks()
        if self.init not in get_args(Init):
            raise InputError(f"init: got {self.init!r}. Allowed: {', '.join(get_args(Init))}")
        Options.checked({"solver": self.solver})
        seed = as_seed(self.random_state)
        points = shuffled(_checked_bags(descriptors), seed)
        words = in_threads(lambda k: learn_words(points, k, [seed, 0], self.init, self.solver), ks, self.n_jobs)
        self.centers_ = dict(zip(ks, words, strict=True))
        self.n_features_in_ = points.rows.shape[1]
        return self

    def transform(self, descriptors: Iterable[np.ndarray]) -> np.ndarray:
        """(n_images, sum(ks)) float32: the histograms in the order of `ks`, each summing to 1."""
        check_is_fitted(self)
        bags = Bags(_checked_bags(descriptors, self.n_features_in_))
        histograms, start = np.empty((len(bags.sizes), sum(self.centers_)), np.float32), 0
        for part in in_threads(lambda c: frequencies(bags.histograms(c)), self.centers_.values(), self.n_jobs):
            histograms[:, start : start + part.shape[1]] = part
            start += part.shape[1]
        return histograms

    def _checked_ks(self) -> list[int]:
        ks: list[Any] = np.ravel(range(2, 351) if self.ks is None else self.ks).tolist()
        in_range = all(isinstance(k, int) and 1 <= k <= MAX_K for k in ks)
        if not (ks and in_range and len(set(ks)) == len(ks) and sum(ks) <= MAX_WORDS):
            allowed = f"distinct whole numbers from 1 to {MAX_K}, summing to at most {MAX_WORDS:,}"
            raise InputError(f"ks: got {self.ks!r}. Allowed: {allowed}")
        return ks


def as_seed(random_state: int | np.random.RandomState | None) -> int:
    """scikit-learn's `random_state` as one integer."""
    generator = check_random_state(random_state)
    return int(random_state) if isinstance(random_state, Integral) else int(generator.randint(2**31))


def _checked_bags(descriptors: Iterable[np.ndarray], width: int | None = None) -> list[np.ndarray]:
    bags = [np.asarray(bag) for bag in descriptors]
    if not bags:
        raise InputError("descriptors: got no images")
    for index, bag in enumerate(bags):
        if width is None and bag.ndim == 2:
            width = bag.shape[1]
        if bag.dtype != np.uint8 or bag.shape[1:] != (width,):
            allowed = f"one (n, {width or 'd'}) uint8 array for each image"
            raise InputError(f"descriptors[{index}]: got {bag.dtype} of shape {bag.shape}. Allowed: {allowed}")
    if not 0 < bags[0].shape[1] <= MAX_WIDTH:
        raise InputError(f"descriptors: got rows of {width:,} values. Allowed: 1 to {MAX_WIDTH:,}")
    return bags
