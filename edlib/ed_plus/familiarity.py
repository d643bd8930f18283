"""Is an image like any in training? Labels play no part, so what does not tell the classes apart still counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edlib._fast.vectors import product
from edlib.ed_plus.embedder import Embedder
from edlib.ed_plus.expert import squared_distances
from edlib.stored import Arrays, Stored

_REFERENCES, _MOST_TESTED, _CHUNK = 1024, 4000, 256
_MOST_NUMBERS = 1_150_000  # with many stains there are fewer references, which bounds the model's size
_LEADING = 16  # only these numbers of each block are compared: the later ones are mostly noise
_USUAL_SHARE, _FAMILIAR_SHARE = 0.9, 0.985
_LEAST_USUAL = 0.05  # or a part in which all training images agree would object to any change
_LEAST_LIMIT = 0.5


def _columns(embedder: Embedder) -> list[np.ndarray]:
    """For each part, the numbers of a vector that are compared."""
    blocks = embedder.blocks
    leading = np.arange(len(blocks)) - np.searchsorted(blocks, blocks) < _LEADING
    return [np.flatnonzero(leading & (embedder.parts[blocks] == part)) for part in range(len(embedder.coders))]


@dataclass(frozen=True)
class Familiarity:
    """Strangeness is the mean, over the parts, of the squared distance to the nearest reference over the usual one.

    Each part finds its own nearest reference, so a known shape in a known stain is familiar even if the pair is new.
    """

    columns: list[np.ndarray]
    references: list[np.ndarray]  # for each part, (numbers, references): some training images and copies
    usual: np.ndarray
    limit: np.ndarray

    @classmethod
    def learn(
        cls, embedder: Embedder, table: np.ndarray, rows: np.ndarray, original: np.ndarray, units: np.ndarray, seed: int
    ) -> Self:
        """From `rows` of the table. To set the limit, each `original` meets only references of other `units`."""
        rng, columns = np.random.default_rng(seed), _columns(embedder)
        real, copies = (rng.permutation(np.flatnonzero(which)) for which in (original, ~original))
        most = min(_REFERENCES, _MOST_NUMBERS // sum(map(len, columns)))
        chosen = np.hstack([real[: most // 2], copies])[:most]
        references, nearest = [table[np.ix_(rows[chosen], own)].T.copy() for own in columns], []
        for tested in np.array_split(real[:_MOST_TESTED], min(len(real), _MOST_TESTED) // _CHUNK + 1):
            kin = units[tested, None] == units[chosen]
            kin &= ~kin.all(axis=1, keepdims=True)
            nearest.append(_nearest(table[rows[tested]], columns, references, np.where(kin, np.float32(np.inf), 0)))
        usual = np.maximum(np.quantile(np.vstack(nearest), _USUAL_SHARE, axis=0), _LEAST_USUAL).astype(np.float64)
        limit = np.quantile((np.vstack(nearest) / usual).mean(axis=1), _FAMILIAR_SHARE, method="higher")
        return cls(columns, references, usual, np.array(max(limit, _LEAST_LIMIT)))

    def strangeness(self, vectors: np.ndarray) -> np.ndarray:
        """Above 1 is unfamiliar."""
        return (_nearest(vectors, self.columns, self.references, 0) / self.usual).mean(axis=1) / self.limit

    def to_arrays(self) -> Arrays:
        return {f"references_{i}": own for i, own in enumerate(self.references)} | {
            "usual": self.usual,
            "limit": self.limit,
        }

    @classmethod
    def from_arrays(cls, stored: Stored, embedder: Embedder) -> Self:
        columns = _columns(embedder)
        references = [stored.take(f"references_{i}", np.float32, len(own), None) for i, own in enumerate(columns)]
        usual, limit = stored.take("usual", np.float64, len(columns)), stored.take("limit", np.float64)
        stored.require(len({own.shape[1] for own in references}) == 1, "the references differ in number")
        stored.require(usual.min() > 0 and limit > 0, "the usual distances are not positive")
        return cls(columns, references, usual, limit)


def _nearest(
    vectors: np.ndarray, columns: list[np.ndarray], references: list[np.ndarray], handicap: np.ndarray | int
) -> np.ndarray:
    """(vectors, parts) squared distances."""
    pairs = ((vectors.take(own, axis=1), known) for own, known in zip(columns, references, strict=True))
    return np.column_stack(
        [(squared_distances(own, known, product(own, known)) + handicap).min(axis=1) for own, known in pairs]
    )
