"""Join files that each hold one channel of a cell, by the marks that microscopes put in their names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from edlib.data.messages import listed
from edlib.data.pixels import MAX_CHANNELS
from edlib.data.source import Source
from edlib.errors import InputError

GUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# What a pattern matches differs between the files of one cell. The first pattern that matches a name wins.
_MARKS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"^(?P<name>(?-i:C)(?P<number>\d\d?))-",  # ImageJ's Split Channels
        r"(?:^|[-_ .])(?P<name>ch(?:annel)?[-_]?(?P<number>\d{1,3}))(?=$|[-_ .]|sk\d)",  # ImageStream, Leica and more
        rf"[-_ ](?P<name>w(?P<number>\d)){GUID}$",  # ImageXpress
        r"[-_ ](?P<name>w(?P<number>\d\d?)(?:[a-z][^_]*)?)(?=$|[-_ .])",  # MetaMorph, which may add the filter's name
        r"(?<=L\d\d)A\d\d(?P<kept>Z\d+)(?P<name>C(?P<number>\d\d))$",  # Yokogawa, whose action may vary by channel
    )
]
_PLANE = re.compile(r"(?<=c\d\df\d\d)p\d+|(?<=L\d\d)Z\d+", re.IGNORECASE)  # in Opera's and Yokogawa's names
_OVERRIDE = "If such files are not channels of one cell, list the cells in a manifest."


class Mark(NamedTuple):
    """What a file's name says about its channel."""

    number: int
    name: str
    cell: str  # the stem without the mark


def stem(name: str) -> str:
    """A file's name without its extension, or the .ome before that."""
    base = name.rpartition(".")[0] or name
    return base[:-4] if base.lower().endswith(".ome") else base


def mark(name: str) -> Mark | None:
    """Find the channel mark in a file's name.

    >>> mark("17_Ch3.ome.jpg")
    Mark(number=3, name='Ch3', cell='17')
    """
    base = stem(name)
    for pattern in _MARKS:
        if matches := list(pattern.finditer(base)):
            found = matches[-1]
            cell = base[: found.start()] + found.groupdict().get("kept", "") + base[found.end() :]
            return Mark(int(found["number"]), found["name"], cell)
    return None


def join_channels(files: Iterable[Path]) -> tuple[list[Source], list[tuple[Path, str]]]:
    """Return a Source for each cell, in the order of the files, and the merged pictures that were left out."""
    cells: dict[tuple[str, str, bool], list[tuple[Mark | None, Path]]] = defaultdict(list)
    for file in files:
        folder, name = os.path.split(file)
        found = mark(name)
        cells[folder, found.cell if found else name, bool(found)].append((found, file))
    marked = {key: sorted((m, file) for m, file in members if m) for key, members in cells.items() if key[2]}
    _refuse_planes(marked)
    joined = {key: members for key, members in marked.items() if len({m.number for m, _ in members}) > 1}
    if not joined:  # a mark that tells no files apart may be a well or a week
        return [Source((file,)) for members in cells.values() for _, file in members], []

    expected = [m.name for m, _ in max(joined.values(), key=lambda members: len({m.name for m, _ in members}))]
    _check_complete(marked.values(), list(dict.fromkeys(expected)))
    names, sources, left_out = tuple(expected), [], []
    for key, [(_, file), *_] in cells.items():
        if key in marked:
            sources.append(Source(tuple(each for _, each in marked[key]), names))
        elif (key[0], stem(key[1]), True) in marked:
            left_out.append((file, "merges the channel files beside it"))
        else:
            sources.append(Source((file,)))
    return sources, left_out


def _refuse_planes(cells: dict[tuple[str, str, bool], list[tuple[Mark, Path]]]) -> None:
    first: dict[tuple[str, str], Path] = {}
    for (folder, name, _), [(_, file), *_] in cells.items():
        if (other := first.setdefault((folder, _PLANE.sub("", name)), file)) != file:
            raise InputError(f"{other} and {file.name} are Z planes of one stack. Keep one plane, or save a projection")


def _check_complete(cells: Iterable[list[tuple[Mark, Path]]], expected: list[str]) -> None:
    wanted = [name.casefold() for name in expected]
    problems = []
    for members in cells:
        if len(members) > MAX_CHANNELS:
            raise InputError(
                f"{members[0][1]} is one of {len(members)} files named as channels; "
                f"the limit is {MAX_CHANNELS}. {_OVERRIDE}"
            )
        if [m.name.casefold() for m, _ in members] != wanted:
            problems.append(f"{members[0][1]}: this cell has {', '.join(m.name for m, _ in members)}")
    if problems:
        start = f"every cell needs one file for each of the channels {', '.join(expected)}. {_OVERRIDE}"
        raise InputError(listed(start, problems))
