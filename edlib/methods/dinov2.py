"""The deep baseline for ED+: frozen DINOv2-small features and an RBF SVM. It needs the `deep` extra."""

import threading
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
from llvmlite.binding import get_host_cpu_features
from threadpoolctl import threadpool_limits

from edlib import svm
from edlib.descriptors import Descriptor
from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.timing import stage
from edlib.training import Training

MODEL = "facebook/dinov2-small"
_SIDE, _MEAN, _SPREAD = 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # as the model was trained
_GAMMAS = (1, 0.25, 0.0625)  # times scikit-learn's default, one over the number of features
_SIZE_WEIGHTS = (0, 0.03, 0.1, 0.3, 1)
_CS = (1.0, 10.0, 100.0)
_N_SIZES = 2
_LOADING = threading.Lock()


class _Model(NamedTuple):
    known: np.ndarray  # the training images' descriptions
    gamma: float
    size_weight: float
    machine: svm.Machine


class DINOv2(Method):
    """Stretching an image to the network's square hides its size. `with_size` gives that back to the SVM."""

    title, colour, line = "DINOv2-small", "#999933", ":"
    idea = (
        "A vision transformer that was trained on everyday photographs, and is not trained further here. It sees each"
        " image stretched to a square. An SVM with a Gaussian kernel classifies its"
        " features, with the kernel's width and $C$ chosen within the training images."
    )
    most_training_images = svm.MAX_TRAINING_IMAGES

    def __init__(self, *, with_size: bool = False, **options: Any) -> None:
        own: dict[str, Any] = {"scale": 1}
        looks = {"title": "DINOv2-small with size", "line": "--"} if with_size else {}
        super().__init__(**own | looks | options)
        self.with_size = with_size

    def fit(self, described: Sequence[np.ndarray], training: Training) -> _Model:
        known, y, folds, n_jobs = np.array(described), training.y, training.folds, training.n_jobs
        with stage("svm"):
            features, sizes = _distances(known, known)

            def merit(choice: tuple[float, float, float]) -> float:
                gamma, size_weight, C = choice
                return svm.held_out_accuracy(np.exp(-gamma * features - size_weight * sizes), y, C, folds, n_jobs)

            gamma, size_weight, C = max(product(_GAMMAS, [0.0], _CS), key=merit)
            if self.with_size:
                gamma, size_weight, C = max(product([gamma], _SIZE_WEIGHTS, [C]), key=merit)
            return _Model(known, gamma, size_weight, svm.train(np.exp(-gamma * features - size_weight * sizes), y, C))

    def scores(self, model: _Model, described: Sequence[np.ndarray], n_jobs: int | None) -> np.ndarray:
        with stage("svm"):
            features, sizes = _distances(np.array(described), model.known)
            return model.machine.scores(np.exp(-model.gamma * features - model.size_weight * sizes))

    def _default_descriptor(self) -> Descriptor:
        return features


def installed() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def features(image: np.ndarray) -> np.ndarray:
    """The class token, the mean patch token, and the logarithms of the image's two sides."""
    if image.ndim == 3 and image.shape[2] > 3:
        raise InputError(f"DINOv2 takes up to three channels, got {image.shape[2]}. Choose some with `channels`")
    with _LOADING:
        torch, network = _network()
    how = cv2.INTER_AREA if min(image.shape[:2]) > _SIDE else cv2.INTER_CUBIC  # cubic, as in its training
    square = np.atleast_3d(cv2.resize(image, (_SIDE, _SIDE), interpolation=how))  # a crop would cut the cell
    square = np.dstack([square, 0 * square[..., 0]]) if square.shape[2] == 2 else square
    values = torch.from_numpy(((square / 255 - _MEAN) / _SPREAD).transpose(2, 0, 1)[None]).to(network.dtype)
    torch.set_num_threads(1)  # each core has an image of its own
    with torch.inference_mode():
        tokens = network(values.contiguous()).last_hidden_state[0].float().numpy()
    return np.hstack([tokens[0], tokens[1:].mean(axis=0), np.log(sorted(image.shape[:2]))], dtype=np.float32)


@cache
def _network() -> tuple[Any, Any]:
    if not installed():
        raise InputError('DINOv2 needs the `deep` extra: in the checkout, run pip install ".[deep]"')
    with warnings.catch_warnings(action="ignore"):  # in a notebook, its progress bar asks for widgets
        torch, transformers = import_module("torch"), import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # bfloat16 is faster only where the processor multiplies it natively.
    native = any(get_host_cpu_features().get(name) for name in ("avx512bf16", "amx-bf16"))
    network = transformers.AutoModel.from_pretrained(MODEL).eval()
    return torch, network.to(torch.bfloat16 if native else torch.float32)


def _distances(X: np.ndarray, known: np.ndarray) -> list[np.ndarray]:
    """Mean squared differences of standard scores from the `known` images: in the features, and in the sizes."""
    spread = known.std(axis=0, dtype=np.float64)
    X, known = ((each - known.mean(axis=0)) / np.where(spread > 1e-6, spread, 1) for each in (X, known))
    with threadpool_limits(1, "blas"):
        parts = zip(np.hsplit(X, [-_N_SIZES]), np.hsplit(known, [-_N_SIZES]), strict=True)
        return [((a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1)) / a.shape[1] for a, b in parts]
