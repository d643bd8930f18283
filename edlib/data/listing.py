"""Labelled cells that are yet to be read, as every layout gives them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edlib.data.files import LeftOut
from edlib.data.messages import counted
from edlib.data.source import Source

SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
USERS_CREDIT = "Images and labels supplied by the user."


class Sample(NamedTuple):
    """A labelled cell."""

    source: Source
    label: str
    group: str | None = None
    split: str | None = None
    pixels: np.ndarray | None = None  # of a cell that has no file; its source is then only a name


@dataclass(kw_only=True)
class Listing:
    """A dataset before its files are read. The attributes are those of `Dataset`."""

    name: str
    root: Path  # where the paths that reports show start from
    samples: list[Sample]
    left_out: LeftOut = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    title: str = ""
    credit: str = USERS_CREDIT
    default_split: str | None = None
    read_scale: float = 1.0
    simulated: bool = False
    group_column: str | None = None


def settle_validation(listing: Listing) -> None:
    """A validation part serves as the test part when there is none, and is otherwise left out."""
    held = [sample for sample in listing.samples if sample.split == "val"]
    if not held:
        return
    part = f"The validation part ({counted(len(held), 'image')})"
    if any(sample.split == "test" for sample in listing.samples):
        listing.samples = [sample for sample in listing.samples if sample.split != "val"]
        listing.left_out += [(Path(str(sample.source)), "in the validation part") for sample in held]
        listing.notes.append(f"{part} is left out, because there is a test part")
    else:
        listing.samples = [each._replace(split="test") if each.split == "val" else each for each in listing.samples]
        listing.notes.append(f"{part} is the test part, because there is no other")
