"""ED+, ours and not the paper's, as a method. Its steps are in edlib/ed_plus/."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from edlib.assessment import Assessment
from edlib.ed_plus.embedder import KS
from edlib.ed_plus.first import appearance
from edlib.ed_plus.first import model as first
from edlib.ed_plus.model import Model
from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.stored import Arrays, Stored
from edlib.threads import in_threads
from edlib.training import Folds, Training


class EDPlus(Method):
    """See docs/ed-plus.md. Its scores are probabilities.

    Parameters
    ----------
    ks : sequence of int
        The sizes of the dictionaries that each local descriptor gets.
    """

    title, colour, line = "ED+ (ours)", "#000000", "-"
    idea = (
        "ED-M averages its kernel over sizes of dictionary. ED+ also averages over kinds of descriptor, so that it"
        " sees the stain, size, shape and fine texture that grey SIFT ignores. It is our addition, not the paper's,"
        " and training parts of the study's datasets were used in developing it."
    )

    version, gives_probabilities = 2, True

    def __init__(self, ks: Sequence[int] = KS, **parameters: Any) -> None:
        super().__init__(**parameters)
        if not len(ks) or not all(isinstance(k, Integral) and k > 0 for k in ks):
            raise InputError(f"ks: got {ks!r}. Allowed: one or more positive whole numbers")
        self.ks = tuple(map(int, ks))

    def fit(self, described: Sequence[np.ndarray], training: Training) -> Model:
        from edlib.ed_plus import learning  # predicting does not wait for SciPy's solvers

        return learning.fit(described, training, self.ks)

    def fit_and_validate(
        self, described: Sequence[np.ndarray], training: Training, folds: Folds
    ) -> tuple[Model, Assessment]:
        """`fit`'s model, and an assessment of each training image that used no label of its fold."""
        from edlib.ed_plus import learning

        return learning.fit_and_validate(described, training, folds, self.ks)

    def scores(self, model: Model, described: Sequence[np.ndarray], n_jobs: int | None) -> np.ndarray:
        return model.assess(described, n_jobs).scores

    def assess(self, model: Model, described: Sequence[np.ndarray], n_jobs: int | None) -> Assessment:
        return model.assess(described, n_jobs)

    def decisions(self, model: Model, scores: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(scores * model.head.favour, np.finfo(float).tiny))

    def restore(self, stored: Stored) -> Model:
        return Model.from_arrays(stored)


class FirstModel(NamedTuple):
    arrays: Arrays

    def to_arrays(self) -> Arrays:
        return self.arrays


class FirstEDPlus(Method):
    """The ED+ of model formats 1 and 2."""

    title = "ED+ (first version)"

    def fit(self, described: Sequence[np.ndarray], training: Training) -> FirstModel:
        raise InputError("this ED+ only scores the models that it once trained. Train with ed-plus")

    def scores(self, model: FirstModel, described: Sequence[np.ndarray], n_jobs: int | None) -> np.ndarray:
        return first.scores(model.arrays, list(in_threads(appearance.describe, described, n_jobs)), n_jobs)

    def restore(self, stored: Stored) -> FirstModel:
        return FirstModel(first.check(stored))
