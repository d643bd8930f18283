"""The deep baseline for ED+: frozen DINOv2-small features and an RBF SVM. It needs the `deep` extra."""

import time
import warnings
from importlib import import_module
from importlib.util import find_spec

import cv2
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from tqdm import TqdmWarning

from edlib import svm
from edlib.data import Dataset, split_units
from edlib.preprocess.preprocessor import Preprocessor
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.study.results import Split

MODEL = "facebook/dinov2-small"
_SIDE, _MEAN, _SPREAD = 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # as the model was trained
_SIZE_WEIGHTS = (0, 0.03, 0.1, 0.3, 1)


def installed() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def features(data: Dataset) -> tuple[np.ndarray, float]:
    """Each image's class token and mean patch token, (n, 768), and the core-seconds that they took."""
    cache, name = Cache.default(), key(source_fingerprint(__name__), data.digest)
    if (entry := cache.get(name)) is None:
        with warnings.catch_warnings(action="ignore", category=TqdmWarning):  # in a notebook, it asks for widgets
            torch, transformers = import_module("torch"), import_module("transformers")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model, parts = transformers.AutoModel.from_pretrained(MODEL).eval(), []
        images, start = Preprocessor(scale=1).fit_transform(data.images), time.process_time()
        for first in range(0, len(images), 16):
            # Stretched, not cropped as the model's own processor does: a crop would cut off part of the cell.
            batch = np.array([np.atleast_3d(_square(image)) for image in images[first : first + 16]])
            pixels = ((batch / 255 - _MEAN) / _SPREAD).transpose(0, 3, 1, 2).astype(np.float32)
            with torch.inference_mode():
                tokens = model(torch.from_numpy(pixels)).last_hidden_state.numpy()
            parts.append(np.hstack([tokens[:, 0], tokens[:, 1:].mean(axis=1)]))
        entry = {"features": np.vstack(parts), "seconds": np.array(time.process_time() - start)}
        cache.put(name, entry)
    return entry["features"], float(entry["seconds"])


def predict(data: Dataset, X: np.ndarray, split: Split, inner_folds: int, *, with_size: bool = False) -> np.ndarray:
    """Classes for the split's test images. C is chosen as ED+'s is, on inner folds that keep groups whole.

    Stretching hides an image's size from the network. `with_size` gives it back, at a weight chosen on the same folds.
    """
    train, y = split.train, np.unique(data.labels, return_inverse=True)[1][split.train]

    def kernel_of(columns: np.ndarray) -> np.ndarray:
        scaled = StandardScaler().fit(columns[train]).transform(columns)
        return rbf_kernel(scaled, scaled[train]).astype(np.float64)

    kernel, folds = kernel_of(X), svm.inner_folds(y, split_units(data, split.kind)[train], inner_folds, split.seed)
    size = kernel_of(np.log([sorted(image.shape[:2]) for image in data.images]))
    kernels = [kernel * size**weight for weight in _SIZE_WEIGHTS] if with_size else [kernel]
    tuned = [(each, svm.best_C(each[train], y, folds, None)) for each in kernels]
    kernel, C = max(tuned, key=lambda pair: svm.held_out_accuracy(pair[0][train], y, pair[1], folds, None))
    return svm.train(kernel[train], y, C).scores(kernel[split.test]).argmax(axis=1)


def _square(image: np.ndarray) -> np.ndarray:
    shrinking = min(image.shape[:2]) > _SIDE
    return cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
