"""The loops of k-means, in integers."""

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import aligned, load, store, widen
from edlib._fast.nearest import search, squared_distance
from edlib._fast.products import TILE

BLOCK = 32  # samples are whole blocks of points, whatever the processor's TILE
_COORDINATES = 32  # of a point, added at a time


@compiled
def spread_seeds(sample: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """k-means++: draw each seed with odds in proportion to its squared distance from the seeds so far."""
    seeds = np.empty((len(draws), sample.shape[1]), np.uint8)
    odds, total = np.ones(len(sample), np.int64), len(sample)
    for index in range(len(seeds)):
        chosen, left = 0, int(draws[index] * total)
        while chosen < len(sample) - 1 and left >= odds[chosen]:
            chosen, left = chosen + 1, left - odds[chosen]
        seeds[index], total = sample[chosen], 0
        for i in range(len(sample)):
            distance = squared_distance(sample, i, sample, chosen)
            odds[i] = min(odds[i], distance) if index else distance
            total += odds[i]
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
    """In each step, move `centers` to the means of their points among the next `steps[i]` blocks, from block `at`.

    They then go on by `momenta[i]` times their last move.
    """
    (k, d), n_blocks = centers.shape, -(-len(rows) // BLOCK)
    places, moves = centers.astype(np.float64), np.zeros((k, d))  # not rounded, so that small moves add up
    sums, counts = aligned(k * d, np.uint32).reshape(k, d), np.empty(k, np.int64)
    for step in range(len(steps)):
        sums[:], counts[:] = 0, 0
        left, momentum = min(steps[step], n_blocks), momenta[step]
        while left:  # twice when the slice wraps round the end
            stop = min(at + left, n_blocks)
            first, last = at * BLOCK // TILE, -(-stop * BLOCK // TILE)
            words, _ = search(rows[first * TILE : last * TILE], tiles[first:last], terms[first:last], centers)
            _add_points(sums, counts, rows[at * BLOCK : stop * BLOCK], words[at * BLOCK % TILE :])
            left, at = left - (stop - at), stop % n_blocks
        for word in range(k):
            count = counts[word]
            if count:
                for j in range(d):
                    place = min(max(sums[word, j] / count + momentum * moves[word, j], 0.0), 255.0)
                    moves[word, j] = place - places[word, j]
                    places[word, j] = place
            else:  # an unused word starts again from a random point
                for j in range(d):
                    places[word, j], moves[word, j] = rows[(at * BLOCK + word) % len(rows), j], 0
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
