"""trials.npz: every prediction of a report, so that any table or test can be redone without the images."""

import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from edlib.data import Dataset
from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.study.results import Results, Split, Trial
from edlib.training import encode_labels

NAME, FORMAT = "trials.npz", 1
_ABOUT_DATA = ("name", "title", "credit", "simulated", "default_split", "read_scale")
_BY_IMAGE = ("labels", "groups", "split", "fields")
_ABOUT_METHOD = ("title", "colour", "line", "idea", "version")
_TRAIN, _TEST = 1, 2
_TEXT_COLUMNS = dict.fromkeys(("dataset", "method", "data_digest"), str)


def code_of(method: Method) -> str:
    """A hash of the edlib code and the library versions that compute a method's results."""
    ours = next(kind.__module__ for kind in type(method).__mro__ if kind.__module__.startswith("edlib."))
    return source_fingerprint(ours, "edlib.study.engine.solve")[:12]


class Recorded(Method):
    """All that a report keeps of a method: how to show it, and which version it was."""

    code = ""

    def fit(self, *_: Any) -> NoReturn:
        raise InputError(f"{self.title} was read from a report, and cannot be run. Use study.evaluate")

    def scores(self, *_: Any) -> NoReturn:
        self.fit()

    @property
    def has_k(self) -> bool:
        return bool(vars(self)["is_curve"])


class _NoImages(Sequence[np.ndarray]):
    def __init__(self, length: int) -> None:
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> NoReturn:
        raise InputError("a report holds no images. Use edlib.load_dataset")


class _TablesOnly(Results):
    """The `rows` and `table2` of a report's CSV files, where there is no one list of trials behind them."""

    def __init__(self, folder: Path, variants: dict[str, Results], why: str) -> None:
        rows, table2 = (read_table(folder / f"{name}.csv") for name in ("results", "table2"))
        vars(self).update(rows=rows, table2=table2, variants=variants, why=f"{folder} {why}")

    @property
    def trials(self) -> NoReturn:  # type: ignore[override]
        raise InputError(vars(self)["why"])

    def __repr__(self) -> str:
        return f"<Results: {vars(self)['why']}>"


def read_table(path: Path) -> pd.DataFrame:
    """results.csv or table2.csv. A dataset that is named 007 or NA stays so."""
    types: dict[str, Any] = _TEXT_COLUMNS | {"k": "Int64"}
    try:
        return pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not as edlib wrote it: {error}") from None


def write_trials(path: Path, results: Results) -> None:
    """Arrays are named by their content, so that the splits which methods share are stored once."""
    arrays: dict[str, Any] = {}

    def keep(array: Any) -> str | None:
        if array is None:
            return None
        arrays[name := key(array := np.ascontiguousarray(array))[:16]] = array
        return name

    datasets: dict[Dataset, int] = {}
    blocks = []
    for label, trials in _blocks(results):
        first, sides = trials[0], np.zeros((len(trials), len(trials[0].data)), np.uint8)
        for side, trial in zip(sides, trials, strict=True):
            side[trial.split.train], side[trial.split.test] = _TRAIN, _TEST
        predicted = np.hstack([trial.predicted for trial in trials]).T  # an image's K side by side compress best
        how = {name: getattr(first.how, name) for name in _ABOUT_METHOD}
        blocks.append(
            {
                "variant": label,
                "dataset": datasets.setdefault(first.data, len(datasets)),
                "method": first.method,
                "how": how | {"is_curve": first.how.has_k, "code": code_of(first.how)},
                "ks": first.ks,
                "splits": [[t.split.kind, t.split.repeat, t.split.fold, t.split.seed] for t in trials],
                "sides": keep(sides),
                "predicted": keep(predicted.astype(np.min_scalar_type(predicted.max()))),
                "validation": keep([trial.validation for trial in trials]),
                "seconds": keep(np.array([trial.seconds for trial in trials], np.float32)),
            }
        )
    about = [
        {name: getattr(data, name) for name in (*_ABOUT_DATA, "digest")}
        | {name: keep(getattr(data, name)) for name in (*_BY_IMAGE, "paths")}
        | {"copies": keep(encode_labels(data.image_digests)[1].astype(np.int32))}
        for data in datasets
    ]
    index = json.dumps({"format": FORMAT, "datasets": about, "blocks": blocks})
    np.savez_compressed(path, index=np.frombuffer(index.encode(), np.uint8), **arrays)


def _blocks(results: Results) -> Iterator[tuple[str | None, list[Trial]]]:
    for label, some in [(None, results), *results.variants.items()]:
        for part in some.by_dataset():
            yield from ((label, part.of(method=method).trials) for method in part.methods)


def load_results(report: str | Path = "reports") -> Results:
    """The results of a report that `edlib run` wrote. It needs neither the images nor the cache.

    Parameters
    ----------
    report : str or Path
        The report's folder.

    Returns
    -------
    Results
        As from `evaluate`. Its `variants` are the extra runs of the report's pages, or the runs of a sweep.
    """
    folder = Path(report)
    if not (folder / NAME).is_file():
        if not all((folder / f"{name}.csv").is_file() for name in ("results", "table2")):
            raise InputError(f"{folder} is not the folder of a report: it has no {NAME}, results.csv or table2.csv")
        return _TablesOnly(folder, {}, f"has no {NAME}, and so only `rows` and `table2`. Run its params.yaml again")
    try:
        with open(folder / NAME, "rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            found = _read(dict(arrays))
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{folder / NAME} cannot be read: {error}") from None
    variants = {label: Results(trials) for label, trials in found.items() if label is not None}
    if None not in found:
        return _TablesOnly(folder, variants, f"is a sweep. Choose one of its `variants`, such as {min(variants)!r}")
    return Results(found[None], variants)


def _read(arrays: dict[str, np.ndarray]) -> dict[str | None, list[Trial]]:
    index = json.loads(arrays["index"].tobytes())
    if index["format"] != FORMAT:
        raise InputError(f"it has format {index['format']}, which needs a newer edlib")
    datasets = []
    for about in index["datasets"]:
        by_image: dict[str, Any] = {name: about[name] and arrays[about[name]] for name in _BY_IMAGE}
        paths = arrays[about["paths"]].tolist()
        data = Dataset(images=_NoImages(len(paths)), paths=paths, **by_image, **{n: about[n] for n in _ABOUT_DATA})
        vars(data).update(digest=about["digest"], image_digests=arrays[about["copies"]].astype(str).tolist())
        datasets.append(data)
    found: dict[str | None, list[Trial]] = {}
    for block in index["blocks"]:
        how, data, sides = Recorded(), datasets[block["dataset"]], arrays[block["sides"]]
        vars(how).update(block["how"])
        predicted = np.hsplit(arrays[block["predicted"]].T, np.cumsum((sides == _TEST).sum(axis=1))[:-1])
        columns = block["splits"], sides, predicted, arrays[block["validation"]], arrays[block["seconds"]].astype(float)
        for (kind, repeat, fold, seed), side, *outcome in zip(*columns, strict=True):
            split = Split(kind, repeat, fold, np.flatnonzero(side == _TRAIN), np.flatnonzero(side == _TEST), seed)
            trial = Trial(data, block["method"], how, split, tuple(block["ks"]), *outcome)
            found.setdefault(block["variant"], []).append(trial)
    return found
