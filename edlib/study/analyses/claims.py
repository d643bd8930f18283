"""The paper's claims, and the rules that turn results into verdicts. docs/analysis.md gives them in words."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from edlib.data import Dataset
from edlib.data.listing import USERS_CREDIT
from edlib.study.results import Results
from edlib.study.statistics import Estimate, across, estimate, gain, gain_curve, interval, minus

# ED-M's gains in percent, as the paper's abstract gives them. Its tables are lost.
_PAPER_GAINS = {
    "herlev": {"kmeans": 8.5, "kmeans++": 8.5, "scspm": 6.1},
    "snphep2": {"kmeans": 12.5, "kmeans++": 12.5, "scspm": 8.9},
}
SUPPORTED, INCONCLUSIVE, CONTRADICTED = "supported", "inconclusive", "contradicted"
MEASURES = ("one-vs-rest points", "one-vs-rest, relative (%)", "accuracy points", "accuracy, relative (%)")
FEWEST_DATASETS = 3  # for a test whose unit is the dataset
LEVEL = 0.05


def reported(data: Dataset) -> dict[str, float]:
    """The paper's gains on this dataset, by baseline. A user's folder of the same name is not the paper's."""
    return {} if data.credit == USERS_CREDIT else _PAPER_GAINS.get(data.name, {})


def direction(measured: Estimate) -> str:
    """The verdict on "it is above zero"."""
    return SUPPORTED if measured.low > 0 else CONTRADICTED if measured.high < 0 else INCONCLUSIVE


def size(measured: Estimate, claimed: float) -> str:
    """The verdict on "it is as large as `claimed`". An interval that holds both that and zero decides nothing."""
    return CONTRADICTED if measured.high < claimed else direction(measured)


def in_each_measure(measured: Estimate, baseline: float, n_classes: int) -> dict[str, Estimate]:
    """A gain in accuracy points in each of the MEASURES. `baseline` is the accuracy gained over, from 0 to 1."""
    shrink = 2 / n_classes
    factors = shrink, shrink / (1 - shrink * (1 - baseline)), 1, 1 / max(baseline, 1e-9)
    return {name: measured.times(factor) for name, factor in zip(MEASURES, factors, strict=True)}


def measures(results: Results, method: str, over: str, k: int | str | None = "best") -> dict[str, Estimate]:
    """One dataset's gain, in each of the MEASURES."""
    n_classes = len(set(results.datasets[0].labels))
    return in_each_measure(gain(results, method, over, k), results.accuracies(over, k).mean(), n_classes)


def pooled_loses_ground(results: Results) -> Estimate:
    """How much k-means++ gains on the pooled dictionary between the smallest K and the largest."""
    ks = results.of(method="pooled").trials[0].ks
    first, last = (minus(results.hits("kmeans++", K), results.hits("pooled", K)) for K in (ks[0], ks[-1]))
    return interval(results, minus(last, first))


def log_time_ratio(results: Results, slow: str, fast: str) -> Estimate:
    """The logarithm of one method's time over another's, at the largest K."""
    longer, shorter = (np.array([t.seconds[-1].sum() for t in results.of(method=m).trials]) for m in (slow, fast))
    logs, of_the_means = np.log(longer / shorter), np.log(longer.mean() / shorter.mean())
    return estimate(logs - logs.mean() + of_the_means, overlap=0)  # centred there, to agree with the tables of times


class Claim(NamedTuple):
    """It holds if what `measure` finds on a dataset is above zero."""

    text: str
    measure: Callable[[Results], Estimate]
    of_time: bool = False


class Passage(NamedTuple):
    """Words of the paper, and the claims that they make."""

    quote: str
    where: str
    claims: list[Claim]


_TITLES = {"kmeans": "k-means", "kmeans++": "k-means++", "pooled": "pooled [11]", "scspm": "ScSPM"}


def _beats(method: str, *others: str) -> list[Claim]:
    return [
        Claim(f"{method.upper()} beats {_TITLES.get(other, other.upper())}", partial(gain, method=method, over=other))
        for other in others
    ]


PASSAGES = [
    Passage(
        "outperforms popular methods … compared to k-means/k-means++ dictionary learning and … sparse coding",
        "abstract",
        _beats("ed-m", "kmeans++", "kmeans", "scspm"),
    ),
    Passage(
        "the accuracy rate of the BoF model using our ED-M are larger than that of the model using other methods",
        "section 4.4",
        _beats("ed-m", "pooled", "ed-c"),
    ),
    Passage(
        "The improvements of the proposed ED-M and ED-C over sparse coding and k-means",
        "section 4.4",
        _beats("ed-c", "kmeans", "scspm"),
    ),
    Passage(
        "this method for concatenation performs much better than the method in [4]",
        "section 1",
        _beats("ed-c", "pooled"),
    ),
    Passage(
        "our ED-MRS method … outperforms the BoF model using other methods except for the ED-M and the ED-C",
        "section 4.4",
        [*_beats("ed-mrs", "kmeans", "kmeans++", "pooled", "scspm"), *_beats("ed-c", "ed-mrs")],
    ),
    Passage(
        "a significant speedup can be acheived with ED-MRS with some reasonable performance decrease",
        "section 3.5",
        [
            Claim("ED-MRS is faster than ED-M", partial(log_time_ratio, slow="ed-m", fast="ed-mrs"), of_time=True),
            *_beats("ed-m", "ed-mrs"),
        ],
    ),
    Passage(
        "a computational cost which makes our methods slower than traditional k-means",
        "section 4.4",
        [Claim("ED-M is slower than k-means", partial(log_time_ratio, slow="ed-m", fast="kmeans"), of_time=True)],
    ),
    Passage(
        "the method makes the curse of dimensionality a bigger problem when k for k-means++ is relatively large",
        "section 2",
        [Claim("pooled [11] loses ground to k-means++ as K grows", pooled_loses_ground)],
    ),
]


def at_every_k(results: Results, others: tuple[str, ...]) -> tuple[str, int]:
    """The verdict on "ED-M is ahead of all `others` at every K", and the number of K at which its mean is.

    Support needs every gain. One loss would contradict it, so a loss must survive Bonferroni's correction.
    """
    gains = [list(gain_curve(results, "ed-m", other).values()) for other in others]
    every = [each for curve in gains for each in curve]
    ahead = sum(all(each.mean > 0 for each in at_K) for at_K in zip(*gains, strict=True))
    if any(each.mean < 0 and each.p < LEVEL / len(every) for each in every):
        return CONTRADICTED, ahead
    return SUPPORTED if all(each.low > 0 for each in every) else INCONCLUSIVE, ahead


def many_beat_one(parts: list[Results]) -> tuple[str, dict[str, Estimate]]:
    """The study's main test, on each real dataset's results: ED-M over k-means++, under three rules for K.

    The verdict must hold under all three. The first is the paper's, which picks K on the test images.
    """
    rules = {"best K": "best", "largest K": None, "validated K": "validated"}
    found = {name: across(gain(part, "ed-m", "kmeans++", k) for part in parts) for name, k in rules.items()}
    verdicts = set(map(direction, found.values()))
    return verdicts.pop() if len(verdicts) == 1 else INCONCLUSIVE, found
