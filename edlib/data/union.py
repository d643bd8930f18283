"""Join several listings into one, in which a later label corrects an earlier one."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache
from pathlib import Path

from edlib.data.files import relative_to
from edlib.data.groups import UNGROUPED
from edlib.data.listing import Listing, Sample
from edlib.data.messages import counted
from edlib.data.source import Source
from edlib.errors import InputError


def union(first: Listing, *later: Listing) -> Listing:
    """The cells of all the listings, each once, in the order in which they first appear."""
    if not later:
        return first
    real = _resolver()

    def field(source: Source) -> frozenset[str]:
        return frozenset(map(real, source.files))

    def identity(source: Source) -> Hashable:
        return field(source), source.mask and real(source.mask), source.object

    samples, notes, left_out = list(first.samples), list(first.notes), list(first.left_out)
    where = defaultdict(list)  # a folder may link to one file twice
    for index, sample in enumerate(samples):
        where[identity(sample.source)].append(index)
    channels = samples[0].source.channels
    for part in later:
        new_classes = _new_classes({sample.label for sample in samples}, part)
        start, again, corrected, moved = len(samples), 0, 0, 0
        groups = {_loosely(sample.group): sample.group for sample in samples if sample.group}
        for listed in part.samples:
            sample = listed._replace(group=listed.group and groups.get(_loosely(listed.group), listed.group))
            indices = where[identity(sample.source)]
            if not indices:
                indices.append(len(samples))
                samples.append(sample._replace(source=_in_order(sample.source, channels)))
                continue
            again += 1
            corrected += samples[indices[0]].label != sample.label
            for index in indices:
                old = samples[index]
                moved += bool(sample.group and old.group and sample.group != old.group)
                samples[index] = old._replace(
                    label=sample.label, group=old.group or sample.group, split=sample.split or old.split
                )
        notes += part.notes
        notes.append(
            f"{part.name}: {counted(corrected, 'label')} corrected, {again - corrected:,} unchanged, "
            f"{counted(len(samples) - start, 'cell')} added"
            + (f"; new classes: {', '.join(new_classes)}" if new_classes else "")
        )
        if moved:
            notes.append(f"{part.name} gives {counted(moved, 'cell')} another group, and the earlier one is kept")
        if part.read_scale not in (1, first.read_scale):
            notes.append(f"{part.name} is read at the scale of {first.name}, {first.read_scale:g}")
        left_out += part.left_out

    samples = _completed(samples, field, relative_to(first.root))
    parts = (first, *later)
    return replace(
        first,
        title=" + ".join(part.title or part.name for part in parts),
        credit=" ".join(dict.fromkeys(part.credit for part in parts)),
        samples=samples,
        left_out=left_out,
        notes=notes,
        default_split=None if samples[0].split else first.default_split,
    )


def _resolver() -> Callable[[Path], str]:
    """os.path.realpath, which looks at each folder only once."""
    real_folder = cache(os.path.realpath)

    def real(file: Path) -> str:
        folder, name = os.path.split(file)
        path = os.path.realpath(file) if os.path.islink(file) else os.path.join(real_folder(folder), name)
        return os.path.normcase(path)

    return real


def _loosely(name: str) -> str:
    """A spreadsheet saves 01 as 1, and true as TRUE."""
    return str(int(name)) if name.isdecimal() else name.casefold()


def _new_classes(known: set[str], part: Listing) -> list[str]:
    alike = {_loosely(label): label for label in known}
    new = sorted({sample.label for sample in part.samples} - known)
    for label in new:
        if _loosely(label) in alike:
            raise InputError(
                f"{part.name} has the label {label!r}, which differs from the class {alike[_loosely(label)]!r} only in "
                f"{'leading zeros' if label.isdecimal() else 'letter case'}. Use one spelling."
            )
    return new


def _in_order(source: Source, channels: tuple[str, ...] | None) -> Source:
    """Two manifests may have the same path_NAME columns in different orders."""
    if not source.channels or not channels or source.channels == channels:
        return source
    has, wanted = ([name.casefold() for name in names] for names in (source.channels, channels))
    return source.reordered([has.index(name) for name in wanted], channels) if sorted(has) == sorted(wanted) else source


def _completed(samples: list[Sample], field: Callable[[Source], Hashable], name: Callable[[Path], str]) -> list[Sample]:
    """Give every cell a group and a split if any has one. A new object goes where its field is."""
    has_groups = any(sample.group for sample in samples)
    has_split = any(sample.split == "test" for sample in samples)
    objects = [(field(sample.source), sample) for sample in samples if sample.source.mask]
    groups = {key: sample.group for key, sample in objects if sample.group}
    splits = {key: sample.split for key, sample in objects if sample.split}
    completed = []
    for sample in samples:
        key = field(sample.source) if sample.source.mask else None
        group = (sample.group or groups.get(key) or UNGROUPED + name(sample.source.path)) if has_groups else None
        split = (sample.split or splits.get(key) or "train") if has_split else None
        completed.append(sample._replace(group=group, split=split))
    return completed
