"""A user's own method runs on the same splits, is cached on its code, and reaches every interface."""

import sys
import threading

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from distributed import LocalCluster
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import edlib
from edlib import study
from edlib.cli import main
from edlib.methods import EDM, Estimator, dinov2
from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.report.execute import execute

SMALL = study.load_params("demo", methods=["ed-m"], k_max=12, k_points=[6, 12], repeats=2)
MINE = """
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestCentroid
from helpers_of_mine import roughness

class Mine(BaseEstimator):
    def fit(self, images, y):
        with open(__file__ + ".log", "a") as log:
            log.write("x")
        self.centres_ = NearestCentroid().fit(roughness(images), y)
        return self

    def predict(self, images):
        return self.centres_.predict(roughness(images)) * 1

model = Mine()
"""
HELPERS = """
import numpy as np
def roughness(images): return [[np.diff(1.0 * image, axis=axis).std() for axis in (0, 1)] for image in images]
"""


def roughness(images):
    return [[np.diff(1.0 * image, axis=axis).std() for axis in (0, 1)] for image in images]


def accuracy(data, method, params=SMALL):
    return study.evaluate(params, datasets=[data], methods={"mine": method}).accuracies("mine").mean()


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "helpers_of_mine.py").write_text(HELPERS)
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


def test_a_pipeline_gives_what_scikit_learn_gives_on_the_same_splits(textures):
    pipeline = make_pipeline(FunctionTransformer(roughness), LogisticRegression())
    results = study.evaluate(SMALL, datasets=[textures], methods={"mine": pipeline})
    assert results.table2.method.tolist() == ["ed-m", "mine"] and not hasattr(pipeline[-1], "coef_")
    X = np.array(roughness(textures.images))
    for ours, theirs in zip(results.of(method="mine").trials, results.of(method="ed-m").trials, strict=True):
        assert np.array_equal(ours.split.test, theirs.split.test)
        expected = (
            LogisticRegression().fit(X[ours.split.train], textures.labels[ours.split.train]).predict(X[ours.split.test])
        )
        assert np.unique(textures.labels)[ours.predicted[0]].tolist() == expected.tolist()


def test_an_edited_method_is_computed_again_and_an_unedited_one_is_not(textures, mine):
    params, log = SMALL.but(methods=[f"{mine}:model"]), mine.with_suffix(".py.log")

    def run():
        return study.evaluate(params, datasets=[textures]).table2.accuracy[0], len(log.read_text())

    first = run()
    assert first == run() and first[0] > 0.6 and first[1] == 2
    mine.write_text(MINE.replace("* 1", "* 0"))
    assert run() == (pytest.approx(1 / 3), 4)


def test_a_subclass_gets_its_own_score(textures):
    class NoKernel(EDM):
        def kernel(self, distance, n_dictionaries):
            distance *= 0
            return distance

    class NoScores(EDM):
        def scores(self, model, described, n_jobs):
            return 0 * super().scores(model, described, n_jobs)

    class Same(EDM):
        def fit(self, described, training):
            return super().fit(described, training)

    methods = {"no kernel": NoKernel(), "no scores": NoScores(), "same": Same(), "own C": EDM(C=100, solver="sklearn")}
    results = study.evaluate(SMALL, datasets=[textures], methods=methods)
    score = {name: results.accuracies(name).tolist() for name in results.methods}
    assert score["no kernel"] == score["no scores"] == pytest.approx([1 / 3] * 2)
    assert score["same"] == score["ed-m"] and min(score["same"]) > 0.4
    alone = study.evaluate(SMALL.but(C=100, solver="sklearn"), datasets=[textures])
    assert np.array_equal(alone.trials[0].predicted, results.of(method="own C").trials[0].predicted)
    assert len({results.how(name).title for name in score}) == len({results.how(name).colour for name in score}) == 5


def test_what_cannot_be_fingerprinted_is_not_cached(textures):
    lock, calls = threading.Lock(), iter(range(100))

    def counted(images):
        with lock:
            next(calls)
        return roughness(images)

    for _ in range(2):
        accuracy(textures, make_pipeline(FunctionTransformer(counted), LogisticRegression()))
    assert next(calls) == 2 * 2 * 2  # runs, repeats, and fit and predict


def test_a_float_descriptor_feeds_ed_m_whatever_its_units(textures):
    def slopes(unit):
        return lambda image: unit * np.abs(np.gradient(1.0 * image)).reshape(2, -1).T[::3] - 5

    scores = [accuracy(textures, EDM(descriptor=slopes(unit))) for unit in (2**-20, 2**20)]
    assert scores[0] == scores[1] > 0.6
    with pytest.raises(edlib.InputError, match="NaN"):
        accuracy(textures, EDM(descriptor=slopes(np.nan)))


