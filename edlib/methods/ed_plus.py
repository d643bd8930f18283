"""ED+, ours and not the paper's, as a method. Its steps are in edlib/ed_plus/."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edlib.ed_plus.first import appearance
from edlib.ed_plus.first import model as first
from edlib.methods.base import Method
from edlib.stored import Arrays, Stored
from edlib.threads import in_threads
from edlib.training import Training


class FirstModel(NamedTuple):
    arrays: Arrays

    def to_arrays(self) -> Arrays:
        return self.arrays


class FirstEDPlus(Method):
    """The ED+ of model formats 1 and 2."""

    title, colour, line = "ED+ (ours)", "#000000", "-"
    idea = (
        "ED-M averages its kernel over sizes of dictionary. ED+ also averages over kinds of descriptor, so that it"
        " sees the stain, size and fine texture that grey SIFT ignores. It is our addition, not the paper's, and"
        " Herlev and PBC were used in developing it."
    )

    def fit(self, described: Sequence[np.ndarray], training: Training) -> FirstModel:
        return FirstModel(first.fit(list(in_threads(appearance.describe, described, training.n_jobs)), training))

    def scores(self, model: FirstModel, described: Sequence[np.ndarray], n_jobs: int | None) -> np.ndarray:
        return first.scores(model.arrays, list(in_threads(appearance.describe, described, n_jobs)), n_jobs)

    def restore(self, stored: Stored) -> FirstModel:
        return FirstModel(first.check(stored))


EDPlus = FirstEDPlus
