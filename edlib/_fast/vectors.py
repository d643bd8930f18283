"""From one image's points to its vector, and products whose rows do not depend on the rest of the batch."""

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.tiles import lay_out, search

_FEW_POINTS = 64  # a zone with fewer counts for less, or a sliver in a corner would weigh as much as the nucleus
_ROWS_IN_CACHE = 16  # of the matrix, while every vector passes over them


@compiled
def root_frequencies(
    points: np.ndarray, zones: np.ndarray, n_zones: int, words: np.ndarray, ks: np.ndarray
) -> np.ndarray:
    """(zones + 1, words): for each zone and then all, the roots of the shares of the words. An empty zone is 0.

    `points` is (d, n). `words` holds dictionaries of the sizes `ks`, one after another. Each adds as much to a row.
    """
    tiles, terms = lay_out(points.T)
    result, first = np.zeros((n_zones + 1, len(words)), np.float32), 0
    for k in ks:
        nearest, _ = search(tiles, terms, words[first : first + k])
        for i in range(len(zones)):
            result[zones[i], first + nearest[i]] += 1
        first += k
    for zone in range(n_zones):
        result[n_zones] += result[zone]
    for row in result:
        share = np.float32(1 / (max(row[: ks[0]].sum(), _FEW_POINTS) * len(ks)))
        for word in range(len(row)):
            row[word] = np.sqrt(row[word] * share)
    return result


@compiled
def product(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`vectors @ matrix` in float32. BLAS would round a row differently according to its place in the batch."""
    result = np.zeros((len(vectors), matrix.shape[1]), np.float32)
    whole = len(matrix) - len(matrix) % 4
    for first in range(0, whole, _ROWS_IN_CACHE):
        for i in range(len(vectors)):
            total = result[i]
            for k in range(first, min(first + _ROWS_IN_CACHE, whole), 4):
                a, b, c, d = vectors[i, k], vectors[i, k + 1], vectors[i, k + 2], vectors[i, k + 3]
                for j in range(len(total)):
                    total[j] += (a * matrix[k, j] + b * matrix[k + 1, j]) + (
                        c * matrix[k + 2, j] + d * matrix[k + 3, j]
                    )
    for i in range(len(vectors)):
        for k in range(whole, len(matrix)):
            for j in range(matrix.shape[1]):
                result[i, j] += vectors[i, k] * matrix[k, j]
    return result
