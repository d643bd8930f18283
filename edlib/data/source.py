"""Where a cell's pixels are, and how a table says so."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Source:
    """Where one cell's pixels are.

    Attributes
    ----------
    files : tuple of Path
        One file, or one for each channel.
    channels : tuple of str, or None
        A name for each file, when each holds one channel.
    mask : Path or None
        A label mask, when the files show a whole field.
    object : int or None
        The cell's number in the mask.
    centre : (x, y) or None
        The object's centroid in the field's pixels, as `find_cells` measured it. Equality ignores it.
    """

    files: tuple[Path, ...]
    channels: tuple[str, ...] | None = None
    mask: Path | None = None
    object: int | None = None
    centre: tuple[float, float] | None = field(default=None, compare=False)

    @property
    def path(self) -> Path:
        """The cell's file, or that of its first channel."""
        return self.files[0]

    def reordered(self, order: Sequence[int], names: tuple[str, ...]) -> "Source":
        """The same cell with its channel files in another order and under these names, if it has such files."""
        return replace(self, files=tuple(self.files[at] for at in order), channels=names) if self.channels else self

    def __str__(self) -> str:
        return str(self.path) if self.object is None else f"{self.path}#{self.object}"


def source_columns(sources: Sequence[Source]) -> dict[str, list[Any]]:
    """The columns of a manifest that finds these cells again, wherever it is saved.

    Parameters
    ----------
    sources : sequence of Source

    Returns
    -------
    dict of lists
        ``path``, then ``path_NAME`` for each channel that has its own file, then ``mask`` and ``object`` if any cell
        is an object. Paths are absolute. A cell that has no use for a column has "" in it.
    """
    columns: dict[str, list[Any]] = {"path": [_absolute(source.path) for source in sources]}
    for row, source in enumerate(sources):
        for name, file in zip(source.channels or (), source.files, strict=False):
            if f"path_{name}" not in columns:
                columns[f"path_{name}"] = [""] * len(sources)
            columns[f"path_{name}"][row] = _absolute(file)
    if any(source.mask for source in sources):
        columns["mask"] = [_absolute(source.mask) if source.mask else "" for source in sources]
        columns["object"] = [source.object or "" for source in sources]
    return columns


def _absolute(file: Path) -> str:
    # Behind a link, ".." cannot be cancelled as text.
    return str(file.parent.resolve() / file.name) if ".." in file.parts else os.path.abspath(file)
