import zlib

import numpy as np
import pytest
from PIL import Image

from edlib.data import find_cells, load_dataset
from edlib.errors import InputError


def make(root, *names, side=8):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 256, (side, side), dtype=np.uint8)
        Image.fromarray(pixels).save(root / name, "PNG")
    return root


def test_class_folders_without_their_clutter(tmp_path):
    kept = ["a/1.PNG", "a/Z.png", "a/slide/2.png", "b/1.png", "b/well-d.png"]
    clutter = ["a/1-d.bmp", "b/1_mask.tif", "a/._1.PNG", "b/Thumbs.db", "b/notes.txt", "overview.png"]
    folders = ["__MACOSX", ".ipynb_checkpoints", "a/.ipynb_checkpoints", "masks"]
    data = load_dataset(make(tmp_path / "cells", *kept, *clutter, *(f"{name}/x.png" for name in folders)))
    assert (data.name, data.paths, list(data.labels)) == ("cells", kept, list("aaabb"))
    assert (data.groups, data.split, data.default_split) == (None, None, "random")
    assert [path for path, _ in data.left_out] == sorted(clutter + folders)


def test_train_and_test_folders_inside_a_wrapper(tmp_path):
    make(tmp_path / "unzipped", "Train/a/1.png", "Train/b/1.png", "test/a/1.png", "val/a/1.png")
    data = load_dataset(tmp_path)
    assert (list(data.labels), list(data.split)) == (["a", "b", "a"], ["train", "train", "test"])
    assert data.default_split == "fixed"
    assert data.left_out == [("unzipped/val/a/1.png", "in the validation part")]


def test_the_digest_follows_pixels_not_files(tmp_path):
    before = load_dataset(make(tmp_path, "a/1.png", "b/1.png"))
    Image.fromarray(before.images[0]).save(tmp_path / "a/1.png", "TIFF")
    assert load_dataset(tmp_path).digest == before.digest
    Image.fromarray(before.images[0].reshape(4, 16)).save(tmp_path / "a/1.png")
    assert load_dataset(tmp_path).digest != before.digest