def test_a_search_keeps_groups_whole_and_chance_is_seeded(textures):
    y, groups = np.arange(48) % 3, textures.groups
    search = GridSearchCV(make_pipeline(FunctionTransformer(roughness), DummyClassifier(strategy="uniform")), {})
    fitted, _ = Estimator(search).fit(textures.images, edlib.Training(y, groups, seed=7))
    assert len(fitted.cv) == 5 and not any(set(groups[fit]) & set(groups[held]) for fit, held in fitted.cv)
    assert fitted.best_estimator_[-1].random_state == 7


def test_it_reaches_a_dask_worker_that_lacks_its_files(textures, mine):
    params = SMALL.but(methods=[f"{mine}:model"])
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        remote = Evaluator(Cache(None), scheduler=cluster.scheduler_address).run(textures, params).rows
    assert remote.accuracy.tolist() == Evaluator(Cache(None)).run(textures, params).rows.accuracy.tolist()


def test_it_gets_a_page_a_line_a_row_and_a_paired_test(texture_folder, mine, tmp_path):
    (tmp_path / "p.yaml").write_text('datasets: cells\nmethods: [ed-m, "mine.py:model"]\nk_max: 6\nrepeats: 2')
    result = CliRunner().invoke(main, ["run", str(tmp_path / "p.yaml"), "--out", str(out := tmp_path / "out")])
    assert result.exit_code == 0, result.output
    assert pd.read_csv(out / "table2.csv").method.tolist() == ["ed-m", "mine.py:model"]
    assert "mine.py:model" in (out / "fig1.svg").read_text("utf-8")
    tables = BeautifulSoup((out / "index.html").read_bytes(), "html.parser").select("table")[1:]  # after Fig. 1's
    assert "mine.py:model" in tables[0].text and "mine.py:model" in tables[1].text and "ahead in" in tables[1].text
    assert "Its mistakes" in (out / "cells-mine-py-model.html").read_text("utf-8")
    assert "2 of 2 rows" in CliRunner().invoke(main, ["verify", str(out)]).output


def test_the_notebook_that_shows_it(texture_folder):
    notebook = execute("9-your-method", {"params": {"k_max": 6, "repeats": 2}, "dataset": str(texture_folder)})
    assert "HOG + SVM" in notebook.cells[-2].outputs[-1].data["text/plain"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "no file"),
        ("1 / 0", "ZeroDivisionError"),
        ("x = 1", "defines nothing called model"),
        ("model = 1", "has the type int"),
    ],
)
def test_a_bad_address_is_named(tmp_path, source, cause):
    if source:
        (tmp_path / "bad.py").write_text(source)
    with pytest.raises(edlib.InputError, match=f"bad.py:model.*{cause}"):
        study.evaluate(SMALL.but(methods=[f"{tmp_path / 'bad.py'}:model"]))


@pytest.mark.parametrize("method", [EDM(descriptor=lambda image: image), type("Mine", (EDM,), {})()])
def test_a_model_file_holds_no_method_of_a_users(textures, tmp_path, method):
    fitted = edlib.EnrichedDictionaryClassifier(method, k_max=3).fit(textures.images, textures.labels)
    with pytest.raises(edlib.InputError, match="holds no code"):
        edlib.save_model(fitted, tmp_path / "model")


def test_the_deep_baseline_uses_size_only_when_asked():
    y = np.arange(48) % 3
    described = np.hstack([np.random.default_rng(0).normal(size=(48, 50)), np.transpose([y, y])])
    right = []
    for method in (dinov2.DINOv2(), dinov2.DINOv2(with_size=True)):
        model = method.fit(described[:24], edlib.Training(y[:24]))
        right.append(np.mean(method.scores(model, described[24:], 1).argmax(axis=1) == y[24:]))
    assert right[0] < 0.6 and right[1] == 1


def test_each_file_gets_the_helper_beside_it_as_it_is_now(textures, mine, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/theirs.py").write_text(MINE)
    (tmp_path / "other/helpers_of_mine.py").write_text(
        useless := "def roughness(images): return [[i[0, 0]] for i in images]"
    )
    params = SMALL.but(methods=[f"{mine}:model", f"{tmp_path / 'other/theirs.py'}:model"])
    good, bad = study.evaluate(params, datasets=[textures]).table2.accuracy
    (tmp_path / "helpers_of_mine.py").write_text(useless)
    assert good > bad and study.evaluate(params, datasets=[textures]).table2.accuracy.tolist() == [bad, bad]


def test_images_that_are_edited_in_memory_are_evaluated_again(textures):
    data, pipeline = textures.subset(range(48)), make_pipeline(FunctionTransformer(roughness), LogisticRegression())
    before = accuracy(data, pipeline), data.digest
    data.images[:] = [data.images[i] for i in np.random.default_rng(0).permutation(48)]
    assert before[0] > 0.6 > accuracy(data, pipeline)


@pytest.mark.parametrize(
    "last",
    [StackingClassifier([("a", LogisticRegression())]), GridSearchCV(LogisticRegression(), {}, cv=GroupKFold(2))],
)
def test_pipelines_that_end_in_other_estimators(textures, last):
    assert accuracy(textures, make_pipeline(FunctionTransformer(roughness), last), SMALL.but(split="grouped")) > 0.6
