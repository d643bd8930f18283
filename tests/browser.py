"""Open a report's pages in headless Chromium, as an offline reader would."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import firefox
from playwright.sync_api import Browser, Request, Route, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
WIDTHS = {"laptop": 1280, "phone": 360}
_LOCAL = ("file:", "data:")

_INSPECT = r"""() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const found = [], add = (what, text) => found.push(`${what}: ${text.trim().slice(0, 100)}`);
  all("details").forEach(details => details.open = true);

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const {data, parentElement: parent} = texts.currentNode;
    if (parent.closest("pre, code, style, script, .mathjax_ignore")) continue;
    const latex = parent.closest("math") ? /\\[a-zA-Z]/ : /\$\$|\$[^$]+\$|\$\\|\\[a-zA-Z]+\{|\\[(\[]/;
    if (latex.test(data)) add("unrendered maths", data);
  }
  all(".unrendered, merror").forEach(element => add("unrendered maths", element.textContent));

  for (const image of all("img")) {
    if (!image.alt.trim()) add("image without alt", image.getAttribute("src") ?? "");
    if (!image.naturalWidth) add("broken image", image.getAttribute("src") ?? "");
  }
  all(".stderr").forEach(output => add("stderr output", output.textContent));
  for (const output of all(".output:not(.stderr)"))
    if (/Warning:|\bWARNING\b/.test(output.textContent)) add("warning output", output.textContent);

  for (const verdict of all(".verdicts b"))
    if (verdict.getBoundingClientRect().right > verdict.parentElement.getBoundingClientRect().right + 1)
      add("verdict out of its cell", verdict.textContent);

  const root = document.documentElement;
  return {
    found,
    overflow: root.scrollWidth - root.clientWidth,
    links: all("a[href]").map(link => link.href),
    ids: all("[id], a[name]").map(element => element.id || element.name),
  };
}"""


def problems(folder: str | Path) -> list[str]:
    """What is wrong with the pages under `folder`, as lines like "index.html: broken link: gone.html".

    Links to the web are allowed and are not followed. Requests to it are stopped and reported.
    """
    root = Path(folder).resolve()
    files = sorted(root.rglob("*.html"))
    if not files:
        return [f"{root}: no pages"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        pages = {file: _visit(browser, file) for file in files}
    lines = []
    for file, page in pages.items():
        for link in map(urlsplit, page["links"]):
            if link.scheme != "file":
                continue
            target, anchor = Path(url2pathname(link.path)), unquote(link.fragment)
            if not target.exists():
                name = target.relative_to(root) if target.is_relative_to(root) else target
                page["found"].append(f"broken link: {name.as_posix()}")
            elif anchor and target in pages and anchor not in pages[target]["ids"]:
                page["found"].append(f"broken anchor: {target.name}#{anchor}")
        lines += [f"{file.relative_to(root).as_posix()}: {found}" for found in dict.fromkeys(page["found"])]
    return lines


def problems_in_firefox(folder: str | Path) -> list[str]:
    """Those that depend on the browser: maths, images and layout."""
    seen = firefox.evaluate(_INSPECT, sorted(Path(folder).resolve().rglob("*.html")), WIDTHS.values())
    return [f"{file.name}: {found}" for file, views in seen.items() for found in dict.fromkeys(_faults(views))]


def _faults(views: list[dict]) -> list[str]:
    """From what _INSPECT saw at each width."""
    wide = [(view["overflow"], device) for view, device in zip(views, WIDTHS, strict=True) if view["overflow"] > 0]
    return [each for view in views for each in view["found"]] + [
        f"sideways scroll: {px} px at {at} width" for px, at in wide
    ]


def _visit(browser: Browser, file: Path) -> dict:
    found = []

    def stop_outside(route: Route, request: Request) -> None:
        if request.url.startswith(_LOCAL):
            route.continue_()
        else:
            found.append(f"outside request: {request.url}")
            route.abort()

    def note_missing(request: Request) -> None:
        if request.url.startswith("file:"):
            found.append(f"missing file: {request.url}")

    with browser.new_page() as page:
        page.route("**/*", stop_outside)
        page.on("requestfailed", note_missing)
        views = []
        for width in WIDTHS.values():
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(file.as_uri())
            views.append(page.evaluate(_INSPECT))
    return {**views[-1], "found": found + _faults(views)}
