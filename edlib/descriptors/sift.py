"""SIFT descriptors of the grey image, on a grid or at keypoints."""

from functools import partial
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from edlib._fast.sift import grid_sift
from edlib.descriptors import Descriptor, Patches
from edlib.parameters import Checked, Whole
from edlib.preprocess.channels import to_grey

WIDTH = 128  # 4 × 4 squares of 8 directions


class SIFTParameters(Checked):
    descriptor: Literal["dense", "keypoint"] = "dense"
    patch_size: Whole = Field(default=16, ge=4, le=256)
    step: Whole = Field(default=8, ge=1, le=256)

    def sift(self) -> Descriptor:
        if self.descriptor == "keypoint":
            return keypoint_sift
        return partial(dense_sift, patch_size=self.patch_size, step=self.step)


def dense_sift(image: np.ndarray, patch_size: int, step: int) -> Patches:
    """Upright SIFT on a grid. A side shorter than a patch gets one patch at its middle."""
    grey, half = to_grey(image), patch_size // 2
    ys, xs = (np.array(range(half, side - half + 1, step) or [side // 2]) for side in grey.shape)
    centres = np.empty((len(ys), len(xs), 2), np.float32)
    centres[..., 0], centres[..., 1] = xs, ys[:, None]
    return _patches(grid_sift(grey, ys, xs, patch_size), centres, grey)


def keypoint_sift(image: np.ndarray) -> Patches:
    """SIFT at Lowe's keypoints, of which there may be none."""
    grey = to_grey(image)
    keypoints, rows = cv2.SIFT.create().detectAndCompute(grey, None)
    centres = np.array([keypoint.pt for keypoint in keypoints], np.float32)
    return _patches(rows.astype(np.uint8) if keypoints else np.empty((0, WIDTH), np.uint8), centres, grey)


def _patches(rows: np.ndarray, centres: np.ndarray, grey: np.ndarray) -> Patches:
    return Patches(rows, centres.reshape(-1, 2) / np.array(grey.shape[::-1], np.float32))
