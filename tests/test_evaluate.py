from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

import edlib
from edlib.methods.bag_of_words import Dictionary
from edlib.methods.registry import METHODS, PAPER_METHODS, Options
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import fingerprint
from edlib.study.engine.word_counts import WordCounts
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.protocol import draw_splits, load_methods
from edlib.study.report import plots

SMALL = Params(k_max=24, k_points=[4, 12, 24], repeats=2, atoms=8, mrs_fraction=0.3)


def rows(data, params=SMALL, cache=None, n_jobs=None):
    return Evaluator(cache or Cache(None), n_jobs).run(data, params).rows.drop(columns="seconds")


@pytest.fixture
def learnt(monkeypatch):
    """The dictionaries that get learnt, warm-up aside."""
    seen, learn = [], Dictionary.learn

    def spy(dictionary, points, seed, solver):
        if len(points.rows) > 100:
            seen.append(dictionary)
        return learn(dictionary, points, seed, solver)

    monkeypatch.setattr(Dictionary, "learn", spy)
    return seen


@pytest.mark.parametrize("changes", [{}, {"C": "auto", "histogram": "counts", "k_step": 3, "split": "grouped"}])
def test_one_pass_equals_each_method_fitted_alone(textures, changes):
    params = SMALL.but(methods=list(METHODS), repeats=1, **changes)
    trials = Evaluator(Cache(None)).run(textures, params).trials
    for trial in trials:
        train, test = ([textures.images[i] for i in side] for side in (trial.split.train, trial.split.test))
        groups = textures.groups[trial.split.train] if changes else None
        for K, predicted in zip(trial.ks, trial.predicted, strict=True):
            alone = edlib.EnrichedDictionaryClassifier(trial.method, random_state=trial.split.seed)
            options = params.model_dump(include=set(alone.get_params())) | {"k_max": K or 24}
            alone.set_params(**options).fit(train, textures.labels[trial.split.train], groups)
            assert alone.predict(test).tolist() == alone.classes_[predicted].tolist(), (trial.method, K)
    assert len({row.tobytes() for trial in trials for row in trial.predicted}) > 8  # so the test can fail


def test_changing_a_test_image_changes_no_dictionary_and_no_other_prediction(textures):
    params = SMALL.but(methods=list(METHODS), repeats=1)
    (split,) = draw_splits(textures, params)

    def run(changed):
        images = list(textures.images)
        images[changed] = np.random.default_rng(0).integers(256, size=(300, 300), dtype=np.uint8)
        data, evaluator = replace(textures, images=images), Evaluator(Cache(None))
        _, job, descriptions = next(evaluator.plan(data, params, load_methods(params), [split]))
        words = WordCounts(job, descriptions.images, "fast", Cache(None))
        words.compute([Dictionary(k) for k in range(2, 9)], [], lambda share: None)
        predictions = np.vstack([trial.predicted[:, 2:] for trial in evaluator.run(data, params, [split]).trials])
        return np.vstack([words.applied[Dictionary(k)].centers for k in range(2, 9)]), predictions

    first, second, training = run(split.test[0]), run(split.test[1]), run(split.train[0])
    assert np.array_equal(first[0], second[0]) and np.array_equal(first[1], second[1])
    assert not np.array_equal(first[0], training[0])


def test_results_do_not_depend_on_threads(textures):
    pd.testing.assert_frame_equal(rows(textures, n_jobs=1), rows(textures, n_jobs=2), check_exact=True)


def test_a_16_bit_copy_scores_the_same(textures):
    deep = replace(textures, images=[image.astype(np.uint16) * 16 for image in textures.images])
    assert rows(deep).accuracy.tolist() == rows(textures).accuracy.tolist()


def test_only_new_work_is_done(textures, learnt):
    cache, start = Cache.default(), SMALL.but(methods=["ed-m"], repeats=1)
    first = Evaluator(cache).run(textures, start).rows
    assert len(learnt) == 23
    assert Evaluator(cache).run(textures, start).rows.equals(first)  # the times too: they are not a cache hit's
    rows(textures, start.but(C=10, methods=["ed-c", "pooled", "ed-mrs", "kmeans++"]), cache)
    assert len(learnt) == 23
    rows(textures, start.but(methods=["ed-m", "kmeans"]), cache)
    assert learnt[23:] == [Dictionary(k, "uniform") for k in (4, 12, 24)]
    grown = rows(textures, SMALL, cache)
    assert len(learnt) == 2 * 26
    pd.testing.assert_frame_equal(grown, rows(textures))


