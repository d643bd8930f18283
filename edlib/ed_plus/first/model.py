"""The first ED+, kept to score stored models: ED-M's kernel over kinds of descriptor and zones as well as k.

    kernel = exp(−Σ weight × distance), summed over channels

A channel is one kind of descriptor in one zone, with ED-M's χ² distance over the dictionary sizes KS, or the
vector of sizes, with the Euclidean distance. The weights were learnt from the training images.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy  # its parts load when they are first used

from edlib import svm
from edlib._fast.chi2 import chi2_distance
from edlib.dictionaries.histograms import Bags, frequencies
from edlib.ed_plus.first import appearance
from edlib.ed_plus.first.appearance import KINDS
from edlib.ed_plus.first.zones import ZONES
from edlib.stored import Arrays, Stored
from edlib.threads import in_threads
from edlib.timing import stage

KS = (32, 64, 128, 256, 512)
REGIONS = (*ZONES, "all")  # each kind of local descriptor has one channel for each
_BATCH = 128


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


def _part(model: Arrays, name: str) -> Arrays:
    return {kind: model[f"{kind}_{name}"] for kind in KINDS if f"{kind}_{name}" in model}


def _machine(model: Arrays) -> svm.Machine:
    return svm.Machine(model["weights"], model["offsets"], model["pairs"])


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
            distance = distance + scipy.spatial.distance.cdist(
                weights["size"] * X["size"], weights["size"] * (Y or X)["size"]
            )
        return np.exp(np.negative(distance, out=distance), out=distance)


def _scores(model: Arrays, features: Arrays, n_jobs: int | None) -> np.ndarray:
    kernel = _kernel(_part(model, "weights"), features, _part(model, "support"), n_jobs)
    with stage("svm"):
        return _machine(model).scores(kernel)
