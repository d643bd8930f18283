from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from edlib.study.analyses.claims import claims, in_paper_points, verdict
from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.results import Results
from edlib.study.statistics import Estimate, estimate, interval, overlap


def test_without_overlap_it_is_students_t():
    values = np.random.default_rng(0).normal(1, 2, 12)
    test, ours = stats.ttest_1samp(values, 0), estimate(values, 0)
    assert (ours.low, ours.high, ours.p) == pytest.approx((*test.confidence_interval(), test.pvalue))


def test_the_correction_worked_on_paper():
    # s² = 1, so the error is √(1/3 + 1); t for 2 degrees of freedom is 4.303
    assert estimate(np.array([1, 2, 3]), 1).high == pytest.approx(2 + 4.303 * (4 / 3) ** 0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(1, 9, "reproduced"), (9, 12, "reproduced"), (1, 5, "smaller"), (-1, 9, "not reproduced")],
)
def test_verdicts(low, high, expected):
    assert verdict(Estimate((low + high) / 2, low, high, 0.5, 1, 2), 8.5) == expected


def test_seven_ordinary_points_are_two_of_the_papers_on_seven_classes():
    assert in_paper_points(Estimate(7, 0, 14, 0.5, 1, 2), 7)[:3] == (2, 0, 4)


def test_claims_follow_the_predictions(textures):
    results = Evaluator(Cache(None)).run(textures, Params(k_max=6, k_points=[3, 6], repeats=4, folds=3, atoms=4))
    assert overlap(results) == pytest.approx(0.5)
    for trial in results.trials:
        trial.predicted[:] = trial.truth if trial.method == "ed-m" else 0
    found = claims(results).set_index("claim").verdict
    assert found["ED-M beats k-means++"] == found["ED-M's mean curve is highest at every K"] == "reproduced"
    assert found["ED-C beats ED-MRS"] == "not reproduced"
    for trial in results.of(method="ed-c").trials:
        trial.predicted[0] = trial.truth
    tied = claims(Results(results.trials)).set_index("claim").loc["ED-M's mean curve is highest at every K"]
    assert (tied.verdict, tied["holds in"]) == ("not reproduced", "1 of 2 values of K; 2 leaving aside ED-C and ED-MRS")


def test_on_a_fixed_split_repeats_do_not_shrink_the_interval(textures):
    data = replace(textures, split=np.repeat(["train", "test"], 24), default_split="fixed")
    results = Evaluator(Cache(None)).run(data, Params(methods=["kmeans"], k_max=3, repeats=1))
    by_group = np.array([0.0, 10, 20, 50])
    expected = stats.ttest_1samp(by_group, 0).confidence_interval()
    for repeats in (1, 30):
        assert interval(results, [np.repeat(by_group, 6)] * repeats)[1:3] == pytest.approx(expected)


def test_one_split_gives_no_verdict():
    assert verdict(estimate(np.array([5.0]), 1)) == "not testable here"
