"""Read a TIFF file with tifffile: find its one image among its pages, and tell channels from stacks."""

import math
import re
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from edlib.data import ome
from edlib.data import pixels as rules
from edlib.data.pixels import Names
from edlib.errors import InputError

_COLOURS: dict[int, int] = {  # how many of a pixel's samples make its colour
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)  # decoded to RGB
_UNSAID = "the file does not say that they are channels, as OME-TIFF and ImageJ hyperstacks do"
_AXES = {"Z": "Z", "T": "time", "Q": _UNSAID, "I": _UNSAID}
# ImageJ fills its slice labels with positions and file names, which differ from cell to cell.
_NOT_A_NAME = re.compile(r"^c:\d|\.(tiff?|png|jpe?g|bmp|czi|lif|nd2|lsm)\b", re.IGNORECASE)


def read_tiff(file: BinaryIO, as_numbers: bool) -> tuple[np.ndarray, Names]:
    """Return (h, w, c) pixels and the channels' names, if the file has them."""
    with TiffFile(file, is_ome=False) as tiff:
        pages = _full_size_pages(tiff)
        page = pages[0]
        _check_readable(tiff, pages)
        if planes := _ome_planes(tiff, Path(file.name).name):
            stored, names = _read_ome(pages, planes)
        elif len(pages) > 1 or _has_planes_without_pages(tiff):
            stored, names = _read_series(tiff, pages), _names(tiff)
        else:
            stored, names = _read_pages(pages), _names(tiff)
        if stored.dtype == bool:
            stored = stored.astype(np.uint8)
        if not as_numbers:
            stored = _meaning(stored, page)
        named = len(names) == stored.shape[2] and all(names)
        return rules.upright(stored, page.tags.valueof(rules.ORIENTATION)), tuple(names) if named else None


def _full_size_pages(tiff: TiffFile) -> list[TiffPage]:
    """Thumbnails and pyramid levels are flagged as such, or are at most half as wide and high as the image."""
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise InputError("is corrupt or cut short (it has no pages)")
    pages = [page for page in pages if not page.is_reduced and not page.is_mask] or pages
    height, width = max(((page.imagelength, page.imagewidth) for page in pages), key=math.prod)
    pages = [page for page in pages if 2 * page.imagelength > height + 1 or 2 * page.imagewidth > width + 1] or pages
    if len({(page.shape, page.dtype) for page in pages}) > 1:
        raise rules.stack_error(len(pages), "of different sizes or types")
    return pages


def _check_readable(tiff: TiffFile, pages: list[TiffPage]) -> None:
    page = pages[0]
    rules.check_size(page.imagewidth, page.imagelength, page.samplesperpixel)
    if page.imagedepth > 1:
        raise rules.stack_error(page.imagedepth, "Z")
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise NotImplementedError(f"compression {getattr(page.compression, 'name', page.compression)}")
    if page.photometric not in _COLOURS:
        raise NotImplementedError(f"colour space {getattr(page.photometric, 'name', page.photometric)}")
    if page.dtype is None:
        raise NotImplementedError(f"{page.bitspersample}-bit samples of format {int(page.sampleformat)}")
    # tifffile reads what there is of a cut file, which would lose channels in silence.
    link = _number_at(tiff, tiff.pages.next_page_offset or 0, tiff.tiff.offsetsize)
    starts = [start for each in pages for start in each.dataoffsets]
    if not starts or max(link, *starts) >= tiff.filehandle.size:
        raise InputError("is cut short: it points to data beyond its end")


def _ome_planes(tiff: TiffFile, file_name: str) -> dict[int, ome.Plane]:
    xml = tiff.pages.first.description
    if not xml.rstrip().endswith("OME>"):
        return {}
    try:
        return ome.planes(xml, file_name, len(tiff.pages))
    except (ParseError, ValueError, KeyError):  # the pixels are sound, and are read as any TIFF's
        return {}


def _read_ome(pages: list[TiffPage], planes: dict[int, ome.Plane]) -> tuple[np.ndarray, list[str]]:
    held = [planes[page.index] for page in pages if page.index in planes]
    if len(held) < len(pages):
        raise rules.stack_error(len(pages), _UNSAID)
    for axis, along in (("z", "Z"), ("time", "time"), ("image", "separate images")):
        if (count := len({getattr(plane, axis) for plane in held})) > 1:
            raise rules.stack_error(count, along)
    pages = sorted(pages, key=lambda page: planes[page.index].channel)
    return _read_pages(pages), [planes[page.index].name for page in pages]


def _read_pages(pages: list[TiffPage]) -> np.ndarray:
    page = pages[0]
    rules.check_size(page.imagewidth, page.imagelength, len(pages) * page.samplesperpixel)
    return np.dstack([_channels_last(each.asarray(maxworkers=1), each.axes) for each in pages])


