"""`edlib run`, papermill and the notebooks, for real."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import browser
import cv2
import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from commands import command, succeed

from edlib import InputError
from edlib.study import load_params, load_results
from edlib.study.params import bundled
from edlib.study.report import pages
from edlib.study.report.execute import execute
from edlib.study.report.publish import publishing
from edlib.study.report.warm_python import warm_python

TINY = ["--set", "k_max=8", "--set", "k_points=[4, 8]", "--set", "repeats=2", "--set", "atoms=4"]
needs_browser = pytest.mark.skipif(not browser.CHROMIUM, reason="needs Chromium")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".edlib-lock"}


@pytest.fixture(scope="module")
def report(textures, write_images, tmp_path_factory):
    """Every page of a study, for users' images with awkward names."""
    root = tmp_path_factory.mktemp("report")
    cells = write_images(textures, root / "my {cells} $é$")
    names = {"fine": "<b>x</b>", "medium": "=1+1", "wide": r"$\bad{$ 细胞"}
    rows = {"path": textures.paths, "label": [names[name] for name in textures.labels], "group": textures.groups}
    pd.DataFrame(rows).to_csv(cells / "manifest.csv", index=False)
    out = root / "out {0}"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    pages = "--set", "methods=[ed-m, scspm, ed-plus]", "--set", "pages=[lesson, homework, audit, speed, ed-plus]"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDLIB_CACHE", str(root / "cache"))
        patch.setenv("PYTHONPATH", str(without_extras(root)))
        patch.setattr("edlib.methods.dinov2.installed", lambda: False)
        result = command("run", "demo", "--dataset", cells / "manifest.csv", "--out", out, *TINY, *pages)
    assert result.exit_code == 0, result.output
    assert result.stdout.strip() == str(out / "index.html")
    return out


def without_extras(root):
    """Hide the optional packages from the notebooks, so that tests are quick and fetch no model."""
    (root / "site").mkdir()
    hidden = ["transformers", "faiss", "spams", "sklearnex", "superkmeans"]
    (root / "site" / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({hidden}))")
    return root / "site"


def test_a_report_has_its_files_and_keeps_the_users(report):
    results = pd.read_csv(report / "results.csv")
    assert list(results)[:8] == [
        "dataset",
        "method",
        "k",
        "repeat",
        "accuracy",
        "paper_accuracy",
        "balanced_accuracy",
        "seconds",
    ]
    assert len(results) == 2 * (2 + 1 + 1) and (results.seconds > 0).all() and set(results.split) == {"grouped"}
    index = BeautifulSoup((report / "index.html").read_bytes(), "html.parser")
    assert f"{100 * pd.read_csv(report / 'table2.csv').accuracy[0]:.1f} ±" in index.text
    assert {page.stem for page in report.glob("*.html")} | {"homework-student"} == {
        page.stem for page in report.glob("*.ipynb")
    }
    assert (report / "fig1.png").read_bytes()[1:4] == b"PNG" and "<svg" in (report / "fig1.svg").read_text()
    assert (report / "notes.txt").read_text() == "mine"
    assert load_params(report / "params.yaml").points == (4, 8)


def test_class_names_stay_text(report):
    page = BeautifulSoup(next(report.glob("*-ed-m.html")).read_bytes(), "html.parser")
    assert "<b>x</b>" in page.text and not page.find("b", string="x")


@needs_browser
def test_pages_in_a_browser(report):
    users_dollars = re.compile(r"unrendered maths: .*(\\bad\{|\$é\$|\$$)")
    assert [line for line in browser.problems(report) if not users_dollars.search(line)] == []


def test_verify_passes_and_catches_a_changed_row(report, tmp_path):
    assert "4 of 4 rows agree" in command("verify", report, "--repeat", 1).output
    shutil.copy(report / "params.yaml", tmp_path)
    results = pd.read_csv(report / "results.csv")
    results.loc[0, "accuracy"] += 0.01
    results.to_csv(tmp_path / "results.csv", index=False)
    failed = command("verify", tmp_path)
    assert failed.exit_code == 1 and "3 of 4 rows agree" in failed.output and "ed-m, k = 4" in failed.output


