"""`edlib run`: do the work, execute the notebooks, and publish the report."""

import os
import sys
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import yaml
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from edlib.study.analyses.whole import run_whole
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import RUN_VARIABLE, key
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.protocol import draw_splits, load_datasets, load_methods
from edlib.study.report import result_files
from edlib.study.report.pages import STUDENTS_FILE, Page, Run, plan_pages, results_key, site_of
from edlib.study.report.publish import publishing
from edlib.study.report.site import Site
from edlib.study.report.warm_python import WarmPython, warm_python

_MOST_AT_ONCE = 8  # pages, each of which holds its datasets in memory


def write_report(params: Params, out: Path, *, n_jobs: int | None = None, scheduler: str | None = None) -> Path:
    """Write the report of a study or a sweep to the folder `out`, and return the path of its index.html."""
    combinations = params.runs()
    loaded = {names: load_datasets(run) for names, run in {tuple(r.datasets): r for _, r in combinations}.items()}
    runs = [Run(change, run, loaded[tuple(run.datasets)]) for change, run in combinations]
    for run in runs:  # an impossible split or method should stop a sweep before its first run, not at its last
        load_methods(run.params)
        for data in run.datasets:
            draw_splits(data, run.params.but(repeats=1))
    files = result_files.names(params, runs)
    pages, cache = plan_pages(params, runs, [*files, "params.yaml"]), Cache.default()
    names = [*files, "params.yaml", *(f"{page.name}.{kind}" for page in pages for kind in ("ipynb", "html"))]
    names += [STUDENTS_FILE] * ("homework" in params.pages)
    with publishing(out, names) as draft, _one_run():
        evaluator = Evaluator(cache, n_jobs, scheduler, show_progress=True)
        with threadpool_limits(n_jobs):
            extra = [] if params.sweep else params.pages  # the pages of a sweep make their own extra runs
            results = [run_whole(evaluator, run.datasets, run.params.but(pages=extra)) for run in runs]
        (draft / "params.yaml").write_bytes(yaml.safe_dump(params.model_dump(), sort_keys=False, encoding="utf-8"))
        keyed = [(page, site, page.key(results, site)) for page in pages for site in [site_of(page, pages)]]
        to_run = [(page, site, name) for page, site, name in keyed if not _restore(cache, name, draft)]
        shared = [name for name in params.datasets if all(name in run.params.datasets for run in runs)]
        with warm_python(shared, params.group_column, needed=bool(to_run)) as warm:  # it gets ready meanwhile
            name = (shown := results_key(results)) and key(shown, params.sweep, files, params.real_images)
            if not _restore(cache, name, draft):
                result_files.write(params, runs, results, draft)
                _keep(cache, name, draft, files)
            _run_pages(to_run, warm, cache, draft, n_jobs)
    return (out / "index.html").absolute()


@contextmanager
def _one_run() -> Iterator[None]:
    os.environ[RUN_VARIABLE] = uuid.uuid4().hex
    try:
        yield
    finally:
        del os.environ[RUN_VARIABLE]


def _restore(cache: Cache, name: str | None, draft: Path) -> bool:
    for file, content in (entry := cache.get(name) or {}).items():
        (draft / Path(file).name).write_bytes(content.tobytes())
    return bool(entry)


def _keep(cache: Cache, name: str | None, draft: Path, files: Sequence[str]) -> None:
    cache.put(name, {file: np.fromfile(draft / file, np.uint8) for file in files})


def _run_pages(
    pages: list[tuple[Page, Site, str | None]], warm: WarmPython | None, cache: Cache, draft: Path, n_jobs: int | None
) -> None:
    """Side by side, but for the speed page, which needs the machine to itself."""
    if not pages:
        return
    from edlib.study.report.execute import execute  # an unchanged study does not wait for Jupyter's libraries
    from edlib.study.report.homework import for_students
    from edlib.study.report.html import page_files

    def run(page: Page, site: Site, name: str | None) -> None:
        files = page_files(page.name, execute(page.notebook, page.parameters | {"jobs": n_jobs}, warm=warm), site)
        if page.name == "homework":
            files[STUDENTS_FILE] = for_students()
        for file, content in files.items():
            (draft / file).write_bytes(content)
        _keep(cache, name, draft, list(files))

    light = [each for each in pages if each[0].name != "speed"]
    form = "pages {n}/{total}|{bar}| {elapsed} spent, {remaining} left"
    # One more than the cores, since a page also waits for its kernel to start and stop.
    pool = ThreadPoolExecutor(1 if n_jobs == 1 else min(joblib.effective_n_jobs(n_jobs or -1) + 1, _MOST_AT_ONCE))
    with tqdm(total=len(pages), bar_format=form, smoothing=0, mininterval=0.5 if sys.stderr.isatty() else 30) as bar:
        try:
            for together in [light, *([each] for each in pages if each not in light)]:
                for done in as_completed([pool.submit(run, *each) for each in together]):
                    done.result()
                    bar.update()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
