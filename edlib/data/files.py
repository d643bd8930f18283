"""Tell images from the other things that folders hold, in the same order on every system."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from edlib.errors import InputError

EXTENSIONS = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".tif", ".tiff"}
SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir", ".ipynb_checkpoints"}

LeftOut = list[tuple[Path, str]]


def find_images(paths: Iterable[str | Path]) -> tuple[list[Path], list[tuple[str, str]]]:
    """Return the image files among files and folders, and (path, reason) for what was left out.

    Folders are searched to any depth. A file given by name may have any extension.
    """
    given = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | Path) else paths)]
    refuse([f"{path}: no such file or folder" for path in given if not path.exists()], "cannot be found")
    files: list[Path] = []
    left_out: LeftOut = []
    unwanted = masks_and_clutter([path for path in given if not path.is_dir()])
    for path in given:
        if path.is_dir():
            found, skipped = walk(path)
            files += found
            left_out += skipped
        elif path in unwanted:
            left_out.append((path, unwanted[path]))
        else:
            files.append(path)
    return list(dict.fromkeys(files)), [(path.as_posix(), reason) for path, reason in left_out]


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> tuple[list[Path], LeftOut]:
    """Return the images under a folder and what was left out. Links are followed."""
    real = folder.resolve()
    if real in above:
        return [], [(folder, "link to a folder that contains it")]
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: composed(entry.name))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}") from error
    unwanted = masks_and_clutter([folder / entry.name for entry in entries if not entry.is_dir()])
    files: list[Path] = []
    left_out: LeftOut = []
    for entry in entries:
        path = folder / entry.name
        if reason := unwanted.get(path) or _clutter(entry.name):
            left_out.append((path, reason))
        elif entry.is_dir() and entry.name.lower() in ("mask", "masks"):
            left_out.append((path, "folder of masks"))
        elif entry.is_dir() and any((path / name).exists() for name in (".edlib-files.json", ".edlib-lock")):
            left_out.append((path, "an edlib report"))
        elif entry.is_dir():
            found, skipped = walk(path, above | {real})
            files += found
            left_out += skipped
        elif path.suffix.lower() in EXTENSIONS:
            files.append(path)
        elif path.suffix.lower() == ".csv":
            left_out.append((path, "a table, which counts as a manifest only when it is given as the dataset"))
        else:
            left_out.append((path, "not named as a PNG, JPEG, BMP or TIFF file"))
    return files, left_out


def masks_and_clutter(files: list[Path]) -> dict[Path, str]:
    """Return the files that are never samples, each with its reason."""
    stems = {(file.parent, _stem(file)) for file in files if file.suffix.lower() in EXTENSIONS}
    reasons = {}
    for file in files:
        stem = _stem(file)
        # "-d" alone could be a well or a replicate, so it needs its image beside it.
        beside_its_image = stem.endswith("-d") and (file.parent, stem[:-2]) in stems
        if reason := _clutter(file.name):
            reasons[file] = reason
        elif beside_its_image or stem.endswith(("_mask", "-mask", "_masks")) or stem.startswith("mask of "):
            reasons[file] = "mask"
    return reasons


def left_out_lines(left_out: list[tuple[str, str]]) -> list[str]:
    """A line for each reason.

    >>> left_out_lines([("a-d.png", "mask"), ("b-d.png", "mask")])
    ['Left out a-d.png and 1 more: mask']
    """
    by_reason = defaultdict(list)
    for path, reason in left_out:
        by_reason[reason].append(path)
    return [
        f"Left out {first}{f' and {len(rest):,} more' if rest else ''}: {reason}"
        for reason, (first, *rest) in by_reason.items()
    ]


def _stem(file: Path) -> str:
    return file.stem.lower().removesuffix(".ome")


def _clutter(name: str) -> str | None:
    if name.lower() in SYSTEM_NAMES:
        return "made by the system or a tool"
    return "hidden" if name.startswith(".") else None


def composed(text: str) -> str:
    """One spelling of accented letters: macOS stores é as two code points, other systems as one."""
    return unicodedata.normalize("NFC", text)


def relative(path: Path, root: Path) -> str:
    """The path as reports show it, which does not depend on where the dataset is kept."""
    same_drive = path.absolute().drive == root.absolute().drive
    return composed(Path(os.path.relpath(path, root) if same_drive else path).as_posix())


def refuse(problems: list[str], what: str) -> None:
    """Raise one error that lists every problem, if there are any."""
    if problems:
        count = "1 file" if len(problems) == 1 else f"{len(problems)} files"
        raise InputError("\n  ".join([f"{count} {what}:", *problems]))
