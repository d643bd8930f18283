"""ED+, ours and not the paper's: ED-M's kernel over kinds of descriptor and zones of the cell as well as k.

    kernel = exp(−Σ weight × distance), summed over channels

A channel is one kind of descriptor in one zone, with ED-M's χ² distance over the dictionary sizes KS, or the
vector of sizes, with the Euclidean distance. The weights are learnt from the training images.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from edlib import svm
from edlib._fast.chi2 import chi2_distance
from edlib.dictionaries.histograms import Bags, frequencies
from edlib.dictionaries.kmeans import learn_words, shuffled
from edlib.ed_plus.first import appearance
from edlib.ed_plus.first.appearance import KINDS
from edlib.ed_plus.first.zones import ZONES
from edlib.stored import Arrays, Stored
from edlib.threads import in_threads
from edlib.timing import stage
from edlib.training import Training

KS = (32, 64, 128, 256, 512)
REGIONS = (*ZONES, "all")  # each kind of local descriptor has one channel for each
_CS = (3.0, 10.0, 30.0)
_DICTIONARY_POINTS = 300_000
_WEIGHING_IMAGES = 1000  # learning the weights holds a matrix for each channel, so it sees no more than these
_STEPS, _STEP_SIZE, _RIDGE, _CONFIDENCE = 8, 0.3, 0.1, 6
_BATCH = 128


def fit(described: Sequence[Arrays], training: Training) -> Arrays:
    codebooks = _learn_codebooks(described, training)
    model = _train(_encode(codebooks, described, training.n_jobs), training)
    return model | {f"{kind}_codebook": codebook for kind, codebook in codebooks.items()}


def scores(model: Arrays, described: Sequence[Arrays], n_jobs: int | None) -> np.ndarray:
    return _scores(model, _encode(_part(model, "codebook"), described, n_jobs), n_jobs)


def check(stored: Stored) -> Arrays:
    """The arrays of a model file, each of the shape that the descriptors need."""
    n_support, words = len(svm.Machine.from_arrays(stored).weights), sum(KS)
    stored.require(stored.n_channels in (1, 3), "the images are neither grey nor colour")
    example = appearance.describe(np.zeros((2, 2, stored.n_channels), np.uint8).squeeze())
    stored.require(_part(stored.arrays, "weights").keys() == KINDS.keys() & example.keys(), "a kind is missing")
    for kind in _part(stored.arrays, "weights"):
        width, local = example[kind].shape[-1], kind != "size"
        stored.require(stored.take(f"{kind}_weights", np.floating, len(REGIONS) if local else 1).min() >= 0, kind)
        stored.take(f"{kind}_codebook", *((np.uint8, words) if local else (np.floating, 2)), width)
        stored.take(
            f"{kind}_support",
            *((np.uint16, n_support, len(ZONES), words) if local else (np.floating, n_support, width)),
        )
    return stored.arrays


def ablation(train: Sequence[Any], test: Sequence[Any], training: Training) -> Iterator[tuple[str, np.ndarray]]:
    """Yield a name and the classes predicted for `test`: "all", then "only <kind>" and "without <kind>".

    The dictionaries are learnt once; the weights, C and the SVM anew each time. "all" is `EDPlus` itself.
    """
    train, test = ([appearance.describe(image) for image in part] for part in (train, test))
    codebooks = _learn_codebooks(train, training)
    known, unknown = (_encode(codebooks, part, training.n_jobs) for part in (train, test))
    choices = {"all": list(known)}
    choices |= {f"only {kind}": [kind] for kind in known}
    choices |= {f"without {kind}": [other for other in known if other != kind] for kind in known}
    for name, kinds in choices.items():
        model = _train({kind: known[kind] for kind in kinds}, training)
        yield name, _scores(model, unknown, training.n_jobs).argmax(axis=1)


def evidence_map(model: Arrays, image: np.ndarray, *, tiles: int = 16, n_jobs: int | None = None) -> np.ndarray:
    """(h, w) for a preprocessed image: how far each region favours the predicted class over the runner-up.

    The value is the fall in the SVM's margin between the two when the points in one of `tiles` × `tiles`
    regions go uncounted. The sizes belong to no region, so their part in the decision is not shown.
    """
    whole = appearance.describe(image)
    height, width = image.shape[:2]
    rows, columns = min(tiles, height), min(tiles, width)
    y, x = np.divmod(whole["pixel"].astype(np.int64), width)
    tile_of = (2 * y + 1) * rows // (2 * height) * columns + (2 * x + 1) * columns // (2 * width)
    described = [whole] + [
        {key: value if key == "size" else value[tile_of != tile] for key, value in whole.items()}
        for tile in range(rows * columns)
    ]
    features = _encode(_part(model, "codebook"), described, n_jobs)
    kernel = _kernel(_part(model, "weights"), features, _part(model, "support"), n_jobs)
    first, second = np.argsort(-_machine(model).scores(kernel[:1])[0], kind="stable")[:2]
    pair = model["pairs"].tolist().index(sorted([first, second]))
    fall = np.einsum("ij,j->i", kernel[0] - kernel[1:], model["weights"][:, pair]) * np.sign(second - first)
    return cv2.resize(fall.reshape(rows, columns), (width, height))


def _part(model: Arrays, name: str) -> Arrays:
    return {kind: model[f"{kind}_{name}"] for kind in KINDS if f"{kind}_{name}" in model}


def _machine(model: Arrays) -> svm.Machine:
    return svm.Machine(model["weights"], model["offsets"], model["pairs"])


def _learn_codebooks(described: Sequence[Arrays], training: Training) -> Arrays:
    """For a local kind, the words of every k in KS, stacked. For the sizes, their means and spreads."""
    stride = 1 + sum(len(image["zone"]) for image in described) // _DICTIONARY_POINTS

    def learn(kind: str) -> np.ndarray:
        if kind == "size":
            values = np.array([image[kind] for image in described], np.float64)
            # The floor keeps a size that hardly varies, like the side of a fixed crop, from mattering.
            return np.array([values.mean(axis=0), np.maximum(values.std(axis=0), 0.05)])
        points = shuffled([image[kind][::stride] for image in described], training.seed)
        return np.vstack([learn_words(points, k, [training.seed]) for k in KS])

    kinds = [kind for kind in KINDS if kind in described[0]]
    with stage("learn"):
        return dict(zip(kinds, in_threads(learn, kinds, training.n_jobs), strict=True))


def _encode(codebooks: Arrays, described: Sequence[Arrays], n_jobs: int | None) -> Arrays:
    """For a local kind, (images, zones, words) counts. For the sizes, (images, d) standard scores."""

    def encode(kind: str, batch: Sequence[Arrays]) -> np.ndarray:
        codebook = codebooks[kind]
        if kind == "size":
            return (np.array([image[kind] for image in batch]) - codebook[0]) / codebook[1]
        bags = Bags([image[kind][image["zone"] == zone] for image in batch for zone in range(len(ZONES))])
        counts = [bags.histograms(words) for words in np.split(codebook, np.cumsum(KS)[:-1])]
        return np.hstack(counts, dtype=np.uint16).reshape(len(batch), len(ZONES), -1)

    def encode_all(start: int) -> Arrays:
        return {kind: encode(kind, described[start : start + _BATCH]) for kind in codebooks}

    with stage("encode"):
        batches = list(in_threads(encode_all, range(0, len(described), _BATCH), n_jobs))
        return {kind: np.concatenate([batch[kind] for batch in batches]) for kind in codebooks}


def _histograms(counts: np.ndarray) -> Iterator[np.ndarray]:
    """One kind's frequencies in each of REGIONS. Their χ² distance is the mean of those of each k."""
    return map(frequencies, [*counts.swapaxes(0, 1), counts.sum(axis=1)])


