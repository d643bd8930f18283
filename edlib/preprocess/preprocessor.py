"""Preprocessing as a scikit-learn transformer."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from edlib.preprocess.channels import as_sequence
from edlib.preprocess.choose import choose_settings, survey
from edlib.preprocess.settings import Preprocessed, PreprocessParameters


class Preprocessor(TransformerMixin, BaseEstimator):
    """Map images to uint8, with settings that are learnt once from the training images.

    Parameters
    ----------
    scale : "auto" or float
        The factor on both sides. "auto" halves until the median side is at most 240 pixels.
    channels : "auto", "grey" or list of int
        The channels to keep, counted from 0. "auto" keeps all that are not blank, and "grey" blends them into one.
    levels : "auto", [black, white], or one such pair for each kept channel
        The pixel values that become 0 and 255.

    Attributes
    ----------
    settings_ : Settings
        What was chosen. Its ``summary()`` says so in words.

    Examples
    --------
    >>> twelve_bit = np.array([[0, 1600, 4080]], dtype=np.uint16)
    >>> preprocessor = Preprocessor().fit([twelve_bit])
    >>> preprocessor.settings_.levels
    {'uint16': [(0.0, 4096.0)]}
    >>> preprocessor.transform([twelve_bit])
    [array([[  0, 100, 255]], dtype=uint8)]
    """

    def __init__(
        self,
        scale: str | float = "auto",
        *,
        channels: str | Sequence[int] = "auto",
        levels: str | Sequence[Any] = "auto",
    ) -> None:
        self.scale = scale
        self.channels = channels
        self.levels = levels

    def fit(self, images: Iterable[ArrayLike], y: object = None) -> Self:
        """Choose the settings from (h, w) or (h, w, channels) arrays of any numeric type."""
        self.settings_ = choose_settings(survey(as_sequence(images)), PreprocessParameters.checked(self.get_params()))
        return self

    def transform(self, images: Iterable[ArrayLike], names: Sequence[object] = ()) -> list[np.ndarray]:
        """Return uint8 images, all (h, w) or all (h, w, channels). An error calls an image by its entry in `names`."""
        check_is_fitted(self)
        return Preprocessed(as_sequence(images), self.settings_, names)[:]
