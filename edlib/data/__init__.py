"""Labelled images: named datasets, users' folders and manifests, and splits."""

from edlib.data.dataset import Dataset
from edlib.data.load import NAMED, load_dataset
from edlib.data.splits import Duplicate, duplicates, make_splits, split_units

__all__ = ["NAMED", "Dataset", "Duplicate", "duplicates", "load_dataset", "make_splits", "split_units"]
