"""The whole loop: look, correct, retrain, count."""

import csv
from pathlib import Path

import browser
import cv2
import numpy as np
import pytest
from bs4 import BeautifulSoup
from commands import command, read_rows, succeed

import edlib
from edlib.study.analyses.labelling import rounds
from edlib.study.report.execute import execute

ODD_NAME = "=<b>ring & $x"


def cell(rng, ring):
    """A simulated cell in three stains, where only the second tells a ring from a disc."""
    distance = np.hypot(*np.mgrid[-16:16, -16:16] + rng.normal(0, 0.7, (2, 1, 1))) / rng.uniform(9, 11)
    stains = [200 * (distance < 0.6), 40 * (distance < 1) * (distance > 0.6 * ring), 90 * (distance < 1.2)]
    return np.uint8(np.dstack(stains) + rng.integers(3, 9, (32, 32, 3)))


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(".png", image)[1].tofile(path)


def as_a_spreadsheet_saves(path, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader(), writer.writerows(rows)


def page(folder):
    return BeautifulSoup((folder / "index.html").read_bytes(), "html.parser")


def test_the_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, names, flipped = np.random.default_rng(0), ["disc", ODD_NAME], {4, 17, 41}
    for number in range(60):
        save(Path(f"first/{number}.png"), cell(rng, number % 2))
    rows = [{"path": f"{n}.png", "label": names[n % 2 ^ (n in flipped)], "slide": n // 10} for n in range(60)]
    as_a_spreadsheet_saves(Path("first/manifest.csv"), rows)

    # Look: the wrong labels come first, in the table and on the page.
    assert "95.0%" in succeed("fit", "first/manifest.csv", "--model", "m", "--report", "review")
    cells = read_rows(Path("review/cells.csv"))
    assert list(cells[0])[:4] == ["path", "label", "predicted", "confidence"] and len(cells) == 60
    assert {int(Path(row["path"]).stem) for row in cells[:3]} == flipped
    review = page(Path("review"))
    suspects = review.find("figcaption", string="The likeliest mislabels.").parent
    assert {int(Path(image["alt"].split(", ")[-1]).stem) for image in suspects.select("img")} == flipped
    assert ODD_NAME in review.text and not review.select("b") and "Each group" in review.text

    # Correct: an edited cells.csv is never replaced, and is a manifest wherever it is saved.
    for row in cells[:3]:
        row["label"] = row["predicted"]
    for path in (Path("review/cells.csv"), Path("desktop/corrected.csv")):
        as_a_spreadsheet_saves(path, cells)
    refused = command("fit", "first/manifest.csv", "review/cells.csv", "--model", "m", "--report", "review")
    assert refused.exit_code == 1 and "edited" in refused.output
    assert Path("review/cells.csv").read_bytes() == Path("desktop/corrected.csv").read_bytes()
    said = succeed("fit", "first/manifest.csv", "desktop/corrected.csv", "--model", "m")
    assert "60 images" in said and "grouped folds): 100.0%" in said

    # Count: two fields of nine objects, of which one is not a cell.
    rings = {"a": [0, 0, 0, 0, 0, 0, 1, 1, 1], "b": [1, 1, 1, 1, 1, 1, 1, 0, None]}
    for name, kinds in rings.items():
        tiles = [
            rng.integers(256, size=(32, 32, 3), dtype=np.uint8) if kind is None else cell(rng, kind) for kind in kinds
        ]
        boxes = [np.pad(np.full((22, 22), number, np.uint8), 5) for number in range(1, 10)]
        for suffix, parts in (("", tiles), ("_cp_masks", boxes)):
            save(Path(f"fields/{name}{suffix}.png"), np.vstack([np.hstack(parts[at : at + 3]) for at in (0, 3, 6)]))
    succeed("predict", "m", "fields", "--objects", "--out", "desktop/labels.csv", "--report", "counts")
    labels = read_rows(Path("desktop/labels.csv"))
    assert [row["label"].lstrip("'") for row in labels] == [
        "" if k is None else names[k] for k in rings["a"] + rings["b"]
    ]
    assert [(row["object"], row["x"], row["y"]) for row in labels[:2]] == [("1", "15.5", "15.5"), ("2", "47.5", "15.5")]
    counted = [
        (r["field"], r["unfamiliar"], r["count_disc"], r["share_disc"]) for r in read_rows(Path("counts/counts.csv"))
    ]
    assert counted == [("a.png", "0", "6", "0.6667"), ("b.png", "1", "1", "0.125")]
    assert "9 objects" in page(Path("counts")).text and "17 of 18 cells got a label" in page(Path("counts")).text
    assert "another kind of report" in command("fit", "first/manifest.csv", "--model", "m", "--report", "counts").output

    # Retrain: a row with no label is left out and counted, and the last correction wins.
    as_a_spreadsheet_saves(Path("later.csv"), [cells[0] | {"label": "third"}, cells[1] | {"label": "third"}])
    parts = "first/manifest.csv", "desktop/corrected.csv", "desktop/labels.csv", "later.csv"
    said = succeed("fit", *parts, "--model", "m", "--set", "split=random")
    assert "77 images, 3 classes" in said and "third (2)" in said and "no label" in said
    if browser.CHROMIUM:
        assert browser.problems(tmp_path) == []


def test_the_pages_of_a_method_of_the_papers_stay_small_with_many_classes(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(300):
        save(tmp_path / f"cells/c{number % 75}/{number}.png", rng.integers(256, size=(40, 40, 3), dtype=np.uint8))
    quick = "--set", "method=kmeans", "--set", "k_max=4", "--set", "folds=2"
    succeed("fit", tmp_path / "cells", "--model", tmp_path / "m", "--report", tmp_path / "a", *quick)
    succeed("predict", tmp_path / "m", tmp_path / "cells", "--out", tmp_path / "p.csv", "--report", tmp_path / "b")
    assert all((tmp_path / name / "index.html").stat().st_size < 2.5e6 for name in "ab")
    counts = read_rows(tmp_path / "b/counts.csv")
    assert len(counts) == 75 and {sum(int(row[f"count_c{n}"]) for n in range(75)) for row in counts} == {4}
    assert len(edlib.load_model(tmp_path / "m").classes_) == 75


@pytest.mark.parametrize(("notebook", "heading"), [("10-review", "which cells does"), ("11-counts", "got a label")])
def test_each_notebook_runs_alone(notebook, heading, texture_folder):
    executed = execute(notebook, {"datasets": [str(texture_folder)]} if notebook == "10-review" else {})
    assert any(heading in output.data["text/plain"] for each in executed.cells for output in each.get("outputs", ()))


def test_both_ways_of_labelling_start_alike_and_add_as_many(textures):
    found = list(rounds(textures, np.arange(36), np.arange(36, 48), step=9, n_rounds=2))
    assert [count for _, count, _ in found] == [9, 18, 27] * 2 and found[0][2] == found[3][2]
    assert min(found[2][2], found[5][2]) > 0.5
