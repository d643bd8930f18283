"""The paper's Algorithm 1: a dictionary for every k, and each image's histogram in each."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from edlib.dictionaries.byte_scale import ByteScale, checked_bags
from edlib.dictionaries.histograms import Bags, frequencies
from edlib.dictionaries.kmeans import DEFAULT_SOLVER, MAX_K, MAX_WORDS, Init, Solver, learn_words, shuffled
from edlib.errors import InputError
from edlib.threads import in_threads
from edlib.training import as_seed


class EnrichedDictionary(TransformerMixin, BaseEstimator):
    """Learn one k-means dictionary for each k in `ks`.

    Parameters
    ----------
    ks : sequence of int
        Distinct dictionary sizes; the paper's 2 to 350 by default.
    init : "k-means++" or "uniform"
        How the first words are drawn.
    solver : "auto", "fast" or "sklearn"
        "fast" is a few of Lloyd's steps on growing samples. "auto" goes on to convergence where k is at most 100.
        "sklearn" is scikit-learn's `KMeans`.
    random_state : int, RandomState or None
        A dictionary depends on this and on its own k only.
    n_jobs : int or None
        Threads; None uses every core. The words do not depend on it.

    Attributes
    ----------
    centers_ : dict
        From k to its words, (k, d) uint8.
    byte_scale_ : ByteScale
        How descriptors that are not uint8 are rounded to the bytes of `centers_`.

    Examples
    --------
    >>> bags = [np.array([[0], [1], [1], [9]], np.uint8), np.array([[8], [9]], np.uint8)]
    >>> EnrichedDictionary(ks=[2, 3], random_state=0).fit_transform(bags).sum(axis=1).tolist()
    [2.0, 2.0]
    """

    def __init__(
        self,
        ks: Sequence[int] | None = None,
        *,
        init: Init = "k-means++",
        solver: Solver = DEFAULT_SOLVER,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.ks = ks
        self.init = init
        self.solver = solver
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, descriptors: Iterable[np.ndarray], y: Any = None) -> Self:
        """Learn from the training images' descriptors: one (n_i, d) array for each image."""
        ks = self._checked_ks()
        for name, value, allowed in (("init", self.init, get_args(Init)), ("solver", self.solver, get_args(Solver))):
            if value not in allowed:
                raise InputError(f"{name}: got {value!r}. Allowed: {', '.join(allowed)}")
        seed, bags = as_seed(self.random_state), checked_bags(descriptors)
        self.byte_scale_ = ByteScale.of(bags)
        points = shuffled(self.byte_scale_.apply(bags), seed)
        words = in_threads(lambda k: learn_words(points, k, [seed, 0], self.init, self.solver), ks, self.n_jobs)
        self.centers_ = dict(zip(ks, words, strict=True))
        self.n_features_in_ = points.rows.shape[1]
        return self

    def transform(self, descriptors: Iterable[np.ndarray]) -> np.ndarray:
        """(n_images, sum(ks)) float32: the histograms in the order of `ks`, each summing to 1."""
        check_is_fitted(self)
        bags = Bags(self.byte_scale_.apply(checked_bags(descriptors, self.n_features_in_)))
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
