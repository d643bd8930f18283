"""Read image files. The format comes from a file's content, never from its extension."""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageOps, UnidentifiedImageError

from edlib.data.files import find_images, refuse
from edlib.errors import InputError

__all__ = ["MAX_BYTES", "MAX_IMAGES", "MAX_PIXELS", "find_images", "read_image", "read_images"]

MAX_PIXELS = 50_000_000
MAX_IMAGES = 20_000
MAX_BYTES = 4 * 2**30

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GREY_MODES = ("1", "L", "LA", "I;16")


def read_image(path: str | Path, *, scale: float = 1.0) -> np.ndarray:
    """Return a file's pixels as (h, w) grey or (h, w, 3) RGB, in the file's own pixel type.

    Palettes are applied and alpha is dropped. ``scale`` multiplies both sides.
    """
    if not 0 < scale <= 1:
        raise InputError(f"scale must be in (0, 1], got {scale!r}")
    with _naming(path):
        image = _decode(path)
        if image.dtype.kind not in "uif":
            raise InputError(f"has {image.dtype} pixels; expected integers or floats")
        if image.dtype.kind == "f" and not np.isfinite(image).all():
            raise InputError("has NaN or infinite pixels")
    return np.ascontiguousarray(image) if scale == 1 else _shrink(image, scale)


def read_images(files: Sequence[str | Path], *, scale: float = 1.0) -> list[np.ndarray]:
    """Read many files. The limits are checked first, and one error names every file that is unusable."""
    if len(files) > MAX_IMAGES:
        raise InputError(f"there are {len(files):,} images; the limit is {MAX_IMAGES:,}. Use a subset.")
    total = 0.0
    for file in files:
        with suppress(InputError), _naming(file):  # a bad file is reported below, with the others
            total += _decoded_bytes(file) * scale**2
    if total > MAX_BYTES:
        raise InputError(
            f"the images need {total / 2**30:.1f} GiB of memory; the limit is {MAX_BYTES / 2**30:g} GiB. "
            "Use a subset, or crop or shrink the images."
        )

    def attempt(file: str | Path) -> np.ndarray | str:
        try:
            return read_image(file, scale=scale)
        except InputError as error:
            return str(error)

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        results = list(pool.map(attempt, files))
    refuse([result for result in results if isinstance(result, str)], "cannot be used")
    return [result for result in results if not isinstance(result, str)]


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    """Turn any failure into an InputError that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: is corrupt, or is not a PNG, JPEG, BMP or TIFF image") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: has more than the limit of {MAX_PIXELS:,} pixels") from None
    except Exception as error:  # decoders raise many types on damaged data
        cause = getattr(error, "strerror", None) or f"is corrupt or cut short ({error})"
        raise InputError(f"{path}: {cause}") from error


def _start(path: str | Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(26)


def _is_deep_png(start: bytes) -> bool:
    return start.startswith(b"\x89PNG") and start[24:25] == b"\x10"


def _check_size(width: int, height: int, planes: int) -> None:
    if planes > 1:
        raise InputError(f"is a stack of {planes} planes; save one plane, or a projection, in each file")
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"is {width}×{height} pixels; the limit is {MAX_PIXELS:,} pixels an image")


def _open(path: str | Path) -> Image.Image:
    """Open a PNG, JPEG or BMP and check its header."""
    image = Image.open(path, formats=("JPEG", "PNG", "BMP"))
    try:
        # The extra frames of a camera's JPEG are previews.
        _check_size(*image.size, getattr(image, "n_frames", 1) if image.format == "PNG" else 1)
    except InputError:
        image.close()
        raise
    return image


def _only_page(tiff: tifffile.TiffFile) -> tifffile.TiffPage:
    """Check a TIFF's header and return its one image. Thumbnails and pyramid levels do not count."""
    page = tiff.pages.first
    planes = sum(series.size // series.keyframe.size for series in tiff.series if not series.keyframe.is_reduced)
    if page.photometric != tifffile.PHOTOMETRIC.RGB and page.extrasamples:
        planes *= 1 + page.extrasamples.count(tifffile.EXTRASAMPLE.UNSPECIFIED)
    elif page.samplesperpixel > 4:
        planes *= page.samplesperpixel
    _check_size(page.imagewidth, page.imagelength, planes * page.imagedepth)
    return page


def _decoded_bytes(path: str | Path) -> int:
    start = _start(path)
    if start.startswith(_TIFF_STARTS):
        with tifffile.TiffFile(path) as tiff:
            page = _only_page(tiff)
            return page.nbytes * (3 if page.photometric == tifffile.PHOTOMETRIC.PALETTE else 1)
    with _open(path) as image:
        return math.prod(image.size) * (1 if image.mode in _GREY_MODES else 3) * (1 + _is_deep_png(start))


def _decode(path: str | Path) -> np.ndarray:
    start = _start(path)
    if not start:
        raise InputError("is an empty file")
    if start.startswith(_TIFF_STARTS):
        return _decode_tiff(path)
    with _open(path) as image:
        if image.format == "JPEG" and image.mode != "CMYK":
            return _with_opencv(path, cv2.IMREAD_ANYCOLOR)  # faster than Pillow; obeys the EXIF rotation
        # Pillow would cut 16-bit colour to 8 bits.
        return _with_opencv(path) if _is_deep_png(start) else _with_pillow(image)


def _decode_tiff(path: str | Path) -> np.ndarray:
    with tifffile.TiffFile(path) as tiff:
        page = _only_page(tiff)
        if page.bitspersample <= 8 and page.sampleformat == tifffile.SAMPLEFORMAT.UINT:
            with Image.open(path, formats=("TIFF",)) as image:
                return _with_pillow(image)
        # tifffile needs a further package for LZW, float prediction and packed 12-bit pixels.
        if page.compression in tifffile.TIFF.DECOMPRESSORS and page.predictor < 3 and not page.bitspersample % 8:
            pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        elif page.axes == "SYX":
            raise InputError("has compressed, separate colour planes; save it without compression")
        else:
            pixels = _with_opencv(path)
        if pixels.ndim == 3:
            pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
        inverted = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u"
        return ~pixels if inverted else pixels


def _with_pillow(image: Image.Image) -> np.ndarray:
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    image.info.pop("transparency", None)
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _with_opencv(path: str | Path, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    # cv2.imread cannot open non-ASCII paths on Windows.
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if pixels is None:
        raise InputError("is corrupt, cut short, or compressed in a way that is not supported")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels


def _shrink(image: np.ndarray, scale: float) -> np.ndarray:
    size = [max(1, round(side * scale)) for side in (image.shape[1], image.shape[0])]
    resizable = image if image.dtype in (np.uint8, np.uint16) else image.astype(np.float64)
    return cv2.resize(resizable, size, interpolation=cv2.INTER_AREA).astype(image.dtype, copy=False)
