"""What stored samples mean: one rule each for orientation, palettes, inks and transparency, in every format."""

import numpy as np

from edlib.errors import InputError

MAX_PIXELS = 50_000_000
MAX_CHANNELS = 16
ORIENTATION = 274  # the number of the tag, in TIFF and in EXIF

Names = tuple[str, ...] | None


def check_size(width: int, height: int, channels: int = 1) -> None:
    """Refuse an image from its header, before memory is spent on it."""
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"is {width}×{height} pixels; the limit is {MAX_PIXELS:,} pixels an image")
    if channels > MAX_CHANNELS:
        raise InputError(f"has {channels} channels; the limit is {MAX_CHANNELS}")


def check_values(pixels: np.ndarray) -> None:
    """Refuse pixels that are not ordinary numbers."""
    if pixels.dtype.kind not in "uif":
        raise InputError(f"has {pixels.dtype} pixels; expected integers or floats")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError("has NaN or infinite pixels")


def stack_error(planes: int, along: str) -> InputError:
    """The error for a file whose planes are not channels."""
    return InputError(f"is a stack of {planes} planes ({along}); save one plane, or a projection, in each file")


def upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    """Turn the stored rows as an Orientation tag says. Values other than 2 to 8 mean no turn."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def from_palette(indices: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Look pixels up in an (n, 3) palette. A palette of greys gives a grey image."""
    return (colours[:, 0] if (colours == colours[:, :1]).all() else colours)[indices]


def inverted(pixels: np.ndarray, bits: int) -> np.ndarray:
    """Turn samples in which 0 is white into samples in which 0 is black."""
    return ~pixels if pixels.dtype.kind == "i" else _white(pixels, bits) - pixels


def from_inks(cmyk: np.ndarray, bits: int) -> np.ndarray:
    """RGB from cyan, magenta, yellow and black."""
    light = inverted(cmyk, bits)
    return over_black(light[..., :3], light[..., 3], bits)


def is_transparency(alpha: np.ndarray, bits: int) -> bool:
    """Whether a sample marked as alpha really is. Many writers give that mark to any fourth channel."""
    visible = np.count_nonzero(alpha)
    mostly_opaque = 2 * np.count_nonzero(alpha == _white(alpha, bits)) >= visible
    return bool(visible and (mostly_opaque or alpha.min() == alpha.max()))


def over_black(pixels: np.ndarray, alpha: np.ndarray, bits: int) -> np.ndarray:
    """Lay an (h, w, c) image over black, so that what cannot be seen is not classified."""
    white = _white(alpha, bits)
    if (alpha >= white).all():
        return pixels
    shown = pixels * np.clip(alpha[..., None] / np.float64(white), 0, 1)
    return (shown if pixels.dtype.kind == "f" else shown.round()).astype(pixels.dtype)


def _white(pixels: np.ndarray, bits: int) -> int:
    return {"u": 2**bits - 1, "i": 2 ** (bits - 1) - 1}.get(pixels.dtype.kind, 1)
