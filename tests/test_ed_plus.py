"""ED+ as a whole, on simulated cells."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edlib import ed_plus
from edlib.ed_plus import Model, learning
from edlib.errors import InputError
from edlib.methods.ed_plus import EDPlus
from edlib.stored import Stored
from edlib.study.analyses import travel
from edlib.study.analyses.disturbances import SHIFTS, junk
from edlib.training import Training

SMALL = EDPlus(ks=(8, 16))


def cell(rng, spotted):
    """A stained disc on a pale ground. One class has a dark spot at (x, y) = (29, 20)."""
    image = np.full((48, 48, 3), (235, 220, 215), np.uint8)
    cv2.circle(image, (24, 24), int(rng.integers(11, 15)), (150, 110, 190), -1)
    if spotted:
        cv2.circle(image, (29, 20), 3, (60, 20, 90), -1)
    return np.clip(cv2.GaussianBlur(image, (0, 0), 0.8) + rng.normal(0, 3, image.shape), 0, 255).astype(np.uint8)


def cells(y, seed):
    rng = np.random.default_rng(seed)
    return [cell(rng, spotted) for spotted in y]


Y = np.arange(60) % 2
TRAIN, TEST = cells(Y, 0), cells(Y, 1)
TRAINING = Training(Y, n_jobs=1, n_folds=3, true_colour=True)


@pytest.fixture(scope="module")
def model():
    return SMALL.fit(TRAIN, TRAINING)


def assert_same(one, other):
    for a, b in zip(one, other, strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("shift", SHIFTS)
def test_mild_shifts_are_survived(model, shift):
    result = model.assess([SHIFTS[shift](image) for image in TEST], 1)
    assert np.mean(result.best == Y) >= 0.95
    np.testing.assert_allclose(result.scores.sum(axis=1), 1)


def test_junk_is_unfamiliar_and_new_cells_are_not(model):
    assert model.assess(TEST, 1).unfamiliar.mean() <= 0.1
    for kind, images in junk(TEST[:20], np.random.default_rng(0)).items():
        assert model.assess(images, 1).unfamiliar.mean() >= 0.95, kind


def test_an_image_is_assessed_alike_in_any_batch(model):
    whole, order = model.assess(TEST, 1), np.random.default_rng(0).permutation(len(TEST))[:37]
    assert_same(model.assess([TEST[i] for i in order], 2), [part[order] for part in whole])
    assert_same(model.assess(TEST[41:42], 1), [part[41:42] for part in whole])
    assert model.assess([], 1).scores.shape == (0, 2)


def test_threads_and_the_cache_change_nothing(model):
    asked = []

    def remember(function, image):
        asked.append((function.func.__name__, function.keywords.get("number"), image.tobytes()))
        return function(image.copy())

    again = SMALL.fit(TRAIN, replace(TRAINING, n_jobs=2, remember=remember))
    assert_same(again.to_arrays().values(), model.to_arrays().values())
    assert len(asked) == len(set(asked)) == 5 * len(TRAIN)


def test_validation_sees_no_label_of_the_fold_that_it_assesses(model):
    folds = TRAINING.folds[:1]
    held, changed = folds[0][1], Y.copy()
    changed[held] = 1 - Y[held]
    validated, honest = SMALL.fit_and_validate(TRAIN, TRAINING, folds)
    _, misled = SMALL.fit_and_validate(TRAIN, replace(TRAINING, y=changed), folds)
    np.testing.assert_array_equal(misled.scores[held], honest.scores[held])
    assert_same(validated.to_arrays().values(), model.to_arrays().values())


def test_meaningless_labels_get_timid_probabilities():
    y = np.random.default_rng(0).permutation(Y)
    scores = SMALL.scores(SMALL.fit(cells(0 * Y, 2), replace(TRAINING, y=y)), cells(0 * Y, 3), 1)
    assert scores.max(axis=1).mean() < 0.72


def test_a_rare_class_is_found():
    y = (np.arange(100) < 3).astype(int)
    best = SMALL.fit(cells(y, 2), replace(TRAINING, y=y)).assess(TEST, 1).best
    assert best[Y == 1].mean() >= 0.9
    assert best[Y == 0].mean() <= 0.1


@pytest.mark.parametrize("n_channels", [2, 16])
def test_the_last_stain_alone_can_tell_the_class(n_channels):
    rng, y = np.random.default_rng(0), np.arange(24) % 2
    reach = np.hypot(*np.mgrid[-12:12, -12:12])
    images = [
        rng.poisson(10 + 90 * np.dstack([reach < 5] * (n_channels - 1) + [abs(reach - 7 * own) < 3])) for own in y
    ]
    images = [image.astype(np.uint8) for image in images]
    fitted = SMALL.fit(images[:12], Training(y[:12], n_jobs=1, n_folds=2))
    assert fitted.assess(images[12:], 1).best.tolist() == y[12:].tolist()


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (7, 2, 3), (5, 5, 1), (400, 390, 5)])
@pytest.mark.filterwarnings("error")
def test_two_flat_images_are_enough(shape):
    images = [np.full(shape, shade, np.uint8) for shade in (0, 255)]
    result = SMALL.fit(images, Training(np.arange(2), n_jobs=1, true_colour=shape[2:] == (3,))).assess(images, 1)
    assert result.best.tolist() == [0, 1]


@pytest.mark.filterwarnings("error")
def test_identical_images_give_even_odds():
    images = [np.zeros((4, 4), np.uint8)] * 8
    scores = SMALL.scores(SMALL.fit(images, Training(Y[:8], n_jobs=1)), images[:1], 1)
    np.testing.assert_allclose(scores, 0.5, atol=0.05)


def test_only_a_bounded_number_of_images_is_varied(monkeypatch):
    monkeypatch.setattr(learning, "_MOST_COPIES", 7)
    monkeypatch.setattr(learning, "_SAMPLE", 20)
    embedded = learning.Embedded.of(TRAIN, TRAINING, (8,))
    assert len(embedded.table) == len(TRAIN) + 7
    np.testing.assert_array_equal(embedded.table[:60], Model(embedded.embedder, None).embed(TRAIN, range(60)))


def test_stored_arrays_give_the_same_model_and_each_is_checked(model):
    arrays = model.to_arrays()
    assert_same(SMALL.restore(Stored(arrays, 2, 3)).assess(TEST[:5], 1), model.assess(TEST[:5], 1))
    for name, array in arrays.items():
        damaged = [array[None], array.astype(complex)] + ([array[:-1]] if array.ndim else [])
        for wrong in damaged + ([array * np.nan] if array.dtype.kind == "f" else []):
            with pytest.raises(ValueError, match=r"shape|NaN"):
                SMALL.restore(Stored(arrays | {name: np.asarray(wrong)}, 2, 3))


def test_predicting_loads_no_solver(model, tmp_path):
    np.savez(tmp_path / "arrays.npz", **model.to_arrays())
    code = """import sys, numpy as np
