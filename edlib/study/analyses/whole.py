"""A study's main run together with the variants that its pages need."""

from collections import defaultdict

from edlib.data import Dataset
from edlib.study.analyses import variants
from edlib.study.analyses.ablation import ablate
from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.protocol import load_datasets
from edlib.study.results import Results, Trial

_ABLATED = 3  # datasets: each split of an ablation trains 25 classifiers


def whole_study(params: Params, n_jobs: int | None = None) -> Results:
    """`evaluate`, with the `variants` of the pages that `params` names."""
    return run_whole(Evaluator(Cache.default(), n_jobs), load_datasets(params), params)


def run_whole(evaluator: Evaluator, datasets: list[Dataset], params: Params) -> Results:
    main, found = evaluator.run_all(datasets, params), defaultdict[str, list[Trial]](list)
    wanted = {
        variants.of_ed_plus: "ed-plus" in (*params.methods, *params.pages),
        variants.of_the_audit: "audit" in params.pages,
        variants.of_the_deep_baseline: "ed-plus" in params.pages,
        variants.of_the_solvers: "speed" in params.pages,
    }
    for plan in filter(wanted.get, wanted):
        for label, data, changed, more in plan(datasets, params):
            found[label] += evaluator.run(data, changed, more=more, label=label).trials
    for data in variants.judged(datasets)[:_ABLATED] if "ed-plus" in params.pages else ():
        split = "grouped" if variants.ignores_groups(data, params) else params.split
        found[variants.ABLATION] += ablate(evaluator, data, params.but(split=split, repeats=1))
    return Results(main.trials, {label: Results(trials) for label, trials in found.items()})
