"""Each step of ED+ against a plainer way to the same answer."""

import cv2
import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

from edlib._fast import cell
from edlib._fast.vectors import product, root_frequencies
from edlib.ed_plus import blob_and_zones, ridge
from edlib.ed_plus.appearance import describe, parts
from edlib.ed_plus.calibration import calibrate
from edlib.ed_plus.copies import varied
from edlib.ed_plus.embedder import principal_axes

KERNEL = Matern(length_scale=np.sqrt(3), nu=1.5)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_product(rng):
    n, d, m = rng.integers(1, 70, 3)
    vectors, matrix = rng.standard_normal((n, d), np.float32), rng.standard_normal((d, m), np.float32)
    np.testing.assert_allclose(product(vectors, matrix), vectors @ matrix, atol=1e-4)


def test_root_frequencies(rng):
    points, words = rng.integers(0, 256, (5, 300), np.uint8), rng.integers(0, 256, (10, 5), np.uint8)
    zones = np.repeat(np.uint8([0, 1, 3]), [200, 90, 10])
    found = root_frequencies(points, zones, 4, words, np.array([3, 7]))
    for row, own in zip(found, [*(zones == np.arange(4)[:, None]), zones < 4], strict=True):
        counts = [np.bincount(cdist(points.T[own], k).argmin(axis=1), minlength=len(k)) for k in (words[:3], words[3:])]
        np.testing.assert_allclose(row**2, np.hstack(counts) / 2 / max(own.sum(), 64), atol=1e-6)


def test_points_are_distinct_and_as_many_as_each_zone_allows(rng):
    zone_map = rng.choice(4, (30, 41), p=[0.02, 0, 0.3, 0.68]).astype(np.uint8)
    zones, rows, columns = cell.spread_points(zone_map, 4, 100)
    assert (zone_map[rows, columns] == zones).all()
    assert len(set(zip(rows, columns, strict=True))) == len(zones) == 200 + np.sum(zone_map == 0)


def test_jets_of_a_quadratic(rng):
    (a, b, c), (y, x) = rng.normal(size=3), np.mgrid[:9, :9]
    found = cell.jets(np.float32(a * x * x + b * x * y + c * y * y), 2.0, np.int32([3]), np.int32([5]))
    low, high = np.linalg.eigvalsh([[2 * a, b], [b, 2 * c]])
    np.testing.assert_allclose(found[:, 0], [2 * np.hypot(10 * a + 3 * b, 5 * b + 6 * c), 4 * high, 4 * low], atol=1e-3)


def test_merit_matches_opencv_geometry(rng):
    outline = cv2.convexHull(rng.integers(0, 50, (12, 1, 2), np.int32))
    sharpness, moments = rng.random((50, 60), np.float32), cv2.moments(outline)
    area, edge = moments["m00"], sharpness[outline[:, 0, 1], outline[:, 0, 0]].mean()
    off_centre = np.hypot(moments["m10"] / area / 60 - 0.5, moments["m01"] / area / 50 - 0.5)
    expected = (edge * area / cv2.arcLength(outline, True) ** 2) ** 2 * area**0.25 * np.exp(-8 * off_centre**2)
    assert cell.merit(outline, sharpness) == pytest.approx(expected, rel=1e-4)


def test_level_shapes_count_pieces_less_holes():
    view = np.zeros((40, 40), np.float32)
    view[5:15, 5:35], view[8:12, 8:12], view[8:12, 20:24] = 1, 2, 2
    view[25:35, 5:15], view[28:31, 8:11] = 1, 0
    shapes = cell.level_shapes(view, np.array([0.5, 1.5, 3]))
    np.testing.assert_allclose(shapes[:, 0] ** 2 * 1600, [391, 32, 0], rtol=1e-5)
    np.testing.assert_allclose(np.sinh(shapes[:, 4]), [1, 2, 0], rtol=1e-5)


def test_directions_add_up_to_the_gradient(rng):
    (across, down), (y, x), turn = rng.normal(size=2), np.mgrid[:12, :12], np.arange(8) * np.pi / 4
    bins = cell.directions(np.float32(across * x + down * y), 4)[1, 1]
    np.testing.assert_allclose([bins @ np.cos(turn), bins @ np.sin(turn)], [32 * across, 32 * down], atol=1e-3)


