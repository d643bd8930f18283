"""What every page would otherwise load for itself. Nothing here may start a thread, since a fork follows."""

import gc
from collections.abc import Sequence
from importlib import import_module

from matplotlib.backends.backend_agg import FigureCanvasAgg

from edlib.study.engine.fingerprint import source_fingerprint
from edlib.study.evaluation import surveys_of
from edlib.study.protocol import preload
from edlib.study.report import plots

_MODULES = (
    "ipykernel.debugger",
    "ipykernel.kernelapp",
    "matplotlib_inline.backend_inline",
    "pandas.io.formats.html",
    "seaborn",
    "sklearn.model_selection",
    "sklearn.svm",
    "edlib.classifier",
    "edlib.study.report.findings",
    "edlib.study.report.gallery",
    "edlib.study.report.tables",
)


def get_ready(datasets: Sequence[str], group_column: str | None) -> None:
    gc.disable()
    for module in _MODULES:
        import_module(module)
    for name in datasets:
        surveys_of(preload(name, group_column), n_jobs=1)
    source_fingerprint("edlib.study.evaluation")
    FigureCanvasAgg(plots.canvas()[0]).draw()  # loads the fonts
    gc.freeze()  # or each page's first collection would copy all of this memory
    gc.enable()
