"""SIFT as scikit-learn transformers."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from edlib.descriptors import Patches
from edlib.descriptors.sift import SIFTParameters
from edlib.preprocess.channels import check_image
from edlib.preprocess.preprocessor import Preprocessor
from edlib.threads import in_batches


class _SIFT(TransformerMixin, BaseEstimator):
    n_jobs: int | None

    def fit(self, images: Iterable[ArrayLike], y: Any = None) -> Self:
        """Do nothing: SIFT learns nothing."""
        return self

    def transform(self, images: Iterable[ArrayLike]) -> list[np.ndarray]:
        """One (n_i, 128) uint8 array for each image, (h, w) or (h, w, channels)."""
        return [patches.rows for patches in self.extract(images)]

    def extract(self, images: Iterable[ArrayLike]) -> list[Patches]:
        """Like `transform`, with the place of each patch."""
        describe = self._parameters().sift()
        return list(in_batches(lambda image: describe(_as_uint8(image)), list(images), self.n_jobs))

    def _parameters(self) -> SIFTParameters:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _as_uint8(image: ArrayLike) -> np.ndarray:
    """Other types are mapped with the image's own levels."""
    array = check_image(image, "the image")
    if array.dtype != np.uint8:
        return Preprocessor(scale=1, channels="grey").fit_transform([array])[0]
    return array[..., 0] if array.shape[2] == 1 else array


class DenseSIFT(_SIFT):
    """Upright SIFT of patches on a grid. A flat patch gives a descriptor of zeros.

    Parameters
    ----------
    patch_size, step : int
        A patch's side and the grid's spacing, in pixels. A side shorter than a patch gets one patch at its middle.
    n_jobs : int or None
        Threads; None uses every core.

    Examples
    --------
    >>> DenseSIFT().transform([np.zeros((32, 40), np.uint8)])[0].shape
    (12, 128)
    """

    def __init__(self, *, patch_size: int = 16, step: int = 8, n_jobs: int | None = None) -> None:
        self.patch_size = patch_size
        self.step = step
        self.n_jobs = n_jobs

    def _parameters(self) -> SIFTParameters:
        return SIFTParameters.checked({"patch_size": self.patch_size, "step": self.step})


class KeypointSIFT(_SIFT):
    """SIFT at Lowe's keypoints. An image without any gets no descriptors, and so histograms of zeros.

    Parameters
    ----------
    n_jobs : int or None
        Threads; None uses every core.
    """

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _parameters(self) -> SIFTParameters:
        return SIFTParameters(descriptor="keypoint")
