"""Two of MedMNIST's sets: where they come from, and how a copy is fetched and checked."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edlib.data.listing import Listing
from edlib.data.npz import read_npz
from edlib.errors import InputError

_CREDIT = "MedMNIST v2, by Yang et al., Sci Data 10:41, 2023, CC BY 4.0, with the labels of its source datasets."


class MedMNIST(NamedTuple):
    title: str
    classes: tuple[str, ...]  # the names of the labels 0, 1, …
    url: str
    md5: str  # the only hash that its makers publish


MEDMNIST = {
    "breastmnist": MedMNIST(
        "Breast ultrasound",
        ("malignant", "normal or benign"),
        "https://zenodo.org/records/10519652/files/breastmnist.npz",
        "750601b1f35ba3300ea97c75c52ff8f6",
    ),
    "pneumoniamnist": MedMNIST(
        "Chest X-rays",
        ("normal", "pneumonia"),
        "https://zenodo.org/records/10519652/files/pneumoniamnist.npz",
        "28209eda62fecd6e6a2d98b1501bb15f",
    ),
}


def list_medmnist(name: str, folder: Path) -> Listing:
    """List `folder`/`name`.npz, downloading it if it is not there."""
    known, file = MEDMNIST[name], folder / f"{name}.npz"
    if not file.is_file():
        import pooch  # slow to import, and seldom needed

        try:
            pooch.retrieve(known.url, f"md5:{known.md5}", fname=file.name, path=folder)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{known.title}: there is no {file}, and the download failed.\nFetch {known.url}\nand put it there, "
                f"or point --data or EDLIB_DATA at a folder that has {name}/ in it.\nCause: {error}"
            ) from error
    if hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest() != known.md5:
        raise InputError(f"{file} is not a true copy of MedMNIST's {name} at 28 px. Remove it to download a new copy")
    listing = read_npz(file)
    samples = [sample._replace(label=known.classes[int(sample.label)]) for sample in listing.samples]
    return replace(listing, samples=samples, title=known.title, credit=_CREDIT)
