"""Gathering words or codes into a vector for each image."""

import numpy as np

from edlib._fast.compiled import compiled


@compiled
def count_words(image_of: np.ndarray, words: np.ndarray, n_images: int, k: int) -> np.ndarray:
    counts = np.zeros((n_images, k), np.int32)
    for i in range(len(words)):
        counts[image_of[i], words[i]] += 1
    return counts


@compiled
def max_pool(
    cells: np.ndarray,
    starts: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
    places: np.ndarray,
    sides: tuple[int, ...],
) -> None:
    """Raise each cell of a pyramid, `sides` cells across at each level, to the largest codes that fall in it."""
    for row in range(len(places)):
        first = 0
        for side in sides:
            x, y = min(int(places[row, 0] * side), side - 1), min(int(places[row, 1] * side), side - 1)
            cell = cells[first + y * side + x]
            for i in range(starts[row], starts[row + 1]):
                cell[used[i]] = max(cell[used[i]], abs(weights[i]))
            first += side * side
