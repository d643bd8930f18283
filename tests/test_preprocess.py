import numpy as np
import pytest

import edlib
from edlib.errors import InputError
from edlib.preprocess.preprocessor import Preprocessor

COPIES = {
    "x257": lambda image: image.astype(np.uint16) * 257,
    "x256": lambda image: image.astype(np.uint16) * 256,
    "12-bit": lambda image: image.astype(np.uint16) * 16,
    "big-endian": lambda image: (image.astype(np.uint16) * 257).astype(">u2"),
    "unit float": lambda image: image.astype(np.float32) / 255,
    "float counts": lambda image: image.astype(np.float64),
    "int64": lambda image: image.astype(np.int64),
}


def noise(shape=(40, 30), top=255, seed=0):
    image = np.random.default_rng(seed).integers(0, top + 1, shape, dtype=np.uint8)
    image[:2, :2] = top
    return image


@pytest.mark.parametrize("top", [255, 200, 128, 127, 64, 40])
@pytest.mark.parametrize("copy", COPIES)
def test_copies_of_another_depth_give_the_same_pixels(copy, top):
    train, test = [noise((40, 30, 3), top)], [noise((33, 30, 3), 255, seed=1)]
    convert = COPIES[copy]
    expected = Preprocessor(0.7).fit(train).transform(train + test)
    got = Preprocessor(0.7).fit(map(convert, train)).transform(map(convert, train + test))
    assert all(map(np.array_equal, got, expected))


def test_a_dim_image_stays_dim_in_a_bright_set():
    images = [noise(), noise(top=20)]
    assert all(map(np.array_equal, Preprocessor().fit_transform(images), images))


def test_each_type_of_a_mixed_set_has_its_own_white():
    image = noise()
    for result in Preprocessor().fit_transform([image, COPIES["12-bit"](image), COPIES["unit float"](image)]):
        assert np.array_equal(result, image)


@pytest.mark.parametrize("top", [255, 100])
@pytest.mark.parametrize("copy", ["x257", "x256", "unit float"])
def test_an_unseen_type_is_mapped_when_its_range_is_plain(copy, top):
    image = noise(top=top)
    other, expected = COPIES[copy](image), Preprocessor().fit_transform([image])[0]
    assert np.array_equal(Preprocessor().fit([image]).transform([other])[0], expected)
    assert np.array_equal(Preprocessor().fit([other]).transform([image])[0], expected)


def test_an_unseen_type_of_unknown_range_is_refused():
    with pytest.raises(InputError, match="image 1 has uint16 pixels up to 4080"):
        Preprocessor().fit([noise()]).transform([noise(), COPIES["12-bit"](noise())])


@pytest.mark.parametrize(
    ("sides", "scale"),
    [([128], 1), ([32, 116, 768], 1), ([224], 1), ([360], 0.5), ([80, 2048, 2048], 1 / 16)],
)
def test_one_scale_for_the_set(sides, scale):
    images = [np.zeros((side, side), np.uint8) for side in sides]
    preprocessor = Preprocessor().fit(images)
    assert preprocessor.settings_.scale == scale
    assert [len(image) for image in preprocessor.transform(images)] == [side * scale for side in sides]
    assert preprocessor.transform([np.zeros((1, 1), np.uint8)])[0].shape == (1, 1)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros(5), "has shape"),
        (np.zeros((3, 20, 20)), "has shape"),
        (np.zeros((0, 4)), "is empty"),
        (np.full((4, 4), np.nan), "has NaN"),
        ("cell.png", "must be an array"),
    ],
)
def test_a_bad_array_is_named(bad, message):
    with pytest.raises(InputError, match=f"image 1 {message}"):
        Preprocessor().fit([noise(), bad])


@pytest.mark.parametrize("scale", [0, -1, 100, "big", None, True, float("nan")])
def test_a_bad_scale_is_named(scale):
    with pytest.raises(InputError, match="scale: got"):
        Preprocessor(scale).fit([noise()])


def test_hot_pixels_and_debris_do_not_set_the_white_level():
    images = np.random.default_rng(0).integers(100, 700, (9, 32, 32)).astype(np.uint16)
    images[:, 5, 5] = images[0, 10:20, 10:20] = 65535
    assert Preprocessor().fit(list(images)).settings_.levels == {"uint16": [(0, 1024)]}


def test_an_unknown_bit_depth_is_refused_by_name():
    preprocessor = Preprocessor().fit([np.full((4, 4), 200, np.uint8)])
    with pytest.raises(InputError, match=r"a/stray\.tif has uint16"):
        preprocessor.transform([np.full((4, 4), 1001, np.uint16)], ["a/stray.tif"])


@pytest.mark.parametrize("bright", [2, 20])
def test_a_bright_minority_of_cells_is_not_taken_for_debris(bright):
    images = [noise(top=5, seed=seed) for seed in range(40)]
    for image in images[:bright]:
        image[10:25, 10:25] += 200
    assert np.array_equal(Preprocessor().fit_transform(list(map(COPIES["12-bit"], images))), images)


def test_one_colour_image_is_not_read_as_a_list_of_rows():
    with pytest.raises(InputError, match=r"got one image of shape \(40, 30, 3\)"):
        Preprocessor().fit(noise((40, 30, 3)))


def stains(*strengths, offset=0, seed=0):
    """16-bit channels, each with a square of its own on a noisy ground."""
    image = np.random.default_rng(seed).integers(offset, offset + 3, (40, 40, len(strengths)))
    for channel, strength in enumerate(strengths):
        image[2 * channel : 2 * channel + 8, 10:20, channel] += strength
    return image.astype(np.uint16)


