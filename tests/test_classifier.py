import csv
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import edlib
from edlib.cli import main
from edlib.methods.registry import METHODS, Options

STORED = Path(__file__).parent / "stored"


def small(method="ed-m", **options):
    return edlib.EnrichedDictionaryClassifier(method, **{"k_max": 12, "atoms": 8, "random_state": 0} | options)


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_it_takes_every_option():
    assert set(small().get_params()) == {*Options.model_fields, "method", "random_state", "n_jobs"}


def test_grid_search_and_cross_validation_with_groups(textures):
    search = GridSearchCV(clone(small()), {"method": ["ed-m", "ed-plus"]}, cv=GroupKFold(2))
    search.fit(textures.images, textures.labels, groups=textures.groups)
    assert search.cv_results_["mean_test_score"].min() > 0.5
    scores = search.decision_function(textures.images)
    assert search.predict(textures.images).tolist() == search.classes_[scores.argmax(axis=1)].tolist()


def test_the_transformers_in_a_pipeline_equal_the_classifier(textures):
    svc = SVC(kernel=lambda X, Y: edlib.multichannel_chi2_kernel(X, Y, n_channels=11), break_ties=True)
    steps = edlib.Preprocessor(), edlib.DenseSIFT(), edlib.EnrichedDictionary(range(2, 13), random_state=0), svc
    scores = [
        cross_val_score(model, textures.images, textures.labels, groups=textures.groups, cv=GroupKFold(3))
        for model in (make_pipeline(*steps), small())
    ]
    assert scores[0].tolist() == scores[1].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_two_classes_odd_images_batches_and_reloading(textures, method, tmp_path, monkeypatch):
    images = [*textures.images, np.zeros((30, 30), np.uint8), np.uint8([[7]])]
    y = np.append(textures.labels == "wide", [True, False])
    model = small(method).fit(images, y)
    margins = model.decision_function(images)
    assert np.isfinite(margins).all() and (margins > 0).tolist() == model.predict(images).tolist()
    assert model.score(images, y) > 0.7
    edlib.save_model(model, tmp_path / "model")
    monkeypatch.setattr("edlib.trained.BATCH", 7)
    np.testing.assert_allclose(edlib.load_model(tmp_path / "model").decision_function(images), margins, atol=1e-6)


def test_bad_input_is_named(textures):
    with pytest.raises(edlib.InputError, match=r"method: got 'edm'\. Allowed: kmeans"):
        small("edm").fit(textures.images, textures.labels)
    with pytest.raises(edlib.InputError, match="k_max: got 0"):
        small(k_max=0).fit(textures.images, textures.labels)
    with pytest.raises(edlib.InputError, match="Two or more"):
        small().fit(textures.images, ["a"] * 48)
    with pytest.raises(edlib.InputError, match="none missing"):
        small().fit(textures.images, np.array([*textures.labels[1:], None], object))
    with pytest.raises(edlib.InputError, match="limit for training"):
        small().fit(textures.images[:2] * 10_001, [0, 1] * 10_001)


def test_fit_then_predict(textures, texture_folder, tmp_path):
    (texture_folder / "fine").rename(texture_folder / "=1+1")
    for name in ("manifest.csv", "wide/a.gif", "wide/b.webp"):
        (texture_folder / name).touch()
    fitted = command("fit", texture_folder, "--model", tmp_path / "cells.model")
    assert "3 classes: =1+1 (16), medium (16), wide (16)" in fitted.output
    assert "Left out manifest.csv: a table" in fitted.output and "Left out wide/a.gif and 1 more" in fitted.output
    assert "ed-plus on cells" in fitted.output and "Cross-validated accuracy (5 random folds)" in fitted.output
    deep = tmp_path / "deep.tif"
    cv2.imwrite(str(deep), textures.images[0].astype(np.uint16) * 257)
    assert (
        command("predict", tmp_path / "cells.model", texture_folder, deep, "--out", tmp_path / "p.csv").exit_code == 0
    )
    header, *rows = csv.reader((tmp_path / "p.csv").read_text().splitlines())
    assert header == ["path", "label", "score_=1+1", "score_medium", "score_wide"]
    assert sum(row[1].lstrip("'") == Path(row[0]).parent.name for row in rows) >= 44
    assert {row[1] for row in rows} == {"'=1+1", "medium", "wide"}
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


@pytest.mark.parametrize(("old", "new"), [("\n", ",checked\n"), (",b,", ",a,"), ("1.5\n", "1.5,odd\n")])
def test_predict_keeps_a_file_that_someone_has_edited(texture_folder, tmp_path, old, new):
    out, written = tmp_path / "out.csv", "path,label,score_a,score_b\nx.png,b,-0.5,1.5\n"
    arguments = "predict", STORED / "ed-m.format-1.model", texture_folder, "--out", out
    out.write_text(written.replace(old, new))
    assert "has been edited" in command(*arguments).output
    assert out.read_text() == written.replace(old, new)
    out.write_text(written)
    assert command(*arguments).exit_code == 0


def in_channel(index):
    return lambda image: image[..., None] * np.eye(3, dtype=np.uint8)[index]


def times(factor):
    return lambda image: image.astype(np.uint16) * factor


@pytest.mark.parametrize(
    ("trained", "given", "cause"),
    [
        (in_channel(1), in_channel(0), "signal in channel 0"),
        (times(16), times(257), "too bright"),
        (times(257), times(16), "darker than any training image"),
        (times(16), times(1), "darker than any training image"),
    ],
)
def test_another_bit_depth_or_channel_is_not_labelled(textures, tmp_path, trained, given, cause):
    like, unlike = (list(map(form, textures.images)) for form in (trained, given))
    edlib.save_model(small().fit(like, textures.labels), tmp_path / "model")
    model = edlib.load_model(tmp_path / "model")
    with warnings.catch_warnings(action="error"):
        model.predict([*like, like[0] * 0, like[0] // 2])
    with pytest.raises(edlib.InputError, match=f"48 of 48 .* image 0 .*{cause}"):
        model.predict(unlike)
    with pytest.warns(UserWarning, match=f"1 of 49 .* image 48 .*{cause}"):
        model.predict([*like, unlike[0]])
    cv2.imwrite(str(tmp_path / "new.png"), unlike[0][..., ::-1] if unlike[0].ndim == 3 else unlike[0])
    refused = command("predict", tmp_path / "model", tmp_path / "new.png", "--out", tmp_path / "out.csv")
    assert "new.png" in refused.output and cause in refused.output and not (tmp_path / "out.csv").exists()


def test_a_class_name_that_the_console_cannot_show(texture_folder, tmp_path):
    (texture_folder / "fine").rename(texture_folder / "γH2AX")
    arguments = "fit", texture_folder, "--model", tmp_path / "m", "--set", "method=kmeans", "--set", "k_max=5"
    said = subprocess.check_output(
        [sys.executable, "-m", "edlib", *arguments], env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert rb"\u03b3H2AX" in said and "γH2AX" in edlib.load_model(tmp_path / "m").classes_
