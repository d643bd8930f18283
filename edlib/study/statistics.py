"""Intervals and paired tests over splits that overlap.

Splits of one dataset share images, so their scores are not independent, and the usual t interval is too narrow.
Nadeau and Bengio (2003) widen the variance of a mean over J splits from s²/J to s²(1/J + n_test/n_train).

Repeats of a fixed split differ only in their seeds, so there the variance of sampling the test images (whole
groups, if they have them) is added to that of the seeds. The luck of the training images is then left out.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from edlib.data import split_units
from edlib.study.results import Results
from edlib.training import encode_labels

ImageScores = list[np.ndarray]  # for each split, a value for each test image


class Estimate(NamedTuple):
    """A mean with its 95% interval, the two-sided p of "it is zero", and how many of the n values were above 0."""

    mean: float
    low: float
    high: float
    p: float
    wins: int
    n: int

    def text(self, sign: str = "+", digits: int = 1) -> str:
        """
        >>> Estimate(2.04, -1.0, 5.08, 0.2, 8, 10).text()
        '+2.0 (−1.0 to +5.1)'
        """
        mean, low, high = (f"{value:{sign}z.{digits}f}".replace("-", "−") for value in self[:3])
        return f"{mean} ({low} to {high})" if np.isfinite(self.low) else mean


def estimate(values: np.ndarray, overlap: float) -> Estimate:
    """From one value for each split. `overlap` is n_test/n_train; 0 gives the usual t interval."""
    n = len(values)
    return _t_test(values, np.var(values, ddof=1) * (1 / n + overlap) if n > 1 else np.inf, n - 1)


def overlap(results: Results) -> float:
    """n_test/n_train of one dataset's splits."""
    return float(np.mean([len(trial.split.test) / len(trial.split.train) for trial in results.trials]))


def interval(results: Results, scores: ImageScores) -> Estimate:
    """The mean of a score that each test image has in each of one dataset's splits."""
    values, split = np.array([each.mean() for each in scores]), results.trials[0].split
    if split.kind != "fixed":
        return estimate(values, overlap(results))
    units = encode_labels(split_units(results.datasets[0], "fixed")[split.test])[1]
    totals = np.bincount(units, np.mean(scores, axis=0) - values.mean())
    sampling = np.sum(totals**2) / len(units) ** 2 * len(totals) / max(1, len(totals) - 1)
    return _t_test(values, sampling + np.var(values) / max(1, len(values) - 1), len(totals) - 1)


def minus(first: ImageScores, second: ImageScores) -> ImageScores:
    return [a - b for a, b in zip(first, second, strict=True)]


def gain(results: Results, method: str, over: str, k: int | str | None = "best") -> Estimate:
    """One dataset's paired gain in points of ordinary accuracy. `k` is as in `Results.hits`."""
    return interval(results, minus(results.hits(method, k), results.hits(over, k)))


def _t_test(values: np.ndarray, variance: float, freedom: int) -> Estimate:
    mean, error, counts = float(values.mean()), float(np.sqrt(variance)), (int(np.sum(values > 0)), len(values))
    if freedom < 1:
        return Estimate(mean, -np.inf, np.inf, 1.0, *counts)
    margin = error * stats.t.ppf(0.975, freedom)
    p = 2 * stats.t.sf(abs(mean) / error, freedom) if error else float(mean == 0)
    return Estimate(mean, mean - margin, mean + margin, p, *counts)
