"""The methods. Each joins the steps into a classifier, and owns its descriptor, parameters, title and colour."""

from typing import TYPE_CHECKING

from edlib.lazy import lazy_names

if TYPE_CHECKING:
    from edlib.methods.bag_of_words import BagOfWords, Dictionary
    from edlib.methods.base import Method
    from edlib.methods.estimator import Estimator
    from edlib.methods.paper import EDM
    from edlib.methods.registry import METHODS, PAPER_METHODS

__all__ = ["EDM", "METHODS", "PAPER_METHODS", "BagOfWords", "Dictionary", "Estimator", "Method"]
__getattr__ = lazy_names(
    __name__,
    {
        "BagOfWords": "bag_of_words",
        "Dictionary": "bag_of_words",
        "EDM": "paper",
        "Estimator": "estimator",
        "METHODS": "registry",
        "Method": "base",
        "PAPER_METHODS": "registry",
    },
)
