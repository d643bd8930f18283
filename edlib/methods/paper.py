"""The paper's six methods that are built on k-means, and our control for them."""

import math

import numpy as np
from pydantic import Field

from edlib.methods.bag_of_words import BagOfWords, Dictionary
from edlib.parameters import Positive


class KMeans(BagOfWords):
    title, colour, line = "k-means", "#E69F00", "--"
    idea = (
        "Cluster the training descriptors into one dictionary of $K$ words, starting from $K$ descriptors picked"
        " uniformly at random. An image is the histogram of its descriptors' nearest words, and an SVM compares"
        " histograms by Eq. 1. This is the classic bag of features."
    )

    def dictionaries(self, K: int, seed: int) -> list[Dictionary]:
        return [Dictionary(K, "uniform")]


class KMeansPlusPlus(BagOfWords):
    title, colour, line = "k-means++", "#D55E00", "-"
    idea = (
        "One dictionary of $K$ words, as in plain k-means, but with starting words that are spread out: each is drawn"
        " with odds in proportion to its squared distance from those drawn before. An SVM compares the images'"
        " histograms by Eq. 1. The paper measures its gain against this baseline."
    )

    def dictionaries(self, K: int, seed: int) -> list[Dictionary]:
        return [Dictionary(K)]


class _EveryK(BagOfWords):
    def dictionaries(self, K: int, seed: int) -> list[Dictionary]:
        return [Dictionary(k) for k in self.parameters.ks(K)]


class Pooled(_EveryK):
    title, colour, line = "pooled [11]", "#CC79A7", "-."
    idea = (
        "Learn a dictionary for every $k$ up to $K$, and pour all their words into one. Each descriptor counts once,"
        " at its nearest word of all, so the histogram is long and mostly empty. This is our reading of the paper's"
        " reference [11], from what the paper says about it."
    )
    join = "pool"


class EDM(_EveryK):
    title, colour, line = "ED-M", "#0072B2", "-"
    idea = (
        "Do not choose $k$. Learn a dictionary for every $k$ up to $K$, give each image a histogram in each, and let"
        " the SVM use the mean of their kernels (Eq. 2). This is the paper's main proposal."
    )


class EDC(_EveryK):
    title, colour, line = "ED-C", "#56B4E9", "--"
    idea = (
        "Take ED-M's histograms, join them end to end, and apply Eq. 1 to the long vector. Eq. 1 is a sum over bins,"
        " so with $n$ dictionaries this kernel is $nM - (n - 1)$, where $M$ is ED-M's. To an SVM that is ED-M with its"
        " $C$ multiplied by $n$."
    )
    join = "concatenate"


class EDMRS(_EveryK):
    title, colour, line = "ED-MRS", "#009E73", "-."
    idea = (
        "ED-M on a random sample of the values of $k$ up to $K$ (`mrs_fraction` of them), drawn anew for each split"
        " and each $K$. It is the paper's answer to the cost of ED-M."
    )

    class Parameters(BagOfWords.Parameters):
        mrs_fraction: Positive = Field(default=0.1, le=1)

    def dictionaries(self, K: int, seed: int) -> list[Dictionary]:
        """A random `mrs_fraction` of them all, rounded up, and two at least."""
        every = super().dictionaries(K, seed)
        size = max(2, math.ceil(round(self.parameters.mrs_fraction * len(every), 9)))
        return [every[i] for i in sorted(np.random.default_rng([seed, K, 1]).permutation(len(every))[:size])]


class OneK(BagOfWords):
    title, colour, line = "one k (our control)", "#882255", ":"
    idea = (
        "As many dictionaries and words as ED-M, but all of one size and different only in their random seeds. If"
        " this does as well as ED-M, it is the number of dictionaries that helps, and not the range of $k$."
    )

    def dictionaries(self, K: int, seed: int) -> list[Dictionary]:
        ks = self.parameters.ks(K)
        return [Dictionary(round(sum(ks) / len(ks)), draw=draw) for draw in range(len(ks))]
