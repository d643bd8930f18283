"""Finding, reading and splitting images: named datasets, users' folders and manifests, and whole fields."""

from edlib.data.cells import Cells, read_field
from edlib.data.dataset import Dataset
from edlib.data.find import find_cells
from edlib.data.images import read_image
from edlib.data.load import load_dataset, load_datasets_as_one
from edlib.data.messages import left_out_lines
from edlib.data.named import NAMED
from edlib.data.source import Source, source_columns
from edlib.data.splits import Duplicate, duplicates, make_splits, split_units

__all__ = [
    "NAMED",
    "Cells",
    "Dataset",
    "Duplicate",
    "Source",
    "duplicates",
    "find_cells",
    "left_out_lines",
    "load_dataset",
    "load_datasets_as_one",
    "make_splits",
    "read_field",
    "read_image",
    "source_columns",
    "split_units",
]
