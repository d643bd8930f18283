"""Cells that are read on demand, objects of whole fields, and corrections."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from edlib.data import (
    Cells,
    Source,
    cells,
    find_cells,
    load_dataset,
    load_datasets_as_one,
    make_splits,
    read_field,
    source_columns,
)
from edlib.errors import InputError
from edlib.writing import write_csv

MASK = np.zeros((60, 80), np.uint16)
MASK[0:5, 0:5], MASK[20:30, 30:50], MASK[40:50, 60:70], MASK[45:50, 55:60] = 1, 2, 300, 300


def noise(seed, shape=MASK.shape):
    return np.random.default_rng(seed).integers(0, 4096, shape, np.uint16)


def table(path, sources, **columns):
    columns = source_columns(sources) | columns
    write_csv(path, columns, zip(*columns.values(), strict=True))
    return path


@pytest.fixture
def fields(tmp_path):
    """Four fields of two channels and three objects."""
    folder = tmp_path / "fields"
    folder.mkdir()
    for field in range(4):
        for channel in (1, 2):
            tifffile.imwrite(folder / f"f{field}_w{channel}.tif", noise([field, channel]))
        Image.fromarray(MASK).save(folder / f"f{field}_w1_cp_masks.png")
    return folder


def test_each_object_is_cropped_with_a_margin(fields):
    sources, left_out = find_cells([fields], objects=True)
    assert ([source.object for source in sources], left_out) == ([1, 2, 300] * 4, [])
    centres = np.array(ndimage.center_of_mass(MASK > 0, MASK, [1, 2, 300]))[:, ::-1]
    assert np.allclose([source.centre for source in sources[:3]], centres, atol=0.05)
    whole = np.dstack([noise([0, 1]), noise([0, 2])])
    crops = Cells(sources)
    assert np.array_equal(crops[0], whole[:7, :7]) and np.array_equal(crops[1], whole[16:34, 26:54])
    assert crops.read(1)[1] == ("w1", "w2") and Cells(sources, 0.5)[1].shape == (9, 14, 2)
    image, mask = read_field(sources[1])
    assert np.array_equal(image, whole) and np.array_equal(mask, MASK)


def test_threads_decode_a_field_once(fields, monkeypatch):
    crops, read, real = Cells(find_cells([fields], objects=True)[0]), [], cells.read_file
    monkeypatch.setattr(cells, "read_file", lambda file: read.append(file) or real(file))
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(crops.__getitem__, range(12)))
    assert len(read) == 8
    assert all(map(np.array_equal, images, pickle.loads(pickle.dumps(crops))))


def test_a_palette_mask_gives_its_numbers(fields):
    mask = Image.fromarray(MASK.astype(np.uint8))
    mask.putpalette(noise(0, 768).astype(np.uint8).tobytes())
    mask.save(fields / "f0_w1_cp_masks.png")
    assert [source.object for source in find_cells(fields.glob("f0_w?.tif"), objects=True)[0]] == [1, 2, 300 % 256]


@pytest.mark.parametrize(
    ("name", "mask", "message"),
    [
        ("f1_w1_cp_masks.png", None, r"f1_w1\.tif: has no label mask"),
        ("f1_w1_cp_masks.png", MASK > 0, "gives 3 separate objects one number"),
        ("f1_w1_cp_masks.png", MASK[:30], "is 80×30 pixels, and its field"),
        ("f1_w1_cp_masks.png", noise(0, (60, 80, 3)).astype(np.uint8), "is not a label mask"),
        ("f1_w2_cp_masks.png", MASK, "several masks"),
        ("f1_w2.tif", MASK[:30], "another channel of the same cell"),
        ("f1_w2.tif", noise(0, (60, 80, 3)).astype(np.uint8), "should hold one channel"),
    ],
)
def test_a_bad_field_is_named(name, mask, message, fields):
    (fields / name).unlink() if mask is None else Image.fromarray(mask).save(fields / name)
    with pytest.raises(InputError, match=message):
        list(Cells(find_cells([fields], objects=True)[0]))


def test_a_tinted_channel_is_one_channel(tmp_path):
    grey = noise(0).astype(np.uint8)
    Image.fromarray(np.dstack([0 * grey, 0 * grey, grey])).save(tmp_path / "a_ch00.png")
    Image.fromarray(np.dstack([~grey, ~grey // 2, 0 * grey])).save(tmp_path / "a_ch01.png")
    assert np.array_equal(Cells(find_cells([tmp_path])[0])[0], np.dstack([grey, ~grey]))


def test_predictions_saved_anywhere_train_on_the_same_crops(fields, tmp_path, monkeypatch):
    monkeypatch.chdir(fields)
    sources, _ = find_cells(["."], objects=True)
    labels = ["+", "-ve"] * 5 + ["+", ""]
    path = table(tmp_path / "elsewhere" / "labels.csv", sources, label=labels)
    data = load_dataset(path)
    assert (list(data.labels), data.channel_names) == (labels[:-1], ("w1", "w2"))
    assert data.left_out == [("../fields/f3_w1.tif#300", "no label")]
    assert all(map(np.array_equal, data.images, Cells(sources)))
    assert [source.centre for source in find_cells([path], objects=True)[0]] == [source.centre for source in sources]
    for repeat in range(5):
        for train, test in make_splits(data, split="random", folds=2, repeat=repeat):
            assert not set(train // 3) & set(test // 3)
    with pytest.raises(InputError, match=r"f0_w1\.tif has objects in both"):
        load_dataset(table(path, sources[:2], label=["a", "b"], split=["train", "test"]))
    with pytest.raises(InputError, match="has no object 7"):
        load_dataset(table(path, sources[:2], label=["a", "b"], object=[1, 7]))


def test_a_manifest_gives_marked_files_the_channels_that_their_folder_does(fields):
    (fields / "m.csv").write_text("path_GFP,path_DNA,label\nf0_w2.tif,f0_w1.tif,a\nf1_w2.tif,f1_w1.tif,b")
    data = load_dataset(fields / "m.csv")
    assert (data.sources, data.channel_names) == (find_cells([fields])[0][:2], ("w1", "w2"))
    assert "path_DNA is w1, path_GFP is w2" in data.notes[0]
    (fields / "m.csv").write_text("path_GFP,path_DNA,label\nf0_w2.tif,f0_w1.tif,a\nf1_w1.tif,f1_w2.tif,b")
    (fields / "n.csv").write_text("path_dna,path_gfp,label\nf2_w1.tif,f3_w1.tif,a")
    data = load_datasets_as_one([fields / "m.csv", fields / "n.csv"])
    assert data.channel_names == ("GFP", "DNA")
    assert np.array_equal([image[..., 0] for image in data.images], [noise([0, 2]), noise([1, 1]), noise([3, 1])])


def test_files_whose_channels_disagree_are_refused(tmp_path):
    for at, names in enumerate((["DNA", "GFP"], ["DNA", "GFP"], ["GFP", "DNA"], ["DNA", "GFP", "RFP"])):
        (tmp_path / str(at % 2)).mkdir(exist_ok=True)
        metadata = {"axes": "CYX", "Channel": {"Name": names}}
        tifffile.imwrite(tmp_path / f"{at % 2}/{at}.ome.tif", noise(at, (len(names), 8, 8)), metadata=metadata)
    with pytest.raises(InputError, match=r"2 files .* DNA, GFP:\n  0/2\.ome\.tif: has the channels GFP, DNA\n  1/3"):
        load_dataset(tmp_path)


def test_a_lazy_dataset_is_the_same_and_its_subsets_read_nothing(texture_folder, monkeypatch):
    held, lazy = load_dataset(texture_folder), load_dataset(texture_folder, in_memory=False)
    assert isinstance(held.images, list) and all(map(np.array_equal, held.images[::-5], lazy.images[::-5]))
    monkeypatch.setattr(cells, "read_file", pytest.fail)
    part = lazy.subset(np.array([40, 2]))
    assert isinstance(part.images, Cells) and part.sources == part.images.sources == [held.sources[40], held.sources[2]]
    assert (lazy.digest, part.digest) == (held.digest, held.subset([40, 2]).digest)
    assert list(part.labels) == ["wide", "fine"] and len(lazy.subset([])) == 0


def test_a_later_label_wins_and_new_cells_are_for_training(fields, tmp_path):
    old = find_cells([fields], objects=True)[0]
    first = table(
        tmp_path / "first.csv",
        [old[0], old[1], old[3], old[4]],
        label=list("abab"),
        patient=list("ppqq"),
        split=["train"] * 2 + ["test"] * 2,
    )
    (tmp_path / "link").symlink_to(fields)
    new = find_cells([tmp_path / "link"], objects=True)[0]
    second = table(tmp_path / "second.csv", [new[0], new[1], *new[5:8]], label=["b"] * 5)
    third = table(tmp_path / "third.csv", new[1:2], label=["a"])
    data = load_datasets_as_one([first, second, third], group_column="patient")
    assert "".join(data.labels) == "baabbbb"
    assert list(data.groups) == [*"ppqqq", "no group: link/f2_w1.tif", "no group: link/f2_w1.tif"]
    assert list(data.split) == ["train"] * 2 + ["test"] * 3 + ["train"] * 2
    assert "second: 1 label corrected, 1 unchanged, 3 cells added" in data.notes
    with pytest.raises(InputError, match=r"'B', which differs from the class 'b' only in letter case"):
        load_datasets_as_one([first, table(third, old[:1], label=["B"])])


def test_a_label_that_a_spreadsheet_made_a_number_is_no_new_class(fields):
    sources = find_cells([fields])[0]
    first, later = (
        table(fields / "a.csv", sources[:2], label=["01", "02"]),
        table(fields / "b.csv", sources[:1], label=[2]),
    )
    with pytest.raises(InputError, match="leading zeros"):
        load_datasets_as_one([first, later])


def test_files_can_be_added_to_a_dataset_that_has_none(fields):
    np.savez(fields / "set.npz", train_images=noise(0, (2, 8, 8)), train_labels=[0, 1])
    more = table(fields / "more.csv", [Source((fields / "f0_w1.tif",))], label=[1])
    data = load_datasets_as_one([fields / "set.npz", more], in_memory=False)
    assert ("".join(data.labels), data.sources) == ("011", None) and np.array_equal(data.images[2], noise([0, 1]))
