"""Choose the preprocessing settings from the training images."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edlib.errors import InputError
from edlib.preprocess.channels import check_image, is_grey
from edlib.preprocess.levels import Pair, block_range, choose_levels, full_scale, pixel_type, usual_range
from edlib.preprocess.settings import PreprocessParameters, Settings, image_name
from edlib.threads import in_batches

# Between the popular sizes 224 and 256, and twice the median side of Herlev's cells.
LARGEST_TYPICAL_SIDE = 240
_BALANCED = 2  # white light leaves no colour more than this many times dimmer than another


class Survey(NamedTuple):
    """The little that choosing needs to know about an image."""

    name: object
    kind: str
    side: float
    grey: bool
    full_scale: float | None
    extremes: np.ndarray  # (2, channels): the lowest and highest pixel
    blocks: np.ndarray  # the same by 2 × 2 blocks


def survey(images: Sequence[ArrayLike], names: Sequence[object] = (), n_jobs: int | None = None) -> list[Survey]:
    """Check every image and measure it."""

    def measure(index: int) -> Survey:
        name = image_name(names, index)
        image = check_image(images[index], name)
        planes = np.ascontiguousarray(image.transpose(2, 0, 1))
        extremes = np.array([planes.min(axis=(1, 2)), planes.max(axis=(1, 2))], np.float64)
        side = math.sqrt(planes[0].size)
        blocks = block_range(planes.transpose(1, 2, 0))
        return Survey(name, pixel_type(image), side, is_grey(image), full_scale(image), extremes, blocks)

    return list(in_batches(measure, range(len(images)), n_jobs))


def choose_settings(
    surveys: Sequence[Survey], asked: PreprocessParameters, channel_names: Sequence[str] | None = None
) -> Settings:
    """The settings for the surveyed training images, by the rules of docs/preprocessing.md."""
    if not surveys:
        raise InputError("there are no training images")
    blended = asked.channels == "grey"
    n_channels = 1 if blended or all(image.grey for image in surveys) else _channel_count(surveys)
    blank = _blank(surveys) if asked.channels == "auto" and n_channels > 1 else []
    kept = [c for c in range(n_channels) if c not in blank] if isinstance(asked.channels, str) else asked.channels
    if max(kept) >= n_channels:
        raise InputError(f"channels: got {kept}. Allowed: from 0 to {n_channels - 1}, as the images have {n_channels}")

    kinds = sorted({image.kind for image in surveys}, key=lambda kind: (kind != "uint8", kind))
    of_kind = {kind: [image for image in surveys if image.kind == kind] for kind in kinds}
    ranges = {kind: [_range(some, slice(None) if blended else [c]) for c in kept] for kind, some in of_kind.items()}
    brightest = [high - min(ranges[kinds[0]])[0] for _, high in ranges[kinds[0]]]
    true_colour = kept == [0, 1, 2] and n_channels == 3 and not channel_names
    true_colour &= _BALANCED * min(brightest) >= max(brightest)
    if true_colour:
        ranges = {kind: [_range(some, slice(None))] for kind, some in of_kind.items()}
    levels: dict[str, Any] = {kind: [choose_levels(*each, kind) for each in ranges[kind]] for kind in kinds}
    if asked.levels != "auto":
        levels = dict.fromkeys(kinds, np.reshape(asked.levels, (-1, 2)).tolist())
    return Settings.checked(
        {
            "scale": _auto_scale(surveys) if asked.scale == "auto" else asked.scale,
            "n_channels": n_channels,
            "channels": "grey" if blended else kept,
            "blank": blank,
            "names": channel_names if channel_names and len(channel_names) == n_channels else None,
            "true_colour": true_colour,
            "levels": levels,
            "full_scale": _full_scale(of_kind[kinds[0]], levels[kinds[0]]),
        }
    )


def _channel_count(surveys: Sequence[Survey]) -> int:
    examples = {image.extremes.shape[1]: image.name for image in reversed(surveys)}
    if len(examples) > 1:
        found = ", and ".join(f"{name} has {count}" for count, name in sorted(examples.items()))
        raise InputError(
            f"the images differ in their number of channels: {found}."
            " Save them alike, or set channels=grey, which makes every image grey"
        )
    return next(iter(examples))


def _blank(surveys: Sequence[Survey]) -> list[int]:
    """Channels that hold one value throughout. They are all that is ever left out unasked."""
    extremes = np.array([image.extremes for image in surveys])
    flat = np.ptp(extremes, axis=(0, 1)) == 0
    return [] if flat.all() else np.flatnonzero(flat).tolist()


def _range(surveys: Sequence[Survey], channels: slice | list[int]) -> Pair:
    surveys = [image for image in surveys if image.extremes[:, channels].any()] or surveys  # all zeros is all padding
    low, high = usual_range(
        *np.transpose([(i.blocks[0, channels].min(), i.blocks[1, channels].max()) for i in surveys])
    )
    if low == high:  # the signal is only dots, or is in only a few images
        return low, max(image.extremes[1, channels].max() for image in surveys)
    return low, high


def _full_scale(surveys: Sequence[Survey], levels: list[Pair]) -> float | None:
    """16-bit images that reach 16,384 have the full range, and so do their dimmer neighbours."""
    if surveys[0].kind != "uint8" and any(black for black, _ in levels):  # a camera's offset has no 8-bit form
        return None
    if surveys[0].kind == "uint16" and max(white for _, white in levels) > 2**14:
        return 65536.0
    return surveys[0].full_scale if all(image.full_scale for image in surveys) else None


def _auto_scale(surveys: Sequence[Survey]) -> float:
    side = np.median([image.side for image in surveys])
    return 0.5 ** max(0, math.ceil(math.log2(side / LARGEST_TYPICAL_SIDE)))
