"""Train a head. All that joins its experts is learnt from their opinions of held-out folds."""

from collections.abc import Collection

import numpy as np
from scipy import optimize

from edlib.ed_plus.embedder import Embedder
from edlib.ed_plus.familiarity import Familiarity
from edlib.ed_plus.head import Head, probabilities, votes
from edlib.ed_plus.ridge import Examples, train_expert
from edlib.threads import in_threads

_PLAIN_LANDMARKS, _HARDY_LANDMARKS = 3072, 2048
_TOTAL_VARIANCE = 1.5  # of the weighted vectors, which sets the kernel's width
_HOME = (0.75, 0.99)  # quantiles of the held-out images' distances
_COPIES_SHARE = 0.25  # in calibration, all the copies together count for this much of the originals
_USUAL_TRUST, _PULL = np.array([4.0, 3.0, 6.0]), 10.0  # a normal prior, for when labels are few
_RARE = 0.5  # a class with less than this share of the mean class's images is favoured as if it had that many
_LEAST_DISTANCE = 1e-3  # less is rounding


def train_head(examples: Examples, embedder: Embedder, kinds: Collection[str], seed: int, n_jobs: int | None) -> Head:
    """A head whose experts use only these `kinds` of descriptor."""
    used, blocks = np.isin(embedder.kinds, list(kinds)), embedder.blocks
    start = (used * _TOTAL_VARIANCE / used.sum()).astype(np.float32)[embedder.parts]
    original = examples.rows == examples.originals
    jobs = [(original, _PLAIN_LANDMARKS), (np.ones_like(original), _HARDY_LANDMARKS)]
    (plain, of_plain), (hardy, of_hardy) = in_threads(
        lambda job: train_expert(examples, job[0], blocks, start, job[1], seed), jobs, n_jobs
    )
    held = examples.folds >= 0
    home = np.quantile(of_plain.distances[held & original] if held.any() else [0.0], _HOME) + np.array(
        [0, _LEAST_DISTANCE]
    )
    weights = np.where(original, 1, _COPIES_SHARE * original.sum() / max(1, (~original).sum())) * held
    counts = np.maximum(np.bincount(examples.y[original], minlength=examples.n_classes), 1)
    trust, offsets = calibrate(votes(of_plain, of_hardy, home), examples.y, weights, counts)
    favour = np.maximum(1, _RARE * counts.mean() / counts)
    units = np.where(held, examples.folds, -1 - examples.originals)
    familiarity = Familiarity.learn(embedder, examples.table, examples.rows, original, units, seed)
    return Head(plain, hardy, home, trust, offsets, favour, familiarity)


def calibrate(
    votes: np.ndarray, y: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The trust and offsets under which `probabilities` makes the labels likeliest.

    The offsets are one multiple of the classes' log `counts`. Free ones would inflate a class that lies in a single
    group, since it is always missed when that group is held out.
    """
    each, sizes = np.arange(len(y)), np.log(counts)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        trust = _USUAL_TRUST * np.exp(values[:-1])
        errors = probabilities(votes, trust, values[-1] * sizes)
        surprise = -weights @ np.log(errors[each, y] + 1e-300)
        errors[each, y] -= 1
        errors *= weights[:, None]
        slope = np.append(trust * np.einsum("vic,ic->v", votes, errors), errors.sum(axis=0) @ sizes)
        return surprise + _PULL * values @ values / 2, slope + _PULL * values

    best = optimize.minimize(loss, np.zeros(4), jac=True, method="L-BFGS-B", bounds=[(-3, 3)] * 4).x
    return _USUAL_TRUST * np.exp(best[:-1]), best[-1] * sizes
