"""`load_results`: a report's results, with no images and no cache."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from edlib import InputError, study
from edlib.study import trials_file
from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.results import Results
from edlib.study.statistics import curves

STORED = Path(__file__).parent / "stored"
PARAMS = study.Params(methods=["kmeans++", "ed-m", "scspm"], k_max=6, k_points=[3, 6], repeats=3, atoms=4)


@pytest.mark.parametrize("changes", [{}, {"folds": 3}, {"split": "random"}, {"split": "fixed"}])
def test_every_table_and_interval_comes_back(textures, tmp_path, changes):
    images = [*textures.images[:-1], textures.images[30]]  # a copy joins two test groups
    data = replace(textures, images=images, split=np.repeat(["train", "test"], 24))
    made = Evaluator(Cache(None)).run(data, PARAMS.but(**changes))
    trials_file.write_trials(tmp_path / "trials.npz", Results(made.trials, {"fewer": made.first(1)}))
    read = study.load_results(tmp_path)
    for table in (lambda r: r.rows, lambda r: r.table2, lambda r: r.predictions, lambda r: r.confusion("ed-m"), curves):
        pd.testing.assert_frame_equal(table(read), table(made), rtol=1e-6)
    pd.testing.assert_frame_equal(read.variants["fewer"].rows, made.first(1).rows, rtol=1e-6)
    assert [read.how(name).has_k for name in read.methods] == [True, True, False]
    with pytest.raises(InputError, match="holds no images"):
        read.datasets[0].images[0]


def test_a_report_without_trials_gives_its_tables():
    results = study.load_results(STORED / "report-0.1.0")
    assert len(results.rows) == len(pd.read_csv(STORED / "report-0.1.0" / "results.csv")) and len(results.table2)
    with pytest.raises(InputError, match="only `rows` and `table2`"):
        results.accuracies("ed-m")


def test_stored_trials_give_the_table_that_they_gave():
    found, expected = study.load_results(STORED / "trials-1"), pd.read_csv(STORED / "trials-1" / "table2.csv")
    assert found.table2.method.tolist() == expected.method.tolist()
    for column in ("accuracy", "validated_accuracy", "seconds"):
        assert found.table2[column].tolist() == pytest.approx(expected[column].tolist(), abs=1e-5)


def test_bad_folders_and_files_are_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="not the folder of a report"):
        study.load_results(tmp_path)
    whole = (STORED / "trials-1" / "trials.npz").read_bytes()
    for content in (b"", whole[: len(whole) // 2], whole[:200] + bytes(200) + whole[400:]):
        (tmp_path / "trials.npz").write_bytes(content)
        with pytest.raises(InputError, match=r"trials\.npz cannot be read"):
            study.load_results(tmp_path)
    monkeypatch.setattr(trials_file, "FORMAT", 0)
    with pytest.raises(InputError, match="needs a newer edlib"):
        study.load_results(STORED / "trials-1")
