"""Descriptors of any numeric type as bytes, in which words are learnt and searched."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from edlib.descriptors import bag_of
from edlib.errors import InputError

MAX_WIDTH = 16_384  # twice the squared distance between two rows of bytes must fit in 32 bits
_SAMPLE = 100_000
_TAIL = 1e-4  # this share of the values at each end is clipped, so that a wild one does not squeeze the rest


class ByteScale(NamedTuple):
    """Each column has its own zero, and all share one step, so that distances keep their proportions.

    >>> bags = [np.array([[0.0, 10.0], [0.5, 10.1]])]
    >>> ByteScale.of(bags).apply(bags)[0].tolist()
    [[0, 0], [255, 51]]
    """

    zero: np.ndarray | None  # None for descriptors that are bytes already
    step: float = 1

    @classmethod
    def of(cls, bags: Sequence[np.ndarray]) -> Self:
        """From the training images' bags."""
        n_rows = sum(map(len, bags))
        if not n_rows or all(bag.dtype == np.uint8 for bag in bags):
            return cls(None)
        sample = np.concatenate([bag[:: 1 + n_rows // _SAMPLE] for bag in bags], dtype=np.float64)
        low, high = np.quantile(sample, [_TAIL, 1 - _TAIL], axis=0, method="nearest")
        return cls(low, float((high - low).max() / 255) or 1)

    def apply(self, bags: Sequence[np.ndarray]) -> list[np.ndarray]:
        if self.zero is None and all(bag.dtype == np.uint8 for bag in bags):
            return list(bags)
        if self.zero is None:
            raise InputError("descriptors: the training images' were uint8, so these must be too")
        return [np.clip(np.rint((bag - self.zero) / self.step), 0, 255).astype(np.uint8) for bag in bags]


def checked_bags(described: Iterable[Any], width: int | None = None) -> list[np.ndarray]:
    """One (n, width) array of finite numbers for each image, or an error that names the first that is not."""
    bags = list(map(bag_of, described))
    if not bags:
        raise InputError("descriptors: got no images")
    for index, bag in enumerate(bags):
        if width is None and bag.ndim == 2:
            width = bag.shape[1]
        if bag.dtype.kind not in "buif" or bag.shape[1:] != (width,):
            allowed = f"one (n, {width or 'd'}) array of numbers for each image"
            raise InputError(f"descriptors[{index}]: got {bag.dtype} of shape {bag.shape}. Allowed: {allowed}")
        if bag.dtype.kind == "f" and not np.isfinite(bag).all():
            raise InputError(f"descriptors[{index}]: got NaN or infinite values")
    if not 0 < bags[0].shape[1] <= MAX_WIDTH:
        raise InputError(f"descriptors: got rows of {width:,} values. Allowed: 1 to {MAX_WIDTH:,}")
    return bags
