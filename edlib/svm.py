"""The SVM on a ready-made kernel, and cross-validation within the training images.

Labels here are integers 0..l−1. A trained machine is only arrays, so a model file needs no pickle.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from edlib.stored import Stored
from edlib.threads import in_threads
from edlib.training import Folds

MAX_TRAINING_IMAGES = 20_000  # an exact kernel holds 8 bytes for each pair of them
AUTO_C = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


class Machine(NamedTuple):
    """An SVM for each of p `pairs` of classes, (p, 2): `weights` (training images, p) and `offsets` (p)."""

    weights: np.ndarray
    offsets: np.ndarray
    pairs: np.ndarray

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        """(n, l) from a kernel (n, training images): each class's votes, with the margins to break ties."""
        margins = np.einsum("ij,jp->ip", kernel, self.weights) + self.offsets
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
    """libsvm's one-vs-one machine on an (n, n) kernel."""
    from sklearn.svm import SVC  # predicting does not wait for it

    svc = SVC(kernel="precomputed", C=C).fit(kernel, y)
    pairs = np.array(list(combinations(range(len(svc.classes_)), 2)))
    of_class = np.split(np.arange(len(svc.support_)), np.cumsum(svc.n_support_)[:-1])
    weights = np.zeros((len(y), len(pairs)))
    for column, (first, second) in enumerate(pairs):  # libsvm's layout: a row for each *other* class
        weights[svc.support_[of_class[first]], column] = svc.dual_coef_[second - 1, of_class[first]]
        weights[svc.support_[of_class[second]], column] = svc.dual_coef_[first, of_class[second]]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns a two-class machine round
    return Machine(sign * weights, sign * svc.intercept_, svc.classes_[pairs])


def held_out_accuracy(kernel: np.ndarray, y: np.ndarray, C: float, folds: Folds, n_jobs: int | None) -> float:
    """The share of held-out images that are labelled right, over `folds`; 0 when there are none."""

    def right(fold: tuple[np.ndarray, np.ndarray]) -> int:
        fit, held = fold
        machine = train(kernel[np.ix_(fit, fit)], y[fit], C)
        return int(np.sum(machine.scores(kernel[np.ix_(held, fit)]).argmax(axis=1) == y[held]))

    return sum(in_threads(right, folds, n_jobs)) / max(1, sum(len(held) for _, held in folds))


def best_C(
    kernel: np.ndarray, y: np.ndarray, folds: Folds, n_jobs: int | None, choices: Sequence[float] = AUTO_C
) -> float:
    """The first of `choices` with the best held-out accuracy; the middle one when there are no folds."""
    if not folds:
        return choices[len(choices) // 2]
    return max(choices, key=lambda C: held_out_accuracy(kernel, y, C, folds, n_jobs))