def test_verify_says_when_the_code_is_not_the_reports(report, monkeypatch):
    assert "another version" not in command("verify", report, "--method", "scspm").output
    monkeypatch.setattr("edlib.study.verify.code_of", lambda method: "edited")
    assert "another version of the code or libraries of scspm" in command("verify", report, "--method", "scspm").output


def test_a_failed_notebook_names_the_cause_and_leaves_the_last_report(report, texture_folder, tmp_path, monkeypatch):
    shutil.copytree(bundled("notebooks"), tmp_path / "notebooks")
    broken = nbformat.read(bundled("notebooks") / "2-dataset.ipynb", 4)
    broken.cells[1].source, broken.metadata.kernelspec.name = "1 / 0", "no-such-kernel"
    nbformat.write(broken, tmp_path / "notebooks" / "2-dataset.ipynb")
    monkeypatch.setattr("edlib.study.report.execute.bundled", lambda name: tmp_path / name)
    before = contents(report)
    failed = command("run", "demo", "--dataset", texture_folder, "--out", report, *TINY, "--set", "methods=kmeans")
    assert failed.exit_code == 1 and "2-dataset failed" in failed.output and "ZeroDivisionError" in failed.output
    assert contents(report) == before


def test_a_sweep(texture_folder, tmp_path):
    sweep = "--set", "sweep={C: [0.001, 100]}"
    result = command("run", "sweep", "--dataset", texture_folder, "--out", tmp_path / "out", *TINY, *sweep)
    assert result.exit_code == 0, result.output
    table = pd.read_csv(tmp_path / "out" / "table2.csv")
    assert table[["run", "C", "method"]].values.tolist()[1:3] == [[1, 0.001, "ed-m"], [2, 100, "kmeans++"]]
    assert table.accuracy[1] != table.accuracy[3]
    assert load_results(tmp_path / "out").variants["C = 100"].table2.accuracy[1] == pytest.approx(
        table.accuracy[3], abs=1e-6
    )
    assert [page.name for page in (tmp_path / "out").glob("*-data.html")] == ["run-1-cells-data.html"]
    assert not browser.CHROMIUM or browser.problems(tmp_path / "out") == []


def test_plain_papermill_runs_at_the_same_time_share_the_cache(texture_folder, tmp_path):
    def start(name, *extra):
        settings = "-p", "dataset", texture_folder, "-p", "k_max", "8", "-p", "k_points", "[4, 8]", *extra
        arguments = [sys.executable, "-m", "papermill", bundled("notebooks") / "3-method.ipynb", tmp_path / name]
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        return subprocess.Popen([*arguments, *settings], stderr=subprocess.PIPE, env=os.environ | {"PATH": path})

    runs = [start("a.ipynb"), start("b.ipynb"), start("c.ipynb", "-p", "metod", "ed-c")]
    errors = [run.communicate()[1].decode() for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 1], errors
    assert "did you mean methods" in errors[2]
    said = [
        [s for s in (tmp_path / name).read_text().splitlines() if " reaches **" in s] for name in ("a.ipynb", "b.ipynb")
    ]
    assert said[0] == said[1] != []


def test_a_bad_parameter_stops_before_any_work(tmp_path, own_cache):
    failed = command("run", "paper", "--set", "repeets=2", "--out", tmp_path / "out")
    assert failed.exit_code == 1 and "did you mean repeats" in failed.output
    assert not (tmp_path / "out").exists() and not list(own_cache.iterdir())


def test_publishing_replaces_and_removes_only_its_own_unedited_files(tmp_path):
    def publish(*names):
        with publishing(tmp_path, names) as draft:
            for name in names:
                (draft / name).write_text(f"{name} of {len(names)}")

    publish("index.html", "old.html", "edited.html")
    (tmp_path / "edited.html").write_text("my notes")
    (tmp_path / "results.csv").write_text("my results")
    for name in ("edited.html", "results.csv"):
        with pytest.raises(InputError, match=name):
            publish("index.html", name)
    publish("index.html")
    kept = {name: text for name, text in contents(tmp_path).items() if not name.startswith(".")}
    assert kept == {"index.html": b"index.html of 1", "edited.html": b"my notes", "results.csv": b"my results"}
    with publishing(tmp_path, []), pytest.raises(InputError, match="another run"):
        publish("index.html")


