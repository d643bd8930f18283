"""`edlib fit`: estimate how well a classifier will do, train it and save it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edlib.model_file import refuse_other_files, write_model
from edlib.study.review.page import publishing_page
from edlib.study.review.validated import Tell, Validated, fit_params


def fit_and_save(
    datasets: Sequence[str], path: Path, report: Path | None, changes: dict[str, Any], n_jobs: int | None, tell: Tell
) -> None:
    params = fit_params(changes)
    refuse_other_files(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with publishing_page(report, "cells.csv") as page:
        validated = Validated.run(datasets, params, n_jobs, tell)
        write_model(validated.trained, path)
        tell("\n".join([*validated.summary(), f"Saved {path}", *validated.test_summary(n_jobs)]))
        if page:
            validated.write_cells(page.table)
            page.write("10-review", {"datasets": list(datasets), "changes": changes, "jobs": n_jobs}, validated)
    if report:
        tell(str((report / "index.html").absolute()))
