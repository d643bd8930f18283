"""A study's parameters: one typed model for params files, `--set` and papermill."""

import ast
import itertools
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from edlib.descriptors.sift import SIFTParameters
from edlib.dictionaries.kmeans import MAX_K
from edlib.errors import InputError
from edlib.methods.registry import PAPER_METHODS, Options, check_name
from edlib.parameters import Whole
from edlib.preprocess.settings import PreprocessParameters

MAX_RUNS = 200
# The keys that bear on a method's page whatever the method, and those that bear on a dataset's page.
PROTOCOL_KEYS = ("repeats", "seed", "split", "folds", "inner_folds", "group_column", "real_images")
DATASET_KEYS = (
    "seed",
    "split",
    "folds",
    "group_column",
    "real_images",
    *PreprocessParameters.model_fields,
    *SIFTParameters.model_fields,
)
Page = Literal["lesson", "homework", "audit", "speed", "ed-plus"]
REPORT_KEYS = ("pages", "method_pages", "predictions_csv", "real_images")  # they change no result


def bundled(name: str) -> Path:
    """The folder `notebooks` or `params`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def _listed(value: Any) -> Any:
    if isinstance(value, str | int | os.PathLike):
        value = [value]
    return [os.fspath(v) if isinstance(v, os.PathLike) else v for v in value] if isinstance(value, list) else value


_LIST = BeforeValidator(_listed), AfterValidator(lambda values: list(dict.fromkeys(values)))


class Params(Options):
    """The options of the methods, and the protocol around them. See docs/parameters.md."""

    datasets: Annotated[list[str], Field(min_length=1), *_LIST] = ["hep2-sim"]
    methods: Annotated[list[Annotated[str, AfterValidator(check_name)]], Field(min_length=1), *_LIST] = list(
        PAPER_METHODS
    )
    k_points: Annotated[list[Annotated[Whole, Field(ge=2, le=MAX_K)]], *_LIST] = []
    repeats: Whole = Field(default=20, ge=1, le=1000)
    seed: Whole = Field(default=0, ge=0, lt=2**32)
    split: Literal["auto", "random", "grouped", "fixed"] = "auto"
    folds: Annotated[Whole, Field(ge=2, le=100)] | None = None
    group_column: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    pages: Annotated[list[Page], *_LIST] = []
    method_pages: Annotated[list[Annotated[str, AfterValidator(check_name)]], *_LIST] | None = None
    predictions_csv: bool = True
    real_images: bool | Literal["licensed"] = True

    @property
    def points(self) -> tuple[int, ...]:
        """The K of Fig. 1: `k_points`, or else 20, 30, … and `k_max`."""
        return tuple(sorted(self.k_points or [*(K for K in range(20, self.k_max, 10) if self.k_min <= K), self.k_max]))

    def but(self, **changes: Any) -> Self:
        """A checked copy with some values changed."""
        return self.checked(self.model_dump() | changes)

    def runs(self) -> list[tuple[dict[str, Any], Self]]:
        """Each combination of the sweep's values, and the parameters of that run."""
        changes = [dict(zip(self.sweep, values, strict=True)) for values in itertools.product(*self.sweep.values())]
        return [(change, self.but(**change, sweep={})) for change in changes]

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if outside := [K for K in self.k_points if not self.k_min <= K <= self.k_max]:
            raise ValueError(f"k_points: got {outside}. Allowed: from k_min ({self.k_min}) to k_max ({self.k_max})")
        if self.folds and self.split == "fixed":
            raise ValueError(f"folds: got {self.folds} with split 'fixed'. Allowed: null, or another split")
        if fixed := {"sweep", "group_column", *REPORT_KEYS} & set(self.sweep):
            raise ValueError(f"sweep: cannot vary {', '.join(sorted(fixed))}")
        if (runs := math.prod(map(len, self.sweep.values()))) > MAX_RUNS:
            raise ValueError(f"sweep: {runs:,} runs pass the limit of {MAX_RUNS}")
        if self.sweep:
            self.runs()
        return self


