"""Enriched dictionary learning: images → descriptors → words → histograms → kernel → SVM."""

from typing import TYPE_CHECKING

from edlib.lazy import lazy_names

if TYPE_CHECKING:  # for editors and type checkers
    from edlib.classifier import EnrichedDictionaryClassifier, load_model, save_model
    from edlib.data import load_dataset
    from edlib.descriptors.transformers import DenseSIFT, KeypointSIFT
    from edlib.dictionaries.enriched import EnrichedDictionary
    from edlib.errors import InputError
    from edlib.kernels import chi2_kernel, multichannel_chi2_kernel
    from edlib.methods.base import Method
    from edlib.metrics import paper_accuracy
    from edlib.preprocess.preprocessor import Preprocessor
    from edlib.training import Training

__all__ = [
    "DenseSIFT",
    "EnrichedDictionary",
    "EnrichedDictionaryClassifier",
    "InputError",
    "KeypointSIFT",
    "Method",
    "Preprocessor",
    "Training",
    "chi2_kernel",
    "load_dataset",
    "load_model",
    "multichannel_chi2_kernel",
    "paper_accuracy",
    "save_model",
]
__getattr__ = lazy_names(
    __name__,
    {
        "DenseSIFT": "descriptors.transformers",
        "EnrichedDictionary": "dictionaries.enriched",
        "EnrichedDictionaryClassifier": "classifier",
        "InputError": "errors",
        "KeypointSIFT": "descriptors.transformers",
        "Method": "methods.base",
        "Preprocessor": "preprocess.preprocessor",
        "Training": "training",
        "chi2_kernel": "kernels",
        "load_dataset": "data",
        "load_model": "classifier",
        "multichannel_chi2_kernel": "kernels",
        "paper_accuracy": "metrics",
        "save_model": "classifier",
    },
)


def __dir__() -> list[str]:
    return __all__
