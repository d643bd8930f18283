from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.statistics import across, curves, estimate, gain, interval, overlap


def test_without_overlap_it_is_students_t():
    values = np.random.default_rng(0).normal(1, 2, 12)
    test, ours = stats.ttest_1samp(values, 0), estimate(values, 0)
    assert (ours.low, ours.high, ours.p) == pytest.approx((*test.confidence_interval(), test.pvalue))


def test_the_correction_worked_on_paper():
    # s² = 1, so the error is √(1/3 + 1); t for 2 degrees of freedom is 4.303
    assert estimate(np.array([1, 2, 3]), 1).high == pytest.approx(2 + 4.303 * (4 / 3) ** 0.5, abs=1e-3)


def test_on_a_fixed_split_repeats_do_not_shrink_the_interval(textures):
    data = replace(textures, split=np.repeat(["train", "test"], 24), default_split="fixed")
    results = Evaluator(Cache(None)).run(data, Params(methods=["kmeans"], k_max=3, repeats=1))
    by_group = np.array([0.0, 10, 20, 50])
    expected = stats.ttest_1samp(by_group, 0).confidence_interval()
    for repeats in (1, 30):
        assert interval(results, [np.repeat(by_group, 6)] * repeats)[1:3] == pytest.approx(expected)


def test_the_detectable_gain_is_found_four_times_in_five():
    rng = np.random.default_rng(0)
    detectable = np.mean([estimate(rng.normal(size=20), 0).detectable for _ in range(100)])
    found = stats.ttest_1samp(rng.normal(detectable, size=(4000, 20)), 0, axis=1).confidence_interval().low > 0
    assert found.mean() == pytest.approx(0.8, abs=0.04)


def test_across_datasets_each_counts_once():
    gains = [estimate(np.full(n, gain), 1) for n, gain in ((100, 1.0), (2, 2.0), (5, 6.0))]
    assert across(gains)[:3] == pytest.approx((3, *stats.ttest_1samp([1, 2, 6], 0).confidence_interval()))


def test_fig1s_values_are_the_rows_means_and_the_audits_intervals(textures):
    params = Params(methods=["ed-m", "kmeans++", "scspm"], k_max=6, k_points=[3, 6], repeats=4, atoms=4)
    results = Evaluator(Cache(None)).run(textures, params)
    table = curves(results).fillna({"k": 0}).set_index(["method", "k"])
    means = results.rows.fillna({"k": 0}).groupby(["method", "k"]).accuracy.mean()
    assert table.accuracy.to_dict() == pytest.approx(means.to_dict()) and overlap(results) == pytest.approx(1)
    assert table.gain["ed-m", 3] == pytest.approx(means["ed-m", 3] - means["kmeans++", 3])
    assert table.gain["scspm", 0] == pytest.approx(means["scspm", 0] - means["kmeans++"].max())
    assert 100 * table.gain_low["ed-m", 6] == pytest.approx(gain(results, "ed-m", "kmeans++", 6).low)
