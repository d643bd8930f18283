"""The nearest word of each descriptor: the search in which the study spends most of its time.

Distances are exact and ties go to the lowest index, so the answer is the same on every processor.
"""

from typing import Any

import numpy as np

from edlib._fast import bounds
from edlib._fast import tiles as exact
from edlib._fast.compiled import compiled
from edlib._fast.products import HAS_ONLY_PAIRS

Found = tuple[np.ndarray, np.ndarray]  # each descriptor's nearest word, and its squared distance
_MOST_WITHOUT_BOUND = 0.1
_AGAIN = 2048  # doubtful points searched at a time, so that their tiles stay in the processor's cache


class Points:
    """Descriptors `rows`, (n, d) uint8, laid out once so that many dictionaries can search them.

    >>> points = Points(np.array([[0, 0], [9, 9], [5, 5]], np.uint8))
    >>> points.nearest(np.array([[0, 1], [8, 8]], np.uint8))
    (array([0, 1, 1], dtype=int32), array([ 1,  2, 18], dtype=int32))
    """

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.ascontiguousarray(rows)
        self.tiles, self.terms = _lay_out(self.rows)

    def nearest(self, centers: np.ndarray) -> Found:
        """For each point, the index of its nearest row of `centers` (k, d) and its squared distance."""
        return search(self.rows, self.tiles, self.terms, np.ascontiguousarray(centers))


@compiled
def squared_distance(a: np.ndarray, i: int, b: np.ndarray, j: int) -> int:
    """|a[i] − b[j]|², in the narrow types that let it be vectorised."""
    distance = np.int32(0)
    for z in range(a.shape[1]):
        gap = np.int16(np.int16(a[i, z]) - np.int16(b[j, z]))
        distance = np.int32(distance + np.int32(gap) * np.int32(gap))
    return int(distance)


@compiled
def _search_exactly(rows: np.ndarray, tiles: np.ndarray, terms: np.ndarray, centers: np.ndarray) -> Found:
    words, distances = exact.search(tiles, terms, centers)
    return words[: len(rows)], distances[: len(rows)]


def _lay_out_for_bounds(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors unlike SIFT would mostly be searched twice, so they get the exact search's tiles."""
    if rows.shape[1] == bounds.COORDINATES and len(rows):
        tiles, terms = bounds.lay_out(rows)
        if np.mean(terms == bounds.NO_BOUND) < _MOST_WITHOUT_BOUND:
            return tiles, terms
    return exact.lay_out(rows)


@compiled
def _search_by_bounds(rows: np.ndarray, tiles: np.ndarray, terms: np.ndarray, centers: np.ndarray) -> Found:
    """Search again, exactly, for the few points whose bound is not their distance."""
    if (rows.shape[1], tiles.shape[1]) != (bounds.COORDINATES, bounds.DEPTH):
        return _search_exactly(rows, tiles, terms, centers)
    words, distances = bounds.search(tiles, terms, centers)
    doubtful, n = np.empty(len(rows), np.int64), 0
    for i in range(len(rows)):
        doubtful[n] = i
        n += distances[i] != squared_distance(rows, i, centers, words[i])
    for first in range(0, n, _AGAIN):
        places = doubtful[first : min(n, first + _AGAIN)]
        some = np.empty((len(places), rows.shape[1]), np.uint8)
        for i in range(len(places)):
            for z in range(rows.shape[1]):
                some[i, z] = rows[places[i], z]
        found = exact.search(*exact.lay_out(some), centers)
        for i in range(len(places)):
            words[places[i]], distances[places[i]] = found[0][i], found[1][i]
    return words[: len(rows)], distances[: len(rows)]


_lay_out: Any = _lay_out_for_bounds if HAS_ONLY_PAIRS else exact.lay_out
search: Any = _search_by_bounds if HAS_ONLY_PAIRS else _search_exactly
