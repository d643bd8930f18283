"""Notice an image of another bit depth, or with its signal in another channel, than the training images."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field

from edlib.parameters import Checked
from edlib.preprocess.choose import Survey
from edlib.preprocess.levels import block_range
from edlib.preprocess.settings import Settings

_TOO_BRIGHT = 2  # times white, over a twentieth of the image: a cell covers that, and a speck does not
_FEWEST_GREY_LEVELS = 8
_TOO_DARK = 8  # times darker than the typical training image. Twelve bits are 16 times darker than sixteen.


class Exposure(Checked):
    """How bright the dimmest and the typical training image get, where 0 is black and 1 is white."""

    dimmest: float = Field(default=0, allow_inf_nan=False)
    typical: float = Field(default=0, allow_inf_nan=False)

    @classmethod
    def of(cls, surveys: Sequence[Survey], settings: Settings) -> Self:
        kept = slice(None) if settings.channels == "grey" else settings.channels
        shares = [_share(image.blocks[1, kept], settings.levels[image.kind]).max() for image in surveys]
        return cls(dimmest=min((share for share in shares if share > 0), default=0), typical=np.median(shares))

    def fault(self, image: np.ndarray, settings: Settings, name: object) -> str | None:
        """Why preprocessing would wipe out what an (h, w, channels) image shows, if it would."""
        kept = settings.kept(image, name)
        if settings.blank and image.shape[2] == settings.n_channels:
            spans = np.ptp(image.astype(np.float64), axis=(0, 1))
            if (strongest := int(spans.argmax())) in settings.blank and spans[strongest] > 4 * spans[
                settings.channels
            ].max():
                return f"{name} has its signal in channel {strongest}, which is blank in the training images"
        if kept.min() == kept.max() or (image.dtype == np.uint8 and settings.levels.get("uint8") == [(0, 256)]):
            return None
        levels, grid = settings.levels_of(image, name), kept[:: 1 + len(kept) // 32, :: 1 + kept.shape[1] // 32]
        if (share := _share(np.quantile(grid, 0.95, axis=(0, 1), method="lower"), levels).min()) > _TOO_BRIGHT:
            return (
                f"{name} is too bright, at {share:.0f} times the model's white. Has it another bit depth or exposure?"
            )
        darkest = min(self.dimmest, self.typical / _TOO_DARK)
        if image.dtype != np.uint8 and _share(block_range(kept)[1], levels).max() < darkest:
            return f"{name} is far darker than any training image. Has it another bit depth, or is it empty?"
        return None


def faint(surveys: Sequence[Survey], settings: Settings) -> list[str]:
    """A warning, if the levels leave the typical image hardly any contrast."""
    kept = slice(None) if settings.channels == "grey" else settings.channels
    spans = [np.ptp(_share(image.blocks[:, kept], settings.levels[image.kind]), axis=0).max() for image in surveys]
    if (grey_levels := 256 * np.median(spans)) >= _FEWEST_GREY_LEVELS:
        return []
    return [f"The typical image keeps only {grey_levels:.0f} of 256 grey levels. If its levels are wrong, set `levels`"]


def _share(values: np.ndarray, levels: list[tuple[float, float]]) -> np.ndarray:
    black, white = np.transpose(levels)
    return (values - black) / (white - black)
