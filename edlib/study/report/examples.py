"""Which cells a report may show, and a few of them."""

from collections import Counter

import numpy as np

from edlib.data import Dataset
from edlib.data.archives import ARCHIVES
from edlib.preprocess.choose import choose_settings
from edlib.preprocess.settings import PreprocessParameters, Settings
from edlib.study.evaluation import surveys_of
from edlib.study.params import Params
from edlib.study.protocol import draw_splits

# Under CC BY. The credit is compared, and not the name, which a user's folder may have too.
_LICENSED = tuple(ARCHIVES[name].credit for name in ("pbc", "mitocheck"))
_IN_A_ROW = 6


def may_show(data: Dataset, params: Params) -> bool:
    return data.simulated or (data.credit in _LICENSED if params.real_images == "licensed" else params.real_images)


def credited(caption: str, *datasets: Dataset) -> str:
    """A caption for cells of `datasets`, with a full stop and the credit that their licences ask for."""
    return f"{caption}." + "".join(f" {data.title}: {data.credit}" for data in datasets if data.credit in _LICENSED)


def settings_for(data: Dataset, train: np.ndarray, asked: PreprocessParameters) -> Settings:
    """The preprocessing that a study chooses from these training images."""
    return choose_settings([surveys_of(data)[i] for i in train], asked, data.channel_names)


def shown_first(datasets: list[Dataset], params: Params) -> list[Dataset]:
    """The one or two datasets whose cells open a report: real ones, if any may be shown."""
    allowed = [data for data in datasets if may_show(data, params)]
    return ([data for data in allowed if not data.simulated] or allowed)[:2]


def opening_cells(datasets: list[Dataset], params: Params) -> list[tuple[np.ndarray, list[str]]]:
    """A row of training cells of the largest classes, as pictures with their captions."""
    from edlib.study.report.gallery import picture  # an unchanged study does not wait for IPython

    cells, datasets = [], shown_first(datasets, params)
    for data in datasets:
        train = draw_splits(data, params.but(repeats=1))[0].train
        settings = settings_for(data, train, params)
        for name, _ in Counter(data.labels).most_common(_IN_A_ROW // len(datasets)):
            index = train[data.labels[train] == name][0]
            cells.append((picture(settings.apply(data.images[index], data.paths[index]), settings), [str(name)]))
    return cells
