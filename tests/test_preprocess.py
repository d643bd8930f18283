import json

import cv2
import numpy as np
import pytest
from sklearn.base import clone

from edlib.errors import InputError
from edlib.preprocess.preprocessor import Preprocessor, to_grey8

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
    image.flat[0] = top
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


def test_negative_pixels():
    assert Preprocessor().fit_transform([[[-0.01, 0.5, 1.0]]])[0].tolist() == [[0, 128, 255]]
    assert Preprocessor().fit_transform([[[-1.0, 0.0, 1.0]]])[0].tolist() == [[0, 128, 255]]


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
    assert preprocessor.settings_["scale"] == scale
    assert [len(image) for image in preprocessor.transform(images)] == [side * scale for side in sides]
    assert preprocessor.transform([np.zeros((1, 1), np.uint8)])[0].shape == (1, 1)


@pytest.mark.parametrize(("index", "name"), [(0, "red"), (1, "green"), (2, "blue")])
def test_a_lone_channel_becomes_the_grey_image(index, name):
    grey = cv2.resize(noise((8, 8)), (64, 64))
    image = np.zeros((64, 64, 3), np.uint8)
    image[..., index] = grey
    preprocessor = Preprocessor().fit([image])
    assert np.array_equal(preprocessor.transform([image])[0], grey)
    jpeg = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)
    assert Preprocessor().fit([jpeg]).settings_["channel"] == name


def test_output_is_all_grey_or_all_colour():
    grey = noise()
    assert all(np.array_equal(out, grey) for out in Preprocessor().fit_transform([grey, np.dstack([grey] * 3)]))
    mixed = Preprocessor().fit_transform([grey, noise((40, 30, 4)), noise((40, 30, 1))])
    assert {image.shape for image in mixed} == {(40, 30, 3)}


def test_settings_survive_json():
    images = [COPIES["12-bit"](noise((40, 30, 3)))]
    fitted = clone(Preprocessor(0.5)).fit(images)
    restored = Preprocessor.from_settings(json.loads(json.dumps(fitted.settings_)))
    assert restored.settings_ == fitted.settings_
    assert np.array_equal(restored.transform(images), fitted.transform(images))
    with pytest.raises(InputError, match="not preprocessing settings"):
        Preprocessor.from_settings({"scale": 1})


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
    with pytest.raises(InputError, match="scale must be"):
        Preprocessor(scale).fit([noise()])


def test_to_grey8():
    grey, colour = noise(top=50), noise((40, 30, 3))
    assert to_grey8(grey) is grey
    assert np.array_equal(to_grey8(colour), cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY))
    assert np.array_equal(to_grey8(COPIES["12-bit"](colour)), to_grey8(colour))
    assert not to_grey8(np.zeros((3, 3))).any()


def test_a_few_spots_of_a_second_stain_are_kept():
    nucleus = np.zeros((96, 96, 3), np.uint8)
    nucleus[20:70, 20:70, 2] = 220
    spotted = nucleus.copy()
    spotted[41:43, 41:43, 0] = 255
    assert Preprocessor().fit([nucleus] * 9).settings_["channel"] == "blue"
    assert Preprocessor().fit([nucleus] * 9 + [spotted]).settings_["channel"] == "colour"


def test_hot_pixels_and_debris_do_not_set_the_white_level():
    images = np.random.default_rng(0).integers(100, 700, (9, 32, 32)).astype(np.uint16)
    images[:, 5, 5] = images[0, 10:20, 10:20] = 65535
    assert Preprocessor().fit(list(images)).settings_["levels"] == {"uint16": [0, 1024]}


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


@pytest.mark.parametrize(("offset", "kind"), [(2000, "u2"), (32768, "u2"), (-32768, "i2"), (5000, "f4")])
def test_a_cameras_offset_costs_no_grey_levels(offset, kind):
    images = [noise(seed=seed) for seed in range(5)]
    raised = [(image.astype(int) + offset).astype(kind) for image in images]
    assert np.array_equal(Preprocessor().fit_transform(raised), images)
    raised[0][3, 3] = 65535 if kind == "u2" else 30000
    preprocessor = Preprocessor().fit(raised)
    assert np.array_equal(preprocessor.transform(raised[1:]), images[1:])
    with pytest.raises(InputError, match="white level is unknown"):
        preprocessor.transform(images)


@pytest.mark.parametrize("copy", COPIES)
def test_copies_of_a_pale_set_give_the_same_pixels(copy):
    faint = noise(top=31)
    for images in ([faint + 200], [COPIES[copy](faint + 200)]):
        assert np.array_equal(Preprocessor().fit_transform(images)[0], faint * 8)


def test_one_colour_image_is_not_read_as_a_list_of_rows():
    with pytest.raises(InputError, match=r"got one image of shape \(40, 30, 3\)"):
        Preprocessor().fit(noise((40, 30, 3)))
