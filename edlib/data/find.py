"""Find the cells to label, in files and folders that have no labels."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from edlib.data.channels import join_channels
from edlib.data.companions import without_fields
from edlib.data.files import LeftOut, find_images
from edlib.data.manifest import TABLES, read_sources
from edlib.data.messages import refuse
from edlib.data.objects import mask_finder, places, read_mask
from edlib.data.source import Source
from edlib.data.survey import attempts
from edlib.errors import InputError


def find_cells(paths: Iterable[str | Path], *, objects: bool = False) -> tuple[list[Source], list[tuple[str, str]]]:
    """Find the cells among files and folders.

    Parameters
    ----------
    paths : iterable of str or Path
        Image files, folders to search to any depth, and manifests, which need no labels here.
    objects : bool
        Whether the images are whole fields, each with a label mask beside it.

    Returns
    -------
    sources : list of Source
        One for each cell, with the files of its channels joined.
    left_out : list of (path, reason)
    """
    given = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | Path) else paths)]
    tables = [path for path in given if path.suffix.lower() in TABLES]
    files, unwanted = find_images([path for path in given if path.suffix.lower() not in TABLES])
    sources, left_out = join_channels(files)
    if not objects:
        sources, fields = without_fields(sources)
        left_out += fields
    for table in tables:
        listed, skipped = read_sources(table)
        sources += listed
        left_out += skipped
    if objects:
        sources, empty = _objects(sources)
        left_out += empty
        used = {mask.as_posix() for mask in {source.mask for source in sources} if mask}
        unwanted = [(path, reason) for path, reason in unwanted if path not in used]
    return list(dict.fromkeys(sources)), unwanted + [(path.as_posix(), reason) for path, reason in left_out]


def _objects(sources: list[Source]) -> tuple[list[Source], LeftOut]:
    find_mask = mask_finder()
    chosen: dict[Source, list[int]] = {}  # a manifest may name some of a field's objects
    for source in sources:
        chosen.setdefault(replace(source, object=None), []).extend([source.object] if source.object else [])

    def objects_of(field: Source) -> list[Source]:
        mask = field.mask or find_mask(field)
        found = places(read_mask(mask))
        if missing := [number for number in chosen[field] if number not in found]:
            raise InputError(f"{mask}: has no object {missing[0]}")
        return [Source(field.files, field.channels, mask, n, found[n].centre) for n in chosen[field] or found]

    results = list(attempts(objects_of, list(chosen)))
    refuse([str(result) for result in results if isinstance(result, InputError)], "cannot be used")
    empty = [(field.path, "its mask has no objects") for field, found in zip(chosen, results, strict=True) if not found]
    return [source for found in results if isinstance(found, list) for source in found], empty
