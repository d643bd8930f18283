"""ED+ with each kind of descriptor alone, and with each left out."""

import numpy as np

from edlib import ed_plus
from edlib.data import Dataset
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.protocol import draw_splits, load_methods
from edlib.study.results import Trial
from edlib.timing import STAGES

_UNTIMED = np.full(1, np.nan), np.full((1, len(STAGES)), np.nan)  # and not validated


def ablate(evaluator: Evaluator, data: Dataset, params: Params) -> list[Trial]:
    """Trials of the methods "all", "only <kind>" and "without <kind>"."""
    params, trials = params.but(methods=["ed-plus"]), []
    methods = load_methods(params)
    for split, job, descriptions in evaluator.plan(data, params, methods, draw_splits(data, params)):
        known = job.training
        inputs = job.digest, job.train, job.test, known.y, known.groups, known.seed, known.n_folds
        if (found := evaluator.cache.get(name := key(source_fingerprint("edlib.ed_plus"), *inputs))) is None:
            train, test = ([descriptions.images[i] for i in side] for side in (job.train, job.test))
            evaluator.cache.put(name, found := dict(ed_plus.ablation(train, test, known)))
        how = methods["ed-plus"]
        trials += [Trial(data, kinds, how, split, (None,), each[None], *_UNTIMED) for kinds, each in found.items()]
    return trials
