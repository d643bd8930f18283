"""List the datasets that have names."""

import os
from dataclasses import replace
from pathlib import Path

from edlib.data.archives import ARCHIVES, fetch
from edlib.data.listing import Listing, Sample, settle_validation
from edlib.data.manifest import read_manifest
from edlib.data.medmnist import MEDMNIST, list_medmnist
from edlib.data.simulator import simulate
from edlib.data.source import Source
from edlib.errors import InputError

NAMED = ("hep2-sim", *ARCHIVES, *MEDMNIST, "snphep2")


def list_named(name: str, data_dir: str | Path | None) -> Listing:
    """List one of `NAMED`, downloading it if need be."""
    if name == "hep2-sim":
        return _simulated()
    from platformdirs import user_data_dir

    folder = Path(data_dir or os.environ.get("EDLIB_DATA") or user_data_dir("edlib")).expanduser().absolute() / name
    if name in MEDMNIST:
        return list_medmnist(name, folder)
    return _snphep2(folder) if name == "snphep2" else _archive(name, folder)


def _simulated() -> Listing:
    data = simulate()
    assert data.groups is not None and data.split is not None
    root = Path(data.name).absolute()
    sources = [Source((root / path,)) for path in data.paths]
    rows = zip(sources, data.labels.tolist(), data.groups.tolist(), data.split.tolist(), data.images, strict=True)
    samples = [Sample(*row) for row in rows]
    return Listing(name=data.name, root=root, samples=samples, title=data.title, credit=data.credit, simulated=True)


def _archive(name: str, folder: Path) -> Listing:
    archive = ARCHIVES[name]
    files, left_out = fetch(archive, folder)
    return Listing(
        name=name,
        root=files[0].parent.parent,  # paths start at the class folders, however deep a copy keeps them
        samples=[Sample(Source((file,)), file.parent.name, archive.group_of(file)) for file in files],
        left_out=left_out,
        title=archive.title,
        credit=archive.credit,
        default_split=archive.default_split,
        read_scale=archive.read_scale,
    )


def _snphep2(folder: Path) -> Listing:
    manifest = folder / "manifest.csv"
    if not manifest.is_file():
        raise InputError(
            f"snphep2 cannot be downloaded. If you hold the images, write {manifest} with the columns "
            "path, label, group (the specimen) and split (train or test). hep2-sim is a simulated stand-in."
        )
    listing = read_manifest(manifest)
    settle_validation(listing)
    samples = listing.samples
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
        listing,
        name="snphep2",
        title="SNPHEp-2 cells",
        credit="The SNPHEp-2 dataset, with its makers' labels, as listed in the user's manifest.",
    )