from edlib.ed_plus import Model
from edlib.stored import Stored
Model.from_arrays(Stored(dict(np.load(sys.argv[1])), 2, 3)).assess([np.zeros((9, 9, 3), np.uint8)])
assert not {"sklearn", "scipy.optimize"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "arrays.npz"], check=True)


def test_the_evidence_is_at_the_spot_and_not_in_the_corners(model):
    evidence = ed_plus.evidence_map(model, TEST[1], tiles=12, n_jobs=1)
    row, column = np.unravel_index(evidence.argmax(), evidence.shape)
    assert np.hypot(row - 20, column - 29) < 6
    assert np.abs(evidence[::47, ::47]).max() < 0.2 * evidence.max()


def test_ablation_takes_kinds_away():
    rng, y = np.random.default_rng(0), np.arange(16) % 2
    images = [(rng.integers(0, 30, (8, 8)) + 150 * own).astype(np.uint8) for own in y]  # only brightness tells
    right = {
        name: np.mean(best == y[4:])
        for name, best in ed_plus.ablation(images[:4], images[4:], Training(y[:4], n_jobs=1))
    }
    assert len(right) == 1 + 2 * (len(ed_plus.KINDS) - 1)  # grey images have no hue
    assert right["all"] == right["only colour"] == 1 > right["only layout"]


def test_the_learning_curve_rises_on_a_task_that_needs_labels():
    vectors = np.random.default_rng(0).uniform(0, 6, (600, 2)).astype(np.float32)
    y = (vectors // 2).sum(axis=1).astype(int) % 2
    counts, accuracy = ed_plus.learning_curve(vectors, y, Training(y, n_folds=3).folds)
    assert counts.tolist() == [25, 50, 100, 200, 400]
    assert accuracy[0] + 0.1 < accuracy[-1] < 1


@pytest.mark.parametrize("ks", [(), (0,), (2.5,)])
def test_bad_ks_are_refused(ks):
    with pytest.raises(InputError, match="ks"):
        EDPlus(ks)


def test_the_command_prints_a_row_for_each_shift(texture_folder, capsys):
    travel.main(["shifts", str(texture_folder), "--jobs", "1"])
    rows = capsys.readouterr().out.splitlines()[2:]
    assert [name for name, row in zip(SHIFTS, rows, strict=True) if name in row] == list(SHIFTS)
    assert float(rows[0].split()[1]) > 50
