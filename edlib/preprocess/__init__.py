"""One size scale, one 8-bit intensity scale and one set of channels for all the images."""

from typing import TYPE_CHECKING

from edlib.lazy import lazy_names

if TYPE_CHECKING:
    from edlib.preprocess.preprocessor import Preprocessor

__all__ = ["Preprocessor"]
__getattr__ = lazy_names(__name__, {"Preprocessor": "preprocessor"})
