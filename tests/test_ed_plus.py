import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import special
from sklearn.metrics.pairwise import additive_chi2_kernel, euclidean_distances

from edlib import timing
from edlib.ed_plus.first import appearance
from edlib.ed_plus.first import model as ed_plus
from edlib.ed_plus.first.model import KINDS, KS, EDPlus, ablation, evidence_map
from edlib.ed_plus.first.zones import main_blob, zone_map
from edlib.methods.base import Training
from edlib.options import Options
from edlib.study.analyses import deep
from edlib.study.results import Split

OPTIONS = Options()
METHOD = EDPlus()


def cell(rng, speckled=False, centre=(20, 20), radius=9):
    """A dark disc on a pale ground, with or without speckles in its top left corner."""
    image = cv2.circle(np.full((40, 40, 3), (210, 190, 200), np.uint8), centre, radius, (90, 50, 130), -1)
    noisy = image + rng.normal(0, 2, image.shape)
    if speckled:
        noisy[:10, :10] += rng.normal(0, 20, (10, 10, 3))
    return np.clip(noisy, 0, 255).astype(np.uint8)


def cells(n, seed):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    return [cell(rng, label) for label in y], y


def describe(images, n_jobs=1):
    return METHOD.describe(images, OPTIONS, n_jobs)


def training(y, n_jobs=1):
    return Training(np.asarray(y), None, OPTIONS, 0, n_jobs)


@pytest.fixture(scope="module")
def known():
    images, y = cells(16, seed=0)
    return describe(images), y


@pytest.fixture(scope="module")
def model(known):
    return METHOD.fit(known[0], training(known[1]))