def _kernel(weights: Arrays, X: Arrays, Y: Arrays | None, n_jobs: int | None) -> np.ndarray:
    """Between the images of two sets of features, or of X with itself."""
    local = [kind for kind in weights if kind != "size"]

    def weighted(features: Arrays) -> Iterator[np.ndarray]:
        for kind in local:  # χ² grows in proportion to its histograms, so one pass sums all the channels
            for weight, histograms in zip(weights[kind], _histograms(features[kind]), strict=True):
                yield np.float32(weight) * histograms

    with stage("kernel"):
        distance = chi2_distance(weighted(X), Y and weighted(Y), n_jobs=n_jobs) if local else np.zeros(())
        if "size" in weights:
            distance = distance + cdist(weights["size"] * X["size"], weights["size"] * (Y or X)["size"])
        return np.exp(np.negative(distance, out=distance), out=distance)


def _train(features: Arrays, training: Training) -> Arrays:
    with stage("kernel"):
        weights = _channel_weights(features, training)
    kernel = _kernel(weights, features, None, training.n_jobs)
    with stage("svm"):
        C = svm.best_C(kernel, training.y, training.folds, training.n_jobs, _CS)
        machine, support = svm.train(kernel, training.y, C).pruned()
    return {
        **{f"{kind}_weights": weights[kind] for kind in features},
        **{f"{kind}_support": features[kind][support] for kind in features},
        **machine._asdict(),
    }


