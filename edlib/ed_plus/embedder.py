"""The first stage, which sees no labels: dictionaries and projections that make each image one vector.

The vector is a row of *blocks*: one for each region of each local descriptor, and one for each other descriptor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from edlib._fast.vectors import product, root_frequencies
from edlib.dictionaries.kmeans import learn_words, shuffled
from edlib.ed_plus.appearance import MIXED_UNITS, Description, Part, parts
from edlib.ed_plus.zones import ZONES
from edlib.stored import Arrays, Stored
from edlib.threads import in_threads

KS = (16, 32, 64, 128, 256)
REGIONS = (*ZONES, "all")
_WIDEST_BLOCK, _MOST_LOCAL_NUMBERS = 32, 1280  # with many stains, the blocks get narrower
_POINT_STRIDE = 11  # the dictionaries need only some of the sample's points
# Without floors, what hardly varies in training, like the side of a fixed crop, would be magnified without limit.
_LEAST_SPREAD, _LEAST_VARIANCE = 0.05, 0.005


def principal_axes(centred: np.ndarray, n_axes: int, seed: int) -> np.ndarray:
    """(columns, n_axes), by subspace iteration. Axes beyond the rank of `centred` are arbitrary."""
    axes = np.random.default_rng(seed).standard_normal((centred.shape[1], n_axes + 8), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(centred.T @ (centred @ axes)).Q
    projected = centred @ axes
    return axes @ np.linalg.eigh(projected.T @ projected).eigenvectors[:, ::-1][:, :n_axes]


@dataclass(frozen=True)
class Coder:
    """How one `Part` of a description becomes its blocks."""

    words: np.ndarray  # (Σ k, d) uint8; a single unused row unless the part is local
    means: np.ndarray  # (blocks, inputs)
    axes: np.ndarray  # (blocks, inputs, numbers), scaled so that the part's numbers have a total variance of 1

    @classmethod
    def learn(cls, part: Part, sample: Sequence[Description], ks: np.ndarray, width: int, seed: int) -> Self:
        words = np.zeros((1, part.span.stop - part.span.start), np.uint8)
        if part.local:
            points = shuffled([image.points[part.span, ::_POINT_STRIDE].T for image in sample], seed)
            words = np.vstack([learn_words(points, k, [seed]) for k in ks.tolist()])
        inputs = np.stack([_inputs(part, image, words, ks) for image in sample], axis=1)
        means, axes = inputs.mean(axis=1), []
        for centred in inputs - means[:, None]:
            units = (
                np.maximum(centred.std(axis=0), _LEAST_SPREAD) if part.kind in MIXED_UNITS else np.ones(1, np.float32)
            )
            own = principal_axes(centred / units, width, seed) / units[:, None]
            axes.append(own / np.sqrt(len(inputs) * max((centred @ own).var(axis=0).sum(), _LEAST_VARIANCE)))
        return cls(words, means, np.array(axes, np.float32))

    def encode(self, part: Part, images: Sequence[Description], ks: np.ndarray) -> list[np.ndarray]:
        inputs = np.stack([_inputs(part, image, self.words, ks) for image in images], axis=1) - self.means[:, None]
        return [product(centred, axes) for centred, axes in zip(inputs, self.axes, strict=True)]


def _inputs(part: Part, image: Description, words: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """The Euclidean distance between roots of frequencies stands in for the paper's χ², averaged over k."""
    if not part.local:
        return image.measures[None, part.span]
    return root_frequencies(image.points[part.span], image.zones, len(ZONES), words, ks)


@dataclass(frozen=True)
class Embedder:
    """A `Coder` for each of the `parts` of images with these channels."""

    n_channels: int
    true_colour: bool
    ks: np.ndarray
    coders: tuple[Coder, ...]

    @classmethod
    def learn(
        cls,
        sample: Sequence[Description],
        n_channels: int,
        true_colour: bool,
        ks: Sequence[int],
        seed: int,
        n_jobs: int | None,
    ) -> Self:
        layout, sizes = parts(n_channels, true_colour), np.array(ks, np.int64)
        narrowed = min(_WIDEST_BLOCK, _MOST_LOCAL_NUMBERS // (len(REGIONS) * sum(part.local for part in layout)))

        def learn(part: Part) -> Coder:
            return Coder.learn(part, sample, sizes, narrowed if part.local else _WIDEST_BLOCK, seed)

        return cls(n_channels, true_colour, sizes, tuple(in_threads(learn, layout, n_jobs)))

    def embed(self, images: Sequence[Description]) -> np.ndarray:
        """(images, numbers) float32."""
        pairs = zip(parts(self.n_channels, self.true_colour), self.coders, strict=True)
        return np.hstack([block for part, coder in pairs for block in coder.encode(part, images, self.ks)])

    @cached_property
    def parts(self) -> np.ndarray:
        """The part of each block."""
        return np.repeat(np.arange(len(self.coders)), [len(coder.axes) for coder in self.coders])

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kind of descriptor of each part."""
        return np.array([part.kind for part in parts(self.n_channels, self.true_colour)])

    @cached_property
    def blocks(self) -> np.ndarray:
        """The block of each number in a vector."""
        widths = [axes.shape[1] for coder in self.coders for axes in coder.axes]
        return np.repeat(np.arange(len(widths)), widths)

    def to_arrays(self) -> Arrays:
        own = {f"{name}_{i}": array for i, coder in enumerate(self.coders) for name, array in vars(coder).items()}
        return own | {"true_colour": np.array(self.true_colour), "ks": self.ks}

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        true_colour, ks = bool(stored.take("true_colour", np.bool_)), stored.take("ks", np.int64, None)
        stored.require(stored.n_channels == 3 or not true_colour, "a photograph must have three channels")
        stored.require(ks.min() > 0, "a dictionary is empty")
        n_words, coders = sum(ks.tolist()), []
        for i, part in enumerate(parts(stored.n_channels, true_colour)):
            width = part.span.stop - part.span.start
            shape = (len(REGIONS), n_words) if part.local else (1, width)
            words = stored.take(f"words_{i}", np.uint8, n_words if part.local else 1, width)
            means, axes = (
                stored.take(f"means_{i}", np.float32, *shape),
                stored.take(f"axes_{i}", np.float32, *shape, None),
            )
            coders.append(Coder(words, means, axes))
        return cls(stored.n_channels, true_colour, ks, tuple(coders))
