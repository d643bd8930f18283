"""The paper's claims about Herlev, each beside our measurement, with a verdict that follows from the numbers."""

import numpy as np
import pandas as pd

from edlib.study.results import Results
from edlib.study.statistics import Estimate, estimate, gain, interval, minus

# ED-M's gains in percent, as the paper's abstract gives them. Its tables are lost.
PAPER_GAINS = {
    "herlev": {"kmeans": 8.5, "kmeans++": 8.5, "scspm": 6.1},
    "snphep2": {"kmeans": 12.5, "kmeans++": 12.5, "scspm": 8.9},
}
REPRODUCED, SMALLER, NOT_REPRODUCED, UNTESTABLE = "reproduced", "smaller", "not reproduced", "not testable here"


def verdict(measured: Estimate, claimed: float = 0) -> str:
    """Reproduced if the interval is above zero and reaches the claim; smaller if it stops short of the claim."""
    if not np.isfinite(measured.low):
        return UNTESTABLE
    if measured.low <= 0:
        return NOT_REPRODUCED
    return REPRODUCED if measured.high >= claimed else SMALLER


def in_paper_points(measured: Estimate, n_classes: int) -> Estimate:
    """A gain in ordinary accuracy as a gain in the paper's, which is 2/l times as large."""
    mean, low, high = (value * 2 / n_classes for value in measured[:3])
    return measured._replace(mean=mean, low=low, high=high)


def claims(results: Results) -> pd.DataFrame:
    """A row for each claim, from one dataset's results for the paper's seven methods."""
    data, ks = results.datasets[0], results.of(method="ed-m").trials[0].ks
    figures, n_classes = PAPER_GAINS.get(data.name, {}), len(set(data.labels))
    rows = []

    def add(claim: str, measured: Estimate, claimed: float = 0) -> None:
        paper = in_paper_points(measured, n_classes)
        rows.append(
            {
                "claim": claim,
                "paper": f"+{claimed}" if claimed else "no figure",
                "verdict": verdict(paper, claimed),
                "paper's points": paper.text(digits=2),
                "ordinary points": measured.text(),
                "holds in": f"{measured.wins} of {measured.n} runs",
                "p": f"{measured.p:.3f}" if measured.p >= 0.001 else "< 0.001",
            }
        )

    def add_other(claim: str, holds: bool, evidence: str) -> None:
        outcome = REPRODUCED if holds else NOT_REPRODUCED
        rows.append({"claim": claim, "paper": "no figure", "verdict": outcome, "holds in": evidence})

    pairs = [("ed-m", other) for other in ("kmeans", "kmeans++", "scspm", "pooled", "ed-c")]
    pairs += [("ed-c", "pooled"), ("ed-c", "ed-mrs")]
    pairs += [("ed-mrs", other) for other in ("kmeans++", "pooled", "scspm")]
    for method, other in pairs:
        claimed = figures.get(other, 0) if method == "ed-m" else 0
        add(f"{results.how(method).title} beats {results.how(other).title}", gain(results, method, other), claimed)
    add("ED-MRS pays in accuracy (ED-M beats it)", gain(results, "ed-m", "ed-mrs"))
    first, last = (minus(results.hits("kmeans++", K), results.hits("pooled", K)) for K in (ks[0], ks[-1]))
    add(f"pooled [11] loses ground to k-means++ from K = {ks[0]} to {ks[-1]}", interval(results, minus(last, first)))

    curves = results.rows.pivot_table("accuracy", "k", "method")
    leads = curves.rsub(curves["ed-m"], axis=0) > 0
    of_baselines = leads[["kmeans", "kmeans++", "pooled"]].all(axis=1)
    of_all = of_baselines & leads["ed-c"] & leads["ed-mrs"]
    evidence = f"{of_all.sum()} of {len(ks)} values of K; {of_baselines.sum()} leaving aside ED-C and ED-MRS"
    add_other("ED-M's mean curve is highest at every K", of_all.all(), evidence)
    faster = speed_up(results)
    add_other(
        f"ED-MRS is faster than ED-M: {faster.text('')} times",
        (faster.low if faster.n > 1 else faster.mean) > 1,
        f"K = {ks[-1]}",
    )
    return pd.DataFrame(rows)


def speed_up(results: Results) -> Estimate:
    """ED-M's time over ED-MRS's at the largest K, describing the images included."""
    slow, fast = (np.array([t.seconds[-1].sum() for t in results.of(method=m).trials]) for m in ("ed-m", "ed-mrs"))
    return estimate(slow / fast, overlap=0)
