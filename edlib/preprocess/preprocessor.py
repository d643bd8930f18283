"""Bring the images of a dataset to one size scale, one 8-bit intensity scale and one colour form."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from edlib.errors import InputError
from edlib.preprocess.levels import Levels, choose_levels, coarse, levels_of, pixel_type, to_8_bits

# Between the popular sizes 224 and 256, and twice the median side of Herlev's cells.
LARGEST_TYPICAL_SIDE = 240
MAX_SCALE = 4
CHANNELS = ("red", "green", "blue")
# JPEG leaks some of a one-channel signal into the other two, so "empty" cannot mean zero.
EMPTY_CHANNEL_SHARE = 0.25


class Preprocessor(TransformerMixin, BaseEstimator):
    """Map images to uint8 with settings learnt once from the training images.

    No image is stretched or resized on its own: brightness and size say something about a cell.

    Parameters
    ----------
    scale : "auto" or float
        The factor on both sides. "auto" halves until the median side is at most 240 pixels.

    Attributes
    ----------
    settings_ : dict
        ``scale``; ``levels``, the [black, white] values of each pixel type; and ``channel``, one of
        "grey", "colour", "red", "green" and "blue". Only "colour" gives (h, w, 3) images.

    Examples
    --------
    >>> twelve_bit = np.array([[0, 1600, 4080]], dtype=np.uint16)
    >>> preprocessor = Preprocessor().fit([twelve_bit])
    >>> preprocessor.settings_
    {'scale': 1.0, 'levels': {'uint16': [0.0, 4096.0]}, 'channel': 'grey'}
    >>> preprocessor.transform([twelve_bit])
    [array([[  0, 100, 255]], dtype=uint8)]
    """

    def __init__(self, scale: str | float = "auto") -> None:
        self.scale = scale

    def fit(self, images: Iterable[ArrayLike], y: object = None) -> Self:
        """Choose the settings from (h, w) or (h, w, 3) arrays of any numeric type."""
        if self.scale != "auto" and not _is_scale(self.scale):
            raise InputError(f"scale must be 'auto' or a number in (0, {MAX_SCALE}], got {self.scale!r}")
        arrays = check_images(images)
        if not arrays:
            raise InputError("there are no training images")
        levels = {
            kind: choose_levels([image for image in arrays if pixel_type(image) == kind])
            for kind in sorted({pixel_type(image) for image in arrays})
        }
        self.settings_: dict[str, Any] = {
            "scale": _auto_scale(arrays) if self.scale == "auto" else float(self.scale),
            "levels": levels,
            "channel": _channel(arrays, levels),
        }
        return self

    def transform(self, images: Iterable[ArrayLike], names: Sequence[object] = ()) -> list[np.ndarray]:
        """Return uint8 images, all (h, w) or all (h, w, 3). An error calls an image by its entry in `names`."""
        check_is_fitted(self)
        scale, levels, channel = (self.settings_[key] for key in ("scale", "levels", "channel"))
        result = []
        for index, image in enumerate(check_images(images)):
            name = str(names[index]) if names else f"image {index}"
            black, white = levels_of(image, levels, name)
            # Resizing comes last, so that copies of another bit depth round in the same way.
            result.append(_rescale(_select(to_8_bits(image, black, white), channel), scale))
        return result

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        """Rebuild a fitted preprocessor from its ``settings_``."""
        try:
            scale, channel = settings["scale"], settings["channel"]
            levels = {kind: [float(low), float(high)] for kind, (low, high) in settings["levels"].items()}
            ordered = levels and all(-math.inf < low < high < math.inf for low, high in levels.values())
            valid = ordered and _is_scale(scale) and channel in ("grey", "colour", *CHANNELS)
        except (AttributeError, KeyError, TypeError, ValueError):
            valid = False
        if not valid:
            raise InputError(f"these are not preprocessing settings: {settings!r}")
        preprocessor = cls(scale=scale)
        preprocessor.settings_ = {"scale": float(scale), "levels": levels, "channel": channel}
        return preprocessor


def to_grey8(image: ArrayLike) -> np.ndarray:
    """Convert one image to (h, w) uint8. Types other than uint8 use the image's own white level.

    >>> to_grey8(np.array([[0.0, 0.5, 1.0]]))
    array([[  0, 128, 255]], dtype=uint8)
    """
    array = _check_image(image, "the image")
    if array.dtype != np.uint8:
        array = to_8_bits(array, *choose_levels([array]))
    return _select(array, "grey")


def _is_scale(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= MAX_SCALE


def check_images(images: Iterable[ArrayLike]) -> list[np.ndarray]:
    """Return (h, w) or (h, w, 3) arrays, or name what is wrong."""
    if isinstance(images, str) or not isinstance(images, Iterable):
        raise InputError(f"images must be a list of arrays, got {type(images).__name__}")
    if isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] in (1, 3, 4):
        raise InputError(f"images must be a list of arrays, got one image of shape {images.shape}: write [image]")
    return [_check_image(image, f"image {index}") for index, image in enumerate(images)]


def _check_image(image: ArrayLike, name: str) -> np.ndarray:
    """Return an (h, w) or (h, w, 3) array of finite numbers."""
    try:
        array = np.asarray(image)
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths") from error
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} must be an array of numbers, got {type(image).__name__} ({array.dtype})")
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise InputError(f"{name} has shape {array.shape}; expected (height, width) or (height, width, 3)")
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{name} has NaN or infinite pixels")
    if array.ndim == 3 and array.shape[2] != 3:
        array = array[..., 0] if array.shape[2] == 1 else array[..., :3]
    return array * np.uint8(255) if array.dtype == bool else array


def _auto_scale(images: list[np.ndarray]) -> float:
    side = np.median([math.sqrt(image.shape[0] * image.shape[1]) for image in images])
    return 0.5 ** max(0, math.ceil(math.log2(side / LARGEST_TYPICAL_SIDE)))


def _channel(images: list[np.ndarray], levels: Levels) -> str:
    """Where the signal is, judged on a coarse grid of each image that has colour."""
    contrast = np.zeros(3)
    for image in images:
        if image.ndim == 3:
            grid = np.ascontiguousarray(to_8_bits(coarse(image), *levels[pixel_type(image)]))
            if (grid[..., 0] != grid[..., 1]).any() or (grid[..., 0] != grid[..., 2]).any():
                contrast += cv2.meanStdDev(grid)[1].ravel()
    if not contrast.any():
        return "grey"
    _, second, first = np.sort(contrast)
    if second >= EMPTY_CHANNEL_SHARE * first:
        return "colour"
    # A second stain may be a few spots in a few images, which add next to nothing to the contrast.
    coloured = (to_8_bits(image, *levels[pixel_type(image)]) for image in images if image.ndim == 3)
    spans = np.max([[np.ptp(image[..., channel]) for channel in range(3)] for image in coloured], axis=0)
    main = int(contrast.argmax())
    return CHANNELS[main] if np.delete(spans, main).max() < EMPTY_CHANNEL_SHARE * spans[main] else "colour"


def _select(image: np.ndarray, channel: str) -> np.ndarray:
    if channel == "colour":
        return image if image.ndim == 3 else np.dstack([image] * 3)
    if image.ndim == 2:
        return image
    if channel == "grey":
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return np.ascontiguousarray(image[..., CHANNELS.index(channel)])


def _rescale(image: np.ndarray, scale: float) -> np.ndarray:
    """Multiply both sides of a uint8 image by ``scale``, keeping at least one pixel."""
    if scale == 1:
        return image
    size = [max(1, round(side * scale)) for side in (image.shape[1], image.shape[0])]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR_EXACT)
