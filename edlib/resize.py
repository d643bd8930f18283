"""The one way in which edlib changes an image's size."""

import cv2
import numpy as np

_PLANES_AT_ONCE = 4  # OpenCV's limit when it averages areas


def rescale(image: np.ndarray, scale: float) -> np.ndarray:
    """Multiply both sides by `scale`, keeping at least one pixel."""
    if scale == 1:
        return image
    return resize(image, *(max(1, round(side * scale)) for side in image.shape[:2]), shrinking=scale < 1)


def resize(image: np.ndarray, height: int, width: int, *, shrinking: bool) -> np.ndarray:
    """Average areas when `shrinking`, and else interpolate. The pixel type and the channels are kept."""
    if image.ndim == 3 and image.shape[2] > _PLANES_AT_ONCE:
        parts = (image[..., first : first + _PLANES_AT_ONCE] for first in range(0, image.shape[2], _PLANES_AT_ONCE))
        return np.dstack([resize(part, height, width, shrinking=shrinking) for part in parts])
    resizable = image if image.dtype in (np.uint8, np.uint16) else image.astype(np.float64)
    how = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR_EXACT
    return cv2.resize(resizable, (width, height), interpolation=how).astype(image.dtype, copy=False)
