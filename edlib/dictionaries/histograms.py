"""From descriptors to counts of words: one histogram for each image and dictionary."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy  # its parts load when they are first used

from edlib._fast.counting import count_words
from edlib._fast.nearest import Points
from edlib.stored import Arrays


class Bags:
    """The descriptors of several images: a bag, (n_i, d) uint8, for each.

    >>> bags = Bags([np.array([[0], [1], [9]], np.uint8), np.array([[8]], np.uint8)])
    >>> bags.histograms(np.array([[0], [9]], np.uint8)).tolist()
    [[2, 1], [0, 1]]
    """

    def __init__(self, descriptors: Sequence[np.ndarray]) -> None:
        self.points = Points(np.concatenate(descriptors))
        self.sizes = np.array([len(bag) for bag in descriptors])
        self.image_of = np.repeat(np.arange(len(descriptors), dtype=np.int32), self.sizes)

    def histograms(self, centers: np.ndarray) -> np.ndarray:
        """How often each of `centers` is the nearest word in each image: (n_images, k) integers."""
        return self.count(self.points.nearest(centers)[0], len(centers))

    def count(self, words: np.ndarray, k: int) -> np.ndarray:
        """The histograms of words already found, in the smallest type that holds them."""
        counts = count_words(self.image_of, words, len(self.sizes), k)
        return counts.astype(np.min_scalar_type(counts.max()))


class Pool:
    """Several dictionaries merged into one, where each descriptor counts once, at its nearest word of all."""

    def __init__(self, bags: Bags) -> None:
        self.bags, self.size = bags, 0
        self.words = np.zeros(len(bags.image_of), np.int32)
        self.distances = np.full(len(bags.image_of), np.iinfo(np.int32).max, np.int32)

    def add(self, words: np.ndarray, distances: np.ndarray, k: int) -> None:
        """Take in a dictionary of k words, given what `Points.nearest` found in it."""
        np.copyto(self.words, words + self.size, where=distances < self.distances)
        np.minimum(self.distances, distances, out=self.distances)
        self.size += k

    def histograms(self) -> scipy.sparse.csr_array:
        """(n_images, all words so far) counts."""
        ones, shape = np.ones_like(self.words), (len(self.bags.sizes), self.size)
        return scipy.sparse.csr_array((ones, (self.bags.image_of, self.words)), shape)


def frequencies(counts: np.ndarray | scipy.sparse.csr_array) -> np.ndarray | scipy.sparse.csr_array:
    """Each row of one dictionary's counts over its sum, as float32. An empty row stays zero."""
    weights = (1 / np.maximum(counts.sum(axis=1), 1)).astype(np.float32)
    return counts.astype(np.float32) * weights[:, None]


def pack_sparse(counts: scipy.sparse.csr_array) -> Arrays:
    """Pooled counts as plain arrays, for a file."""
    return {"counts": counts.data, "bins": counts.indices, "starts": counts.indptr, "shape": np.array(counts.shape)}


def unpack_sparse(arrays: Arrays) -> scipy.sparse.csr_array:
    counts = scipy.sparse.csr_array((arrays["counts"], arrays["bins"], arrays["starts"]), tuple(arrays["shape"]))
    counts.check_format()
    return counts
