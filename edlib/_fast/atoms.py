"""The loops that refit a sparse-coding dictionary."""

import numpy as np

from edlib._fast.compiled import compiled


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
    for i in range(len(atoms)):
        if code_products[i, i] < 1e-6:  # an atom that nothing uses starts again from a descriptor
            atoms[i] = batch[i % len(batch)]
            continue
        rest = data_products[i].copy()
        for other in range(len(atoms)):
            weight = code_products[i, other]
            if weight != 0 and other != i:
                for j in range(len(rest)):
                    rest[j] -= weight * atoms[other, j]
        atoms[i] = rest / max(code_products[i, i], np.sqrt(np.sum(rest * rest)))
