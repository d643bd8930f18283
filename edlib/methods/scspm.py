"""ScSPM (Yang et al. 2009): sparse codes, max-pooled over a spatial pyramid, and a linear SVM."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from edlib._fast.counting import max_pool
from edlib._fast.lasso import sparse_codes
from edlib.descriptors import sift
from edlib.dictionaries.atoms import learn_atoms, unit_rows
from edlib.dictionaries.kmeans import shuffled
from edlib.methods.base import Arrays, Method, Training
from edlib.options import Options
from edlib.threads import in_threads
from edlib.timing import stage

_LEVELS = (1, 2, 4)
_CELLS = sum(side * side for side in _LEVELS)
_BLOCK = 512


class ScSPM(Method):
    """The paper's sparse-coding baseline."""

    reads = ("atoms", "sparsity", "scspm_samples", "scspm_C")

    def fit(self, described: Sequence[sift.Patches], training: Training) -> Arrays:
        options = training.options
        with stage("learn"):
            sample = shuffled([image["descriptors"] for image in described], training.seed).rows
            atoms = learn_atoms(sample[: options.scspm_samples], options.atoms, options.sparsity, training.n_jobs)
        features = pyramid_features(described, atoms, options.sparsity, training.n_jobs)
        with stage("svm"):
            weights, offsets = linear_svm(features, training.y, options.scspm_C)
        return {"atoms": atoms, "weights": weights, "offsets": offsets}

    def scores(
        self, model: Arrays, described: Sequence[sift.Patches], options: Options, n_jobs: int | None
    ) -> np.ndarray:
        features = pyramid_features(described, model["atoms"], options.sparsity, n_jobs)
        with stage("svm"):
            return np.einsum("if,cf->ic", features, model["weights"]) + model["offsets"]


def pyramid_features(
    described: Sequence[sift.Patches], atoms: np.ndarray, sparsity: float, n_jobs: int | None
) -> np.ndarray:
    """(n_images, 21 × atoms): each atom's largest absolute code in each pyramid cell, L2-normalised."""
    features = np.zeros((len(described), _CELLS * len(atoms)), np.float32)

    def pool(index: int) -> None:
        descriptors, places = described[index]["descriptors"], described[index]["places"]
        cells = features[index].reshape(_CELLS, -1)
        for start in range(0, len(descriptors), _BLOCK):
            codes = sparse_codes(unit_rows(descriptors[start : start + _BLOCK]), atoms, gram, sparsity)
            max_pool(cells, codes.indptr, codes.indices, codes.data, places[start : start + _BLOCK], _LEVELS)
        features[index] = unit_rows(features[index, None])

    with stage("encode"), threadpool_limits(1, "blas"):
        gram = atoms @ atoms.T
        list(in_threads(pool, range(len(described)), n_jobs))
    return features


def linear_svm(features: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """One-vs-rest weights (l, features) and offsets (l), with the squared hinge loss.

    n images span n dimensions at most, so the SVM is fitted in those: the same machine, much sooner.
    """
    with threadpool_limits(1, "blas"):
        gram = (features @ features.T).astype(np.float64)
        gram[np.diag_indices_from(gram)] += 1e-4  # identical images would make it singular
        coordinates = linalg.cholesky(gram, lower=True, overwrite_a=True)
        svc = LinearSVC(C=C, dual=True, max_iter=10_000, random_state=0).fit(coordinates, y)
        blend = linalg.solve_triangular(coordinates, svc.coef_.T, lower=True, trans="T")
        weights, offsets = blend.T.astype(np.float32) @ features, svc.intercept_
    if len(weights) == 1:
        return np.vstack([-weights, weights]), np.hstack([-offsets, offsets])
    return weights, offsets