CHANGES = {
    "step": 4,
    "patch_size": 12,
    "scale": 0.75,
    "k_min": 4,
    "k_step": 5,
    "solver": "sklearn",
    "seed": 1,
}
CHANGES |= {"histogram": "counts", "mrs_fraction": 0.6, "C": 0.01, "inner_folds": 2, "descriptor": "keypoint"}
CHANGES |= {"atoms": 3, "sparsity": 0.7, "scspm_samples": 5, "scspm_C": 0.01, "split": "grouped", "folds": 3}
CHANGES |= {"levels": [0, 200], "channels": "grey"}


def test_no_change_of_parameter_image_or_label_gets_a_stale_result(textures):
    cache, start = Cache.default(), SMALL.but(repeats=1, methods=["pooled", "ed-mrs", "scspm"])
    rows(textures, start, cache)
    cases = [(textures, start.but(**{name: value})) for name, value in CHANGES.items()]
    cases += [(replace(textures, images=[i.T for i in textures.images]), start)]
    cases += [(replace(textures, labels=np.random.default_rng(0).permutation(textures.labels)), start)]
    for data, params in cases:
        entries = len(cache.files())
        pd.testing.assert_frame_equal(rows(data, params, cache), rows(data, params))
        assert len(cache.files()) > entries, set(map(str, params)) - set(map(str, start))


def test_damaged_entries_are_recomputed(textures):
    cache = Cache.default()
    before = rows(textures, cache=cache)
    for index, path in enumerate(cache.files()):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes([b"", content[:40], content][index % 3])
    pd.testing.assert_frame_equal(rows(textures, cache=cache), before)


def test_rows_and_table_2_follow_from_the_predictions(textures):
    results = Evaluator(Cache(None)).run(textures, SMALL.but(folds=3))
    assert len(results.rows) == 2 * (6 * 3 + 1)
    assert results.table2.method.tolist() == list(PAPER_METHODS)
    trials = results.of(method="ed-m").trials
    truth, predicted = (
        np.hstack([t.truth for t in trials[:3]]),
        np.hstack([t.predicted[0] for t in trials[:3]]),
    )
    row = results.rows.query("method == 'ed-m' and k == 4 and repeat == 0").iloc[0]
    assert len(truth) == 48 and row.accuracy == np.mean(truth == predicted)
    assert row.balanced_accuracy == pytest.approx(balanced_accuracy_score(truth, predicted))
    line = results.table2.set_index("method").loc["ed-m"]
    assert line.accuracy == pytest.approx(max(results.accuracies("ed-m", K).mean() for K in SMALL.points), abs=0.01)
    right = np.hstack([t.predicted[t.validation.argmax()] == t.truth for t in trials])
    assert line.validated_accuracy == pytest.approx(right.mean())
    seconds = results.rows.query("k == 24").groupby("method").seconds.sum()
    assert seconds["kmeans++"] < seconds["ed-m"]


def test_a_method_without_k_is_a_level_line_at_its_mean(textures):
    results = Evaluator(Cache(None)).run(textures, SMALL.but(methods=["scspm"]))
    ax = plots.fig1(results).axes[0]
    assert ax.get_xlabel() == "there is no K"
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), 100 * results.rows.accuracy.mean())


@pytest.mark.parametrize("kind", ["grouped", "random"])
def test_inner_folds_keep_groups_whole_unless_the_split_is_random(textures, kind):
    params = SMALL.but(split=kind, methods=["ed-m"])
    split, job, _ = next(
        Evaluator(Cache(None)).plan(textures, params, load_methods(params), draw_splits(textures, params))
    )
    groups = textures.groups[split.train]
    shared = [set(groups[fit]) & set(groups[held]) for fit, held in job.training.folds]
    assert len(shared) >= 4 and any(shared) == (kind == "random")


@pytest.mark.parametrize("name", METHODS)
def test_each_of_a_methods_parameters_is_in_its_key_and_no_other(name):
    def key_with(**changes):
        return fingerprint(METHODS[name].under(dict(SMALL.but(**changes))).identity())

    own = set(METHODS[name].Parameters.model_fields)
    assert set(Options.model_fields) - {"k_max"} <= set(CHANGES)
    assert {option for option, value in CHANGES.items() if key_with(**{option: value}) != key_with()} == own - {"k_max"}
