"""The SVM on a ready-made kernel, and cross-validation within the training images.

Labels here are integers 0..l−1. A trained machine is only arrays, so a model file needs no pickle.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from edlib._fast import smo
from edlib._fast.margins import weighted_sums
from edlib.errors import InputError
from edlib.stored import Stored
from edlib.threads import in_threads
from edlib.training import Folds

MAX_TRAINING_IMAGES = 20_000  # an exact kernel holds 8 bytes for each pair of them
_LARGEST = float(np.finfo(np.float32).max)  # the solver rounds the kernel to float32
AUTO_C = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


class Machine(NamedTuple):
    """An SVM for each of p `pairs` of classes, (p, 2): `weights` (training images, p) and `offsets` (p)."""

    weights: np.ndarray
    offsets: np.ndarray
    pairs: np.ndarray

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        """(n, l) from a kernel (n, training images): each class's votes, with the margins to break ties."""
        margins = weighted_sums(*(np.ascontiguousarray(each, float) for each in (kernel, self.weights))) + self.offsets
        votes, strength = np.zeros((2, len(kernel), self.pairs.max() + 1))
        for (first, second), margin in zip(self.pairs, margins.T, strict=True):
            votes[:, first] += margin >= 0
            votes[:, second] += margin < 0
            strength[:, first] += margin
            strength[:, second] -= margin
        return votes + strength / (3 * (np.abs(strength) + 1))

    def pruned(self) -> tuple[Self, np.ndarray]:
        """The same machine on its support vectors alone, and their places among the training images."""
        support = np.flatnonzero(self.weights.any(axis=1))
        return self._replace(weights=self.weights[support]), support

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        n_pairs = stored.n_classes * (stored.n_classes - 1) // 2
        pairs = stored.take("pairs", np.integer, n_pairs, 2)
        stored.require(np.array_equal(pairs.T, np.triu_indices(stored.n_classes, 1)), "pairs are not the classes'")
        return cls(
            stored.take("weights", np.floating, None, n_pairs), stored.take("offsets", np.floating, n_pairs), pairs
        )


def train(kernel: np.ndarray, y: np.ndarray, C: float) -> Machine:
    """The one-vs-one machine that libsvm would give on an (n, n) kernel."""
    return _train(_checked(kernel, y, C), y, C, np.arange(len(y)))


def _checked(kernel: np.ndarray, y: np.ndarray, C: float) -> np.ndarray:
    if np.shape(kernel) != (len(y), len(y)):
        raise InputError(f"kernel: got shape {np.shape(kernel)}. Allowed: {len(y)} × {len(y)}, for as many labels")
    kernel = np.ascontiguousarray(kernel, float)
    if not np.einsum("ij,ij->", kernel, kernel) < _LARGEST**2:  # one pass over what may be gigabytes
        raise InputError("kernel: it cannot hold infinite or missing values")
    if not 0 < C < np.inf:
        raise InputError(f"C: got {C!r}. Allowed: a positive number")
    return kernel


def _train(kernel: np.ndarray, y: np.ndarray, C: float, images: np.ndarray) -> Machine:
    """A machine in which only `images` have weights."""
    classes = np.unique(labels := np.asarray(y)[images])
    if len(classes) < 2:
        raise InputError(f"y: got only the classes {classes.tolist()}. Two or more are needed")
    members = [images[labels == each].astype(np.uint32) for each in classes]
    pairs = list(combinations(range(len(classes)), 2))
    weights, offsets = np.zeros((len(pairs), len(y))), np.empty(len(pairs))
    for index, (first, second) in enumerate(pairs):
        both = np.concatenate([members[first], members[second]])
        offsets[index] = smo.solve(kernel, both, len(members[first]), float(C), weights[index])
    return Machine(np.ascontiguousarray(weights.T), offsets, classes[np.array(pairs)])


def held_out_accuracy(kernel: np.ndarray, y: np.ndarray, C: float, folds: Folds, n_jobs: int | None) -> float:
    """The share of held-out images that are labelled right, over `folds`; 0 when there are none."""
    kernel = _checked(kernel, y, C)

    def right(fold: tuple[np.ndarray, np.ndarray]) -> int:
        fit, held = fold
        return int(np.sum(_train(kernel, y, C, fit).scores(kernel[held]).argmax(axis=1) == y[held]))

    return sum(in_threads(right, folds, n_jobs)) / max(1, sum(len(held) for _, held in folds))


def best_C(
    kernel: np.ndarray, y: np.ndarray, folds: Folds, n_jobs: int | None, choices: Sequence[float] = AUTO_C
) -> float:
    """The first of `choices` with the best held-out accuracy; the middle one when there are no folds."""
    if not folds:
        return choices[len(choices) // 2]
    return max(choices, key=lambda C: held_out_accuracy(kernel, y, C, folds, n_jobs))
