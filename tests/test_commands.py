"""`edlib fit` and `edlib predict`."""

import csv
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from commands import command, read_rows, succeed

import edlib
from edlib.data import load_datasets_as_one, make_splits
from edlib.ed_plus import appearance

STORED = Path(__file__).parent / "stored"
QUICK = "--set", "method=kmeans++", "--set", "k_max=8"


def test_fit_then_predict(textures, texture_folder, tmp_path):
    (texture_folder / "fine").rename(texture_folder / "=1+1")
    for name in ("manifest.csv", "wide/a.gif", "wide/b.webp"):
        (texture_folder / name).touch()
    fitted = command("fit", texture_folder, "--model", tmp_path / "cells.model")
    assert "3 classes: =1+1 (16), medium (16), wide (16)" in fitted.output
    assert "Left out manifest.csv: a table" in fitted.output and "Left out wide/a.gif and 1 more" in fitted.output
    assert "ed-plus on cells" in fitted.output and "Cross-validated accuracy (5 random folds)" in fitted.output
    assert (
        "Recall, the share of each class that is found: =1+1 " in fitted.output and "may be too high" in fitted.output
    )
    assert "Channels: grey" in fitted.output and "of uint8 pixels: 0 to 256" in fitted.output
    deep = tmp_path / "deep.tif"
    cv2.imwrite(str(deep), textures.images[0].astype(np.uint16) * 257)
    assert (
        command("predict", tmp_path / "cells.model", texture_folder, deep, "--out", tmp_path / "p.csv").exit_code == 0
    )
    header, *rows = csv.reader((tmp_path / "p.csv").read_text().splitlines())
    assert header == ["path", "label", "best_guess", "confidence", "score_=1+1", "score_medium", "score_wide"]
    assert sum(row[2].lstrip("'") == Path(row[0]).parent.name for row in rows) >= 44
    assert {row[2] for row in rows} == {"'=1+1", "medium", "wide"}
    by_name = {Path(row[0]).name: row[1:] for row in rows}
    assert by_name["deep.tif"] == by_name["0.png"]
    assert command("predict", tmp_path / "cells.model", deep, "--out", tmp_path / "p.csv").exit_code == 0


def test_fit_leaves_a_given_test_part_alone(texture_folder, tmp_path):
    files = sorted(texture_folder.glob("*/*.png"))
    lines = [f"{f.parent.name}/{f.name},{f.parent.name},{'train' if i % 4 else 'test'}" for i, f in enumerate(files)]
    (texture_folder / "list.csv").write_text("\n".join(["path,label,split", *lines]))
    words = []
    for _ in range(2):
        settings = "--set", "method=kmeans", "--set", "k_max=5"
        assert (
            "on the 12 test images"
            in command("fit", texture_folder / "list.csv", "--model", tmp_path / "m", *settings).output
        )
        words.append(edlib.load_model(tmp_path / "m").model_.words[0])
        cv2.imwrite(str(files[0]), np.eye(90, dtype=np.uint8) * 255)
    assert np.array_equal(*words)


def test_fit_says_when_test_images_are_copies(texture_folder, tmp_path):
    for side in ("train", "test"):
        shutil.copytree(texture_folder, tmp_path / "leaky" / side)
    fitted = command("fit", tmp_path / "leaky", "--model", tmp_path / "m", "--set", "method=kmeans", "--set", "k_max=5")
    assert "48 of them are copies" in fitted.output


def test_predict_names_every_bad_file_and_overwrites_nothing(texture_folder, tmp_path):
    model, out = STORED / "ed-m.format-1.model", tmp_path / "out.csv"
    out.write_text("path,label\nmine.png,a\n")
    assert "not a file of predictions" in command("predict", model, texture_folder, "--out", out).output
    assert "not an edlib model" in command("fit", texture_folder, "--model", out).output
    out.unlink()
    command("predict", model, texture_folder, "--out", out)
    before = out.read_bytes()
    (tmp_path / "empty").mkdir()
    assert command("predict", model, tmp_path / "empty", "--out", out).exit_code == 1
    for name in ("a.png", "z.jpg"):
        (texture_folder / name).write_bytes(b"not an image")
    failed = command("predict", model, texture_folder, "--out", out)
    assert failed.exit_code == 1 and "a.png" in failed.output and "z.jpg" in failed.output
    assert out.read_bytes() == before and not list(tmp_path.glob("*.part"))


