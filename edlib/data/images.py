"""Read one image file. The format comes from a file's content, never from its extension."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from edlib.data import pixels as rules
from edlib.data.pixels import MAX_PIXELS, Names
from edlib.errors import InputError

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

# Decoders log every odd tag of every file. They are silenced only in the thread that is reading for edlib.
_reading = ContextVar("reading", default=False)
for _decoder in ("tifffile", "imagecodecs"):
    logging.getLogger(_decoder).addFilter(lambda record: not _reading.get())


def read_image(path: str | Path, *, scale: float = 1.0) -> np.ndarray:
    """Read a PNG, JPEG, BMP or TIFF file.

    Parameters
    ----------
    path : str or Path
    scale : float in (0, 1]
        Multiplies both sides.

    Returns
    -------
    ndarray of shape (h, w) or (h, w, c)
        Up to 16 channels, in the file's own pixel type.
    """
    check_scale(scale)
    return shrunk(read_file(path)[0], scale)


def read_file(path: str | Path, *, as_numbers: bool = False) -> tuple[np.ndarray, Names]:
    """Return a file's pixels and channel names. ``as_numbers``, for masks, skips palettes and inversion."""
    with naming(path), open(path, "rb") as file:
        start = file.read(4)
        file.seek(0)
        if not start:
            raise InputError("is an empty file")
        if start in _TIFF_STARTS:
            from edlib.data.tiff import read_tiff  # tifffile is slow to import

            pixels, names = read_tiff(file, as_numbers)
        else:
            pixels, names = _read_picture(file, as_numbers), None
        rules.check_values(pixels)
    return np.ascontiguousarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels), names


def check_scale(scale: float) -> None:
    """Reading may shrink an image, and never enlarges it."""
    if not 0 < scale <= 1:
        raise InputError(f"scale must be in (0, 1], got {scale!r}")


def shrunk(pixels: np.ndarray, scale: float) -> np.ndarray:
    """The pixels at a scale that has been checked."""
    if scale == 1:
        return pixels
    from edlib.resize import rescale  # OpenCV is slow to import

    return rescale(pixels, scale)


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Keep decoders quiet, and turn any failure into an InputError that names the file."""
    token = _reading.set(True)
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: is corrupt, or is not a PNG, JPEG, BMP or TIFF image") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: has more than the limit of {MAX_PIXELS:,} pixels") from None
    except NotImplementedError as error:
        raise InputError(f"{path}: uses a feature that edlib cannot read ({error})") from error
    except (ImportError, MemoryError):  # no fault of the file's
        raise
    except Exception as error:  # decoders raise many types on damaged data
        cause = getattr(error, "strerror", None) or f"is corrupt or cut short ({error})"
        raise InputError(f"{path}: {cause}") from error
    finally:
        _reading.reset(token)


def _read_picture(file: BinaryIO, as_numbers: bool) -> np.ndarray:
    image = Image.open(file, formats=("JPEG", "PNG", "BMP"))
    rules.check_size(*image.size)
    if image.format == "PNG" and (frames := getattr(image, "n_frames", 1)) > 1:  # a JPEG's other frames are previews
        raise rules.stack_error(frames, "time")
    # PNG's own getexif decodes the pixels to look behind them.
    orientation = Image.Image.getexif(image).get(rules.ORIENTATION)
    if image.mode == "P":
        pixels = np.asarray(image) if as_numbers else _coloured(image)
        return rules.upright(pixels, orientation)
    if image.format == "PNG":
        from imagecodecs import png_decode  # Pillow would cut 16-bit colour to 8 bits

        file.seek(0)
        pixels = png_decode(file.read())
    else:
        pixels = np.asarray(image.convert("L") if image.mode == "1" else image)
    bits = 8 * pixels.itemsize
    if image.mode == "CMYK":
        pixels = rules.from_inks(pixels, bits)
    elif pixels.shape[2:] in ((2,), (4,)) and rules.is_transparency(pixels[..., -1], bits):
        pixels = rules.over_black(pixels[..., :-1], pixels[..., -1], bits)
    return rules.upright(pixels, orientation)


def _coloured(image: Image.Image) -> np.ndarray:
    image.apply_transparency()
    listed = np.array(image.getpalette("RGBA"), np.uint8).reshape(1, -1, 4)
    colours = np.zeros((256, 3), np.uint8)
    colours[: listed.shape[1]] = rules.over_black(listed[..., :3], listed[..., 3], 8)[0]
    return rules.from_palette(np.asarray(image), colours)
