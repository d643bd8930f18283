"""The study around the algorithms: parameters, evaluation, cache, statistics, plots and reports."""

from edlib.study.evaluation import evaluate
from edlib.study.params import Params, load_params, notebook_params

__all__ = ["Params", "evaluate", "load_params", "notebook_params"]