def _has_planes_without_pages(tiff: TiffFile) -> bool:
    """ImageJ, tifffile and MetaMorph can store further planes behind a single page."""
    return tiff.is_stk or ((tiff.is_imagej or tiff.is_shaped) and tiff.series[0].is_truncated)


def _read_series(tiff: TiffFile, pages: list[TiffPage]) -> np.ndarray:
    if not tiff.pages.first.description and _lost_tags(tiff):  # OME-XML is written last, and so is the first to go
        raise InputError("is corrupt or cut short (what its planes are cannot be read)")
    series = max(tiff.series, key=lambda each: each.size)
    if series.size < len(pages) * pages[0].size:
        raise rules.stack_error(len(pages), _UNSAID)
    for axis, count in zip(series.axes, series.shape, strict=True):
        if count > 1 and axis not in "YXCS":
            raise rules.stack_error(count, _AXES.get(axis, f"along {axis}"))
    height, width = (series.shape[series.axes.index(axis)] for axis in "YX")
    rules.check_size(width, height, series.size // (height * width))
    return _channels_last(series.asarray(maxworkers=1), series.axes)


def _lost_tags(tiff: TiffFile) -> bool:
    """tifffile skips a tag whose value it cannot reach."""
    return _number_at(tiff, tiff.pages.first.offset, tiff.tiff.tagnosize) > len(tiff.pages.first.tags)


def _number_at(tiff: TiffFile, offset: int, size: int) -> int:
    tiff.filehandle.seek(offset)
    return int.from_bytes(tiff.filehandle.read(size), "little" if tiff.byteorder == "<" else "big")


def _channels_last(stored: np.ndarray, axes: str) -> np.ndarray:
    moved = np.moveaxis(stored, (axes.index("Y"), axes.index("X")), (0, 1))
    return moved.reshape(*moved.shape[:2], -1)


def _names(tiff: TiffFile) -> list[str]:
    labels: Any = (tiff.imagej_metadata or {}).get("Labels", [])
    if tiff.is_lsm:
        labels = ((tiff.lsm_metadata or {}).get("ChannelColors") or {}).get("ColorNames", [])
    names = [label.partition("\n")[0].strip() for label in labels] if isinstance(labels, list) else []
    return names if len(names) > 1 and not any(map(_NOT_A_NAME.search, names)) else []


def _meaning(stored: np.ndarray, page: TiffPage) -> np.ndarray:
    """Apply the file's colour space and transparency to each page's worth of samples."""
    if stored.shape[2] > page.samplesperpixel:
        parts = np.dsplit(stored, stored.shape[2] // page.samplesperpixel)
        # Where pages are channels, a palette is only the colour in which a channel is shown.
        return stored if page.photometric == PHOTOMETRIC.PALETTE else np.dstack([_meaning(p, page) for p in parts])
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8 * stored.itemsize  # RGB565 is widened
    colour, extra = np.dsplit(stored, [_COLOURS[page.photometric]])
    if page.photometric == PHOTOMETRIC.PALETTE:
        colour = np.atleast_3d(rules.from_palette(colour[..., 0], _palette(page)))
    elif page.photometric == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags:
        colour = rules.inverted(colour, bits)
        if not any(page.extrasamples):  # further channels, which are stored as the first is
            extra = rules.inverted(extra, bits)
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        if colour.shape[2] < 4:
            raise NotImplementedError("inks other than CMYK")
        colour = rules.from_inks(colour, bits)
    elif page.photometric == PHOTOMETRIC.YCBCR and (page.compression not in _JPEGS or page.planarconfig == 2):
        if colour.dtype != np.uint8:
            raise NotImplementedError(f"{bits}-bit YCbCr")
        ycbcr = Image.frombytes("YCbCr", (page.imagewidth, page.imagelength), colour.tobytes())
        colour = np.asarray(ycbcr.convert("RGB"))
    # With several extra samples the file is no ordinary picture, whatever the first is marked as.
    if extra.shape[2] == 1 and any(page.extrasamples) and rules.is_transparency(extra[..., 0], bits):
        multiplied_already = page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA
        return colour if multiplied_already else rules.over_black(colour, extra[..., 0], bits)
    pixels = np.dstack([colour, extra]) if extra.size else colour
    return pixels * np.uint8(255) if bits == 1 and page.photometric != PHOTOMETRIC.PALETTE else pixels


def _palette(page: TiffPage) -> np.ndarray:
    if page.colormap is None:
        raise InputError("is corrupt (it is a palette image with no palette)")
    colours = page.colormap.T
    if colours.max() < 256:  # the standard asks for 16 bits, and some writers give 8
        return colours.astype(np.uint8)
    return (colours >> 8).astype(np.uint8) if page.bitspersample <= 8 else colours
