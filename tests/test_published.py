"""The committed study in reports/, and the README's account of it."""

import re
from pathlib import Path

import browser
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from edlib import study
from edlib.study.verify import compare_repeat

ROOT = Path(__file__).parents[1]
REPORTS = ROOT / "reports"


def section(title):
    """A section of the README, on one line."""
    return " ".join((ROOT / "README.md").read_text("utf-8").split(f"## {title}\n")[1].split("\n## ")[0].split())


def page(name):
    return BeautifulSoup((REPORTS / f"{name}.html").read_bytes(), "html.parser")


def test_the_readmes_findings_are_the_committed_results():
    rows = pd.read_csv(REPORTS / "results.csv").fillna({"k": 0})
    curves = rows.groupby(["dataset", "method", "k"])[["accuracy", "paper_accuracy"]].mean()
    best = 100 * curves.groupby(["dataset", "method"]).max()
    herlev, pbc = best.accuracy["herlev"], best.accuracy["pbc"]
    gain = best.paper_accuracy["herlev", "ed-m"] - best.paper_accuracy["herlev", "kmeans++"]
    expected = [herlev["ed-m"], herlev["kmeans++"], gain, 8.5, herlev["scspm"]]  # 8.5 is the paper's
    expected += [pbc["ed-m"], pbc["kmeans++"]]
    assert re.findall(r"\d+\.\d+", section("Findings").split("Open ")[0]) == [f"{value:.1f}" for value in expected]


def test_the_readmes_account_of_other_readings_is_the_audits():
    audit = page("audit").text
    nearest = re.search(r"ordinary, relative \(%\): ([\d.]+) \((.+?)\)", audit)
    assert "is reached in 0 of" in audit
    assert f"None reaches the paper's 8.5; the nearest is {nearest[1]}, with {nearest[2]}" in section("Limits")


@pytest.mark.parametrize(("title", "doc"), [("Speed", "speed"), ("Your own cells", "ed-plus")])
def test_the_readmes_other_figures_are_those_of_the_docs(title, doc):
    figures, text = (
        re.findall(r"[\d.]+×|\d+\.\d(?=%)|\d+ min \d+ s", section(title)),
        (ROOT / "docs" / f"{doc}.md").read_text("utf-8"),
    )
    assert len(figures) > 1 and [figure for figure in figures if f"| {figure} |" not in text] == []


def test_the_results_are_whole_and_of_the_published_parameters():
    params = study.load_params("published")
    assert study.load_params(REPORTS / "params.yaml") == params
    sizes = pd.read_csv(REPORTS / "results.csv").groupby(["dataset", "method"]).size()
    assert sizes.to_dict() == {
        (dataset, method): 20 * (1 if method in ("scspm", "ed-plus") else 34)
        for dataset in params.datasets
        for method in params.methods
    }


def test_todays_code_gives_the_committed_results():
    assert compare_repeat(REPORTS, "hep2-sim", 0, ["kmeans", "ed-m"], None)[1] == []


@pytest.mark.real_data
def test_todays_code_gives_the_committed_results_on_real_cells():
    assert compare_repeat(REPORTS, "herlev", 7, ["kmeans++", "pooled"], None)[1] == []


def test_it_is_small_and_shows_only_simulated_cells():
    assert sum(path.stat().st_size for path in REPORTS.iterdir()) < 25e6
    showing = [name for name in ("herlev", "pbc", "hep2-sim") if page(f"{name}-data").select("img[alt*=example]")]
    assert showing == ["hep2-sim"]
    assert "A test image of Simulated" in page("ed-plus").text


def test_it_records_no_local_path():
    local = re.compile(r"(?<![\w+/])/(home|Users|root|tmp|work)/|site-packages")
    assert [path.name for path in REPORTS.glob("*.ipynb") if local.search(path.read_text("utf-8"))] == []


@pytest.mark.skipif(not browser.CHROMIUM, reason="needs Chromium")
def test_its_pages_in_a_browser():
    assert browser.problems(REPORTS) == []


def test_links_in_the_docs_lead_somewhere():
    for path in [ROOT / "README.md", ROOT / "notebooks" / "README.md", *(ROOT / "docs").glob("*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text("utf-8")):
            assert (path.parent / link).exists(), f"{path.name}: {link}"


def test_a_report_of_the_first_release_still_opens_and_verifies():
    stored = ROOT / "tests" / "stored" / "report-0.1.0"
    summary, differences = compare_repeat(stored, None, 0, ["kmeans", "ed-plus"], None)
    assert differences == [] and "34 of 34 rows agree" in summary and "ed-plus was not compared" in summary
    results = study.evaluate(
        study.load_params(stored / "params.yaml", datasets="hep2-sim", methods="kmeans", repeats=1)
    )
    for name, table in (("results", results.rows), ("table2", results.table2)):
        columns = list(pd.read_csv(stored / f"{name}.csv"))
        assert list(table)[: len(columns)] == columns
