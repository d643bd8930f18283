"""Enriched dictionary learning: images → descriptors → words → histograms → kernel → SVM."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `edlib --help` does not wait for scikit-learn and numba.
_HOMES = {
    "DenseSIFT": "descriptors.sift",
    "EnrichedDictionary": "dictionaries.enriched",
    "EnrichedDictionaryClassifier": "classifier",
    "InputError": "errors",
    "KeypointSIFT": "descriptors.sift",
    "Preprocessor": "preprocess",
    "chi2_kernel": "kernels",
    "load_dataset": "data",
    "load_model": "model_file",
    "multichannel_chi2_kernel": "kernels",
    "paper_accuracy": "metrics",
    "save_model": "model_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edlib' has no attribute {name!r}")
    return getattr(import_module(f"edlib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
