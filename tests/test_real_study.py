import pytest

import edlib
from edlib import study

pytestmark = pytest.mark.real_data


def test_herlev_gives_the_expected_descriptors():
    assert sum(map(len, edlib.DenseSIFT().transform(edlib.load_dataset("herlev").images))) == 352_189


def test_herlev_scores_are_in_the_range_of_an_independent_prototype():
    params = study.load_params("paper", methods=["kmeans++", "ed-m"], k_min=10, k_step=10, k_points=[350], repeats=2)
    accuracy = study.evaluate(params).table2.set_index("method").accuracy
    assert accuracy["kmeans++"] == pytest.approx(0.428, abs=0.035)
    assert accuracy["ed-m"] == pytest.approx(0.455, abs=0.035)
