"""ED+ with each kind of descriptor alone, and with each left out."""

import numpy as np
import pandas as pd

from edlib import ed_plus
from edlib.data import Dataset
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.protocol import draw_splits, load_methods
from edlib.training import encode_labels


def ablate(data: Dataset, params: Params, n_jobs: int | None = None) -> pd.DataFrame:
    """Test accuracy, with a row for each split and the columns "all", "only <kind>" and "without <kind>"."""
    cache, params, rows = Cache.default(), params.but(methods=["ed-plus"]), []
    y, planned = (
        encode_labels(data.labels)[1],
        Evaluator(cache, n_jobs).plan(data, params, load_methods(params), draw_splits(data, params)),
    )
    for _, job, descriptions in planned:
        known = job.training
        name = key(
            source_fingerprint("edlib.ed_plus"),
            job.digest,
            job.train,
            job.test,
            known.y,
            known.groups,
            known.seed,
            known.n_folds,
        )
        if (predicted := cache.get(name)) is None:
            train, test = ([descriptions.images[i] for i in side] for side in (job.train, job.test))
            cache.put(name, predicted := dict(ed_plus.ablation(train, test, job.training)))
        rows.append({variant: np.mean(classes == y[job.test]) for variant, classes in predicted.items()})
    return pd.DataFrame(rows)
