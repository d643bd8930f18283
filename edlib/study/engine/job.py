"""One unit of work: some methods on one split. It holds no paths, so any machine can run it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from edlib.methods.base import Method
from edlib.timing import STAGES, Seconds
from edlib.training import Training

Progress = Callable[[float], object]  # is told each further share of a job that is done


@dataclass(frozen=True)
class Job:
    """`methods` describe images alike; `digest` names those descriptions; `points` are the K of Fig. 1."""

    methods: dict[str, Method]
    points: tuple[int, ...]
    digest: str
    train: np.ndarray
    test: np.ndarray
    training: Training


class Outcome(NamedTuple):
    """What a job gives for one method, with a row for each point K, or one row if the method has no K."""

    predicted: np.ndarray  # (points, test images): places in the sorted classes
    validation: np.ndarray  # accuracy by cross-validation within the training images
    seconds: np.ndarray  # (points, STAGES)

    @classmethod
    def of(cls, rows: list[tuple[np.ndarray, float, Seconds]]) -> Self:
        predicted, validation, seconds = zip(*rows, strict=True)
        by_stage = [[stages.get(stage, 0.0) for stage in STAGES] for stages in seconds]
        return cls(np.array(predicted, np.int16), np.array(validation), np.array(by_stage))
