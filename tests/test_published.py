"""The committed study in reports/, and the README's account of it."""

import re
from io import StringIO
from pathlib import Path

import browser
import firefox
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from edlib import study
from edlib.methods import METHODS
from edlib.study.analyses.variants import GROUPED_ED_PLUS
from edlib.study.names import slug
from edlib.study.report.homework import for_students
from edlib.study.statistics import curves
from edlib.study.verify import compare_repeat

ROOT = Path(__file__).parents[1]
REPORTS = ROOT / "reports"


def section(title):
    """A section of the README, on one line."""
    return " ".join((ROOT / "README.md").read_text("utf-8").split(f"## {title}\n")[1].split("\n## ")[0].split())


def rounded(value):
    """Equal to any way of showing it with one decimal."""
    return pytest.approx(value, abs=0.0501)


def page(name):
    return BeautifulSoup((REPORTS / f"{name}.html").read_bytes(), "html.parser")


def rows_of(table):
    """A table's cells as text, by the first cell of each row."""
    header, *rows = ([cell.text for cell in row("th") + row("td")] for row in table("tr"))
    return {row[0]: dict(zip(header, row, strict=False)) for row in rows}


def captioned(soup, start):
    return [each.table for each in soup.select("figure.table, details") if each.text.strip().startswith(start)]


@pytest.fixture(scope="module")
def results():
    return study.load_results(REPORTS)


@pytest.fixture(scope="module")
def table2():
    return pd.read_csv(REPORTS / "table2.csv").set_index(["dataset", "method"])


def test_the_readmes_answer_and_discoveries_are_the_index_pages():
    readme = (ROOT / "README.md").read_text("utf-8").split("## Your own cells")[0]
    index = " ".join(page("index").main.text.split())
    figures = re.findall(r"[+−]\d+\.\d(?: \(.+? to .+?\))?|\d+\.\d%", " ".join(readme.split()))
    assert len(figures) > 4 and [each for each in figures if each not in index] == []
    verdicts = re.compile(
        r"do beat one, across \d|we cannot tell|(?:%|score, it) is (?:supported|inconclusive|contradicted)"
    )
    assert verdicts.findall(" ".join(readme.split()))[:4] == verdicts.findall(index)[:4] != []


def test_the_csv_files_follow_from_the_stored_predictions(results):
    tables = {"results": results.rows, "table2": results.table2, "fig1": pd.concat(map(curves, results.by_dataset()))}
    for name, table in tables.items():
        again = pd.read_csv(StringIO(table.to_csv(index=False)))
        pd.testing.assert_frame_equal(again, pd.read_csv(REPORTS / f"{name}.csv"), atol=2e-6, check_dtype=False)


def test_the_index_agrees_with_the_csv_files(results, table2):
    index, fig1 = page("index"), pd.read_csv(REPORTS / "fig1.csv").set_index(["dataset", "method", "k"]).accuracy
    names, overview = {how.title: name for name, how in METHODS.items()}, rows_of(captioned(index, "Accuracy (%)")[0])
    shown = zip(results.datasets, captioned(index, "Table 2"), captioned(index, "The values of this"), strict=True)
    for data, table, values in shown:
        assert len(rows_of(table)) == 7
        for title, row in rows_of(table).items():
            stored = table2.loc[data.name, names[title]]
            assert row["accuracy (%)"].split()[0] == overview[data.title][title]
            assert float(overview[data.title][title]) == rounded(100 * stored.accuracy)
            assert float(row["core-seconds"]) == rounded(stored.seconds)
        for K, row in rows_of(values).items():
            assert float(row["ED-M"]) == rounded(100 * fig1[data.name, "ed-m", int(K)])


def test_one_name_has_one_number_on_every_page(results, table2):
    for (dataset, method), stored in table2.iterrows():
        if (REPORTS / f"{(name := f'{dataset}-{slug(method)}')}.html").exists():
            reached, seconds = re.search(r"reaches ([\d.]+)%.*The total is ([\d.]+)", page(name).text, re.S).groups()
            assert (float(reached), float(seconds)) == (rounded(100 * stored.accuracy), rounded(stored.seconds))
    costs = rows_of(captioned(page("speed"), "Core-seconds")[0])
    for data in results.datasets:
        assert float(costs[data.title]["ED-M"]) == rounded(table2.seconds[data.name, "ed-m"])
    claims, herlev = rows_of(page("audit").select_one(".verdicts")), table2.loc["herlev"]
    expected = {
        "ED-M beats k-means++": 100 * (herlev.accuracy["ed-m"] - herlev.accuracy["kmeans++"]),
        "ED-C beats ScSPM": 100 * (herlev.accuracy["ed-c"] - herlev.accuracy["scspm"]),
        "ED-MRS is faster than ED-M": herlev.seconds["ed-m"] / herlev.seconds["ed-mrs"],
    }
    for claim, value in expected.items():
        assert float(claims[claim]["on Herlev pap smears"].split()[1].replace("−", "-")) == rounded(value)


