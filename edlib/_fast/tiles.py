"""The exact search for nearest words, on points that lie side by side in tiles.

Descriptors x and words c are 8-bit, so the distance is exact in integers. With w = m − c, which is a signed byte for
m = 127 and an unsigned one for m = 255,

    |x − c|² = Σ x(x − 2m) + |c|² + 2 x·w
"""

from typing import Any

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import aligned, keep_lower, load, prefetch, repeat, store
from edlib._fast.products import PER_LANE, TILE, Coordinate, Weight, add_products

WORDS_AT_ONCE = 4
FARTHEST = np.int32(2**31 - 1)
_LINE = 16  # lanes in a line of the processor's cache
_M = 255 if Weight is np.uint8 else 127


@compiled
def lay_out(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put TILE points side by side, PER_LANE coordinates to a lane, and give each point's Σ x(x − 2m)."""
    n, d = rows.shape
    shape = -(-n // TILE), -(-d // PER_LANE), TILE
    tiles, terms = aligned(shape[0] * shape[1] * TILE, np.int32).reshape(shape), np.zeros((shape[0], TILE), np.int32)
    tiles[-1:] = 0
    point = np.zeros(shape[1] * PER_LANE, Coordinate)
    lanes = point.view(np.int32)
    for i in range(n):
        tile, lane = divmod(i, TILE)
        term = 0
        for j in range(d):
            point[j] = rows[i, j]
            term += rows[i, j] * (np.int32(rows[i, j]) - 2 * _M)
        for j in range(len(lanes)):
            tiles[tile, j, lane] = lanes[j]
        terms[tile, lane] = term
    return tiles, terms


@compiled
def _weights(centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """w, PER_LANE coordinates to an integer, and |c|². Copies of the last word fill the last group."""
    k, d = centers.shape
    weights = np.zeros((k + -k % WORDS_AT_ONCE, d + -d % PER_LANE), Weight)
    norms = np.empty(len(weights), np.int32)
    for word in range(len(weights)):
        center, norm = centers[min(word, k - 1)], 0
        for j in range(d):
            weights[word, j] = _M - np.int32(center[j])
            norm += center[j] * center[j]
        norms[word] = norm
    return weights.view(np.int32), norms


@compiled
def search(tiles: np.ndarray, terms: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Words and squared distances for every lane of some tiles."""
    weights, norms = _weights(centers)
    words, distances = np.empty(terms.size, np.int32), np.empty(terms.size, np.int32)
    depth, zero = tiles.shape[1], repeat(np.int32(0), TILE)
    for first in range(0, terms.size, TILE):
        start = first * depth
        best = repeat(FARTHEST, TILE), zero
        for word in range(0, len(weights), WORDS_AT_ONCE):
            a = b = c = d = zero
            ahead = start + depth * (TILE + word // WORDS_AT_ONCE * _LINE % TILE)  # a share of the next tile
            for j in range(depth):
                prefetch(tiles, ahead + j * _LINE)
                x, w = load(tiles, start + j * TILE, TILE), four_words(weights, word, j)
                a, b = add_products(a, x, w[0]), add_products(b, x, w[1])
                c, d = add_products(c, x, w[2]), add_products(d, x, w[3])
            best = nearer(best, (a, b, c, d), norms, word)
        store(distances, first, best[0] + load(terms, first, TILE))
        store(words, first, best[1])
    return words, distances


@compiled
def four_words(weights: np.ndarray, word: int, j: int) -> tuple[Any, ...]:
    """`weights[word : word + 4, j]`, each in every lane."""
    column = np.uint64(j)  # numba would test a signed place for counting from the end
    return (
        repeat(weights[np.uint64(word), column], TILE),
        repeat(weights[np.uint64(word + 1), column], TILE),
        repeat(weights[np.uint64(word + 2), column], TILE),
        repeat(weights[np.uint64(word + 3), column], TILE),
    )


@compiled
def nearer(best: tuple[Any, Any], products: tuple[Any, ...], norms: np.ndarray, word: int) -> tuple[Any, Any]:
    """In each lane, the lowest of `best` and four words' `norms + 2 * products`, with the word that has it."""
    for i in range(WORDS_AT_ONCE):
        scores = repeat(norms[np.uint64(word + i)], TILE) + products[i] + products[i]
        best = keep_lower(best, scores, repeat(np.int32(word + i), TILE))
    return best
