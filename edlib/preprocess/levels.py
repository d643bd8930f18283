"""Choose the pixel values that become black and white, and map images to 8 bits with them."""

import math
from functools import cache

import numpy as np

Pair = tuple[float, float]  # black and white

_NARROW = 4  # data within this fraction of 0 to white would keep too few grey levels
_BLACK_STEPS = 16  # black is rounded down to this fraction of the range, so that it is the same in every split
_FEWEST_TO_TRIM = 5


def pixel_type(image: np.ndarray) -> str:
    return "float" if image.dtype.kind == "f" else image.dtype.name


def block_range(image: np.ndarray) -> np.ndarray:
    """(2, channels): the lowest and highest values that a whole 2 × 2 block reaches.

    A stray pixel moves neither. Nor does padding, since a block of zeros counts only where there is nothing else.
    """
    planes = np.ascontiguousarray(image.transpose(2, 0, 1))
    dark = bright = planes
    if min(image.shape[:2]) > 1:
        dark, bright = (pick(planes[:, 1:], planes[:, :-1]) for pick in (np.maximum, np.minimum))
        dark, bright = np.maximum(dark[..., 1:], dark[..., :-1]), np.minimum(bright[..., 1:], bright[..., :-1])
    lowest = np.where(dark == 0, dark.max(axis=(1, 2), keepdims=True), dark).min(axis=(1, 2))
    return np.array([lowest, bright.max(axis=(1, 2))], np.float64)


def usual_range(darkest: np.ndarray, brightest: np.ndarray) -> Pair:
    """From each image's extremes, the range of all but the darkest and brightest image in a hundred."""
    odd = math.ceil(len(darkest) / 100) if len(darkest) >= _FEWEST_TO_TRIM else 0
    low, high = float(np.sort(darkest)[odd]), float(np.sort(brightest)[-1 - odd])
    return min(low, high), max(low, high)


def choose_levels(low: float, high: float, kind: str) -> Pair:
    """Black is 0 and white the next power of two above `high`, unless the data is far from 0 or well below it.

    >>> choose_levels(90, 3000, "uint16"), choose_levels(2003, 2200, "uint16")
    ((0.0, 4096.0), (2000.0, 2256.0))
    """
    white = 1.0 if kind == "float" and high == 1 else _power_above(abs(high))
    span = _power_above(high - low)
    if (
        high == low or span * _NARROW > white
    ) and low >= -white / 8:  # subtracting a background leaves a little below 0
        return 0.0, white
    black = math.floor(low / span * _BLACK_STEPS) * span / _BLACK_STEPS
    return black, black + _power_above(high - black)


def full_scale(image: np.ndarray) -> float | None:
    """The value that stands for an 8-bit image's 256, where the image itself makes that plain."""
    kind = pixel_type(image)
    if kind == "uint8":
        return 256.0
    if kind == "float":
        return 1.0 if image.min() >= 0 and image.max() <= 1 else None
    # Too bright for a 12- or 14-bit camera, or plainly widened from 8 bits.
    if kind == "uint16" and (image.max() >= 2**14 or not (image % 257).any() or not (image % 256).any()):
        return 65536.0
    return None


def to_8_bits(image: np.ndarray, levels: list[Pair]) -> np.ndarray:
    """Map each channel of an (h, w, channels) image with its own levels, or all with one pair."""
    if image.dtype == np.uint8 and all(pair == (0, 256) for pair in levels):
        return image
    if image.dtype == np.uint8:
        tables = map(_table, levels * (image.shape[2] // len(levels)))
        return np.dstack([table[image[..., channel]] for channel, table in enumerate(tables)])
    return _mapped(image, *np.transpose(levels))


@cache
def _table(pair: Pair) -> np.ndarray:
    return _mapped(np.arange(256), *np.array(pair))


def _mapped(values: np.ndarray, black: np.ndarray, white: np.ndarray) -> np.ndarray:
    # Rounding down undoes ×256, ×257 and ÷255 alike.
    return np.clip((values.astype(np.float64) - black) * (256 / (white - black)), 0, 255).astype(np.uint8)


def _power_above(value: float) -> float:
    return math.ldexp(1, math.frexp(value)[1])
