import cv2
import numpy as np
import pytest

import edlib


def opencv(grey, patch_size, step):
    half = patch_size // 2
    ys, xs = (range(half, side - half + 1, step) or [side // 2] for side in grey.shape)
    return cv2.SIFT.create().compute(grey, [cv2.KeyPoint(x, y, patch_size / 6, 0) for y in ys for x in xs])[1]


@pytest.mark.parametrize(
    ("patch_size", "step", "shape"),
    [(16, 8, (81, 97)), (4, 3, (30, 31)), (7, 2, (40, 9)), (33, 5, (70, 90)), (16, 8, (3, 5)), (256, 8, (50, 60))],
)
def test_dense_sift_is_opencvs_but_for_rounding(patch_size, step, shape):
    rng = np.random.default_rng(patch_size)
    noise, blobs = (rng.integers(256, size=size, dtype=np.uint8) for size in (shape, (6, 6)))
    for image in (noise, np.asfortranarray(noise), cv2.resize(blobs, shape[::-1])):
        ours = edlib.DenseSIFT(patch_size=patch_size, step=step).transform([image])[0]
        gaps = np.abs(ours - opencv(image, patch_size, step))
        assert gaps.max() <= 1 and gaps.mean() < 0.01


def test_keypoint_sift_is_opencvs(textures):
    image = cv2.resize(textures.images[0], (120, 90))
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(image, None)
    patches = edlib.KeypointSIFT().extract([image])[0]
    assert np.array_equal(patches.rows, descriptors)
    np.testing.assert_allclose(patches.places * [120, 90], [point.pt for point in keypoints], rtol=1e-6)


def test_sift_on_flat_and_tiny_images():
    flat, tiny = np.full((32, 32), 9, np.uint8), np.uint8([[1, 200]])
    dense = edlib.DenseSIFT().transform([flat, tiny])
    assert [bag.shape for bag in dense] == [(9, 128), (1, 128)]
    assert not dense[0].any()
    assert [bag.shape for bag in edlib.KeypointSIFT().transform([flat, tiny])] == [(0, 128)] * 2


def test_a_dense_descriptor_sees_only_its_own_patch():
    image = np.zeros((16, 80), np.uint8)
    image[4:12, 68:76] = 255
    patches = edlib.DenseSIFT().extract([image])[0]
    assert patches.rows.any(axis=1).tolist() == [False] * 6 + [True] * 3
    np.testing.assert_allclose(patches.places[-1], [0.9, 0.5])


def test_any_type_of_whole_number_gives_the_same_grid():
    image = np.random.default_rng(0).integers(256, size=(300, 90), dtype=np.uint8)
    expected = edlib.DenseSIFT(patch_size=64, step=8).transform([image])
    for kind in (float, np.uint8):
        assert np.array_equal(edlib.DenseSIFT(patch_size=kind(64), step=kind(8)).transform([image]), expected)
