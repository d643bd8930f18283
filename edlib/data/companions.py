"""Recognise the files that segmenters, microscopes and systems write beside an image."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from edlib.data.channels import GUID, mark, stem
from edlib.data.images import read_file
from edlib.data.messages import some
from edlib.data.source import Source
from edlib.errors import InputError

EXTENSIONS = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk")
SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir", ".ipynb_checkpoints"}
FOLDERS = {
    name: f"folder of {names[0]}"
    for names in (
        ("masks", "mask", "ncolor_masks", "segmentation", "segmentations"),
        ("outlines", "txt_outlines"),
        ("overlays", "overlay"),
        ("flows",),
        ("probabilities",),
        ("thumbnails", "thumbs"),
        ("figures", "figs", "plots"),
    )
    for name in names
}

# Endings that no one gives to a cell. Most are Cellpose's and ilastik's.
_CERTAIN = re.compile(
    r"(?P<mask>^mask of .*|[-_](?:masks?|simple[ _]segmentation|object[ _](?:predictions|identities)))$"
    r"|(?P<flow_field>_flows(?:_\d+)?|_flows_rgb)$"
    r"|(?P<probability_map>_(?:probabilities|object[ _]probabilities|uncertainty|cellprob)(?:_\d+)?)$"
    r"|(?P<overlay>_cp_(?:output|outlines))$"
    rf"|(?P<thumbnail>_thumb(?:nail)?(?:{GUID}|(?:_[st]\d+)*))$"
)
# Endings that could name a cell, as "seg" does a neutrophil, so they count only beside the image that they extend.
_LIKELY = re.compile(
    r"(?P<mask>-d|[-_ ]?(?:masks?|segmentation|labels?|objects)|[-_ ](?:seg|segmented|gt|pred|predictions?))$"
    r"|(?P<flow_field>_dp)$"
    r"|(?P<probability_map>[-_ ]prob(?:s|ability|map)?)$"
    r"|(?P<overlay>[-_ ]?(?:outlines?|overlay|merged?|composite))$"
    r"|(?P<thumbnail>[-_ ]preview|-thumb(?:nail)?)$"
)
_LAST_WORD = re.compile(r"[-_ ][a-z]+$")  # as in NAME_nuclei_outlines, which CellProfiler's users make up
_CROP_NUMBER = re.compile(r"[-_ ]+(?:[a-z]+[-_ ]?)?\d+$")
_ENDING = re.compile(r"(.*?[^-_ ])([-_ ]+(?:[a-z][a-z]+\d?|[cdz]\d\d?))$")
_WORD = re.compile(r"(?<![a-z])(?:(?:channel|ch|plane|slice|[cdptwz])\d+|[a-z]{2,}\d?(?![a-z\d]))")
_FIELD_AREA = 4  # a field has at least this many times the area of a crop from it


def clutter(name: str) -> str | None:
    """Why a file or folder is none of the user's, if it is not."""
    if name.lower() in SYSTEM_NAMES:
        return "made by the system or a tool"
    return "hidden" if name.startswith(".") else None


def companions(names: Collection[str]) -> dict[str, str]:
    """Of the names of files in one folder, return those that are never cells, each with its reason."""
    reasons, likely = {}, {}
    for name in names:
        base = stem(name).lower()
        if reason := clutter(name):
            reasons[name] = reason
        elif found := _CERTAIN.search(base):
            reasons[name] = str(found.lastgroup).replace("_", " ")
        elif found := _LIKELY.search(base):
            likely[name] = (base[: found.start()], str(found.lastgroup).replace("_", " "))
    if likely:
        images = {known for name in names if name.lower().endswith(EXTENSIONS) for known in known_as(name)}
        for name, (image, reason) in likely.items():
            if image in images or _LAST_WORD.sub("", image) in images:
                reasons[name] = reason
    return reasons


def companions_among(files: Collection[Path]) -> dict[Path, str]:
    """`companions` for files of any folders."""
    folders: dict[str, dict[str, Path]] = defaultdict(dict)
    for file in files:
        folder, name = os.path.split(file)
        folders[folder][name] = file
    return {named[name]: reason for named in folders.values() for name, reason in companions(named).items()}


