"""Turn names and paths into a Dataset."""

import os
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from edlib.data.cells import Cells, image_digest
from edlib.data.companions import doubts
from edlib.data.dataset import Dataset
from edlib.data.files import relative_to
from edlib.data.folders import read_folders
from edlib.data.groups import NO_GROUPS
from edlib.data.listing import USERS_CREDIT, Listing, Sample, settle_validation
from edlib.data.manifest import TABLES, read_manifest
from edlib.data.named import NAMED, list_named
from edlib.data.npz import read_npz
from edlib.data.survey import Seen, agreed_channels, oversized, survey
from edlib.data.union import union
from edlib.errors import InputError


def load_dataset(
    name_or_path: str | Path,
    *,
    data_dir: str | Path | None = None,
    group_column: str | None = None,
    in_memory: bool = True,
    native: bool = False,
) -> Dataset:
    """Load a named dataset, a folder of class folders, a CSV manifest or a MedMNIST ``.npz`` file.

    Parameters
    ----------
    name_or_path : str or Path
        A name wins over a folder of that name, which "./herlev" or a Path selects.
    data_dir : str or Path, optional
        Has one folder for each named dataset. It defaults to $EDLIB_DATA, and failing that to the user's data folder.
    group_column : str, optional
        The manifest's column that holds the groups, or "none".
    in_memory : bool
        If False, ``images`` is a `Cells`, which reads files on demand. Every file is still checked once.
    native : bool
        If True, a named dataset is not shrunk on reading.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> load_dataset("hep2-sim")
    <Dataset hep2-sim: 943 images, 5 classes>
    """
    return load_datasets_as_one(
        [name_or_path], data_dir=data_dir, group_column=group_column, in_memory=in_memory, native=native
    )


def load_datasets_as_one(
    names_or_paths: Sequence[str | Path],
    *,
    data_dir: str | Path | None = None,
    group_column: str | None = None,
    in_memory: bool = True,
    native: bool = False,
) -> Dataset:
    """Load a dataset together with corrections and additions to it.

    A cell that is listed again takes the later label, and keeps its group, and its split unless given another.
    A new cell with no group gets one of its own, and with no split is a training cell.

    Parameters
    ----------
    names_or_paths : sequence of str or Path
        The first gives the result its name and its scale.
    data_dir, group_column, in_memory, native
        As for `load_dataset`.

    Returns
    -------
    Dataset
    """
    if isinstance(names_or_paths, str | os.PathLike) or not names_or_paths:
        raise InputError(f"expected a list of one or more datasets, got {names_or_paths!r}")
    parts = [_list(each, data_dir, group_column, adding=at > 0) for at, each in enumerate(names_or_paths)]
    if group_column and group_column.strip().lower() not in (NO_GROUPS, *(part.group_column for part in parts)):
        given = ", ".join(map(str, names_or_paths))
        raise InputError(f"group_column is {group_column!r}, which is no column of a manifest in {given}")
    for part in parts:
        settle_validation(part)
        if native:
            part.read_scale = 1.0
    return _read(union(*parts), in_memory)


def _list(name_or_path: str | Path, data_dir: str | Path | None, group_column: str | None, adding: bool) -> Listing:
    if not isinstance(name_or_path, str | os.PathLike) or name_or_path == "":
        raise InputError(f"dataset must be a path or one of {', '.join(NAMED)}, got {name_or_path!r}")
    if name_or_path in NAMED:
        return list_named(str(name_or_path), data_dir)
    path = Path(name_or_path).expanduser().absolute()  # cells may be read later, from another working folder
    if os.path.isdir(path):
        return read_folders(path)
    if not os.path.exists(path):
        raise InputError(f"dataset {str(name_or_path)!r} is not a folder, a manifest, or one of {', '.join(NAMED)}")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save it as 'CSV UTF-8' and give that file.")
    if path.suffix.lower() == ".npz":
        return read_npz(path)
    if path.suffix.lower() not in (*TABLES, ".txt"):
        raise InputError(f"{path} is not a folder, a .csv manifest or an .npz file. If it is an archive, unpack it.")
    return read_manifest(path, group_column, adding=adding)


def _read(listing: Listing, in_memory: bool) -> Dataset:
    name, samples, relative = listing.name, listing.samples, relative_to(listing.root)
    sources, labels, groups, split, _ = zip(*samples, strict=True)
    _check_classes(name, set(labels))
    _check_spelling(name, "groups", set(groups) - {None})
    paths = [relative(source.path) + (f"#{source.object}" if source.object else "") for source in sources]
    fields = _fields(samples)

    cells = Cells([sample.source for sample in samples if sample.pixels is None], listing.read_scale)
    from_files = len(cells) == len(samples)
    lazy = from_files and not in_memory
    read = iter(survey(cells, keep=not lazy))
    seen = [
        next(read) if each.pixels is None else Seen(image_digest(each.pixels), each.pixels.shape, None, each.pixels)
        for each in samples
    ]
    channel_names, notes = agreed_channels(seen, paths)
    if listing.credit == USERS_CREDIT:  # the named datasets are known to hold only cells
        notes += doubts(cells.sources) + oversized(seen, paths)
    digests = [each.digest for each in seen]
    cells.digests = digests if lazy else None
    data = Dataset(
        name=name,
        title=listing.title or name,
        images=cells if lazy else [each.pixels for each in seen if each.pixels is not None],
        labels=np.array(labels),
        paths=paths,
        groups=np.array(groups) if groups[0] else None,
        split=np.array(split) if split[0] else None,
        fields=fields,
        sources=list(sources) if from_files else None,
        channel_names=channel_names,
        default_split=listing.default_split or ("fixed" if split[0] else "grouped" if groups[0] else "random"),
        left_out=sorted((relative(path), reason) for path, reason in listing.left_out),
        notes=listing.notes + notes,
        simulated=listing.simulated,
        credit=listing.credit,
        read_scale=listing.read_scale,
    )
    vars(data)["image_digests"] = digests
    return data


def _fields(samples: list[Sample]) -> np.ndarray | None:
    """Number the fields. The crops of neighbouring objects overlap, so a given split may not divide one."""
    if not any(sample.source.mask for sample in samples):
        return None
    real = cache(os.path.realpath)
    first: dict[Hashable, int] = {}
    fields = [first.setdefault(real(sample.source.path), index) for index, sample in enumerate(samples)]
    for sample, index in zip(samples, fields, strict=True):
        if sample.split != samples[index].split:
            raise InputError(
                f"{sample.source.path} has objects in both the training and the test part. "
                "Their crops overlap, so give all the objects of a field the same split."
            )
    return np.array(fields)


def _check_classes(name: str, classes: set[str]) -> None:
    if len(classes) < 2:
        raise InputError(f"{name} has only the class {min(classes)!r}; at least two are needed")
    _check_spelling(name, "classes", classes)


def _check_spelling(name: str, what: str, values: set[str]) -> None:
    spellings = Counter(value.casefold() for value in values)
    if alike := sorted(value for value in values if spellings[value.casefold()] > 1):
        raise InputError(f"{name} has {what} that differ only in letter case: {alike}. Use one spelling.")
