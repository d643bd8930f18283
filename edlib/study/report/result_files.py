"""The files of a report that are not pages: its tables, figures and trials."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from edlib.study import sweeps, trials_file
from edlib.study.analyses import variants
from edlib.study.params import Params
from edlib.study.report import examples
from edlib.study.report.pages import Run
from edlib.study.results import Results
from edlib.study.statistics import curves
from edlib.writing import write_csv


def names(params: Params, runs: Sequence[Run]) -> list[str]:
    """Known before any work, so that a file in the way stops a run at once."""
    audited = "audit" in params.pages and not params.sweep
    regrouped = "ed-plus" in params.methods and any(variants.of_ed_plus(runs[0].datasets, params))
    optional = {
        "predictions.csv": params.predictions_csv,
        "variants.csv": not params.sweep and (regrouped or {"audit", "ed-plus", "speed"} & set(params.pages)),
        "forest.png": audited and {"ed-m", "kmeans++"} <= set(params.methods),
        "cells.jpg": audited and examples.shown_first(runs[0].datasets, params),
    }
    always = ["results.csv", "table2.csv", "fig1.csv", "fig1.png", "fig1.svg", trials_file.NAME]
    return [*always, *filter(optional.get, optional)]


def write(params: Params, runs: Sequence[Run], results: list[Results], folder: Path) -> None:
    wanted, first = names(params, runs), results[0]

    def table(name: str, of_each_run: list[pd.DataFrame]) -> pd.DataFrame:
        whole = sweeps.tidy(params, of_each_run) if params.sweep else of_each_run[0]
        cells = whole.round(6).astype(object).where(whole.notna(), "")
        write_csv(folder / name, whole.columns, cells.itertuples(index=False))
        return whole

    table("results.csv", [each.rows for each in results])
    table("fig1.csv", [pd.concat(map(curves, each.by_dataset()), ignore_index=True) for each in results])
    if "predictions.csv" in wanted:
        table("predictions.csv", [each.predictions for each in results])
    if "variants.csv" in wanted:
        labelled = pd.concat({label: each.table2 for label, each in first.variants.items()}, names=["variant", None])
        table("variants.csv", [labelled.reset_index("variant")])
    swept = {sweeps.describe(run.change): each for run, each in zip(runs, results, strict=True)}
    trials_file.write_trials(folder / trials_file.NAME, Results([], swept) if params.sweep else first)
    if "cells.jpg" in wanted:
        cells = [pixels for pixels, _ in examples.opening_cells(runs[0].datasets, params)]
        height = max(map(len, cells))
        row = np.hstack(
            [np.pad(cell, [(0, height - len(cell)), (0, 6), (0, 0)], constant_values=255) for cell in cells]
        )
        Image.fromarray(row).save(folder / "cells.jpg", quality=90)
    _draw(params, results, table("table2.csv", [each.table2 for each in results]), folder, "forest.png" in wanted)


def _draw(params: Params, results: list[Results], table2: pd.DataFrame, folder: Path, forest: bool) -> None:
    import matplotlib

    from edlib.study.report import intervals, plots

    every = Results([trial for each in results for trial in each.trials])
    figure = plots.sweep(table2, next(iter(params.sweep)), every) if params.sweep else plots.fig1(every)
    with matplotlib.rc_context({"svg.hashsalt": "edlib"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(folder / "fig1.png", dpi=110, metadata={"Software": None})
        figure.savefig(folder / "fig1.svg", metadata={"Date": None, "Creator": None})
        if forest:
            intervals.forest(every).savefig(folder / "forest.png", dpi=110, metadata={"Software": None})
