"""The margins of an SVM."""

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import aligned, load, repeat, store

_PAIRS = 24  # of classes, summed at a time in registers


@compiled
def weighted_sums(kernel: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`kernel @ weights`, added up in order: BLAS would round by the number of rows and threads."""
    n, n_pairs = weights.shape
    if kernel.shape[1] != n:
        raise ValueError("the kernel must have a column for each training image")
    sums = np.empty((len(kernel), n_pairs + -n_pairs % _PAIRS))
    some = aligned(n * _PAIRS, np.float64)
    for first in range(0, n_pairs, _PAIRS):
        for j in range(n):
            for pair in range(_PAIRS):
                some[j * _PAIRS + pair] = weights[j, min(first + pair, n_pairs - 1)]
        for i in range(len(kernel)):
            total = repeat(0.0, _PAIRS)
            for j in range(n):
                total = total + repeat(kernel[i, j], _PAIRS) * load(some, j * _PAIRS, _PAIRS)
            store(sums, i * sums.shape[1] + first, total)
    return sums[:, :n_pairs]
