"""Any of the methods as a scikit-learn classifier of images."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from edlib import ed_plus
from edlib.assessment import Assessment
from edlib.errors import InputError
from edlib.fitting import Fitting
from edlib.methods.base import Method
from edlib.methods.ed_plus import EDPlus
from edlib.methods.registry import Options, as_method
from edlib.model_file import read_model, stored_name, write_model
from edlib.preprocess.channels import as_sequence
from edlib.preprocess.preprocessor import Preprocessor
from edlib.preprocess.settings import image_name
from edlib.resize import resize
from edlib.trained import refuse_if_most
from edlib.training import as_seed

Images = Sequence[ArrayLike] | np.ndarray
_DEFAULT = Options()


def _is_ed_plus(classifier: "EnrichedDictionaryClassifier") -> bool:
    method = classifier.trained_.method if hasattr(classifier, "trained_") else classifier.method
    return isinstance(method, EDPlus) or method == "ed-plus"


class EnrichedDictionaryClassifier(ClassifierMixin, BaseEstimator):
    """Classify images: (h, w) or (h, w, channels) arrays of any sizes and numeric type.

    Parameters
    ----------
    method : str, Method or scikit-learn classifier
        A name from docs/methods.md, or a method of your own.
    scale, channels, levels, descriptor, patch_size, step, k_min, k_max, k_step, solver, histogram, mrs_fraction, C, \
