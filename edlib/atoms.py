"""The sparse-coding dictionary, learnt online (Mairal et al. 2010): code a batch, refit the atoms, repeat."""

from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from edlib.compiled import compiled
from edlib.lasso import sparse_codes
from edlib.threads import in_threads

_BLOCK = 512  # descriptors coded at a time; fixed, so that codes do not depend on the number of threads
_BATCH = 4 * _BLOCK
_FEWEST_STEPS = 30
_MEMORY = 0.2  # older batches were coded with worse atoms, so about this share of the steps so far counts


def unit_rows(descriptors: np.ndarray) -> np.ndarray:
    """Float32 rows of length 1. A row of zeros stays so."""
    rows = descriptors.astype(np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-6))


def learn_atoms(descriptors: np.ndarray, n_atoms: int, sparsity: float, n_jobs: int | None) -> np.ndarray:
    """(n_atoms, d) atoms of length at most 1, from one pass or more over `descriptors`, in random order."""
    n, d = descriptors.shape
    atoms = unit_rows(descriptors[np.arange(-n_atoms, 0) % n])
    code_products, data_products = (
        np.zeros((n_atoms, n_atoms), np.float32),
        np.zeros((n_atoms, d), np.float32),
    )
    with threadpool_limits(1, "blas"):
        for step in range(max(_FEWEST_STEPS, -(-n // _BATCH))):
            batch = unit_rows(descriptors[np.arange(step * _BATCH, (step + 1) * _BATCH) % n])
            code = partial(sparse_codes, atoms=atoms, gram=atoms @ atoms.T, sparsity=sparsity)
            codes = sparse.vstack(list(in_threads(code, np.split(batch, _BATCH // _BLOCK), n_jobs)), "csr")
            for products in (code_products, data_products):
                products *= np.float32(step * _MEMORY / (step * _MEMORY + 1))
            _add_products(code_products, data_products, codes.indptr, codes.indices, codes.data, batch)
            _refit(atoms, code_products, data_products, batch)
    return atoms


@compiled
def _add_products(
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
def _refit(atoms: np.ndarray, code_products: np.ndarray, data_products: np.ndarray, batch: np.ndarray) -> None:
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
