"""What a fitted method says about images."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class Assessment(NamedTuple):
    """Each array has a row for each image."""

    scores: np.ndarray  # (n, classes). ED+'s are probabilities.
    best: np.ndarray  # the place of the predicted class
    unfamiliar: np.ndarray  # whether the image is unlike any in training
    vectors: np.ndarray  # (n, d), where d is 0 unless the method makes each image a short vector

    def confidence(self, *, probabilities: bool) -> np.ndarray:
        """The predicted class's probability, or else the lead of its score over the next."""
        own = self.best[:, None] == np.arange(self.scores.shape[1])
        return self.scores[own] - (0 if probabilities else np.where(own, -np.inf, self.scores).max(axis=1))

    @classmethod
    def of_scores(cls, scores: np.ndarray) -> Self:
        return cls(scores, scores.argmax(axis=1), np.zeros(len(scores), bool), np.empty((len(scores), 0), np.float32))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
