"""The one form that every source of labelled images takes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from edlib.data.cells import Cells, image_digest
from edlib.data.source import Source


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """Labelled images.

    Attributes
    ----------
    images : list of ndarray, or Cells
        Each is (h, w) or (h, w, c), in its file's own pixel type.
    labels : ndarray of str
    paths : list of str
        Relative to the dataset's folder, with forward slashes. An object of a field is ``field.tif#3``.
    groups : ndarray of str, or None
        Each image's patient, slide or specimen.
    split : ndarray of str, or None
        "train" or "test", where the dataset says so.
    fields : ndarray of int, or None
        Where some images are objects of whole fields, a number that the objects of one field share.
    sources : list of Source, or None
        Where each image's pixels are, if all come from image files.
    channel_names : tuple of str, or None
    left_out : list of (path, reason)
    notes : list of str
        What loading decided, in lines for the user.
    read_scale : float
        The factor that has been applied to the images' sides.
    """

    name: str
    title: str
    images: Sequence[np.ndarray]
    labels: np.ndarray
    paths: list[str]
    groups: np.ndarray | None = None
    split: np.ndarray | None = None
    fields: np.ndarray | None = None
    sources: list[Source] | None = None
    channel_names: tuple[str, ...] | None = None
    default_split: str = "random"
    left_out: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    simulated: bool = False
    credit: str = ""
    read_scale: float = 1.0

    @cached_property
    def image_digests(self) -> list[str]:
        """A SHA-256 of each image's shape, type and pixels, whatever file format held them."""
        if isinstance(self.images, Cells) and self.images.digests:
            return self.images.digests
        return [image_digest(image) for image in self.images]

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of all the images in order. It does not cover labels, groups or the split."""
        return hashlib.sha256("".join(self.image_digests).encode()).hexdigest()

    def subset(self, indices: Sequence[int] | np.ndarray) -> "Dataset":
        """Choose some of the images, without reading any.

        Parameters
        ----------
        indices : sequence of int, or a bool for each image

        Returns
        -------
        Dataset
            It has no split of its own.
        """
        chosen = np.arange(len(self))[indices if isinstance(indices, np.ndarray) else list(indices)].tolist()
        drawn = "random" if self.groups is None else "grouped"
        part = replace(
            self,
            images=self.images.take(chosen) if isinstance(self.images, Cells) else [self.images[i] for i in chosen],
            labels=self.labels[chosen],
            paths=[self.paths[i] for i in chosen],
            groups=None if self.groups is None else self.groups[chosen],
            fields=None if self.fields is None else self.fields[chosen],
            sources=None if self.sources is None else [self.sources[i] for i in chosen],
            split=None,
            default_split=drawn if self.default_split == "fixed" else self.default_split,
        )
        if "image_digests" in vars(self):
            vars(part)["image_digests"] = [self.image_digests[i] for i in chosen]
        return part

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self)} images, {len(set(self.labels))} classes>"
