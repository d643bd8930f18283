"""The loops that refit a sparse-coding dictionary."""

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import aligned, load, repeat, store

_COORDINATES = 64  # of an atom, summed at a time in registers


@compiled
def add_code_products(
    code_products: np.ndarray,
    data_products: np.ndarray,
    starts: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
    batch: np.ndarray,
) -> None:
    """Add SᵀS and SᵀX for the codes S of the batch X."""
    for row in range(len(batch)):
        for i in range(starts[row], starts[row + 1]):
            atom, weight = used[i], weights[i]
            for other in range(starts[row], starts[row + 1]):
                code_products[atom, used[other]] += weight * weights[other]
            for j in range(batch.shape[1]):
                data_products[atom, j] += weight * batch[row, j]


@compiled
def refit_atoms(atoms: np.ndarray, code_products: np.ndarray, data_products: np.ndarray, batch: np.ndarray) -> None:
    """Give each atom in turn its least-squares value, the others held still."""
    n, d = atoms.shape
    width = d + -d % _COORDINATES
    padded, rest = aligned(n * width, np.float32).reshape(n, width), np.zeros(width, np.float32)
    padded[:] = 0
    for i in range(n):
        for j in range(d):
            padded[i, j] = atoms[i, j]
    others = np.empty(n, np.uint32)
    for i in range(n):
        if code_products[i, i] < 1e-6:  # an atom that nothing uses starts again from a descriptor
            for j in range(d):
                atoms[i, j] = padded[i, j] = batch[i % len(batch), j]
            continue
        count = np.uint64(0)
        for other in range(n):  # listed first, since a branch on each would often be mispredicted
            others[count] = other
            count += np.uint64((code_products[i, other] != 0) & (other != i))
        for j in range(d):
            rest[j] = data_products[i, j]
        for first in range(0, width, _COORDINATES):
            part = load(rest, first, _COORDINATES)
            for other in others[:count]:
                weight = repeat(code_products[i, other], _COORDINATES)
                part = part - weight * load(padded, other * width + first, _COORDINATES)
            store(rest, first, part)
        scale = max(code_products[i, i], np.sqrt(np.sum(rest * rest)))
        for j in range(d):
            atoms[i, j] = padded[i, j] = rest[j] / scale
