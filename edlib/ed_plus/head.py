"""The second stage: from vectors to probabilities, a class, and whether the image is like any in training.

There are two experts. The *plain* one knows the training images, and can use their exact size and stain. The
*hardy* one knows varied copies too. The farther an image lies from the training images, the less the plain one counts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edlib._fast.vectors import product
from edlib.assessment import Assessment
from edlib.ed_plus.embedder import Embedder
from edlib.ed_plus.expert import Expert, Opinion
from edlib.ed_plus.familiarity import Familiarity
from edlib.stored import Arrays, Stored


def votes(plain: Opinion, hardy: Opinion, home: np.ndarray) -> np.ndarray:
    """(3, n, classes): both experts' scores for images at home, and the hardy one's for those that are away."""
    away = np.clip((plain.distances - home[0]) / (home[1] - home[0]), 0, 1)[:, None]
    return np.array([(1 - away) * plain.scores, (1 - away) * hardy.scores, away * hardy.scores])


def probabilities(votes: np.ndarray, trust: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    logits = offsets + trust[0] * votes[0] + trust[1] * votes[1] + trust[2] * votes[2]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Head:
    plain: Expert
    hardy: Expert
    home: np.ndarray  # the plain expert's distances at which it starts to count less, and stops counting
    trust: np.ndarray  # the factor on each of the three `votes`
    offsets: np.ndarray  # of each class's logit
    favour: np.ndarray  # the factor on each class's probability when the best is chosen
    familiarity: Familiarity

    def assess(self, vectors: np.ndarray) -> Assessment:
        plain, hardy = self.plain.opinion(vectors), self.hardy.opinion(vectors)
        shares = probabilities(votes(plain, hardy, self.home), self.trust, self.offsets)
        best = (shares * self.favour).argmax(axis=1)
        unfamiliar = self.familiarity.strangeness(vectors) > 1
        return Assessment(shares, best, unfamiliar, product(vectors, self.plain.projection))

    def to_arrays(self) -> Arrays:
        own = {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}
        return own | self.plain.to_arrays("plain") | self.hardy.to_arrays("hardy") | self.familiarity.to_arrays()

    @classmethod
    def from_arrays(cls, stored: Stored, embedder: Embedder) -> Self:
        shapes = {"home": [2], "trust": [3], "offsets": [stored.n_classes], "favour": [stored.n_classes]}
        own = {name: stored.take(name, np.float64, *shape) for name, shape in shapes.items()}
        stored.require(own["home"][0] < own["home"][1], "home is out of order")
        plain, hardy = (Expert.from_arrays(stored, name, len(embedder.blocks)) for name in ("plain", "hardy"))
        return cls(plain, hardy, familiarity=Familiarity.from_arrays(stored, embedder), **own)
