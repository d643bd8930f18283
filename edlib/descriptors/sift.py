"""SIFT descriptors of grey images, on a grid or at keypoints."""

from collections.abc import Iterable
from typing import Any, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from edlib._fast.sift import grid_sift
from edlib.options import Options
from edlib.preprocess.preprocessor import to_grey8
from edlib.threads import in_threads

# One image's "descriptors", (n, 128) uint8, and their "places", (n, 2): x and y as shares of its sides.
Patches = dict[str, np.ndarray]


class _SIFT(TransformerMixin, BaseEstimator):
    n_jobs: int | None

    def fit(self, images: Iterable[np.ndarray], y: Any = None) -> Self:
        """Do nothing: SIFT learns nothing."""
        return self

    def transform(self, images: Iterable[np.ndarray]) -> list[np.ndarray]:
        """One (n_i, 128) uint8 array for each image, (h, w) or (h, w, 3)."""
        return [patches["descriptors"] for patches in self.extract(images)]

    def extract(self, images: Iterable[np.ndarray]) -> list[Patches]:
        """Like `transform`, as a dict for each image: its "descriptors" and their "places"."""
        return list(in_threads(self._patches, images, self.n_jobs))

    def _patches(self, image: np.ndarray) -> Patches:
        grey = to_grey8(image)
        descriptors, centres = self._describe(grey)
        return {"descriptors": descriptors, "places": centres.astype(np.float32) / np.array(grey.shape[::-1], "f4")}

    def _describe(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The descriptors, and the x and y of each in pixels."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return True


class DenseSIFT(_SIFT):
    """Upright SIFT of `patch_size` px patches, `step` px apart.

    A side shorter than a patch gets one patch at its middle. A flat patch gives a descriptor of zeros.

    >>> DenseSIFT().transform([np.zeros((32, 40), np.uint8)])[0].shape
    (12, 128)
    """

    def __init__(self, *, patch_size: int = 16, step: int = 8, n_jobs: int | None = None) -> None:
        self.patch_size = patch_size
        self.step = step
        self.n_jobs = n_jobs

    def extract(self, images: Iterable[np.ndarray]) -> list[Patches]:
        Options.checked({"patch_size": self.patch_size, "step": self.step})
        return super().extract(images)

    def _describe(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size, step = int(self.patch_size), int(self.step)  # 16.0 and NumPy's small integers pass the check too
        ys, xs = (np.array(range(size // 2, side - size // 2 + 1, step) or [side // 2]) for side in grey.shape)
        centres = np.empty((len(ys), len(xs), 2), np.float32)
        centres[..., 0], centres[..., 1] = xs, ys[:, None]
        return grid_sift(grey, ys, xs, size), centres.reshape(-1, 2)


class KeypointSIFT(_SIFT):
    """SIFT at Lowe's keypoints. An image without any gets no descriptors, and so histograms of zeros."""

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _describe(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keypoints, descriptors = cv2.SIFT.create().detectAndCompute(grey, None)
        centres = np.reshape([keypoint.pt for keypoint in keypoints], (-1, 2))
        return descriptors.astype(np.uint8) if keypoints else np.empty((0, 128), np.uint8), centres


def describe(images: Iterable[np.ndarray], options: Options, n_jobs: int | None) -> list[Patches]:
    """The SIFT that `options` asks for."""
    if options.descriptor == "keypoint":
        return KeypointSIFT(n_jobs=n_jobs).extract(images)
    return DenseSIFT(patch_size=options.patch_size, step=options.step, n_jobs=n_jobs).extract(images)
