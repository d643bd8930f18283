"""Would more labels help?"""

import numpy as np
from threadpoolctl import threadpool_limits

from edlib.ed_plus.expert import Expert
from edlib.ed_plus.ridge import regress
from edlib.training import Folds

_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
_LANDMARKS, _MOST_TESTED = 1000, 2000


def learning_curve(vectors: np.ndarray, y: np.ndarray, folds: Folds, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Numbers of labels, and the held-out accuracy that each gives, from an `Assessment`'s vectors.

    This is a quick stand-in for the head, so read the slope and not the level. The vectors' weights were learnt
    from all the labels, which flatters the small numbers a little.
    """
    if not folds:
        return np.empty(0, int), np.empty(0)
    rng, fewest = np.random.default_rng(seed), min(len(known) for known, _ in folds)
    counts = np.unique([max(1, round(share * fewest)) for share in _SHARES])
    right = np.zeros(len(counts))
    with threadpool_limits(1, "blas"):
        for known, held in folds:
            known, tested = rng.permutation(known), rng.permutation(held)[:_MOST_TESTED]
            for place, count in enumerate(counts):
                right[place] += len(held) * np.mean(_predict(vectors, y, known[:count], tested) == y[tested])
    return counts, right / sum(len(held) for _, held in folds)


def _predict(vectors: np.ndarray, y: np.ndarray, known: np.ndarray, tested: np.ndarray) -> np.ndarray:
    short, targets = vectors[known], (y[known, None] == np.arange(y.max() + 1)).astype(np.float32)
    landmarks, everything = np.arange(min(len(known), _LANDMARKS)), np.ones(len(known), bool)
    coefficients, _ = regress(short, targets, np.full(len(known), -1), everything, landmarks)
    expert = Expert(np.eye(short.shape[1], dtype=np.float32), short[landmarks].T.copy(), coefficients)
    return expert.opinion(vectors[tested]).scores.argmax(axis=1)
