"""What the races run on: the first split of a dataset, at a study's sizes."""

from typing import NamedTuple

import numpy as np

from edlib.data import Dataset
from edlib.descriptors.transformers import DenseSIFT
from edlib.dictionaries.enriched import EnrichedDictionary
from edlib.preprocess.channels import to_grey
from edlib.preprocess.preprocessor import Preprocessor
from edlib.study.params import Params
from edlib.study.protocol import draw_splits


class Inputs(NamedTuple):
    greys: list[np.ndarray]
    train: np.ndarray  # descriptors, in random order
    everything: np.ndarray
    held_out: np.ndarray
    histograms: np.ndarray  # of up to 1,000 images, in the `sampled_ks`


def sampled_ks(params: Params) -> list[int]:
    """About 18 sizes, evenly spread up to `k_max`."""
    return list(range(params.k_max, 1, -max(1, round(params.k_max / 17.5))))[::-1]


def prepare(data: Dataset, params: Params) -> Inputs:
    first = draw_splits(data, params.but(repeats=1))[0]
    images = Preprocessor().fit([data.images[i] for i in first.train]).transform(data.images)
    greys = [to_grey(image) for image in images]
    bags = DenseSIFT().transform(greys)
    train = np.random.default_rng(0).permutation(np.vstack([bags[i] for i in first.train]))
    histograms = EnrichedDictionary(sampled_ks(params), random_state=0).fit([train]).transform(bags[:1000])
    return Inputs(greys, train, np.vstack(bags), np.vstack([bags[i] for i in first.test])[::5], histograms)
