"""From parameters to results: draw the splits, find what the cache lacks, and compute only that."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from edlib.data import Dataset, load_dataset, make_splits, split_units
from edlib.errors import InputError
from edlib.methods.bag_of_words import BagOfWords
from edlib.methods.base import Arrays, Training
from edlib.methods.registry import METHODS
from edlib.options import MAX_TRAINING_IMAGES
from edlib.preprocess.preprocessor import Preprocessor
from edlib.study.engine.cache import Cache
from edlib.study.engine.descriptions import Descriptions
from edlib.study.engine.distribute import solve_all
from edlib.study.engine.job import Job
from edlib.study.engine.solve import solve
from edlib.study.names import slug
from edlib.study.params import Params
from edlib.study.results import Results, Split, Trial
from edlib.timing import STAGES


def split_kind(data: Dataset, params: Params) -> str:
    """What `split: auto` means for this dataset."""
    if params.split != "auto":
        return params.split
    if params.folds and data.default_split == "fixed":
        return "random" if data.groups is None else "grouped"
    return data.default_split


def draw_splits(data: Dataset, params: Params) -> list[Split]:
    """Every repeat's splits. They are the same for every method, so that comparisons pair."""
    kind, splits = split_kind(data, params), []
    for repeat in range(params.repeats):
        pairs = make_splits(data, split=kind, folds=params.folds, seed=params.seed, repeat=repeat)
        for fold, (train, test) in enumerate(pairs):
            if len(train) > MAX_TRAINING_IMAGES:
                raise InputError(f"{data.name}: {len(train):,} training images; the limit is {MAX_TRAINING_IMAGES:,}")
            seed = int(np.random.SeedSequence([params.seed, repeat, fold]).generate_state(1)[0])
            splits.append(Split(kind, repeat, fold, train, test, seed))
    return splits


def load_datasets(params: Params) -> list[Dataset]:
    """The datasets of `params`, each with a name of its own."""
    datasets = [load_dataset(name) for name in params.datasets]
    names = [slug(data.name) for data in datasets]
    if alike := [given for given, name in zip(params.datasets, names, strict=True) if names.count(name) > 1]:
        raise InputError(f"datasets: {' and '.join(alike)} would share a name in the report; rename one")
    return datasets


def evaluate(params: Params, *, n_jobs: int | None = None) -> Results:
    """Every method of `params` on every one of its datasets, through the default cache."""
    return Evaluator(Cache.default(), n_jobs).run_all(load_datasets(params), params)


@dataclass
class Evaluator:
    """Where and how work is done. None of this changes a result."""

    cache: Cache
    n_jobs: int | None = None
    scheduler: str | None = None
    show_progress: bool = False

    def run_all(self, datasets: list[Dataset], params: Params) -> Results:
        return Results([trial for data in datasets for trial in self.run(data, params).trials])

    def run(self, data: Dataset, params: Params, splits: list[Split] | None = None) -> Results:
        """The methods of `params` on `data`, over `splits` (by default, those that `params` asks for)."""
        planned = list(self.plan(data, params, splits or draw_splits(data, params)))
        outcomes: dict[str, Any] = {}
        to_do = []
        for _, job, descriptions in planned:
            keys = {name: job.key(name) for name in job.methods}
            outcomes |= {key: self.cache.get(key) for key in keys.values()}
            if missing := tuple(name for name, key in keys.items() if outcomes[key] is None):
                to_do.append((replace(job, methods=missing), descriptions))
        for (job, descriptions), name, outcome in self._compute(to_do, data.name):
            outcome["seconds"][:, STAGES.index("describe")] = descriptions.seconds
            outcomes[job.key(name)] = outcome
            self.cache.put(job.key(name), outcome)
        trials = [
            Trial(data, name, split, job.points if has_k(name) else (None,), **outcomes[job.key(name)])
            for split, job, _ in planned
            for name in job.methods
        ]
        return Results(sorted(trials, key=lambda trial: params.methods.index(trial.method)))

    def plan(self, data: Dataset, params: Params, splits: list[Split]) -> Iterator[tuple[Split, Job, Descriptions]]:
        """A job for each split and kind of descriptor."""
        y, units = np.unique(data.labels, return_inverse=True)[1], split_units(data, splits[0].kind)
        known: dict[str, Descriptions] = {}
        for split in splits:
            preprocessor = Preprocessor(params.scale).fit([data.images[i] for i in split.train])
            training = Training(y[split.train], units[split.train], params, split.seed, self.n_jobs)
            sharing = defaultdict(list)
            for name in params.methods:
                new = Descriptions(data, preprocessor, METHODS[name], params, self.cache, self.n_jobs)
                sharing[known.setdefault(new.name, new)].append(name)
            for descriptions, names in sharing.items():
                job = Job(tuple(names), params.points, descriptions.digest, split.train, split.test, training)
                yield split, job, descriptions

    def _compute(
        self, to_do: list[tuple[Job, Descriptions]], title: str
    ) -> Iterator[tuple[tuple[Job, Descriptions], str, Arrays]]:
        if not to_do:
            return
        with tqdm(
            desc=title,
            total=sum(len(job.methods) for job, _ in to_do),
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left",
            disable=not self.show_progress,
            mininterval=0.5 if sys.stderr.isatty() else 30,
            smoothing=0,
        ) as bar:

            def advance(methods: float, share: float = 1) -> None:
                bar.update(min(methods * share, bar.total - bar.n))

            if self.scheduler:
                for index, outcomes in solve_all(self.scheduler, [(job, d.images) for job, d in to_do]):
                    yield from ((to_do[index], name, outcome) for name, outcome in outcomes.items())
                    advance(len(outcomes))
            else:
                for job, descriptions in to_do:
                    solved = solve(job, descriptions.images, self.cache, partial(advance, len(job.methods)))
                    yield from (((job, descriptions), name, outcome) for name, outcome in solved)
            advance(bar.total)


def has_k(method: str) -> bool:
    """Whether the method is a curve in Fig. 1, and not a level line."""
    return isinstance(METHODS[method], BagOfWords)
