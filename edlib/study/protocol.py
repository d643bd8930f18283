"""What a study's parameters ask for: its datasets, its splits and its methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from edlib.data import Dataset, load_dataset, make_splits
from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.methods.outside import short_name
from edlib.methods.registry import BASELINES, METHODS, as_method
from edlib.study.names import slug
from edlib.study.params import Params
from edlib.study.results import Split

_PRELOADED: dict[tuple[str, str | None], Dataset] = {}
_SPARE_COLOURS = ("#332288", "#AA4499", "#117733", "#661100", "#44AA99")  # Paul Tol's, for methods that name none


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
            seed = int(np.random.SeedSequence([params.seed, repeat, fold]).generate_state(1)[0])
            splits.append(Split(kind, repeat, fold, train, test, seed))
    return splits


def preload(name: str, group_column: str | None) -> Dataset:
    """Keep a dataset for `load_datasets`. Only the Python from which a run forks its pages does so."""
    return _PRELOADED.setdefault((name, group_column), load_dataset(name, group_column=group_column))


def _load(given: Any, group_column: str | None) -> Dataset:
    if isinstance(given, Dataset):
        return replace(given)  # without its digests, in case its images have been edited since
    return _PRELOADED.get((given, group_column)) or load_dataset(given, group_column=group_column)


def load_datasets(params: Params, given: Sequence[Any] | None = None) -> list[Dataset]:
    """The datasets of `params`, or those `given` as names, paths or Datasets. Each has a name of its own."""
    sources = params.datasets if given is None else given
    datasets = [_load(each, params.group_column) for each in sources]
    _refuse_alike("datasets", sources, [data.name for data in datasets])
    return datasets


def load_methods(params: Params, more: Mapping[str, Any] | None = None) -> dict[str, Method]:
    """The methods of `params` and `more` by name, each with the study's parameters, a title and a colour."""
    given = [*((short_name(each), each) for each in params.methods), *(more or {}).items()]
    if taken := [name for name in more or () if name in METHODS | BASELINES]:
        raise InputError(f"methods: {', '.join(taken)} is the name of one of edlib's own; choose another")
    _refuse_alike("methods", [*params.methods, *(more or ())], [name for name, _ in given])
    methods, colours = {}, cycle(_SPARE_COLOURS)
    for name, each in given:
        methods[name] = method = as_method(each).under(dict(params))
        if name not in METHODS | BASELINES:  # a variant of one of ours must not pass for it
            method.title, method.idea = method.own_look("title") or name, method.own_look("idea")
            method.colour = method.own_look("colour") or next(colours)
    return methods


def _refuse_alike(what: str, given: Sequence[Any], names: Sequence[str]) -> None:
    slugs = list(map(slug, names))
    if alike := [str(each) for each, name in zip(given, slugs, strict=True) if slugs.count(name) > 1]:
        raise InputError(f"{what}: {' and '.join(alike)} would share a name in the report; rename one")
