"""A fitted ED+: describe, embed, and ask the head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from edlib.assessment import Assessment
from edlib.ed_plus.appearance import describe
from edlib.ed_plus.embedder import Embedder
from edlib.ed_plus.head import Head
from edlib.stored import Arrays, Stored
from edlib.threads import in_threads

BATCH = 32


@dataclass(frozen=True)
class Model:
    embedder: Embedder
    head: Head

    def assess(self, images: Sequence[np.ndarray], n_jobs: int | None = None) -> Assessment:
        """Of preprocessed images. An image's row does not depend on the others, or on `n_jobs`."""
        if not len(images):
            return self.head.assess(np.empty((0, len(self.embedder.blocks)), np.float32))
        batches = (range(len(images))[first : first + BATCH] for first in range(0, len(images), BATCH))
        return Assessment.joined(
            list(in_threads(lambda batch: self.head.assess(self.embed(images, batch)), batches, n_jobs))
        )

    def embed(self, images: Sequence[np.ndarray], batch: Sequence[int]) -> np.ndarray:
        return self.embedder.embed([describe(images[index], self.embedder.true_colour) for index in batch])

    def to_arrays(self) -> Arrays:
        return self.embedder.to_arrays() | self.head.to_arrays()

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        embedder = Embedder.from_arrays(stored)
        return cls(embedder, Head.from_arrays(stored, embedder))