def test_a_class_name_that_the_console_cannot_show(texture_folder, tmp_path):
    (texture_folder / "fine").rename(texture_folder / "γH2AX")
    arguments = "fit", texture_folder, "--model", tmp_path / "m", "--set", "method=kmeans", "--set", "k_max=5"
    said = subprocess.check_output(
        [sys.executable, "-m", "edlib", *arguments], env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert rb"\u03b3H2AX" in said and "γH2AX" in edlib.load_model(tmp_path / "m").classes_


@pytest.mark.parametrize("edit", [lambda text: text.replace("\n", ",ok\n"), str.upper, lambda text: text[:-300]])
def test_predict_keeps_a_file_that_someone_has_edited(texture_folder, tmp_path, edit):
    out = tmp_path / "out.csv"
    arguments = "predict", STORED / "ed-m.format-1.model", texture_folder, "--out", out
    succeed(*arguments)
    written = out.read_bytes()
    out.write_text(edited := edit(written.decode()))
    assert "may have been edited" in command(*arguments).output and out.read_text() == edited
    out.write_bytes(written)
    succeed(*arguments)


def test_cross_validation_equals_fitting_each_fold(texture_folder, tmp_path):
    said = succeed("fit", texture_folder, "--model", tmp_path / "m", *QUICK, "--set", "folds=3")
    data, right = edlib.load_dataset(texture_folder), 0
    for train, test in make_splits(data, split="random", folds=3):
        known, new = data.subset(train), data.subset(test)
        model = edlib.EnrichedDictionaryClassifier("kmeans++", k_max=8, random_state=0).fit(known.images, known.labels)
        right += np.sum(model.predict(new.images) == new.labels)
    assert f"(3 random folds): {right / 48:.1%}" in said


def test_a_patient_column_groups_the_folds_and_conflicting_copies_are_named(textures, texture_folder, tmp_path):
    shutil.copy(texture_folder / "fine/0.png", texture_folder / "copy.png")
    rows = [
        *zip(textures.paths, textures.labels, textures.groups, "ab" * 24, strict=True),
        ("copy.png", "wide", "0", "a"),
    ]
    (manifest := texture_folder / "m.csv").write_text("\n".join(["path,label,patient,well", *map(",".join, rows)]))
    assert "group_column" in command("fit", manifest, "--model", tmp_path / "m", *QUICK).output
    said = succeed("fit", manifest, "--model", tmp_path / "m", *QUICK, "--set", "group_column=patient")
    assert "5 grouped folds" in said and "too high" not in said
    assert "different labels: fine/0.png (fine), copy.png (wide)" in said


def test_named_channels_reach_the_model_file_and_others_are_refused(textures, tmp_path):
    def write(path, image, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        planes = np.array([image, image.T[:40, :40].repeat(2, axis=1)[:, :48] // 8][: len(names)], np.uint16)
        tifffile.imwrite(
            path, planes, ome=True, photometric="minisblack", metadata={"axes": "CYX", "Channel": {"Name": names}}
        )
        return path

    for image, path in zip(textures.images, textures.paths, strict=True):
        like = write((tmp_path / "cells" / path).with_suffix(".ome.tif"), image, ["DAPI", "GFP"])
    said = succeed("fit", tmp_path / "cells", "--model", tmp_path / "m", *QUICK)
    assert "Channels: 0 (DAPI), 1 (GFP)" in said and "0 to 256 in channel 0 (DAPI), 0 to 32 in channel 1 (GFP)" in said
    succeed("predict", tmp_path / "m", like, "--out", tmp_path / "p.csv")
    for names, cause in ((["GFP", "DAPI"], "has the channels GFP, DAPI"), (["DAPI"], "channel")):
        refused = command(
            "predict", tmp_path / "m", write(tmp_path / "new.ome.tif", image, names), "--out", tmp_path / "q.csv"
        )
        assert refused.exit_code == 1 and "new.ome.tif" in refused.output and cause in refused.output
    said = succeed(
        "fit", tmp_path / "cells", "--model", tmp_path / "m", *QUICK, "--set", "channels=[1]", "--set", "levels=[2,40]"
    )
    assert "Left out, as asked: 0 (DAPI)" in said and "2 to 40" in said


def test_scale_undoes_another_magnification(textures, texture_folder, write_images, tmp_path):
    larger = replace(textures, images=[image.repeat(2, axis=0).repeat(2, axis=1) for image in textures.images])
    model = STORED / "ed-m.format-1.model"
    succeed("predict", model, texture_folder, "--out", tmp_path / "a.csv")
    succeed("predict", model, write_images(larger, tmp_path / "larger"), "--out", tmp_path / "b.csv", "--scale", 0.5)
    assert [row | {"path": ""} for row in read_rows(tmp_path / "a.csv")] == [
        row | {"path": ""} for row in read_rows(tmp_path / "b.csv")
    ]


def test_predict_does_not_wait_for_libraries_that_it_does_not_use(texture_folder, tmp_path):
    succeed("fit", texture_folder, "--model", tmp_path / "m")
    arguments = ["predict", str(tmp_path / "m"), str(texture_folder), "--out", str(tmp_path / "p.csv")]
    program = f"import sys; from edlib.cli import main; main({arguments}, standalone_mode=False); print(*sys.modules)"
    assert not {"sklearn", "pandas", "matplotlib"} & set(
        subprocess.check_output([sys.executable, "-c", program], text=True).split()
    )


def test_training_again_describes_only_the_new_images(texture_folder, tmp_path, monkeypatch):
    described, describe = [], appearance._descriptors
    monkeypatch.setattr(
        appearance, "_descriptors", lambda image, colour: described.append(image.size) or describe(image, colour)
    )
    succeed("fit", texture_folder, "--model", tmp_path / "first")
    for_each = sum(size > 1 for size in described) / 48  # an image, and its varied copies
    described.clear()
    succeed("fit", texture_folder, "--model", tmp_path / "again")
    assert not described and (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()
    cv2.imwrite(str(tmp_path / "new.png"), cv2.imread(str(texture_folder / "fine/0.png"), 0)[::-1])
    (tmp_path / "more.csv").write_text("path,label\nnew.png,fine\ncells/fine/3.png,wide")
    succeed("fit", texture_folder, tmp_path / "more.csv", "--model", tmp_path / "third")
    assert len(described) == for_each >= 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda image: 0 * image + 90, "nearly blank"),
        (np.invert, "inverted"),
        (lambda image: cv2.resize(image, None, fx=2.85, fy=2.85), "--scale 0.35"),
    ],
)
def test_an_unfamiliar_batch_is_named_once_with_its_cause(simulated_model, tmp_path, change, cause):
    model, new = simulated_model
    for index, image in enumerate(new):
        cv2.imwrite(str(tmp_path / f"{index}.png"), change(image))
    said = succeed("predict", model, tmp_path, "--out", tmp_path / "p.csv")
    assert said.count("unlike the training images") == 1 and cause in said
    rows = read_rows(tmp_path / "p.csv")
    assert sum(not row["label"] for row in rows) > 15 and all(row["best_guess"] for row in rows)


@pytest.fixture(scope="module")
def simulated_model(tmp_path_factory):
    data, path = edlib.load_dataset("hep2-sim"), tmp_path_factory.mktemp("model") / "model"
    edlib.save_model(edlib.EnrichedDictionaryClassifier(random_state=0).fit(data.images[::4], data.labels[::4]), path)
    return path, data.images[1::48]


def test_a_later_table_moves_no_cell_to_another_group_and_added_cells_without_one_are_counted(textures, texture_folder):
    rows = [
        f"{path},{label},0{group}"
        for path, label, group in zip(textures.paths, textures.labels, textures.groups, strict=True)
    ]
    first, later = texture_folder / "first.csv", texture_folder / "later.csv"
    first.write_text("\n".join(["path,label,slide", *rows[:42]]))
    later.write_text(
        "path,label,group\nfine/0.png,fine,5\nfine/42.png,fine,6\nmedium/43.png,medium,\nwide/44.png,wide,"
    )
    data = load_datasets_as_one([first, later])
    assert data.groups[[0, 42]].tolist() == ["00", "06"] and "gives 1 cell another group" in " ".join(data.notes)
    said = succeed("fit", first, later, "--model", texture_folder / "m", *QUICK)
    assert "2 of the cells have no group, so these scores may be too high" in said


def test_fit_says_when_the_levels_leave_no_contrast(texture_folder, tmp_path):
    said = succeed("fit", texture_folder, "--model", tmp_path / "m", *QUICK, "--set", "levels=[0,65535]")
    assert "keeps only 1 of 256 grey levels" in said


def test_processes_give_the_same_table_and_name_every_bad_file(simulated_model, texture_folder, tmp_path, monkeypatch):
    arguments = "predict", simulated_model[0], texture_folder, "--jobs", 2, "--out"
    succeed(*arguments, tmp_path / "threads.csv")
    monkeypatch.setattr("edlib.trained.PER_PROCESS", 10)
    succeed(*arguments, tmp_path / "processes.csv")
    assert read_rows(tmp_path / "threads.csv") == read_rows(tmp_path / "processes.csv")
    for name in ("a.png", "z.png"):
        (texture_folder / name).write_bytes(b"not an image")
    assert "2 of 50 images cannot be used" in command(*arguments, tmp_path / "failed.csv").output


def test_the_tail_of_a_shifted_batch_gets_no_label_but_good_cells_among_junk_do(simulated_model, tmp_path):
    path, cells = simulated_model
    model, larger = edlib.load_model(path), [cv2.resize(c, None, fx=f, fy=f) for c in cells for f in (1.9, 2.1, 2.4)]
    assert 0.5 < model.unfamiliar(larger).mean() < 1
    for name, images in {"shifted": larger, "mixed": [*cells[:8], *map(np.invert, cells)]}.items():
        (tmp_path / name).mkdir()
        for index, image in enumerate(images):
            cv2.imwrite(str(tmp_path / name / f"{index:02}.png"), image)
        succeed("predict", path, tmp_path / name, "--out", tmp_path / f"{name}.csv")
    assert not any(row["label"] for row in read_rows(tmp_path / "shifted.csv"))
    assert [bool(row["label"]) for row in read_rows(tmp_path / "mixed.csv")] == [True] * 8 + [False] * 20
