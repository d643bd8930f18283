"""What the study and the classifier ask of any method."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from edlib.assessment import Assessment
from edlib.descriptors import Descriptor, pixels
from edlib.errors import InputError
from edlib.preprocess.settings import Preprocessed, PreprocessParameters
from edlib.stored import Stored
from edlib.threads import in_batches
from edlib.training import Folds, Training

_LOOKS = ("title", "colour", "line", "idea")


class Method(ABC):
    """A way to classify images: describe each one, fit a model to the descriptions, and score new ones.

    A subclass writes `fit` and `scores`. It may also give itself a `title`, a `colour`, a `descriptor`, and
    parameters in a nested class `Parameters`. Those named like a key of the study take the study's value.

    Parameters
    ----------
    descriptor : callable, optional
        A function from one preprocessed image to an array, in place of the method's own.
    title, colour, line, idea : str, optional
        How reports show it: a name, a matplotlib colour and line style, and a paragraph of Markdown.
    **parameters
        Values that this method keeps, whatever the study's are.

    Examples
    --------
    >>> class NearestMean(Method):
    ...     def fit(self, described, training):
    ...         brightness = np.array([image.mean() for image in described])
    ...         return np.bincount(training.y, brightness) / np.bincount(training.y)
    ...
    ...     def scores(self, model, described, n_jobs):
    ...         return np.array([-abs(image.mean() - model) for image in described])
    >>> method, images = NearestMean(), [np.zeros((2, 2)), np.ones((2, 2))]
    >>> method.scores(method.fit(images, Training(np.array([0, 1]))), images, None).argmax(axis=1)
    array([0, 1])
    """

    class Parameters(PreprocessParameters):
        """A method sees no parameter but these, so none can change its results unnoticed."""

    title = ""
    colour = ""  # edlib's own are Okabe and Ito's, which colour-blind readers can tell apart
    line: Any = "-"
    idea = ""
    version: ClassVar[int] = 1  # goes up when a redesign changes the results that a name stands for
    gives_probabilities: ClassVar[bool] = False
    most_training_images: ClassVar[int | None] = None
    parameters: Any = None
    _own: Mapping[str, Any] = {}
    _descriptor: Descriptor | None = None

    def __init__(self, *, descriptor: Descriptor | str | None = None, **parameters: Any) -> None:
        vars(self).update({name: parameters.pop(name) for name in _LOOKS if name in parameters})
        if callable(descriptor):
            self._descriptor = descriptor
        elif descriptor is not None:
            parameters["descriptor"] = descriptor
        self._own, self.parameters = parameters, self.Parameters.checked(parameters)

    def under(self, options: Mapping[str, Any]) -> Self:
        """A copy that takes from `options` each of its parameters that it was not given itself."""
        method, shared = copy.copy(self), {k: v for k, v in options.items() if k in self.Parameters.model_fields}
        method.parameters = self.Parameters.checked(shared | dict(self._own))
        return method

    def at(self, K: int) -> Self:
        """The method at the point K of Fig. 1."""
        return self.under(dict(self.parameters) | {"k_max": K})

    @property
    def has_k(self) -> bool:
        """Whether the method is a curve in Fig. 1, and not a level line."""
        return "k_max" in self.Parameters.model_fields and "k_max" not in self._own

    @property
    def has_own_descriptor(self) -> bool:
        return self._descriptor is not None

    def parameter_names(self) -> list[str]:
        """The keys of a study that can change its results."""
        return [*self.Parameters.model_fields, *["k_points"] * self.has_k]

    def identity(self) -> tuple[type, dict[str, Any]]:
        """All that decides its results: its code and its values, but not its looks."""
        state = vars(self) | {"parameters": dict(self.parameters)}
        if self.has_k:
            del state["parameters"]["k_max"]  # the points K stand for it
        return type(self), {name: state[name] for name in sorted(state) if name not in (*_LOOKS, "_own")}

    def own_look(self, name: str) -> str:
        """Its title, colour or idea, unless that only comes from one of edlib's classes."""
        holders = [self, *(kind for kind in type(self).__mro__ if not kind.__module__.startswith("edlib."))]
        return next((vars(holder)[name] for holder in holders if name in vars(holder)), "")

    def descriptor(self, image: np.ndarray) -> Any:
        """Describe one preprocessed image, with an array. By default that is the image itself."""
        return image

    def describer(self) -> Descriptor:
        """The descriptor in force. Methods with equal ones share their descriptions."""
        if self._descriptor is not None:
            return self._descriptor
        return self._default_descriptor() if type(self).descriptor is Method.descriptor else self.descriptor

    def _default_descriptor(self) -> Descriptor:
        return pixels

    def describe(self, images: Sequence[np.ndarray], n_jobs: int | None) -> Sequence[Any]:
        """One description of each preprocessed image. Images that are read on demand stay so if they can."""
        if (describe := self.describer()) is pixels:
            return images if isinstance(images, Preprocessed) else list(images)
        return list(in_batches(lambda index: describe(images[index]), range(len(images)), n_jobs))

    @abstractmethod
    def fit(self, described: Sequence[Any], training: Training) -> Any:
        """Learn a model, which may be any object, from the training images' descriptions."""

    @abstractmethod
    def scores(self, model: Any, described: Sequence[Any], n_jobs: int | None) -> np.ndarray:
        """(n_images, n_classes). The highest score in a row is the predicted class."""

    def assess(self, model: Any, described: Sequence[Any], n_jobs: int | None) -> Assessment:
        """The scores, and whatever else the method can tell in the same pass."""
        scores = np.asarray(self.scores(model, described, n_jobs))
        if scores.ndim != 2 or len(scores) != len(described) or np.isnan(scores).any():
            raise InputError(
                f"{type(self).__name__}.scores must return (images, classes) without NaN, got {scores.shape}"
            )
        return Assessment.of_scores(scores)

    def decisions(self, model: Any, scores: np.ndarray) -> np.ndarray:
        """The values of which the highest is the predicted class, where those are not the scores themselves."""
        return scores

    def fit_and_validate(self, described: Sequence[Any], training: Training, folds: Folds) -> tuple[Any, Assessment]:
        """The model of all the images, and each image as assessed by a model of the folds that leave it out."""
        parts = []
        for fit, held in folds:
            groups = None if training.groups is None else training.groups[fit]
            model = self.fit([described[i] for i in fit], replace(training, y=training.y[fit], groups=groups))
            parts.append(self.assess(model, [described[i] for i in held], training.n_jobs))
        order = np.argsort(np.concatenate([held for _, held in folds]))
        return self.fit(described, training), Assessment(*(column[order] for column in Assessment.joined(parts)))

    def check_training_size(self, n_images: int, name: str) -> None:
        if self.most_training_images and n_images > self.most_training_images:
            raise InputError(
                f"{name}: got {n_images:,} training images. The limit for training {self.title} is"
                f" {self.most_training_images:,}; ed-plus takes more"
            )

    def restore(self, stored: Stored) -> Any:
        """The model in a model file's arrays. Only edlib's own methods are stored."""
        raise NotImplementedError
