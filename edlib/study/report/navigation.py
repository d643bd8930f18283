"""Add to a page its list of contents, and links on the names of methods and datasets."""

import re
from typing import Any

from bs4 import BeautifulSoup
from bs4.element import NavigableString

from edlib.study.report.site import Site

_NEVER_LINKED = ["a", "h1", "h2", "h3", "h4", "thead", "summary", "code", "pre", "math", "nav", "q"]


def link_names(page: BeautifulSoup, site: Site) -> None:
    """Link a title wherever a table's cell holds only that, and at its first mention under each heading."""
    if not site.names:
        return
    titles = "|".join(map(re.escape, sorted(site.names, key=len, reverse=True)))
    pattern, mentioned, names = re.compile(rf"(?<![\w-])({titles})(?![\w+-])"), {site.here}, site.names
    for node in list(page.select("main")[0].descendants):
        if getattr(node, "name", None) in ("h2", "h3"):
            mentioned, names = {site.here}, {**site.names, **site.within.get(node.get_text(), {})}
        if type(node) is not NavigableString or not pattern.search(node) or node.find_parent(_NEVER_LINKED):
            continue
        parts: list[Any] = pattern.split(node)
        for place in range(1, len(parts), 2):
            address, whole_cell = names[parts[place]], parts[place] == node and node.find_parent(["td", "th"])
            if address not in ({site.here} if whole_cell else mentioned):
                mentioned.add(address)
                parts[place] = page.new_tag("a", attrs={"href": address, "class": "name"}, string=parts[place])
        node.replace_with(*parts)


def add_contents(page: BeautifulSoup) -> None:
    """List the sections, just before the first of them."""
    if len(headings := page.select("main h2")) > 1:
        contents = page.new_tag("nav", attrs={"class": "contents", "aria-label": "On this page"})
        contents.append(page.new_tag("strong", string="On this page"))
        for heading in headings:
            contents.append(page.new_tag("a", attrs={"href": f"#{heading['id']}"}, string=heading.get_text()))
        headings[0].insert_before(contents)
