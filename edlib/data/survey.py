"""Read every cell of a dataset once: check it, record its digest, and keep its pixels if asked to."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from edlib.data.cells import Cells, image_digest
from edlib.data.messages import refuse, some
from edlib.data.pixels import Names
from edlib.errors import InputError

MAX_IMAGES = 500_000
MAX_BYTES = 4 * 2**30
_FIELD_AREA = 25  # times the median image's, from which an image may be a whole field

Item = TypeVar("Item")
Result = TypeVar("Result")


class Seen(NamedTuple):
    """What is known of a cell once it has been read."""

    digest: str
    shape: tuple[int, ...]
    names: Names
    pixels: np.ndarray | None


def attempts(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result | InputError]:
    """Yield each item's result or error in order, working in threads a little ahead of the caller."""

    def attempt(batch: Sequence[Item]) -> list[Result | InputError]:
        results: list[Result | InputError] = []
        for item in batch:
            try:
                results.append(work(item))
            except InputError as error:
                results.append(InputError(str(error)))  # without the traceback, which holds pixels
        return results

    threads = min(8, os.cpu_count() or 1)
    size = min(16, 1 + len(items) // 64)
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(batches), 2 * threads):
            for results in pool.map(attempt, batches[start : start + 2 * threads]):
                yield from results


def survey(cells: Cells, keep: bool) -> list[Seen]:
    """Read all the cells. One error names every file that is unusable."""
    if len(cells) > MAX_IMAGES:
        raise InputError(f"there are {len(cells):,} images; the limit is {MAX_IMAGES:,}. Use a subset.")

    def see(index: int) -> Seen:
        pixels, names = cells.read(index)
        return Seen(image_digest(pixels), pixels.shape, names, pixels if keep else None)

    # A manifest may scatter the objects of a field, which is decoded once only if they are read together.
    order = sorted(range(len(cells)), key=lambda index: str(cells.sources[index].mask or ""))
    seen, problems, held = {}, [], 0
    for index, result in zip(order, attempts(see, order), strict=True):
        if isinstance(result, InputError):
            problems.append(str(result))
            continue
        seen[index] = result
        held += 0 if result.pixels is None else result.pixels.nbytes
        if held > MAX_BYTES:
            raise InputError(
                f"the images need about {held * len(cells) / len(seen) / 2**30:.1f} GiB of memory; the limit is "
                f"{MAX_BYTES / 2**30:g} GiB. Use a subset, crop or shrink the images, or load with in_memory=False."
            )
    refuse(list(dict.fromkeys(problems)), "cannot be used")
    return [seen[index] for index in range(len(cells))]


def agreed_channels(seen: Sequence[Seen], paths: Sequence[str]) -> tuple[Names, list[str]]:
    """Return the dataset's channel names and notes on them. Cells whose channels differ from the rest are refused."""
    counts = [each.shape[2] if len(each.shape) == 3 else 1 for each in seen]
    named = Counter(each.names for each in seen if each.names)
    names = named.most_common(1)[0][0] if named else None
    count = len(names) if names else Counter(counts).most_common(1)[0][0]
    # Grey pictures are often saved as RGB. Whether a mix of the two can be used is for preprocessing to say.
    allowed = {1, 3} if count in (1, 3) and not (names and count == 3) else {count}
    agreeing = {each for each in named if names and [*map(str.casefold, each)] == [*map(str.casefold, names)]}
    problems = [
        f"{path}: has {_described(has, each.names)}"
        for path, has, each in zip(paths, counts, seen, strict=True)
        if has not in allowed or (each.names and each.names not in agreeing)
    ]
    refuse(problems, f"cannot be used with the other images, which have {_described(count, names)}")
    if not names:
        return None, []
    notes = [f"Channels, in order: {', '.join(names)}"]
    if unnamed := [path for path, each in zip(paths, seen, strict=True) if not each.names]:
        notes.append(f"Taken to have those channels, which they do not name: {some(unnamed)}")
    return (names if set(counts) == {count} else None), notes


def oversized(seen: Sequence[Seen], paths: Sequence[str]) -> list[str]:
    """A note on images that are far larger than the rest."""
    areas = np.array([each.shape[0] * each.shape[1] for each in seen])
    if large := [paths[index] for index in np.flatnonzero(areas > _FIELD_AREA * np.median(areas)).tolist()]:
        return [f"Used as cells, although over {_FIELD_AREA} times the usual area, as whole fields are: {some(large)}"]
    return []


def _described(count: int, names: Names) -> str:
    return f"the channels {', '.join(names)}" if names else f"{count} channel{'s' * (count > 1)}"
