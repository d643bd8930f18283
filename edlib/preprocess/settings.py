"""What preprocessing does to an image, once its settings are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from edlib.errors import InputError
from edlib.parameters import Checked, Positive, Whole
from edlib.preprocess.channels import MAX_CHANNELS, check_image, is_grey, to_grey
from edlib.preprocess.levels import Pair, full_scale, pixel_type, to_8_bits
from edlib.resize import rescale

MAX_SCALE = 4


def _rising(pair: Pair) -> Pair:
    if not pair[0] < pair[1]:
        raise ValueError("[black, white], with black below white")
    return pair


def _distinct(channels: list[int]) -> list[int]:
    if len(set(channels)) < len(channels):
        raise ValueError("each channel once")
    return channels


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, int) else value


Scale = Annotated[Positive, Field(le=MAX_SCALE)]
Levels = Annotated[list[FiniteFloat], Field(min_length=2, max_length=2), AfterValidator(_rising)]
Channels = Annotated[
    list[Annotated[Whole, Field(ge=0, lt=MAX_CHANNELS)]],
    Field(min_length=1),
    BeforeValidator(_one_or_many),
    AfterValidator(_distinct),
]


class PreprocessParameters(Checked):
    """A user's say in the settings. See docs/preprocessing.md."""

    scale: Literal["auto"] | Scale = "auto"
    channels: Literal["auto", "grey"] | Channels = "auto"
    levels: Literal["auto"] | Levels | Annotated[list[Levels], Field(min_length=1)] = "auto"


class Settings(Checked):
    """How every image is preprocessed. No image is stretched on its own: size and brightness tell classes apart."""

    scale: Scale
    n_channels: int = Field(ge=1, le=MAX_CHANNELS)  # that an image must have
    channels: Literal["grey"] | Channels  # those that are kept; "grey" blends any number into one
    blank: list[Annotated[int, Field(ge=0)]] = []  # those left out because every training image is blank in them
    names: list[str] | None = None  # of all `n_channels`, where the files had them
    true_colour: bool = False
    # For each pixel type, one pair for all the kept channels, or one for each.
    levels: dict[str, list[Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_rising)]]] = Field(min_length=1)
    full_scale: Positive | None = None  # the first pixel type's value for an 8-bit image's 256, where that is known

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        used = [] if self.channels == "grey" else self.channels
        if max([0, *used, *self.blank]) >= self.n_channels or len(self.names or ()) not in (0, self.n_channels):
            raise ValueError(f"channels: got {self.channels}. Allowed: from 0 to {self.n_channels - 1}")
        if any(len(pairs) not in (1, self.n_kept) for pairs in self.levels.values()):
            raise ValueError(f"levels: give one [black, white], or one for each of the {self.n_kept} channels")
        return self

    @property
    def n_kept(self) -> int:
        """The channels of a preprocessed image."""
        return 1 if self.channels == "grey" else len(self.channels)

    def apply(self, image: ArrayLike, name: object) -> np.ndarray:
        """The image as uint8: (h, w) if one channel is kept, and else (h, w, channels). Errors call it `name`."""
        array = check_image(image, name)
        mapped = to_8_bits(self.kept(array, name), self.levels_of(array, name))
        if mapped.shape[2] == 1 or self.channels == "grey":
            mapped = mapped[..., 0] if mapped.shape[2] == 1 else to_grey(np.ascontiguousarray(mapped))
        # Resizing comes last, so that copies of another bit depth round in the same way.
        return rescale(np.ascontiguousarray(mapped), self.scale)

    def kept(self, image: np.ndarray, name: object) -> np.ndarray:
        """The channels in use, of an (h, w, channels) image. One that does not match the training images is refused."""
        if self.channels == "grey" and self.n_channels == 1:  # formats 1 and 2 have 3, and blend no other number
            return image
        if image.shape[2] == self.n_channels:
            return (
                image
                if self.channels == "grey" or self.channels == list(range(self.n_channels))
                else image[..., self.channels]
            )
        if (self.channels == "grey" or self.n_channels - len(self.blank) == 1) and is_grey(image):
            return image[..., :1]
        raise InputError(
            f"{name} has {_count(image.shape[2])}, but the training images have {_count(self.n_channels)}."
            " Save it as they were, or train with channels=grey, which makes every image grey"
        )

    def check_names(self, names: Sequence[str] | None, name: object) -> None:
        """Refuse an image whose channels are named otherwise than the training images', or in another order."""
        if self.channels == "grey" or not (names and self.names):
            return
        if [each.casefold() for each in names] != [each.casefold() for each in self.names]:
            theirs, ours = ", ".join(names), ", ".join(self.names)
            raise InputError(f"{name} has the channels {theirs}, but the training images have {ours}")

    def levels_of(self, image: np.ndarray, name: object) -> list[Pair]:
        """The levels of the image's pixel type. One that training did not have must make its range plain."""
        if (kind := pixel_type(image)) in self.levels:
            return self.levels[kind]
        if self.full_scale is None or (full := full_scale(image)) is None:
            raise InputError(
                f"{name} has {kind} pixels up to {image.max()}, but the training images were"
                f" {' and '.join(self.levels)}, so its white level is unknown. Save it with their bit depth"
            )
        factor = full / self.full_scale
        return [(black * factor, white * factor) for black, white in next(iter(self.levels.values()))]

    def summary(self) -> list[str]:
        """What was chosen, as sentences."""

        def called(channel: int) -> str:
            return f"{channel} ({self.names[channel]})" if self.names else str(channel)

        kept = [] if self.channels == "grey" else list(map(called, self.channels))
        form = "true colour" if self.true_colour else ", ".join(kept) if kept and self.n_channels > 1 else "grey"
        unused = [c for c in range(self.n_channels) if self.channels != "grey" and c not in self.channels]
        why = "blank in every image" if self.blank else "as asked"
        lines = [f"Channels: {form}" + (f". Left out, {why}: {', '.join(map(called, unused))}" if unused else "")]
        for kind, pairs in self.levels.items():
            ranges = [f"{black:g} to {white:g}" for black, white in pairs]
            each = ranges if len(pairs) == 1 else [f"{a} in channel {b}" for a, b in zip(ranges, kept, strict=True)]
            lines.append(f"Levels, from black to white, of {kind} pixels: {', '.join(each)}")
        return [*lines, f"Scale: {self.scale:g}"]


def _count(n_channels: int) -> str:
    return "one channel (grey)" if n_channels == 1 else f"{n_channels} channels"


@dataclass(frozen=True)
class Preprocessed(Sequence[np.ndarray]):
    """Images that are preprocessed as they are asked for, so that they need not all be in memory."""

    images: Sequence[ArrayLike]
    settings: Settings
    names: Sequence[object] = ()

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: slice) -> list[np.ndarray]: ...
    def __getitem__(self, index: int | slice) -> np.ndarray | list[np.ndarray]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self.settings.apply(self.images[index], image_name(self.names, index))

    def __len__(self) -> int:
        return len(self.images)


def image_name(names: Sequence[object], index: int) -> object:
    return names[index] if len(names) else f"image {index}"
