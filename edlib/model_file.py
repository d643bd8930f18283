"""A fitted classifier as one file: a NumPy .npz of plain arrays and a JSON header. Loading it runs no code."""

import json
import zlib
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from sklearn.utils.validation import check_is_fitted

from edlib.classifier import EnrichedDictionaryClassifier
from edlib.errors import InputError
from edlib.preprocess.preprocessor import Preprocessor
from edlib.writing import replacing

FORMAT = 2  # a change to the header, or to what a method's arrays mean, needs a new number and a migration


def save_model(classifier: EnrichedDictionaryClassifier, path: str | Path) -> None:
    """Write a fitted classifier. An existing file is replaced only once the new one is whole."""
    check_is_fitted(classifier)
    header = {
        "format": FORMAT,
        "written_by": version("enriched-dictionary-learning"),
        "method": classifier.method_,
        "options": classifier.options_.model_dump(),
        "seed": classifier.seed_,
        "classes": classifier.classes_.tolist(),
        "preprocessing": classifier.preprocessor_.settings_,
        "dimmest": classifier.dimmest_,
        "read_scale": classifier.read_scale_,
    }
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.array(json.dumps(header)), **classifier.model_)


def load_model(path: str | Path) -> EnrichedDictionaryClassifier:
    """Read what `save_model` or `edlib fit` wrote."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(str(arrays.pop("header")))
        if header["format"] > FORMAT:
            raise InputError(f"it has format {header['format']}, and this edlib reads up to {FORMAT}: upgrade edlib")
        classifier = EnrichedDictionaryClassifier(header["method"], random_state=header["seed"], **header["options"])
        classifier.options_ = classifier.checked_options()
        classifier.preprocessor_ = Preprocessor.from_settings(header["preprocessing"])
        classifier.method_, classifier.seed_, classifier.model_ = header["method"], header["seed"], arrays
        classifier.classes_, classifier.read_scale_ = np.array(header["classes"]), float(header["read_scale"])
        classifier.dimmest_ = float(header["dimmest"]) if header["format"] > 1 else 0.0  # format 1 lacks it
    except InputError as error:
        raise InputError(f"{path} cannot be loaded: {error}") from None
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is not an edlib model file, or is damaged ({error})") from None
    return classifier
