"""Sparse codes: the s that minimises ½‖x − Ds‖² + λ‖s‖₁, by an active set.

Start with no atom. Bring in the atom most correlated with the residual, and solve exactly for the atoms in
use, dropping any whose weight would change sign. Stop when no correlation exceeds λ: that is the optimum.
"""

import numpy as np
from scipy import sparse

from edlib._fast.compiled import compiled

_TOLERANCE = 1e-5  # float32 correlations are no finer
_RIDGE = 1e-7  # keeps the system solvable when an atom is a blend of others in use


def sparse_codes(X: np.ndarray, atoms: np.ndarray, gram: np.ndarray, sparsity: float) -> sparse.csr_array:
    """Codes (n, m) of the rows of X (n, d) in `atoms` (m, d), with `gram = atoms @ atoms.T`, all float32.

    >>> atoms = np.eye(2, dtype=np.float32)
    >>> sparse_codes(np.float32([[0.75, 0.125]]), atoms, atoms, 0.25).toarray().round(3).tolist()
    [[0.5, 0.0]]
    """
    parts = _codes(X @ atoms.T, gram, sparsity, min(len(atoms), X.shape[1] + 1))
    return sparse.csr_array(parts, shape=(len(X), len(atoms)))


@compiled
def _codes(correlations: np.ndarray, gram: np.ndarray, sparsity: float, most: int) -> tuple[np.ndarray, ...]:
    n, n_atoms = correlations.shape
    values, indices = np.empty(n * most, np.float32), np.empty(n * most, np.int32)
    starts = np.zeros(n + 1, np.int32)
    used, signs, weights = np.empty(most, np.int32), np.empty(most), np.empty(most)
    factor, target, left = np.empty((most, most)), np.empty(most), np.empty(n_atoms, np.float32)
    for row in range(n):
        correlation, size = correlations[row], 0
        for _ in range(10 * most):
            _residual_correlations(left, correlation, gram, used, weights, size)
            atom = _largest(left)
            if abs(left[atom]) <= sparsity + _TOLERANCE or size == most:
                break
            used[size], signs[size], weights[size] = atom, np.sign(left[atom]), 0.0
            size, factored = size + 1, size
            while size:
                _cholesky(factor, gram, used, factored, size)
                for i in range(size):
                    target[i] = correlation[used[i]] - sparsity * signs[i]
                _solve(factor, target, size)
                factored = _move(weights, target, signs, size)
                if factored == size:
                    break
                size -= 1
                for i in range(factored, size):
                    used[i], signs[i], weights[i] = used[i + 1], signs[i + 1], weights[i + 1]
        for i in range(size):
            values[starts[row] + i], indices[starts[row] + i] = weights[i], used[i]
        starts[row + 1] = starts[row] + size
    return values[: starts[n]].copy(), indices[: starts[n]].copy(), starts


@compiled
def _residual_correlations(
    left: np.ndarray,
    correlation: np.ndarray,
    gram: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
    size: int,
) -> None:
    """Set `left` to Dᵀ(x − Ds), and to zero for the atoms in use."""
    for j in range(len(left)):
        left[j] = correlation[j]
    for i in range(size):
        weight, atom = np.float32(weights[i]), np.uint32(used[i])
        for j in range(len(left)):
            left[j] -= weight * gram[atom, j]
    for i in range(size):
        left[used[i]] = 0


@compiled
def _largest(values: np.ndarray) -> int:
    """`abs(values).argmax()`. Unsigned floats sort as integers, and integer maxima vectorise."""
    bits, top = values.view(np.int32), np.int32(0)
    for j in range(len(bits)):
        top = max(top, np.int32(bits[j] & 0x7FFFFFFF))
    first = np.int32(len(bits))
    for j in range(len(bits)):
        first = min(first, np.int32(j) if np.int32(bits[j] & 0x7FFFFFFF) == top else np.int32(len(bits)))
    return int(first)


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
def _solve(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Replace `vector` by the x of L Lᵀ x = vector."""
    for i in range(size):
        for j in range(i):
            vector[i] -= factor[i, j] * vector[j]
        vector[i] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * vector[i]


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
