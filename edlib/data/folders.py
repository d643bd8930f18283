"""Take labels from folder names: class folders, or train/ and test/ folders of class folders."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from edlib.data.dataset import Sample
from edlib.data.files import LeftOut, composed, walk
from edlib.errors import InputError

SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}


def read_folders(root: Path) -> tuple[list[Sample], LeftOut]:
    """List the samples under ``root`` and what was left out."""
    files, left_out = walk(root)
    if not files:
        raise InputError(f"{root} holds no PNG, JPEG, BMP or TIFF images")
    folders = {file: file.relative_to(root).parts[:-1] for file in files}
    # An unpacked archive often wraps the dataset in one more folder.
    while len({parts[0] for parts in folders.values() if parts}) == 1 and max(map(len, folders.values())) > 1:
        folders = {file: parts[1:] for file, parts in folders.items()}

    tops = sorted({parts[0] for parts in folders.values() if parts})
    sides = {SIDES[top.lower()] for top in tops if top.lower() in SIDES}
    has_split = len(sides) == 2
    if sides == {"train"}:
        raise InputError(f"{root} has a train folder but no test folder; it has: {', '.join(tops)}")

    if not has_split and (shared := _shared_subfolders(folders.values())):
        raise InputError(
            f"folders of {root} ({', '.join(tops[:5])}) hold the same subfolders ({', '.join(shared[:5])}), so either "
            "could be the classes. List the images in a CSV manifest with the columns path, label and group, or keep "
            "only the class folders. If the top folders are a split, name them train and test."
        )

    samples = []
    for file, parts in folders.items():
        if has_split and parts and parts[0].lower() not in SIDES:
            left_out.append((file, "outside the train and test folders"))
        elif len(parts) < 1 + has_split:
            left_out.append((file, "not in a class folder"))
        elif has_split:
            samples.append(Sample(file, composed(parts[1]), split=SIDES[parts[0].lower()]))
        else:
            samples.append(Sample(file, composed(parts[0])))
    if not samples:
        raise InputError(
            f"{root} has images but no class folders. Put each class in a folder of its own, "
            "or give the path of a CSV manifest with the columns path and label."
        )
    return samples, left_out


def _shared_subfolders(folders: Collection[tuple[str, ...]]) -> list[str]:
    """Second-level names that recur under several top folders, if they could be the classes of most images."""
    tops_with = Counter(name for _, name in {parts[:2] for parts in folders if len(parts) > 1})
    shared = {name for name, count in tops_with.items() if count > 1}
    inside = sum(len(parts) > 1 and parts[1] in shared for parts in folders)
    return sorted(shared) if len(shared) > 1 and 2 * inside > len(folders) else []
