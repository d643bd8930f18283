"""An expert scores a vector by how near it lies to some training vectors, its landmarks."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from edlib._fast.vectors import product
from edlib.stored import Arrays, Stored


def similarity(squared: np.ndarray) -> np.ndarray:
    """The kernel, Matérn's of order 3/2, from squared distances.

    >>> similarity(np.array([0.0, 1.0])).round(3)
    array([1.   , 0.736])
    """
    distance = np.sqrt(squared)
    return (1 + distance) * np.exp(-distance)


def squared_distances(vectors: np.ndarray, columns: np.ndarray, products: np.ndarray) -> np.ndarray:
    """From rows to `columns`, given `vectors @ columns`, which is overwritten."""
    products *= -2
    products += np.square(vectors).sum(axis=1)[:, None]
    products += np.einsum("ij,ij->j", columns, columns)
    return np.maximum(products, 0, out=products)


class Opinion(NamedTuple):
    scores: np.ndarray  # (n, classes), near 1 for the right class and 0 for the others
    distances: np.ndarray  # squared, to the nearest landmark


@dataclass(frozen=True)
class Expert:
    """scores = similarity(vector @ projection, landmarks) @ coefficients."""

    projection: np.ndarray  # (numbers, d). It holds the blocks' weights.
    landmarks: np.ndarray  # (d, m)
    coefficients: np.ndarray  # (m, classes)

    def opinion(self, vectors: np.ndarray) -> Opinion:
        short = product(vectors, self.projection)
        squared = squared_distances(short, self.landmarks, product(short, self.landmarks))
        return Opinion(product(similarity(squared), self.coefficients), squared.min(axis=1))

    def to_arrays(self, name: str) -> Arrays:
        return {f"{name}_{field}": array for field, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, stored: Stored, name: str, n_numbers: int) -> Self:
        projection = stored.take(f"{name}_projection", np.float32, n_numbers, None)
        landmarks = stored.take(f"{name}_landmarks", np.float32, projection.shape[1], None)
        return cls(
            projection, landmarks, stored.take(f"{name}_coefficients", np.float32, landmarks.shape[1], stored.n_classes)
        )
