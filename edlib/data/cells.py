"""Turn Sources into pixels, on demand."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np

from edlib.data.images import check_scale, read_file, shrunk
from edlib.data.objects import Place, places, read_mask
from edlib.data.pixels import Names
from edlib.data.source import Source
from edlib.errors import InputError

_FIELDS_KEPT = 8  # enough for each reading thread to be in a field of its own


class Cells(Sequence[np.ndarray]):
    """A sequence of images that are read when they are asked for. Several threads may read at once.

    Parameters
    ----------
    sources : iterable of Source
    scale : float in (0, 1]
        Multiplies both sides of each cell.

    Attributes
    ----------
    digests : list of str, or None
        Each image's digest, where `load_dataset` has recorded them.
    """

    def __init__(self, sources: Iterable[Source], scale: float = 1.0) -> None:
        check_scale(scale)
        self.sources, self.scale = list(sources), scale
        self.digests: list[str] | None = None
        self._fields = _Fields()

    def read(self, index: int) -> tuple[np.ndarray, Names]:
        """Read one cell.

        Parameters
        ----------
        index : int

        Returns
        -------
        pixels : ndarray of shape (h, w) or (h, w, c)
        channel_names : tuple of str, or None
        """
        source = self.sources[index]
        if source.mask is None:
            pixels, names = _read_files(source)
        else:
            field = self._fields.get(source)
            if source.object not in field.places:
                raise InputError(f"{source.mask}: has no object {source.object}")
            pixels, names = field.pixels[field.places[source.object].crop].copy(), field.names
        return shrunk(pixels, self.scale), names

    def take(self, indices: Iterable[int]) -> "Cells":
        """Choose cells without reading them.

        Parameters
        ----------
        indices : iterable of int

        Returns
        -------
        Cells
        """
        chosen, part = list(indices), copy(self)
        part.sources = [self.sources[index] for index in chosen]
        part.digests = self.digests and [self.digests[index] for index in chosen]
        return part

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: slice) -> "Cells": ...
    def __getitem__(self, index: int | slice) -> "np.ndarray | Cells":
        return self.take(range(len(self))[index]) if isinstance(index, slice) else self.read(index)[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.read(index)[0] for index in range(len(self)))

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        return f"<Cells: {len(self)} images, read on demand>"


def read_field(source: Source) -> tuple[np.ndarray, np.ndarray]:
    """Read the whole field in which an object lies.

    Parameters
    ----------
    source : Source
        One that has a mask.

    Returns
    -------
    image : ndarray of shape (h, w) or (h, w, c)
    mask : ndarray of shape (h, w)
        0 for the background, and each object's number on its pixels.
    """
    pixels, _, mask = _read_with_mask(source)
    return pixels, mask


def image_digest(image: np.ndarray) -> str:
    """A SHA-256 of an image's shape, type and pixels, whatever file format held them."""
    digest = hashlib.sha256(f"{image.shape} {image.dtype.name}".encode())
    digest.update(np.ascontiguousarray(image, dtype=image.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


class _Field(NamedTuple):
    pixels: np.ndarray
    names: Names
    places: dict[int, Place]


class _Fields:
    """The fields that were last read. Threads that want the same one wait for the first to decode it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slot: Callable[..., tuple[threading.Lock, list[Any]]] = lru_cache(_FIELDS_KEPT)(
            lambda *key: (threading.Lock(), [])
        )

    def get(self, source: Source) -> _Field:
        with self._lock:
            lock, held = self._slot(source.files, source.channels, source.mask)
        with lock:
            if not held:
                try:
                    pixels, names, mask = _read_with_mask(source)
                    held.append(_Field(pixels, names, places(mask)))
                except InputError as error:  # kept too, or a bad field would be decoded for each of its objects
                    held.append(str(error))
        if isinstance(held[0], str):
            raise InputError(held[0])
        return held[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fields, ()


def _read_with_mask(source: Source) -> tuple[np.ndarray, Names, np.ndarray]:
    if source.mask is None:
        raise InputError(f"{source}: is not an object of a field with a mask")
    (pixels, names), mask = _read_files(source), read_mask(source.mask)
    if mask.shape != pixels.shape[:2]:
        raise InputError(f"{source.mask}: is {_size(mask)} pixels, and its field {source.path} is {_size(pixels)}")
    return pixels, names, mask


def _read_files(source: Source) -> tuple[np.ndarray, Names]:
    if source.channels is None:
        return read_file(source.path)
    planes = [_one_channel(file) for file in source.files]
    for file, plane in zip(source.files, planes, strict=True):
        if (plane.shape, plane.dtype) != (planes[0].shape, planes[0].dtype):
            raise InputError(
                f"{file}: has {_size(plane)} {plane.dtype} pixels, and {source.path.name}, another channel of the "
                f"same cell, has {_size(planes[0])} {planes[0].dtype}"
            )
    return np.stack(planes, axis=-1) if len(planes) > 1 else planes[0], source.channels


def _one_channel(file: Path) -> np.ndarray:
    """Microscopes often export a channel tinted, as RGB. Its brightest plane then holds all that there is."""
    pixels = read_file(file)[0]
    if pixels.ndim == 2:
        return pixels
    totals = pixels.sum(axis=(0, 1), dtype=np.float64)
    brightest = pixels[..., totals.argmax()]
    tinted = brightest[..., None] * (totals / (totals.max() or 1))
    rounding = 1.5 if pixels.dtype.kind in "ui" else 1e-4 * np.abs(brightest).max()
    if pixels.shape[2] != 3 or np.abs(pixels - tinted).max() > rounding:
        raise InputError(f"{file}: should hold one channel of a cell, and has {pixels.shape[2]} that differ")
    return brightest


def _size(pixels: np.ndarray) -> str:
    return f"{pixels.shape[1]}×{pixels.shape[0]}"
