"""Take labels from folder names: class folders, or train/ and test/ folders of class folders."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path

from edlib.data.channels import join_channels
from edlib.data.companions import without_fields
from edlib.data.files import composed, walk
from edlib.data.groups import GROUP_WORDS
from edlib.data.listing import SIDES, Listing, Sample
from edlib.data.messages import left_out_lines, listed
from edlib.data.source import Source
from edlib.errors import InputError

_GROUP_FOLDER = re.compile(rf"({GROUP_WORDS})[-_ ]*[a-z]?\d+", re.IGNORECASE)
_WAYS_OUT = "List the images in a CSV manifest with the columns path, label and group, or keep only the class folders."

Placed = list[tuple[Source, tuple[str, ...]]]  # each cell with the folders that lead to it


def read_folders(root: Path) -> Listing:
    """List the cells under ``root``."""
    files, left_out = walk(root)
    if not files:
        why = left_out_lines([(path.name, reason) for path, reason in left_out])
        raise InputError(listed(f"{root} holds no PNG, JPEG, BMP or TIFF images of cells", why))
    sources, merged = join_channels(files)
    sources, fields = without_fields(sources)
    left_out += merged + fields

    parts_of = cache(lambda folder: Path(folder).relative_to(root).parts)
    placed = [(source, parts_of(os.path.dirname(source.path))) for source in sources]
    # An unpacked archive often wraps the dataset in one more folder.
    while len(_tops(placed)) == 1 and max(len(parts) for _, parts in placed) > 1:
        placed = [(source, parts[1:]) for source, parts in placed]
    if copies := _nested_copies(root, placed):
        left_out += [(source.path, "in a second copy of the folders") for source, p in placed if p[:1] in copies]
        placed = [(source, parts) for source, parts in placed if parts[:1] not in copies]

    tops = _tops(placed)
    sides = {SIDES[top.lower()] for top in tops if top.lower() in SIDES}
    has_split = len(sides) > 1
    if sides == {"train"} or (has_split and "train" not in sides):
        lacks = "a train folder but no test folder" if "train" in sides else "no train folder"
        raise InputError(f"{root} has {lacks}; it has: {', '.join(tops)}")

    samples, below = [], []
    for source, parts in placed:
        if has_split and parts and parts[0].lower() not in SIDES:
            left_out += [(file, "outside the train and test folders") for file in source.files]
        elif len(parts) < 1 + has_split:
            left_out += [(file, "not in a class folder") for file in source.files]
        else:
            below.append(parts[has_split:])
            samples.append(Sample(source, composed(below[-1][0]), split=SIDES[parts[0].lower()] if has_split else None))
    if not samples:
        raise InputError(
            f"{root} has images but no class folders. Put each class in a folder of its own, "
            "or give the path of a CSV manifest with the columns path and label."
        )
    _check_classes_are_plain(root, below)
    return Listing(name=Path(os.path.abspath(root)).name, root=root, samples=samples, left_out=left_out)


def _tops(placed: Placed) -> list[str]:
    return sorted({parts[0] for _, parts in placed if parts})


def _nested_copies(root: Path, placed: Placed) -> set[tuple[str, ...]]:
    """Top folders that hold the other top folders again. One with files of its own cannot just be left out."""
    tops = set(_tops(placed))
    repeated: dict[str, set[str]] = defaultdict(set)
    for parts in {parts for _, parts in placed if parts}:
        repeated[parts[0]] |= (tops - {parts[0]}) & set(parts[1:])
    copies = {top for top, names in repeated.items() if len(names) > 1}
    if not copies:
        return set()
    outer = {(*parts, source.path.name) for source, parts in placed if parts and parts[0] not in copies}
    for source, parts in placed:
        path = (*parts, source.path.name)
        if parts and parts[0] in copies and not any(path[start:] in outer for start in range(1, len(parts))):
            raise InputError(
                f"{root} has the folders {', '.join(sorted(repeated[parts[0]])[:5])} both at the top and inside "
                f"{parts[0]}, which is no mere copy: it has {source.path}. {_WAYS_OUT}"
            )
    return {(top,) for top in copies}


def _check_classes_are_plain(root: Path, folders: Collection[tuple[str, ...]]) -> None:
    """Refuse a layout in which something other than the top folders could be the classes."""
    sizes = Counter(parts[:2] for parts in folders)
    tops = sorted({parts[0] for parts in sizes})
    shown = ", ".join(tops[:5])
    tops_with = Counter(parts[1] for parts in sizes if len(parts) > 1)
    shared = sorted(name for name, count in tops_with.items() if count > 1)
    inside = sum(size for parts, size in sizes.items() if len(parts) > 1 and tops_with[parts[1]] > 1)
    if len(tops_with) > 1 and 2 * inside >= len(folders):
        raise InputError(
            f"folders of {root} ({shown}) hold the same subfolders ({', '.join(shared[:5])}), so either could be the "
            f"classes. {_WAYS_OUT} If the top folders are a split, name them train and test."
        )
    if len(tops) > 1 and all(map(_GROUP_FOLDER.fullmatch, tops)):
        raise InputError(f"folders of {root} ({shown}) are named as groups are, not as classes. {_WAYS_OUT}")
    nested = {parts[0] for parts in sizes if len(parts) > 1}
    if len(nested) == 1 and len(tops) > 1 and len(tops_with) > 1 and (*nested,) not in sizes:
        [top] = nested
        if 2 * sum(size for parts, size in sizes.items() if parts[0] == top) > len(folders):
            raise InputError(
                f"most images of {root} are in subfolders of {top} ({', '.join(sorted(tops_with)[:5])}), so the "
                f"classes could be those or the top folders ({shown}). Give {top} as the dataset, or list the images "
                "in a CSV manifest with the columns path and label."
            )
