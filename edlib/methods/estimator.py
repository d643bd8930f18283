"""Any scikit-learn classifier of images as a method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.timing import stage
from edlib.training import Training


class Estimator(Method):
    """A scikit-learn classifier or Pipeline, which is cloned for each split and given a list of images.

    Parameters
    ----------
    estimator : scikit-learn classifier
        Any `random_state` in it that is None gets the split's seed. If its `fit` takes `groups`, it gets them,
        and a search such as `GridSearchCV` that names no `cv` gets folds that keep them whole.
    **options
        As for `Method`. With a `descriptor`, the estimator is given the images' descriptions, which are cached.
    """

    def __init__(self, estimator: Any, **options: Any) -> None:
        super().__init__(**options)
        self.estimator = clone(estimator, safe=False)

    def fit(self, described: Sequence[Any], training: Training) -> tuple[Any, int]:
        estimator = clone(self.estimator, safe=False)
        settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
        defaults = {"random_state": training.seed, "cv": training.folds or None}
        for name, value in settings.items():
            if value is None and (last := name.rpartition("__")[2]) in defaults and _sees_all(estimator, name):
                estimator.set_params(**{name: defaults[last]})
        final, prefix = _final_step(estimator)
        takes_groups = has_fit_parameter(final, "groups") or hasattr(final, "refit")  # a search hides it in **params
        extra = {f"{prefix}groups": training.groups} if takes_groups else {}
        with stage("learn"), config_context(enable_metadata_routing=False):
            estimator.fit(_copies(described), training.y, **extra)
        return estimator, int(training.y.max()) + 1

    def scores(self, model: tuple[Any, int], described: Sequence[Any], n_jobs: int | None) -> np.ndarray:
        """1 for the class that `predict` names, and 0 for the others."""
        estimator, n_classes = model
        with stage("encode"):
            predicted = np.asarray(estimator.predict(_copies(described)))
        if predicted.shape != (len(described),) or not np.isin(predicted, range(n_classes)).all():
            raise InputError(
                f"predict must return, for each image, one of the labels 0 to {n_classes - 1} that fit got"
            )
        return np.eye(n_classes)[predicted.astype(int)]


def _final_step(estimator: Any) -> tuple[Any, str]:
    """The estimator that ends a Pipeline, and the prefix of its parameters."""
    return (estimator[-1], f"{estimator.steps[-1][0]}__") if isinstance(estimator, Pipeline) else (estimator, "")


def _sees_all(estimator: Any, name: str) -> bool:
    """Folds are places among all the training images, so they do not suit a search within another search."""
    return not name.endswith("cv") or name == f"{_final_step(estimator)[1]}cv"


def _copies(described: Sequence[Any]) -> list[Any]:
    """Other splits and methods share the descriptions, so a step that works in place must not reach them."""
    return [each.copy() if isinstance(each, np.ndarray) else each for each in described]
