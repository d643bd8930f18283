"""A lower bound of each SIFT descriptor's least distance, for AVX2, that is nearly always the distance itself.

AVX2 multiplies bytes twice as fast as 16-bit integers, but sums them in 16 bits only. So the coordinates are shared
among four parts, and each part sums half of its squared distance, written as in `tiles.py`. A sum that wraps round
can only come out too small. Hence a word that wins, and whose bound is its true distance, is truly the nearest.
"""

from typing import Any

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import aligned, load, repeat, store
from edlib._fast.products import TILE, add_halves, add_products, pair_products
from edlib._fast.tiles import FARTHEST, WORDS_AT_ONCE, four_words, nearer

COORDINATES = 128  # SIFT's
NO_BOUND = -(2**30)  # a term that puts a point's bound below any distance
_LARGEST_PAIR = 256  # two coordinates with a larger sum could have their products clipped
_SPAN = 17  # lanes that hold two parts, one in each half: a lane of constants, then 16 of four bytes
DEPTH = 2 * _SPAN
_ONES = np.int32(0x0001_0001)


def _parts() -> np.ndarray:
    """The coordinates of each part, (4, 16 pairs, 2). Any choice gives a bound; this one makes it tight for SIFT.

    A pair is two opposite directions, which are seldom both strong. Each part takes its cells and directions from
    all over the patch, as on a chessboard, so that no part gets most of a distance.
    """
    row, column, direction = np.indices((4, 4, 4))
    part, first = 2 * ((row + column) % 2) + (row + column // 2 + direction) % 2, 32 * row + 8 * column + direction
    return np.array([first[part == each][:, None] + [0, 4] for each in range(4)], np.uint8)


_PARTS = _parts()


@compiled
def _pack(rows: np.ndarray, are_words: bool, lanes: np.ndarray, rests: np.ndarray) -> None:
    """Fill `lanes` with points' x or words' w, and `rests` with what else they add to bounds. The last row repeats."""
    halves, twice_m = lanes.view(np.uint16), 0 if are_words else 254
    # Halving rounds down on both sides, so 1 more keeps a part's sum from being negative. 2¹⁵ less makes it signed.
    shift = 1 - 2**15 if are_words else 0
    for i in range(len(rests)):
        source, rest, largest = np.uint64(min(i, len(rows) - 1)), 0, 0
        for part in range(4):
            squares, first = 0, part // 2 * 2 * _SPAN + part % 2
            for pair in range(_SPAN - 1):
                u: Any = np.int64(rows[source, _PARTS[part, pair, 0]])  # `int` would leave it unsigned
                v: Any = np.int64(rows[source, _PARTS[part, pair, 1]])
                squares, largest = squares + u * u + v * v - twice_m * (u + v), max(largest, u + v)
                if are_words:
                    u, v = (127 - u) & 255, (127 - v) & 255
                halves[i, np.uint64(first + 2 + 2 * pair)] = u | v << 8
            halves[i, first] = ((squares >> 1) + shift) & 0xFFFF
            rest += squares % 2 - 2 * shift
        rests[i] = rest if are_words or largest <= _LARGEST_PAIR else NO_BOUND


@compiled
def lay_out(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put TILE packed points side by side, and give each one's term."""
    n_tiles = -(-len(rows) // TILE)
    tiles = aligned(n_tiles * DEPTH * TILE, np.int32).reshape(n_tiles, DEPTH, TILE)
    terms, lanes = np.empty((n_tiles, TILE), np.int32), np.empty((TILE, DEPTH), np.int32)
    for tile in range(n_tiles):
        _pack(rows[tile * TILE : (tile + 1) * TILE], np.bool_(False), lanes, terms[tile])
        for j in range(DEPTH):
            for lane in range(TILE):
                tiles[tile, j, lane] = lanes[lane, j]
    return tiles, terms


@compiled
def search(tiles: np.ndarray, terms: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every lane of some tiles, the word with the lowest bound, and that bound."""
    k = len(centers) + -len(centers) % WORDS_AT_ONCE
    weights, rests = np.empty((k, DEPTH), np.int32), np.empty(k, np.int32)
    _pack(centers, np.bool_(True), weights, rests)
    words, bounds = np.empty(terms.size, np.int32), np.empty(terms.size, np.int32)
    zero, ones = repeat(np.int32(0), TILE), repeat(_ONES, TILE)
    for first in range(0, terms.size, TILE):
        start = first * DEPTH
        best = repeat(FARTHEST, TILE), zero
        for word in range(0, len(weights), WORDS_AT_ONCE):
            a = b = c = d = zero
            for span in range(0, DEPTH, _SPAN):
                x = load(tiles, start + span * TILE, TILE)
                p, q, r, s = four_words(weights, word, span)
                p, q, r, s = add_halves(p, x), add_halves(q, x), add_halves(r, x), add_halves(s, x)
                for j in range(1, _SPAN):
                    x, w = load(tiles, start + (span + j) * TILE, TILE), four_words(weights, word, span + j)
                    p, q = add_halves(p, pair_products(x, w[0])), add_halves(q, pair_products(x, w[1]))
                    r, s = add_halves(r, pair_products(x, w[2])), add_halves(s, pair_products(x, w[3]))
                a, b = add_products(a, p, ones), add_products(b, q, ones)
                c, d = add_products(c, r, ones), add_products(d, s, ones)
            best = nearer(best, (a, b, c, d), rests, word)
        store(bounds, first, best[0] + load(terms, first, TILE))
        store(words, first, best[1])
    return words, bounds
