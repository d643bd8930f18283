"""What the study and the classifier ask of any method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edlib import svm
from edlib.descriptors import sift
from edlib.options import Options

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Training:
    """All that a method may learn from besides the training images: `y` is their labels, 0..l−1."""

    y: np.ndarray
    groups: np.ndarray | None
    options: Options
    seed: int
    n_jobs: int | None = None

    @cached_property
    def folds(self) -> svm.Folds:
        """For any choice made by cross-validation. They keep each group whole."""
        return svm.inner_folds(self.y, self.groups, self.options.inner_folds, self.seed)


class Method(ABC):
    """Three steps from images to scores. A fitted model is a dict of plain arrays."""

    reads: tuple[str, ...] = ()  # the options that `fit` and `scores` depend on

    def describe(self, images: Sequence[np.ndarray], options: Options, n_jobs: int | None) -> list[Any]:
        """One description of each preprocessed image. It depends on that image alone."""
        return sift.describe(images, options, n_jobs)

    @abstractmethod
    def fit(self, described: Sequence[Any], training: Training) -> Arrays:
        """Learn a model from the training images' descriptions."""

    @abstractmethod
    def scores(self, model: Arrays, described: Sequence[Any], options: Options, n_jobs: int | None) -> np.ndarray:
        """(n_images, l). The highest score in a row is the predicted class."""