def _scores(model: Arrays, features: Arrays, n_jobs: int | None) -> np.ndarray:
    kernel = _kernel(_part(model, "weights"), features, _part(model, "support"), n_jobs)
    with stage("svm"):
        return _machine(model).scores(kernel)


def _channel_weights(features: Arrays, training: Training) -> Arrays:
    """Start with each kind adding as much to the mean distance, then take a few steps down a held-out loss.

    Stopping early keeps the weights near that start, which guards them against overfitting.
    """
    chosen = np.sort(np.random.default_rng(training.seed).permutation(len(training.y))[:_WEIGHING_IMAGES])
    held_out = [np.flatnonzero(np.isin(chosen, held)) for _, held in training.folds]
    held_out = [held for held in held_out if len(held)]
    sizes = np.array([1 if kind == "size" else len(REGIONS) for kind in features])
    distances = np.empty((sizes.sum(), len(chosen), len(chosen)), np.float32)
    for channel, distance in enumerate(_channel_distances(features, chosen, training.n_jobs)):
        distances[channel] = distance
    # Without the floor, a channel in which the training images are all alike would get a huge weight.
    weights = np.repeat(1 / sizes / len(sizes), sizes) / np.maximum(distances.mean(axis=(1, 2)), 0.05)
    with threadpool_limits(1, "blas"):
        steepest = 1e-3
        for _ in range(_STEPS if held_out else 0):
            slope = _loss_gradient(weights, distances, training.y[chosen], held_out)
            steepest = max(steepest, np.sqrt(np.mean(slope**2)))
            weights = weights * np.exp(-_STEP_SIZE * slope / steepest)
    return dict(zip(features, np.split(weights, np.cumsum(sizes)[:-1]), strict=True))


def _channel_distances(features: Arrays, chosen: np.ndarray, n_jobs: int | None) -> Iterator[np.ndarray]:
    for kind, values in features.items():
        if kind == "size":
            yield cdist(values[chosen], values[chosen])
        else:
            yield from (chi2_distance([region], n_jobs=n_jobs) for region in _histograms(values[chosen]))


def _loss_gradient(weights: np.ndarray, distances: np.ndarray, y: np.ndarray, held_out: list[np.ndarray]) -> np.ndarray:
    """By each log weight, the gradient of the cross-entropy of kernel ridge regression on held-out folds.

    Ridge regression stands in for the SVM because one matrix inverse gives its errors on every fold:
    with A = (kernel + ridge)⁻¹, those on fold f are A[f, f]⁻¹ (A targets)[f].
    """
    kernel = np.exp(-np.tensordot(weights.astype(distances.dtype), distances, 1))
    inverse = linalg.inv(kernel + _RIDGE * np.eye(len(y), dtype=kernel.dtype))
    truth = np.eye(y.max() + 1, dtype=kernel.dtype)[y]
    targets = truth - truth.mean(axis=0)
    duals = inverse @ targets
    left, right = [], []
    for held in held_out:
        block = linalg.lu_factor(inverse[np.ix_(held, held)])
        errors = linalg.lu_solve(block, duals[held])
        surprise = truth[held] - special.softmax(_CONFIDENCE * (targets[held] - errors), axis=1)
        left.append(inverse[:, held] @ linalg.lu_solve(block, surprise))
        right.append(inverse[:, held] @ errors - duals)
    by_kernel = _CONFIDENCE * np.hstack(left) @ np.hstack(right).T
    return -weights * np.tensordot(distances, by_kernel * kernel, 2)
