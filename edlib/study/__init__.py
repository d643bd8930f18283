"""The study around the algorithms: parameters, evaluation, statistics and reports."""

from typing import TYPE_CHECKING

from edlib.lazy import lazy_names

if TYPE_CHECKING:
    from edlib.study.evaluation import evaluate
    from edlib.study.params import Params, load_params, notebook_params
    from edlib.study.trials_file import load_results

__all__ = ["Params", "evaluate", "load_params", "load_results", "notebook_params"]
__getattr__ = lazy_names(
    __name__,
    {
        "Params": "params",
        "evaluate": "evaluation",
        "load_params": "params",
        "load_results": "trials_file",
        "notebook_params": "params",
    },
)