def known_as(name: str) -> list[str]:
    """How the names of an image's companions may start, in lower case."""
    found = mark(name)
    return [stem(name).lower(), name.rpartition(".")[0].lower(), name.lower(), *([found.cell.lower()] if found else [])]


def without_fields(sources: list[Source]) -> tuple[list[Source], list[tuple[Path, str]]]:
    """Leave out whole fields: images much larger than crops that are named after them, in their folder or below."""
    places = [(os.path.dirname(source.path), _cell_name(source)) for source in sources]
    index = {place: at for at, place in enumerate(places)}
    crops = defaultdict(list)
    for source, (folder, name) in zip(sources, places, strict=True):
        parent = os.path.dirname(folder)
        candidates = [(parent, os.path.basename(folder).lower())]  # field1/3.png
        for _ in range(2):  # field1_3.png, and field1_x120_y88.png
            if found := _CROP_NUMBER.search(name):
                for start in (name[: found.start()], re.sub(r"[-_ ]*\d+$", "", name)):
                    candidates += [(folder, start), (parent, start)]
                name = name[: found.start()]
        for at in {index[place] for place in candidates if place in index}:
            crops[at].append(source)
    fields = set()
    for at, members in crops.items():
        with suppress(InputError):  # an unreadable file stays, to be reported with the others
            area = _area(sources[at])
            if all(area >= _FIELD_AREA * _area(crop) for crop in members[:3]):
                fields.add(at)
    left_out = [(file, "a whole field beside its crops") for at in sorted(fields) for file in sources[at].files]
    return [source for at, source in enumerate(sources) if at not in fields], left_out


def doubts(sources: Sequence[Source]) -> list[str]:
    """Notes on files that are used as cells although their names suggest channels, planes or companions."""
    endings: dict[tuple[str, str], dict[str, Source]] = defaultdict(dict)
    unpaired = defaultdict(list)
    for source in sources:
        if source.mask:
            continue
        name, folder = _cell_name(source), os.path.dirname(source.path)
        endings[folder, name][""] = source
        if not source.channels and (marked := mark(source.path.name)):
            endings[folder, marked.cell.lower()][f"_{marked.name}"] = source
        elif found := _ENDING.match(name):
            endings[folder, found[1]][found[2]] = source
        if found := _LIKELY.search(name):
            unpaired[found[0]].append(source.path.name)
    notes = [
        f"Used as cells, although names that end in {ending} are often masks or overlays: {some(names)}"
        for ending, names in unpaired.items()
    ]
    # Cells that are merely numbered, as in slide1_c1 to slide1_c40, make no small set that recurs.
    patterns = Counter(tuple(sorted(members)) for members in endings.values() if 1 < len(members) <= 16)
    sets = [([f"NAME{ending}" for ending in pattern], count) for pattern, count in patterns.most_common(3) if count > 1]
    return notes + [
        f"Files named {' and '.join(names)} are used as separate cells ({count:,} such sets). "
        "If they show one cell, list them in a manifest with a path_NAME column for each channel."
        for names, count in sets or _differing_in_one_word(sources)
    ]


def _differing_in_one_word(sources: Sequence[Source]) -> list[tuple[list[str], int]]:
    """The few words, anywhere in a name, by which most files fall into sets. They are often channels or planes."""
    words = defaultdict(list)
    for source in sources:
        folder, name = os.path.dirname(source.path), _cell_name(source)
        for found in _WORD.finditer(name) if not source.mask else ():
            words[folder, name[: found.start()], name[found.end() :]].append(found[0])
    patterns = Counter(tuple(sorted(members)) for members in words.values() if 1 < len(members) <= 16)
    return [
        ([f"…{word}…" for word in pattern], count)
        for pattern, count in patterns.most_common(1)
        if count > 1 and 2 * count * len(pattern) > len(sources)
    ]


def _cell_name(source: Source) -> str:
    found = mark(source.path.name) if source.channels else None
    return (found.cell if found else stem(source.path.name)).lower()


def _area(source: Source) -> int:
    height, width = read_file(source.path)[0].shape[:2]
    return height * width
