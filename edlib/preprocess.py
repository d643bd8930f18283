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

# Between the popular sizes 224 and 256, and twice the median side of Herlev's cells.
LARGEST_TYPICAL_SIDE = 240
MAX_SCALE = 4
CHANNELS = ("red", "green", "blue")
# JPEG leaks some of a one-channel signal into the other two, so "empty" cannot mean zero.
EMPTY_CHANNEL_SHARE = 0.25
OUTLIER = 8  # times the brightest part of the median image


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
        arrays = _check_images(images)
        if not arrays:
            raise InputError("there are no training images")
        levels = {
            kind: _levels([image for image in arrays if _kind(image) == kind])
            for kind in sorted({_kind(image) for image in arrays})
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
        for index, image in enumerate(_check_images(images)):
            name = str(names[index]) if names else f"image {index}"
            black, white = levels.get(_kind(image)) or _unseen_levels(image, levels, name)
            # Resizing comes last, so that copies of another bit depth round in the same way.
            result.append(_rescale(_select(_to_8_bits(image, black, white), channel), scale))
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
        array = _to_8_bits(array, *_levels([array]))
    return _select(array, "grey")


def _is_scale(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= MAX_SCALE


def _check_images(images: Iterable[ArrayLike]) -> list[np.ndarray]:
    if isinstance(images, str) or not isinstance(images, Iterable):
        raise InputError(f"images must be a list of arrays, got {type(images).__name__}")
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


def _kind(image: np.ndarray) -> str:
    return "float" if image.dtype.kind == "f" else image.dtype.name


def _auto_scale(images: list[np.ndarray]) -> float:
    side = np.median([math.sqrt(image.shape[0] * image.shape[1]) for image in images])
    return 0.5 ** max(0, math.ceil(math.log2(side / LARGEST_TYPICAL_SIDE)))


def _levels(images: list[np.ndarray]) -> list[float]:
    """Black and white for images of one type. White is the next power of two above every sound pixel."""
    kind = _kind(images[0])
    high = max(float(image.max()) for image in images)
    if kind != "uint8":  # hot pixels or a speck of debris must not squeeze every image into a few levels
        usual = float(np.median([_brightest_block(image) for image in images]))
        high = min(high, OUTLIER * usual) if usual > 0 else high
    low = 0.0 if kind.startswith("uint") else min(float(image.min()) for image in images)
    peak = max(high, -low)
    white = 1.0 if kind == "float" and peak == 1 else math.ldexp(1, math.frexp(peak)[1])
    if peak == 0 and kind != "float":
        white = float(np.iinfo(kind).max + 1)
    # Background subtraction leaves slightly negative noise; only truly signed data moves black.
    return [-white if low < -white / 8 else 0.0, white]


def _brightest_block(image: np.ndarray) -> float:
    """The highest value that a whole 2×2 block of pixels reaches."""
    if min(image.shape[:2]) < 2:
        return float(image.max())
    pairs = np.minimum(image[:-1], image[1:])
    return float(np.minimum(pairs[:, :-1], pairs[:, 1:]).max())


def _unseen_levels(image: np.ndarray, levels: dict[str, list[float]], name: str) -> list[float]:
    """Levels for a pixel type that training did not have, if the image shows what its range is."""
    kind, high = _kind(image), image.max()
    if kind == "uint8":
        full = 256.0
    elif kind == "float" and image.min() >= 0 and high <= 1:
        full = 1.0
    elif kind == "uint16" and (high >= 2**14 or not (image % 257).any() or not (image % 256).any()):
        full = 65536.0  # too bright for a 12- or 14-bit camera, or plainly widened from 8 bits
    else:
        raise InputError(
            f"{name} has {kind} pixels up to {high}, but the training images were {' and '.join(levels)}, "
            "so its white level is unknown. Save it with the bit depth of the training images."
        )
    # A dim training set was brightened, and this image must be brightened as much.
    white = {seen: pair[1] for seen, pair in levels.items()}
    if "uint8" in white:
        full *= white["uint8"] / 256
    elif white.get("uint16") == 2**15:
        full /= 2
    elif white.get("float", 1) < 1:
        full *= white["float"]
    return [0.0, full]


def _to_8_bits(image: np.ndarray, black: float, white: float) -> np.ndarray:
    if image.dtype == np.uint8 and (black, white) == (0, 256):
        return image
    # Rounding down undoes ×256, ×257 and ÷255 alike.
    return np.clip((image.astype(np.float64) - black) * (256 / (white - black)), 0, 255).astype(np.uint8)


def _channel(images: list[np.ndarray], levels: dict[str, list[float]]) -> str:
    """Where the signal is, judged on a coarse grid of each image that has colour."""
    contrast = np.zeros(3)
    for image in images:
        if image.ndim == 3:
            grid = image[:: 1 + image.shape[0] // 32, :: 1 + image.shape[1] // 32]
            grid = np.ascontiguousarray(_to_8_bits(grid, *levels[_kind(image)]))
            if (grid[..., 0] != grid[..., 1]).any() or (grid[..., 0] != grid[..., 2]).any():
                contrast += cv2.meanStdDev(grid)[1].ravel()
    if not contrast.any():
        return "grey"
    _, second, first = np.sort(contrast)
    if second >= EMPTY_CHANNEL_SHARE * first:
        return "colour"
    # A second stain may be a few spots in a few images, which add next to nothing to the contrast.
    coloured = (_to_8_bits(image, *levels[_kind(image)]) for image in images if image.ndim == 3)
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
