"""List the image files in folders, in the same order on every system."""

import os
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from edlib.data.companions import EXTENSIONS, FOLDERS, clutter, companions, companions_among
from edlib.data.messages import left_out_lines, refuse
from edlib.errors import InputError

__all__ = ["LeftOut", "composed", "find_images", "left_out_lines", "relative_to", "walk"]

LeftOut = list[tuple[Path, str]]


def find_images(paths: Iterable[str | Path]) -> tuple[list[Path], list[tuple[str, str]]]:
    """Return the image files among files and folders, and (path, reason) for what was left out.

    Folders are searched to any depth. A file given by name may have any extension.
    """
    given = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | Path) else paths)]
    refuse([f"{path}: no such file or folder" for path in given if not path.exists()], "cannot be found")
    files: list[Path] = []
    left_out: LeftOut = []
    unwanted = companions_among([path for path in given if not path.is_dir()])
    for path in given:
        if path.is_dir():
            found, skipped = walk(path)
            files += found
            left_out += skipped
        elif path in unwanted:
            left_out.append((path, unwanted[path]))
        elif path.name.endswith(("_seg.npy", "_outlines.txt", "_rois.zip")):  # as a shell gives them for folder/*
            left_out.append((path, "mask"))
        else:
            files.append(path)
    once = {os.path.abspath(file): file for file in files}
    return list(once.values()), [(path.as_posix(), reason) for path, reason in left_out]


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> tuple[list[Path], LeftOut]:
    """Return the images under a folder and what was left out. Links are followed."""
    real = folder.resolve()
    if real in above:
        return [], [(folder, "link to a folder that contains it")]
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: composed(entry.name))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}") from error
    unwanted = companions([entry.name for entry in entries if not entry.is_dir()])
    files: list[Path] = []
    left_out: LeftOut = []
    for entry in entries:
        path, name = folder / entry.name, entry.name.lower()
        if reason := unwanted.get(entry.name) or clutter(name):
            left_out.append((path, reason))
        elif entry.is_dir() and name in FOLDERS:
            left_out.append((path, FOLDERS[name]))
        elif entry.is_dir() and any((path / ours).exists() for ours in (".edlib-files.json", ".edlib-lock")):
            left_out.append((path, "an edlib report"))
        elif entry.is_dir():
            found, skipped = walk(path, above | {real})
            files += found
            left_out += skipped
        elif name.endswith(EXTENSIONS):
            files.append(path)
        elif name.endswith(".csv"):
            left_out.append((path, "a table, which counts as a manifest only when it is given as the dataset"))
        else:
            left_out.append((path, "not named as a PNG, JPEG, BMP or TIFF file"))
    return files, left_out


def composed(text: str) -> str:
    """One spelling of accented letters: macOS stores é as two code points, other systems as one."""
    return unicodedata.normalize("NFC", text)


def relative_to(root: Path) -> Callable[[Path], str]:
    """A function that gives paths as reports show them, which does not depend on where the dataset is kept."""

    @cache
    def start(folder: str) -> str:
        same_drive = Path(folder).absolute().drive == root.absolute().drive
        shown = Path(os.path.relpath(folder or ".", root) if same_drive else folder).as_posix()
        return "" if shown == "." else f"{shown}/"

    def relative(path: Path) -> str:
        folder, name = os.path.split(path)
        return composed(start(folder) + name)

    return relative
