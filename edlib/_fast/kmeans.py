"""The loops of k-means, in integers."""

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.nearest import TILE, search


@compiled
def spread_seeds(sample: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """k-means++: draw each seed with odds in proportion to its squared distance from the seeds so far."""
    seeds = np.empty((len(draws), sample.shape[1]), np.uint8)
    odds = np.ones(len(sample), np.int64)
    for index in range(len(seeds)):
        running = np.cumsum(odds)
        chosen = int(np.searchsorted(running, int(draws[index] * running[-1]), side="right"))
        seed = sample[min(chosen, len(sample) - 1)]
        seeds[index] = seed
        for i in range(len(sample)):
            distance = np.int32(0)
            for j in range(len(seed)):
                gap = np.int16(np.int16(sample[i, j]) - np.int16(seed[j]))
                distance = np.int32(distance + np.int32(gap) * np.int32(gap))
            odds[i] = min(odds[i], distance) if index else distance
    return seeds


@compiled
def lloyd(
    rows: np.ndarray, tiles: np.ndarray, terms: np.ndarray, centers: np.ndarray, at: int, steps: np.ndarray
) -> None:
    """In each step, move `centers` to the means of their points among the next `steps[i]` tiles."""
    k, d = centers.shape
    for step in steps:
        sums, counts = np.zeros((k, d), np.uint32), np.zeros(k, np.int64)
        left = min(step, len(tiles))
        while left:  # twice when the slice wraps round the end
            stop = min(at + left, len(tiles))
            words, _ = search(tiles[at:stop], terms[at:stop], centers)
            batch = rows[at * TILE : stop * TILE]
            for i in range(len(batch)):
                counts[words[i]] += 1
                total = sums[words[i]]
                for j in range(d):
                    total[j] += batch[i, j]
            left, at = left - (stop - at), stop % len(tiles)
        for word in range(k):
            spare = rows[(at * TILE + word) % len(rows)]  # an unused word starts again from a random point
            for j in range(d):
                centers[word, j] = int(sums[word, j] / counts[word] + 0.5) if counts[word] else spare[j]
