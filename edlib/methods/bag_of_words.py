"""The methods built on k-means. They differ only in which dictionaries they use and how they join them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from edlib import svm
from edlib._fast.chi2 import chi2_distance
from edlib._fast.nearest import Points
from edlib.descriptors.sift import Patches
from edlib.dictionaries.histograms import Bags, Pool, frequencies
from edlib.dictionaries.kmeans import learn_words, shuffled
from edlib.kernels import kernel_from_distance
from edlib.methods.base import Arrays, Method, Training
from edlib.options import Init, Options
from edlib.threads import in_threads


class Channel(NamedTuple):
    """Names a dictionary: its size, its seeding, and which draw it is among those of that size."""

    k: int
    init: Init = "k-means++"
    draw: int = 0

    def learn(self, points: Points, training: Training) -> np.ndarray:
        return learn_words(points, self.k, [training.seed, self.draw], self.init, training.options.solver)


@dataclass(frozen=True)
class BagOfWords(Method):
    """`channels(K, options, seed)` lists the dictionaries at the point K of Fig. 1, and `join` combines them:

    "mean" averages their kernels (Eq. 2); "concatenate" takes Eq. 1 of their histograms end to end; "pool"
    takes Eq. 1 of one histogram over all their words.
    """

    channels: Callable[[int, Options, int], list[Channel]]
    join: Literal["mean", "concatenate", "pool"] = "mean"
    reads: tuple[str, ...] = ("solver", "histogram", "C", "inner_folds")

    def kernel(self, distance: np.ndarray, n_channels: int) -> np.ndarray:
        """The kernel, from the χ² distance summed over the channels."""
        return kernel_from_distance(distance, n_channels if self.join == "mean" else 1)

    def fit(self, described: Sequence[Patches], training: Training) -> Arrays:
        options, n_jobs = training.options, training.n_jobs
        channels = self.channels(options.k_max, options, training.seed)
        dictionaries = _learn(channels, described, training)
        counts = self._counts(described, dictionaries, n_jobs)
        kernel = self.kernel(distance(counts, None, options, n_jobs), len(channels))
        machine = svm.train(kernel, training.y, choose_C(kernel, training))
        support = np.flatnonzero(machine.weights.any(axis=1))
        return {
            "ks": np.array([channel.k for channel in channels]),
            "words": np.vstack(dictionaries),
            **self._pack([channel[support] for channel in counts]),
            **machine._replace(weights=machine.weights[support])._asdict(),
        }

    def scores(self, model: Arrays, described: Sequence[Patches], options: Options, n_jobs: int | None) -> np.ndarray:
        counts = self._counts(described, np.split(model["words"], np.cumsum(model["ks"])[:-1]), n_jobs)
        kernel = self.kernel(distance(counts, self._unpack(model), options, n_jobs), len(model["ks"]))
        return svm.Machine(model["weights"], model["offsets"], model["pairs"]).scores(kernel)

    def _counts(self, described: Sequence[Patches], dictionaries: list[np.ndarray], n_jobs: int | None) -> list[Any]:
        bags = Bags([image["descriptors"] for image in described])
        if self.join != "pool":
            return list(in_threads(bags.histograms, dictionaries, n_jobs))
        pool = Pool(bags)
        for centers, found in zip(dictionaries, in_threads(bags.points.nearest, dictionaries, n_jobs), strict=True):
            pool.add(*found, len(centers))
        return [pool.histograms()]

    def _pack(self, counts: list[Any]) -> Arrays:
        return pack_sparse(counts[0]) if self.join == "pool" else {"counts": np.hstack(counts)}

    def _unpack(self, model: Arrays) -> list[Any]:
        if self.join == "pool":
            return [unpack_sparse(model)]
        return np.hsplit(model["counts"], np.cumsum(model["ks"])[:-1])


def _learn(channels: list[Channel], described: Sequence[Patches], training: Training) -> list[np.ndarray]:
    points = shuffled([image["descriptors"] for image in described], training.seed)
    return list(in_threads(lambda channel: channel.learn(points, training), channels, training.n_jobs))


def distance(X: Iterable[Any], Y: Iterable[Any] | None, options: Options, n_jobs: int | None) -> np.ndarray:
    """The χ² distance summed over channels, from each channel's counts."""

    def histograms(channels: Iterable[Any]) -> Iterator[Any]:
        return map(frequencies, channels) if options.histogram == "frequencies" else iter(channels)

    return chi2_distance(histograms(X), None if Y is None else histograms(Y), n_jobs=n_jobs)


def choose_C(kernel: np.ndarray, training: Training) -> float:
    """The SVM's C: as given, or by cross-validation within the training images."""
    C = training.options.C
    return svm.best_C(kernel, training.y, training.folds, training.n_jobs) if C == "auto" else C


def pack_sparse(counts: sparse.csr_array) -> Arrays:
    return {
        "counts": counts.data,
        "bins": counts.indices,
        "starts": counts.indptr,
        "shape": np.array(counts.shape),
    }


def unpack_sparse(arrays: Arrays) -> sparse.csr_array:
    counts = sparse.csr_array((arrays["counts"], arrays["bins"], arrays["starts"]), tuple(arrays["shape"]))
    counts.check_format()
    return counts