def load_params(source: str | Path | Mapping[str, Any] = "paper", **changes: Any) -> Params:
    """Parameters from a YAML file, the name of a bundled one or a dict, with `changes` on top.

    Parameters
    ----------
    source : str, Path or dict
    **changes
        Keys of docs/parameters.md. A key that is given here is no longer swept.

    Returns
    -------
    Params

    Examples
    --------
    >>> load_params("paper", repeats=2).repeats
    2
    """
    values = dict(source) if isinstance(source, Mapping) else _read(source)
    if isinstance(values.get("sweep"), dict):
        values["sweep"] = {name: tried for name, tried in values["sweep"].items() if name not in changes}
    try:
        return Params.checked(values | changes)
    except InputError as error:
        raise (error if isinstance(source, Mapping) else InputError(f"parameters of {source}:\n{error}")) from None


class _PlainYAML(yaml.SafeLoader):
    """YAML without its surprises: 010 is ten, 1:30 and 2024-12-01 are text, and a key may not repeat."""

    def construct_number(self, node: Any) -> int | float | str:
        try:
            return int(node.value, 10) if node.tag.endswith("int") else float(node.value)
        except ValueError:
            return node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        names = [name.value for name, _ in node.value]
        for (name, _), first in zip(node.value, map(names.index, names), strict=True):
            if name is not node.value[first][0]:  # PyYAML would silently keep the last
                raise yaml.MarkedYAMLError(problem=f"{name.value} is given twice", problem_mark=name.start_mark)
        return super().construct_mapping(node, deep)


_PlainYAML.add_constructor("tag:yaml.org,2002:int", _PlainYAML.construct_number)
_PlainYAML.add_constructor("tag:yaml.org,2002:float", _PlainYAML.construct_number)
_PlainYAML.add_constructor("tag:yaml.org,2002:timestamp", _PlainYAML.construct_number)


def parse_yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, _PlainYAML)
    except yaml.YAMLError as error:
        raise InputError(f"{where} is not valid YAML: {error}") from None


def _read(source: str | Path) -> dict[str, Any]:
    studies = {path.stem: path for path in sorted(bundled("params").glob("*.yaml"))}
    path = Path(source) if Path(source).is_file() else studies.get(str(source))
    if path is None:
        hint = f". To study its images: edlib run demo --dataset {source}" if Path(source).is_dir() else ""
        raise InputError(f"{source} is neither a file nor a bundled study ({', '.join(studies)}){hint}")
    values = parse_yaml(path.read_bytes(), str(source))
    if not isinstance(values, dict):
        raise InputError(f"{source} must hold `key: value` lines, such as `repeats: 5`")
    if path not in studies.values():
        _find_beside(path.parent, values)
    return values


def _find_beside(folder: Path, values: dict[str, Any]) -> None:
    """A dataset's or method's relative path in a params file starts from that file's folder, if it is there."""
    from edlib.data import NAMED

    def found(name: Any, key: str) -> Any:
        if isinstance(name, list):
            return [found(each, key) for each in name]
        if not isinstance(name, str) or name in NAMED:
            return name
        file = name if key == "datasets" else name.rpartition(":")[0]
        return str(folder / name) if file and (folder / file).exists() else name

    for holder, key in itertools.product((values, values.get("sweep")), ("datasets", "methods")):
        if isinstance(holder, dict) and key in holder:
            holder[key] = found(holder[key], key)


def notebook_params(namespace: Mapping[str, Any]) -> Params:
    """The parameters of a running notebook, from its `globals()`: `params`, with the other variables on top.

    papermill only warns of a misspelt name and leaves `-p` lists as text, so its cell is checked here.
    """
    names = [name for name in (*Params.model_fields, "dataset", "method") if name in namespace]
    for source in namespace.get("In", ()):
        if source.startswith("# Parameters\n"):  # last, so that `-p methods` wins over the default `method`
            names += [node.targets[0].id for node in ast.parse(source).body]  # type: ignore[attr-defined]
    changes = {}
    for name in (name for name in names if name not in ("params", "jobs", "links", "files", "report")):
        value = namespace[name]
        if isinstance(value, str) and (name not in ("dataset", "datasets") or value.startswith("[")):
            value = parse_yaml(value, name)
        if value is not None:
            changes[f"{name}s" if name in ("dataset", "method") else name] = value
    return load_params(namespace["params"], **changes)
