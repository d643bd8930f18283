"""Choose the pixel values that become black and white, and map images to 8 bits with them."""

import math

import numpy as np

from edlib.errors import InputError

Levels = dict[str, list[float]]  # [black, white] for each pixel type

OUTLIER = 8  # times as far above the darkest pixel as the cells reach
NARROW = 8  # data within this fraction of black to white would keep too few grey levels


def pixel_type(image: np.ndarray) -> str:
    return "float" if image.dtype.kind == "f" else image.dtype.name


def choose_levels(images: list[np.ndarray]) -> list[float]:
    """Black and white for images of one type. White is the next power of two above every sound pixel."""
    kind = pixel_type(images[0])
    low = min(float(image.min()) for image in images)
    high = max(float(image.max()) for image in images) if kind == "uint8" else _brightest_sound(images, low)
    peak = max(high, -low)
    white = 1.0 if kind == "float" and peak == 1 else _power_above(peak)
    if peak == 0 and kind != "float":
        white = float(np.iinfo(kind).max + 1)
    # Background subtraction leaves slightly negative noise; only truly signed data moves black.
    black = -white if low < -white / 8 else 0.0
    if high > low and (span := _power_above(high - low)) * NARROW <= white - black:  # a camera's offset
        return [low, low + span]
    return [black, white]


def levels_of(image: np.ndarray, levels: Levels, name: str) -> list[float]:
    """The levels of the image's type. For a type that training did not have, the image must show its range."""
    kind = pixel_type(image)
    if kind in levels:
        return levels[kind]
    high, full = image.max(), None
    if kind == "uint8":
        full = 256.0
    elif kind == "float" and image.min() >= 0 and high <= 1:
        full = 1.0
    elif kind == "uint16" and (high >= 2**14 or not (image % 257).any() or not (image % 256).any()):
        full = 65536.0  # too bright for a 12- or 14-bit camera, or plainly widened from 8 bits
    if full is None or any(black not in (0, -white) for black, white in levels.values()):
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


def to_8_bits(image: np.ndarray, black: float, white: float) -> np.ndarray:
    if image.dtype == np.uint8 and (black, white) == (0, 256):
        return image
    # Rounding down undoes ×256, ×257 and ÷255 alike.
    return np.clip((image.astype(np.float64) - black) * (256 / (white - black)), 0, 255).astype(np.uint8)


def brightest_block(image: np.ndarray) -> float:
    """The highest value that a whole 2×2 block of pixels reaches, which a hot pixel does not raise."""
    if min(image.shape[:2]) < 2:
        return float(image.max())
    pairs = np.minimum(image[:-1], image[1:])
    return float(np.minimum(pairs[:, :-1], pairs[:, 1:]).max())


def brightest_area(image: np.ndarray) -> float:
    """The highest value that a twentieth of the image reaches: a cell does, and a speck does not."""
    return float(np.quantile(coarse(image), 0.95, axis=(0, 1), method="lower").max())


def coarse(image: np.ndarray) -> np.ndarray:
    """A grid of at most 32 × 32 of the pixels."""
    return image[:: 1 + image.shape[0] // 32, :: 1 + image.shape[1] // 32]


def _brightest_sound(images: list[np.ndarray], low: float) -> float:
    """The highest value but for hot pixels and debris, which must not squeeze every image into a few levels."""
    typical = float(np.median([brightest_block(image) for image in images]))
    # A bright class may be a small minority, so only the brightest image in a hundred is taken for debris.
    bright = float(np.quantile([brightest_area(image) for image in images], 0.99, method="lower"))
    reach = max(typical, bright) - low
    limit = np.float64(low + OUTLIER * reach if reach else math.inf)
    return max(float(sound.max()) for image in images if (sound := image[image <= limit]).size)


def _power_above(value: float) -> float:
    return math.ldexp(1, math.frexp(value)[1])
