"""Label masks: find the one beside a field, and measure its objects."""

import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edlib.data.channels import stem
from edlib.data.companions import EXTENSIONS, known_as
from edlib.data.images import read_file
from edlib.data.source import Source
from edlib.errors import InputError

MASK_ENDINGS = ("_cp_masks", "_masks", "_mask", "-mask", "_seg", "_labels", "_label", "_object identities")
MARGIN = 0.2  # of an object's longer side, added all round so that its edge can be described


class Place(NamedTuple):
    """Where an object lies in its field."""

    crop: tuple[slice, slice]
    centre: tuple[float, float]  # x, y


def mask_finder() -> Callable[[Source], Path]:
    """A function that finds a field's mask, beside it or in a masks folder there. It lists each folder once."""

    @cache
    def by_stem(folder: Path) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for name in sorted(os.listdir(folder)) if folder.is_dir() else []:
            if name.lower().endswith(EXTENSIONS):
                found[stem(name).lower()].append(folder / name)
        return found

    def find(field: Source) -> Path:
        beside = field.path.parent
        starts = dict.fromkeys(start for file in field.files for start in known_as(file.name))
        # Of one name in two formats either will do: Cellpose can save a mask as both PNG and TIFF.
        masks = [
            by_stem(folder)[start + ending][0]
            for folder, endings in ((beside, MASK_ENDINGS), (beside / "masks", ("", *MASK_ENDINGS)))
            for start in starts
            for ending in endings
            if start + ending in by_stem(folder)
        ]
        if not masks:
            raise InputError(
                f"{field}: has no label mask beside it, such as {stem(field.path.name)}_cp_masks.png "
                "(Cellpose writes one with --save_png; its _seg.npy is not read)"
            )
        if len(masks) > 1:
            names = ", ".join(mask.name for mask in masks)
            raise InputError(f"{field}: has several masks ({names}); keep one, or choose in a manifest's mask column")
        return masks[0]

    return find


def read_mask(path: Path) -> np.ndarray:
    """Return an (h, w) array of integers: 0 for the background, and a number of its own for each object."""
    mask = read_file(path, as_numbers=True)[0]
    if mask.ndim == 3 and (mask == mask[..., :1]).all():
        mask = mask[..., 0]
    if mask.ndim == 3 or mask.min() < 0 or (mask.dtype.kind == "f" and (mask % 1).any()):
        raise InputError(f"{path}: is not a label mask, which has one channel of whole numbers from 0 up")
    if mask.any() and not ((mask > 0) & (mask < mask.max())).any():
        import cv2  # slow to import

        if (pieces := cv2.connectedComponents((mask > 0).astype(np.uint8))[0] - 1) > 1:
            raise InputError(f"{path}: gives {pieces} separate objects one number; a label mask numbers each object")
    return mask.astype(np.int64) if mask.dtype.kind == "f" else mask


def places(mask: np.ndarray) -> dict[int, Place]:
    """The crop and centroid of each object, in order of their numbers."""
    ys, xs = np.nonzero(mask)
    order = np.argsort(mask[ys, xs], kind="stable")
    ys, xs = ys[order], xs[order]
    numbers, starts, areas = np.unique(mask[ys, xs], return_index=True, return_counts=True)
    found = {}
    for number, start, area in zip(numbers.tolist(), starts, areas, strict=True):
        y, x = ys[start : start + area], xs[start : start + area]
        top, bottom, left, right = int(y[0]), int(y[-1]) + 1, int(x.min()), int(x.max()) + 1
        margin = max(2, round(MARGIN * max(bottom - top, right - left)))
        crop = slice(max(0, top - margin), bottom + margin), slice(max(0, left - margin), right + margin)
        found[number] = Place(crop, (round(float(x.mean()), 1), round(float(y.mean()), 1)))
    return found