@pytest.mark.parametrize("turn", [np.flip, np.fliplr])
def test_only_the_layout_knows_which_way_is_up(rng, turn):
    """Every pixel of so small an image is a point. A quarter turn could move the outline: OpenCV's disc is oval."""
    y, x = np.mgrid[-6:6, -6:6] + 0.5
    image = np.uint8(40 + 150 * (np.hypot(x - 1, 1.3 * y) < 3.5) + rng.uniform(0, 40, x.shape))
    one, other = describe(image, False), describe(turn(image), False)
    for kind, local, span in parts(1, False):
        if local:
            gap = np.abs(np.sort(one.points[span].astype(int)) - np.sort(other.points[span])).mean()
            assert gap < 2, kind
        else:
            assert (np.abs(one.measures[span] - other.measures[span]).mean() < 0.05) == (kind != "layout"), kind


@pytest.mark.parametrize(("ground", "shade"), [(20, 200), (220, 60)])
def test_the_blob_is_the_cell_whether_dark_or_bright(rng, ground, shade):
    disc = cv2.circle(np.zeros((120, 150), np.uint8), (70, 65), 25, 1, -1) > 0
    blob, _ = blob_and_zones(np.uint8(np.where(disc, shade, ground) + rng.uniform(0, 20, disc.shape)), False)
    assert np.sum(blob & disc) / np.sum(blob | disc) > 0.85


def test_copies_depend_on_the_pixels_and_never_mix_separate_stains(rng):
    image = np.dstack([rng.integers(0, 200, (30, 30), np.uint8), np.zeros((30, 30), np.uint8)])
    copies = [varied(image, False, number) for number in range(8)]
    assert len({copy.tobytes() for copy in copies}) == 8
    np.testing.assert_array_equal(varied(image.copy(), False, 5), copies[5])
    assert max(copy[..., 1].mean() for copy in copies) < 3


def test_principal_axes_match_the_svd(rng):
    centred = np.float32(rng.normal(size=(200, 40)) * 0.7 ** np.arange(40))
    overlap = principal_axes(centred, 5, 0).T @ np.linalg.svd(centred).Vh[:5].T
    np.testing.assert_allclose(np.abs(overlap), np.eye(5), atol=1e-2)


def test_regression_on_every_landmark_is_kernel_ridge(rng):
    short, targets = rng.standard_normal((60, 6), np.float32), rng.standard_normal((60, 2), np.float32)
    folds, taught = np.arange(60) % 3, np.arange(60) < 50
    coefficients, held_out = ridge.regress(short, targets, folds, taught, np.arange(50))

    def oracle(known):
        return (
            KernelRidge(0.03, kernel="precomputed")
            .fit(KERNEL(short[known]), targets[known])
            .predict(KERNEL(short, short[known]))
        )

    np.testing.assert_allclose(KERNEL(short, short[:50]) @ coefficients, oracle(taught), atol=5e-3)
    known, held = taught & (folds != 1), folds == 1
    np.testing.assert_allclose(held_out.scores[held], oracle(known)[held], atol=5e-3)
    np.testing.assert_allclose(held_out.distances[held], cdist(short[held], short[known]).min(axis=1) ** 2, rtol=1e-3)


def test_the_weights_gradient_matches_finite_differences(rng):
    vectors, targets, folds = rng.normal(size=(30, 4)), np.eye(3)[rng.integers(3, size=30)], np.arange(30) % 4

    def loss(log_weights):
        kernel, total = KERNEL(vectors * np.exp(log_weights / 2)), 0
        for held in folds == np.arange(4)[:, None]:
            fitted = KernelRidge(0.03, kernel="precomputed").fit(kernel[~held][:, ~held], targets[~held])
            total -= np.sum(targets[held] * special.log_softmax(6 * fitted.predict(kernel[held][:, ~held]), axis=1))
        return total

    found = ridge.loss_gradient(vectors, targets, [np.flatnonzero(folds == fold) for fold in range(4)])
    np.testing.assert_allclose(found, [(loss(step) - loss(-step)) / 2e-5 for step in 1e-5 * np.eye(4)], atol=1e-4)


def test_a_sample_keeps_the_rare_class():
    y = np.repeat([0, 1], [10_000, 25])
    rows = np.arange(len(y))
    assert np.bincount(y[ridge.Examples(None, rows, rows, y, rows, 2).sample(210, 0)]).tolist() == [200, 10]


def test_calibration_recovers_the_law_that_drew_the_labels(rng):
    votes, counts, trust = rng.normal(0, 0.2, (3, 20_000, 3)), np.array([1, 5, 20]), np.array([2.0, 5.0, 7.0])
    y = (np.tensordot(trust, votes, 1) + 0.5 * np.log(counts) + rng.gumbel(size=(20_000, 3))).argmax(axis=1)
    found, offsets = calibrate(votes, y, np.ones(len(y)), counts)
    np.testing.assert_allclose(found, trust, rtol=0.1)
    np.testing.assert_allclose(offsets, 0.5 * np.log(counts), rtol=0.1)