def test_accents_have_one_spelling(tmp_path):
    data = load_dataset(make(tmp_path, "e\u0301/1.png", "f/1.png"))
    assert (list(data.labels), data.paths) == (["f", "é"], ["f/1.png", "é/1.png"])
    (tmp_path / "m.csv").write_text("path,label\nf/1.png,f\né/1.png,é", encoding="utf-8")
    assert load_dataset(tmp_path / "m.csv").digest == data.digest


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "holds no PNG"),
        (["1.png", "2.png"], "no class folders"),
        (["a/1.png", "a/2.png"], "only the class 'a'"),
        (["train/a/1.png", "other/a/1.png"], "no test folder"),
        (["val/a/1.png", "test/b/1.png"], "no train folder"),
        (["p1/well/1.png", "p2/well/1.png", "p3/ill/1.png"], "same subfolders"),
        (["train/p1/a/1.png", "train/p1/b/1.png", "test/p2/a/1.png", "test/p2/b/1.png"], "same subfolders"),
        (["Patient 1/1.png", "Patient 2/1.png"], "named as groups"),
        (["cells/a/1.png", "cells/b/1.png", "poster/1.png"], "Give cells as the dataset"),
        (["a/1.png", "b/1.png", "more/a/2.png", "more/b/2.png"], "no mere copy"),
        (["a/1_w1.png", "a/1_w2.png", "b/1_w1.png"], r"1_w1\.png: this cell has w1$"),
        (["a/1_w1.png", "a/1_w2.png", "b/1_w1.png", "b/1_w3.png"], "this cell has w1, w3"),
        (["a/1_w1.png", "a/1_w2.png", "b/1.png"], "b/1.png: has 1 channel"),
        (["train/a/1.png", "train/b/1.png", "test/A/1.png"], "differ only in letter case"),
    ],
)
def test_a_bad_folder_is_explained(names, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_dataset(make(tmp_path, *names))


def test_a_misspelt_name_lists_the_names():
    with pytest.raises(
        InputError, match="hep2-sim, herlev, pbc, mitocheck, tcell, breastmnist, pneumoniamnist, snphep2"
    ):
        load_dataset("herlve")


CLEAN = "path,label,group\nimg/1.png,01,p1\nimg/2.png,NA,p1\nimg/é.png,1,007\n"
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.strip().replace(",", '";"').replace("\n", '"\n"') + '"',
    "header case": CLEAN.replace("path,label,group", "Path,LABEL,Group"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "My cells, May\n\n" + CLEAN,
    "backslashes": CLEAN.replace("/", "\\"),
    "other columns": CLEAN.replace("\n", ",note\n"),
    "no label": CLEAN + "img/gone.png,,\n",
    "patient": CLEAN.replace("group", "Patient ID"),
    "cellprofiler": CLEAN.replace("group", "Metadata_Well"),
    "a mask": CLEAN + "img/1-d.png,01,p1\n",
}


def manifest(folder, text, encoding="utf-8"):
    make(folder, "img/1.png", "img/1-d.png", "img/2.png", "img/é.png")
    (folder / "manifest.csv").write_bytes(text.encode(encoding))
    return folder / "manifest.csv"


@pytest.mark.parametrize("form", SAVED)
def test_manifests_as_spreadsheets_save_them(form, tmp_path):
    data = load_dataset(manifest(tmp_path / "cells", SAVED[form]))
    assert (data.name, data.paths) == ("cells", ["img/1.png", "img/2.png", "img/é.png"])
    assert (list(data.labels), list(data.groups)) == (["01", "NA", "1"], ["p1", "p1", "007"])
    assert data.default_split == "grouped"


def test_invisible_spaces_do_not_make_a_new_class(tmp_path):
    data = load_dataset(manifest(tmp_path, "path,label\nimg/1.png,T cell\nimg/2.png,T\xa0cell\nimg/é.png,B"))
    assert list(data.labels) == ["T cell", "T cell", "B"]


def test_a_manifest_with_a_split_and_an_absolute_path(tmp_path):
    data = load_dataset(manifest(tmp_path, f"split,path,label\nTrain,{tmp_path}/img/1.png,a\nTEST,img/2.png,b"))
    assert (data.paths, list(data.split)) == (["img/1.png", "img/2.png"], ["train", "test"])
    assert data.default_split == "fixed"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header row"),
        ("file,class\nimg/1.png,a", "it starts 'file,class'"),
        ("path,label\n", "lists no images"),
        ("path,label,label\n", "more than one column called label"),
        ("path,label,groups\n", "call it group"),
        (
            "path,label\n,a\nimg/9.png,a",
            "line 2: the path is empty\n  line 3: there is no file img/9",
        ),
        ("path,label,group\nimg/1.png,a,", "line 2: the group is empty"),
        ("path,label,split\nimg/1.png,a,tune", "line 2: the split is 'tune'"),
        ("path,label\nimg/1.png,", "no images with a label"),
        ("path,label,Donor,well\nimg/1.png,a,1,A1", "could be the group: donor, well. Set group_column"),
        ("path,label,object\nimg/1.png,a,1", "needs one called mask"),
        ("path,label,mask,object\nimg/1.png,a,img/1-d.png,0", "line 2: the object is '0'"),
        ("path_a,path_b,label\nimg/1.png,,a", "line 2: the path_b is empty"),
        ("path_a,path_b,label\nimg/1.png,img/1.png,a", "one file for two channels"),
        ("path,path_b,label\nimg/1.png,img/2.png,a", "the path is none of the files in path_b"),
        ("path,label\nimg/1.png,a,b", "line 2: has more cells"),
        ('path,label\nimg/1.png,"a\nimg/2.png,b', "unclosed quote"),
        ("path,label\nimg/1.png,a\n./img/1.png,b", "line 3: 1.png is already on line 2"),
    ],
)
def test_a_bad_manifest_is_explained(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_dataset(manifest(tmp_path, text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_explained(encoding, tmp_path):
    with pytest.raises(InputError, match="CSV UTF-8"):
        load_dataset(manifest(tmp_path, CLEAN, encoding))


def test_validation_is_the_test_part_only_when_there_is_no_other(tmp_path):
    make(tmp_path, "train/a/1.png", "train/b/1.png", "Valid/a/1.png")
    rows = "path,label,split\ntrain/a/1.png,a,train\ntrain/b/1.png,b,train\nValid/a/1.png,a,validation\n"
    (tmp_path / "m.csv").write_text(rows)
    for data in (load_dataset(tmp_path), load_dataset(tmp_path / "m.csv")):
        assert dict(zip(data.paths, data.split, strict=True))["Valid/a/1.png"] == "test"
        assert "is the test part" in data.notes[0]
    (make(tmp_path, "t.png") / "m.csv").write_text(rows + "t.png,b,test")
    assert load_dataset(tmp_path / "m.csv").left_out == [("Valid/a/1.png", "in the validation part")]


def test_the_group_column_can_be_chosen(tmp_path):
    path = manifest(tmp_path, "path,label,donor,well,day\nimg/1.png,a,d1,A1,mon\nimg/2.png,b,d2,A2,tue")
    assert list(load_dataset(path, group_column="Day").groups) == ["mon", "tue"]
    assert load_dataset(path, group_column="donor").notes == [
        "The group is the column donor of manifest.csv",
        "Columns of manifest.csv that are not used: well, day",
    ]
    assert load_dataset(path, group_column="none").groups is None
    with pytest.raises(InputError, match="group_column is 'ward'"):
        load_dataset(path, group_column="ward")


def test_a_nested_copy_and_figures_are_no_classes(tmp_path):
    cells = ["set/a/1.png", "set/b/1.png"]
    data = load_dataset(make(tmp_path, *cells, "set/again/a/1.png", "set/again/b/1.png", "Figures/1.png"))
    assert data.paths == cells and len(data.left_out) == 3


GUIDS = ["46C9B2CD-0BB3-4B8A-9187-2805F4C90506", "B90625C8-6EA7-4E54-8289-C539EB75263E"]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["x_w2.tif", "x_w10.tif"], ("w2", "w10")),
        (["7_Ch3.ome.jpg", "7_Ch6.ome.jpg"], ("Ch3", "Ch6")),
        (["exp_w2_ch00.tif", "exp_w2_ch01.tif"], ("ch00", "ch01")),
        (["channel_1.tif", "channel_2.tif"], ("channel_1", "channel_2")),
        (["C1-x.tif", "C2-x.tif"], ("C1", "C2")),
        (["x_w1DAPI_s3.TIF", "x_w2Texas Red_s3.TIF"], ("w1DAPI", "w2Texas Red")),
        ([f"C05_s1_w1{GUIDS[0]}.tif", f"C05_s1_w2{GUIDS[1]}.tif"], ("w1", "w2")),
        (["r01c01f04p01-ch1sk1fk1fl1.tiff", "r01c01f04p01-ch2sk1fk1fl1.tiff"], ("ch1", "ch2")),
        (["B03_T0001F001L01A02Z01C01.tif", "B03_T0001F001L01A01Z01C02.tif"], ("C01", "C02")),
    ],
)
def test_the_files_of_a_cells_channels_are_joined(files, names, tmp_path):
    data = load_dataset(make(tmp_path, *(f"{label}/{file}" for label in "ab" for file in files)))
    assert (len(data), data.channel_names) == (2, names)
    assert np.array_equal(data.images[1], np.dstack([Image.open(tmp_path / "b" / file) for file in files]))
    assert find_cells([tmp_path]) == (data.sources, [])


