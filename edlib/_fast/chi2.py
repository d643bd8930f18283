"""The χ² distance between all pairs of histograms, quickly.

    (a − b)²/(a + b) = a + b − 4·ab/(a + b),    and    ab/(a + b) = 1/(1/a + 1/b)

The last term vanishes when either bin is empty, as most are, so the loop visits only a's filled bins. Terms
are float32 and their sum float64, which leaves so many spare digits that the order of the bins is immaterial.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse

from edlib._fast.compiled import compiled
from edlib.threads import in_threads

Filled = tuple[np.ndarray, np.ndarray, np.ndarray]  # compressed rows: where each starts, bins, values
_BINS, _COLUMNS = 1024, 96  # a block of reciprocals this size stays in the processor's cache


def chi2_distance(X: Iterable[Any], Y: Iterable[Any] | None = None, *, n_jobs: int | None = None) -> np.ndarray:
    """Σ (a − b)²/(a + b) over all bins, between each row a of X and each row b of Y (by default X).

    X and Y yield an (images, bins) array for each dictionary, both dense or both sparse.
    """
    overlap: Any = None
    x_mass, y_mass = np.zeros(1), np.zeros(1)
    y_blocks: Iterable[Any] = repeat(None) if Y is None else _blocks(Y)
    for x_block, y_block in zip(_blocks(X), y_blocks, strict=False):
        x = _filled(x_block)
        y = x if Y is None else _filled(y_block)
        x_mass, y_mass = x_mass + _row_sums(*x), y_mass + _row_sums(*y)
        if overlap is None:
            overlap = np.zeros((len(x_mass), len(y_mass)))
        add = partial(_add_overlap, overlap, *x, *y, x_block.shape[1], Y is None)
        list(in_threads(add, range(0, len(y_mass), _COLUMNS), n_jobs))
    return _finish(overlap, x_mass, y_mass, Y is None)


def _blocks(parts: Iterable[Any]) -> Iterator[Any]:
    """Join narrow parts and cut wide ones, to about _BINS bins."""
    waiting: list[np.ndarray] = []
    for part in parts:
        if sparse.issparse(part):
            yield part
            continue
        for start in range(0, part.shape[1], _BINS):
            waiting.append(part[:, start : start + _BINS])
            if sum(each.shape[1] for each in waiting) > _BINS * 0.75:
                yield np.hstack(waiting, dtype=np.float32)
                waiting = []
    if waiting:
        yield np.hstack(waiting, dtype=np.float32)


def _filled(block: Any) -> Filled:
    if not sparse.issparse(block):
        return _compress(np.ascontiguousarray(block))
    rows = block.tocsr().astype(np.float32)
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data


@compiled
def _compress(block: np.ndarray) -> Filled:
    starts, n = np.zeros(len(block) + 1, np.int64), 0
    bins, values = np.empty(block.size, np.int32), np.empty(block.size, np.float32)
    for i in range(len(block)):
        for z in range(block.shape[1]):
            bins[n], values[n] = z, block[i, z]
            n += block[i, z] > 0
        starts[i + 1] = n
    return starts, bins[:n], values[:n]


@compiled
def _row_sums(starts: np.ndarray, bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(starts) - 1)
    for i in range(len(sums)):
        sums[i] = values[starts[i] : starts[i + 1]].astype(np.float64).sum()
    return sums


@compiled
def _add_overlap(
    overlap: np.ndarray,
    x_starts: np.ndarray,
    x_bins: np.ndarray,
    x_values: np.ndarray,
    y_starts: np.ndarray,
    y_bins: np.ndarray,
    y_values: np.ndarray,
    n_bins: int,
    lower_half: bool,
    first: int,
) -> None:
    """Add Σ 1/(1/a + 1/b) to the _COLUMNS columns of `overlap` from `first` on."""
    one, width = np.float32(1), min(_COLUMNS, overlap.shape[1] - first)
    inverse_b = np.full((n_bins, _COLUMNS), np.inf, np.float32)
    for j in range(width):
        for entry in range(y_starts[first + j], y_starts[first + j + 1]):
            inverse_b[y_bins[entry], j] = one / y_values[entry]
    total = np.empty(_COLUMNS)
    for i in range(first if lower_half else 0, len(overlap)):
        total[:] = 0
        for entry in range(x_starts[i], x_starts[i + 1]):
            inverse_a, z = one / x_values[entry], np.uint32(x_bins[entry])
            for j in range(_COLUMNS):
                total[j] += one / (inverse_a + inverse_b[z, j])
        for j in range(width):
            overlap[i, first + j] += total[j]


@compiled
def _finish(overlap: np.ndarray, x_mass: np.ndarray, y_mass: np.ndarray, lower_half: bool) -> np.ndarray:
    for i in range(len(x_mass)):
        for j in range(i + 1 if lower_half else len(y_mass)):
            overlap[i, j] = x_mass[i] + y_mass[j] - 4 * overlap[i, j]
            if lower_half:
                overlap[j, i] = overlap[i, j]
    return overlap
