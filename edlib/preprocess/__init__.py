"""One size scale, one 8-bit intensity scale and one set of channels for all the images."""

from edlib.preprocess.preprocessor import Preprocessor

__all__ = ["Preprocessor"]
