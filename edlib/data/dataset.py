"""The one form that every source of labelled images takes."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Sample(NamedTuple):
    """A labelled file that is yet to be read."""

    file: Path
    label: str
    group: str | None = None
    split: str | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """Labelled images. The lists and arrays have one entry for each image, except ``left_out``."""

    name: str
    title: str
    images: list[np.ndarray]  # (h, w) grey or (h, w, 3) RGB, in the file's own pixel type
    labels: np.ndarray
    paths: list[str]  # relative to the dataset's folder, with forward slashes
    groups: np.ndarray | None = None  # patient, slide or specimen
    split: np.ndarray | None = None  # "train" or "test", where the dataset says so
    default_split: str = "random"
    left_out: list[tuple[str, str]] = field(default_factory=list)  # (path, reason)
    simulated: bool = False
    credit: str = ""
    read_scale: float = 1.0  # already applied to the images

    @cached_property
    def image_digests(self) -> list[str]:
        """A SHA-256 of each image's shape, type and pixels, whatever file format held them."""
        return [_digest(image) for image in self.images]

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of all the images in order. It does not cover labels, groups or the split."""
        return hashlib.sha256("".join(self.image_digests).encode()).hexdigest()

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self)} images, {len(set(self.labels))} classes>"


def _digest(image: np.ndarray) -> str:
    digest = hashlib.sha256(f"{image.shape} {image.dtype.name}".encode())
    digest.update(np.ascontiguousarray(image, dtype=image.dtype.newbyteorder("<")).data)
    return digest.hexdigest()
