"""ED-M with ScSPM's spatial pyramid, and ScSPM without it, so that the audit can compare like with like."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edlib import svm
from edlib.descriptors import Descriptor, Patches
from edlib.dictionaries.histograms import Bags
from edlib.dictionaries.kmeans import shuffled
from edlib.methods.base import Method
from edlib.methods.paper import EDM
from edlib.methods.scspm import PYRAMID, ScSPM
from edlib.threads import in_threads
from edlib.training import Training


class FlatScSPM(ScSPM):
    pyramid = (1,)


class _Model(NamedTuple):
    words: list[np.ndarray]
    counts: list[np.ndarray]
    machine: svm.Machine


class PyramidEDM(Method):
    """A word has a bin in each cell of the pyramid, and each level weighs the same. With one k it is k-means++."""

    Parameters = EDM.Parameters  # type: ignore[assignment]

    def fit(self, described: Sequence[Patches], training: Training) -> _Model:
        plain, seed, n_jobs = self._plain(), training.seed, training.n_jobs
        points, dictionaries = (
            shuffled([image.rows for image in described], seed),
            plain.dictionaries(self.parameters.k_max, seed),
        )
        words = list(in_threads(lambda each: each.learn(points, seed, self.parameters.solver), dictionaries, n_jobs))
        counts = list(pyramid_counts(described, words, n_jobs))
        kernel = plain.kernel(plain.distance(counts, None, n_jobs), len(words))
        return _Model(words, counts, svm.train(kernel, training.y, plain.choose_C(kernel, training)))

    def scores(self, model: _Model, described: Sequence[Patches], n_jobs: int | None) -> np.ndarray:
        plain, counts = self._plain(), list(pyramid_counts(described, model.words, n_jobs))
        return model.machine.scores(plain.kernel(plain.distance(counts, model.counts, n_jobs), len(model.words)))

    def _plain(self) -> EDM:
        return EDM(**dict(self.parameters))

    def _default_descriptor(self) -> Descriptor:
        return self.parameters.sift()


def pyramid_counts(described: Sequence[Patches], words: list[np.ndarray], n_jobs: int | None) -> Iterator[np.ndarray]:
    """For each dictionary, (images, cells × k) counts. Cells go level by level and row by row, as in ScSPM."""
    bags, places = Bags([image.rows for image in described]), np.vstack([image.places for image in described])
    cells = {
        side: np.minimum(places * side, side - 1).astype(np.int32) @ np.array([1, side], np.int32) for side in PYRAMID
    }

    def count(centers: np.ndarray) -> np.ndarray:
        nearest, k = bags.points.nearest(centers)[0], len(centers)
        return np.hstack([bags.count(cell * k + nearest, side * side * k) for side, cell in cells.items()])

    return in_threads(count, words, n_jobs)
