"""Train an expert: weigh the blocks, shorten the vectors, and fit kernel ridge regression on landmarks."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special

from edlib.ed_plus.embedder import principal_axes
from edlib.ed_plus.expert import Expert, Opinion, similarity, squared_distances

_RIDGE = 0.03
_DIMENSIONS, _AXES_SAMPLE = 256, 3000
_MOST_COEFFICIENTS = 400_000  # with hundreds of classes there are fewer landmarks, which bounds the model's size
_WEIGHING_SAMPLE, _STEPS, _STEP_SIZE = 1000, 10, 0.3
_CONFIDENCE = 6  # turns scores into logits while weighing
_PULL = 2  # of each log weight towards the others: a normal prior, which matters when labels are few
_TOLERATED = 0.02  # a direction in which copies stray by more than this share of all the variance is shrunk
_JITTER = 1e-4  # lets landmarks coincide
_CHUNK = 2048


class Examples(NamedTuple):
    """Some rows of a table of vectors. The table is shared and never copied."""

    table: np.ndarray
    rows: np.ndarray
    originals: np.ndarray  # the row that each is a varied copy of, or its own
    y: np.ndarray
    folds: np.ndarray  # the inner fold that holds each out, or −1
    n_classes: int

    def only(self, chosen: np.ndarray) -> Self:
        return self._replace(**{name: getattr(self, name)[chosen] for name in ("rows", "originals", "y", "folds")})

    def sample(self, most: int, seed: int) -> np.ndarray:
        """The places of up to `most`. A class's share goes with the root of its size, so that rare ones are seen."""
        order = np.lexsort((np.random.default_rng(seed).random(len(self.y)), self.y))
        y = self.y[order]
        rank = np.arange(len(y)) - np.searchsorted(y, y)
        return np.sort(order[np.argsort(rank / np.sqrt(np.bincount(y)[y]), kind="stable")[:most]])

    def targets(self) -> np.ndarray:
        return (self.y[:, None] == np.arange(self.n_classes)).astype(np.float32)


