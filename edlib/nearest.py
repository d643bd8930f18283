"""The nearest word of each descriptor: the loop in which the study spends most of its time.

Descriptors and words are 8-bit, so |x − c|² = |x|² + |c|² − 2 x·c is exact in integers. With ties going to
the lowest index, the answer is the same on every processor and for any number of threads.
"""

import numpy as np

from edlib.compiled import compiled
from edlib.lanes import WIDTH, add_products, load, repeat, store, where_less

_WORDS_AT_ONCE = 4


class Points:
    """Descriptors `rows`, (n, d) uint8, laid out once so that many dictionaries can search them.

    >>> points = Points(np.array([[0, 0], [9, 9], [5, 5]], np.uint8))
    >>> points.nearest(np.array([[0, 1], [8, 8]], np.uint8))
    (array([0, 1, 1], dtype=int32), array([ 1,  2, 18], dtype=int32))
    """

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.ascontiguousarray(rows)
        self.tiles, self.norms = _tile(self.rows)

    def nearest(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the index of its nearest row of `centers` (k, d) and its squared distance."""
        words, distances = search(self.tiles, self.norms, np.ascontiguousarray(centers))
        return words[: len(self.rows)], distances[: len(self.rows)]


@compiled
def _tile(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put WIDTH points side by side, two coordinates to a lane, and give their squared norms."""
    n, d = rows.shape
    tiles = np.zeros((-(-n // WIDTH), (d + 1) // 2, 2 * WIDTH), np.int16)
    norms = np.zeros((len(tiles), WIDTH), np.int32)
    for i in range(n):
        tile, lane = divmod(i, WIDTH)
        norm = 0
        for j in range(d):
            tiles[tile, j // 2, 2 * lane + j % 2] = rows[i, j]
            norm += rows[i, j] * rows[i, j]
        norms[tile, lane] = norm
    return tiles.view(np.int32), norms


@compiled
def _weights(centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """−2c, two coordinates to an integer, and |c|². Copies of the last word fill the last group."""
    k, d = centers.shape
    weights = np.zeros((k + -k % _WORDS_AT_ONCE, d + d % 2), np.int16)
    norms = np.empty(len(weights), np.int32)
    for word in range(len(weights)):
        center, norm = centers[min(word, k - 1)], 0
        for j in range(d):
            weights[word, j] = -2 * np.int32(center[j])
            norm += center[j] * center[j]
        norms[word] = norm
    return weights.view(np.int32), norms


@compiled
def search(tiles: np.ndarray, norms: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Words and squared distances for every lane of some of a `Points`' tiles."""
    weights, center_norms = _weights(centers)
    words, distances = np.empty(norms.size, np.int32), np.empty(norms.size, np.int32)
    pairs = tiles.shape[1]
    for tile in range(len(tiles)):
        best, best_word = repeat(2**31 - 1), repeat(0)
        for word in range(0, len(weights), _WORDS_AT_ONCE):
            a, b = repeat(center_norms[word]), repeat(center_norms[word + 1])
            c, d = repeat(center_norms[word + 2]), repeat(center_norms[word + 3])
            for j in range(pairs):
                x = load(tiles, (tile * pairs + j) * WIDTH)
                a = add_products(a, x, repeat(weights[word, j]))
                b = add_products(b, x, repeat(weights[word + 1, j]))
                c = add_products(c, x, repeat(weights[word + 2, j]))
                d = add_products(d, x, repeat(weights[word + 3, j]))
            best, best_word = _keep_nearer(best, best_word, a, word)
            best, best_word = _keep_nearer(best, best_word, b, word + 1)
            best, best_word = _keep_nearer(best, best_word, c, word + 2)
            best, best_word = _keep_nearer(best, best_word, d, word + 3)
        store(words, tile * WIDTH, best_word)
        store(distances, tile * WIDTH, best)
    distances += norms.ravel()
    return words, distances


@compiled
def _keep_nearer(best: object, best_word: object, score: object, word: int) -> tuple[object, object]:
    return where_less(score, best, score, best), where_less(score, best, repeat(word), best_word)
