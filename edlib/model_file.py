"""A trained method as one file: a NumPy .npz of plain arrays and a JSON header. Reading it runs no code."""

import json
import math
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.methods.ed_plus import FirstEDPlus
from edlib.methods.registry import METHODS, Options
from edlib.parameters import Checked, Positive
from edlib.preprocess.exposure import Exposure
from edlib.preprocess.settings import Settings
from edlib.stored import Arrays, Stored
from edlib.trained import Trained
from edlib.writing import refuse_to_replace, replacing

FORMAT = 3  # a change to the header, or to what a method's arrays mean, needs a new number and a migration
_STORABLE: dict[str, Method] = METHODS | {"ed-plus-1": FirstEDPlus()}
_COLOURS = ("red", "green", "blue")


class _Header(Checked):
    format: int
    written_by: str
    method: str
    options: Options
    seed: int = Field(ge=0)
    classes: list[bool] | list[int] | list[float] | list[str] = Field(min_length=2)
    preprocessing: Settings
    exposure: Exposure
    read_scale: Positive = Field(le=1)


def stored_name(method: Method) -> str:
    """What a model file calls the method. A user's own code cannot go into one."""
    for name, known in _STORABLE.items():
        if type(method) is type(known) and not method.has_own_descriptor:
            return name
    raise InputError(
        f"a model file holds no code, so it can hold only edlib's own methods and descriptors: {', '.join(METHODS)}"
    )


def refuse_other_files(path: Path) -> None:
    refuse_to_replace(path, unless=_is_model_file, kind="an edlib model file")


def write_model(trained: Trained, path: Path) -> None:
    """An existing model file is replaced only once the new one is whole, and any other file is refused."""
    header = _Header(
        format=FORMAT,
        written_by=version("enriched-dictionary-learning"),
        method=stored_name(trained.method),
        options=Options.checked(
            trained.options.model_dump(include=set(Options.model_fields)) | dict(trained.method.parameters)
        ),
        seed=trained.seed,
        classes=trained.classes.tolist(),
        preprocessing=trained.settings,
        exposure=trained.exposure,
        read_scale=trained.read_scale,
    )
    refuse_other_files(path)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(
            file, allow_pickle=False, header=np.array(json.dumps(header.model_dump())), **trained.model.to_arrays()
        )


def read_model(path: Path) -> Trained:
    """Every size, shape and type is checked before it is relied on."""
    with path.open("rb") as file:
        try:
            arrays = _read_arrays(file, path.stat().st_size)
            values = json.loads(str(arrays.pop("header")))
            if (found := values["format"]) <= FORMAT:
                return _trained(_Header.checked(values if found == FORMAT else _migrated(values)), arrays)
        except Exception as error:  # zipfile, NumPy and JSON raise many types on damaged data
            raise InputError(f"{path} is not an edlib model file, or is damaged ({error})") from None
    raise InputError(f"{path} has format {found}, and this edlib reads up to {FORMAT}: upgrade edlib")


def _trained(header: _Header, arrays: Arrays) -> Trained:
    method = _STORABLE[header.method].under(dict(header.options))
    Stored.require(len(set(header.classes)) == len(header.classes), "a class is listed twice")
    return Trained(
        method=method,
        options=header.options,
        seed=header.seed,
        classes=np.array(header.classes),
        settings=header.preprocessing,
        exposure=header.exposure,
        model=method.restore(Stored(arrays, len(header.classes), header.preprocessing.n_kept)),
        read_scale=header.read_scale,
    )


def _read_arrays(file: Any, file_size: int, only: str | None = None) -> Arrays:
    """Nothing is compressed, so arrays that claim more bytes than the file has are refused unread."""
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        for name in [only] if only else archive.namelist():
            with archive.open(name) as member:
                np.lib.format.read_magic(member)
                shape, _, dtype = np.lib.format.read_array_header_1_0(member)
                file_size -= math.prod(shape) * dtype.itemsize
                Stored.require(file_size >= 0 and min(shape, default=0) >= 0, f"{name} is larger than the file")
                member.seek(0)
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
                Stored.require(
                    not member.read(1), f"{name} is longer than its shape"
                )  # reading to the end checks its CRC
    return arrays


def _is_model_file(path: Path) -> bool:
    try:
        header = json.loads(str(_read_arrays(path, path.stat().st_size, only="header.npy")["header"]))
        return {"format", "written_by", "method", "classes", "preprocessing"} <= header.keys()
    except Exception:  # whatever it is, it is not ours
        return False


def _migrated(old: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 knew grey, colour, or one colour of the three, with one pair of levels for each pixel type."""
    scale, levels, channel = (old["preprocessing"][name] for name in ("scale", "levels", "channel"))
    kept = {"grey": "grey", "colour": [0, 1, 2]}.get(channel) or [_COLOURS.index(channel)]
    first = min(
        levels, key=lambda kind: (kind != "uint8", kind != "uint16" or levels[kind][1] != 2**15, kind != "float")
    )
    white = levels[first][1]
    # They took white for the type's full scale, unless the set was plainly a dim one.
    dim = {"uint8": 256, "uint16": 2**16 if white == 2**15 else white, "float": max(white, 1)}
    from_zero = all(black == 0 for black, _ in levels.values())
    dimmest = old.pop("dimmest", 0) / 256  # format 1 lacks it
    return old | {
        "method": "ed-plus-1" if old["method"] == "ed-plus" else old["method"],
        "preprocessing": {
            "scale": scale,
            "n_channels": 3,
            "channels": kept,
            "blank": [index for index, colour in enumerate(_COLOURS) if channel in _COLOURS and colour != channel],
            "true_colour": channel == "colour",
            "levels": {kind: [levels[kind]] for kind in (first, *levels)},
            "full_scale": dim.get(first, white) if from_zero else None,
        },
        "exposure": {"dimmest": dimmest / 4, "typical": 2 * dimmest},  # too dark was under a quarter of the dimmest
    }
