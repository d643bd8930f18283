"""Divide a dataset into training and test images without letting a copy or a group cross over."""

from collections import defaultdict
from numbers import Integral
from typing import NamedTuple

import numpy as np

from edlib.data.dataset import Dataset
from edlib.errors import InputError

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
    """Return every set of two or more identical images."""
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
    """Number the images from 0 so that those which must stay together share a number.

    Identical images always do. So do the members of a group, unless ``split`` is "random".
    """
    from scipy.sparse import coo_array  # too slow to import for every prediction
    from scipy.sparse.csgraph import connected_components

    _check_split(data, split)
    ties = [np.array(data.image_digests)]
    if split != "random" and data.groups is not None:
        ties.append(data.groups)
    # Link each image to the first one with its pixels, and to the first one of its group.
    firsts = []
    for tie in ties:
        _, first, inverse = np.unique(tie, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    n = len(data)
    links = coo_array((np.ones(n * len(ties)), (np.tile(np.arange(n), len(ties)), np.hstack(firsts))), (n, n))
    return connected_components(links, directed=False)[1].astype(np.int64)


def make_splits(
    data: Dataset, *, split: str, folds: int | None = None, seed: int = 0, repeat: int = 0
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return (training indices, test indices) pairs: one pair of halves, or one pair for each fold.

    "random" and "grouped" are stratified and drawn from (seed, repeat); "fixed" is the dataset's own.
    Every training part has every class.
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
    classes, y = np.unique(data.labels, return_inverse=True)
    counts = np.zeros((units.max() + 1, len(classes)), dtype=np.int64)
    np.add.at(counts, (units, y), 1)
    _check_divisible(data, units, split, folds)

    rng = np.random.default_rng([seed, repeat])
    for _ in range(_DRAWS):  # only groups that mix classes can need a second draw
        part = _deal(counts, folds or 2, rng)[units]
        if all(len(set(part[y == label])) > 1 for label in range(len(classes))):
            tests = range(folds) if folds else [1]
            return [(np.flatnonzero(part != test), np.flatnonzero(part == test)) for test in tests]
    raise InputError(f"no {split} split of {data.name} has every class on both sides; try folds=3 or more")


def _deal(counts: np.ndarray, n_parts: int, rng: np.random.Generator) -> np.ndarray:
    """Give each unit, a row of class counts, to the part that has least of its classes so far.

    StratifiedGroupKFold orders groups by their class counts, so its repeats are often one split.
    """
    weights = counts / counts.sum(axis=0) ** 2  # so that a rare class matters as much as a common one
    held = np.zeros((n_parts, counts.shape[1]), dtype=np.int64)
    part = np.empty(len(counts), dtype=np.int64)
    # Large units tend to go first, which leaves small ones to even things out.
    for unit in np.argsort(-counts.sum(axis=1) * rng.random(len(counts)), kind="stable"):
        overlap = (held * weights[unit]).sum(axis=1)
        part[unit] = np.lexsort((held.sum(axis=1), overlap))[0]
        held[part[unit]] += counts[unit]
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


def _check_divisible(data: Dataset, units: np.ndarray, split: str, folds: int | None) -> None:
    problems = []
    for label in np.unique(data.labels).tolist():
        members = np.flatnonzero(data.labels == label)
        if len(set(units[members])) > 1:
            continue
        if len({data.image_digests[member] for member in members}) == 1:
            problems.append(f"class {label!r} has only one distinct image, {data.paths[members[0]]}")
        elif data.groups is not None:
            groups = " + ".join(np.unique(data.groups[members]))
            problems.append(f"class {label!r} lies in one group, {groups} (split 'random' ignores groups)")
    if problems:
        start = f"{data.name} cannot be split, because a class must be both learnt and tested:"
        raise InputError("\n  ".join([start, *problems, "Add images to such a class, or remove it."]))
    if folds and folds > units.max() + 1:
        what = "groups" if split == "grouped" else "distinct images"
        raise InputError(f"folds={folds} is more than the {units.max() + 1} {what} of {data.name}")


def _fixed(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    train, test = np.flatnonzero(data.split == "train"), np.flatnonzero(data.split == "test")
    if not len(train) or not len(test):
        raise InputError(f"the split of {data.name} has {len(train)} training and {len(test)} test images")
    if unlearnt := np.setdiff1d(data.labels[test], data.labels[train]).tolist():
        raise InputError(f"these classes of {data.name} have test images but no training images: {unlearnt}")
    return train, test
