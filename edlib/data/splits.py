"""Divide a dataset into training and test images without letting a copy or a group cross over."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from edlib.data.dataset import Dataset
from edlib.errors import InputError
from edlib.training import encode_labels

SPLITS = ("random", "grouped", "fixed")
_DRAWS = 100


class Duplicate(NamedTuple):
    """A set of images with identical pixels."""

    indices: list[int]
    paths: list[str]
    labels: list[str]
    crosses_split: bool  # the dataset's own split has copies on both sides
    conflicting_labels: bool


def duplicates(data: Dataset) -> list[Duplicate]:
    """Find images with identical pixels.

    Parameters
    ----------
    data : Dataset

    Returns
    -------
    list of Duplicate
        One for each set of two or more.
    """
    copies = defaultdict(list)
    for index, digest in enumerate(data.image_digests):
        copies[digest].append(index)
    return [
        Duplicate(
            indices=indices,
            paths=[data.paths[index] for index in indices],
            labels=data.labels[indices].tolist(),
            crosses_split=data.split is not None and len(set(data.split[indices])) > 1,
            conflicting_labels=len(set(data.labels[indices])) > 1,
        )
        for indices in copies.values()
        if len(indices) > 1
    ]


def split_units(data: Dataset, split: str) -> np.ndarray:
    """Number the images so that those which must stay together share a number.

    Identical images always do, and so do the objects of one field. So do the members of a group, unless ``split`` is
    "random".

    Parameters
    ----------
    data : Dataset
    split : {"random", "grouped", "fixed"}

    Returns
    -------
    ndarray of shape (n,)
        Whole numbers from 0.
    """
    from scipy.sparse import coo_array  # too slow to import for every prediction
    from scipy.sparse.csgraph import connected_components

    _check_split(data, split)
    ties: list[Sequence[Hashable]] = [data.image_digests]
    if split != "random" and data.groups is not None:
        ties.append(data.groups.tolist())
    if data.fields is not None:
        ties.append(data.fields.tolist())
    # Link each image to the first one with its pixels, of its group and of its field.
    firsts = []
    for tie in ties:
        first: dict[Hashable, int] = {}
        firsts += [first.setdefault(key, index) for index, key in enumerate(tie)]
    n = len(data)
    links = coo_array((np.ones(n * len(ties)), (np.tile(np.arange(n), len(ties)), firsts)), (n, n))
    return connected_components(links, directed=False)[1].astype(np.int64)


def make_splits(
    data: Dataset, *, split: str, folds: int | None = None, seed: int = 0, repeat: int = 0
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Divide a dataset into training and test images. Every training part has every class.

    Parameters
    ----------
    data : Dataset
    split : {"random", "grouped", "fixed"}
        The first two are stratified; "fixed" is the dataset's own.
    folds : int, optional
        The number of folds. Without it the dataset is halved.
    seed, repeat : int
        Together they decide the draw.

    Returns
    -------
    list of (training indices, test indices)
        One pair, or one for each fold.
    """
    _check_split(data, split)
    if split == "fixed":
        if folds is not None:
            raise InputError(f"folds={folds} needs split 'random' or 'grouped': a fixed split has no folds")
        return [_fixed(data)]
    for name, value, least in (
        ("folds", 2 if folds is None else folds, 2),
        ("seed", seed, 0),
        ("repeat", repeat, 0),
    ):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}")

    units = split_units(data, split)
    classes, y = encode_labels(data.labels)
    counts = np.zeros((units.max() + 1, len(classes)), dtype=np.int64)
    np.add.at(counts, (units, y), 1)
    _check_divisible(data, classes, counts, split, folds)

    rng = np.random.default_rng([seed, repeat])
    for _ in range(_DRAWS):  # only groups that mix classes can need a second draw
        part = _deal(counts, folds or 2, rng)[units]
        if np.bincount(np.unique(y * (folds or 2) + part) // (folds or 2)).min() > 1:  # each class is in two parts
            tests = range(folds) if folds else [1]
            return [(np.flatnonzero(part != test), np.flatnonzero(part == test)) for test in tests]
    raise InputError(f"no {split} split of {data.name} has every class on both sides; try folds=3 or more")


def _deal(counts: np.ndarray, n_parts: int, rng: np.random.Generator) -> np.ndarray:
    """Give each unit, a row of class counts, to the part that has least of its classes so far.

    StratifiedGroupKFold orders groups by their class counts, so its repeats are often one split.
    """
    squares = counts.sum(axis=0) ** 2  # dividing by them makes a rare class matter as much as a common one
    sizes = counts.sum(axis=1)
    size_of, main_class, pure = sizes.tolist(), counts.argmax(axis=1).tolist(), (counts.max(axis=1) == sizes).tolist()
    held = np.zeros((n_parts, counts.shape[1]), dtype=np.int64)
    totals = [0] * n_parts
    part = np.empty(len(counts), dtype=np.int64)
    # Large units tend to go first, which leaves small ones to even things out.
    for unit in np.argsort(-sizes * rng.random(len(counts)), kind="stable").tolist():
        if pure[unit]:  # nearly every unit of a large set; its weight would not change the order
            chosen = min(zip(held[:, main_class[unit]].tolist(), totals, range(n_parts), strict=True))[2]
            held[chosen, main_class[unit]] += size_of[unit]
        else:
            overlap = (held * (counts[unit] / squares)).sum(axis=1)
            chosen = min(zip(overlap.tolist(), totals, range(n_parts), strict=True))[2]
            held[chosen] += counts[unit]
        totals[chosen] += size_of[unit]
        part[unit] = chosen
    # Without this, the largest group would nearly always be in the first part.
    return rng.permutation(n_parts)[part]


def _check_split(data: Dataset, split: str) -> None:
    if split not in SPLITS:
        raise InputError(f"split must be one of {', '.join(SPLITS)}, got {split!r}")
    if split == "grouped" and data.groups is None:
        raise InputError(
            f"split 'grouped' needs groups and {data.name} has none. "
            "Use split 'random', or a manifest with a group column."
        )
    if split == "fixed" and data.split is None:
        raise InputError(
            f"split 'fixed' needs a given split and {data.name} has none. "
            "Use split 'random', train/ and test/ folders, or a manifest with a split column."
        )


def _check_divisible(data: Dataset, classes: np.ndarray, counts: np.ndarray, split: str, folds: int | None) -> None:
    problems = []
    for label in classes[np.count_nonzero(counts, axis=0) < 2].tolist():
        members = np.flatnonzero(data.labels == label)
        if len({data.image_digests[member] for member in members}) == 1:
            problems.append(f"class {label!r} has only one distinct image, {data.paths[members[0]]}")
        elif data.groups is not None and split != "random":
            groups = " + ".join(np.unique(data.groups[members]))
            problems.append(f"class {label!r} lies in one group, {groups} (split 'random' ignores groups)")
        else:
            problems.append(f"class {label!r} lies in one field, that of {data.paths[members[0]]}")
    if problems:
        start = f"{data.name} cannot be split, because a class must be both learnt and tested:"
        raise InputError("\n  ".join([start, *problems, "Add images to such a class, or remove it."]))
    if folds and folds > len(counts):
        what = "groups" if split == "grouped" else "distinct images" if data.fields is None else "fields"
        raise InputError(f"folds={folds} is more than the {len(counts)} {what} of {data.name}")


def _fixed(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    train, test = np.flatnonzero(data.split == "train"), np.flatnonzero(data.split == "test")
    if not len(train) or not len(test):
        raise InputError(f"the split of {data.name} has {len(train)} training and {len(test)} test images")
    if unlearnt := np.setdiff1d(data.labels[test], data.labels[train]).tolist():
        raise InputError(f"these classes of {data.name} have test images but no training images: {unlearnt}")
    return train, test
