"""From parameters to results: find what the cache lacks, and compute only that."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tqdm import tqdm

from edlib.data import Dataset, split_units
from edlib.methods.base import Method
from edlib.preprocess.choose import Survey, choose_settings, survey
from edlib.study.engine.cache import Cache
from edlib.study.engine.descriptions import Descriptions
from edlib.study.engine.distribute import solve_all
from edlib.study.engine.fingerprint import cache_key, key, source_fingerprint
from edlib.study.engine.job import Job, Outcome
from edlib.study.engine.solve import solve
from edlib.study.params import Params
from edlib.study.protocol import draw_splits, load_datasets, load_methods
from edlib.study.results import Results, Split, Trial
from edlib.timing import STAGES
from edlib.training import Training, encode_labels

_SURVEYS: WeakKeyDictionary[Dataset, list[Survey]] = WeakKeyDictionary()


def evaluate(
    params: Params,
    *,
    datasets: Sequence[Any] | None = None,
    methods: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Results:
    """Run every method on the same splits of every dataset, through the cache.

    Parameters
    ----------
    params : Params
        From `load_params`.
    datasets : list of Dataset, name or path, optional
        In place of those that `params` names.
    methods : dict, optional
        Your own, by the name to give them, to run beside those of `params`. Each is a scikit-learn classifier of a
        list of images, or a `Method`.
    n_jobs : int or None
        Threads; None uses every core.

    Returns
    -------
    Results
    """
    return Evaluator(Cache.default(), n_jobs).run_all(load_datasets(params, datasets), params, methods)


class Planned(NamedTuple):
    split: Split
    job: Job
    descriptions: Descriptions


@dataclass
class Evaluator:
    """Where and how work is done. None of this changes a result."""

    cache: Cache
    n_jobs: int | None = None
    scheduler: str | None = None
    show_progress: bool = False

    def run_all(self, datasets: list[Dataset], params: Params, more: Mapping[str, Any] | None = None) -> Results:
        return Results([trial for data in datasets for trial in self.run(data, params, more=more).trials])

    def run(
        self,
        data: Dataset,
        params: Params,
        splits: list[Split] | None = None,
        more: Mapping[str, Any] | None = None,
        label: str = "",
    ) -> Results:
        """The methods of `params` and `more` on `data`, over `splits` (by default, those that `params` asks for)."""
        methods = load_methods(params, more)
        codes = {name: cache_key(method.identity(), f"{name} {params!r}") for name, method in methods.items()}
        planned = list(self.plan(data, params, methods, splits or draw_splits(data, params)))
        outcomes: dict[tuple[int, int, str], Outcome] = {}
        to_do = []
        for each in planned:
            missing = {}
            for name, method in each.job.methods.items():
                if (entry := self.cache.get(_outcome_key(each.job, name, codes[name]))) is None:
                    missing[name] = method
                else:
                    outcomes[each.split.repeat, each.split.fold, name] = Outcome(**entry)
            if missing:
                to_do.append(each._replace(job=replace(each.job, methods=missing)))
        for (split, job, descriptions), name, outcome in self._compute(to_do, f"{data.name} {label}".strip()):
            outcome.seconds[:, STAGES.index("describe")] += descriptions.seconds
            outcomes[split.repeat, split.fold, name] = outcome
            self.cache.put(_outcome_key(job, name, codes[name]), outcome._asdict())
        return Results(
            [
                Trial(
                    data,
                    name,
                    method,
                    split,
                    job.points if method.has_k else (None,),
                    *outcomes[split.repeat, split.fold, name],
                )
                for name, method in methods.items()
                for split, job, _ in planned
                if name in job.methods
            ]
        )

    def plan(self, data: Dataset, params: Params, methods: dict[str, Method], splits: list[Split]) -> Iterator[Planned]:
        """A job for each split and kind of description."""
        y, units = encode_labels(data.labels)[1], split_units(data, splits[0].kind)
        descriptors = {}
        for name, method in methods.items():
            method.check_training_size(max(len(split.train) for split in splits), data.name)
            overridden = type(method).describe is not Method.describe
            descriptors[name] = cache_key(method.describe if overridden else method.describer(), f"{name} {params!r}")
        surveys = surveys_of(data, self.n_jobs)
        known: dict[str, Descriptions] = {}
        for split in splits:
            sharing: dict[tuple[Descriptions, bool], dict[str, Method]] = defaultdict(dict)
            chosen = {}
            for name, method in methods.items():
                asked = repr([getattr(method.parameters, each) for each in Method.Parameters.model_fields])
                if asked not in chosen:
                    chosen[asked] = choose_settings(
                        [surveys[i] for i in split.train], method.parameters, data.channel_names
                    )
                settings = chosen[asked]
                new = Descriptions(data, settings, method, descriptors[name], self.cache, self.n_jobs)
                descriptions = known.setdefault(key(settings, descriptors[name] or name), new)
                sharing[descriptions, settings.true_colour][name] = method
            for (descriptions, true_colour), some in sharing.items():
                training = Training(
                    y[split.train], units[split.train], split.seed, self.n_jobs, params.inner_folds, true_colour
                )
                job = Job(some, params.points, descriptions.digest, split.train, split.test, training)
                yield Planned(split, job, descriptions)

    def _compute(self, to_do: list[Planned], title: str) -> Iterator[tuple[Planned, str, Outcome]]:
        if not to_do:
            return
        with tqdm(
            desc=title,
            total=sum(len(each.job.methods) for each in to_do),
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left",
            disable=not self.show_progress,
            mininterval=0.5 if sys.stderr.isatty() else 30,
            smoothing=0,
        ) as bar:

            def advance(methods: float, share: float = 1) -> None:
                bar.update(min(methods * share, bar.total - bar.n))

            if self.scheduler:
                for index, outcomes in solve_all(self.scheduler, [(job, d.images) for _, job, d in to_do]):
                    yield from ((to_do[index], name, outcome) for name, outcome in outcomes.items())
                    advance(len(outcomes))
            else:
                for each in to_do:
                    solved = solve(
                        each.job, each.descriptions.images, self.cache, partial(advance, len(each.job.methods))
                    )
                    yield from ((each, name, outcome) for name, outcome in solved)
            advance(bar.total)


def surveys_of(data: Dataset, n_jobs: int | None = None) -> list[Survey]:
    """What preprocessing needs to know about each image. Every split, run and page of a study shares it."""
    if data not in _SURVEYS:
        _SURVEYS[data] = survey(data.images, data.paths, n_jobs)
    return _SURVEYS[data]


def _outcome_key(job: Job, name: str, method_key: str | None) -> str | None:
    """A hash of everything that a method's outcome depends on, or None if the method has no key."""
    training, points = job.training, job.points if job.methods[name].has_k else None
    known = training.y, training.groups, training.seed, training.n_folds, training.true_colour
    code = source_fingerprint(solve.__module__)
    return method_key and key(code, method_key, points, job.digest, job.train, job.test, *known)
