"""The sparse-coding dictionary, learnt online (Mairal et al. 2010): code a batch, refit the atoms, repeat."""

from functools import partial

import numpy as np
import scipy  # its parts load when they are first used
from threadpoolctl import threadpool_limits

from edlib._fast.atoms import add_code_products, refit_atoms
from edlib._fast.lasso import gram_matrix, sparse_codes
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
            code = partial(sparse_codes, atoms=atoms, gram=gram_matrix(atoms), sparsity=sparsity)
            codes = scipy.sparse.vstack(list(in_threads(code, np.split(batch, _BATCH // _BLOCK), n_jobs)), "csr")
            for products in (code_products, data_products):
                products *= np.float32(step * _MEMORY / (step * _MEMORY + 1))
            add_code_products(code_products, data_products, codes.indptr, codes.indices, codes.data, batch)
            refit_atoms(atoms, code_products, data_products, batch)
    return atoms
