"""An executed notebook as one HTML page that needs no network and no JavaScript."""

import re
import threading
from functools import cache
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup, Tag
from nbconvert import TemplateExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from edlib.study.report.mathml import mathml
from edlib.study.report.navigation import add_contents, link_names
from edlib.study.report.site import Site

TEMPLATES = Path(__file__).parent / "templates"
_NOTEBOOK_LINK = re.compile(r"^([^:?#]+)\.ipynb(?=#|$)")
_NUMBER = re.compile(r"[-+−<>≤≥≈~(\[ ]*\.?\d[-+−–\d.,:%±×()\[\]/e ]*(ms|s|min|h|px|[kKMG]B)?")
_ONE_AT_A_TIME = threading.Lock()  # the exporter is shared
_BLANKS = ("", "-", "–", "—", "NaN")


def page_files(name: str, notebook: NotebookNode, site: Site | None = None) -> dict[str, bytes]:
    """An executed notebook and its page, by their files' names."""
    html = render(notebook, site)
    return {f"{name}.ipynb": nbformat.writes(notebook).encode() + b"\n", f"{name}.html": html.encode()}


def render(notebook: NotebookNode, site: Site | None = None) -> str:
    """The page for `notebook`. `site` has its links to the report's other pages.

    Code is open unless the cell has the tag "folded", or the notebook's metadata has
    {"edlib": {"code": "folded"}}. With "hidden" in its place the page has no code.
    """
    site, code = site or Site(), notebook.metadata.get("edlib", {}).get("code", "open")
    if code not in ("open", "folded", "hidden"):
        raise ValueError(f"edlib.code in the notebook's metadata: got {code!r}. Allowed: open, folded, hidden")
    with _ONE_AT_A_TIME:
        text, _ = _exporter().from_notebook_node(notebook, resources={"site": site, "code": code})
    page = BeautifulSoup(text, "html.parser")
    for script in page.select("script, main style"):  # pandas sends a style of its own with each table
        script.decompose()
    if heading := page.select_one("h1, h2, h3, h4, h5, h6"):
        page.select("title")[0].string = heading.get_text()
    _anchor_headings(page)
    for link in page.select("a[href]:not([download])"):
        link["href"] = _NOTEBOOK_LINK.sub(r"\1.html", str(link["href"]))
    for table in page.select("table:not(.verdicts)"):
        _set_columns(table)
        box = table.wrap(page.new_tag("div", attrs={"class": "scroll"}))
        if caption := table.caption:  # outside the box, so that it stays in view when the table scrolls
            box.wrap(page.new_tag("figure", attrs={"class": "table"})).insert(0, caption)
            caption.name, caption.attrs = "figcaption", {}
    link_names(page, site)
    add_contents(page)
    return str(page)


@cache
def _exporter() -> TemplateExporter:
    return TemplateExporter(
        template_file="page.html.j2",
        extra_template_paths=[str(TEMPLATES)],
        filters={"markdown": _markdown, "python": _python},
        preprocessors=["nbconvert.preprocessors.CoalesceStreamsPreprocessor"],
    )


class _Renderer(IPythonRenderer):
    """Jupyter's markdown, with the maths typeset now instead of by MathJax in the reader's browser."""

    def inline_math(self, body: str) -> str:
        return mathml(body, block=False)

    def block_math(self, body: str) -> str:
        return mathml(body, block=True)

    def latex_environment(self, name: str, body: str) -> str:
        return mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", block=True)


def _markdown(source: str, attachments: dict[str, dict[str, str]] | None = None) -> str:
    renderer = _Renderer(escape=False, exclude_anchor_links=True, attachments=attachments)
    return MarkdownWithMath(renderer).render(source)


def _python(source: str) -> str:
    html = highlight(source, PythonLexer(), HtmlFormatter(nowrap=True))
    return re.sub(r'<span class="[nopw]">([^<]*)</span>', r"\1", html)  # uncoloured, and most of the bytes


def _anchor_headings(page: BeautifulSoup) -> None:
    """Name headings as JupyterLab does, so that one link works in both."""
    taken = {tag["id"] for tag in page.select("[id]")}
    for heading in page.select("h1, h2, h3, h4, h5, h6"):
        if not heading.has_attr("id"):
            name = stem = "-".join(heading.get_text().split())
            count = 1
            while name in taken:
                count += 1
                name = f"{stem}-{count}"
            heading["id"] = name
            taken.add(name)
        attrs = {"class": "anchor", "href": f"#{heading['id']}", "aria-label": "Link to this section"}
        heading.append(page.new_tag("a", attrs=attrs))


def _set_columns(table: Tag) -> None:
    """Set numbers flush right, keep short text on one line, and give long text room on a phone."""
    rows = [row.select("th, td")[::-1] for row in table.select("tr")]  # from the right: an index spans rows
    for column in range(max(map(len, rows), default=0)):
        cells = [row[column] for row in rows if column < len(row)]
        values = [text for cell in cells if cell.name == "td" and (text := cell.get_text()) not in _BLANKS]
        if values:
            short = max(map(len, values)) <= 24
            kind = "num" if all(map(_NUMBER.fullmatch, values)) else "short" if short else "long"
            for cell in cells:
                cell["class"] = kind
