import zlib

import numpy as np
import pytest
from PIL import Image

from edlib.data import load_dataset
from edlib.errors import InputError


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 256, (8, 8), dtype=np.uint8)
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
    assert data.left_out == [("unzipped/val/a/1.png", "outside the train and test folders")]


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
        (["train/a/1.png", "val/a/1.png"], "no test folder"),
        (["train/a/1.png", "train/b/1.png", "test/A/1.png"], "differ only in letter case"),
    ],
)
def test_a_bad_folder_is_explained(names, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_dataset(make(tmp_path, *names))


def test_a_misspelt_name_lists_the_names():
    with pytest.raises(InputError, match="hep2-sim, herlev, pbc, snphep2"):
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
            "path,label\nimg/1.png\nimg/9.png,a",
            "line 2: the label is empty\n  line 3: there is no file img/9",
        ),
        ("path,label,group\nimg/1.png,a,", "line 2: the group is empty"),
        ("path,label,split\nimg/1.png,a,val", "line 2: the split is 'val'"),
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
