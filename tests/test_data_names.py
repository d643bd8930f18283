"""Files whose names say that several of them show one cell."""

import cv2
import numpy as np
import pytest

from edlib import InputError, load_dataset
from edlib.data import find_cells


def write(root, pattern, words):
    for index, (label, cell, word) in enumerate((a, b, c) for a in "ab" for b in (11, 25, 37) for c in words):
        (root / label).mkdir(exist_ok=True)
        cv2.imwrite(str(root / label / pattern.format(cell, word)), np.full((8, 8), index, np.uint8))
    return root


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("s{}_{}.png", ["C001", "C002"]),
        ("s{}_{}_ORG.png", ["c1", "c2"]),
        ("s{}{}.png", ["d0", "d1"]),
        ("{}_{}_001.png", ["DAPI", "GFP"]),
    ],
)
def test_a_recurring_set_of_unknown_marks_is_named(tmp_path, pattern, words):
    assert f"…{words[0].lower()}… and …{words[1].lower()}…" in " ".join(
        load_dataset(write(tmp_path, pattern, words)).notes
    )


def test_numbered_cells_get_no_note(tmp_path):
    assert load_dataset(write(tmp_path, "slide{}_{}.png", ["1", "2"])).notes == []


def test_micro_managers_channels_are_joined(tmp_path):
    assert load_dataset(write(tmp_path, "img_{1}_position0{0}.png", ["channel000", "channel001"])).images[0].shape == (
        8,
        8,
        2,
    )


@pytest.mark.parametrize("pattern", ["r01c01f{}p0{}-ch1sk1fk1fl1.png", "B03_T0001F0{}L01A01Z0{}C01.png"])
def test_planes_in_files_of_their_own_are_refused(tmp_path, pattern):
    with pytest.raises(InputError, match="Z planes of one stack"):
        load_dataset(write(tmp_path, pattern, "12"))


def test_cellposes_mask_of_an_ome_tiff_is_found(tmp_path):
    cv2.imwrite(str(tmp_path / "f.ome.tif"), np.eye(8, dtype=np.uint8))
    cv2.imwrite(str(tmp_path / "f.ome_cp_masks.png"), np.pad(np.uint8([[1, 1, 2, 2]] * 4), 2))
    assert [source.object for source in find_cells([tmp_path], objects=True)[0]] == [1, 2]