def test_marks_that_tell_no_files_apart_are_not_channels(tmp_path):
    data = load_dataset(make(tmp_path, "a/x_w1.png", "a/y_w2.png", "b/x_w3.png"))
    assert (len(data), data.channel_names, data.notes) == (3, None, [])


@pytest.mark.parametrize(
    "ending",
    ["_cp_masks", "_cp_output", "_flows", "_dP", "_outlines", "_seg", "_Probabilities", "_Simple Segmentation",
     "_Object Identities", "Overlay", "_nuclei_outlines", f"_w1_thumb{GUIDS[0]}", "_w1DAPI_thumb_s2",
     "_w2_labels", ""],
)  # fmt: skip
def test_what_is_written_beside_a_cell_is_no_cell(ending, tmp_path):
    make(tmp_path, "a/x_w1.tif", "a/x_w2.tif", "b/x_w1.tif", "b/x_w2.tif", f"a/x{ending}.png")
    data = load_dataset(tmp_path)
    assert (len(data), [path for path, _ in data.left_out]) == (2, [f"a/x{ending}.png"])
    assert find_cells(sorted(tmp_path.glob("*/*")))[0] == data.sources


def test_fields_beside_their_crops_are_no_cells(tmp_path):
    crops = ["a/f1_1.png", "a/f1_cell2.png", "a/f2/1.png", "b/7.png", "b/7_2.png", "b/f3_x10_y20.png"]
    make(make(tmp_path, *crops), "a/f1.png", "a/f2.tif", "b/f3.png", side=30)
    assert load_dataset(tmp_path).paths == crops
    assert len(find_cells([tmp_path])[0]) == len(crops)


def test_doubtful_files_are_used_and_named(tmp_path):
    make(tmp_path, "a/1_dapi.png", "a/1_gfp.png", "b/2_dapi.png", "b/2_gfp.png", "b/3_seg.png")
    data = load_dataset(make(tmp_path, "b/overview.png", side=64))
    assert len(data) == 6
    for text in ("NAME_dapi and NAME_gfp", "end in _seg", "whole fields are: b/overview.png"):
        assert any(text in note for note in data.notes)


def test_medmnist(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (7, 9, 8, 3), np.uint8)
    labels = np.array([[0], [1], [1], [0], [0], [1], [0]], np.uint8)
    parts = {"train": slice(4), "val": slice(4, 5), "test": slice(5, 7)}
    arrays = {
        f"{p}_{kind}": each[at] for p, at in parts.items() for kind, each in (("images", images), ("labels", labels))
    }
    np.savez_compressed(tmp_path / "toy.npz", **arrays)
    data = load_dataset(tmp_path / "toy.npz", in_memory=False)
    assert np.array_equal(data.images, images[[0, 1, 2, 3, 5, 6]]) and "".join(data.labels) == "011010"
    assert (data.paths[-1], data.split[-1], data.default_split, data.sources) == ("test/1", "test", "fixed", None)
    for change, message in (
        ({"train_labels": np.zeros((4, 14))}, "one label for each"),
        ({"train_images": np.zeros((4, 28, 28, 28))}, "Volumes"),
        ({"train_labels": np.array([None] * 4)}, "plain numbers"),
    ):
        np.savez(tmp_path / "bad.npz", **arrays | change)
        with pytest.raises(InputError, match=message):
            load_dataset(tmp_path / "bad.npz")
    np.savez(tmp_path / "bad.npz", x=images)
    with pytest.raises(InputError, match="lacks train_images"):
        load_dataset(tmp_path / "bad.npz")
