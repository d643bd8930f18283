"""The report's pages, the notebooks' display helpers, and the browser check that guards both."""

import base64
import io

import browser
import firefox
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from edlib.study.report import show
from edlib.study.report.html import render
from edlib.study.report.site import Site

needs_chromium = pytest.mark.skipif(not browser.CHROMIUM, reason="no Chromium on PATH")
AWKWARD = [
    *("<b>x</b>", "$a$", "$$a$$", "*x*", "_x_", "[a](b)", "a|b", "`x`", "&amp;", '"x"', "~~x~~", "# x"),
    *("1. x", "- x", r"\(x\)", r"\begin{a}x\end{a}", "http://127.0.0.1/x", "{{ x }}", "细胞"),
]
UP = Site("here.html", [("Summary", "../index.html")])


def html_of(*cells, site=None, **metadata):
    cells = [new_markdown_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return render(new_notebook(cells=cells, metadata=metadata), site)


def page_of(*cells, **options):
    return BeautifulSoup(html_of(*cells, **options), "html.parser")


def printed(text, name="stdout"):
    return new_code_cell("work()", outputs=[new_output("stream", name=name, text=text)])


def line_plot():
    fig, ax = plt.subplots(figsize=(5, 3))
    ax.plot([0, 1, 4], color="#0072b2", linewidth=3)
    return fig


@pytest.fixture
def cell(monkeypatch):
    """A code cell that collects what `show` displays."""
    cell = new_code_cell("work()")

    def display(data, *, raw, metadata=None):
        cell.outputs.append(new_output("display_data", data, metadata=metadata or {}))

    monkeypatch.setattr(show, "display", display)
    return cell


def test_title_anchors_and_way_home():
    page = page_of("# Cells & *words*", "## Two parts", "## Two parts", site=UP)
    assert page.title.text == "Cells & words"
    assert [h["id"] for h in page.select("h2")] == ["Two-parts", "Two-parts-2"]
    assert page.h2.a["href"] == "#Two-parts"
    assert page.nav.a["href"] == "../index.html"
    assert page_of("# Index").nav is None


def test_the_contents_come_after_the_opening_and_lead_to_each_section():
    page = page_of("# T", "The answer.", "## One & <i>two</i>", "### Deeper", "## Three")
    contents = page.select_one("p + nav.contents")
    assert [(a.text, a["href"]) for a in contents("a")] == [("One & two", "#One-&-two"), ("Three", "#Three")]


def test_names_are_links_once_a_section_and_in_every_cell(cell):
    names = {"k-means": "k.html", "k-means++": "kpp.html", "ED-M": "m.html", "a <b> (c)": "a.html", "Here": "here.html"}
    show.say(f"ED-MRS, k-means++ and `ED-M`. Here ED-M, ED-M and {show.literal('a <b> (c)')}.\n\n## ED-M\n\nED-M")
    show.table(pd.DataFrame({"k-means": ["k-means", "k-means"]}))
    page = page_of(cell, site=Site("here.html", names=names))
    linked = ["k-means++", "ED-M", "a <b> (c)", "ED-M", "k-means", "k-means"]
    assert [(a.text, a["href"]) for a in page.select("a.name")] == [(name, names[name]) for name in linked]
    elsewhere = page_of(
        "### Cells\n\nED-M\n\n## Other\n\nED-M", site=Site(names=names, within={"Cells": {"ED-M": "c.html"}})
    )
    assert [a["href"] for a in elsewhere.select("a.name")] == ["c.html", "m.html"]
    assert page.p.text == "ED-MRS, k-means++ and ED-M. Here ED-M, ED-M and a <b> (c)." and not page.b


def test_page_is_light_and_has_no_script_or_prompt():
    result = new_output("execute_result", {"text/html": "<script>1</script>two"}, execution_count=7)
    html = html_of("# T", new_code_cell("1 + 1", execution_count=7, outputs=[result]))
    assert len(html) < 10_000
    assert "two" in html
    assert not any(text in html for text in ("<script", "http", "[7]"))


def test_links_to_notebooks_lead_to_their_pages():
    page = page_of("[a](a.ipynb) [b](../x/b.ipynb#Top) [c](https://example.org/c.ipynb)", "[d](d.csv)")
    links = ["a.html", "../x/b.html#Top", "https://example.org/c.ipynb", "d.csv"]
    assert [a["href"] for a in page.select("a")] == links
    assert page_of('<a href="a.ipynb" download>source</a>').a["href"] == "a.ipynb"


def test_maths_in_cells_and_outputs_but_not_in_code(cell):
    show.say(r"So $a<b$ and $\text{<i>}$.")
    page = page_of("$a_1 * b_2 * c$ and `$x$`\n\n$$\n\\frac{a}{b} \\tag{1}\n$$", cell)
    assert [math["display"] for math in page.select("math")] == ["inline", "block", "inline", "inline"]
    assert [math.text for math in page.select("math")[2:]] == ["a<b", "<i>"]
    assert page.select_one(".formula").text == "ab(1)"
    assert page.code.text == "$x$"


@pytest.mark.parametrize(
    ("mode", "expected"), [(None, [False, True, False, False]), ("folded", [False] * 4), ("hidden", [])]
)
def test_folding(mode, expected):
    tags = ("parameters", "injected-parameters", "folded")
    cells = [new_code_cell("x = 1", metadata={"tags": [tag]}) for tag in tags]
    page = page_of(*cells, printed("<done>"), new_code_cell(""), edlib={"code": mode} if mode else {})
    assert [details.has_attr("open") for details in page.select("details")] == expected
    assert page.select_one("main > .output").text == "<done>"


def test_misspelt_code_mode():
    with pytest.raises(ValueError, match=r"'hide'.*hidden"):
        html_of("# T", edlib={"code": "hide"})


def test_markdown_inside_a_folded_solution():
    page = page_of("<details><summary>Solution</summary>\n\nIt is $x$.\n\n```python\nx = 1\n```\n\n</details>")
    assert page.details.math.text == "x"
    assert page.details.pre.text.strip() == "x = 1"


def test_figure_is_captioned_once_and_closed(cell):
    fig, caption, alt = line_plot(), "<b>x</b> & *y*", 'a "line" <up>'
    show.figure(fig, caption=caption, alt=alt)
    page = page_of(cell)
    assert (page.figure.img["alt"], page.figure.figcaption.text) == (alt, caption)
    assert page.main.text.count(caption) == 1
    assert BeautifulSoup(cell.outputs[1].data["text/html"], "html.parser").text == caption  # for JupyterLab
    assert not plt.fignum_exists(fig.number)


def test_png_is_sharp_small_and_repeatable(cell):
    for _ in range(2):
        show.figure(line_plot(), caption="c", alt="a")
    assert cell.outputs[0] == cell.outputs[2]
    png = base64.b64decode(cell.outputs[0].data["image/png"])
    image = Image.open(io.BytesIO(png))
    assert len(png) < 20_000
    assert not image.info
    assert image.width // 2 == cell.outputs[0].metadata["image/png"]["width"]
    assert {(255, 255, 255), (0, 0x72, 0xB2)} <= {colour for _, colour in image.convert("RGB").getcolors()}


def test_colour_photographs_keep_their_colours(cell):
    fig, ax = plt.subplots(figsize=(1, 1))
    ax.imshow(np.random.default_rng(0).random((40, 40, 3)))
    show.figure(fig, caption="c", alt="a")
    assert Image.open(io.BytesIO(base64.b64decode(cell.outputs[0].data["image/png"]))).mode == "RGB"


@pytest.mark.parametrize("text", AWKWARD)
def test_literal_stays_text(cell, text):
    safe = show.literal(text)
    show.say(f"# {safe}\n\n{safe} and **{safe}**\n\n| a | b |\n|-|-|\n| {safe} | c |")
    page = page_of(cell)
    assert [page.title.text, page.p.text, page.td.text] == [text, f"{text} and {text}", text]
    assert {tag.name for tag in page.p.find_all()} <= {"span", "strong"}


def test_table_is_whole_escaped_and_repeatable(cell):
    names = [*AWKWARD, "long " * 50 + "end"] * 5
    df = pd.DataFrame({"<name>": names, "n": range(len(names))})
    for _ in range(2):
        show.table(df, caption="<i>All</i>")
    assert cell.outputs[0] == cell.outputs.pop()
    page = page_of(cell)
    assert page.figcaption.text == "<i>All</i>"
    assert [th.text for th in page.select("th")] == ["<name>", "n"]
    assert [td.text for td in page.select("td:not(.num)")] == names


@needs_chromium
def test_a_crowded_page_has_no_problems(cell, tmp_path):
    show.figure(line_plot(), caption="A line.", alt="A rising line")
    show.table(pd.DataFrame([AWKWARD, AWKWARD]))
    show.say(" ".join(map(show.literal, AWKWARD)))
    terms = " + ".join(rf"\frac{{a_{{{i}}}}}{{2}}" for i in range(60))
    wide = [f"$${terms}$$", f"${terms}$", "word" * 80, new_code_cell("x" * 300), printed("y" * 300)]
    index = html_of("# Index", "[on](part/χ²%20one.ipynb#χ²-part) [web](https://example.org)")
    (tmp_path / "part").mkdir()
    (tmp_path / "index.html").write_text(index, "utf-8")
    (tmp_path / "part/χ² one.html").write_text(html_of("# χ² part", cell, *wide, site=UP), "utf-8")
    assert browser.problems(tmp_path) == []


@needs_chromium
def test_the_browser_catches_each_fault(cell, tmp_path):
    show.figure(line_plot(), caption="A line.", alt="")
    error = new_output("error", ename="E", evalue="", traceback=["\x1b[31mE"])
    faults = [
        ("broken link", "[a](gone.ipynb)"),
        ("broken anchor", "[a](#gone)"),
        ("broken anchor", "[a](0.html#gone)"),
        ("broken image", "![a](data:image/png;base64,AAAA)"),
        ("missing file", '<link rel="stylesheet" href="gone.css">'),
        ("outside request", '<link rel="stylesheet" href="http://127.0.0.1:8765/a.css">'),
        ("unrendered maths", "<div>$x^2$</div>"),
        ("unrendered maths", r"$\nosuchcommand x$"),
        ("unrendered maths", r"$\left( x$"),
        ("image without alt", cell),
        ("sideways scroll", '<details><div style="width: 500px">wide</div></details>'),
        ("stderr output", printed("oops", "stderr")),
        ("stderr output", new_code_cell("work()", outputs=[error])),
        ("warning output", printed("UserWarning: careful")),
    ]
    for number, (_, content) in enumerate(faults):
        (tmp_path / f"{number}.html").write_text(html_of(content), "utf-8")
    found = sorted(line.split(": ")[:2] for line in browser.problems(tmp_path))
    assert found == sorted([f"{number}.html", kind] for number, (kind, _) in enumerate(faults))


def test_an_empty_folder_is_a_problem(tmp_path):
    assert browser.problems(tmp_path)


@pytest.mark.skipif(not firefox.FIREFOX, reason="no Firefox on PATH")
def test_firefox_catches_faults_of_layout(tmp_path):
    narrow = '<table class="verdicts" style="width: 9px"><td><b style="white-space: pre">supported</b></td></table>'
    for name, content in {"fine": "$x^2$", "narrow": narrow, "wide": '<div style="width: 500px">wide</div>'}.items():
        (tmp_path / f"{name}.html").write_text(html_of(content), "utf-8")
    found = [line.split(": ")[:2] for line in browser.problems_in_firefox(tmp_path)]
    assert found == [["narrow.html", "verdict out of its cell"], ["wide.html", "sideways scroll"]]
