"""The arrays of a model file, checked as they are taken: compiled loops trust the shapes that they are given."""

from dataclasses import dataclass

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Stored:
    """A model's arrays by name, and what its header says about them. Any fault is a ValueError."""

    arrays: Arrays
    n_classes: int
    n_channels: int  # of a preprocessed image

    def take(self, name: str, dtype: type, *shape: int | None) -> np.ndarray:
        """The array `name`, of a type such as `np.uint8` or `np.floating`. None in `shape` is any length but 0.

        >>> Stored({"x": np.ones((2, 3))}, 2, 1).take("x", np.floating, None, 4)
        Traceback (most recent call last):
        ValueError: x is float64 of shape (2, 3)
        """
        self.require(name in self.arrays, f"{name} is missing")
        array = self.arrays[name]
        sides = (have > 0 if want is None else have == want for have, want in zip(array.shape, shape, strict=True))
        fits = np.issubdtype(array.dtype, dtype) and array.dtype.isnative and array.ndim == len(shape) and all(sides)
        self.require(fits, f"{name} is {array.dtype} of shape {array.shape}")
        self.require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} has NaN or infinite values")
        return np.asarray(array, order="C")

    @staticmethod
    def require(condition: object, fault: str) -> None:
        if not condition:
            raise ValueError(fault)
