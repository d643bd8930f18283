"""Intervals and paired tests over splits that overlap.

Splits of one dataset share images, so their scores are not independent, and the usual t interval is too narrow.
Nadeau and Bengio (2003) widen the variance of a mean over J splits from s²/J to s²(1/J + n_test/n_train).
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from edlib.study.results import Results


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
        return f"{mean} ({low} to {high})" if self.n > 1 else mean


def estimate(values: np.ndarray, overlap: float) -> Estimate:
    """From one value for each split. `overlap` is n_test/n_train; 0 gives the usual t interval."""
    n, mean, wins = len(values), float(np.mean(values)), int(np.sum(values > 0))
    if n < 2:
        return Estimate(mean, -np.inf, np.inf, 1.0, wins, n)
    error = float(np.sqrt(np.var(values, ddof=1) * (1 / n + overlap)))
    margin = error * stats.t.ppf(0.975, n - 1)
    p = 2 * stats.t.sf(abs(mean) / error, n - 1) if error else float(mean == 0)
    return Estimate(mean, mean - margin, mean + margin, p, wins, n)


def overlap(results: Results) -> float:
    """n_test/n_train of one dataset's splits."""
    return float(np.mean([len(trial.split.test) / len(trial.split.train) for trial in results.trials]))


def gain(results: Results, method: str, over: str, k: int | str | None = "best") -> Estimate:
    """One dataset's paired gain in points of ordinary accuracy. `k` is as in `Results.accuracies`."""
    return estimate(100 * (results.accuracies(method, k) - results.accuracies(over, k)), overlap(results))
