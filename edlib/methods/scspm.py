"""ScSPM (Yang et al. 2009): sparse codes, max-pooled over a spatial pyramid, and a linear SVM."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from edlib import svm
from edlib._fast.counting import max_pool
from edlib._fast.lasso import gram_matrix, sparse_codes
from edlib.descriptors import Descriptor, Patches, sift
from edlib.dictionaries.atoms import learn_atoms, unit_rows
from edlib.dictionaries.kmeans import MAX_K, shuffled
from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.parameters import Positive, Whole
from edlib.stored import Arrays, Stored
from edlib.threads import in_threads
from edlib.timing import stage
from edlib.training import Training

PYRAMID = (1, 2, 4)  # cells across the image, at each level
_BLOCK = 512


class ScSPMModel(NamedTuple):
    atoms: np.ndarray  # (atoms, d)
    weights: np.ndarray  # (classes, cells × atoms)
    offsets: np.ndarray  # (classes,)

    def to_arrays(self) -> Arrays:
        return self._asdict()


class ScSPM(Method):
    """The paper's sparse-coding baseline."""

    title, colour, line = "ScSPM", "#666666", ":"
    idea = (
        "In place of its nearest word, write each descriptor as a blend of a few *atoms*, by the lasso. Keep each"
        " atom's largest weight in the whole image, in its quarters and in its sixteenths, and classify those with a"
        " linear SVM (Yang et al. 2009). It has no $K$."
    )
    most_training_images = svm.MAX_TRAINING_IMAGES
    pyramid: ClassVar[tuple[int, ...]] = PYRAMID

    class Parameters(sift.SIFTParameters, Method.Parameters):
        atoms: Whole = Field(default=1024, ge=2, le=MAX_K)
        sparsity: Positive = Field(default=0.15, lt=1)
        scspm_samples: Whole = Field(default=200_000, ge=1)
        scspm_C: Positive = 5.0

    def fit(self, described: Sequence[Patches], training: Training) -> ScSPMModel:
        if not isinstance(described[0], Patches) or described[0].rows.dtype != np.uint8:
            raise InputError("ScSPM needs a descriptor that returns Patches: uint8 rows, and their places")
        own = self.parameters
        with stage("learn"):
            sample = shuffled([image.rows for image in described], training.seed).rows
            atoms = learn_atoms(sample[: own.scspm_samples], own.atoms, own.sparsity, training.n_jobs)
        features = pyramid_features(described, atoms, own.sparsity, training.n_jobs, self.pyramid)
        with stage("svm"):
            return ScSPMModel(atoms, *linear_svm(features, training.y, own.scspm_C))

    def scores(self, model: ScSPMModel, described: Sequence[Patches], n_jobs: int | None) -> np.ndarray:
        features = pyramid_features(described, model.atoms, self.parameters.sparsity, n_jobs, self.pyramid)
        with stage("svm"):
            return np.einsum("if,cf->ic", features, model.weights) + model.offsets

    def restore(self, stored: Stored) -> ScSPMModel:
        return ScSPMModel(
            stored.take("atoms", np.float32, self.parameters.atoms, sift.WIDTH),
            stored.take("weights", np.floating, stored.n_classes, _cells(self.pyramid) * self.parameters.atoms),
            stored.take("offsets", np.floating, stored.n_classes),
        )

    def _default_descriptor(self) -> Descriptor:
        return self.parameters.sift()


def _cells(pyramid: tuple[int, ...]) -> int:
    return sum(side * side for side in pyramid)


def pyramid_features(
    described: Sequence[Patches],
    atoms: np.ndarray,
    sparsity: float,
    n_jobs: int | None,
    pyramid: tuple[int, ...] = PYRAMID,
) -> np.ndarray:
    """(n_images, cells × atoms): each atom's largest absolute code in each pyramid cell, L2-normalised."""
    features = np.zeros((len(described), _cells(pyramid) * len(atoms)), np.float32)

    def pool(index: int) -> None:
        descriptors, places = described[index]
        cells = features[index].reshape(-1, len(atoms))
        for start in range(0, len(descriptors), _BLOCK):
            codes = sparse_codes(unit_rows(descriptors[start : start + _BLOCK]), atoms, gram, sparsity)
            max_pool(cells, codes.indptr, codes.indices, codes.data, places[start : start + _BLOCK], pyramid)
        features[index] = unit_rows(features[index, None])

    with stage("encode"), threadpool_limits(1, "blas"):
        gram = gram_matrix(atoms)
        list(in_threads(pool, range(len(described)), n_jobs))
    return features


def linear_svm(features: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """One-vs-rest weights (l, features) and offsets (l), with the squared hinge loss.

    n images span n dimensions at most, so the SVM is fitted in those: the same machine, much sooner.
    """
    from scipy import linalg  # predicting does not wait for these
    from sklearn.svm import LinearSVC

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
