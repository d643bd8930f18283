"""What the audit's extra runs show. Each function takes a study's results, with their `variants`."""

import numpy as np
import pandas as pd

from edlib.study.analyses import variants
from edlib.study.analyses.claims import FEWEST_DATASETS, measures
from edlib.study.analyses.variants import LARGEST_PATCHES, OURS, PATCH_SIZES, WITH_PYRAMID, WITHOUT_PYRAMID
from edlib.study.results import Results
from edlib.study.statistics import Estimate, across, gain, interval, minus

ENOUGH = 0.5  # points: a sample of dictionaries that loses less suffices


def judged(results: Results) -> list[Results]:
    """The results of each dataset that counts."""
    return [results.of(data.name) for data in variants.judged(results.datasets)]


def overall(estimates: list[Estimate]) -> Estimate:
    """Across the datasets if there are enough, and otherwise the first one's own."""
    return across(estimates) if len(estimates) >= FEWEST_DATASETS else estimates[0]


def readings(results: Results, over: str) -> dict[str, dict[str, Estimate]]:
    """On the first dataset, thinned ED-M's gain in each measure under each reading of the paper."""
    name, found = judged(results)[0].datasets[0].name, {}
    for label in filter(results.variants.get, [*variants.READINGS, variants.GROUPED]):
        part = results.variants[label].of(name)
        found[label] = measures(part, "ed-m", over)
        if label in (OURS, *PATCH_SIZES):
            start = "" if label == OURS else f"{label}, "
            found[f"{start}pyramid for both"] = measures(part, WITH_PYRAMID["ed-m"], WITH_PYRAMID[over], k=None)
            if WITHOUT_PYRAMID[over] != over:
                found[f"{start}pyramid for neither"] = measures(part, "ed-m", WITHOUT_PYRAMID[over], k=None)
    return found


def layouts(results: Results, dataset: str) -> pd.DataFrame:
    """Accuracy in % at the largest K, for each patch size and method, without and with a pyramid."""
    parts = {label: results.variants[label].of(dataset) for label in (OURS, *PATCH_SIZES)}
    return pd.DataFrame(
        {
            "patches": label,
            "method": method,
            "without": 100 * part.accuracies(WITHOUT_PYRAMID[method]).mean(),
            "with": 100 * part.accuracies(WITH_PYRAMID[method]).mean(),
        }
        for label, part in parts.items()
        for method in WITH_PYRAMID
    )


def scspm_leads(results: Results, dataset: str) -> dict[str, Estimate]:
    """ScSPM's lead over thinned ED-M at the largest K, by which of them has a pyramid."""
    part = results.variants[OURS].of(dataset)
    pairs = {"own": ("scspm", "ed-m"), "neither": ("scspm-flat", "ed-m"), "both": ("scspm", WITH_PYRAMID["ed-m"])}
    return {name: gain(part, *pair, None) for name, pair in pairs.items()}


def from_the_pyramid(results: Results, dataset: str) -> Estimate:
    """What ScSPM gains from its pyramid."""
    return gain(results.variants[OURS].of(dataset), "scspm", "scspm-flat")


def from_larger_patches(results: Results, dataset: str) -> Estimate:
    """What thinned ED-M gains from the largest patches, at the largest K."""
    small, large = (results.variants[label].of(dataset) for label in (OURS, LARGEST_PATCHES))
    return interval(small, minus(large.hits("ed-m"), small.hits("ed-m")))


def number_and_range(results: Results) -> tuple[list[Estimate], list[Estimate]]:
    """For each dataset, the gain from one dictionary to many of one size, and from those to many sizes."""
    parts = results.variants[variants.ONE_SIZE].by_dataset()
    return [gain(part, "one-k", "kmeans++") for part in parts], [gain(part, "ed-m", "one-k") for part in parts]


def sample_losses(results: Results) -> dict[int, list[Estimate]]:
    """By the size of a random sample of ED-M's dictionaries, its difference from all of them on each dataset."""
    found: dict[int, list[Estimate]] = {}
    for label in filter(results.variants.get, variants.SAMPLES):
        for part in results.variants[label].by_dataset():
            whole = results.of(part.datasets[0].name, "ed-m").first(part.repeats)
            loss = interval(part, minus(part.hits("ed-mrs"), whole.hits("ed-m")))
            found.setdefault(variants.SAMPLES[label], []).append(loss)
    return found


def ed_c_agreement(results: Results) -> np.ndarray:
    """For each prediction of ED-C, whether ED-M with C times the number of dictionaries makes the same."""
    ed_c, ed_m = (results.variants[label].trials for label in (variants.AS_ED_C, variants.AS_ED_M))
    return np.hstack([a.predicted[0] == b.predicted[0] for a, b in zip(ed_c, ed_m, strict=True)])
