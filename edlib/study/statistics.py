"""Intervals and paired tests over splits that overlap.

Splits of one dataset share images, so their scores are not independent, and the usual t interval is too narrow.
Nadeau and Bengio (2003) widen the variance of a mean over J splits from s²/J to s²(1/J + n_test/n_train).

Repeats of a fixed split differ only in their seeds, so there the variance of sampling the test images (whole
groups, if they have them) is added to that of the seeds. The luck of the training images is then left out.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from edlib.study.results import Results

ImageScores = list[np.ndarray]  # for each split, a value for each test image
_POWER = 0.8


class Estimate(NamedTuple):
    """A mean with its 95% interval, the two-sided p of "it is zero", and how many of the n values were above 0."""

    mean: float
    low: float
    high: float
    p: float
    wins: int
    n: int
    detectable: float = np.inf  # a true mean this large would give an interval clear of zero four times in five

    def times(self, factor: float) -> "Estimate":
        """The same estimate in another unit."""
        return self._replace(**{name: factor * getattr(self, name) for name in ("mean", "low", "high", "detectable")})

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
    units = results.test_units
    totals = np.bincount(units, np.mean(scores, axis=0) - values.mean())
    sampling = np.sum(totals**2) / len(units) ** 2 * len(totals) / max(1, len(totals) - 1)
    return _t_test(values, sampling + np.var(values) / max(1, len(values) - 1), len(totals) - 1)


def minus(first: ImageScores, second: ImageScores) -> ImageScores:
    return [a - b for a, b in zip(first, second, strict=True)]


def gain(results: Results, method: str, over: str, k: int | str | None = "best") -> Estimate:
    """One dataset's paired gain in points of ordinary accuracy. `k` is as in `Results.hits`."""
    return interval(results, minus(results.hits(method, k), results.hits(over, k)))


def across(estimates: Iterable[Estimate]) -> Estimate:
    """The mean over datasets, each of which counts once. They share no images, so the usual t interval holds."""
    return estimate(np.array([each.mean for each in estimates]), overlap=0)


def sign_test(estimates: Iterable[Estimate]) -> float:
    """The two-sided p of so lopsided a count, if gains and losses were equally likely. Ties are left out.

    >>> sign_test(Estimate(mean, -9, 9, 1, 0, 1) for mean in (1, 1, 1, 1, 1, 0))
    0.0625
    """
    won = [each.mean > 0 for each in estimates if each.mean]
    return float(stats.binomtest(sum(won), len(won)).pvalue) if won else 1.0


def gain_curve(results: Results, method: str, over: str) -> dict[int | None, Estimate]:
    """One dataset's paired gain at each of `method`'s K."""
    return {K: gain(results, method, over, K) for K in results.of(method=method).trials[0].ks}


def baseline_of(results: Results) -> str:
    """The method that Fig. 1 measures the others from: the paper's baseline, if it was run."""
    return "kmeans++" if "kmeans++" in results.methods else results.methods[0]


def curves(results: Results) -> pd.DataFrame:
    """fig1.csv for one dataset: each method's accuracy at each K and its paired gain there, both with intervals."""
    baseline, rows = baseline_of(results), []
    for method in results.methods:
        own, base = results.of(method=method), results.of(method=baseline)
        for K in own.trials[0].ks:
            row: dict[str, object] = {"dataset": results.datasets[0].name, "method": method, "k": K}
            found = {"accuracy": interval(results, hits := own.hits(method, K))}
            if method != baseline:
                found["gain"] = interval(results, minus(hits, base.hits(baseline, K or "best")))
            for name, each in found.items():
                row |= dict(zip((name, f"{name}_low", f"{name}_high"), each.times(0.01), strict=False))
            rows.append(row)
    columns = [f"{name}{end}" for name in ("accuracy", "gain") for end in ("", "_low", "_high")]
    table = pd.DataFrame(rows, columns=["dataset", "method", "k", *columns]).astype({"k": "Int64"})
    return table.replace([np.inf, -np.inf], np.nan).assign(gain_over=baseline)


def _t_test(values: np.ndarray, variance: float, freedom: int) -> Estimate:
    mean, error, counts = float(values.mean()), float(np.sqrt(variance)), (int(np.sum(values > 0)), len(values))
    if freedom < 1:
        return Estimate(mean, -np.inf, np.inf, 1.0, *counts)
    margin, more = (error * float(stats.t.ppf(share, freedom)) for share in (0.975, _POWER))
    p = 2 * stats.t.sf(abs(mean) / error, freedom) if error else float(mean == 0)
    return Estimate(mean, mean - margin, mean + margin, float(p), *counts, margin + more)
