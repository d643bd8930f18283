"""Sparse codes: the s that minimises ½‖x − Ds‖² + λ‖s‖₁, by an active set.

Start with no atom. Bring in the atom most correlated with the residual, and solve exactly for the atoms in
use, dropping any whose weight would change sign. Stop when no correlation exceeds λ: that is the optimum.
"""

from __future__ import annotations

import numpy as np
import scipy  # its parts load when they are first used

from edlib._fast.compiled import compiled
from edlib._fast.lanes import FEATURES, aligned, first_lowest, keep_lower, load, repeat, store

_TOLERANCE = 1e-5  # float32 correlations are no finer
_RIDGE = 1e-7  # keeps the system solvable when an atom is a blend of others in use
_ATOMS = 64 if "avx512f" in FEATURES else 32  # taken at a time, in four registers or more
_PLACES = np.arange(_ATOMS, dtype=np.int32)


def gram_matrix(atoms: np.ndarray) -> np.ndarray:
    """`atoms @ atoms.T` and some columns of zeros, which `sparse_codes` reads faster.

    Each row starts a line of the processor's cache, and rows are not a power of two apart, to share no place in it.
    """
    n = len(atoms)
    width = n + -n % 32 + 16
    gram = aligned(n * width, np.float32).reshape(n, width)
    gram[:, n:] = 0
    np.matmul(atoms, atoms.T, out=gram[:, :n])
    return gram


def sparse_codes(X: np.ndarray, atoms: np.ndarray, gram: np.ndarray, sparsity: float) -> scipy.sparse.csr_array:
    """Codes (n, m) of the rows of X (n, d) in `atoms` (m, d), with their `gram_matrix`, all float32.

    >>> atoms = np.eye(2, dtype=np.float32)
    >>> sparse_codes(np.float32([[0.75, 0.125]]), atoms, atoms, 0.25).toarray().round(3).tolist()
    [[0.5, 0.0]]
    """
    correlations = X @ atoms.T
    if (missing := _ATOMS - len(atoms)) > 0:
        correlations, gram = (np.pad(each, [(0, 0), (0, missing)]) for each in (correlations, gram))
    parts = _codes(correlations, np.ascontiguousarray(gram), sparsity, min(len(atoms), X.shape[1] + 1))
    return scipy.sparse.csr_array(parts, shape=(len(X), len(atoms)))


@compiled
def _codes(correlations: np.ndarray, gram: np.ndarray, sparsity: float, most: int) -> tuple[np.ndarray, ...]:
    n, n_atoms = correlations.shape
    values, indices = np.empty(n * most, np.float32), np.empty(n * most, np.int32)
    starts = np.zeros(n + 1, np.int32)
    used, signs, weights = np.empty(most, np.int32), np.empty(most), np.empty(most)
    factor, halfway, target = np.empty((most, most)), np.empty(most), np.empty(most)
    unused, left = aligned(n_atoms, np.float32), aligned(n_atoms, np.float32)
    for row in range(n):
        correlation, size = correlations[row], 0
        for j in range(n_atoms):
            unused[j] = correlation[j]
        for _ in range(10 * most):
            atom = _most_correlated(left, unused, gram, used, weights, size)
            if not abs(left[atom]) > sparsity + _TOLERANCE or size == most:
                break
            used[size], signs[size], weights[size] = atom, np.sign(left[atom]), 0.0
            size, factored, unused[atom] = size + 1, size, np.nan
            while size:
                _cholesky(factor, gram, used, factored, size)
                for i in range(factored, size):
                    halfway[i] = correlation[used[i]] - sparsity * signs[i]
                _solve(factor, halfway, target, factored, size)
                factored = _move(weights, target, signs, size)
                if factored == size:
                    break
                size, unused[used[factored]] = size - 1, correlation[used[factored]]
                for i in range(factored, size):
                    used[i], signs[i], weights[i] = used[i + 1], signs[i + 1], weights[i + 1]
        for i in range(size):
            values[starts[row] + i], indices[starts[row] + i] = weights[i], used[i]
        starts[row + 1] = starts[row] + size
    return values[: starts[n]].copy(), indices[: starts[n]].copy(), starts


@compiled
def _most_correlated(
    left: np.ndarray, unused: np.ndarray, gram: np.ndarray, used: np.ndarray, weights: np.ndarray, size: int
) -> int:
    """Set `left` to Dᵀ(x − Ds) and return `nanargmax(abs(left))`. `unused` is Dᵀx, with NaN for the atoms in use."""
    zero, n_atoms = repeat(np.float32(0), _ATOMS), len(left)
    best = zero, repeat(np.int32(0), _ATOMS)
    for start in range(0, n_atoms, _ATOMS):
        first = min(start, n_atoms - _ATOMS)
        rest = load(unused, first, _ATOMS)
        for i in range(size):
            rest = rest - repeat(np.float32(weights[i]), _ATOMS) * load(gram, used[i] * gram.shape[1] + first, _ATOMS)
        store(left, first, rest)
        best = keep_lower(best, zero - abs(rest), repeat(np.int32(first), _ATOMS))
    return int(first_lowest((best[0], best[1] + load(_PLACES, 0, _ATOMS))))


@compiled
def _cholesky(factor: np.ndarray, gram: np.ndarray, used: np.ndarray, start: int, size: int) -> None:
    """Rows `start` to `size` of the Cholesky factor of the used atoms' Gram matrix."""
    for i in range(start, size):
        for j in range(i + 1):
            rest = np.float64(gram[used[i], used[j]])
            for p in range(j):
                rest -= factor[i, p] * factor[j, p]
            factor[i, j] = np.sqrt(max(rest, _RIDGE)) if i == j else rest / factor[j, j]


@compiled
def _solve(factor: np.ndarray, halfway: np.ndarray, x: np.ndarray, start: int, size: int) -> None:
    """Set `x` to solve L Lᵀ x = b. `halfway` holds L⁻¹b before `start` and b from there on, and is left as L⁻¹b."""
    for i in range(start, size):
        rest = halfway[i]
        for j in range(i):
            rest -= factor[i, j] * halfway[j]
        halfway[i] = rest / factor[i, i]
    for i in range(size - 1, -1, -1):
        rest = halfway[i]
        for j in range(size - 1, i, -1):
            rest -= factor[j, i] * x[j]
        x[i] = rest / factor[i, i]


@compiled
def _move(weights: np.ndarray, target: np.ndarray, signs: np.ndarray, size: int) -> int:
    """Move `weights` toward `target` until one reaches zero, and return its place; `size` if none does."""
    share, stopper = 1.0, size
    for i in range(size):
        if target[i] * signs[i] < 0 and weights[i] / (weights[i] - target[i]) < share:
            share, stopper = weights[i] / (weights[i] - target[i]), i
    for i in range(size):
        weights[i] += share * (target[i] - weights[i])
    return stopper
