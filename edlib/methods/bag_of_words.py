"""What the methods built on k-means share. They differ only in which dictionaries they use and how they join them."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import scipy  # its parts load when they are first used
from pydantic import Field, model_validator

from edlib import svm
from edlib._fast.chi2 import chi2_distance
from edlib._fast.nearest import Points
from edlib.descriptors import Descriptor, sift
from edlib.dictionaries.byte_scale import ByteScale, checked_bags
from edlib.dictionaries.histograms import Bags, Pool, frequencies, pack_sparse, unpack_sparse
from edlib.dictionaries.kmeans import DEFAULT_SOLVER, MAX_K, MAX_WORDS, Init, Solver, learn_words, shuffled
from edlib.kernels import kernel_from_distance
from edlib.methods.base import Method
from edlib.parameters import Positive, Whole
from edlib.stored import Arrays, Stored
from edlib.threads import in_threads
from edlib.training import Training


class Dictionary(NamedTuple):
    """Names a dictionary: its size, its seeding, and which draw it is among those of that size."""

    k: int
    init: Init = "k-means++"
    draw: int = 0

    def learn(self, points: Points, seed: int, solver: Solver) -> np.ndarray:
        return learn_words(points, self.k, [seed, self.draw], self.init, solver)


@dataclass(frozen=True)
class WordsModel:
    """A fitted `BagOfWords`."""

    words: list[np.ndarray]  # (k, d) for each dictionary
    counts: list[Any]  # of the support vectors: (n, k) for each dictionary, or one sparse array for a pool
    machine: svm.Machine
    byte_scale: ByteScale

    def to_arrays(self) -> Arrays:
        counts = (
            pack_sparse(self.counts[0]) if scipy.sparse.issparse(self.counts[0]) else {"counts": np.hstack(self.counts)}
        )
        ks = np.array([len(words) for words in self.words])
        return {"ks": ks, "words": np.vstack(self.words), **counts, **self.machine._asdict()}


class BagOfWords(Method):
    """A subclass lists its `dictionaries`, and says how to `join` them.

    "mean" averages their kernels (Eq. 2). "concatenate" takes Eq. 1 of their histograms end to end. "pool" takes
    Eq. 1 of one histogram over all their words.
    """

    class Parameters(sift.SIFTParameters, Method.Parameters):
        k_min: Whole = Field(default=2, ge=2, le=MAX_K)
        k_max: Whole = Field(default=350, ge=2, le=MAX_K)
        k_step: Whole = Field(default=1, ge=1)
        solver: Solver = DEFAULT_SOLVER
        histogram: Literal["frequencies", "counts"] = "frequencies"
        C: Literal["auto"] | Positive = 1.0

        def ks(self, K: int) -> list[int]:
            """The paper's 𝒦 at the point K: every `k_step`-th size from `k_min`, and K itself.

            >>> BagOfWords.Parameters(k_step=3).ks(10)
            [2, 5, 8, 10]
            """
            return [*range(self.k_min, K, self.k_step), K]

        @model_validator(mode="after")
        def _check_ks(self) -> Self:
            if self.k_min > self.k_max:
                raise ValueError(f"k_min: must be at most k_max ({self.k_max}), got {self.k_min}")
            if (words := sum(self.ks(self.k_max))) > MAX_WORDS:
                raise ValueError(f"k_max: {words:,} words in all pass the limit of {MAX_WORDS:,}; raise k_step")
            return self

    join: ClassVar[Literal["mean", "concatenate", "pool"]] = "mean"
    most_training_images = svm.MAX_TRAINING_IMAGES

    @abstractmethod
    def dictionaries(self, K: int, seed: int) -> list[Dictionary]:
        """The dictionaries at the point K of Fig. 1."""

    def kernel(self, distance: np.ndarray, n_dictionaries: int) -> np.ndarray:
        """The kernel, from the χ² distance summed over the dictionaries."""
        return kernel_from_distance(distance, n_dictionaries if self.join == "mean" else 1)

    def distance(self, X: Iterable[Any], Y: Iterable[Any] | None, n_jobs: int | None) -> np.ndarray:
        """The χ² distance summed over dictionaries, from the counts in each."""

        def histograms(counts: Iterable[Any]) -> Iterator[Any]:
            return map(frequencies, counts) if self.parameters.histogram == "frequencies" else iter(counts)

        return chi2_distance(histograms(X), None if Y is None else histograms(Y), n_jobs=n_jobs)

    def choose_C(self, kernel: np.ndarray, training: Training) -> float:
        """The SVM's C: as given, or by cross-validation within the training images."""
        C = self.parameters.C
        return svm.best_C(kernel, training.y, training.folds, training.n_jobs) if C == "auto" else C

    def fit(self, described: Sequence[Any], training: Training) -> WordsModel:
        bags, seed, n_jobs = checked_bags(described), training.seed, training.n_jobs
        byte_scale, dictionaries = ByteScale.of(bags), self.dictionaries(self.parameters.k_max, seed)
        bags = byte_scale.apply(bags)
        points = shuffled(bags, seed)
        words = list(in_threads(lambda each: each.learn(points, seed, self.parameters.solver), dictionaries, n_jobs))
        counts = self._counts(Bags(bags), words, n_jobs)
        kernel = self.kernel(self.distance(counts, None, n_jobs), len(words))
        machine, support = svm.train(kernel, training.y, self.choose_C(kernel, training)).pruned()
        return WordsModel(words, [each[support] for each in counts], machine, byte_scale)

    def scores(self, model: WordsModel, described: Sequence[Any], n_jobs: int | None) -> np.ndarray:
        bags = model.byte_scale.apply(checked_bags(described, model.words[0].shape[1]))
        counts = self._counts(Bags(bags), model.words, n_jobs)
        return model.machine.scores(self.kernel(self.distance(counts, model.counts, n_jobs), len(model.words)))

    def restore(self, stored: Stored) -> WordsModel:
        machine, ks = svm.Machine.from_arrays(stored), stored.take("ks", np.integer, None)
        stored.require(0 < ks.min() <= ks.max() <= MAX_K, "ks is out of range")
        shape, ends = (len(machine.weights), int(ks.sum())), np.cumsum(ks)[:-1]
        words = np.split(stored.take("words", np.uint8, shape[1], sift.WIDTH), ends)
        if self.join == "pool":
            parts = {name: stored.take(name, np.integer, None) for name in ("counts", "bins", "starts", "shape")}
            stored.require(tuple(parts["shape"]) == shape and parts["counts"].min() > 0, "counts do not fit the words")
            return WordsModel(words, [unpack_sparse(parts)], machine, ByteScale(None))
        counts = stored.take("counts", np.unsignedinteger, *shape)
        return WordsModel(words, np.hsplit(counts, ends), machine, ByteScale(None))

    def _default_descriptor(self) -> Descriptor:
        return self.parameters.sift()

    def _counts(self, bags: Bags, dictionaries: list[np.ndarray], n_jobs: int | None) -> list[Any]:
        if self.join != "pool":
            return list(in_threads(bags.histograms, dictionaries, n_jobs))
        pool = Pool(bags)
        for centers, found in zip(dictionaries, in_threads(bags.points.nearest, dictionaries, n_jobs), strict=True):
            pool.add(*found, len(centers))
        return [pool.histograms()]
