"""Any of the methods as a scikit-learn classifier of images."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from edlib.dictionaries.enriched import as_seed
from edlib.errors import InputError
from edlib.methods.base import Training
from edlib.methods.registry import METHODS
from edlib.options import MAX_TRAINING_IMAGES, Options
from edlib.preprocess.exposure import dimmest, exposure_fault
from edlib.preprocess.preprocessor import Preprocessor, check_images

BATCH = 256  # images scored at a time, so that memory does not grow with their number
_DEFAULT = Options()


class EnrichedDictionaryClassifier(ClassifierMixin, BaseEstimator):
    """Classify images, (h, w) grey or (h, w, 3) RGB arrays of any sizes, by `method`.

    The options are those of docs/parameters.md. `n_jobs=None` uses every core; results do not depend on it.

    Attributes
    ----------
    classes_ : the labels, sorted.
    preprocessor_ : the scale and intensity mapping chosen from the training images.
    options_, method_, seed_, model_ : the checked options, the method's name, the seed and the learnt arrays.
    dimmest_ : how bright the dimmest training image gets, from 0 to 255.
    read_scale_ : the factor that `edlib predict` applies on reading a file, as the training set's loader did.

    >>> stripes = np.tile(np.uint8([0, 0, 0, 255, 255, 255]), (24, 4))
    >>> model = EnrichedDictionaryClassifier(method="ed-m", k_max=4, random_state=0)
    >>> model.fit([stripes, stripes.T], ["upright", "lying"]).predict([stripes[:20]]).tolist()
    ['upright']
    """

    def __init__(
        self,
        method: str = "ed-plus",
        *,
        scale: float | str = _DEFAULT.scale,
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

    def fit(self, images: Sequence[np.ndarray], y: Any, groups: Any = None) -> Self:
        """Learn from labelled images. Choices made by cross-validation keep each of `groups` whole."""
        options = self.checked_options()
        try:
            check_consistent_length(images, y, groups)
            check_classification_targets(y)
            classes, codes = np.unique(column_or_1d(y), return_inverse=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"y and groups need one label for each image, with none missing: {error}") from None
        if len(classes) < 2:
            raise InputError(f"y: got only the classes {classes.tolist()}. Two or more are needed")
        if len(codes) > MAX_TRAINING_IMAGES:
            raise InputError(f"images: got {len(codes):,}. The limit for training is {MAX_TRAINING_IMAGES:,}")
        method, preprocessor = METHODS[self.method], Preprocessor(scale=options.scale).fit(images)
        groups = None if groups is None else np.asarray(groups)
        training = Training(codes, groups, options, as_seed(self.random_state), self.n_jobs)
        preprocessed = preprocessor.transform(images)
        self.model_ = method.fit(method.describe(preprocessed, options, self.n_jobs), training)
        self.classes_, self.preprocessor_, self.dimmest_ = classes, preprocessor, dimmest(preprocessed)
        self.options_, self.method_, self.seed_, self.read_scale_ = options, self.method, training.seed, 1.0
        return self

    def checked_options(self) -> Options:
        """The options, or an InputError that names the bad ones."""
        if self.method not in METHODS:
            raise InputError(f"method: got {self.method!r}. Allowed: {', '.join(METHODS)}")
        return Options.checked({name: getattr(self, name) for name in Options.model_fields})

    def class_scores(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """(n_images, n_classes), also for two classes. The highest wins. Scores are not probabilities."""
        check_is_fitted(self)
        scores, faults = [np.empty((0, len(self.classes_)))], []
        for start in range(0, len(images), BATCH):
            batch = check_images(images[start : start + BATCH])
            names = [f"image {start + index}" for index in range(len(batch))]
            faults += [fault for fault in map(self.exposure_fault, batch, names) if fault]
            scores.append(self.preprocessed_scores(self.preprocessor_.transform(batch, names)))
        if faults:
            message = f"{len(faults)} of {len(images)} images cannot be labelled well. The first: {faults[0]}"
            if 2 * len(faults) > len(images):
                raise InputError(message)
            warnings.warn(message, stacklevel=2)  # one odd image must not end a cross-validation
        return np.vstack(scores)

    def exposure_fault(self, image: np.ndarray, name: str) -> str | None:
        """Why `preprocessor_` would wipe out what this image shows, if it would."""
        return exposure_fault(image, self.preprocessor_.settings_, self.dimmest_, name)

    def preprocessed_scores(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """`class_scores` of one batch that has been through `preprocessor_`."""
        method = METHODS[self.method_]
        return method.scores(
            self.model_, method.describe(images, self.options_, self.n_jobs), self.options_, self.n_jobs
        )

    def decision_function(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """`class_scores`; for two classes, (n_images,) and positive for `classes_[1]`, as in scikit-learn."""
        scores = self.class_scores(images)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """The label of each image."""
        best = self.class_scores(images).argmax(axis=1)
        return self.classes_[best]
