"""Varied copies of a training image: the same cell as another microscope, stain or crop might show it."""

import zlib

import numpy as np

from edlib.ed_plus.appearance import Description, describe
from edlib.ed_plus.zones import blur, scaled

_TIGHTEST_CROP, _CROPPED_SHARE = 0.45, 0.7
_LOG_ZOOM = 0.3
_BLURRED_SHARE, _SHARPENED_SHARE, _NOISY_SHARE = 0.4, 0.15, 0.3
# Standard deviations: of log strength (of all dyes, and of each), of one dye's leak into another, and of the lamp.
_STRENGTH, _EACH_STRENGTH, _LEAK, _LAMP = 0.25, 0.2, 0.12, 0.1
_BLACK = 4  # added before taking logarithms


def describe_copy(image: np.ndarray, true_colour: bool, number: int) -> Description:
    return describe(varied(image, true_colour, number), true_colour)


def varied(image: np.ndarray, true_colour: bool, number: int) -> np.ndarray:
    """Copy `number` of an image. It depends on the pixels alone, so its description can be cached."""
    rng = np.random.default_rng([zlib.crc32(image.tobytes()), number])
    if rng.random() < _CROPPED_SHARE:
        share = rng.uniform(_TIGHTEST_CROP, 1)
        for axis, side in enumerate(image.shape[:2]):
            kept = max(1, round(side * share))
            image = image.take(round((side - kept) * rng.uniform(0.35, 0.65)) + np.arange(kept), axis)
    copy = scaled(image, np.exp(rng.uniform(-_LOG_ZOOM, _LOG_ZOOM))).astype(np.float32)
    if (focus := rng.random()) < _BLURRED_SHARE:
        copy = blur(copy, rng.uniform(0.4, 1.4))
    elif focus < _BLURRED_SHARE + _SHARPENED_SHARE:
        copy = np.clip(2 * copy - blur(copy, 1), 0, 255)
    boldness = rng.uniform(0.3, 1.3)  # some copies stay near the original
    if true_colour:
        copy = _restained(copy, boldness, rng)
    else:  # no leak between separate stains: where a marker lies is often the class
        copy *= np.exp(rng.normal(0, boldness * _STRENGTH, copy.shape[2:])).astype(np.float32)
    if rng.random() < _NOISY_SHARE:
        copy += rng.standard_normal(copy.shape, np.float32) * (rng.uniform(0, 0.08) * copy.std())
    return np.clip(copy + 0.5, 0, 255).astype(np.uint8)


def _restained(image: np.ndarray, boldness: float, rng: np.random.Generator) -> np.ndarray:
    """Dyes add up in optical density, so that is where they are bent and mixed."""
    density = np.log((255 + _BLACK) / (image + _BLACK))
    ground = np.percentile(density[::3, ::3].reshape(-1, 3), 10, axis=0).astype(np.float32)
    density -= ground
    depth = np.maximum(density @ np.full((3, 1), 1 / 3, np.float32), 0.02) / max(density.max() / 1.5, 0.1)
    density *= depth ** rng.normal(0, boldness * _STRENGTH)  # pale parts gain on dark ones, or lose
    mixing = np.diag(np.exp(rng.normal(0, boldness * _EACH_STRENGTH, 3))) + rng.normal(0, boldness * _LEAK, (3, 3))
    mixing *= np.exp(rng.normal(0, boldness * _STRENGTH))
    lamp = ground * rng.uniform(0.3, 1.3) + rng.normal(0, boldness * _LAMP, 3) + abs(rng.normal(0, boldness * _LAMP))
    density = np.maximum(density @ mixing.astype(np.float32) + lamp.astype(np.float32), 0)
    return (255 + _BLACK) * np.exp(-density) - _BLACK