inner_folds, atoms, sparsity, scspm_samples, scspm_C
        The options of docs/parameters.md. Each method takes those that are its own.
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads; None uses every core. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    preprocessor_ : Preprocessor
        The scale, channels and levels that were chosen from the training images.
    model_ : record
        What the method learnt.
    read_scale_ : float
        The factor that `edlib predict` applies on reading a file, as the training set's loader did.

    Examples
    --------
    >>> stripes = np.tile(np.uint8([0, 0, 0, 255, 255, 255]), (24, 4))
    >>> model = EnrichedDictionaryClassifier(method="ed-m", k_max=4, random_state=0)
    >>> model.fit([stripes, stripes.T], ["upright", "lying"]).predict([stripes[:20]]).tolist()
    ['upright']
    """

    __metadata_request__fit: ClassVar = {"groups": True}  # with metadata routing on, searches hand them over

    def __init__(
        self,
        method: str | Method | BaseEstimator = "ed-plus",
        *,
        scale: float | str = _DEFAULT.scale,
        channels: str | Sequence[int] = _DEFAULT.channels,
        levels: str | Sequence[Any] = _DEFAULT.levels,
        descriptor: str = _DEFAULT.descriptor,
        patch_size: int = _DEFAULT.patch_size,
        step: int = _DEFAULT.step,
        k_min: int = _DEFAULT.k_min,
        k_max: int = _DEFAULT.k_max,
        k_step: int = _DEFAULT.k_step,
        solver: str = _DEFAULT.solver,
        histogram: str = _DEFAULT.histogram,
        mrs_fraction: float = _DEFAULT.mrs_fraction,
        C: float | str = _DEFAULT.C,
        inner_folds: int = _DEFAULT.inner_folds,
        atoms: int = _DEFAULT.atoms,
        sparsity: float = _DEFAULT.sparsity,
        scspm_samples: int = _DEFAULT.scspm_samples,
        scspm_C: float = _DEFAULT.scspm_C,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.scale = scale
        self.channels = channels
        self.levels = levels
        self.descriptor = descriptor
        self.patch_size = patch_size
        self.step = step
        self.k_min = k_min
        self.k_max = k_max
        self.k_step = k_step
        self.solver = solver
        self.histogram = histogram
        self.mrs_fraction = mrs_fraction
        self.C = C
        self.inner_folds = inner_folds
        self.atoms = atoms
        self.sparsity = sparsity
        self.scspm_samples = scspm_samples
        self.scspm_C = scspm_C
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, images: Images, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from labelled images.

        Parameters
        ----------
        images : sequence of arrays
        y : array of labels
        groups : array, optional
            Each image's patient or slide. Choices made by cross-validation keep each group whole.
        """
        method = as_method(self.method)
        options = Options.checked({name: getattr(self, name) for name in Options.model_fields})
        sequence = as_sequence(images)
        try:
            check_consistent_length(sequence, y, groups)
            check_classification_targets(y)
            labels = column_or_1d(y)
        except (TypeError, ValueError) as error:
            raise InputError(f"y and groups need one label for each image, with none missing: {error}") from None
        groups, seed = None if groups is None else np.asarray(groups), as_seed(self.random_state)
        self.trained_ = Fitting.prepare(
            method, options, sequence, labels, groups=groups, seed=seed, n_jobs=self.n_jobs
        ).fit()
        return self

    def predict(self, images: Images) -> np.ndarray:
        """The label of each image, be it familiar or not.

        Returns
        -------
        ndarray of shape (n_images,)
        """
        best = self._assess(images).best
        return self.classes_[best]

    def class_scores(self, images: Images) -> np.ndarray:
        """Each class's score, as in the `score_` columns of `edlib predict`. ED+'s are probabilities.

        Returns
        -------
        ndarray of shape (n_images, n_classes)
        """
        return self._assess(images).scores

    def decision_function(self, images: Images) -> np.ndarray:
        """Values of which the highest is the predicted class.

        Returns
        -------
        ndarray of shape (n_images, n_classes)
            For two classes, (n_images,) and positive for ``classes_[1]``.
        """
        scores = self._assess(images).scores
        values = self.trained_.method.decisions(self.model_, scores)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    @available_if(_is_ed_plus)
    def predict_proba(self, images: Images) -> np.ndarray:
        """ED+'s calibrated probability of each class.

        `predict` favours a rare class, so it may name one that is not the most probable.

        Returns
        -------
        ndarray of shape (n_images, n_classes)
        """
        return self._assess(images).scores

    @available_if(_is_ed_plus)
    def unfamiliar(self, images: Images) -> np.ndarray:
        """Whether each image is, to ED+, unlike anything in training.

        Returns
        -------
        ndarray of bool, of shape (n_images,)
        """
        return self._assess(images, refusing=False).unfamiliar

    @available_if(_is_ed_plus)
    def embed(self, images: Images) -> np.ndarray:
        """ED+'s short vector for each image. Cells that it finds alike have vectors that are close.

        Returns
        -------
        ndarray of shape (n_images, a few hundred at most)
        """
        return self._assess(images, vectors=True).vectors

    @available_if(_is_ed_plus)
    def explain(self, image: ArrayLike) -> np.ndarray:
        """ED+'s evidence map: how much each region of one image speaks for the class that it predicts.

        Returns
        -------
        ndarray of shape (height, width)
            The fall in that class's log odds when the region is painted out.
        """
        check_is_fitted(self)
        evidence = ed_plus.evidence_map(
            self.model_, self.trained_.settings.apply(image, "the image"), n_jobs=self.n_jobs
        )
        return resize(evidence, *np.shape(image)[:2], shrinking=False)

    @property
    def classes_(self) -> np.ndarray:
        return self.trained_.classes

    @property
    def model_(self) -> Any:
        return self.trained_.model

    @property
    def preprocessor_(self) -> Preprocessor:
        preprocessor = Preprocessor(self.scale, channels=self.channels, levels=self.levels)
        preprocessor.settings_ = self.trained_.settings
        return preprocessor

    @property
    def read_scale_(self) -> float:
        return self.trained_.read_scale

    @read_scale_.setter
    def read_scale_(self, scale: float) -> None:
        self.trained_ = replace(self.trained_, read_scale=scale)

    def _assess(self, images: Images, *, vectors: bool = False, refusing: bool = True) -> Assessment:
        check_is_fitted(self)
        given = as_sequence(images)
        names = [image_name((), index) for index in range(len(given))]
        assessment, faults = self.trained_.assess(lambda i: (given[i], None), names, self.n_jobs, vectors=vectors)
        if faults and refusing:  # one odd image must not end a cross-validation
            warnings.warn(refuse_if_most(faults, len(given)), stacklevel=3)
        return assessment


def save_model(classifier: EnrichedDictionaryClassifier, path: str | Path) -> None:
    """Write a fitted classifier as a model file.

    Parameters
    ----------
    classifier : EnrichedDictionaryClassifier
        Fitted, with one of edlib's own methods.
    path : str or Path
        An earlier model file there is replaced. Any other file is refused.
    """
    check_is_fitted(classifier)
    write_model(classifier.trained_, Path(path))


def load_model(path: str | Path) -> EnrichedDictionaryClassifier:
    """Read what `save_model` or `edlib fit` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    EnrichedDictionaryClassifier
    """
    trained = read_model(Path(path))
    name = stored_name(trained.method).removesuffix("-1")  # fitting it again gives today's ED+
    classifier = EnrichedDictionaryClassifier(name, random_state=trained.seed, **dict(trained.options))
    classifier.trained_ = trained
    return classifier
