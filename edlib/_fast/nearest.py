"""The nearest word of each descriptor: the loop in which the study spends most of its time.

Descriptors x and words c are 8-bit, so the distance is exact in integers. With w = 127 − c, a signed byte,

    |x − c|² = Σ x(x − 254) + |c|² + 2 x·w

Ties go to the lowest index, so the answer is the same on every processor and for any number of threads.
"""

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import (
    PER_LANE,
    WIDTH,
    Signed,
    Unsigned,
    add_products,
    add_twice,
    load,
    repeat,
    store,
    where_less,
)

TILE = 32  # points laid side by side: a multiple of every processor's WIDTH
_WORDS_AT_ONCE = 4


class Points:
    """Descriptors `rows`, (n, d) uint8, laid out once so that many dictionaries can search them.

    >>> points = Points(np.array([[0, 0], [9, 9], [5, 5]], np.uint8))
    >>> points.nearest(np.array([[0, 1], [8, 8]], np.uint8))
    (array([0, 1, 1], dtype=int32), array([ 1,  2, 18], dtype=int32))
    """

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.ascontiguousarray(rows)
        self.tiles, self.terms = _tile(self.rows)

    def nearest(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the index of its nearest row of `centers` (k, d) and its squared distance."""
        words, distances = search(self.tiles, self.terms, np.ascontiguousarray(centers))
        return words[: len(self.rows)], distances[: len(self.rows)]


@compiled
def _tile(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put TILE points side by side, PER_LANE coordinates to a lane, and give each point's Σ x(x − 254)."""
    n, d = rows.shape
    tiles = np.zeros((-(-n // TILE), -(-d // PER_LANE), PER_LANE * TILE), Unsigned)
    terms = np.zeros((len(tiles), TILE), np.int32)
    for i in range(n):
        tile, lane = divmod(i, TILE)
        term = 0
        for j in range(d):
            tiles[tile, j // PER_LANE, PER_LANE * lane + j % PER_LANE] = rows[i, j]
            term += rows[i, j] * (np.int32(rows[i, j]) - 254)
        terms[tile, lane] = term
    return tiles.view(np.int32), terms


@compiled
def _weights(centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """w, PER_LANE coordinates to an integer, and |c|². Copies of the last word fill the last group."""
    k, d = centers.shape
    weights = np.zeros((k + -k % _WORDS_AT_ONCE, d + -d % PER_LANE), Signed)
    norms = np.empty(len(weights), np.int32)
    for word in range(len(weights)):
        center, norm = centers[min(word, k - 1)], 0
        for j in range(d):
            weights[word, j] = 127 - np.int32(center[j])
            norm += center[j] * center[j]
        norms[word] = norm
    return weights.view(np.int32), norms


@compiled
def search(tiles: np.ndarray, terms: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Words and squared distances for every lane of some of a `Points`' tiles."""
    weights, norms = _weights(centers)
    words, distances = np.empty(terms.size, np.int32), np.empty(terms.size, np.int32)
    depth = tiles.shape[1]
    for first in range(0, terms.size, WIDTH):
        start = first // TILE * depth * TILE + first % TILE
        best = repeat(2**31 - 1), repeat(0)
        for word in range(0, len(weights), _WORDS_AT_ONCE):
            a = b = c = d = repeat(0)
            for j in range(depth):
                x = load(tiles, start + j * TILE)
                a = add_products(a, x, repeat(weights[word, j]))
                b = add_products(b, x, repeat(weights[word + 1, j]))
                c = add_products(c, x, repeat(weights[word + 2, j]))
                d = add_products(d, x, repeat(weights[word + 3, j]))
            best = _nearer(best, a, norms[word], word)
            best = _nearer(best, b, norms[word + 1], word + 1)
            best = _nearer(best, c, norms[word + 2], word + 2)
            best = _nearer(best, d, norms[word + 3], word + 3)
        store(distances, first, best[0])
        store(words, first, best[1])
    distances += terms.ravel()
    return words, distances


@compiled
def _nearer(best: tuple[object, object], products: object, norm: int, word: int) -> tuple[object, object]:
    """In each lane, the lower of `best` and this word's |c|² + 2 x·w, with the word that has it."""
    score, (lowest, nearest) = add_twice(repeat(norm), products), best
    return where_less(score, lowest, score, lowest), where_less(score, lowest, repeat(word), nearest)
