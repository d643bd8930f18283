"""The study around the algorithms: parameters, evaluation, statistics and reports."""

from typing import TYPE_CHECKING

from edlib.lazy import lazy_names

if TYPE_CHECKING:
    from edlib.study.evaluation import evaluate
    from edlib.study.params import Params, load_params, notebook_params

__all__ = ["Params", "evaluate", "load_params", "notebook_params"]
__getattr__ = lazy_names(
    __name__, {"Params": "params", "evaluate": "evaluation", "load_params": "params", "notebook_params": "params"}
)