@pytest.mark.parametrize("ink, ground", [(60, 200), (120, 10)])
@pytest.mark.parametrize("side", [28, 100, 400])
def test_finds_a_dark_or_bright_blob_off_centre_at_any_size(ink, ground, side):
    disc = cv2.circle(np.zeros((side, side), np.uint8), (side // 3, 2 * side // 3), side // 5, 1, -1) > 0
    noise = np.random.default_rng(0).integers(0, 6, disc.shape)
    blob = main_blob((np.where(disc, ink, ground) + noise).astype(np.uint8))
    assert (blob & disc).sum() / (blob | disc).sum() > 0.8


def test_zones_are_rings_in_radii_of_the_blob():
    distance = np.hypot(*np.mgrid[-100:101, -100:101]) / 40 - 1
    assert np.mean(zone_map(distance < 0) == np.digitize(distance, [-0.2, 0.1, 0.7])) > 0.97


@pytest.mark.parametrize("turn", [np.rot90, np.fliplr])
def test_descriptors_ignore_turns_and_flips(turn):
    image = cell(np.random.default_rng(0), speckled=True, centre=(24, 17))[:, 4:]
    before, after = describe([image, turn(image)])
    source = turn(np.arange(image[..., 0].size).reshape(image.shape[:2])).ravel()[after["pixel"]]
    _, first, second = np.intersect1d(before["pixel"], source, return_indices=True)
    assert len(first) > 1000
    assert np.mean(before["zone"][first] == after["zone"][second]) > 0.98
    np.testing.assert_allclose(before["size"], after["size"], atol=0.02)
    for kind in KINDS.keys() - {"size"}:
        assert np.abs(before[kind][first].astype(int) - after[kind][second]).max() <= 1


def test_points_are_capped_in_each_zone():
    image = cv2.resize(cell(np.random.default_rng(0)), (300, 300))
    assert np.bincount(appearance.describe(image)["zone"]).tolist() == [appearance.POINTS_PER_ZONE] * 4


def test_kernel_matches_its_definition(known, model):
    weights, codebooks = ed_plus._part(model, "weights"), ed_plus._part(model, "codebook")
    described = known[0][:3]
    sizes = np.array([image["size"] for image in described]) / codebooks["size"][1]
    distance = weights["size"] * euclidean_distances(sizes)
    for kind in KINDS.keys() - {"size"}:
        for words in np.split(codebooks[kind].astype(float), np.cumsum(KS)[:-1]):
            found = [euclidean_distances(image[kind], words, squared=True).argmin(1) for image in described]
            for region, weight in zip([[0], [1], [2], [3], [0, 1, 2, 3]], weights[kind], strict=True):
                inside = [w[np.isin(image["zone"], region)] for w, image in zip(found, described, strict=True)]
                histograms = [np.bincount(w, minlength=len(words)) / len(w) for w in inside]
                distance -= weight * additive_chi2_kernel(histograms) / len(KS)
    features = ed_plus._encode(codebooks, described, 1)
    for other in (None, features):
        np.testing.assert_allclose(ed_plus._kernel(weights, features, other, 1), np.exp(-distance), atol=1e-5)


def test_weight_gradient_matches_refitting_each_fold():
    rng = np.random.default_rng(0)
    distances = np.array([euclidean_distances(rng.random((18, 2))) for _ in range(3)])
    y, held_out, weights = np.arange(18) % 3, np.split(rng.permutation(18), 3), rng.random(3)
    targets = np.eye(3)[y] - 1 / 3

    def loss(weights):
        kernel, total = np.exp(-np.tensordot(weights, distances, 1)), 0
        for held in held_out:
            fit = np.setdiff1d(range(18), held)
            duals = np.linalg.solve(kernel[np.ix_(fit, fit)] + ed_plus._RIDGE * np.eye(12), targets[fit])
            logits = ed_plus._CONFIDENCE * kernel[np.ix_(held, fit)] @ duals
            total -= special.log_softmax(logits, axis=1)[range(6), y[held]].sum()
        return total

    slopes = [(loss(weights * step) - loss(weights / step)) / 2e-5 for step in np.exp(1e-5 * np.eye(3))]
    np.testing.assert_allclose(ed_plus._loss_gradient(weights, distances, y, held_out), slopes, rtol=1e-5)


@pytest.mark.parametrize("cap", [1000, 30])
def test_weights_favour_the_zone_that_tells_the_classes_apart(cap, monkeypatch):
    monkeypatch.setattr(ed_plus, "_WEIGHING_IMAGES", cap)
    y = np.arange(60) % 2
    counts = np.random.default_rng(0).poisson(5, (60, 4, 8))
    counts[:, 2, 0] += 15 * y
    assert ed_plus._channel_weights({"colour": counts}, training(y))["colour"][:4].argmax() == 2


def test_a_saved_model_labels_new_images_alone_or_together(model):
    file = io.BytesIO()
    np.savez(file, **model)
    file.seek(0)
    loaded = dict(np.load(file, allow_pickle=False))
    images, y = cells(6, seed=1)
    scores = METHOD.scores(loaded, describe(images), OPTIONS, 1)
    assert scores.argmax(axis=1).tolist() == y.tolist()
    np.testing.assert_allclose(METHOD.scores(model, describe(images[3:4]), OPTIONS, 1), scores[3:4])


def test_threads_and_batches_change_nothing(known, model, monkeypatch):
    monkeypatch.setattr(ed_plus, "_BATCH", 3)
    with timing.stopwatch() as seconds:
        again = METHOD.fit(describe(cells(16, seed=0)[0], n_jobs=3), training(known[1], n_jobs=3))
    np.testing.assert_equal(again, model)
    assert set(seconds) == {"learn", "encode", "kernel", "svm"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("planes", [(), (3,)])
@pytest.mark.parametrize("y", [[0, 1], [0, 1, 2, 2]])
@pytest.mark.parametrize("alike", [False, True])
def test_flat_tiny_and_few_images(planes, y, alike):
    rng = np.random.default_rng(0)
    images = [np.zeros((1, 1, *planes), np.uint8), np.full((30, 30, *planes), 255, np.uint8)]
    images += [rng.integers(0, 256, (*shape, *planes), np.uint8) for shape in [(1, 200), (2, 2), (9, 1)]]
    described = describe(images)
    model = METHOD.fit([described[0]] * len(y) if alike else described[: len(y)], training(y))
    scores = METHOD.scores(model, described, OPTIONS, 1)
    assert scores.shape == (5, max(y) + 1) and np.isfinite(scores).all()
    assert np.isfinite(evidence_map(model, images[0], n_jobs=1)).all()


def test_ablation_agrees_with_the_method(known, model):
    images, y = cells(10, seed=2)
    test = describe(images)
    found = dict(ablation(known[0], test, training(known[1])))
    assert set(found) == {"all", *(f"{how} {kind}" for how in ("only", "without") for kind in KINDS)}
    np.testing.assert_equal(found["all"], METHOD.scores(model, test, OPTIONS, 1).argmax(axis=1))
    np.testing.assert_equal(found["only grain"], y)
    assert (found["only size"] != y).any()


@pytest.mark.parametrize("flip", [0, 1])
def test_evidence_lies_on_the_pixels_that_decide(known, flip):
    model = METHOD.fit(known[0], training(known[1] ^ flip))
    image, plain = (cell(np.random.default_rng(5), speckled)[:, :38] for speckled in (True, False))
    evidence = evidence_map(model, image, tiles=8, n_jobs=1)
    assert evidence.shape == image.shape[:2]
    assert max(np.unravel_index(evidence.argmax(), evidence.shape)) < 10
    # Painting over the strongest tenth overturns the decision, and painting over the rest does not.
    strongest = (evidence > np.quantile(evidence, 0.9))[..., None]
    edited = [image, np.where(strongest, plain, image), np.where(strongest, image, plain)]
    assert (METHOD.scores(model, describe(edited), OPTIONS, 1).argmax(axis=1) ^ flip).tolist() == [1, 0, 1]


def test_the_deep_baseline_uses_size_only_when_asked(textures):
    codes = np.unique(textures.labels, return_inverse=True)[1]
    data = replace(textures, images=[np.full((20 * 2**code, 30), i) for i, code in enumerate(codes)])
    noise = np.random.default_rng(0).normal(size=(48, 50))
    split = Split("random", 0, 0, np.arange(24), np.arange(24, 48), 0)
    blind, sighted = (deep.predict(data, noise, split, 3, with_size=told) == codes[24:] for told in (False, True))
    assert blind.mean() < 0.6 and sighted.all()
