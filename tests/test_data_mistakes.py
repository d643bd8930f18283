"""Layouts that would load, and then give a wrong study."""

import shutil

import pytest

from edlib import InputError, load_dataset


def test_split_or_patient_folders_do_not_become_classes(texture_folder, tmp_path):
    for name in ("training_set", "test_set"):
        shutil.copytree(texture_folder, tmp_path / "both" / name)
    with pytest.raises(InputError, match="same subfolders"):
        load_dataset(tmp_path / "both")


def test_a_group_spelt_in_two_ways_is_refused(texture_folder):
    (texture_folder / "list.csv").write_text("path,label,group\nfine/0.png,a,Patient 1\nwide/2.png,b,patient 1")
    with pytest.raises(InputError, match="groups that differ only in letter case"):
        load_dataset(texture_folder / "list.csv")


def test_a_report_among_the_classes_is_left_out(texture_folder):
    shutil.copytree(texture_folder / "fine", texture_folder / "out" / "demo")
    (texture_folder / "out" / "demo" / ".edlib-files.json").write_text("{}")
    data = load_dataset(texture_folder)
    assert (len(data), data.left_out) == (48, [("out/demo", "an edlib report")])


def test_patients_do_not_become_classes_when_one_lacks_a_class(texture_folder, tmp_path):
    for name in ("ann", "bob", "cy"):
        shutil.copytree(texture_folder, tmp_path / "patients" / name)
    shutil.rmtree(tmp_path / "patients" / "cy" / "wide")
    with pytest.raises(InputError, match=r"same subfolders \(fine, medium, wide\)"):
        load_dataset(tmp_path / "patients")


def test_omes_and_imagejs_masks_are_left_out(texture_folder):
    for name in ("0_mask.ome.tif", "Mask of 0.png"):
        shutil.copy(texture_folder / "fine" / "0.png", texture_folder / "fine" / name)
    assert load_dataset(texture_folder).left_out == [("fine/0_mask.ome.tif", "mask"), ("fine/Mask of 0.png", "mask")]
