"""`edlib run`: do the work, execute the notebooks, and publish the report."""

import os
import sys
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import nbformat
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from edlib.data import Dataset
from edlib.study import sweeps
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import RUN_VARIABLE
from edlib.study.evaluation import Evaluator
from edlib.study.names import slug
from edlib.study.params import Params
from edlib.study.protocol import draw_splits, load_datasets, load_methods
from edlib.study.report import plots
from edlib.study.report.execute import execute
from edlib.study.report.html import render
from edlib.study.report.publish import publishing
from edlib.study.results import Results
from edlib.writing import write_csv

_EXTRA_PAGES = {
    "lesson": ("1-lesson", "The lesson: one cell, from pixels to a decision"),
    "audit": ("6-audit", "The audit: a verdict on each claim of the paper"),
    "speed": ("7-speed", "Speed: edlib beside its peers"),
    "ed-plus": ("8-ed-plus", "ED+: the paper's idea, taken further"),
}
_FILES = ("results.csv", "table2.csv", "fig1.png", "fig1.svg", "params.yaml")


class Page(NamedTuple):
    name: str
    notebook: str
    section: str
    title: str
    parameters: dict[str, Any]


def write_report(params: Params, out: Path, *, n_jobs: int | None = None, scheduler: str | None = None) -> Path:
    """Write the report of a study or a sweep to the folder `out`, and return the path of its index.html."""
    runs = [run for _, run in params.runs()]
    loaded = {names: load_datasets(run) for names, run in {tuple(r.datasets): r for r in runs}.items()}
    for run in runs:  # an impossible split should stop a sweep before its first run, not at its last
        load_methods(run)
        for data in loaded[tuple(run.datasets)]:
            draw_splits(data, run.but(repeats=1))
    pages = _pages(params, loaded)
    names = [*_FILES, *(f"{page.name}.{kind}" for page in pages for kind in ("ipynb", "html"))]
    with publishing(out, names) as draft, _one_run():
        evaluator = Evaluator(Cache.default(), n_jobs, scheduler, show_progress=True)
        with threadpool_limits(n_jobs):
            results = [evaluator.run_all(loaded[tuple(run.datasets)], run) for run in runs]
        for name, tables in (("results", [r.rows for r in results]), ("table2", [r.table2 for r in results])):
            table = sweeps.tidy(params, tables) if params.sweep else tables[0]
            _write_table(table, draft / f"{name}.csv")
        every = Results([trial for each in results for trial in each.trials])
        _write_figure(plots.sweep(table, next(iter(params.sweep)), every) if params.sweep else plots.fig1(every), draft)
        (draft / "params.yaml").write_bytes(yaml.safe_dump(params.model_dump(), sort_keys=False, encoding="utf-8"))
        del loaded, results, every  # each notebook loads its own
        form = "pages {n}/{total}|{bar}| {elapsed} spent, {remaining} left"
        for page in tqdm(pages, bar_format=form, smoothing=0, mininterval=0.5 if sys.stderr.isatty() else 30):
            notebook = execute(page.notebook, page.parameters | {"jobs": n_jobs})
            html = render(notebook, home=None if page.name == "index" else "index.html")
            (draft / f"{page.name}.ipynb").write_bytes(nbformat.writes(notebook).encode() + b"\n")
            (draft / f"{page.name}.html").write_bytes(html.encode())
    return (out / "index.html").absolute()


@contextmanager
def _one_run() -> Iterator[None]:
    os.environ[RUN_VARIABLE] = uuid.uuid4().hex
    try:
        yield
    finally:
        del os.environ[RUN_VARIABLE]


def _pages(params: Params, loaded: dict[tuple[str, ...], list[Dataset]]) -> list[Page]:
    whole = {"params": params.model_dump(exclude_defaults=True)}
    pages = [
        Page(name, _EXTRA_PAGES[name][0], "Read on", _EXTRA_PAGES[name][1], {} if name == "lesson" else whole)
        for name in params.pages
    ]
    if params.sweep:
        data_pages: dict[str, Page] = {}
        for number, (change, run) in enumerate(params.runs(), 1):
            title, values = f"Run {number}: {sweeps.describe(change)}", run.model_dump(exclude_defaults=True)
            pages.append(Page(f"run-{number}", "4-summary", "Each run", title, {"params": values}))
            for given, data in zip(run.datasets, loaded[tuple(run.datasets)], strict=True):
                name, title = f"run-{number}-{slug(data.name)}-data", f"The images, as run {number} sees them"
                one = {"params": values, "dataset": [given]}
                data_pages.setdefault(given, Page(name, "2-dataset", data.title, title, one))
        pages += data_pages.values()
    else:
        for given, data in zip(params.datasets, loaded[tuple(params.datasets)], strict=True):
            one = whole | {"dataset": [given]}
            pages.append(Page(f"{slug(data.name)}-data", "2-dataset", data.title, "The images", one))
            for address, (name, method) in zip(params.methods, load_methods(params).items(), strict=True):
                name = f"{slug(data.name)}-{slug(name)}"
                pages.append(Page(name, "3-method", data.title, method.title, one | {"method": [address]}))
    links = [[page.section, page.title, f"{page.name}.ipynb"] for page in pages]
    return [*pages, Page("index", "5-sweep" if params.sweep else "4-summary", "", "", whole | {"links": links})]


def _write_table(table: pd.DataFrame, path: Path) -> None:
    cells = table.round(6).astype(object).where(table.notna(), "")
    write_csv(path, table.columns, cells.itertuples(index=False))


def _write_figure(figure: Any, folder: Path) -> None:
    with matplotlib.rc_context({"svg.hashsalt": "edlib"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(folder / "fig1.png", dpi=130, metadata={"Software": None})
        figure.savefig(folder / "fig1.svg", metadata={"Date": None, "Creator": None})
