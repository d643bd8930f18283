"""The χ² distance between all pairs of histograms, quickly.

    (a − b)²/(a + b) = a + b − 4·ab/(a + b),    and    ab/(a + b) = 1/(1/a + 1/b)

The last term vanishes when either bin is empty, as most are, so the loop visits only a's filled bins. Terms
are float32 and their sum float64, which leaves so many spare digits that the order of the bins is immaterial.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy  # its parts load when they are first used

from edlib._fast.compiled import compiled
from edlib._fast.lanes import aligned, load, repeat, store, widen
from edlib.threads import in_threads

Filled = tuple[np.ndarray, np.ndarray, np.ndarray]  # compressed rows: where each starts, bins, reciprocals
_BINS, _COLUMNS = 1024, 32  # a table of reciprocals this size stays in the processor's cache, and its sums in registers
_TASK = 4 * _COLUMNS  # columns or rows that a thread takes at a time


def chi2_distance(X: Iterable[Any], Y: Iterable[Any] | None = None, *, n_jobs: int | None = None) -> np.ndarray:
    """Σ (a − b)²/(a + b) over all bins, between each row a of X and each row b of Y (by default X).

    X and Y yield an (images, bins) array for each dictionary, both dense or both sparse.
    """
    overlap: Any = None
    x_mass, y_mass = np.zeros(1), np.zeros(1)
    y_blocks: Iterable[Any] = itertools.repeat(None) if Y is None else _blocks(Y)
    for x_block, y_block in zip(_blocks(X), y_blocks, strict=False):
        x, x_sums = _filled(x_block)
        y, y_sums = (x, x_sums) if Y is None else _filled(y_block)
        x_mass, y_mass = x_mass + x_sums, y_mass + y_sums
        if overlap is None:
            overlap = np.zeros((len(x_mass), len(y_mass)))
        add = partial(_add_overlaps, overlap, x, y, x_block.shape[1], Y is None)
        list(in_threads(add, range(0, len(y_mass), _TASK), n_jobs))
    list(in_threads(partial(_finish, overlap, x_mass, y_mass, Y is None), range(0, len(x_mass), _TASK), n_jobs))
    return overlap


def _blocks(parts: Iterable[Any]) -> Iterator[Any]:
    """Join narrow parts and cut wide ones, to about _BINS bins."""
    waiting: list[np.ndarray] = []
    for part in parts:
        if scipy.sparse.issparse(part):
            yield part
            continue
        for start in range(0, part.shape[1], _BINS):
            waiting.append(part[:, start : start + _BINS])
            if sum(each.shape[1] for each in waiting) > _BINS * 0.75:
                yield np.hstack(waiting, dtype=np.float32)
                waiting = []
    if waiting:
        yield np.hstack(waiting, dtype=np.float32)


def _filled(block: Any) -> tuple[Filled, np.ndarray]:
    """A block's filled bins, and the sum of each row."""
    if scipy.sparse.issparse(block):
        rows = block.tocsr()
        starts, bins, values = (
            rows.indptr.astype(np.int64),
            rows.indices.astype(np.uint32),
            rows.data.astype(np.float32),
        )
    else:
        starts, bins, values = _compress(np.ascontiguousarray(block))
    return (starts, bins, values), _sum_and_invert(starts, values)


@compiled
def _compress(block: np.ndarray) -> Filled:
    starts, n = np.zeros(len(block) + 1, np.int64), np.uint64(0)
    bins, values = np.empty(block.size, np.uint32), np.empty(block.size, np.float32)
    for i in range(len(block)):
        for z in range(block.shape[1]):
            value = block[i, z]
            bins[n], values[n] = z, value
            n += np.uint64(value > 0)
        starts[i + 1] = n
    return starts, bins[:n], values[:n]


@compiled
def _sum_and_invert(starts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum of each row. `values` are then replaced by their reciprocals."""
    sums = np.zeros(len(starts) - 1)
    for i in range(len(sums)):
        total = 0.0
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += values[entry]
        sums[i] = total
    for entry in range(len(values)):
        values[entry] = np.float32(1) / values[entry]
    return sums


@compiled
def _add_overlaps(overlap: np.ndarray, x: Filled, y: Filled, n_bins: int, lower_half: bool, first: int) -> None:
    for column in range(first, min(first + _TASK, overlap.shape[1]), _COLUMNS):
        _add_overlap(overlap, x, y, n_bins, lower_half, column)


@compiled
def _add_overlap(overlap: np.ndarray, x: Filled, y: Filled, n_bins: int, lower_half: bool, first: int) -> None:
    """Add Σ 1/(1/a + 1/b) to the _COLUMNS columns of `overlap` from `first` on."""
    (x_starts, x_bins, x_inverses), (y_starts, y_bins, y_inverses) = x, y
    width = min(_COLUMNS, overlap.shape[1] - first)
    # Bins that these columns leave empty share row 0 of the table, so that a pool's many bins cost nothing.
    places, n_rows = np.zeros(n_bins, np.uint32), 1
    for entry in range(y_starts[first], y_starts[first + width]):
        places[y_bins[np.uint64(entry)]] = 1
    for z in range(n_bins):
        places[z], n_rows = places[z] * n_rows, n_rows + places[z]
    inverse_b = aligned(n_rows * _COLUMNS, np.float32).reshape(n_rows, _COLUMNS)
    inverse_b[:] = np.inf
    for j in range(width):
        for entry in range(np.uint64(y_starts[first + j]), np.uint64(y_starts[first + j + 1])):
            inverse_b[places[y_bins[entry]], j] = y_inverses[entry]
    total, one = np.empty(_COLUMNS), repeat(np.float32(1), _COLUMNS)
    for i in range(first if lower_half else 0, len(overlap)):
        sums = repeat(0.0, _COLUMNS)
        for entry in range(np.uint64(x_starts[i]), np.uint64(x_starts[i + 1])):
            inverses = repeat(x_inverses[entry], _COLUMNS) + load(inverse_b, places[x_bins[entry]] * _COLUMNS, _COLUMNS)
            sums = sums + widen(one / inverses, np.float64)
        store(total, 0, sums)
        for j in range(width):
            overlap[i, first + j] += total[j]


@compiled
def _finish(overlap: np.ndarray, x_mass: np.ndarray, y_mass: np.ndarray, lower_half: bool, first: int) -> None:
    """Turn _TASK rows of `overlap` into distances. With `lower_half`, mirror them."""
    stop = min(first + _TASK, len(x_mass))
    for i in range(first, stop):
        row, mass = overlap[i], x_mass[i]
        for j in range(i + 1 if lower_half else len(y_mass)):
            row[j] = mass + y_mass[j] - 4 * row[j]
    for j in range(stop if lower_half else 0):
        for i in range(np.uint64(max(first, j + 1)), np.uint64(stop)):
            overlap[j, i] = overlap[i, j]
