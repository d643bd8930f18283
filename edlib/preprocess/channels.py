"""Images as arrays of one to sixteen channels, and the one grey image that the paper's methods describe."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edlib.errors import InputError

MAX_CHANNELS = 16
_OPAQUE = {"uint8": 255, "uint16": 65535, "float32": 1, "float64": 1}


def as_sequence(images: Iterable[ArrayLike]) -> Sequence[ArrayLike]:
    """Images that can be indexed. A sequence that reads its files on demand stays as it is."""
    if isinstance(images, str) or not isinstance(images, Iterable):
        raise InputError(f"images must be a list of arrays, got {type(images).__name__}")
    if isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] <= 4:
        raise InputError(f"images must be a list of arrays, got one image of shape {images.shape}: write [image]")
    return images if isinstance(images, Sequence) else list(images)


def check_image(image: ArrayLike, name: object) -> np.ndarray:
    """An (h, w, channels) array of finite numbers. A fourth channel that is opaque throughout is only alpha."""
    try:
        array = np.asarray(image)
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths") from error
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} must be an array of numbers, got {type(image).__name__} ({array.dtype})")
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= MAX_CHANNELS)):
        expected = f"(height, width), or (height, width, channels) with at most {MAX_CHANNELS} channels"
        raise InputError(f"{name} has shape {array.shape}; expected {expected}")
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{name} has NaN or infinite pixels")
    array = np.atleast_3d(array * np.uint8(255) if array.dtype == bool else array)
    if array.shape[2] == 4 and (array[..., 3] == _OPAQUE.get(array.dtype.name, np.nan)).all():
        return array[..., :3]
    return array


def is_grey(image: np.ndarray) -> bool:
    """Whether an (h, w, channels) image is grey, be it saved as one channel or as three equal ones."""
    if image.shape[2] != 3:
        return image.shape[2] == 1
    return all(np.array_equal(part[..., 0], part[..., other]) for part in (image[::8, ::8], image) for other in (1, 2))


def to_grey(image: np.ndarray) -> np.ndarray:
    """A uint8 image as (h, w): three channels weighed as red, green and blue, and any other number averaged.

    >>> to_grey(np.uint8([[[100, 0, 0]]])).item(), to_grey(np.uint8([[[100, 0]]])).item()
    (30, 50)
    """
    if image.ndim == 2:
        return image
    if image.shape[2] == 3:
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return np.rint(image.mean(axis=2)).astype(np.uint8)