@pytest.mark.parametrize("name", ["index", "ed-plus", "herlev-ed-plus"])
def test_ed_plus_leads_with_its_grouped_score_and_names_what_shaped_it(name, table2):
    grouped = pd.read_csv(REPORTS / "variants.csv").set_index("variant").accuracy[GROUPED_ED_PLUS]
    text = page(name).main.text
    find = text.rindex if name == "index" else text.index  # the index has many other numbers before them
    assert find(f"{100 * grouped:.1f} (") < find(f"{100 * table2.accuracy['herlev', 'ed-plus']:.1f}")
    assert "We developed it on training parts of Herlev" in text


def test_every_page_has_navigation_and_contents():
    for path in REPORTS.glob("*.html"):
        assert len(page(path.stem).select("nav.site, nav.contents")) == 2, path.name


def test_it_is_small_and_shows_only_licensed_cells_with_their_credit(results):
    assert sum(path.stat().st_size for path in REPORTS.iterdir()) < 30e6
    for data in results.datasets:
        for soup in (page(path.stem) for path in REPORTS.glob(f"{data.name}-*.html")):
            licensed, shown = data.name in ("pbc", "mitocheck"), bool(soup.select("img[src^='data:image/jpeg']"))
            assert shown == (licensed or data.simulated) and (not licensed or data.credit in soup.text)
    assert (
        "A test image of PBC" in page("ed-plus").text
        and "Examples from PBC blood cells and MitoCheck" in page("index").text
    )


def test_the_students_homework_is_from_todays_source():
    assert (REPORTS / "homework-student.ipynb").read_bytes() == for_students()


def test_todays_code_gives_the_committed_results(results):
    assert compare_repeat(REPORTS, "hep2-sim", 0, ["kmeans", "ed-m"], None)[1] == []
    # These two use floating point, so another processor may change a few predictions.
    params = study.load_params("published", datasets="hep2-sim", methods=["scspm", "ed-plus"], repeats=1)
    for trial in study.evaluate(params).trials:
        assert (trial.predicted == results.of("hep2-sim", trial.method).trials[0].predicted).mean() > 0.9


@pytest.mark.parametrize(("title", "name"), [("Speed", "speed"), ("Your own cells", "ed-plus")])
def test_the_readmes_other_figures_are_those_of_the_docs_or_pages(title, name):
    figures = re.findall(r"[\d.]+×|\d+\.\d(?=%)|\d+ min \d+ s", section(title))
    doc, cells = (
        (ROOT / "docs" / f"{name}.md").read_text("utf-8"),
        [cell.text.split(" (")[0] for cell in page(name)("td")],
    )
    assert len(figures) > 1 and [each for each in figures if f"| {each} |" not in doc and each not in cells] == []


def test_the_results_are_whole_and_of_the_published_parameters():
    params = study.load_params("published")
    assert study.load_params(REPORTS / "params.yaml") == params
    sizes = pd.read_csv(REPORTS / "results.csv").groupby(["dataset", "method"]).size()
    assert sizes.to_dict() == {
        (dataset, method): 20 * (1 if method in ("scspm", "ed-plus") else 34)
        for dataset in params.datasets
        for method in params.methods
    }


@pytest.mark.real_data
def test_todays_code_gives_the_committed_results_on_real_cells():
    assert compare_repeat(REPORTS, "herlev", 7, ["kmeans++", "pooled"], None)[1] == []


def test_it_records_no_local_path():
    local = re.compile(r"(?<![\w+/])/(home|Users|root|tmp|work)/|site-packages")
    assert [path.name for path in REPORTS.glob("*.ipynb") if local.search(path.read_text("utf-8"))] == []


@pytest.mark.skipif(not browser.CHROMIUM, reason="needs Chromium")
def test_its_pages_in_a_browser():
    assert browser.problems(REPORTS) == []


@pytest.mark.skipif(not firefox.FIREFOX, reason="needs Firefox")
def test_its_pages_in_firefox():
    assert browser.problems_in_firefox(REPORTS) == []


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
