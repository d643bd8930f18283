"""The pages of a report, and all that each depends on. A page for which none of that changed is not run again."""

import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from edlib.data import Dataset
from edlib.methods.outside import short_name
from edlib.study import sweeps
from edlib.study.engine.fingerprint import cache_key, key, source_fingerprint
from edlib.study.machine import hardware
from edlib.study.names import slug
from edlib.study.params import DATASET_KEYS, PROTOCOL_KEYS, Params, bundled
from edlib.study.protocol import load_methods
from edlib.study.report.site import Site
from edlib.study.results import Results

READ_ON, STUDENTS_FILE = "Read on", "homework-student.ipynb"
# The notebook of each extra page, its name in the navigation bar, and its title in the index.
_EXTRA_PAGES = {
    "audit": ("6-audit", "Verdicts", "The audit: a verdict on each claim of the paper"),
    "ed-plus": ("8-ed-plus", "ED+", "ED+: the paper's idea, taken further"),
    "speed": ("7-speed", "Speed", "Speed: from ten days to minutes"),
    "lesson": ("1-lesson", "Lesson", "The lesson: one cell, from pixels to a decision"),
    "homework": ("12-homework", "Homework solutions", "The homework: write ED-M and test a claim, with solutions"),
}
_PACKAGE = Path(__file__).parents[2]


class Run(NamedTuple):
    """A study, or one combination of a sweep."""

    change: dict[str, Any]
    params: Params
    datasets: list[Dataset]


class Page(NamedTuple):
    name: str
    notebook: str
    section: str
    title: str
    parameters: dict[str, Any]
    datasets: Sequence[Dataset] = ()
    runs: Sequence[int] = ()  # whose results it shows
    method: str | None = None  # if it shows only one's

    def key(self, results: Sequence[Results], site: Site) -> str | None:
        """None if a method on the page has no key."""
        only = self.datasets[0].name if self.method else None
        shown = results_key(results[run].of(only, self.method) if self.method else results[run] for run in self.runs)
        source = (bundled("notebooks") / f"{self.notebook}.ipynb").read_text("utf-8")
        return shown and key(self.name, source, self.parameters, repr(site), list(map(_data_key, self.datasets)), shown)


def plan_pages(params: Params, runs: Sequence[Run], files: list[str]) -> list[Page]:
    """Each page gets only the parameters that bear on it, so that a change to another leaves it alone."""
    whole, every = {"params": params.model_dump(exclude_defaults=True)}, range(len(runs))
    datasets = list(dict.fromkeys(data for run in runs for data in run.datasets))
    pages, paged = [], params.method_pages
    for extra in params.pages:
        notebook, _, title = _EXTRA_PAGES[extra]
        audit = {"audit": "audit.ipynb" if "audit" in params.pages else None}
        course = {"lesson": (audit,), "homework": (audit | {"dataset": runs[0].params.datasets[0]}, datasets[:1])}
        inputs: Any = course.get(extra, (whole, datasets, every))
        pages.append(Page(extra, notebook, READ_ON, title, *inputs))
    data_pages: dict[str, Page] = {}
    for index, (change, run, loaded) in enumerate(runs):
        prefix = f"run-{index + 1}-" if params.sweep else ""
        if params.sweep:
            title, values = f"Run {index + 1}: {sweeps.describe(change)}", run.model_dump(exclude_defaults=True)
            pages.append(Page(prefix[:-1], "4-summary", "Each run", title, {"params": values}, loaded, [index]))
        for given, data in zip(run.datasets, loaded, strict=True):
            title = f"The images, as run {index + 1} sees them" if params.sweep else "The images"
            one = {"params": _only(run, DATASET_KEYS), "dataset": [given]}
            page = Page(f"{prefix}{slug(data.name)}-data", "2-dataset", data.title, title, one, [data])
            if params.sweep:
                data_pages.setdefault(given, page)
                continue
            pages.append(page)
            for address, (name, method) in zip(run.methods, load_methods(run).items(), strict=True):
                if data is not loaded[0] and paged is not None and name not in map(short_name, paged):
                    continue
                own = {"params": _only(run, [*PROTOCOL_KEYS, *method.parameter_names()]), "method": [address]}
                where = f"{slug(data.name)}-{slug(name)}"
                pages.append(Page(where, "3-method", data.title, method.title, one | own, [data], [index], name))
    pages += data_pages.values()
    links = {"links": [[page.section, page.title, f"{page.name}.ipynb"] for page in pages], "files": files}
    return [*pages, Page("index", "5-sweep" if params.sweep else "4-summary", "", "", whole | links, datasets, every)]


def site_of(page: Page, pages: Sequence[Page]) -> Site:
    """A method's name leads to its page for the dataset at hand, or else for the first dataset."""
    bar, names = [("Summary", "index.html")], {}
    folded: dict[str, list[tuple[str, str]]] = {}
    within: dict[str, dict[str, str]] = {}
    for other in pages[:-1]:
        address = f"{other.name}.html"
        if other.section == READ_ON:
            bar.append((_EXTRA_PAGES[other.name][1], address))
            continue
        folded.setdefault(other.section, []).append((other.title, address))
        if other.notebook == "2-dataset":
            names[other.section] = address
        elif other.method:
            names.setdefault(other.title, address)
            within.setdefault(other.section, {})[other.title] = address
    return Site(f"{page.name}.html", bar, list(folded.items()), names | within.get(page.section, {}), within)


def results_key(parts: Iterable[Results]) -> str | None:
    """A hash of results, their timings and their methods' looks, and of all the code that shows them."""
    hashed: list[Any] = [_code_key()]
    for results in (each for whole in parts for each in (whole, *whole.variants.values())):
        for name in results.methods:
            how = results.how(name)
            if (code := cache_key(how.identity(), name)) is None:
                return None
            hashed += [name, code, how.title, how.colour, how.line, how.idea]
        hashed += map(_data_key, results.datasets)
        hashed += [key(t.ks, t.split.kind, t.split.test, t.predicted, t.validation, t.seconds) for t in results.trials]
    return key(*hashed)


def _only(params: Params, names: Iterable[str]) -> dict[str, Any]:
    return params.model_dump(include=set(names), exclude_defaults=True)


def _data_key(data: Dataset) -> str:
    listed = data.name, data.title, data.paths, data.left_out, data.notes, data.channel_names
    return key(data.digest, data.labels, data.groups, data.split, data.fields, listed)


@cache
def _code_key() -> str:
    """edlib's code, its templates, every installed package's version, and the hardware, which pages record."""
    files = [path.relative_to(_PACKAGE).with_suffix("").parts for path in sorted(_PACKAGE.rglob("*.py"))]
    modules = [".".join(["edlib", *parts]).removesuffix(".__init__") for parts in files if parts[0] != "cli"]
    templates = [path.read_bytes() for path in sorted(Path(__file__).with_name("templates").iterdir())]
    packages = sorted(
        entry.name for place in sys.path if Path(place).is_dir() for entry in Path(place).glob("*.dist-info")
    )
    return key(source_fingerprint(*modules), templates, packages, sys.version, hardware())
