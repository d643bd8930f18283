"""The loops of k-means, in integers."""

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import aligned, load, store, widen
from edlib._fast.nearest import search, squared_distance
from edlib._fast.tiles import TILE

_COORDINATES = 32  # of a point, added at a time


@compiled
def spread_seeds(sample: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """k-means++: draw each seed with odds in proportion to its squared distance from the seeds so far."""
    seeds = np.empty((len(draws), sample.shape[1]), np.uint8)
    odds = np.ones(len(sample), np.int64)
    for index in range(len(seeds)):
        running = np.cumsum(odds)
        chosen = int(np.searchsorted(running, int(draws[index] * running[-1]), side="right"))
        chosen = min(chosen, len(sample) - 1)
        seeds[index] = sample[chosen]
        for i in range(len(sample)):
            distance = squared_distance(sample, i, sample, chosen)
            odds[i] = min(odds[i], distance) if index else distance
    return seeds


@compiled
def lloyd(
    rows: np.ndarray,
    tiles: np.ndarray,
    terms: np.ndarray,
    centers: np.ndarray,
    at: int,
    steps: np.ndarray,
    momenta: np.ndarray,
) -> None:
    """In each step, move `centers` to the means of their points among the next `steps[i]` tiles.

    They then go on by `momenta[i]` times their last move.
    """
    k, d = centers.shape
    places, moves = centers.astype(np.float64), np.zeros((k, d))  # not rounded, so that small moves add up
    sums, counts = aligned(k * d, np.uint32).reshape(k, d), np.empty(k, np.int64)
    for step in range(len(steps)):
        sums[:], counts[:] = 0, 0
        left, momentum = min(steps[step], len(tiles)), momenta[step]
        while left:  # twice when the slice wraps round the end
            stop = min(at + left, len(tiles))
            batch = rows[at * TILE : stop * TILE]
            words, _ = search(batch, tiles[at:stop], terms[at:stop], centers)
            _add_points(sums, counts, batch, words)
            left, at = left - (stop - at), stop % len(tiles)
        for word in range(k):
            count = counts[word]
            if count:
                for j in range(d):
                    place = min(max(sums[word, j] / count + momentum * moves[word, j], 0.0), 255.0)
                    moves[word, j] = place - places[word, j]
                    places[word, j] = place
            else:  # an unused word starts again from a random point
                for j in range(d):
                    places[word, j], moves[word, j] = rows[(at * TILE + word) % len(rows), j], 0
            for j in range(d):
                centers[word, j] = np.int32(places[word, j] + 0.5)


@compiled
def _add_points(sums: np.ndarray, counts: np.ndarray, batch: np.ndarray, words: np.ndarray) -> None:
    d = batch.shape[1]
    whole = d - d % _COORDINATES
    for i in range(len(batch)):
        word = np.uint32(words[i])
        counts[word] += 1
        for j in range(0, whole, _COORDINATES):
            point = widen(load(batch, i * d + j, _COORDINATES), np.uint32)
            store(sums, word * d + j, load(sums, word * d + j, _COORDINATES) + point)
        for j in range(whole, d):
            sums[word, j] += batch[i, j]
