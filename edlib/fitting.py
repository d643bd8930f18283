"""From labelled images to a `Trained` method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.methods.registry import Options
from edlib.preprocess.choose import choose_settings, survey
from edlib.preprocess.exposure import Exposure, faint
from edlib.preprocess.settings import Preprocessed
from edlib.trained import Trained
from edlib.training import Training, encode_labels


@dataclass(frozen=True)
class Fitting:
    """A method that is about to be fitted, with its images' preprocessing chosen."""

    method: Method
    options: Options
    classes: np.ndarray
    images: Preprocessed
    exposure: Exposure
    training: Training
    remarks: list[str]

    @classmethod
    def prepare(
        cls,
        method: Method,
        options: Options,
        images: Sequence[Any],
        labels: Any,
        *,
        names: Sequence[object] = (),
        channel_names: Sequence[str] | None = None,
        **training: Any,
    ) -> Self:
        """`training` holds the groups, seed and so on of `Training`."""
        classes, y = encode_labels(labels)
        if len(classes) < 2:
            raise InputError(f"y: got only the classes {classes.tolist()}. Two or more are needed")
        method = method.under(dict(options))
        method.check_training_size(len(y), "images")
        surveys = survey(images, names, training.get("n_jobs"))
        settings = choose_settings(surveys, method.parameters, channel_names)
        known = Training(y, n_folds=options.inner_folds, true_colour=settings.true_colour, **training)
        return cls(
            method,
            options,
            classes,
            Preprocessed(images, settings, names),
            Exposure.of(surveys, settings),
            known,
            faint(surveys, settings),
        )

    def fit(self) -> Trained:
        return self.trained(self.method.fit(self.method.describe(self.images, self.training.n_jobs), self.training))

    def trained(self, model: Any) -> Trained:
        return Trained(
            method=self.method,
            options=self.options,
            seed=self.training.seed,
            classes=self.classes,
            settings=self.images.settings,
            exposure=self.exposure,
            model=model,
        )
