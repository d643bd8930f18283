"""Notice new images whose cell a model's preprocessing would wipe out, and which would all get one label."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from edlib.preprocess.levels import brightest_area, brightest_block, levels_of, to_8_bits
from edlib.preprocess.preprocessor import CHANNELS, EMPTY_CHANNEL_SHARE

TOO_BRIGHT = 2  # times white
TOO_DARK = 4  # times darker than any training image
VISIBLE = 16  # grey levels of 256


def dimmest(preprocessed: Iterable[np.ndarray]) -> float:
    """The least that an image's brightest part reaches. Flat images do not count."""
    return min((brightest_block(image) for image in preprocessed if np.ptp(image)), default=0.0)


def exposure_fault(image: np.ndarray, settings: dict[str, Any], dimmest_seen: float, name: str) -> str | None:
    """Why a preprocessor with these `settings` loses what the image shows, if it does."""
    if image.min() == image.max():
        return None
    black, white = levels_of(image, settings["levels"], name)
    advice = "Take and save it as the training images were."
    if (bright := brightest_area(image)) - black > TOO_BRIGHT * (white - black):
        return f"{name} is too bright: it reaches {bright:g}, and the model's white is {white:g}. {advice}"

    def grey_level(value: float) -> int:
        return int(to_8_bits(np.array(value), black, white))

    if image.ndim == 3 and (channel := settings["channel"]) in CHANNELS:
        anywhere, peak = (grey_level(brightest_block(part)) for part in (image, image[..., CHANNELS.index(channel)]))
        if anywhere >= VISIBLE and peak < EMPTY_CHANNEL_SHARE * anywhere:
            return f"{name} has next to nothing in {channel}, the only channel that the model reads. {advice}"
    if (grey_level(image.max()) + 1) * TOO_DARK < dimmest_seen:
        return f"{name} is over {TOO_DARK} times darker than any training image. {advice}"
    return None
