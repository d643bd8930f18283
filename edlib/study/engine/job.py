"""One unit of work: some methods on one split. It holds no paths, so any machine can run it."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edlib.methods.bag_of_words import BagOfWords, Channel
from edlib.methods.base import Arrays, Method, Training
from edlib.methods.registry import METHODS
from edlib.study.engine.fingerprint import fingerprint, key, source_fingerprint
from edlib.timing import STAGES, Seconds

Progress = Callable[[float], object]  # is told each further share of a job that is done
_THIS_RUN = uuid.uuid4().hex


@dataclass(frozen=True)
class Job:
    """`methods` describe images alike; `digest` names those descriptions; `points` are the K of Fig. 1."""

    methods: tuple[str, ...]
    points: tuple[int, ...]
    digest: str
    train: np.ndarray
    test: np.ndarray
    training: Training

    def channels(self, method: BagOfWords) -> list[list[Channel]]:
        """The method's dictionaries at each point."""
        return [method.channels(K, self.training.options, self.training.seed) for K in self.points]

    def key(self, name: str) -> str:
        """A hash of everything that the outcome of the method `name` depends on."""
        method: Method = METHODS[name]
        training = self.training
        if isinstance(method, BagOfWords):
            channels = [list(map(tuple, channels)) for channels in self.channels(method)]
            recipe = repr((method.join, self.points, channels))
        else:
            recipe = name
        code = source_fingerprint("edlib.study.engine.solve"), fingerprint(method) or _THIS_RUN
        options = [getattr(training.options, option) for option in method.reads]
        return key(
            code,
            recipe,
            options,
            self.digest,
            self.train,
            self.test,
            training.y,
            training.groups,
            training.seed,
        )


def outcome(predicted: list[np.ndarray], validation: list[float], seconds: list[Seconds]) -> Arrays:
    """What a job gives for each method, with a row for each point: see `results.Trial`."""
    return {
        "predicted": np.array(predicted, np.int16),
        "validation": np.array(validation),
        "seconds": np.array([[stages.get(stage, 0.0) for stage in STAGES] for stages in seconds]),
    }
