"""Train a head. All that joins its experts is learnt from their opinions of held-out folds."""

import numpy as np
from scipy import optimize

from edlib.ed_plus.head import Head, probabilities, votes
from edlib.ed_plus.ridge import Examples, train_expert
from edlib.threads import in_threads

_PLAIN_LANDMARKS, _HARDY_LANDMARKS = 3072, 2048
_HOME = (0.75, 0.99)  # quantiles of the held-out images' distances
_FAMILIAR_SHARE = 0.99
_COPIES_SHARE = 0.25  # in calibration, all the copies together count for this much of the originals
_USUAL_TRUST, _TRUST_PULL, _OFFSET_PULL = np.array([4.0, 3.0, 6.0]), 2.0, 1.0  # normal priors, for when labels are few
_RARE_FAVOUR = 0.5  # 0 would make fewest mistakes, and 1 would give the best mean recall
_LEAST_DISTANCE = 1e-3  # less is rounding


def train_head(examples: Examples, blocks: np.ndarray, start: np.ndarray, seed: int, n_jobs: int | None) -> Head:
    """`blocks` gives the block of each number in a vector, and `start` each block's weight before learning."""
    original = examples.rows == examples.originals
    jobs = [(examples, original, _PLAIN_LANDMARKS), (examples, np.ones_like(original), _HARDY_LANDMARKS)]
    (plain, of_plain), (hardy, of_hardy) = in_threads(
        lambda job: train_expert(job[0], job[1], blocks, start, job[2], seed), jobs, n_jobs
    )
    held = examples.folds >= 0
    near, far = _quantiles(of_plain.distances[held & original], _HOME)
    home = np.array([near, far + _LEAST_DISTANCE])
    weights = np.where(original, 1, _COPIES_SHARE * original.sum() / max(1, (~original).sum())) * held
    trust, offsets = calibrate(votes(of_plain, of_hardy, home), examples.y, weights)
    favour = np.maximum(np.bincount(examples.y[original], minlength=examples.n_classes), 1) ** -_RARE_FAVOUR
    (limit,) = _quantiles(of_hardy.distances[held & original], (_FAMILIAR_SHARE,))
    return Head(plain, hardy, home, trust, offsets, favour, np.array(limit + _LEAST_DISTANCE))


def _quantiles(distances: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    return np.quantile(distances if len(distances) else [3.0], shares, method="higher").astype(np.float64)


def calibrate(votes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The trust and offsets under which `probabilities` makes the labels likeliest."""
    each = np.arange(len(y))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        change, offsets = np.split(values, [len(votes)])
        trust = _USUAL_TRUST * np.exp(change)
        errors = probabilities(votes, trust, offsets)
        surprise = -weights @ np.log(errors[each, y] + 1e-300)
        errors[each, y] -= 1
        errors *= weights[:, None]
        slope = np.hstack([trust * np.einsum("vic,ic->v", votes, errors), errors.sum(axis=0)])
        return surprise + pulls @ values**2 / 2, slope + pulls * values

    pulls = np.repeat([_TRUST_PULL, _OFFSET_PULL], [len(votes), votes.shape[2]])
    best = optimize.minimize(loss, 0 * pulls, jac=True, method="L-BFGS-B", bounds=[(-8, 8)] * len(pulls)).x
    return _USUAL_TRUST * np.exp(best[: len(votes)]), best[len(votes) :]
