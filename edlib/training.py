"""All that a method may learn from besides the training images."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

Folds = list[tuple[np.ndarray, np.ndarray]]  # for each fold, the images to fit on and the images held out
Remember = Callable[[Callable[[np.ndarray], Any], np.ndarray], Any]


def compute_afresh(function: Callable[[np.ndarray], Any], image: np.ndarray) -> Any:
    return function(image)


@dataclass(frozen=True)
class Training:
    """What `Method.fit` is given with the descriptions of the training images.

    Attributes
    ----------
    y : ndarray of int
        Each image's class, from 0 to the number of classes less one.
    groups : ndarray or None
        Each image's patient, slide or specimen.
    seed : int
        For every random choice.
    n_jobs : int or None
        Threads; None is every core.
    n_folds : int
        How many `folds` to make.
    true_colour : bool
        Whether three channels are red, green and blue, and not separate stains.
    remember : callable
        ``remember(function, image)`` is ``function(image)``, perhaps from a cache.
    """

    y: np.ndarray
    groups: np.ndarray | None = None
    seed: int = 0
    n_jobs: int | None = None
    n_folds: int = 5
    true_colour: bool = False
    remember: Remember = compute_afresh

    @cached_property
    def folds(self) -> Folds:
        """For any choice made by cross-validation: stratified, with each group whole. Few images give fewer."""
        from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold  # predicting does not wait for it

        y, groups = self.y, self.groups
        n_groups = len(y) if groups is None else len(np.unique(groups))
        n_folds = min(self.n_folds, n_groups, np.bincount(y).max())
        if n_folds < 2:
            return []
        kind = StratifiedKFold if n_groups == len(y) else StratifiedGroupKFold
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class rarer than the folds is fine
            folds = list(kind(n_folds, shuffle=True, random_state=self.seed).split(y, y, groups))
        return [(fit, held) for fit, held in folds if len(held) and len(np.unique(y[fit])) > 1]


def encode_labels(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes, sorted, and each label's place among them.

    >>> [part.tolist() for part in encode_labels(["b", "a", "b"])]
    [['a', 'b'], [1, 0, 1]]
    """
    return np.unique(labels, return_inverse=True)


def as_seed(random_state: int | np.random.RandomState | None) -> int:
    """scikit-learn's `random_state` as one integer."""
    from sklearn.utils import check_random_state

    generator = check_random_state(random_state)
    return int(random_state) if isinstance(random_state, Integral) else int(generator.randint(2**31))