def train_expert(
    examples: Examples, taught: np.ndarray, blocks: np.ndarray, start: np.ndarray, most_landmarks: int, seed: int
) -> tuple[Expert, Opinion]:
    """An expert of the examples marked `taught`, and its opinion of every example with that one's fold held out."""
    known = examples.only(taught)
    weights = block_weights(known.only(known.sample(_WEIGHING_SAMPLE, seed)), blocks, start)
    projection = _projection(known.only(known.sample(_AXES_SAMPLE, seed)), np.sqrt(weights)[blocks], seed)
    short = np.vstack([examples.table[rows] @ projection for rows in _chunks(examples.rows)])
    landmarks = np.flatnonzero(taught)[known.sample(min(most_landmarks, _MOST_COEFFICIENTS // known.n_classes), seed)]
    coefficients, held_out = regress(short, examples.targets(), examples.folds, taught, landmarks)
    return Expert(projection, short[landmarks].T.copy(), coefficients), held_out


def regress(
    short: np.ndarray, targets: np.ndarray, folds: np.ndarray, taught: np.ndarray, landmarks: np.ndarray
) -> tuple[np.ndarray, Opinion]:
    """Minimise |K c − targets|² + ridge × cᵀ K[landmarks] c, on all the `taught` rows and then without each fold.

    The normal equations are sums over rows, so the cost is linear, and leaving a fold out is a subtraction.
    """
    columns = short[landmarks].T.copy()
    members = {fold: np.flatnonzero(folds == fold) for fold in np.unique(folds).tolist()}

    def distances(rows: np.ndarray) -> np.ndarray:
        return squared_distances(short[rows], columns, short[rows] @ columns)

    def solve(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        factor = linalg.cho_factor(left.T, overwrite_a=True, check_finite=False)
        return np.ascontiguousarray(linalg.cho_solve(factor, right), np.float32)

    left = _RIDGE * (similarity(distances(landmarks)) + _JITTER * np.eye(len(landmarks)))
    lefts, rights = {}, {}
    for fold, own in members.items():
        lefts[fold], rights[fold] = np.zeros_like(left), np.zeros((len(left), targets.shape[1]))
        for rows in _chunks(own[taught[own]]):
            kernel = similarity(distances(rows)).astype(np.float64)  # squaring it needs the precision
            lefts[fold] += kernel.T @ kernel
            rights[fold] += kernel.T @ targets[rows]
        left += lefts[fold]
    right, held_out = (
        np.sum(list(rights.values()), axis=0),
        Opinion(np.zeros_like(targets), np.zeros(len(short), np.float32)),
    )
    for fold in members.keys() - {-1}:
        coefficients, others = solve(left - lefts[fold], right - rights[fold]), folds[landmarks] != fold
        for rows in _chunks(members[fold]):
            squared = distances(rows)
            held_out.scores[rows] = similarity(squared) @ coefficients
            held_out.distances[rows] = (squared[:, others] if others.any() else squared).min(axis=1)
    return solve(left, right), held_out


def _chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[first : first + _CHUNK] for first in range(0, len(rows), _CHUNK))


def _projection(sample: Examples, scales: np.ndarray, seed: int) -> np.ndarray:
    """Onto the weighted vectors' principal axes, shrinking the directions in which copies leave their originals."""
    vectors = sample.table[sample.rows] * scales
    centred = vectors - vectors.mean(axis=0)
    axes = principal_axes(centred, _DIMENSIONS, seed)
    strays = (vectors - sample.table[sample.originals] * scales) @ axes
    if strays.any() and (variance := (centred @ axes).var(axis=0).sum()):
        spreads, turn = np.linalg.eigh(strays.T @ strays / len(strays))
        axes = axes @ (turn / np.sqrt(1 + np.maximum(spreads, 0) / (_TOLERATED * variance)))
        axes *= np.sqrt(variance / (centred @ axes).var(axis=0).sum())
    return np.ascontiguousarray(scales[:, None] * axes, np.float32)


def block_weights(sample: Examples, blocks: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Each block's factor on squared distances, after a few steps from `start` down a held-out loss.

    Their sum stays the same. Left free, it narrows the kernel on noisy labels, just to make the scores timid.
    """
    vectors, targets, change = sample.table[sample.rows], sample.targets(), np.zeros(len(start), np.float32)
    held_out = [np.flatnonzero(sample.folds == fold) for fold in np.unique(sample.folds) if fold >= 0]
    steepest = _PULL * _STEP_SIZE  # any less, and the pull alone would overshoot
    for _ in range(_STEPS if held_out else 0):
        by_number = loss_gradient(vectors * np.sqrt(start * np.exp(change))[blocks], targets, held_out)
        slope = np.bincount(blocks, by_number) + _PULL * (change - change.mean())
        slope -= start * np.exp(change) * slope.sum() / start.sum()  # what rescaling would undo
        steepest = max(steepest, np.sqrt(np.mean(slope[start > 0] ** 2)))
        change -= _STEP_SIZE * slope / steepest
        change -= np.log(start @ np.exp(change) / start.sum())
    return start * np.exp(change)


def loss_gradient(vectors: np.ndarray, targets: np.ndarray, held_out: list[np.ndarray]) -> np.ndarray:
    """By the log weight of each column, the gradient of exact kernel ridge regression's held-out cross-entropy.

    One inverse gives the errors on every fold: with A = (kernel + ridge)⁻¹, those on f are A[f, f]⁻¹ (A targets)[f].
    """
    squared = squared_distances(vectors, vectors.T, vectors @ vectors.T)
    inverse = linalg.inv(similarity(squared) + _RIDGE * np.eye(len(vectors), dtype=vectors.dtype), check_finite=False)
    duals, left, right = inverse @ targets, [], []
    for held in held_out:
        block = linalg.lu_factor(inverse[np.ix_(held, held)])
        errors = linalg.lu_solve(block, duals[held])
        surprise = targets[held] - special.softmax(_CONFIDENCE * (targets[held] - errors), axis=1)
        left.append(inverse[:, held] @ linalg.lu_solve(block, surprise))
        right.append(inverse[:, held] @ errors - duals)
    by_distance = -_CONFIDENCE / 2 * (np.hstack(left) @ np.hstack(right).T) * np.exp(-np.sqrt(squared))
    by_distance += by_distance.T
    return by_distance.sum(axis=1) @ vectors**2 - (vectors * (by_distance @ vectors)).sum(axis=0)
