"""Turn a name or a path into a Dataset."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from edlib.data.archives import ARCHIVES, fetch
from edlib.data.dataset import Dataset, Sample
from edlib.data.files import LeftOut, relative
from edlib.data.folders import read_folders
from edlib.data.images import read_images
from edlib.data.manifest import read_manifest
from edlib.data.simulator import simulate
from edlib.errors import InputError

NAMED = ("hep2-sim", *ARCHIVES, "snphep2")


def load_dataset(name_or_path: str | Path, *, data_dir: str | Path | None = None) -> Dataset:
    """Load a named dataset, a folder of class folders, train/ and test/ folders, or a CSV manifest.

    ``data_dir`` has one folder for each named dataset. It defaults to $EDLIB_DATA, and failing that to
    the user's data folder. A name wins over a folder of that name, which "./herlev" or a Path selects.

    >>> load_dataset("hep2-sim")
    <Dataset hep2-sim: 943 images, 5 classes>
    """
    if not isinstance(name_or_path, str | os.PathLike) or name_or_path == "":
        raise InputError(f"dataset must be a path or one of {', '.join(NAMED)}, got {name_or_path!r}")
    if name_or_path not in NAMED:
        return _load_path(Path(name_or_path).expanduser())
    name = str(name_or_path)
    if name == "hep2-sim":
        return simulate()
    from platformdirs import user_data_dir

    folder = Path(data_dir or os.environ.get("EDLIB_DATA") or user_data_dir("edlib")).expanduser() / name
    return _load_snphep2(folder) if name == "snphep2" else _load_archive(name, folder)


def _load_path(path: Path) -> Dataset:
    full = Path(os.path.abspath(path))
    if os.path.isdir(path):
        return _read(full.name, path, *read_folders(path))
    if not os.path.exists(path):
        raise InputError(f"dataset {str(path)!r} is not a folder, a manifest, or one of {', '.join(NAMED)}")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save it as 'CSV UTF-8' and give that file.")
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(f"{path} is not a folder or a .csv manifest. If it is an archive, unpack it first.")
    name = full.parent.name if full.stem.lower() == "manifest" else full.stem
    return _read(name, path.parent, *read_manifest(path))


def _load_archive(name: str, folder: Path) -> Dataset:
    archive = ARCHIVES[name]
    files, left_out = fetch(archive, folder)
    samples = [
        Sample(file, file.parent.name, file.name.split("-")[0] if archive.grouped_by_prefix else None) for file in files
    ]
    # Paths start at the class folders, however deep a copy keeps them.
    data = _read(name, files[0].parent.parent, samples, left_out, archive.read_scale)
    # The paper splits Herlev at random, although it has groups.
    return replace(data, title=archive.title, credit=archive.credit, default_split="random")


def _load_snphep2(folder: Path) -> Dataset:
    manifest = folder / "manifest.csv"
    if not manifest.is_file():
        raise InputError(
            f"snphep2 cannot be downloaded. If you hold the images, write {manifest} with the columns "
            "path, label, group (the specimen) and split (train or test). hep2-sim is a simulated stand-in."
        )
    samples, left_out = read_manifest(manifest)
    if samples[0].group is None or samples[0].split is None:
        raise InputError(f"{manifest} needs the columns group (the specimen) and split")
    train, test = ([sample for sample in samples if sample.split == side] for side in ("train", "test"))
    problems = []
    if (len(train), len(test)) != (450, 493):
        problems.append(f"it has {len(train)} training and {len(test)} test images, not 450 and 493")
    if (classes := len({sample.label for sample in samples})) != 5:
        problems.append(f"it has {classes} classes, not 5")
    if shared := {str(sample.group) for sample in train} & {str(sample.group) for sample in test}:
        problems.append(f"these specimens are on both sides: {', '.join(sorted(shared))}")
    if problems:
        raise InputError(
            f"{manifest} is not the paper's split: {'; '.join(problems)}. "
            "To run another split, give the manifest's path as the dataset."
        )
    return replace(
        _read("snphep2", folder, samples, left_out),
        title="SNPHEp-2 cells",
        credit="The SNPHEp-2 dataset, with its makers' labels, as listed in the user's manifest.",
    )


def _read(name: str, root: Path, samples: list[Sample], left_out: LeftOut, scale: float = 1.0) -> Dataset:
    files, labels, groups, split = zip(*samples, strict=True)
    _check_classes(name, set(labels))
    _check_spelling(name, "groups", set(groups) - {None})
    return Dataset(
        name=name,
        title=name,
        images=read_images(files, scale=scale),
        labels=np.array(labels),
        paths=[relative(file, root) for file in files],
        groups=np.array(groups) if groups[0] else None,
        split=np.array(split) if split[0] else None,
        default_split="fixed" if split[0] else "grouped" if groups[0] else "random",
        left_out=sorted((relative(path, root), reason) for path, reason in left_out),
        credit="Images and labels supplied by the user.",
        read_scale=scale,
    )


def _check_classes(name: str, classes: set[str]) -> None:
    if len(classes) < 2:
        raise InputError(f"{name} has only the class {min(classes)!r}; at least two are needed")
    _check_spelling(name, "classes", classes)


def _check_spelling(name: str, what: str, values: set[str]) -> None:
    spellings = Counter(value.casefold() for value in values)
    if alike := sorted(value for value in values if spellings[value.casefold()] > 1):
        raise InputError(f"{name} has {what} that differ only in letter case: {alike}. Use one spelling.")
