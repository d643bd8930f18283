"""Every method, defined once for the study and the classifier."""

import math

import numpy as np

from edlib.ed_plus.first.model import EDPlus
from edlib.methods.bag_of_words import BagOfWords, Channel
from edlib.methods.base import Method
from edlib.methods.scspm import ScSPM
from edlib.options import Options


def every_k(K: int, options: Options, seed: int) -> list[Channel]:
    """A k-means++ dictionary for each k up to K."""
    return [Channel(k) for k in options.ks(K)]


def some_ks(K: int, options: Options, seed: int) -> list[Channel]:
    """A random `mrs_fraction` of `every_k`, rounded up, and two at least."""
    channels = every_k(K, options, seed)
    size = max(2, math.ceil(round(options.mrs_fraction * len(channels), 9)))
    return [channels[i] for i in sorted(np.random.default_rng([seed, K, 1]).permutation(len(channels))[:size])]


def one_k_many_times(K: int, options: Options, seed: int) -> list[Channel]:
    """As many dictionaries and words as `every_k`, but all of one size."""
    ks = options.ks(K)
    return [Channel(round(sum(ks) / len(ks)), draw=draw) for draw in range(len(ks))]


METHODS: dict[str, Method] = {
    "kmeans": BagOfWords(lambda K, options, seed: [Channel(K, "uniform")]),
    "kmeans++": BagOfWords(lambda K, options, seed: [Channel(K)]),
    "pooled": BagOfWords(every_k, "pool"),
    "ed-m": BagOfWords(every_k, "mean"),
    "ed-c": BagOfWords(every_k, "concatenate"),
    "ed-mrs": BagOfWords(some_ks, "mean"),
    "scspm": ScSPM(),
}
PAPER_METHODS = tuple(METHODS)
METHODS |= {
    "ed-plus": EDPlus(),
    "one-k": BagOfWords(one_k_many_times, "mean"),
}
