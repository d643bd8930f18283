"""Every run that a report makes beside its main one. Each has a label, which its numbers carry wherever they appear."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from edlib.data import Dataset, load_dataset
from edlib.errors import InputError
from edlib.methods import dinov2
from edlib.methods.base import Method
from edlib.study.analyses.pyramids import FlatScSPM, PyramidEDM
from edlib.study.params import Params
from edlib.study.protocol import draw_splits, split_kind
from edlib.study.results import Results, Trial

REPEATS, FEW_REPEATS = 10, 5
_THINNED = 35  # about this many sizes stand for all of them

# The audit's readings of what the paper leaves open. Each changes one thing.
OURS, GROUPED = "our reading", "groups kept whole"
PATCH_SIZES = {f"patches of {size} px": {"patch_size": size} for size in (32, 48)}
LARGEST_PATCHES = list(PATCH_SIZES)[-1]
READINGS: dict[str, dict[str, Any]] = {
    OURS: {},
    **PATCH_SIZES,
    "keypoint SIFT": {"descriptor": "keypoint"},
    **{f"a patch every {step} px": {"step": step} for step in (4, 16)},
    "raw counts": {"histogram": "counts"},
    **{f"C = {C}": {"C": C} for C in (0.1, 10, 100)},
    "C tuned on training images": {"C": "auto"},
}
WITH_PYRAMID = {"kmeans++": "kmeans++-pyramid", "ed-m": "ed-m-pyramid", "scspm": "scspm"}
WITHOUT_PYRAMID = {"kmeans++": "kmeans++", "ed-m": "ed-m", "scspm": "scspm-flat"}
SAMPLES = {f"a sample of {n} dictionaries": n for n in (2, 5, 10, 20, 35)}
ONE_SIZE, AS_ED_C, AS_ED_M = "one size against many", "ED-C, thinned", "ED-M with C times n, thinned"
GROUPED_ED_PLUS, DEEP, DEEP_GROUPED = "ED+, groups kept whole", "DINOv2", "DINOv2, groups kept whole"
SOLVERS = {solver: f"solver {solver}, a few small k" for solver in ("sklearn", "auto", "fast")}
ABLATION = "ED+ by kind of descriptor"


class Variant(NamedTuple):
    label: str
    data: Dataset
    params: Params
    more: Mapping[str, Method] = {}


def thinned(params: Params) -> Params:
    """Fewer repeats, and every tenth k at the paper's size. All the points K stay: k-means++ needs its best one."""
    stride = max(1, params.points[-1] // _THINNED)
    points = [K for K in params.points if stride <= K]
    return params.but(repeats=min(REPEATS, params.repeats), k_min=max(2, stride), k_step=stride, k_points=points)


def judged(datasets: list[Dataset]) -> list[Dataset]:
    """Simulated images count in no verdict. Only a study that has no others analyses them, as a demonstration."""
    return [data for data in datasets if not data.simulated] or datasets


def ignores_groups(data: Dataset, params: Params) -> bool:
    """Whether the study splits at random, although it could keep groups whole."""
    if data.groups is None or split_kind(data, params) != "random":
        return False
    try:
        draw_splits(data, params.but(split="grouped"))
    except InputError:  # a class may lie in one group, which is the very reason to choose a random split
        return False
    return True


def of_the_audit(datasets: list[Dataset], params: Params) -> Iterator[Variant]:
    """The first dataset gets every reading, the second the patch sizes and pyramids, and all the rest of the audit."""
    datasets, K = judged(datasets), params.points[-1]
    thin, first = thinned(params).but(methods=list(WITH_PYRAMID)), datasets[0]
    pyramids = {
        "kmeans++-pyramid": PyramidEDM(k_min=K, k_max=K, title="k-means++ with a pyramid"),
        "ed-m-pyramid": PyramidEDM(k_max=K, title="ED-M with a pyramid"),
        "scspm-flat": FlatScSPM(title="ScSPM without its pyramid"),
    }
    for label, changes in READINGS.items():
        if label not in (OURS, *PATCH_SIZES):
            yield Variant(label, first, thin.but(**changes))
            continue
        for data, repeats in zip(datasets, (REPEATS, FEW_REPEATS), strict=False):
            yield Variant(label, data, thin.but(**changes, repeats=min(repeats, thin.repeats)), pyramids)
    if ignores_groups(first, params):
        yield Variant(GROUPED, first, thin.but(split="grouped"))

    at_K, n_all = thin.but(k_points=[K]), len(params.ks(K))
    C = 1 if params.C == "auto" else params.C
    yield Variant(AS_ED_C, first, at_K.but(methods=["ed-c"], C=C))
    yield Variant(AS_ED_M, first, at_K.but(methods=["ed-m"], C=C * len(thin.ks(K))))
    sampled = params.but(methods=["ed-mrs"], repeats=thin.repeats, k_points=[K])
    for data in datasets:
        yield Variant(ONE_SIZE, data, at_K.but(methods=["kmeans++", "one-k", "ed-m"]))
        for label, n in SAMPLES.items():
            if n < n_all:
                yield Variant(label, data, sampled.but(mrs_fraction=n / n_all))


def of_ed_plus(datasets: list[Dataset], params: Params) -> Iterator[Variant]:
    """ED+ sees colour, which can give away the slide. So where the study's split ignores groups, it gets another."""
    for data in datasets:
        if ignores_groups(data, params):
            yield Variant(GROUPED_ED_PLUS, data, params.but(methods=["ed-plus"], split="grouped"))


def of_the_deep_baseline(datasets: list[Dataset], params: Params) -> Iterator[Variant]:
    """On ED+'s splits, and at the resolution of the files."""
    for data in judged(datasets) if dinov2.installed() else ():
        native = data if data.read_scale == 1 else load_dataset(data.name, native=True)
        if ignores_groups(data, params):
            yield Variant(DEEP_GROUPED, native, params.but(methods=["dinov2", "dinov2-size"], split="grouped"))
        else:
            yield Variant(DEEP, native, params.but(methods=["dinov2"]))


def beside_ed_plus(results: Results, dataset: str) -> list[Results]:
    """ED+'s runs on one dataset, each with the methods that had its splits. The first is the one to quote."""

    def trials(*labels: str) -> list[Trial]:
        return [
            trial
            for label in labels
            if label in results.variants
            for trial in results.variants[label].of(dataset).trials
        ]

    regrouped = [Results(trials(GROUPED_ED_PLUS, DEEP_GROUPED))] if trials(GROUPED_ED_PLUS) else []
    return [*regrouped, Results(results.of(dataset).trials + trials(DEEP))]


def of_the_solvers(datasets: list[Dataset], params: Params) -> Iterator[Variant]:
    """ED-M on a few small k, where scikit-learn's KMeans can be afforded."""
    top = min(80, params.k_max)
    few = params.but(methods=["ed-m"], k_points=[top], k_max=top, k_min=max(2, top // 4), k_step=max(1, 3 * top // 8))
    for solver, label in SOLVERS.items():
        yield Variant(label, datasets[0], few.but(solver=solver, repeats=min(REPEATS, params.repeats)))