def test_negative_pixels():
    assert Preprocessor().fit_transform([[[-0.01, 0.5, 1.0]]])[0].tolist() == [[0, 128, 255]]
    assert Preprocessor().fit_transform([[[-1.0, 0.0, 0.5]]])[0].tolist() == [[0, 128, 192]]


@pytest.mark.parametrize(("offset", "kind"), [(2000, "u2"), (32768, "u2"), (-32768, "i2"), (5008, "f4")])
def test_a_cameras_offset_costs_no_grey_levels_whatever_strays_there_are(offset, kind):
    images = [noise(seed=seed) for seed in range(8)]
    for image in images:
        image[-2:, -2:] = 3
    raised = [(image.astype(int) + offset).astype(kind) for image in images]
    strays = [image.copy() for image in raised]
    for image in strays:
        image[3, 3], image[9, 9] = 0, 65535 if kind == "u2" else 30000
    strays[0][10:20, 10:20] = 0
    for training in (raised, strays):
        preprocessor = Preprocessor().fit(training)
        assert np.array_equal(preprocessor.transform(raised), images)
    with pytest.raises(InputError, match="white level is unknown"):
        preprocessor.transform(images)


@pytest.mark.parametrize("n_channels", [2, 3, 4, 5, 16])
@pytest.mark.parametrize("offset", [0, 100, 30_000])
def test_a_stain_is_kept_however_dim(n_channels, offset):
    strengths = [20_000, *[1000] * (n_channels - 2), 12]
    (image,) = (
        Preprocessor(0.5)
        .fit([stains(*strengths, offset=offset)])
        .transform([stains(*strengths, offset=offset, seed=1)])
    )
    assert image.shape == (20, 20, n_channels) and np.ptp(image, axis=(0, 1)).min() > 40


def test_true_colour_keeps_its_balance():
    preprocessor = Preprocessor().fit([stains(4000, 2040, 3000)])
    assert preprocessor.settings_.true_colour and preprocessor.settings_.levels == {"uint16": [(0, 4096)]}
    assert not Preprocessor().fit([stains(4000, 1000, 3000)]).settings_.true_colour


@pytest.mark.parametrize("index", range(3))
def test_only_blank_channels_are_left_out_and_that_is_said(index):
    image = noise()[..., None] * np.eye(3, dtype=np.uint8)[index]
    preprocessor = Preprocessor().fit([image] * 9)
    assert np.array_equal(preprocessor.transform([image, noise()]), [noise()] * 2)
    assert "Left out, blank in every image" in preprocessor.settings_.summary()[0]
    spotted = image.copy()
    spotted[20, 20, index - 1] = 9
    assert Preprocessor().fit([image] * 9 + [spotted]).transform([spotted])[0][20, 20].min() > 0
    assert len(Preprocessor().fit([image] * 9 + [spotted]).settings_.channels) == 2


def test_grey_saved_as_colour_is_grey_and_opaque_alpha_is_no_channel():
    grey, colour = noise(), noise((40, 30, 3))
    assert np.array_equal(Preprocessor().fit_transform([grey, np.dstack([grey] * 3)]), [grey] * 2)
    assert np.array_equal(Preprocessor().fit_transform([colour, np.dstack([colour, 0 * grey + 255])]), [colour] * 2)


@pytest.mark.parametrize(("known", "new"), [(3, 1), (1, 3), (2, 3), (4, 3), (3, 4)])
def test_other_channels_are_refused_unless_all_are_made_grey(known, new):
    images = [noise((40, 30, known)), noise((40, 30, new))]
    with pytest.raises(InputError, match=r"image 1 has .* but the training images have"):
        Preprocessor().fit(images[:1]).transform(images)
    with pytest.raises(InputError, match=r"differ in their number of channels.*image 1 has"):
        Preprocessor().fit(images)
    for image, grey in zip(images, Preprocessor(channels="grey").fit_transform(images), strict=True):
        weights = [0.299, 0.587, 0.114] if image.shape[2] == 3 else None
        np.testing.assert_allclose(grey, np.average(image, axis=2, weights=weights), atol=0.51)


def test_channels_and_levels_can_be_given():
    image = np.uint16([[[100, 5, 356]]])
    assert Preprocessor(channels=[2, 0], levels=[100, 612]).fit_transform([image])[0].tolist() == [[[128, 0]]]
    assert Preprocessor(channels=[2, 1], levels=[[0, 712], [0, 20]]).fit_transform([image])[0].tolist() == [[[128, 64]]]
    for bad in ({"channels": [3]}, {"channels": [0, 0]}, {"levels": [5, 5]}, {"levels": [[0, 1], [0, 2]]}):
        with pytest.raises(InputError, match=f"{next(iter(bad))}: "):
            Preprocessor(**bad).fit([image])


def test_a_twelve_bit_set_does_not_guess_what_an_eight_bit_image_means():
    with pytest.raises(InputError, match="white level is unknown"):
        Preprocessor().fit([COPIES["12-bit"](noise())]).transform([noise()])
    dim = noise(top=60)
    preprocessor = Preprocessor().fit([COPIES["x257"](dim)])
    assert np.array_equal(*preprocessor.transform([dim, COPIES["x257"](dim)]))


def test_sift_of_another_type_uses_the_images_own_levels():
    colour = noise((40, 30, 3))
    assert np.array_equal(*edlib.DenseSIFT().transform([colour, COPIES["12-bit"](colour)]))


def test_padding_does_not_hide_a_cameras_offset():
    images = [32768 + noise(seed=seed).astype("u2") for seed in range(8)]
    padded = [np.pad(image, 3) for image in images] + [0 * images[0]] * 3
    assert Preprocessor().fit(padded).settings_.levels == {"uint16": [(32768, 33024)]}