def test_help_imports_nothing_heavy():
    program = "import sys, edlib.cli; print(sorted({'numpy', 'sklearn', 'numba'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_notebook_sources_have_no_outputs():
    notebooks = [json.loads(path.read_bytes()) for path in bundled("notebooks").glob("*.ipynb")]
    assert len(notebooks) >= 9 and not any(cell.get("outputs") for book in notebooks for cell in book["cells"])


def test_a_drive_without_locks_is_named(tmp_path, monkeypatch):
    def no_locks(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("filelock.FileLock.acquire", no_locks)
    with pytest.raises(InputError, match=r"cannot be locked.*local disk"), publishing(tmp_path, []):
        pass


def test_a_study_keeps_each_cells_predictions_and_shows_its_mistakes(report):
    kept = pd.read_csv(report / "predictions.csv").melt(["dataset", "method", "path", "label"]).dropna()
    accuracy = (kept.value == kept.label).groupby([kept.method, kept.variable]).mean().groupby("method").mean()
    expected = pd.read_csv(report / "table2.csv").set_index("method").validated_accuracy
    pd.testing.assert_series_equal(accuracy[expected.index], expected, check_names=False, atol=1e-5)
    page = BeautifulSoup(next(report.glob("*-scspm.html")).read_bytes(), "html.parser")
    shown = {image["alt"] for image in page.select("img[src^='data:image/jpeg']")}
    assert shown and shown <= set(kept.query("method == 'scspm' and value != label").path)


def test_a_change_runs_again_exactly_the_pages_that_it_touches(textures, write_images, tmp_path, monkeypatch):
    first, second = (write_images(textures, tmp_path / name) for name in "ab")
    shutil.copytree(bundled("notebooks"), tmp_path / "notebooks")
    monkeypatch.setattr("edlib.study.report.pages.bundled", lambda name: tmp_path / name)
    ran = []

    def pretend(notebook, parameters, warm):
        ran.append(
            " ".join([notebook[2:], *(Path(p).name for k in ("dataset", "method") for p in parameters.get(k, ()))])
        )
        return nbformat.v4.new_notebook()

    def pages_run(*changes):
        ran.clear()
        study = "--dataset", first, "--dataset", second, "--set", "methods=[kmeans, scspm]", *TINY
        succeed("run", "demo", "--out", tmp_path / "out", *study, *changes)
        return set(ran)

    monkeypatch.setattr("edlib.study.report.execute.execute", pretend)
    everything, before = pages_run(), contents(tmp_path / "out")
    assert len(everything) == 7 and pages_run() == set() and contents(tmp_path / "out") == before
    assert pages_run("--set", "atoms=5") == {"summary", "method a scspm", "method b scspm"}
    cv2.imwrite(str(second / "fine/0.png"), textures.images[1].T)
    assert pages_run() == {"summary", "dataset b", "method b kmeans", "method b scspm"}
    with (tmp_path / "notebooks/2-dataset.ipynb").open("a") as notebook:
        notebook.write("\n")
    assert pages_run() == {"dataset a", "dataset b"}
    (tmp_path / "site/matplotlib-99.dist-info").mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site")])
    monkeypatch.setattr("edlib.study.report.pages._code_key", pages._code_key.__wrapped__)
    assert pages_run() == everything


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its pages")
def test_no_page_sees_what_another_did(tmp_path, monkeypatch):
    source = "import sys; print('x' in globals(), hasattr(sys, 'x')); x = sys.x = 1"
    notebook = nbformat.read(bundled("notebooks") / "2-dataset.ipynb", 4)
    notebook.cells = [nbformat.v4.new_code_cell(source)]
    nbformat.write(notebook, tmp_path / "peek.ipynb")
    monkeypatch.setattr("edlib.study.report.execute.bundled", lambda name: tmp_path)
    with warm_python([], None, needed=True) as warm:
        assert [execute("peek", {}, warm=warm).cells[0].outputs[0].text for _ in range(2)] == ["False False\n"] * 2
